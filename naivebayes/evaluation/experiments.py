"""The experiments: evaluate one classifier, compare several, or vary the amount of training."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import count, takewhile
from os import PathLike
from time import perf_counter
from typing import Final

from naivebayes import baselines
from naivebayes.errors import UsageError
from naivebayes.evaluation import corpus
from naivebayes.evaluation.corpus import CorpusLike, Dataset, attach_tokens, open_corpora
from naivebayes.evaluation.evaluators import (
    BaselineEvaluator,
    Evaluator,
    IncrementalEvaluator,
    PredictorEvaluator,
    PretrainedEvaluator,
    Progress,
)
from naivebayes.evaluation.folds import group_duplicates, shuffle_stratified, split_stratified_folds
from naivebayes.evaluation.results import Comparison, Evaluation, LearningCurve
from naivebayes.features import DEFAULT
from naivebayes.mail.entry import TableOptions
from naivebayes.parallel import Workers, select_workers
from naivebayes.predictor import Predictor
from naivebayes.recipes import RECIPE_NAMES, Recipe
from naivebayes.storage.batches import estimate_size
from naivebayes.storage.records import TokenizedMessage, hash_tokens

CLASSIFIER_NAMES: Final = ", ".join([*RECIPE_NAMES, *baselines.NAMES])
DEFAULT_FOLDS: Final = 5


def evaluate(
    train: CorpusLike | Predictor,
    test: CorpusLike | None = None,
    *,
    recipe: str | Recipe = "default",
    folds: int = DEFAULT_FOLDS,
    seed: int = 0,
    false_positive_cost: float = 1.0,
    explain_mistakes: bool = False,
    workers: Workers = None,
    progress: Progress = iter,
    **table_options: str | None,
) -> Evaluation:
    """Train on `train` and score on `test`, or cross-validate on `train` alone.

    Each is a path, (message, label) pairs or a `Corpus`. `train` may also be a trained `Predictor`.
    """
    options = TableOptions(**table_options)
    if isinstance(train, Predictor):
        if test is None:
            raise UsageError("a trained model cannot be cross-validated: pass a test corpus")
        if (recipe, false_positive_cost) != ("default", 1.0):
            raise UsageError("a Predictor has its own recipe and false_positive_cost: omit them")
        train_set = Dataset("a model", (), train.model.messages)
        split = train_set, corpus.open_corpus(test, "test", options, train_set.label_counts)
        return PretrainedEvaluator(train, explain_mistakes, workers).evaluate(*split)

    predictor = Predictor(recipe=recipe, false_positive_cost=false_positive_cost)
    train_set, test_set = open_corpora(train, test, options)
    if test_set is not None:
        evaluator = PredictorEvaluator(predictor, explain_mistakes, workers)
        return evaluator.evaluate(train_set, test_set)
    dataset = attach_tokens(predictor.model.recipe, train_set, workers)
    fold_indices = _assign_folds(dataset, folds, seed)
    # Whole folds run in parallel, since much of each one's work is serial.
    workers, _ = select_workers(workers, (each.item for each in dataset.examples), estimate_size)
    process_count = min(workers, folds) if isinstance(workers, int) else None
    evaluator = IncrementalEvaluator(predictor, explain_mistakes)
    return evaluator.cross_validate(dataset, fold_indices, process_count, progress)


def compare(
    classifiers: Iterable[str | Recipe],
    train: CorpusLike,
    test: CorpusLike | None = None,
    *,
    folds: int = DEFAULT_FOLDS,
    seed: int = 0,
    glove: str | PathLike[str] | None = None,
    explain_mistakes: bool = False,
    workers: Workers = None,
    progress: Progress = iter,
    **table_options: str | None,
) -> Comparison:
    """Evaluate recipes and baselines on the same split, or on the same folds.

    Each runs in this process, so that their times are comparable. `workers` only find duplicates.
    """
    # All are created first, so that an unknown name or a missing extra is reported before training.
    evaluator_class = IncrementalEvaluator if test is None else PredictorEvaluator
    evaluators: dict[str, Evaluator] = {}
    for choice in [classifiers] if isinstance(classifiers, str | Recipe) else classifiers:
        if isinstance(choice, Recipe) or choice in RECIPE_NAMES:
            evaluator: Evaluator = evaluator_class(Predictor(recipe=choice), explain_mistakes)
        elif choice in baselines.NAMES:
            evaluator = BaselineEvaluator(choice, baselines.create(choice, glove=glove))
        else:
            raise UsageError(f"unknown classifier {choice!r:.60}: choose from {CLASSIFIER_NAMES}")
        if evaluators.setdefault(evaluator.name, evaluator) is not evaluator:
            raise UsageError(f"classifiers must have distinct names, got {evaluator.name!r} twice")
    if not evaluators:
        raise UsageError(f"classifiers must have one or more of {CLASSIFIER_NAMES}")

    train_set, test_set = open_corpora(train, test, TableOptions(**table_options))
    if test_set is None:
        train_set = attach_tokens(DEFAULT, train_set, workers)
        fold_indices = _assign_folds(train_set, folds, seed)
    else:
        train_set.examples, test_set.examples = list(train_set), list(test_set)

    comparison = Comparison()
    for name in progress(list(evaluators)):
        evaluator, start_time = evaluators.pop(name), perf_counter()  # `pop` frees each model
        if test_set is None:
            evaluation = evaluator.cross_validate(
                evaluator.tokenize_dataset(train_set), fold_indices
            )
        else:
            evaluation = evaluator.evaluate(train_set, test_set)
        comparison[name] = replace(evaluation, seconds=perf_counter() - start_time)
    return comparison


def compute_learning_curve(
    train: CorpusLike,
    test: CorpusLike | None = None,
    *,
    sizes: Iterable[int] | None = None,
    recipe: str | Recipe = "default",
    seed: int = 0,
    false_positive_cost: float = 1.0,
    workers: Workers = None,
    progress: Progress = iter,
    **table_options: str | None,
) -> LearningCurve:
    """Evaluate on nested, stratified samples of `train`, one for each of `sizes`.

    Without `test`, a fifth of `train` is held out. `sizes` defaults to 10, 30, 100, ... and all.
    """
    predictor = Predictor(recipe=recipe, false_positive_cost=false_positive_cost)
    evaluator = IncrementalEvaluator(predictor, explain=False, workers=workers)
    train_set, test_set = open_corpora(train, test, TableOptions(**table_options))
    train_set = evaluator.tokenize_dataset(train_set)
    if test_set is None:
        train_set, test_set = train_set.split_fold(_assign_folds(train_set, DEFAULT_FOLDS, seed), 0)
        test_set.name = f"a fifth of {train_set.name}"
    else:
        test_set = evaluator.tokenize_dataset(test_set)

    pool = list(train_set)
    labels = [example.label for example in pool]
    order = shuffle_stratified(labels, seed)
    curve = LearningCurve()
    for size in progress(_validate_sizes(sizes, len(set(labels)), len(pool))):
        sample = Dataset(train_set.name, [pool[index] for index in sorted(order[:size])])
        curve[size] = evaluator.evaluate(sample, test_set)
    return curve


def _assign_folds(dataset: Dataset, folds: int, seed: int) -> list[int]:
    """Messages with equal tokens, or with one identity, are duplicates and share a fold."""
    messages = (each.item for each in dataset if isinstance(each.item, TokenizedMessage))
    groups = group_duplicates((m.identity, hash_tokens(m.packed_tokens or b"")) for m in messages)
    return split_stratified_folds([example.label for example in dataset], groups, folds, seed)


def _validate_sizes(sizes: Iterable[int] | None, label_count: int, total: int) -> list[int]:
    if sizes is None:
        steps = (factor * 10**exponent for exponent in count(1) for factor in (1, 3))
        smaller = takewhile(lambda size: size < total, steps)
        return [*(size for size in smaller if size >= label_count), total]
    values = list(sizes) if isinstance(sizes, Iterable) else [sizes]
    if not values or not all(size in range(label_count, total + 1) for size in values):
        raise UsageError(
            f"sizes must be whole numbers from {label_count} (one message for each label) to "
            f"{total} (all the training messages), got [{', '.join(map(str, values))}]"
        )
    return sorted(set(map(int, values)))
