"""Writes grades as text, as a CSV file, as Gradescope's results.json, and into a gradebook."""

import csv
import io
import json
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Final

from naivebayes.errors import SourceError, UsageError
from naivebayes.formatting import escape_unprintable
from naivebayes.grading.checks import Grade, Result
from naivebayes.grading.rubric import Rubric
lazy from naivebayes.mail.parsing.charsets import decode_text

# These identify a student whose submission was not downloaded from the gradebook's own platform.
KEY_COLUMNS: Final = re.compile("sis (user|login) id|id number|email address|student|full name")
ROW_ID: Final = re.compile(r"\D*(\d+)(?:\.0+)?")  # "Participant 21" in Moodle, "21.0" from pandas
NUMBER: Final = re.compile(r"\d+(?:\.\d+)?(?:[eE][+-]?\d+)?")
THOUSANDS_SEPARATOR: Final = re.compile(r"[.,\s](?=.*[.,])")  # any before the decimal separator
# Canvas heads an assignment's column "Title (ID)", and a total's "Final Score (PERIOD)".
CANVAS_ASSIGNMENT: Final = re.compile(r"(?!.*(?:Current|Final) (?:Score|Points|Grade))(.*) \(\d+\)")


def format_feedback(grade: Grade) -> str:
    """Give the output of each failed check, once for all the checks that share it."""
    names_by_output = defaultdict(list)
    for result in grade.results:
        if not result.passed:
            names_by_output[result.output].append(result.check.name)
    return "\n\n".join(f"{', '.join(names)}: {output}" for output, names in names_by_output.items())


def escape_cell(text: str) -> str:
    """A spreadsheet would evaluate "=1+1", shorten "007" and read "3-4" as a date."""
    return text if not text or text[0].isalpha() else f"'{text}"


def write_csv(path: Path, grades: Sequence[Grade], rubric: Rubric) -> None:
    # Excel reads UTF-8 only after a byte order mark.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        check_names = [check.name for check in rubric.checks]
        writer.writerow(["student", "total", *check_names, "file", "feedback", "id", "late"])
        for grade in grades:
            student_id = escape_unprintable(grade.submission.id)
            # A spreadsheet keeps such a number intact, and a gradebook matches it only unescaped.
            is_plain_number = re.fullmatch(r"[1-9][0-9]{0,10}", student_id)
            scores = map(float, [grade.total, *(result.score for result in grade.results)])
            row: list[object] = [escape_cell(escape_unprintable(grade.submission.student))]
            row += [""] * (1 + len(check_names)) if grade.missing_data else scores
            row += map(escape_cell, [escape_unprintable(grade.file), format_feedback(grade)])
            row.append(student_id if is_plain_number else escape_cell(student_id))
            writer.writerow([*row, "yes" if grade.submission.is_late else ""])


def write_results(path: Path, grade: Grade, rubric: Rubric) -> None:
    """Write Gradescope's JSON. A check that has no result in `grade` scores zero."""
    results = {c: Result(c, 0, False, "This check did not run.") for c in rubric.checks}
    results |= {result.check: result for result in grade.results}
    tests = [
        {
            "name": check.name,
            "score": result.score,
            "max_score": check.points,
            "status": "passed" if result.passed else "failed",
            "output": result.output,
            "output_format": "text",
            "visibility": check.visibility,
        }
        for check, result in results.items()
    ]
    document = {"score": grade.total, "visibility": rubric.visibility, "tests": tests}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document, indent=2) + "\n", encoding="utf-8")
    if grade.missing_data:  # Gradescope then reports a fault of the autograder, not a score
        path.unlink()


class Gradebook:
    """A gradebook that Canvas exported, or a Moodle grading worksheet."""

    def __init__(self, path: Path, max_score: float, assignment: str | None = None) -> None:
        with path.open("r+b") as file:  # fails now, before any grading, if it is not writable
            text = decode_text(raw := file.read())
        self.path, self.encoding = path, "utf-8-sig" if raw[:3] == b"\xef\xbb\xbf" else "utf-8"
        self.delimiter = max(",;\t", key=text.partition("\n")[0].count)
        try:
            reader = csv.reader(io.StringIO(text, ""), delimiter=self.delimiter, strict=True)
            self.header = [name.strip() for name in next(reader, [])]
            self.rows = [row + [""] * (len(self.header) - len(row)) for row in reader]
        except csv.Error as error:
            raise SourceError(f"{path} is not valid CSV: {error}") from error
        names = [name.casefold() for name in self.header]
        if {"identifier", "grade", "maximum grade"} <= set(names):
            platform, self.column = "Moodle", names.index("grade")
            maxima = [row[names.index("maximum grade")] for row in self.rows]
        elif {"id", "section"} <= set(names):
            platform, self.column = "Canvas", self._find_column(assignment)
            maxima = [row[self.column] for row in self.rows if "Points Possible" in row[0]]
        else:
            raise SourceError(
                f"{path} must start with the header of a Canvas gradebook (Student, ID, Section) "
                "or of an English Moodle worksheet in points (Identifier, Grade, Maximum Grade)"
            )
        for maximum in maxima:
            number = NUMBER.search(THOUSANDS_SEPARATOR.sub("", maximum).replace(",", "."))
            if number and max_score > float(number[0]):
                raise UsageError(f"the rubric has {max_score:g} points, but {path} only {maximum}")
        self.students: dict[int, str] = {}  # by row index
        self.indexes: dict[tuple[str, str], set[int]] = defaultdict(set)  # by (kind of key, key)
        for index, row in enumerate(self.rows):
            for name, cell in zip(names, map(str.strip, row), strict=False):
                if name in ("id", "identifier") and (match := ROW_ID.fullmatch(cell)):
                    self.indexes[platform, match[1]].add(index)
                    self.students[index] = ", ".join(row[:2])
                elif KEY_COLUMNS.fullmatch(name):
                    self.indexes["", cell.casefold()].add(index)
                elif name == "group":  # a download spells "team_1" as "team 1"
                    self.indexes["group", cell.casefold().replace("_", " ")].add(index)

    def _find_column(self, assignment: str | None) -> int:
        matches = list(filter(None, map(CANVAS_ASSIGNMENT.fullmatch, self.header)))
        if len(selected := [m[0] for m in matches if assignment in (None, m[0], m[1])]) != 1:
            raise UsageError(f"`assignment` must name one of the columns {[m[0] for m in matches]}")
        return self.header.index(selected[0])

    def write_grades(self, grades: Sequence[Grade]) -> list[str]:
        """Rewrite the file, and return a note on each student who was not filled in."""
        notes, grades_by_row = [], defaultdict(list)
        for grade in grades:
            submission, name = grade.submission, grade.submission.student.casefold()
            key = (submission.platform, submission.id.casefold()) if submission.id else ("", name)
            found = self.indexes[key]
            if submission.platform == "Moodle" and "Group" in self.header:
                # The ID may be a group's, and equal to an unrelated participant's.
                found = {index for index in found if self.rows[index][1].casefold() in name}
            members = self.indexes["group", name.replace("_", " ")]
            if not (indexes := members or (found if len(found) == 1 else set())):
                notes.append(f"{len(found)} rows of the gradebook match {submission.student}")
            for index in indexes:
                grades_by_row[index].append(grade)
        for index, student in self.students.items():
            match grades_by_row[index], self.rows[index][self.column].strip().upper():
                case [Grade(missing_data="") as grade], cell if cell != "EX":
                    self.rows[index][self.column] = f"{grade.total:.2f}"
                case others, cell:
                    notes.append(f"Kept {cell!r} for {student} ({len(others)} submitted)")
        with self.path.open("w", encoding=self.encoding, newline="") as file:
            csv.writer(file, delimiter=self.delimiter).writerows([self.header, *self.rows])
        return [*notes, f"Wrote {self.path}"]
