"""Train a `Predictor` or a baseline on one dataset and score it on another, or on each fold."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import partial
from itertools import tee
from time import perf_counter
from typing import Any, Final

from naivebayes.baselines import Baseline
from naivebayes.errors import UsageError
from naivebayes.evaluation.corpus import Dataset, Example, attach_tokens, parse_or_get_empty
from naivebayes.evaluation.results import WORST_MISTAKE_COUNT, Evaluation, Mistake, Outcome
from naivebayes.parallel import Workers, map_batches
from naivebayes.predictor import Predictor
from naivebayes.storage.batches import identify_item
from naivebayes.storage.learning import is_learned, learn_examples
from naivebayes.voting import Verdict

TOP_TOKEN_COUNT: Final = 12

type Progress = Callable[[list[Any]], Iterable[Any]]  # wraps a list of steps, as tqdm does


class Evaluator(ABC):
    name: str
    voter_names: tuple[str, ...] = ()
    identities: Collection[bytes] = ()  # of the training messages

    @abstractmethod
    def fit(self, examples: Iterable[Example]) -> None: ...

    @abstractmethod
    def predict(self, examples: Iterable[Example]) -> Iterable[Verdict]: ...

    def tokenize_dataset(self, dataset: Dataset) -> Dataset:
        """Prepare a dataset for use in several splits."""
        return dataset

    def has_learned(self, example: Example) -> bool:
        return identify_item(example.item) in self.identities

    def evaluate(self, train: Dataset, test: Dataset) -> Evaluation:
        start_time = perf_counter()
        self.fit(train)
        outcomes, mistakes = [], []
        examples, queries = tee(test)
        for verdict, example in zip(self.predict(queries), examples, strict=True):
            outcomes.append(Outcome(example.label, verdict, self.has_learned(example)))
            if verdict.label != example.label:
                mistakes.append(Mistake(example.label, verdict, example.entry))
        if test.label_counts.keys().isdisjoint(train.label_counts):
            raise UsageError(
                f"the test labels {sorted(test.label_counts)} and the training labels "
                f"{sorted(train.label_counts)} have none in common: use the same labels in both"
            )
        return Evaluation(
            name=self.name,
            train=train.summarize_labels(),
            test=test.summarize_labels(),
            outcomes=outcomes,
            mistakes=sorted(mistakes),
            voter_names=self.voter_names,
            seconds=perf_counter() - start_time,
        )

    def cross_validate(
        self,
        dataset: Dataset,
        fold_indices: list[int],
        process_count: int | None = None,
        progress: Progress = iter,
    ) -> Evaluation:
        """Pool the results of the folds. Each process works on its own copy of this evaluator."""
        start_time = perf_counter()
        splits = [dataset.split_fold(fold_indices, fold) for fold in sorted(set(fold_indices))]
        evaluate_fold = partial(self._evaluate_fold, splits)
        pending = map_batches(evaluate_fold, range(len(splits)), process_count)
        results = [result for _, result in zip(progress(splits), pending, strict=True)]
        return replace(
            results[-1],
            train=dataset.summarize_labels(),
            test=dataset.summarize_labels(),
            outcomes=[outcome for result in results for outcome in result.outcomes],
            mistakes=sorted(mistake for result in results for mistake in result.mistakes),
            folds=len(results),
            seconds=perf_counter() - start_time,
        )

    def _evaluate_fold(self, splits: list[tuple[Dataset, Dataset]], index: int) -> Evaluation:
        return self.evaluate(*splits[index])


class BaselineEvaluator(Evaluator):
    def __init__(self, name: str, baseline: Baseline) -> None:
        self.name, self.baseline = name, baseline

    def fit(self, examples: Iterable[Example]) -> None:
        examples = list(examples)
        messages = [parse_or_get_empty(example.entry) for example in examples]
        self.baseline.fit(messages, [example.label for example in examples])
        self.identities = {identify_item(example.item) for example in examples}

    def predict(self, examples: Iterable[Example]) -> Iterable[Verdict]:
        entries = [example.entry for example in examples]
        labels = self.baseline.predict(list(map(parse_or_get_empty, entries)))
        for entry, label in zip(entries, labels, strict=True):
            yield Verdict(label, 1.0, {label: 1.0}, votes={}, unsure=False, source=entry.source)


class PredictorEvaluator(Evaluator):
    """Streams one training set into an empty `Predictor`."""

    def __init__(self, predictor: Predictor, explain: bool, workers: Workers = None) -> None:
        self.predictor, self.explain, self.workers = predictor, explain, workers
        self.name = predictor.model.recipe.name
        self.voter_names = tuple(voter.name for voter in predictor.model.recipe.voters)

    def fit(self, examples: Iterable[Example]) -> None:
        pairs = ((example.item, example.label) for example in examples)  # already validated
        learn_examples(self.predictor.model, pairs, self.workers)
        self.identities = self.predictor.model.get_identities()

    def predict(self, examples: Iterable[Example]) -> Iterable[Verdict]:
        items = (example.item for example in examples)
        return self.predictor.classify_many(items, executor=self.workers)

    def tokenize_dataset(self, dataset: Dataset) -> Dataset:
        return attach_tokens(self.predictor.model.recipe, dataset, self.workers)

    def evaluate(self, train: Dataset, test: Dataset) -> Evaluation:
        evaluation = super().evaluate(train, test)
        if self.explain:
            evaluation.top_tokens.update(self.predictor.telling_tokens(TOP_TOKEN_COUNT))
            for index, mistake in enumerate(evaluation.mistakes[:WORST_MISTAKE_COUNT]):
                if mistake.verdict.votes:  # otherwise no token contributed
                    explanation = self.predictor.explain(mistake.entry.content)
                    evaluation.mistakes[index] = replace(mistake, explanation=explanation)
        return evaluation


class PretrainedEvaluator(PredictorEvaluator):
    def fit(self, examples: Iterable[Example]) -> None:
        """The caller's model is never changed."""

    def has_learned(self, example: Example) -> bool:
        return is_learned(self.predictor.model, example.item)


class IncrementalEvaluator(PredictorEvaluator):
    """Fits one training set of tokenized examples after another, by counting only the difference.

    Counts are sums over messages, so the result equals that of training from scratch.
    """

    _copies: dict[bytes, list[Example]] | None = None

    def fit(self, examples: Iterable[Example]) -> None:
        # The model has one record for all the copies of a message, so they change together.
        old, new = self._copies or {}, defaultdict(list)
        for example in examples:
            new[identify_item(example.item)].append(example)
        removed = [copies[0].item for key, copies in old.items() if copies != new.get(key)]
        added = [each for key, copies in new.items() if copies != old.get(key) for each in copies]
        with self.predictor.model.transaction(self.workers):  # it fits the weights once, at the end
            self.predictor.forget_many(removed)
            super().fit(added)
            self.predictor.model.discard_weights()
        self._copies = new
