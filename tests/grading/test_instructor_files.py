"""The instructor's own pytest file and adapter."""

import pytest

from naivebayes.errors import UsageError
from naivebayes.grading.reports import format_feedback

from .solutions import EXAMPLE, get_failures, list_checks

STUDENT = "import time\ndef double(x): return 2 * x\ndef hang():\n    while True: time.sleep(1)\n"
HANG = "@points(1)\ndef test_hang(submission): submission.hang()\n"
DOUBLE = "@points(2)\ndef test_double(submission): assert submission.double(2) == 4\n"


@pytest.fixture
def grade_tests(grade_files):
    def grade_tests(tests, source=STUDENT, settings="", **files):
        files = {f"{name}.py": text for name, text in files.items()}
        files["checks.py"] = f"import pytest\npoints = pytest.mark.points\n{tests}"
        return grade_files(source, f'tests = "checks.py"\n{settings}', instructor_files=files)

    return grade_tests


def test_the_marker_gives_the_points_and_the_docstring_the_hint(grade_tests):
    tests = '''
@points(1.5, visibility="hidden")
@pytest.mark.parametrize("x", [2, 3])
def test_square(submission, x):
    """Multiply x
    by itself."""
    assert submission.double(x) == x * x

@pytest.mark.skip
def test_disabled(): pass
'''
    grade = grade_tests(tests)
    rows = [(r.check.name, r.score, r.check.visibility) for r in grade.results]
    assert rows == [("test_square[2]", 1.5, "hidden"), ("test_square[3]", 0, "hidden")]
    assert "assert 6 == (3 * 3)" in format_feedback(grade)
    assert format_feedback(grade).endswith("Hint: Multiply x by itself.")


@pytest.mark.slow
def test_a_hang_or_a_crash_costs_only_its_test(grade_tests):
    endings = ["os._exit(0)", "sys.exit(0)", "raise KeyboardInterrupt", "pytest.skip()"]
    tests = f"""{HANG}
@points(1)
@pytest.mark.parametrize("ending", {endings})
def test_ending(submission, ending):
    import os, sys
    exec(ending)
{DOUBLE}"""
    grade = grade_tests(tests, settings="timeout = 15")
    assert [result.score for result in grade.results] == [0, 0, 0, 0, 0, 2]
    assert "time limit of 15 s" in get_failures(grade)["test_hang"]


@pytest.mark.slow
def test_the_total_timeout_keeps_the_points_earned_before_it(grade_tests):
    tests = DOUBLE + HANG + DOUBLE.replace("test_double", "test_late")
    grade = grade_tests(tests, settings="timeout = 10000\ntotal_timeout = 12")
    assert [result.score for result in grade.results] == [2, 0, 0]
    assert format_feedback(grade).startswith("test_hang, test_late: Stopped at the total time")


def test_feedback_is_repeatable_and_each_test_starts_afresh(grade_tests):
    tests = """
import pathlib, random
@points(1)
@pytest.mark.parametrize("index", [0, 1])
def test_state(submission, tmp_path, index):
    pathlib.Path(submission.__file__).with_name("cache").touch(exist_ok=False)
    assert not [random.random(), hash("a"), submission, tmp_path, object()]
"""
    first, second = get_failures(grade_tests(tests)).values()
    assert "assert not [0." in first
    assert first == second.replace("test_state_1", "test_state_0")


def test_the_instructors_own_fixture_does_not_replace_the_student(grade_tests):
    conftest = "import pytest, solution\n@pytest.fixture\ndef submission(): return solution"
    grade = grade_tests(DOUBLE, "def double(x): return 0", conftest=conftest, solution=STUDENT)
    assert "assert 0 == 4" in format_feedback(grade)


def test_unittest_classes_are_graded(grade_tests):
    tests = """
import unittest
@points(3)
class Case(unittest.TestCase):
    def test_equal(self): self.assertEqual(1, 1)
    def test_subtest(self):
        with self.subTest(): self.assertEqual(1, 2)
"""
    assert [result.score for result in grade_tests(tests).results] == [3, 0]


def test_an_import_error_is_shown_once(grade_tests):
    tests = DOUBLE + HANG
    feedback = format_feedback(grade_tests(tests, "def double(x) pass", list_checks("learning")))
    assert feedback.count("SyntaxError") == 1
    assert "test_double, test_hang: The same error as in learning." in feedback


@pytest.mark.parametrize(
    ("tests", "expected"),
    [
        ("", "collects no test"),
        ("def test_a(): pass", "points of test_a, points must be a number"),
        ("@points(1, visible=True)\ndef test_a(): pass", "visible is unknown"),
        (DOUBLE + "import absent_library", "No module named 'absent_library'"),
        ("def test_a(:", "line 3.*SyntaxError"),
    ],
    ids=range(5),
)
def test_a_mistake_in_the_tests_is_reported_before_grading(tests, expected, grade_tests):
    with pytest.raises(UsageError, match=expected):
        grade_tests(tests)


def test_an_adapter_lets_the_built_in_checks_grade_another_interface(grade_files):
    rubric = 'interface.adapter = "adapter.py"\n' + list_checks("pickling", "subject")
    adapter, solution = ((EXAMPLE / name).read_text() for name in ("adapter.py", "solution.py"))
    grade = grade_files(solution, rubric, instructor_files={"adapter.py": adapter})
    assert get_failures(grade).keys() == {"subject"}
    with pytest.raises(UsageError, match="no attribute 'train_classifier'"):
        grade_files(solution, rubric, instructor_files={"adapter.py": ""})
