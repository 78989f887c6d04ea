"""`grade`, `autograder` and the two commands of a clone, as an instructor runs them."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from naivebayes.grading.reports import escape_cell

from .solutions import (
    EXAMPLE,
    OTHER_FAULTS,
    PLAIN,
    SPAM_FILTER,
    build_notebook,
    build_zip,
    edit_source,
    read_rows,
    write_files,
)

ROOT = Path(__file__).parents[2]
SHORT_RUBRIC = "[checks.interface]\n[checks.accuracy]\n"


def run_python(*arguments, cwd=ROOT):
    command = [sys.executable, "-X", "utf8", *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", timeout=300)


@pytest.fixture
def run_pytest(tmp_path_factory):
    # Without --basetemp, the inner pytest would delete the temporary files of earlier sessions.
    options = ["-p", "no:cacheprovider", f"--basetemp={tmp_path_factory.mktemp('pytest')}"]
    return lambda *arguments: run_python("-m", "pytest", *options, "tests/grading", *arguments)


@pytest.mark.slow
def test_a_canvas_zip_of_30_gives_the_same_csv_twice(cli, tmp_path):
    guesser = edit_source(("sum(votes) >= 2", "__import__('random').random() < 0.5"))
    needs_helper = edit_source(("M = 0.001", "from helper import M"))
    in_package = {
        "hw/__init__.py": "",
        "hw/helper.py": "M = 1",
        "hw/model.py": edit_source(("M = 0.001", "from .helper import M")),
    }
    kinds = [
        ({"Predictor-1.py": needs_helper, "helper-1.py": "M = 0.001"}, 25),
        ({"homework 5.ipynb": build_notebook("!ls", SPAM_FILTER)}, 25),
        ({"work.zip": build_zip(in_package)}, 25),
        ({"Predictor.py": guesser}, None),
        ({"Predictor.py": "print 'hello'"}, 0),
        ({"essay.pdf": "%PDF"}, 0),
    ]
    files = {
        f"student{index:02}_{'LATE_' * (index == 0)}{100 + index}_{500 + index}_{name}": content
        for index in range(30)
        for name, content in kinds[index % 6][0].items()
    }
    write_files(tmp_path, {"class.zip": build_zip(files), "rubric.toml": SHORT_RUBRIC})
    paths = [tmp_path / "first.csv", tmp_path / "second.csv"]
    for path in paths:
        result = cli(
            "grade", tmp_path / "class.zip", "--rubric", tmp_path / "rubric.toml", "--csv", path
        )
    assert paths[0].read_bytes() == paths[1].read_bytes()
    assert "[30/30] student29: 0 of 25" in result.stdout
    rows = read_rows(paths[0])
    assert [row["id"] for row in rows] == [str(100 + index) for index in range(30)]
    assert [row["late"] for row in rows[:2]] == ["yes", ""]
    guesser_total = float(rows[3]["total"])
    assert 5 <= guesser_total < 25
    expected_totals = [guesser_total if total is None else total for _, total in kinds]
    assert [float(row["total"]) for row in rows] == expected_totals * 5


def unpack_autograder(cli, root, *options):
    """Build the autograder, and unpack it into `root` as Gradescope does."""
    cli("autograder", root.with_suffix(".zip"), *options)
    with zipfile.ZipFile(root.with_suffix(".zip")) as archive:
        archive.extractall(root / "source")
        mode = archive.getinfo("run_autograder").external_attr >> 16
    Path(shutil.copy(root / "source" / "run_autograder", root)).chmod(mode)
    subprocess.run(["bash", "-n", root / "source" / "setup.sh"], check=True)
    # setup.sh needs the network, so this interpreter stands in for the one that it installs.
    (root / "venv").symlink_to(sys.prefix)
    return root


def run_autograder(root, files):
    write_files(root / "submission", files)
    subprocess.run([root / "run_autograder"], cwd=root, check=True, capture_output=True)
    return json.loads((root / "results" / "results.json").read_text())


requires_bash = pytest.mark.skipif(os.name != "posix", reason="run_autograder is a bash script")


@pytest.mark.slow
@requires_bash
def test_the_example_assignment_runs_in_the_autograder(cli, tmp_path):
    root = unpack_autograder(cli, tmp_path / "autograder", "--rubric", EXAMPLE / "rubric.toml")
    assert "pytest" in (root / "source" / "requirements.txt").read_text()
    assert not list(root.glob("source/**/solution.py"))
    notebook = build_notebook("%pip list", (EXAMPLE / "solution.py").read_text())
    results = run_autograder(root, {"a.py": "def read_tokens(path): pass", "work.ipynb": notebook})
    assert results["score"] == sum(test["max_score"] for test in results["tests"]) == 100


@pytest.mark.slow
def test_the_starter_of_the_example_assignment_earns_nothing(cli):
    result = cli("grade", EXAMPLE / "starter.py", "--rubric", EXAMPLE / "rubric.toml")
    assert "starter: 0 of 100" in result.stdout


@pytest.mark.slow
@requires_bash
def test_the_default_autograder_exempts_a_spam_filter(cli, tmp_path):
    root = unpack_autograder(cli, tmp_path / "autograder")
    assert run_autograder(root, {"homework.py": SPAM_FILTER})["score"] == 100


@requires_bash
def test_the_autograder_holds_what_the_tests_use(cli, tmp_path):
    files = {
        "rubric.toml": 'tests = "unit/test_a.py"\nnltk_data = ["punkt_tab", "stopwords"]',
        "unit/test_a.py": "import helper, pytest\n@pytest.mark.points(1)\ndef test_a(): pass",
        "unit/helper.py": "PATH = 'data/one.eml'",
        "unit/conftest.py": "",
        "unit/data/one.eml": "",
    }
    write_files(tmp_path, files | {"unit/solution.py": "", "grades.csv": ""})
    source = unpack_autograder(cli, tmp_path / "a", "--rubric", tmp_path / "rubric.toml") / "source"
    paths = (source / "assignment").rglob("*.*")
    assert {path.relative_to(source / "assignment").as_posix() for path in paths} == files.keys()
    assert "nltk_data=(punkt_tab stopwords)" in (source / "setup.sh").read_text()


@pytest.mark.slow
@requires_bash
def test_the_autograder_runs_in_the_gradescope_layout(cli, tmp_path):
    rubric = 'visibility = "after_due_date"\nrequirements = ["tqdm>=4.1"]\n[checks.urls]\n'
    path = write_files(tmp_path, {"rubric.toml": rubric + SHORT_RUBRIC}) / "rubric.toml"
    root = unpack_autograder(cli, tmp_path / "autograder", "--rubric", path)
    marker = tmp_path / "marker"
    requirements = (root / "source" / "requirements.txt").read_text()
    assert "click" in requirements and "tqdm>=4.1\n" in requirements
    assert "pytest" not in requirements
    check_import = f"import naivebayes\nassert naivebayes.__file__.startswith({str(root)!r})\n"
    files = dict.fromkeys(["sitecustomize.py", "conftest.py"], f"open({str(marker)!r}, 'w')")
    files |= {"hw.py": check_import + OTHER_FAULTS["URLs kept"][0]}
    results = run_autograder(root, files)
    assert (results["score"], results["visibility"]) == (25, "after_due_date")
    assert [(t["name"], t["score"], t["max_score"], t["status"]) for t in results["tests"]] == [
        ("interface", 5, 5, "passed"),
        ("urls", 0, 5, "failed"),
        ("accuracy", 20, 20, "passed"),
    ]
    assert "Hint: " in results["tests"][1]["output"]
    assert not marker.exists()


@pytest.mark.slow
def test_missing_nltk_data_is_not_charged_to_the_students(cli, tmp_path, monkeypatch):
    source = "import nltk\nnltk.data.find('corpora/absent_data')\n" + PLAIN
    files = {"class/a.py": source, "class/b.py": source, "class/c.py": PLAIN}
    monkeypatch.chdir(write_files(tmp_path, files | {"rubric.toml": "[checks.interface]"}))
    result = cli("grade", "class", "--rubric=rubric.toml", code=1)
    assert result.output.count("nltk.downloader absent_data") == 1
    assert "a: no grade" in result.stdout
    assert [row["total"] for row in read_rows(tmp_path / "grades.csv")] == ["", "", "5.0"]
    cli("grade", "class/a.py", "--rubric=rubric.toml", "--results=results.json", code=1)
    assert not (tmp_path / "results.json").exists()


@pytest.mark.slow
def test_nobody_is_graded_without_what_the_rubric_allows(cli, tmp_path, monkeypatch):
    rubric = """nltk_data = ["present_data", "absent_data"]
        requirements = ["click", "absent-library[a]>=1", "other; os_name == 'java'"]"""
    files = {"a.py": PLAIN, "rubric.toml": rubric, "nltk/corpora/present_data.zip": ""}
    monkeypatch.chdir(write_files(tmp_path, files))
    monkeypatch.setenv("NLTK_DATA", str(tmp_path / "nltk"))
    result = cli("grade", "a.py", "--rubric=rubric.toml", code=1)
    assert "pip install absent-library and python -m nltk.downloader absent_data," in result.stderr
    assert not result.stdout


@pytest.mark.slow
def test_pytest_grades_one_file_and_writes_gradescope_results(run_pytest, tmp_path):
    write_files(tmp_path, {"Predictor.py": OTHER_FAULTS["URLs kept"][0]})
    path = tmp_path / "new" / "results.json"
    run = run_pytest(f"--submission={tmp_path / 'Predictor.py'}", f"--results={path}")
    assert run.returncode == 1
    assert "score: 95 of 100" in run.stdout
    assert "1 failed, 11 passed" in run.stdout
    results = json.loads(path.read_text())
    assert results["score"] == sum(test["score"] for test in results["tests"]) == 95


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "cause"),
    [({}, "has no Predictor.py"), ({"Predictor.py": "while True: pass\n"}, "time limit of 0.1 s")],
)
def test_pytest_writes_results_for_a_missing_or_endless_submission(
    files, cause, run_pytest, tmp_path
):
    path = write_files(tmp_path, files) / "results.json"
    run_pytest(f"--submission={tmp_path / 'Predictor.py'}", f"--results={path}", "--time-limit=0.1")
    results = json.loads(path.read_text())
    assert (results["score"], len(results["tests"])) == (0, 12)
    assert cause in results["tests"][0]["output"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "has_conftest", "is_graded"),
    [
        ("--submission={}", True, True),
        ("--submission {}", True, False),
        ("--submission {}", False, True),
        ("{}", False, False),
    ],
)
def test_no_file_of_a_student_runs_in_pytest(
    arguments, has_conftest, is_graded, run_pytest, tmp_path
):
    marker = tmp_path / "marker"
    probe = f"import sys\nif 'pytest' in sys.modules: open({str(marker)!r}, 'w').close()\n"
    files = {
        "Predictor.py": probe + PLAIN,
        "pytest.ini": "[pytest]\npythonpath = .\naddopts = -p Predictor\n",
        "rubric.toml": "[checks.interface]",
    }
    write_files(tmp_path, files | ({"conftest.py": probe} if has_conftest else {}))
    words = [word.format(tmp_path / "Predictor.py") for word in arguments.split()]
    run = run_pytest(f"--rubric={tmp_path / 'rubric.toml'}", *words)
    assert not marker.exists()
    assert ("score: 5 of 5" in run.stdout) == is_graded
    assert ("--submission=PATH/Predictor.py" in run.stderr) != is_graded


@pytest.mark.slow
def test_the_clone_grades_a_class_into_grades_csv(tmp_path):
    files = {
        "Zoë/homework/predictor.py": PLAIN,
        "=1+1.py": "class Predictor\n",
        "007/essay.txt": "",
        "notes.txt": "",
    }
    write_files(tmp_path / "class", files)
    options = ["--target=0.7", "--time-limit=60"]
    run = run_python(ROOT / "tests" / "grading", "class", *options, cwd=tmp_path)
    assert run.returncode == 0
    assert "Skipped notes.txt" in run.stderr
    rows = {row["student"]: row for row in read_rows(tmp_path / "grades.csv")}
    totals = {student: float(row["total"]) for student, row in rows.items()}
    assert totals == {"'007": 0, "'=1+1": 0, "Zoë": 100}
    assert rows["Zoë"]["file"] == "Zoë/homework/predictor.py"
    assert rows["'=1+1"]["file"] == "'=1+1.py"
    assert "SyntaxError" in rows["'=1+1"]["feedback"]
    assert "no .py file" in rows["'007"]["feedback"]


@pytest.mark.parametrize("text", ["=A1", "+1", "-1", "@SUM(A1)", " =A1", "\t=A1", "\r=A1", "3-4"])
def test_cells_stay_text(text):
    assert escape_cell(text) == f"'{text}"


@pytest.mark.parametrize(
    ("arguments", "exit_code", "expected"),
    [
        ("absent", 2, "does not exist"),
        ("grades.csv", 1, "not a .py file"),
        ("empty", 1, "no submissions"),
        ("class --corpus=class", 1, "train/spam, train/ham"),
        ("class --target=90", 2, "--target"),
        ("class --time-limit=0", 2, "--time-limit"),
        ("class --csv=class", 1, "class"),
        ("class --results=results.json", 2, "--one-student"),
        ("class --rubric=absent.toml", 1, "absent.toml"),
    ],
)
def test_a_mistaken_command_keeps_old_grades(
    arguments, exit_code, expected, cli, tmp_path, monkeypatch
):
    files = {"class/a.py": PLAIN, "class/b.py": PLAIN, "empty/.keep": "", "grades.csv": "old"}
    monkeypatch.chdir(write_files(tmp_path, files))
    assert expected in cli("grade", *arguments.split(), code=exit_code).stderr
    assert (tmp_path / "grades.csv").read_text() == "old"
