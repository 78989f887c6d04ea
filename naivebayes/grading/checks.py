"""Scores submissions against a rubric, and chooses the feedback for each lost point."""

import os
import re
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from statistics import mean
from threading import Event
from typing import Final

from naivebayes.errors import SourceError
from naivebayes.formatting import escape_unprintable
from naivebayes.grading.exercises import LABEL_NAMES, LABELS, Exercise, build_exercises
from naivebayes.grading.rubric import CHANCE_ACCURACY, Check, Rubric
from naivebayes.grading.runner import Failure, Run, Runner, create_temporary_directory
from naivebayes.grading.submissions import Submission, prepare_submission

PYTHON_2_ERROR: Final = re.compile(
    r"""Missing\ parentheses\ in\ call\ to | parameters\ cannot\ be\ parenthesized | TabError
      | leading\ zeros\ in\ decimal
      | (?:\bprint\ +[^\s(=] | <> | `.+` | \bur['"] | \braise\ \w+, | \dL\b) .*\n.*\^\nSyntaxError
      | name\ '(?:xrange|unicode|basestring|raw_input|unichr|long|reduce|cmp)'\ is\ not\ defined
      | no\ attribute\ '(?:has_key|iteritems|iterkeys|itervalues|maxint)'
      | No\ module\ named\ '(?:cPickle|c?StringIO|HTMLParser|urllib2|urlparse|sets)'""",
    re.VERBOSE,
)


@dataclass(frozen=True, slots=True)
class Result:
    check: Check
    score: float
    passed: bool
    output: str


@dataclass(frozen=True, slots=True)
class Grade:
    submission: Submission
    file: str = ""  # the graded module, as it is named among the submissions
    results: tuple[Result, ...] = ()

    @property
    def total(self) -> float:
        return round(sum(result.score for result in self.results), 2)


class Grader:
    def __init__(self, rubric: Rubric, corpus: Exercise) -> None:
        self.rubric = rubric
        self.corpus = corpus
        self.exercises = build_exercises()
        self.cancelled = Event()

    def grade_all(self, submissions: Sequence[Submission]) -> Generator[Grade]:
        """Grade one submission on each core, and yield the grades in order."""
        self.cancelled.clear()
        with ThreadPoolExecutor(os.process_cpu_count()) as executor:
            try:
                yield from executor.map(self.grade_submission, submissions)
            finally:  # the children are in their own sessions, so Ctrl-C does not reach them
                self.cancelled.set()

    def grade_submission(
        self, submission: Submission, on_result: Callable[[Grade], object] = lambda _: None
    ) -> Grade:
        """`on_result` receives the partial grade after each check."""
        with create_temporary_directory() as directory:
            try:
                root, path, file = prepare_submission(submission, directory, self.rubric.interfaces)
            except SourceError as error:
                output = escape_unprintable(f"Not run: {error}.")
                results = (Result(check, 0, False, output) for check in self.rubric.checks)
                return Grade(submission, "", tuple(results))
            grade = Grade(submission, file)
            for result in _Session(self, Runner(path, root, self.rubric, self.cancelled)):
                grade = replace(grade, results=(*grade.results, result))
                on_result(grade)
            return grade


class _Session:
    """The checks of one submission. Iterating runs them."""

    def __init__(self, grader: Grader, runner: Runner) -> None:
        self.grader = grader
        self.runner = runner
        self.uses_crlf = grader.corpus.uses_crlf()
        self.reported_failures: dict[str, str] = {}  # a failure's key -> the check that shows it
        self.run_exercise = cache(self._run_exercise)

    def __iter__(self) -> Iterator[Result]:
        for check in self.grader.rubric.checks:
            if check.name == "accuracy":
                run = self.runner.run_exercise(self.grader.corpus)
                fraction, lines = _score_accuracy(run, self.grader.rubric.target)
            else:
                run = self._run_check(check.name, self.uses_crlf)
                fraction, lines = float(_is_passing(check.name, run)), []
            if fraction < 1:
                lines += self._write_feedback(check, run)
            output = "\n".join(map(escape_unprintable, "\n".join(lines).split("\n")))
            yield Result(check, round(check.points * fraction, 2), fraction == 1, output)

    def _run_exercise(self, exercise: Exercise, use_crlf: bool, use_pickle: bool) -> Run:
        exercise = exercise.convert_to_crlf() if use_crlf else exercise
        return self.runner.run_exercise(exercise, use_pickle=use_pickle)

    def _run_basic_exercise(self, use_crlf: bool) -> Run:
        return self.run_exercise(self.grader.exercises["interface"][0], use_crlf, False)

    def _run_check(self, name: str, use_crlf: bool) -> Run:
        """Return the first run that fails the check, or else the last one."""
        run = self._run_basic_exercise(use_crlf)
        if run.failure and run.failure.stage in ("import", "timeout"):
            return run  # no other exercise is smaller, so each would end in the same way
        for exercise in self.grader.exercises[name]:
            run = self.run_exercise(exercise, use_crlf, name == "pickling")
            if not _is_passing(name, run):
                break
        return run

    def _write_feedback(self, check: Check, run: Run) -> list[str]:
        lines = []
        if check.name == "interface" and run.wrong_type:
            lines.append(f"The method returned a value of type {run.wrong_type}, not bool.")
        elif run.labels and (check.name == "accuracy" or not run.failure):
            counts = [
                f"{run.count_correct(label)} of {run.labels.count(label)} {name}"
                for label, name in LABEL_NAMES.items()
                if label in run.labels
            ]
            lines.append(f"Correct on {' and '.join(counts)}.")
        if run.failure:
            first_name = self.reported_failures.setdefault(run.failure.key, check.name)
            if first_name != check.name:
                return [*lines, f"The same error as in {first_name}."]
            lines.append(run.failure.text)
        hint = self._select_hint(check, run.failure)
        return [*lines, f"Hint: {hint}"] if hint else lines

    def _select_hint(self, check: Check, failure: Failure | None) -> str:
        """Give the rubric's hint only if nothing more basic explains the lost points."""
        if failure and PYTHON_2_ERROR.search(failure.text):
            return "This is Python 2 code, and it is graded with Python 3. Convert it."
        if failure and failure.stage == "import":
            is_unrelated = re.search(
                r"^(Syntax|Indentation|ModuleNotFound)Error", failure.text, re.M
            )
            return check.hint if check.name == "interface" and not is_unrelated else ""
        if check.name != "accuracy" and _is_passing(
            check.name, self._run_check(check.name, not self.uses_crlf)
        ):
            used, other = ("CRLF", "LF") if self.uses_crlf else ("LF", "CRLF")
            return (
                f"Your code passes with {other} line endings, but this mail has {used}. Accept "
                "both: use the email package or str.splitlines."
            )
        basic = self._run_basic_exercise(self.uses_crlf)
        if basic.failure and failure and basic.failure.key == failure.key:
            return ""
        if basic.is_correct or check.name == "interface":
            return check.hint
        if check.name != "learning":
            return "Fix the basics first: your code also misclassifies the simplest messages."
        if basic.labels and basic.predictions == [not label for label in basic.labels]:
            return "The labels are swapped. The spam directory comes first, and True means spam."
        return check.hint


def _is_passing(check_name: str, run: Run) -> bool:
    if check_name == "interface":
        return not run.failure and not run.wrong_type
    return run.is_correct


def _score_accuracy(run: Run, target: float) -> tuple[float, list[str]]:
    """Return the fraction of the points that was earned, and the lines that report it."""
    if not run.labels:
        return 0, []
    # Balanced accuracy, or "always ham" would do well on a corpus of mostly ham.
    accuracy = mean(run.count_correct(label) / run.labels.count(label) for label in LABELS)
    fraction = round((accuracy - CHANCE_ACCURACY) / (target - CHANCE_ACCURACY), 6)
    return min(max(fraction, 0), 1), [f"Accuracy {accuracy:.1%}; full points at {target:.1%}."]
