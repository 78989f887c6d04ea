"""Commands for instructors: grade submissions, and build a Gradescope autograder."""

from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import click

from naivebayes.cli.output import print_note
from naivebayes.formatting import escape_unprintable, format_table
lazy from naivebayes.grading.autograder import write_autograder
lazy from naivebayes.grading.checks import Grade, Grader
lazy from naivebayes.grading.reports import Gradebook, format_feedback, write_csv, write_results
lazy from naivebayes.grading.rubric import load_rubric
lazy from naivebayes.grading.submissions import Submission, open_download


def expand_path(text: str) -> Path:
    """Shells do not expand the ~ of --option=~/path."""
    return Path(text).expanduser()


path_option = partial(click.option, type=expand_path, metavar="FILE")
rubric_option = path_option("--rubric", help="A TOML file with the checks and the settings.")
corpus_option = path_option(
    "--corpus", metavar="DIRECTORY", help="Mail in {train,test}/{spam,ham}. Default: the sample."
)
ACCURACY, SECONDS = click.FloatRange(0.5, 1, min_open=True), click.FloatRange(0, min_open=True)


@click.command("grade")
@click.argument("submissions", type=click.Path(exists=True, path_type=Path))
@rubric_option
@corpus_option
@path_option("--csv", help="Write a row for each student. Default for a class: grades.csv.")
@path_option("--results", help="Write Gradescope's JSON for one student.")
@path_option("--gradebook", help="Fill in this Canvas gradebook or Moodle grading worksheet.")
@click.option("--assignment", metavar="NAME", help="The column to fill in a Canvas gradebook.")
@click.option("--target", type=ACCURACY, metavar="ACCURACY", help="Replaces the rubric's target.")
@click.option("--time-limit", type=SECONDS, metavar="SECONDS", help="Replaces its timeout.")
@click.option("--class/--one-student", "is_class", default=None, help="Default: inferred.")
def grade_submissions(submissions: Path, is_class: bool | None, **options: Any) -> None:
    """Grade students' spam filters.

    SUBMISSIONS is one student's file, directory or zip, or a class: a directory with an entry for
    each student, or a download from Canvas, Gradescope or Moodle. Their code runs with your
    permissions, so use a container or a throwaway account.
    """
    csv, results, gradebook = options["csv"], options["results"], options["gradebook"]
    overrides = {"target": options["target"], "timeout": options["time_limit"]}
    grader = Grader(load_rubric(options["rubric"], **overrides), options["corpus"])
    book = gradebook and Gradebook(gradebook, grader.rubric.max_score, options["assignment"])
    with open_download(submissions, grader.rubric.names, is_class=is_class) as download:
        count, is_class = len(download.submissions), download.is_class and not results
        if results and count > 1:
            raise click.UsageError(f"--results is for one student, not {count}: see --one-student")
        if csv := csv or (Path("grades.csv") if is_class else None):
            if gradebook and csv.exists() and csv.samefile(gradebook):
                raise click.UsageError(f"{csv} is the gradebook: give --csv another name")
            csv.parent.mkdir(parents=True, exist_ok=True)
            csv.open("a").close()  # fail before grading, and keep the contents until then
        for name in download.skipped_names:
            print_note(f"Skipped {name}: not a directory, a .py file, a notebook or an archive")
        grades = [] if is_class else [_grade_student(grader, download.submissions[0], results)]
        with closing(grader.grade_all(download.submissions if is_class else [])) as pending:
            for grade in pending:
                grades.append(grade)
                click.echo(f"[{len(grades)}/{count}] {_format_total(grader, grade)}")
    if csv:
        write_csv(csv, grades, grader.rubric)
        print_note(f"Wrote {csv}")
    for note in book.write_grades(grades) if book else []:
        print_note(note)
    if missing := " ".join(sorted({grade.missing_data for grade in grades} - {""})):
        raise click.ClickException(
            "students who need NLTK data that this machine lacks have no grade: run python -m "
            f"nltk.downloader {missing}, or for Gradescope add it to the rubric's nltk_data"
        )


def _grade_student(grader: Grader, submission: Submission, results: Path | None) -> Grade:
    callbacks = [partial(write_results, results, rubric=grader.rubric)] if results else []
    grade = grader.grade_submission(submission, *callbacks)
    rows = [[r.check.name, f"{r.score:g}", "of", f"{r.check.points:g}"] for r in grade.results]
    sections = format_table(rows), format_feedback(grade), _format_total(grader, grade)
    click.echo("\n\n".join(filter(None, sections)))
    return grade


def _format_total(grader: Grader, grade: Grade) -> str:
    total = "no grade" if grade.missing_data else f"{grade.total:g} of {grader.rubric.max_score:g}"
    return f"{escape_unprintable(grade.submission.student)}: {total}"


@click.command("autograder")
@click.argument("output_zip", type=click.Path(dir_okay=False, path_type=Path))
@rubric_option
@corpus_option
def build_autograder(output_zip: Path, rubric: Path | None, corpus: Path | None) -> None:
    """Build a Gradescope autograder."""
    if output_zip.suffix.lower() != ".zip":
        raise click.UsageError(f"OUTPUT_ZIP must end in .zip, got {str(output_zip)!r}")
    write_autograder(output_zip, rubric, corpus)
    print_note(f"Wrote {output_zip}")
