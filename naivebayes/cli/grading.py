"""Commands for instructors: grade submissions, and build a Gradescope autograder."""

from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Final

import click

from naivebayes.formatting import escape_unprintable, format_table
lazy from naivebayes.grading.autograder import write_autograder
lazy from naivebayes.grading.checks import Grade, Grader
lazy from naivebayes.grading.exercises import load_corpus
lazy from naivebayes.grading.reports import format_feedback, write_csv, write_results
lazy from naivebayes.grading.rubric import load_rubric
lazy from naivebayes.grading.submissions import Download, Submission, open_download

DEFAULT_CSV_PATH: Final = Path("grades.csv")


def expand_path(text: str) -> Path:
    """Shells do not expand the ~ of --option=~/path."""
    return Path(text).expanduser()


rubric_option = click.option(
    "--rubric",
    type=expand_path,
    metavar="FILE",
    help="A TOML file with the checks, their points and hints, and the settings.",
)
corpus_option = click.option(
    "--corpus",
    type=expand_path,
    metavar="DIRECTORY",
    help="Mail for the accuracy check, in {train,test}/{spam,ham}. Default: the sample.",
)


@click.command("grade")
@click.argument("submissions", type=click.Path(exists=True, path_type=Path))
@rubric_option
@corpus_option
@click.option(
    "--csv",
    "csv_path",
    type=expand_path,
    metavar="FILE",
    help=f"Write a row for each student. Default for a class: {DEFAULT_CSV_PATH}.",
)
@click.option(
    "--results",
    "results_path",
    type=expand_path,
    metavar="FILE",
    help="Write Gradescope's JSON for one student.",
)
@click.option(
    "--target",
    type=click.FloatRange(0.5, 1, min_open=True),
    metavar="ACCURACY",
    help="The accuracy that earns full points. Default: the rubric's.",
)
@click.option(
    "--time-limit",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="For each run of a submission. Default: the rubric's timeout.",
)
@click.option(
    "--class/--one-student",
    "is_class",
    default=None,
    help="What a directory or an archive holds. Default: inferred from its layout.",
)
def grade_submissions(
    submissions: Path,
    rubric: Path | None,
    corpus: Path | None,
    csv_path: Path | None,
    results_path: Path | None,
    target: float | None,
    time_limit: float | None,
    is_class: bool | None,
) -> None:
    """Grade students' spam filters.

    SUBMISSIONS is one student's file, directory or zip, or a class: a directory with an entry for
    each student, or a download from Canvas, Gradescope or Moodle. Their code runs with your
    permissions, so use a container or a throwaway account.
    """
    grader = Grader(load_rubric(rubric, target=target, timeout=time_limit), load_corpus(corpus))
    with open_download(submissions, grader.rubric.interfaces, is_class=is_class) as download:
        if results_path and len(download.submissions) > 1:
            raise click.UsageError(
                f"--results is for one student, but found {len(download.submissions)}: "
                "use --csv, or add --one-student"
            )
        if download.is_class and not results_path:
            csv_path = csv_path or DEFAULT_CSV_PATH
        if csv_path:  # fail before grading if it is not writable, and keep its contents until then
            csv_path.parent.mkdir(parents=True, exist_ok=True)
            csv_path.open("a").close()
        for name in download.skipped_names:
            text = f"Skipped {name}: not a directory, a .py file or an archive"
            click.echo(escape_unprintable(text), err=True)
        if download.is_class and not results_path:
            grades = _grade_class(grader, download)
        else:
            grades = [_grade_student(grader, download.submissions[0], results_path)]
    if csv_path:
        write_csv(csv_path, grades, grader.rubric)
        click.echo(escape_unprintable(f"Wrote {csv_path}"), err=True)


def _grade_class(grader: Grader, download: Download) -> list[Grade]:
    grades = []
    with closing(grader.grade_all(download.submissions)) as pending_grades:
        for number, grade in enumerate(pending_grades, start=1):
            click.echo(f"[{number}/{len(download.submissions)}] {_format_total(grader, grade)}")
            grades.append(grade)
    return grades


def _grade_student(grader: Grader, submission: Submission, results_path: Path | None) -> Grade:
    if results_path:  # after every check, so that a killed grader still leaves its results
        save_results = partial(write_results, results_path, rubric=grader.rubric)
        save_results(Grade(submission))
        grade = grader.grade_submission(submission, save_results)
        save_results(grade)
    else:
        grade = grader.grade_submission(submission)
    rows = [[r.check.name, f"{r.score:g}", "of", f"{r.check.points:g}"] for r in grade.results]
    sections = format_table(rows), format_feedback(grade), _format_total(grader, grade)
    click.echo("\n\n".join(filter(None, sections)))
    return grade


def _format_total(grader: Grader, grade: Grade) -> str:
    student = escape_unprintable(grade.submission.student)
    return f"{student}: {grade.total:g} of {grader.rubric.max_score:g}"


@click.command("autograder")
@click.argument("output_zip", type=click.Path(dir_okay=False, path_type=Path))
@rubric_option
@corpus_option
def build_autograder(output_zip: Path, rubric: Path | None, corpus: Path | None) -> None:
    """Build a Gradescope autograder."""
    if output_zip.suffix.lower() != ".zip":
        raise click.UsageError(f"OUTPUT_ZIP must end in .zip, got {str(output_zip)!r}")
    write_autograder(output_zip, rubric, corpus)
    click.echo(escape_unprintable(f"Wrote {output_zip}"), err=True)


COMMANDS: tuple[click.Command, ...] = (grade_submissions, build_autograder)
