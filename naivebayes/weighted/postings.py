"""An inverted index of a model's counts, so that a token is looked up once for all labels.

Looking tokens up in large dicts waits on memory, and is most of the time that scoring takes.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import repeat
from math import inf
from typing import Final

type TokenCounts = Mapping[str, int]


class Cache[Key, Value](dict[Key, Value]):
    """A dict that computes its missing values. A hit is much cheaper than in `functools.cache`."""

    def __init__(self, compute: Callable[[Key], Value], max_size: float = inf) -> None:
        self.compute, self.max_size = compute, max_size

    def __missing__(self, key: Key) -> Value:
        if len(self) >= self.max_size:
            self.clear()
        self[key] = value = self.compute(key)
        return value


@dataclass(slots=True, eq=False)
class Postings:
    """One token's counts above zero. Tokens with equal counts share one instance."""

    label_indexes: tuple[int, ...]
    counts: tuple[int, ...]
    pooled_count: int

    def get_count(self, label_index: int) -> int:
        is_present = label_index in self.label_indexes
        return self.counts[self.label_indexes.index(label_index)] if is_present else 0


_EMPTY: Final = Postings((), (), 0)


class InvertedIndex:
    """Token -> `Postings`. It is valid until `counts_by_label` changes."""

    def __init__(self, counts_by_label: Sequence[TokenCounts]) -> None:
        self._counts_by_label = counts_by_label
        # For each label: (postings so far, count) -> the postings with that count appended.
        self._successors = [Cache(partial(_append_count, i)) for i in range(len(counts_by_label))]
        self._index: dict[str, Postings] | None = None
        self._lookup_count = 0

    def build_index(self) -> dict[str, Postings]:
        if self._index is None:
            self._index = self._invert_counts(self._counts_by_label)
            self._successors = []
        return self._index

    def find_postings(self, tokens: Sequence[str]) -> list[Postings]:
        """The postings of each known token. A few messages do not pay for the whole index."""
        index = self._index
        if index is None:
            self._lookup_count += len(tokens) * len(self._counts_by_label)
            if self._lookup_count > sum(map(len, self._counts_by_label)):
                index = self.build_index()
            else:
                subsets = ({t: of[t] for t in tokens if t in of} for of in self._counts_by_label)
                index = self._invert_counts(subsets)
        return list(filter(None, map(index.get, tokens)))

    def _invert_counts(self, counts_by_label: Iterable[TokenCounts]) -> dict[str, Postings]:
        index: dict[str, Postings] = {}
        for successors, counts in zip(self._successors, counts_by_label, strict=True):
            steps = zip(map(index.get, counts, repeat(_EMPTY)), counts.values(), strict=True)
            index.update(zip(counts, map(successors.__getitem__, steps), strict=True))
        return index


def _append_count(label_index: int, step: tuple[Postings, int]) -> Postings:
    postings, count = step
    label_indexes, counts = (*postings.label_indexes, label_index), (*postings.counts, count)
    return Postings(label_indexes, counts, postings.pooled_count + count)
