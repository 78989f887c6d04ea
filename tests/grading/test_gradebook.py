"""Only the assignment's cells change, and only in the rows of students who were graded."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from naivebayes.errors import NaiveBayesError
from naivebayes.grading.checks import Grade, Result
from naivebayes.grading.reports import Gradebook
from naivebayes.grading.rubric import Check
from naivebayes.grading.submissions import Submission

from .solutions import PLAIN, write_files

CANVAS = """\
Student,ID,SIS User ID,SIS Login ID,Section,Quiz (7),Spam (8),Final Score (2027)
,,,,,,Manual Posting,
    Points Possible,,,,,10.00,100.00,(read only)
"Doe, Zoë",11,007,zoe,A,9.00,{},90.00
"Roe, Ed",12,11,ed,A,8.00,{},80.00
"Poe, Pat",13,009,pat,A,7.00,EX,70.00
"""
MOODLE = """\
Identifier,Full name,Email address,Group,Grade,Maximum Grade,Last modified (grade)
Participant 21,Zoë Doe,zoe@example.org,Team A,{},100.00,-
Participant 22,Ed Roe,ed@example.org,Team A,{},100.00,-
Participant 23,Ed Roe,roe@example.org,Team B,{},100.00,-
"""


def make_grade(total, *identity):
    result = Result(Check("test", 100, "", "visible"), total, False, "")
    return Grade(Submission(*identity), results=(result,))


@pytest.fixture
def fill_gradebook(tmp_path):
    def fill_gradebook(content, *grades, assignment="Spam"):
        path = write_files(tmp_path, {"book.csv": content}) / "book.csv"
        notes = Gradebook(path, 100, assignment).write_grades(grades)
        return path.read_text(encoding="utf-8"), "\n".join(notes)

    return fill_gradebook


@pytest.mark.parametrize(
    "identity", [("doezoe", "11", "Canvas"), ("Zoë Doe", "007"), ("ZOE",), ("Doe, Zoë",)]
)
def test_canvas(identity, fill_gradebook):
    others = make_grade(1, "poepat", "13", "Canvas"), make_grade(1, "gone", "99", "Canvas")
    text, notes = fill_gradebook(CANVAS.format("", "55"), make_grade(92.5, *identity), *others)
    assert text == CANVAS.format("92.50", "55")
    assert all(name in notes for name in ("gone", "Roe, Ed", "Poe, Pat"))
    assert "Zoë" not in notes


def test_an_id_that_was_saved_as_a_float(fill_gradebook):
    template = CANVAS.replace(",11,007", ",11.0,007")
    text, _ = fill_gradebook(template.format("", ""), make_grade(5, "doezoe", "11", "Canvas"))
    assert text == template.format("5.00", "")


def test_a_student_id_is_not_a_canvas_id(fill_gradebook):
    text, _ = fill_gradebook(CANVAS.format("", ""), make_grade(5, "Ed Roe", "11"))
    assert text == CANVAS.format("", "5.00")


@pytest.mark.parametrize(
    ("identities", "expected"),
    [
        ([("Ed Roe", "23", "Moodle")], ["", "", "5.00"]),
        ([("Team A", "23", "Moodle")], ["5.00", "5.00", ""]),
        ([("Renamed team", "23", "Moodle")], ["", "", ""]),
        ([("Zoë Doe", "", "Moodle")], ["5.00", "", ""]),
        ([("Ed", "ed@example.org")], ["", "5.00", ""]),
        ([("Ed Roe",)], ["", "", ""]),
        ([("roeed", "22", "Canvas")], ["", "", ""]),
        ([("Zoë Doe",), ("zoe@example.org",)], ["", "", ""]),
    ],
)
def test_moodle(identities, expected, fill_gradebook):
    grades = [make_grade(5, *identity) for identity in identities]
    assert fill_gradebook(MOODLE.format("", "", ""), *grades)[0] == MOODLE.format(*expected)


def test_a_student_without_a_grade_keeps_the_cell(fill_gradebook):
    grade = Grade(Submission("zoe"), missing_data="punkt_tab")
    assert fill_gradebook(CANVAS.format("1", ""), grade)[0] == CANVAS.format("1", "")


@pytest.mark.parametrize(("encoding", "prefix"), [("utf-8-sig", "\ufeff"), ("cp1252", "")])
def test_a_file_that_a_spreadsheet_saved(encoding, prefix, fill_gradebook):
    template = MOODLE.replace(",", ";").replace("100.00", "100,00")
    content = template.format("", "", "").replace("\n", "\r\n").encode(encoding)
    text, _ = fill_gradebook(content, make_grade(5, "Zoë Doe"))
    assert text == prefix + template.format("5.00", "", "")


@pytest.mark.parametrize("maximum", ["1E+02", "1.00e2", "1,00E+02", "1,000.00", "1.000,00", "N/A"])
@pytest.mark.parametrize("template", [CANVAS, MOODLE], ids=["Canvas", "Moodle"])
def test_a_maximum_with_an_exponent_or_a_thousands_separator(template, maximum, fill_gradebook):
    content = template.format("", "", "").replace("100.00", f'"{maximum}"')
    text, _ = fill_gradebook(content, make_grade(5, "Doe, Zoë"), make_grade(5, "Zoë Doe"))
    assert ",5.00," in text


@given(st.lists(st.text(',;"\n\r =aë7'), min_size=1, max_size=5))
def test_other_cells_are_unchanged(tmp_path_factory, cells):
    header = ["Student", "ID", "Section", "Spam (8)"]
    rows = [[cell, str(index), cell, ""] for index, cell in enumerate(cells)]
    csv.writer(stream := io.StringIO()).writerows([header, *rows])
    path = write_files(tmp_path_factory.getbasetemp(), {"book.csv": stream.getvalue()}) / "book.csv"
    Gradebook(path, 100).write_grades([make_grade(5, "", "0", "Canvas")])
    rows[0][3] = "5.00"
    with path.open(encoding="utf-8", newline="") as file:
        assert list(csv.reader(file)) == [header, *rows]


@pytest.mark.parametrize(
    ("content", "assignment", "expected"),
    [
        (CANVAS, None, r"one of the columns \['Quiz \(7\)', 'Spam \(8\)'\]"),
        (CANVAS, "Quiz", "the rubric has 100 points, but .* only 10.00"),
        (MOODLE.replace("100.00", "5.0E+01"), None, r"has 100 points, but .* only 5\.0E\+01$"),
        (MOODLE.replace("Maximum Grade", "Scale"), None, "in points"),
        (MOODLE + '"unclosed', None, "not valid CSV"),
        ("", None, "must start with the header"),
    ],
    ids=range(6),
)
def test_a_gradebook_that_cannot_be_filled_in(content, assignment, expected, fill_gradebook):
    with pytest.raises(NaiveBayesError, match=expected):
        fill_gradebook(content, assignment=assignment)


def test_the_command_fills_in_the_gradebook_and_never_overwrites_it(cli, tmp_path, monkeypatch):
    files = {"class/doezoe_11_901_Predictor.py": PLAIN, "rubric.toml": "[checks.interface]"}
    monkeypatch.chdir(write_files(tmp_path, files | {"grades.csv": CANVAS.format("", "")}))
    command = "grade", "class", "--rubric=rubric.toml", "--gradebook=grades.csv"
    assert "--assignment must name" in cli(*command, code=1).stderr
    assert "is the gradebook" in cli(*command, "--assignment=Spam", code=2).stderr
    assert "Roe, Ed" in cli(*command, "--assignment=Spam", "--csv=details.csv").stderr
    assert (tmp_path / "grades.csv").read_text(encoding="utf-8") == CANVAS.format("5.00", "")
