"""Each fault costs its own points, and the harness survives whatever a submission does."""

import os
import time
from dataclasses import replace

import pytest

from naivebayes.grading.checks import Grader
from naivebayes.grading.exercises import FIELDS, Exercise, format_message, load_corpus
from naivebayes.grading.reports import format_feedback
from naivebayes.grading.rubric import load_rubric
from naivebayes.grading.submissions import Submission

from .solutions import (
    CORRECT,
    MATHS_CHECKS,
    MATHS_FAULTS,
    OTHER_CHECKS,
    OTHER_FAULTS,
    PLAIN,
    SPAM_FILTER,
    STARTER,
    edit_source,
    prepend_to_predict,
    write_files,
)

ALL_CHECKS = MATHS_CHECKS | OTHER_CHECKS | {"accuracy"}


@pytest.fixture
def grade_source(tmp_path):
    def grade_source(source, check_names=ALL_CHECKS, corpus=None, **settings):
        rubric = replace(load_rubric(), **settings)
        rubric = replace(rubric, checks=[c for c in rubric.checks if c.name in check_names])
        path = write_files(tmp_path, {"Predictor.py": source}) / "Predictor.py"
        return Grader(rubric, corpus or load_corpus()).grade_submission(Submission("", path=path))

    return grade_source


def get_failures(grade):
    return {result.check.name: result.output for result in grade.results if not result.passed}


@pytest.mark.parametrize("name", CORRECT)
def test_correct_solutions_pass_the_maths(name, grade_source):
    assert get_failures(grade_source(CORRECT[name], MATHS_CHECKS)) == {}


def test_a_subclass_of_the_classic_recipe_passes(grade_source):
    source = (
        "import naivebayes\n"
        "class Predictor(naivebayes.Predictor):\n"
        "    def __init__(self, spam: Undefined, ham):\n"
        "        super().__init__(spam, ham, recipe='classic')\n"
    )
    assert get_failures(grade_source(source, {"learning"})) == {}


@pytest.mark.parametrize("name", MATHS_FAULTS | OTHER_FAULTS)
def test_a_fault_costs_its_own_check(name, grade_source):
    source, expected = (MATHS_FAULTS | OTHER_FAULTS)[name]
    grade = grade_source(source, MATHS_CHECKS if name in MATHS_FAULTS else OTHER_CHECKS)
    assert get_failures(grade).keys() == expected
    first = next(result for result in grade.results if not result.passed)
    assert first.check.hint in first.output


def test_swapped_labels_get_one_hint_that_says_so(grade_source):
    source = edit_source(
        ("self, spam_directory, ham_directory", "self, ham_directory, spam_directory")
    )
    failures = get_failures(grade_source(source, {"interface", "learning", "html"}))
    assert failures.keys() == {"learning", "html"}
    assert "swapped" in failures["learning"]
    assert "markup" not in failures["html"]


@pytest.mark.parametrize(
    "expression",
    [
        "True",
        "False",
        "'spam' in filename.lower()",
        "int(Path(filename).stem) % 2 == 0",
        "int(Path(filename).stem) < len(list(Path(filename).parent.iterdir())) / 2",
    ],
)
def test_a_prediction_that_ignores_the_mail_fails(expression, grade_source):
    source = (
        "from pathlib import Path\n"
        "class Predictor:\n"
        "    def __init__(self, spam, ham): pass\n"
        f"    def predict(self, filename): return {expression}\n"
    )
    grade = grade_source(source, {"interface", "learning", "prior"})
    assert get_failures(grade).keys() == {"learning", "prior"}


def test_random_numbers_hashes_and_file_order_are_repeatable(grade_source):
    source = (
        "import glob, os, pathlib, random\n"
        "class Predictor:\n"
        "    def __init__(self, spam, ham):\n"
        "        paths = list(pathlib.Path(spam).iterdir())\n"
        "        walked = next(os.walk(spam))[2]\n"
        "        for names in os.listdir(spam), glob.glob(spam + '/*'), walked, paths:\n"
        "            assert len(names) == 40 and names == sorted(names)\n"
        "        raise KeyError(random.random(), hash('a'), self, spam)\n"
        "    def predict(self, filename): pass\n"
    )
    first, second = (format_feedback(grade_source(source, {"interface"})) for _ in range(2))
    assert "KeyError: (0." in first
    assert first == second


@pytest.mark.parametrize(
    ("source", "cause", "hint"),
    [
        ("x = 1\nclass Predictor\n", 'File "Predictor.py", line 2', None),
        ("import absent_library\n", "ModuleNotFoundError", None),
        ("import sys\nsys.exit(0)\n", "SystemExit", "__main__"),
        ("input()\n", "EOFError", "__main__"),
        ("class Other: pass\n", "no class Predictor with a method predict or SpamFilter", "Define"),
        (STARTER, 'raise NotImplementedError("write Predictor.__init__")', None),
        (prepend_to_predict("int(filename)"), "in predict\n    int(filename)\nValueError", None),
        ("raise ValueError('\\x1b[2J')\n", "ValueError: \\x1b[2J", "__main__"),
        ('print "hello"\n', "SyntaxError", "Python 2"),
        ("if 1 <> 2: pass\n", "SyntaxError", "Python 2"),
        ('raise ValueError, "text"\n', "SyntaxError", "Python 2"),
        (prepend_to_predict("{}.has_key(1)"), "AttributeError", "Python 2"),
    ],
    ids=range(12),
)
def test_one_crash_is_shown_once_without_unrelated_hints(source, cause, hint, grade_source):
    grade = grade_source(source, {"interface", "learning", "html", "accuracy"})
    feedback = format_feedback(grade)
    assert grade.total == 0
    assert feedback.count(cause) == 1
    assert "child.py" not in feedback
    assert feedback.count("Hint: ") == bool(hint)
    assert (hint or "") in feedback.partition("Hint: ")[2]


def test_exercises_use_the_line_endings_of_the_corpus(grade_source):
    source = edit_source(
        (
            "    with open(path,",
            "    return open(path, 'rb').read().partition(b'\\r\\n\\r\\n')[2].split()\n"
            "    with open(path,",
        ),
        source=SPAM_FILTER,
    )
    source = edit_source(("counts.total() +", "1 + counts.total() +"), source=source)
    failures = get_failures(grade_source(source, {"learning"}))
    assert "passes with CRLF line endings, but this mail has LF" in failures["learning"]
    assert not get_failures(grade_source(source, {"learning"}, load_corpus().convert_to_crlf()))


def test_endless_output_costs_only_the_check_that_meets_it(grade_source):
    loop = "while b'<html>' in Path(filename).read_bytes(): print('x' * 10**6); time.sleep(0.01)"
    source = "import time\n" + prepend_to_predict(loop)
    failures = get_failures(grade_source(source, {"html", "urls"}, timeout=4))
    assert failures.keys() == {"html"}
    assert "time limit of 4 s" in failures["html"]


@pytest.mark.skipif(os.name != "posix", reason="Windows has no process groups")
def test_processes_that_a_submission_starts_are_killed_with_it(grade_source, tmp_path):
    log = tmp_path / "log"
    loop = f"import time\nfor _ in range(999): open({str(log)!r}, 'a').write('.'); time.sleep(.01)"
    start = (
        f"import os, subprocess, sys\nsubprocess.Popen([sys.executable, '-c', {loop!r}])\n"
        f"while not os.path.exists({str(log)!r}): pass\n"
    )
    assert not get_failures(grade_source(start + PLAIN, {"interface"}))
    time.sleep(0.1)
    before = log.read_text()
    time.sleep(0.3)
    assert log.read_text() == before


def test_a_file_may_import_its_neighbours_and_is_left_unchanged(grade_source, tmp_path):
    helpers = {"tokenize.py": "M = 0.001\n", "pickle.py": "", "token.py": ""}  # standard names
    write_files(tmp_path, helpers)
    source = edit_source(("M = 0.001", "from tokenize import M"))
    assert not get_failures(grade_source(source, {"pickling"}))
    assert {path.name for path in tmp_path.iterdir()} == {*helpers, "Predictor.py"}
    for source, expected in ("import tokenize\nmissing\n", "    missing\n"), ("fro x", "Syntax"):
        assert expected in format_feedback(grade_source(source, {"interface"}))


def test_the_rubric_may_name_another_interface(grade_source):
    source = edit_source(
        ("class SpamFilter", "class Filter"),
        ("def is_spam", "def classify"),
        ("self.smoothing = smoothing", "assert smoothing == 0.5; self.smoothing = smoothing"),
        source=SPAM_FILTER,
    )
    grade = grade_source(source, {"pickling"}, interfaces={"Filter": "classify"}, smoothing=0.5)
    assert not get_failures(grade)


def test_accuracy_is_balanced_and_a_crash_costs_one_message(grade_source):
    win, tea, boom = (format_message(dict.fromkeys(FIELDS, (w,))) for w in ("win", "tea", "boom"))
    corpus = Exercise([(win, True), (tea, False)], [(win, True), (boom, True), *[(tea, False)] * 8])
    source = prepend_to_predict("assert 'boom' not in Path(filename).read_text()")
    [result] = grade_source(source, {"accuracy"}, corpus, target=1).results
    assert result.score == 10  # (1/2 + 8/8) / 2 is halfway from chance to the target
    assert "Correct on 1 of 2 spam and 8 of 8 ham" in result.output
    assert "AssertionError" in result.output
