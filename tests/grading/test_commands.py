"""`grade`, `autograder` and the two commands of a clone, as an instructor runs them."""

import csv
import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from naivebayes.grading.reports import escape_cell

from .solutions import OTHER_FAULTS, PLAIN, SPAM_FILTER, build_zip, edit_source, write_files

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


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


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
        ({"homework 5.py": SPAM_FILTER}, 25),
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


@pytest.mark.skipif(os.name != "posix", reason="run_autograder is a bash script")
def test_the_autograder_runs_in_the_gradescope_layout(cli, tmp_path):
    rubric = (
        'visibility = "after_due_date"\nrequirements = ["numpy"]\n[checks.urls]\n' + SHORT_RUBRIC
    )
    write_files(tmp_path, {"rubric.toml": rubric})
    cli("autograder", tmp_path / "autograder.zip", "--rubric", tmp_path / "rubric.toml")
    root, marker = tmp_path / "autograder", tmp_path / "marker"
    with zipfile.ZipFile(tmp_path / "autograder.zip") as archive:
        archive.extractall(root / "source")
        mode = archive.getinfo("run_autograder").external_attr >> 16
    Path(shutil.copy(root / "source" / "run_autograder", root)).chmod(mode)
    subprocess.run(["bash", "-n", root / "source" / "setup.sh"], check=True)
    requirements = (root / "source" / "requirements.txt").read_text()
    assert "click" in requirements and "numpy" in requirements and "pytest" not in requirements
    # setup.sh needs the network, so this interpreter stands in for the one that it installs.
    (root / "venv").symlink_to(sys.prefix)
    check_import = f"import naivebayes\nassert naivebayes.__file__.startswith({str(root)!r})\n"
    files = dict.fromkeys(["sitecustomize.py", "conftest.py"], f"open({str(marker)!r}, 'w')")
    files |= {"hw.py": check_import + OTHER_FAULTS["URLs kept"][0]}
    write_files(root / "submission", files)

    subprocess.run([root / "run_autograder"], cwd=root, check=True, capture_output=True)

    results = json.loads((root / "results" / "results.json").read_text())
    assert (results["score"], results["visibility"]) == (25, "after_due_date")
    assert [(t["name"], t["score"], t["max_score"], t["status"]) for t in results["tests"]] == [
        ("interface", 5, 5, "passed"),
        ("urls", 0, 5, "failed"),
        ("accuracy", 20, 20, "passed"),
    ]
    assert "Hint: " in results["tests"][1]["output"]
    assert not marker.exists()


def test_pytest_grades_one_file_and_writes_gradescope_results(run_pytest, tmp_path):
    write_files(tmp_path, {"Predictor.py": OTHER_FAULTS["URLs kept"][0]})
    path = tmp_path / "new" / "results.json"
    run = run_pytest(f"--submission={tmp_path / 'Predictor.py'}", f"--results={path}")
    assert run.returncode == 1
    assert "score: 95 of 100" in run.stdout
    assert "1 failed, 11 passed" in run.stdout
    results = json.loads(path.read_text())
    assert results["score"] == sum(test["score"] for test in results["tests"]) == 95


@pytest.mark.parametrize(
    ("files", "cause"),
    [({}, "there is no file"), ({"Predictor.py": "while True: pass\n"}, "time limit of 0.1 s")],
)
def test_pytest_writes_results_for_a_missing_or_endless_submission(
    files, cause, run_pytest, tmp_path
):
    path = write_files(tmp_path, files) / "results.json"
    run_pytest(f"--submission={tmp_path / 'Predictor.py'}", f"--results={path}", "--time-limit=0.1")
    results = json.loads(path.read_text())
    assert (results["score"], len(results["tests"])) == (0, 12)
    assert cause in results["tests"][0]["output"]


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
        ("empty", 1, "no submissions in"),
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
