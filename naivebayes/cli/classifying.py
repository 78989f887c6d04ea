"""Commands that use a model: classify, explain and filter."""

import os
import sys
from dataclasses import asdict
from itertools import chain
from typing import Final, NoReturn
lazy import json

import click

from naivebayes.cli import options
from naivebayes.cli.output import print_note, show_progress
from naivebayes.errors import NaiveBayesError
from naivebayes.filtering.headers import add_verdict_headers
from naivebayes.formatting import escape_unprintable
from naivebayes.predictor import Predictor
from naivebayes.voting import Verdict
lazy from naivebayes.inputs import convert_texts
lazy from naivebayes.mail import Entry, read_source

EX_TEMPFAIL: Final = 75  # tells a delivery agent to keep the mail


@click.command()
@click.argument("sources", metavar="[SOURCE]...", nargs=-1)
@options.text
@options.as_json
@options.model
@options.cost
@options.workers
@options.add_table_options
def classify(
    sources: tuple[str, ...],
    text: str | None,
    as_json: bool,
    path: str,
    cost: float,
    workers: int,
    **columns: str | None,
) -> None:
    """Print a verdict for each message: label, probability, sure or unsure, and source."""
    if not sources and text is None:
        raise click.UsageError(
            "there is nothing to classify: give a SOURCE, - for stdin, or --text"
        )
    predictor = Predictor.open(path, false_positive_cost=cost)
    entries = chain.from_iterable(read_source(source, **columns) for source in sources)
    if text is not None:
        entries = chain(entries, [Entry("text", convert_texts([text])[0])])
    verdicts = predictor.classify_many(entries, executor=workers)
    # On a terminal, the verdicts show the progress themselves.
    for verdict in verdicts if sys.stdout.isatty() else show_progress(verdicts):
        click.echo(json.dumps(asdict(verdict)) if as_json else _format_verdict(verdict))


def _format_verdict(verdict: Verdict) -> str:
    sure = "unsure" if verdict.unsure else "sure"
    cells = verdict.label, f"{verdict.probability:.4f}", sure, str(verdict.source)
    return "\t".join(map(escape_unprintable, cells))


@click.command()
@click.argument("message", required=False)
@options.text
@options.model
@options.cost
def explain(message: str | None, text: str | None, path: str, cost: float) -> None:
    """Show why a message gets its verdict."""
    if (message is None) == (text is None):
        raise click.UsageError("explain takes one message: give a file, - for stdin, or --text")
    predictor = Predictor.open(path, false_positive_cost=cost)
    click.echo(predictor.explain(convert_texts([text])[0] if message is None else message))


class _FilterCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except (click.UsageError, NaiveBayesError) as error:  # a typo must not lose mail
            _exit_unfiltered(b"" if sys.stdin.isatty() else sys.stdin.buffer.read(), error)


@click.command("filter", cls=_FilterCommand)
@options.model
@options.cost
def filter_mail(path: str, cost: float) -> None:
    """Copy mail from stdin to stdout, adding X-Spam-Flag and X-Spam-Status.

    Exits with 0 whatever the verdict. On any failure, passes the mail on unchanged and exits
    with 75.
    """
    raw = sys.stdin.buffer.read()
    try:
        filtered = add_verdict_headers(raw, Predictor.open(path, false_positive_cost=cost))
    except Exception as error:
        _exit_unfiltered(raw, error)
    _write_mail(filtered)


def _exit_unfiltered(raw: bytes, error: Exception) -> NoReturn:
    _write_mail(raw)
    cause = error.format_message() if isinstance(error, click.UsageError) else str(error)
    print_note(f"naivebayes passed the mail on unfiltered: {cause or repr(error)}")
    sys.exit(EX_TEMPFAIL)


def _write_mail(mail: bytes) -> None:
    try:
        sys.stdout.buffer.write(mail)
        sys.stdout.buffer.flush()
    except OSError as error:
        print_note(f"naivebayes could not pass the mail on: {error.strerror}")
        os._exit(EX_TEMPFAIL)  # an ordinary exit would flush again, fail, and change the code
