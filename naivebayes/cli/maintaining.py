"""Commands that maintain or describe a model: forget, merge, prune and info."""

import json
from dataclasses import asdict
from itertools import chain

import click

from naivebayes.cli import options
from naivebayes.cli.output import describe_contents, show_progress
from naivebayes.formatting import format_table
from naivebayes.mail import read_source
from naivebayes.predictor import Predictor
from naivebayes.storage.files import read_format_version, resolve_path
lazy from naivebayes.inspection import MIN_RECOMMENDED_MESSAGES, ModelSummary, count_vocabulary
lazy from naivebayes.weighted.terms import describe_weights


@click.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@options.model
@options.workers
@options.add_table_options
def forget(sources: tuple[str, ...], path: str, workers: int, **columns: str | None) -> None:
    """Remove messages from the model."""
    predictor = Predictor.open(path)
    entries = chain.from_iterable(read_source(source, **columns) for source in sources)
    results = predictor.forget_many(show_progress(entries), executor=workers)
    click.echo(
        f"{results.count(True)} forgotten, {results.count(False)} not in the model. "
        + describe_contents(path, predictor)
    )


@click.command()
@click.argument("others", metavar="MODEL...", nargs=-1, required=True)
@options.model
def merge(others: tuple[str, ...], path: str) -> None:
    """Add the messages of other models to this one."""
    predictors = [Predictor.load(other) for other in others]
    predictor = Predictor.open(path, predictors[0].model.recipe, create=True)
    changes = predictor.merge(*predictors)
    click.echo(
        f"Merged {len(others)}: {changes.new} new, {changes.known} known, "
        f"{changes.disputed} with another label. {describe_contents(path, predictor)}"
    )


@click.command()
@click.option(
    "--min-count",
    type=click.IntRange(min=1),
    help="Keep the tokens seen at least this often. Default: 2, or 1 with --older-than.",
)
@click.option(
    "--older-than", metavar="DAYS", type=float, help="Forget the mail learned before then."
)
@options.model
def prune(min_count: int | None, older_than: float | None, path: str) -> None:
    """Drop rare tokens or old mail, and shrink the file."""
    predictor = Predictor.open(path)
    old_size, old_count = _format_size(path), count_vocabulary(predictor.model)
    predictor.prune(min_count, older_than=older_than)
    click.echo(
        f"{old_count:,} tokens in {old_size} are now {count_vocabulary(predictor.model):,} in "
        f"{_format_size(path)}. {describe_contents(path, predictor)}"
    )


@click.command()
@click.option("--tokens", default=5, show_default=True, help="Telling tokens to show for a label.")
@options.as_json
@options.model
def info(tokens: int, as_json: bool, path: str) -> None:
    """Show what the model has learned."""
    predictor, file = Predictor.open(path), resolve_path(path)
    summary = predictor.summarize_model(tokens)
    version = read_format_version(file)
    if as_json:
        file_facts = {"path": str(file), "format": version, "size": file.stat().st_size}
        click.echo(json.dumps(file_facts | asdict(summary)))
        return
    facts = [
        ["path", str(file)],
        ["recipe", f"{summary.recipe}, version {summary.recipe_version}"],
        ["format", str(version)],
        ["size", _format_size(path)],
        ["enough mail", _describe_readiness(summary)],
    ]
    labels = [["label", "most telling tokens", "messages", "tokens", "distinct"]]
    for label, each in summary.labels.items():
        counts = (f"{count:,}" for count in (each.messages, each.tokens, each.distinct_tokens))
        labels.append([label, " ".join(f'"{token}"' for token in each.telling_tokens), *counts])
    weights = [["input", "meaning", "weight"]]
    voter_names = [voter.name for voter in predictor.model.recipe.voters]
    meanings = describe_weights(voter_names, summary.labels)
    for name, weight in summary.weights.items():
        weights.append([name, meanings.get(name, ""), f"{weight:.3f}"])
    click.echo("\n\n".join(format_table(rows, left=2) for rows in (facts, labels, weights)))


def _describe_readiness(summary: ModelSummary) -> str:
    if summary.has_enough_mail:
        return "yes"
    if len(summary.labels) < 2:
        return "no: it needs mail under two labels before it can classify"
    minimum = MIN_RECOMMENDED_MESSAGES
    small = [label for label, each in summary.labels.items() if each.messages < minimum]
    return f"not yet: expect mistakes until it has {minimum} each of {', '.join(small)}"


def _format_size(path: str) -> str:
    return f"{resolve_path(path).stat().st_size / 1e6:.2f} MB"
