"""The options of `pytest tests/grading --submission=FILE`, which runs test_submission.py alone."""

import sys
from pathlib import Path

import pytest

from naivebayes.cli.grading import expand_path
from naivebayes.errors import NaiveBayesError
from naivebayes.grading.checks import Grade, Grader
from naivebayes.grading.reports import write_results
from naivebayes.grading.rubric import load_rubric
from naivebayes.grading.submissions import load_module_submission

from .solutions import write_files

TESTS_DIRECTORY = Path(__file__).resolve().parents[1]
ROOT = TESTS_DIRECTORY.parent
DEFAULT_SUBMISSION = TESTS_DIRECTORY / "grading" / "submissions" / "ours" / "Predictor.py"
OPTIONS = {
    "submission": (expand_path, "the student's file (default: one that imports this package)"),
    "results": (expand_path, "write Gradescope's JSON to this file"),
    "rubric": (expand_path, "a TOML file with the checks, their points and hints"),
    "corpus": (expand_path, "mail for the accuracy check, in {train,test}/{spam,ham}"),
    "target": (float, "the accuracy that earns full points"),
    "time-limit": (float, "seconds for each run of the submission"),
}
GRADER = pytest.StashKey[Grader]()
GRADE = pytest.StashKey[Grade]()

collect_ignore = ["submissions", "__main__.py"]


def reject_foreign_paths(paths):
    for path in paths:
        if not any(path.is_relative_to(own) for own in (TESTS_DIRECTORY, ROOT / "naivebayes")):
            raise pytest.UsageError(
                f"pytest would run {path} in its own process: check each option's spelling, and "
                "write pytest tests/grading --submission=PATH/Predictor.py"
            )


def pytest_addoption(parser):
    # pytest has already taken the PATH of "--submission PATH" for a test path, and would load the
    # conftest.py files around it next.
    for argument in sys.argv[1:]:
        if not argument.startswith("-") and (path := Path(argument).resolve()).exists():
            directories = [path, *path.parents, *path.glob("test*")]
            candidates = [d / "conftest.py" for d in directories if d not in ROOT.parents]
            reject_foreign_paths(filter(Path.is_file, candidates))
    group = parser.getgroup("grading")
    for name, (convert, description) in OPTIONS.items():
        group.addoption(f"--{name}", type=convert, help=description)


def get_submission(config):
    path = config.option.submission or DEFAULT_SUBMISSION
    return load_module_submission(path, config.stash[GRADER].rubric.names)


def save_grade(config, grade):
    config.stash[GRADE] = grade
    if config.option.results:
        write_results(config.option.results, grade, config.stash[GRADER].rubric)


def pytest_configure(config):
    options = config.option
    paths = [Path(argument.partition("::")[0]).resolve() for argument in config.args]
    if options.submission or TESTS_DIRECTORY / "grading" in paths:
        reject_foreign_paths(paths)
    try:
        rubric = load_rubric(options.rubric, target=options.target, timeout=options.time_limit)
        config.stash[GRADER] = Grader(rubric, options.corpus or ROOT / "corpora" / "sample")
        save_grade(config, Grade(get_submission(config)))
    except (NaiveBayesError, OSError) as error:
        raise pytest.UsageError(str(error)) from error


def pytest_ignore_collect(collection_path, config):
    is_grading = any(config.getoption(f"--{name}") for name in OPTIONS)
    return (is_grading and collection_path.name != "test_submission.py") or None


def pytest_generate_tests(metafunc):
    if "rubric_check" in metafunc.fixturenames:
        checks = metafunc.config.stash[GRADER].rubric.checks
        marks = [] if metafunc.config.option.submission else [pytest.mark.slow]
        cases = [pytest.param(check, id=check.name, marks=marks) for check in checks]
        metafunc.parametrize("rubric_check", cases)


def pytest_terminal_summary(terminalreporter, config):
    if (grade := config.stash[GRADE]).results:
        max_score = config.stash[GRADER].rubric.max_score
        terminalreporter.section(f"score: {grade.total:g} of {max_score:g}")


@pytest.fixture(scope="session")
def submission_grade(pytestconfig):
    grade = pytestconfig.stash[GRADER].grade_submission(
        get_submission(pytestconfig), lambda partial: save_grade(pytestconfig, partial)
    )
    if grade.missing_data:
        pytest.exit(f"no grade: run python -m nltk.downloader {grade.missing_data}")
    return grade


@pytest.fixture
def grade_files(tmp_path):
    """Grades a student's `files`, or one module's source, with a rubric given as TOML."""

    def grade_files(files, rubric, corpus=None, instructor_files=None):
        files = {"Predictor.py": files} if isinstance(files, str) else files
        write_files(tmp_path / "course", {"rubric.toml": rubric, **(instructor_files or {})})
        grader = Grader(load_rubric(tmp_path / "course" / "rubric.toml"), corpus)
        path = write_files(tmp_path / "student", files) / next(iter(files))
        return grader.grade_submission(load_module_submission(path, grader.rubric.names))

    return grade_files
