"""The command that adds mail to a model: train."""

import click

from naivebayes.cli import options
from naivebayes.cli.output import LogPrinter, describe_contents, show_progress
from naivebayes.formatting import escape_unprintable
from naivebayes.predictor import Predictor
lazy from naivebayes.filtering.training import train_on_sources


@click.command()
@click.argument("corpora", metavar="[CORPUS]...", nargs=-1)
@click.option("--spam", metavar="SOURCE", multiple=True, help="Mail to learn as spam. Repeatable.")
@click.option("--ham", metavar="SOURCE", multiple=True, help="Mail to learn as ham. Repeatable.")
@click.option("--files-from", is_flag=True, help="Each SOURCE is a list of file names.")
@click.option("--replace", is_flag=True, help="Start again from nothing. Needs -m.")
@options.model
@options.recipe
@options.workers
@options.add_table_options
@click.pass_context
def train(
    context: click.Context,
    /,
    corpora: tuple[str, ...],
    spam: tuple[str, ...],
    ham: tuple[str, ...],
    files_from: bool,
    replace: bool,
    path: str,
    recipe: str | None,
    workers: int,
    **columns: str | None,
) -> None:
    """Add mail to the model, creating it if need be."""
    is_named = context.get_parameter_source("path") is click.core.ParameterSource.COMMANDLINE
    if replace and not is_named:
        raise click.UsageError("--replace discards all that a model has learned: name it with -m")
    if len(corpora) > 1 and (spam or ham):  # as the shell expands --spam *.eml
        raise click.UsageError("--spam and --ham take one SOURCE: repeat them, or name a directory")
    if files_from and (corpora or not (spam or ham)):
        raise click.UsageError("--files-from needs a label, as in: --files-from --spam LIST")
    if not (corpora or spam or ham):
        raise click.UsageError("there is nothing to learn: give a CORPUS, or --spam and --ham")

    if replace:
        predictor = Predictor(recipe=recipe or "default")
    else:
        predictor = Predictor.open(path, recipe, create=True)
    report = train_on_sources(
        predictor,
        corpora,
        spam,
        ham,
        files_from=files_from,
        executor=workers,
        track_progress=show_progress,
        **columns,
    )
    if replace:
        if not predictor.model.messages:
            raise click.UsageError("nothing was learned, so nothing is replaced: check the sources")
        predictor.save(path)
    printer: LogPrinter = context.obj
    changes = report.changes
    deferred = f", {report.deferred_count} deferred" if report.deferred_count else ""
    click.echo(
        f"{changes.new} new, {changes.known} known, {changes.moved} moved, "
        f"{printer.skipped.total() + changes.disputed} skipped{deferred}. "
        + describe_contents(path, predictor)
    )
    for (mailbox, label), count in report.message_counts.items():
        click.echo(escape_unprintable(f"{count:7,} {label} from {mailbox}"))
