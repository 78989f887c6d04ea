"""The fit/predict loop that every experiment runs."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import tee
from operator import attrgetter
from time import perf_counter
from typing import Any, Final, NamedTuple

from naivebayes.errors import UsageError
from naivebayes.evaluation.classifiers import Classifier, PredictorAdapter
from naivebayes.evaluation.corpus import Example
from naivebayes.evaluation.results import (
    WORST_MISTAKE_COUNT,
    CorpusSummary,
    Evaluation,
    Mistake,
    Outcome,
)
from naivebayes.parallel import map_batches
from naivebayes.predictor import Predictor

TOP_TOKEN_COUNT: Final = 12

type Progress = Callable[[list[Any]], Iterable[Any]]  # wraps a list of steps, as tqdm does


class Split(NamedTuple):
    train: Iterable[Example] | None  # None if the classifier is already trained
    test: Iterable[Example]


class _SplitResult(NamedTuple):
    train_counts: Counter[str]
    outcomes: list[Outcome]
    mistakes: list[Mistake]
    top_tokens: dict[str, list[str]]


def run_splits(
    classifier: Classifier,
    splits: Sequence[Split],
    train_name: str,
    test_name: str | None,
    explain_mistakes: bool = False,
    process_count: int | None = None,
    progress: Progress = iter,
) -> Evaluation:
    """Fit and predict on each split, and pool the results. Folds have no `test_name`.

    With a `process_count`, the splits run in parallel, each process on its own `classifier`.
    """
    start_time = perf_counter()
    predictor = classifier.predictor if isinstance(classifier, PredictorAdapter) else None
    run_split = partial(_run_split, classifier, splits, explain_mistakes)
    pending = map_batches(run_split, range(len(splits)), process_count)
    results = [result for _, result in zip(progress(list(splits)), pending, strict=True)]
    train_counts = sum((result.train_counts for result in results), Counter[str]())
    outcomes = [outcome for result in results for outcome in result.outcomes]
    mistakes = [mistake for result in results for mistake in result.mistakes]

    test_counts = Counter(outcome.true_label for outcome in outcomes)
    if test_counts.keys().isdisjoint(train_counts):
        raise UsageError(
            f"the test labels {sorted(test_counts)} and the training labels {sorted(train_counts)} "
            "have none in common: use the same labels in both"
        )
    is_cross_validation = test_name is None
    test_summary = CorpusSummary(test_name or train_name, dict(sorted(test_counts.items())))
    train_summary = CorpusSummary(train_name, dict(sorted(train_counts.items())))
    return Evaluation(
        name=classifier.name,
        train=test_summary if is_cross_validation else train_summary,
        test=test_summary,
        outcomes=outcomes,
        mistakes=sorted(mistakes, key=attrgetter("true_label_probability")),
        voter_names=tuple(v.name for v in predictor.model.recipe.voters) if predictor else (),
        folds=len(splits) if is_cross_validation else None,
        seconds=perf_counter() - start_time,
        top_tokens=results[-1].top_tokens,
    )


def _run_split(
    classifier: Classifier, splits: Sequence[Split], explain_mistakes: bool, index: int
) -> _SplitResult:
    predictor = classifier.predictor if isinstance(classifier, PredictorAdapter) else None
    (train, test), train_counts = splits[index], Counter[str]()
    if train is not None:
        classifier.fit(_count_labels(train, train_counts))
    elif predictor:
        train_counts = predictor.model.messages
    outcomes, mistakes, top_tokens = [], [], {}
    examples, queries = tee(test)
    for verdict, example in zip(classifier.predict(queries), examples, strict=True):
        outcomes.append(Outcome(example.label, verdict, classifier.has_learned(example)))
        if verdict.label != example.label:
            mistakes.append(Mistake(example.label, verdict, example.entry))
    mistakes.sort(key=attrgetter("true_label_probability"))
    if predictor and explain_mistakes:
        _add_explanations(predictor, mistakes)
        top_tokens = predictor.telling_tokens(TOP_TOKEN_COUNT)
    return _SplitResult(train_counts, outcomes, mistakes, top_tokens)


def _count_labels(examples: Iterable[Example], counts: Counter[str]) -> Iterable[Example]:
    for example in examples:
        counts[example.label] += 1
        yield example


def _add_explanations(predictor: Predictor, mistakes: list[Mistake]) -> None:
    for index, mistake in enumerate(mistakes[:WORST_MISTAKE_COUNT]):
        if mistake.verdict.votes:  # otherwise no token contributed
            mistakes[index] = replace(mistake, explanation=predictor.explain(mistake.entry.content))
