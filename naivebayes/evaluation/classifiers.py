"""`Predictor` and the baselines behind one fit/predict interface."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from naivebayes.baselines import Baseline
from naivebayes.evaluation.corpus import Example, parse_or_get_empty
from naivebayes.parallel import Workers
from naivebayes.predictor import Predictor
from naivebayes.storage.learning import is_learned
from naivebayes.voting import Verdict


class PredictorAdapter:
    """Streams one training set into a `Predictor`."""

    def __init__(self, predictor: Predictor, workers: Workers = None) -> None:
        self.predictor, self.workers = predictor, workers
        self.name = predictor.model.recipe.name

    def fit(self, examples: Iterable[Example]) -> None:
        pairs = ((example.item, example.label) for example in examples)
        self.predictor.learn_many(pairs, executor=self.workers)

    def predict(self, examples: Iterable[Example]) -> Iterator[Verdict]:
        items = (example.item for example in examples)
        return self.predictor.classify_many(items, executor=self.workers)

    def has_learned(self, example: Example) -> bool:
        return is_learned(self.predictor.model, example.item)


class IncrementalAdapter(PredictorAdapter):
    """Fits one training set of tokenized examples after another, by counting only the difference.

    Counts are sums over messages, so the result equals that of training from scratch.
    """

    def __init__(self, predictor: Predictor, workers: Workers = None) -> None:
        super().__init__(predictor, workers)
        self._copies: dict[bytes, list[Example]] = {}

    def fit(self, examples: Iterable[Example]) -> None:
        # The model has one record for all the copies of a message, so they change together.
        old, new = self._copies, defaultdict(list)
        for example in examples:
            new[example.get_identity()].append(example)
        removed = [copies[0].item for key, copies in old.items() if copies != new.get(key)]
        added = [each for key, copies in new.items() if copies != old.get(key) for each in copies]
        with self.predictor.model.transaction(self.workers):  # it fits the weights once, at the end
            self.predictor.forget_many(removed)
            self.predictor.learn_many((example.item, example.label) for example in added)
            self.predictor.model.discard_weights()
        self._copies = new


class BaselineAdapter:
    def __init__(self, name: str, baseline: Baseline) -> None:
        self.name, self.baseline = name, baseline
        self._identities: set[bytes] = set()

    def fit(self, examples: Iterable[Example]) -> None:
        examples = list(examples)
        messages = [parse_or_get_empty(example.entry) for example in examples]
        self.baseline.fit(messages, [example.label for example in examples])
        self._identities = {example.get_identity() for example in examples}

    def predict(self, examples: Iterable[Example]) -> Iterator[Verdict]:
        entries = [example.entry for example in examples]
        labels = self.baseline.predict(list(map(parse_or_get_empty, entries)))
        for entry, label in zip(entries, labels, strict=True):
            yield Verdict(label, 1.0, {label: 1.0}, votes={}, unsure=False, source=entry.source)

    def has_learned(self, example: Example) -> bool:
        return example.get_identity() in self._identities


type Classifier = PredictorAdapter | BaselineAdapter
