"""Every student in a download is found once, with the right module and its helper files."""

import io
import tarfile

import pytest

from naivebayes.errors import SourceError
from naivebayes.grading import files as files_module
from naivebayes.grading.rubric import DEFAULT_INTERFACES
from naivebayes.grading.submissions import open_download, prepare_submission

from .solutions import build_notebook, build_zip, write_files

CODE = "import helper\nclass Predictor: pass\n"
NO_CODE = "the submission has no .py file or notebook"


@pytest.fixture(params=["directory", "zip", "wrapped zip"])
def find_students(request, tmp_path):
    """Map each (student, id) to the module's source and the files beside it, or to the error."""

    def find_students(files, **options):
        if request.param == "directory":
            path = write_files(tmp_path / "download", files)
        else:
            prefix = "download/" if request.param == "wrapped zip" else ""
            archive = build_zip({prefix + name: content for name, content in files.items()})
            path = write_files(tmp_path, {"download.zip": archive}) / "download.zip"
        students = {}
        with open_download(path, DEFAULT_INTERFACES, **options) as download:
            for index, submission in enumerate(download.submissions):
                directory = tmp_path / "students" / str(index)
                try:
                    module = prepare_submission(submission, directory, DEFAULT_INTERFACES)
                    path = directory.joinpath(*module.parts)
                    names = {sibling.name for sibling in path.parent.iterdir()} - {path.name}
                    outcome = module.source.removeprefix("download/"), names
                except SourceError as error:
                    outcome = str(error)
                students[submission.student, submission.id] = outcome
            assert len(students) == len(download.submissions)
        return students

    return find_students


def test_canvas(find_students):
    students = find_students(
        {
            "doejane_LATE_11_901_Predictor-1.py": CODE,
            "doejane_LATE_11_902_helper-2.py": "",
            "doejane_12_1000_hw5-1.py": "class SpamFilter: pass",
            "doejane_12_999_hw5.py": "class SpamFilter: pass",
            "müllerjo_13_904_my_work_1_2_final.zip": build_zip({"a/Predictor.py": CODE}),
            "roe_14_text.html": "<p>",
            "LATE_anon_aB3x9_905_Predictor.py": CODE,
        }
    )
    assert students == {
        ("doejane", "11"): (
            "doejane_LATE_11_901_Predictor-1.py",
            {"Predictor-1.py", "helper-2.py", "helper.py"},
        ),
        ("doejane", "12"): ("doejane_12_1000_hw5-1.py", {"hw5-1.py"}),
        ("müllerjo", "13"): ("müllerjo_13_904_my_work_1_2_final.zip/a/Predictor.py", set()),
        ("roe", "14"): NO_CODE,
        ("anon_aB3x9", "anon_aB3x9"): ("LATE_anon_aB3x9_905_Predictor.py", set()),
    }


@pytest.mark.parametrize(
    ("name", "student", "student_id"),
    [
        ("team_1_4521_90001_Predictor.py", "team_1", "4521"),
        ("team_12_LATE_4521_90001_Predictor.py", "team_12", "4521"),
        ("team_1_4521_text.html", "team_1", "4521"),
        ("7_4521_90001_Predictor.py", "7", "4521"),
        ("7_LATE_4521_90001_Predictor.py", "7", "4521"),
        ("doejane_4521_90001_2027_hw.py", "doejane", "4521"),
        ("doejane_45_90001_01_hw.py", "doejane", "45"),
    ],
)
def test_a_number_in_a_canvas_name_is_not_the_id(name, student, student_id, find_students):
    assert find_students({name: CODE}).keys() == {(student, student_id)}


@pytest.mark.parametrize("metadata", ["", "a: b", "a: [", "a: {':submitters': [{}]}"])
def test_damaged_gradescope_metadata_is_named(metadata, find_students):
    with pytest.raises(SourceError, match=r"submission_metadata\.yml"):
        find_students({"submission_metadata.yml": metadata, "a/Predictor.py": CODE})


def test_a_dated_directory_is_not_a_canvas_student(find_students):
    students = find_students({f"hw_2027_11_15/{name}/Predictor.py": CODE for name in "ab"})
    assert students.keys() == {("a", ""), ("b", "")}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_gradescope(newline, find_students):
    metadata = """---
submission_1:
  :submitters:
  - :name: Zoë Doe
    :sid: '007'
    :email: zoe@example.org
  - :name: "\\u00C9 \\"Ed\\" Roe"
    :sid:
    :email: ed@example.org
  :results:
    output: |+
      :submitters:
      - :name: Nobody

...
submission_2:
  :history:
  - :submitters:
    - :name: Former Partner
  :submitters:
  - :sid: 42
    :name: 'Pat O''Poe: a name that is
      folded'
"""
    students = find_students(
        {
            "submission_metadata.yml": metadata.replace("\n", newline),
            "submission_1/Predictor.py": CODE,
            "submission_1/helper.py": "",
            "submission_3/Predictor.py": CODE,
        }
    )
    assert students == {
        ("Zoë Doe", "007"): ("submission_1/Predictor.py", {"helper.py"}),
        ('É "Ed" Roe', "ed@example.org"): ("submission_1/Predictor.py", {"helper.py"}),
        ("Pat O'Poe: a name that is folded", "42"): NO_CODE,
        ("submission_3", ""): ("submission_3/Predictor.py", set()),
    }


@pytest.mark.parametrize("separator", ["/", "_/", "_"])
def test_moodle(separator, find_students):
    module = f"Jane Doe_21_assignsubmission_file{separator}Predictor.py"
    students = find_students(
        {
            module: CODE,
            f"Jane Doe_21_assignsubmission_file{separator}helper.py": "",
            f"Jane Doe_21_assignsubmission_onlinetext{separator}onlinetext.html": "",
            f"Jane Doe_22_assignsubmission_file{separator}essay.pdf": "",
        }
    )
    assert students.keys() == {("Jane Doe", "21"), ("Jane Doe", "22")}
    assert students["Jane Doe", "21"][0] == module
    assert "helper.py" in students["Jane Doe", "21"][1]
    assert students["Jane Doe", "22"] == NO_CODE


def test_a_directory_with_an_entry_for_each_student(find_students):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz") as archive:
        member = tarfile.TarInfo("./hw.py")
        member.size = len(CODE)
        archive.addfile(member, io.BytesIO(CODE.encode()))
    students = find_students(
        {
            "a.py": CODE,
            "b/old/x/Predictor.py": CODE,
            "b/new/predictor.py": CODE,
            "b/test_predictor.py": "from predictor import Predictor",
            "c.zip": build_zip({"c\\hw.py": CODE, "c\\helper.py": "", "__MACOSX/._hw.py": CODE}),
            "d.tar.gz": stream.getvalue(),
            "e.zip": "not a zip",
            "f.ipynb": build_notebook(CODE),
            "g/.hidden": "",
            "h/hw.py": CODE,
            "h/data.zip": "damaged, but not needed",
            "grades.csv": "",
        }
    )
    assert students.pop(("e", "")).endswith("e.zip: damaged archive")
    assert students == {
        ("a", ""): ("a.py", set()),
        ("b", ""): ("b/new/predictor.py", set()),
        ("c", ""): ("c.zip/c/hw.py", {"helper.py"}),
        ("d", ""): ("d.tar.gz/hw.py", set()),
        ("f", ""): ("f.ipynb", set()),
        ("g", ""): NO_CODE,
        ("h", ""): ("h/hw.py", {"data.zip"}),
    }


@pytest.mark.parametrize(
    ("files", "student_count"),
    [
        ({"Predictor.py": CODE, "other.py": "", "data/words.txt": ""}, 1),
        ({"hw5.py": CODE, "helper.py": "", "main.py": "import hw5", "README.md": ""}, 1),
        ({"src/hw5.py": CODE, "tests/test.py": ""}, 1),
        ({"a.py": CODE, "b.py": "syntax error"}, 2),
        ({"a/Predictor.py": CODE, "b/essay.txt": ""}, 2),
        ({"Predictor.py": CODE, "a.py": CODE}, 2),
        ({"Predictor.py": CODE, "a.zip": build_zip({"Predictor.py": CODE})}, 2),
    ],
)
def test_one_student_is_distinguished_from_a_class(files, student_count, find_students):
    assert len(find_students(files)) == student_count
    assert find_students(files, is_class=False).keys() == {("download", "")}


def test_an_archive_cannot_write_outside_its_directory(find_students, tmp_path):
    names = ["../outside.py", "x/../../../outside.py", "..\\outside.py", f"{tmp_path}/outside.py"]
    archive = build_zip(dict.fromkeys(names, "") | {"Predictor.py": CODE})
    students = find_students({"a.zip": archive, "b.py": CODE})
    assert students["a", ""][0] == "a.zip/Predictor.py"
    directory = tmp_path / "students" / "0" / "a.zip"
    assert all(path.is_relative_to(directory) for path in tmp_path.rglob("outside.py"))


def test_the_size_limit_costs_only_its_student(find_students, monkeypatch):
    monkeypatch.setattr(files_module, "MAX_SUBMISSION_BYTES", 10**6)
    archive = build_zip({"inner.zip": build_zip({"Predictor.py": CODE, "data": bytes(10**6)})})
    students = find_students({"a.zip": archive, "b.py": CODE})
    assert "exceeds the limit of 1 MB" in students["a", ""]
    assert students["b", ""] == ("b.py", set())
