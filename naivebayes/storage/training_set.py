"""The training set: one record for each message, and the counts and weights derived from them."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from threading import RLock
from typing import Any, Final

from naivebayes.bayes import NaiveBayes
from naivebayes.parallel import Workers
from naivebayes.recipes import Recipe
from naivebayes.storage.delta import Classifiers, Delta
from naivebayes.storage.records import Record
from naivebayes.weighted.scorer import Ensemble
lazy from naivebayes.weighted.fitting import fit_weights

# The weights are fitted on at most this many messages, divided equally among the labels.
SAMPLE_SIZE: Final = 5000

# Weights move slowly, so they are refitted only when this fraction of the messages has changed.
REFIT_FRACTION: Final = 0.1

type Scope = Sequence[Collection[str]] | None  # by voter, the tokens needed; None for all


class TrainingSet(ABC):
    """Implemented in memory by `MemoryTrainingSet`, and in SQLite by `ModelStore`."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.lock = RLock()
        # Each journal collects the original of every record that changes after it is added here.
        self.journals: dict[object, dict[bytes, Record | None]] = {}
        self._is_changing = False
        self._ensemble: Ensemble | None = None

    @abstractmethod
    def get_records(self, identities: Iterable[bytes] | None = None) -> dict[bytes, Record]:
        """The records of those `identities` that are known, or all records."""

    @abstractmethod
    def get_identities(self) -> Collection[bytes]: ...

    @abstractmethod
    def get_complete_labels(self) -> dict[bytes, str]:
        """Identity -> label, for the records that have tokens."""

    @abstractmethod
    def get_classifiers(self, scope: Scope = None) -> Classifiers:
        """The counts, to read only. They are valid for the tokens in `scope`."""

    @abstractmethod
    def find_frequent_tokens(self, voter: str, min_count: int) -> set[str]:
        """The tokens that have at least `min_count` under some label."""

    @abstractmethod
    def count_distinct_tokens(self) -> Counter[str]:
        """For each label, summed over the voters."""

    @abstractmethod
    def get_states(self) -> dict[str, Any]:
        """The JSON values stored beside the records, such as the weights."""

    @abstractmethod
    def set_state(self, key: str, value: Any) -> None: ...

    @abstractmethod
    def _write_delta(self, delta: Delta) -> None: ...

    def get_state(self, key: str, default: Any = None) -> Any:
        return self.get_states().get(key, default)

    def snapshot(self) -> AbstractContextManager[object]:
        """All reads inside the block see the same model."""
        return self.lock

    def release_space(self) -> None:  # noqa: B027 - only a file has any to release
        """Shrink the storage after many scattered deletions."""

    def _begin_write(self) -> AbstractContextManager[object]:
        return nullcontext()

    def get_totals(self) -> Classifiers:
        """Classifiers that are valid for their totals and |V|, but for no token."""
        return self.get_classifiers([()] * len(self.recipe.voters))

    @property
    def has_legacy_records(self) -> bool:
        """Whether any record came from format 1."""
        return bool(self.get_state("has_legacy_records"))

    @property
    def messages(self) -> Counter[str]:
        """How many messages each label has."""
        classifiers = self.get_totals()
        return classifiers[self.recipe.voters[0].name].messages.copy()

    def count_vocabulary(self) -> int:
        """The distinct tokens of each voter, without UNKNOWN, summed."""
        classifiers = self.get_totals()
        return sum(classifier.vocabulary_size - 1 for classifier in classifiers.values())

    @contextmanager
    def transaction(self, workers: Workers = None) -> Iterator[None]:
        """Exclude other writers. The outermost block ends by refitting stale weights."""
        with self.lock:
            if self._is_changing:
                yield
                return
            with self._begin_write():
                self._is_changing = True
                try:
                    yield
                    self._refit_if_stale(workers)
                finally:
                    self._is_changing = False

    def apply_delta(self, delta: Delta) -> None:
        if not delta.records and not delta.removed.tokens:
            return
        delta.finish_counting()
        with self.transaction():
            labels = self.messages.keys()
            self._write_delta(delta)
            self._ensemble = None
            for journal in self.journals.values():
                for identity, original in delta.originals.items():
                    journal.setdefault(identity, original)
            if self.messages.keys() != labels:
                self.discard_weights()
            self.set_state("unfitted", self.get_state("unfitted", 0) + delta.count_relabelled())

    def discard_weights(self) -> None:
        """Have the weights refitted, however little has changed."""
        with self.transaction():
            self.set_state("weights", {})

    def get_ensemble(self, scope: Scope = None) -> Ensemble:
        """A read-only scorer for the tokens in `scope`, valid until the next change."""
        with self.snapshot():
            return self._update_ensemble(self.get_classifiers(scope))

    def _update_ensemble(self, classifiers: Classifiers) -> Ensemble:
        weights = self.get_state("weights", {})
        if self._ensemble is None or self._ensemble.classifiers is not classifiers:
            self._ensemble = Ensemble.from_counts(self.recipe, classifiers, weights)
        elif self._ensemble.weights != weights:
            self._ensemble = replace(self._ensemble, weights=weights)
        return self._ensemble

    def draw_sample(self) -> list[Record]:
        """Each label's lowest identities: a random sample that no order of learning changes."""
        by_label = defaultdict(list)
        for identity, label in sorted(self.get_complete_labels().items()):
            by_label[label].append(identity)
        size = SAMPLE_SIZE // max(len(by_label), 2) or 1
        drawn = sorted(identity for group in by_label.values() for identity in group[:size])
        records = self.get_records(drawn)
        return [records[identity] for identity in drawn]

    def _refit_if_stale(self, workers: Workers = None) -> None:
        messages = self.messages
        has_drifted = self.get_state("unfitted", 0) > REFIT_FRACTION * messages.total()
        if len(messages) > 1 and (has_drifted or not self.get_state("weights")):
            ensemble = self._update_ensemble(self.get_classifiers())
            self.set_state("weights", fit_weights(ensemble, self.draw_sample, workers))
            self.set_state("unfitted", 0)


class MemoryTrainingSet(TrainingSet):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self._records: dict[bytes, Record] = {}
        self._classifiers = {voter.name: NaiveBayes(recipe.m) for voter in recipe.voters}
        self._states: dict[str, Any] = {}

    def get_records(self, identities: Iterable[bytes] | None = None) -> dict[bytes, Record]:
        with self.lock:
            if identities is None:
                return self._records.copy()
            return {key: self._records[key] for key in identities if key in self._records}

    def get_identities(self) -> Collection[bytes]:
        return self._records.keys()

    def get_complete_labels(self) -> dict[bytes, str]:
        return {key: r.label for key, r in self._records.items() if r.packed_tokens is not None}

    def get_classifiers(self, scope: Scope = None) -> Classifiers:
        return self._classifiers

    def find_frequent_tokens(self, voter: str, min_count: int) -> set[str]:
        counters = self._classifiers[voter].counts.values()
        return {token for of in counters for token, count in of.items() if count >= min_count}

    def count_distinct_tokens(self) -> Counter[str]:
        voters = self._classifiers.values()
        return Counter({key: sum(len(v.counts[key]) for v in voters) for key in self.messages})

    def get_states(self) -> dict[str, Any]:
        return self._states

    def set_state(self, key: str, value: Any) -> None:
        self._states[key] = value

    def _write_delta(self, delta: Delta) -> None:
        delta.apply_counts(self._classifiers)
        for identity, record in delta.records.items():
            if record is None:
                self._records.pop(identity, None)
            else:
                self._records[identity] = record
