"""The experiments: evaluate one classifier, compare several, or vary the amount of training."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count, takewhile
from os import PathLike
from time import perf_counter
from typing import Final

from naivebayes import baselines
from naivebayes.errors import UsageError
from naivebayes.evaluation.classifiers import (
    BaselineAdapter,
    Classifier,
    IncrementalAdapter,
    PredictorAdapter,
)
from naivebayes.evaluation.corpus import CorpusLike, Example, attach_tokens, open_corpus
from naivebayes.evaluation.folds import group_duplicates, shuffle_stratified, split_stratified_folds
from naivebayes.evaluation.loop import Progress, Split, run_splits
from naivebayes.evaluation.results import Comparison, Evaluation, LearningCurve
from naivebayes.parallel import Workers, select_workers
from naivebayes.predictor import Predictor
from naivebayes.recipes import DEFAULT, RECIPES, Recipe, as_recipe
from naivebayes.storage.batches import estimate_size
from naivebayes.storage.records import hash_tokens

CLASSIFIER_NAMES: Final = (*RECIPES, *baselines.NAMES)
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
    label_column: str | None = None,
    text_column: str | None = None,
    encoding: str | None = None,
) -> Evaluation:
    """Train on `train` and score on `test`, or cross-validate on `train` alone.

    Each is a path, (message, label) pairs or a `Corpus`. `train` may also be a trained `Predictor`.
    """
    columns = label_column, text_column, encoding
    if isinstance(train, Predictor):
        if test is None:
            raise UsageError("a trained model cannot be cross-validated: pass a test corpus")
        if (recipe, false_positive_cost) != ("default", 1.0):
            raise UsageError("a Predictor has its own recipe and false_positive_cost: omit them")
        classifier, train_name, train_examples = PredictorAdapter(train, workers), "a model", None
    else:
        predictor = Predictor(recipe=recipe, false_positive_cost=false_positive_cost)
        train_name, train_examples = open_corpus(train, "train", *columns)
        if test is None:
            examples = attach_tokens(predictor.model.recipe, train_examples, workers)
            splits = _build_splits(examples, _assign_folds(examples, folds, seed))
            # Whole folds run in parallel, since much of each one's work is serial.
            workers, _ = select_workers(workers, (each.item for each in examples), estimate_size)
            process_count = min(workers, len(splits)) if isinstance(workers, int) else None
            classifier = IncrementalAdapter(predictor)
            return run_splits(
                classifier, splits, train_name, None, explain_mistakes, process_count, progress
            )
        classifier = PredictorAdapter(predictor, workers)
    test_name, test_examples = open_corpus(test, "test", *columns)
    split = Split(train_examples, test_examples)
    return run_splits(classifier, [split], train_name, test_name, explain_mistakes)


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
    label_column: str | None = None,
    text_column: str | None = None,
    encoding: str | None = None,
) -> Comparison:
    """Evaluate recipes and baselines on the same split, or on the same folds.

    Each runs in this process, so that their times are comparable. `workers` only find duplicates.
    """
    choices = _validate_classifiers(classifiers, glove)
    train_name, train_examples = open_corpus(train, "train", label_column, text_column, encoding)
    if test is None:
        test_name, examples = None, attach_tokens(DEFAULT, train_examples, workers)
        fold_indices = _assign_folds(examples, folds, seed)
    else:
        test_name, test_examples = open_corpus(test, "test", label_column, text_column, encoding)
        splits = [Split(list(train_examples), list(test_examples))]

    comparison = Comparison()
    classifier: Classifier
    for choice in progress(choices):
        start_time = perf_counter()
        if isinstance(choice, BaselineAdapter):
            classifier = choice
        else:
            adapter = IncrementalAdapter if test is None else PredictorAdapter
            classifier = adapter(Predictor(recipe=choice))
        if test is None:
            is_recipe = isinstance(choice, Recipe)
            splits = _build_splits(
                attach_tokens(choice, examples) if is_recipe else examples, fold_indices
            )
        evaluation = run_splits(classifier, splits, train_name, test_name, explain_mistakes)
        comparison[choice.name] = replace(evaluation, seconds=perf_counter() - start_time)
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
    label_column: str | None = None,
    text_column: str | None = None,
    encoding: str | None = None,
) -> LearningCurve:
    """Evaluate on nested, stratified samples of `train`, one for each of `sizes`.

    Without `test`, a fifth of `train` is held out. `sizes` defaults to 10, 30, 100, ... and all.
    """
    predictor = Predictor(recipe=recipe, false_positive_cost=false_positive_cost)
    train_name, unread_train = open_corpus(train, "train", label_column, text_column, encoding)
    if test is None:
        examples = attach_tokens(predictor.model.recipe, unread_train, workers)
        [(pool, test_examples)] = _build_splits(
            examples, _assign_folds(examples, DEFAULT_FOLDS, seed)[:1]
        )
        test_name = f"a fifth of {train_name}"
    else:
        test_name, unread_test = open_corpus(test, "test", label_column, text_column, encoding)
        pool = attach_tokens(predictor.model.recipe, unread_train, workers)
        test_examples = attach_tokens(predictor.model.recipe, unread_test, workers)

    pool = list(pool or ())
    labels = [example.label for example in pool]
    order = shuffle_stratified(labels, seed)
    classifier, curve = IncrementalAdapter(predictor, workers), LearningCurve()
    for size in progress(_validate_sizes(sizes, len(set(labels)), len(pool))):
        split = Split([pool[index] for index in sorted(order[:size])], test_examples)
        curve[size] = run_splits(classifier, [split], train_name, test_name)
    return curve


def _assign_folds(examples: Sequence[Example], folds: int, seed: int) -> list[list[int]]:
    """Messages with equal tokens, or with one identity, are duplicates and share a fold."""
    messages = (example.tokenized for example in examples if example.tokenized)
    groups = group_duplicates((m.identity, hash_tokens(m.packed_tokens or b"")) for m in messages)
    return split_stratified_folds([example.label for example in examples], groups, folds, seed)


def _build_splits(examples: Sequence[Example], fold_indices: list[list[int]]) -> list[Split]:
    splits = []
    for indices in fold_indices:
        held_out = set(indices)
        train = [example for index, example in enumerate(examples) if index not in held_out]
        splits.append(Split(train, [examples[index] for index in indices]))
    return splits


def _validate_classifiers(
    classifiers: Iterable[str | Recipe], glove: str | PathLike[str] | None
) -> list[Recipe | BaselineAdapter]:
    """Baselines are created here, so that a missing extra is reported before any training."""
    choices: list[Recipe | BaselineAdapter] = []
    for choice in [classifiers] if isinstance(classifiers, str | Recipe) else classifiers:
        if isinstance(choice, Recipe) or choice in tuple(RECIPES):
            choices.append(as_recipe(choice))
        elif choice in baselines.NAMES:
            choices.append(BaselineAdapter(choice, baselines.create(choice, glove=glove)))
        else:
            raise UsageError(
                f"unknown classifier {choice!r:.60}: choose from {', '.join(CLASSIFIER_NAMES)}"
            )
    names = [choice.name for choice in choices]
    if not names or len(set(names)) < len(names):
        raise UsageError(f"classifiers must have one or more distinct names, got {names}")
    return choices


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
