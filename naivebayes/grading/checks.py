"""Scores submissions against a rubric, and chooses the feedback for each lost point."""

import importlib.metadata
import importlib.util
import os
import re
import subprocess
import sys
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from threading import Event
from typing import Final

from naivebayes.errors import MissingExtraError, SourceError, UsageError
from naivebayes.formatting import escape_unprintable
from naivebayes.grading.exercises import LABEL_NAMES, LABELS, Exercise, build_exercises, load_corpus
from naivebayes.grading.rubric import CHANCE_ACCURACY, Check, Rubric, merge_table
from naivebayes.grading.runner import Run, Runner
from naivebayes.grading.submissions import Submission, prepare_submission
lazy from naivebayes.mail.parsing.charsets import decode_text

# The assignment that has this interface asks only for a model of the body's words.
SPAM_FILTER_EXEMPTIONS: Final = ("html", "urls", "subject", "recipients", "pickling")
MISSING_NLTK_DATA: Final = re.compile(r"\*\s+Resource '([\w.-]+)' not found")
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
    missing_data: str = ""  # NLTK data that this machine lacks, in which case there is no grade

    @property
    def total(self) -> float:
        return round(sum(result.score for result in self.results), 2)


def collect_tests(rubric: Rubric) -> tuple[Check, ...]:
    """Import the instructor's tests and adapter, and return a check for each test."""
    if not (path := rubric.tests or rubric.adapter):
        return ()
    if rubric.tests and not importlib.util.find_spec("pytest"):
        raise MissingExtraError('rubric key tests requires pytest: run pip install ".[grading]"')
    # The rubric's timeouts are for students' code.
    with Runner(replace(rubric, timeout=120, total_timeout=120), Event()) as runner:
        run = runner.run_child("collect", None, {})
    if run.error or (rubric.tests and not run.values):
        cause = " ".join(run.error.split()) or f"pytest collects no test from {path}"
        raise UsageError(f"cannot load the rubric's tests or adapter: {cause}")
    defaults = {"points": 0, "hint": "", "visibility": rubric.visibility}
    prefix = "in @pytest.mark.points of {}, "
    return tuple(Check(n, **merge_table(defaults, v, prefix.format(n))) for n, v in run.values)


def check_environment(rubric: Rubric) -> None:
    """Raise if this machine lacks a library or data that the rubric allows students to use."""
    # A URL has no name to look for, and a requirement with a marker may not apply.
    names = re.findall(r"(?m)^\w[\w.-]*(?=$|[ \[<>=!~@][^;\n]*$)", "\n".join(rubric.requirements))
    missing = [name for name in names if not any(importlib.metadata.distributions(name=name))]
    commands = [f"pip install {' '.join(missing)}"] if missing else []
    if rubric.nltk_data:  # in another process, since NLTK would keep up to 150 MB of this one's
        command = [sys.executable, "-P", "-c", r"import nltk; print(*nltk.data.path, sep='\n')"]
        roots = map(Path, subprocess.check_output(command, text=True).splitlines())
        installed = {path.name.removesuffix(".zip") for root in roots for path in root.glob("*/*")}
        if missing := [name for name in rubric.nltk_data if name not in installed]:
            commands.append(f"python -m nltk.downloader {' '.join(missing)}")
    if commands:
        raise UsageError(f"nobody was graded: run {' and '.join(commands)}, as the rubric allows")


class Grader:
    def __init__(self, rubric: Rubric, corpus_directory: Path | None = None) -> None:
        check_environment(rubric)
        self.rubric = replace(rubric, checks=(*rubric.checks, *collect_tests(rubric)))
        self.exercises = build_exercises() if rubric.checks else {}
        self.corpus = load_corpus(corpus_directory) if rubric.checks else Exercise([], [])
        balance = sum(2 * raw.count(b"\r\n") - raw.count(b"\n") for raw, _ in self.corpus.train)
        self.uses_crlf = balance > 0  # whether most lines end in CRLF
        self.cancelled = Event()  # set when `grade_all` ends, so it can be called only once

    def grade_all(self, submissions: Sequence[Submission]) -> Generator[Grade]:
        """Grade one submission on each core, and yield the grades in order."""
        with ThreadPoolExecutor(os.process_cpu_count()) as executor:
            try:
                yield from executor.map(self.grade_submission, submissions)
            finally:  # the children are in their own sessions, so Ctrl-C does not reach them
                self.cancelled.set()

    def grade_submission(
        self, submission: Submission, on_change: Callable[[Grade], object] = lambda _: None
    ) -> Grade:
        """`on_change` receives the grade so far: at the start, and whenever it changes."""
        on_change(grade := Grade(submission))
        with Runner(self.rubric, self.cancelled) as runner:
            try:
                module = prepare_submission(submission, runner.source, self.rubric.names)
            except SourceError as error:
                output = escape_unprintable(f"Not run: {error}.")
                results = tuple(Result(check, 0, False, output) for check in self.rubric.checks)
                on_change(grade := Grade(submission, "", results))
                return grade
            runner.module, session = Path(*module.parts), _Session(self, runner)
            for check in self.rubric.checks:
                result, run = session.score_check(check)
                if match := MISSING_NLTK_DATA.search(run.error):
                    on_change(grade := Grade(submission, module.source, missing_data=match[1]))
                    break
                on_change(grade := Grade(submission, module.source, (*grade.results, result)))
        return grade


class _Session:
    """The checks of one submission."""

    def __init__(self, grader: Grader, runner: Runner) -> None:
        self.grader, self.runner = grader, runner
        self.reported_errors: dict[str, str] = {}  # an error's key -> the check that shows it
        self.run_exercise = cache(runner.run_exercise)

    def score_check(self, check: Check) -> tuple[Result, Run]:
        if check.name == "accuracy":
            run = self.run_exercise(self.grader.corpus, False, False)
            if "UnicodeDecodeError" in run.error:  # an assignment may assume UTF-8
                corpus = self.grader.corpus.convert_messages(lambda raw: decode_text(raw).encode())
                run = self.run_exercise(corpus, False, False)
            fraction, lines = _score_accuracy(run, self.grader.rubric.target)
        else:
            run = self._run_check(check.name, self.grader.uses_crlf)
            fraction, lines = float(_is_passing(check.name, run)), []
        if fraction < 1:
            lines += self._write_feedback(check, run)
        output = "\n".join(map(escape_unprintable, "\n".join(lines).split("\n")))
        return Result(check, round(check.points * fraction, 2), fraction == 1, output), run

    def _run_check(self, name: str, use_crlf: bool) -> Run:
        """Return the first run that fails the check, or else the last one."""
        if name not in self.grader.exercises:
            return self.runner.run_child("test", [True], {}, name)
        run = self.run_exercise(self.grader.exercises["interface"][0], use_crlf, False)
        if run.key == "timeout" or run.stage == "interface":
            return run  # no other exercise is smaller, so each would end in the same way
        is_exempt = run.class_name == "SpamFilter" and name in SPAM_FILTER_EXEMPTIONS
        if is_exempt and self.grader.rubric.has_default_checks:
            return run
        for exercise in self.grader.exercises[name]:
            run = self.run_exercise(exercise, use_crlf, name == "pickling")
            if not _is_passing(name, run):
                break
        return run

    def _write_feedback(self, check: Check, run: Run) -> list[str]:
        lines = []
        if check.name == "interface" and run.wrong_type:
            lines.append(f"The method returned a value of type {run.wrong_type}, not bool.")
        elif run.labels and (check.name == "accuracy" or not run.error):
            counts = [
                f"{run.count_correct(label)} of {run.labels.count(label)} {name}"
                for label, name in LABEL_NAMES.items()
                if label in run.labels
            ]
            lines.append(f"Correct on {' and '.join(counts)}.")
        is_test = check.name not in (*self.grader.exercises, "accuracy") and run.stage != "import"
        if run.error:
            first_name = self.reported_errors.setdefault(run.key, check.name)
            if first_name != check.name and not is_test and run.key != "timeout":
                return [*lines, f"The same error as in {first_name}."]
            lines.append(run.error)
        if PYTHON_2_ERROR.search(run.error):
            hint = "This is Python 2 code, and it is graded with Python 3. Convert it."
        else:
            hint = check.hint if is_test else self._select_hint(check, run)
        return [*lines, f"Hint: {hint}"] if hint else lines

    def _select_hint(self, check: Check, run: Run) -> str:
        """Give the rubric's hint only if nothing more basic explains the lost points."""
        if run.stage in ("import", "interface"):
            is_unrelated = re.search(r"(?m)^(Syntax|Indentation|ModuleNotFound)Error", run.error)
            return check.hint if check.name == "interface" and not is_unrelated else ""
        uses_crlf = self.grader.uses_crlf
        can_repeat = check.name != "accuracy" and run.key != "timeout"
        if can_repeat and _is_passing(check.name, self._run_check(check.name, not uses_crlf)):
            used, other = ("CRLF", "LF") if uses_crlf else ("LF", "CRLF")
            return (
                f"Your code passes with {other} line endings, but this mail has {used}. Accept "
                "both: use the email package or str.splitlines."
            )
        basic = self._run_check("interface", uses_crlf)
        if basic.error and basic.key == run.key:
            return ""
        if check.name not in ("interface", "learning") and not _is_passing("learning", basic):
            return "Fix the basics first: your code also misclassifies the simplest messages."
        is_swapped = basic.labels and basic.values == [not label for label in basic.labels]
        if check.name == "learning" and is_swapped:
            return "The labels are swapped. The spam directory comes first, and True means spam."
        return check.hint


def _is_passing(check_name: str, run: Run) -> bool:
    is_expected = not run.wrong_type if check_name == "interface" else run.values == run.labels
    return is_expected and not run.error


def _score_accuracy(run: Run, target: float) -> tuple[float, list[str]]:
    """Return the fraction of the points that was earned, and the lines that report it."""
    if not run.labels:
        return 0, []
    # Balanced accuracy, or "always ham" would do well on a corpus of mostly ham.
    accuracy = sum(run.count_correct(label) / run.labels.count(label) for label in LABELS) / 2
    fraction = round((accuracy - CHANCE_ACCURACY) / (target - CHANCE_ACCURACY), 6)
    return min(max(fraction, 0), 1), [f"Accuracy {accuracy:.1%}; full points at {target:.1%}."]
