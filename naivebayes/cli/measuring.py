"""Commands for experiments: evaluate and compare, and corpus, which downloads their data."""

import json
import sys
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import click

from naivebayes.cli import options
from naivebayes.cli.output import print_note, show_progress
from naivebayes.formatting import format_table
from naivebayes.predictor import Predictor
lazy from naivebayes.baselines.spambase import read_mail_or_table
lazy from naivebayes.evaluation import Corpus, Evaluation, experiments
lazy from naivebayes.evaluation.report import validate_report_path, write_report
lazy from naivebayes.evaluation.results import WORST_MISTAKE_COUNT
lazy from naivebayes.mail import public, read_corpus, read_labelled
lazy from naivebayes.mail.entry import TableOptions


def _add_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    for add_option in options.add_table_options, options.workers, options.seed, options.folds:
        command = add_option(command)
    return options.as_json(options.report(command))


@click.command()
@click.argument("paths", metavar="[TRAIN] [TEST]", nargs=-1)
@click.option("--spam", metavar="SOURCE", multiple=True, help="Spam, without a corpus. Repeatable.")
@click.option("--ham", metavar="SOURCE", multiple=True, help="Ham, without a corpus. Repeatable.")
# Not `options.model`: its default would turn cross-validation into a test of the user's model.
@click.option("-m", "--model", "model_path", metavar="PATH", help="Score this saved model.")
@options.recipe
@options.cost
@_add_shared_options
def evaluate(
    paths: tuple[str, ...],
    spam: tuple[str, ...],
    ham: tuple[str, ...],
    model_path: str | None,
    recipe: str | None,
    cost: float,
    as_json: bool,
    report: Path | None,
    **settings: Any,
) -> None:
    """Measure accuracy on labelled mail. No model file is changed.

    \b
    evaluate TRAIN TEST     Train on one corpus and score on another.
    evaluate CORPUS         Cross-validate.
    evaluate -m MODEL TEST  Score a saved model.

    --spam and --ham replace CORPUS, or TEST after -m.
    """
    if paths and (spam or ham):  # which is also how the shell expands --spam *.eml
        raise click.UsageError("give a corpus or --spam and --ham, which take one SOURCE each")
    if not (paths or spam or ham):
        raise click.UsageError("there is nothing to evaluate: give a corpus, or --spam and --ham")
    if len(paths) > (2 if model_path is None else 1):
        raise click.UsageError(f"expected TRAIN [TEST] or -m MODEL TEST, got {len(paths)} corpora")
    if model_path is None and not paths and not (spam and ham):
        raise click.UsageError("cross-validation needs both --spam and --ham")
    if report:
        validate_report_path(report)
    table_options = {name: settings.pop(name) for name in TableOptions._fields}
    corpora = [Corpus(path, show_progress(read_corpus(path, **table_options))) for path in paths]
    if not corpora:
        sources = [read_labelled(source, "spam", exclude=ham, **table_options) for source in spam]
        sources += [read_labelled(source, "ham", exclude=spam, **table_options) for source in ham]
        corpora = [Corpus(", ".join(spam + ham), show_progress(chain(*sources)))]

    settings |= {"explain_mistakes": bool(report), "progress": partial(show_progress, unit="folds")}
    if model_path is None:
        settings |= {"recipe": recipe or "default", "false_positive_cost": cost}
        evaluation = experiments.evaluate(*corpora, **settings)
    else:
        predictor = Predictor.open(model_path, recipe, false_positive_cost=cost)
        evaluation = experiments.evaluate(predictor, *corpora, **settings)
        evaluation = replace(evaluation, train=replace(evaluation.train, name=model_path))
    click.echo(json.dumps(_build_json(evaluation)) if as_json else _format_evaluation(evaluation))
    if evaluation.in_training:
        print_note(evaluation.format_overlap_note())
    if report:
        write_report(report, evaluation)


@click.command()
@click.argument("train")
@click.argument("test", required=False)
@click.option(
    "--with",
    "name_list",
    metavar="NAME,...",
    default="default,classic",
    show_default=True,
    help="Any of default, classic, svm, tree, gaussian, lstm and mlp.",
)
@click.option("--glove", metavar="FILE", help="GloVe vectors that initialize lstm's embeddings.")
@_add_shared_options
def compare(
    train: str,
    test: str | None,
    name_list: str,
    as_json: bool,
    report: Path | None,
    **settings: Any,
) -> None:
    """Score several classifiers on the same split."""
    if report:
        validate_report_path(report)
    names = list(dict.fromkeys(name_list.lower().replace(",", " ").split())) or [name_list]
    reader = read_mail_or_table if names == ["mlp"] else read_corpus
    read = partial(reader, **{name: settings.pop(name) for name in TableOptions._fields})
    comparison = experiments.compare(
        names,
        Corpus(train, show_progress(read(train))),
        None if test is None else Corpus(test, show_progress(read(test))),
        explain_mistakes=bool(report),
        progress=partial(show_progress, unit="classifiers"),
        **settings,
    )
    if as_json:
        results = {n: _build_json(e) | {"seconds": e.seconds} for n, e in comparison.items()}
        click.echo(json.dumps(results))
    else:
        click.echo(format_table(comparison.build_tables()[0]))
        print_note(comparison.format_caption())
    if (first := comparison[names[0]]).in_training:
        print_note(first.format_overlap_note())
    if report:
        write_report(report, comparison)


def _build_json(evaluation: Evaluation) -> dict[str, Any]:
    return asdict(evaluation.metrics) | {
        "auc": evaluation.auc,
        "folds": evaluation.folds,
        "in_training": evaluation.in_training,
        "voter_metrics": {name: asdict(each) for name, each in evaluation.voter_metrics.items()},
        "mistakes": [
            {
                "source": mistake.verdict.source,
                "true": mistake.true_label,
                "predicted": mistake.verdict.label,
                "probability": mistake.verdict.probability,
            }
            for mistake in evaluation.mistakes
        ],
    }


def _format_evaluation(evaluation: Evaluation) -> str:
    sections = [
        evaluation.format_caption(),
        format_table(evaluation.build_label_table()),
        format_table(evaluation.build_confusion_table()),
        format_table(evaluation.build_voter_table()),
    ]
    rows = [
        [each.entry.source, each.true_label, each.verdict.label, f"{each.verdict.probability:.4f}"]
        for each in evaluation.mistakes[:WORST_MISTAKE_COUNT]
    ]
    if rows:
        sections.append(format_table([["mistake", "true", "predicted", "probability"], *rows], 3))
    if omitted_count := len(evaluation.mistakes) - len(rows):
        sections[-1] += f"\n{omitted_count} more: see --json"
    return "\n\n".join(sections)


@click.group()
def corpus() -> None:
    """List and download public corpora."""


@corpus.command("list")
def list_corpora() -> None:
    """Show the corpora that can be fetched."""
    for name, public_corpus in public.CORPORA.items():
        click.echo(f"{name:14}{public_corpus.description}\n{'':14}{public_corpus.credit}")


@corpus.command()
@click.argument("name")
@click.option(
    "--to", "directory", metavar="DIRECTORY", help="The parent directory. Default: your cache."
)
def fetch(name: str, directory: str | None) -> None:
    """Download a corpus, once, and print the path to give to train or evaluate."""
    click.echo(public.fetch(name, directory, progress=sys.stderr.isatty()))
