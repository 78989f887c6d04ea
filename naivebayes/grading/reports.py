"""Writes grades as text, as a CSV file, and as Gradescope's results.json."""

import csv
import json
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from naivebayes.formatting import escape_unprintable
from naivebayes.grading.checks import Grade, Result
from naivebayes.grading.rubric import Rubric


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


def write_csv(path: Path, grades: Iterable[Grade], rubric: Rubric) -> None:
    # Excel reads UTF-8 only after a byte order mark.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        check_names = [check.name for check in rubric.checks]
        writer.writerow(["student", "total", *check_names, "file", "feedback", "id", "late"])
        for grade in grades:
            student_id = escape_unprintable(grade.submission.id)
            # A spreadsheet keeps such a number intact, and a gradebook matches it only unescaped.
            is_plain_number = re.fullmatch(r"[1-9][0-9]{0,10}", student_id)
            writer.writerow(
                [
                    escape_cell(escape_unprintable(grade.submission.student)),
                    float(grade.total),
                    *(float(result.score) for result in grade.results),
                    escape_cell(escape_unprintable(grade.file)),
                    escape_cell(format_feedback(grade)),
                    student_id if is_plain_number else escape_cell(student_id),
                    "yes" if grade.submission.is_late else "",
                ]
            )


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
