"""Log odds, one label against the rest. For each known token,

    log odds = log(P(token | label) / P(token | any other label))
             = log((count + m) / (other count + m))  +  log((other total + m|V|) / (total + m|V|))
             =           token's ratio               +                normalizer

The normalizer is the same for every token, and tokens with equal counts share a cached ratio.
Looking tokens up in large dicts is most of the work, so an inverted index does it once for all
labels. A training message is scored as if it were new by subtracting the counts that are held out.
"""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import repeat
from math import log
from sys import byteorder
from typing import Any, Final, NamedTuple

from naivebayes.caching import Cache

type Counts = Mapping[str, Mapping[str, int]]  # label -> token -> count

# With many labels, a token's ratios are packed side by side into one long integer, as 64-bit
# fixed-point numbers. A single integer addition then adds them for every label.
FIXED_POINT_ONE: Final = 2**36
FIELD_BYTES: Final = 8
MAX_CACHED_BYTES: Final = 2**27  # of packed rows, for each voter


@dataclass(slots=True, eq=False)
class Postings:
    """One token's counts above zero. Tokens with equal counts share one instance."""

    counts: dict[str, int]  # by label
    pooled_count: int


_EMPTY: Final = Postings({}, 0)


class LogOdds(NamedTuple):
    by_label: dict[str, float]  # summed over the known tokens
    normalizers: dict[str, float]  # only for the labels that have any tokens in the model
    postings: list[Postings]  # of the known tokens, in order


class LogOddsScorer:
    """Scores lists of tokens, and is valid until the counts change.

    The textbook formula gets two adjustments. m is multiplied by the number of other labels, since
    a zero count says less among more labels. And the normalizer is bounded, so that however little
    text a label has, a token that it lacks never counts in its favour.
    """

    def __init__(
        self, counts: Counts, totals: Mapping[str, int], m: float, vocabulary_size: int
    ) -> None:
        self.counts, self.labels = counts, sorted(counts)
        self.totals = {label: totals[label] for label in self.labels}
        self.m, self.vocabulary_size = m * max(len(counts) - 1, 1), vocabulary_size
        self.ratios = {label: Cache(partial(self._compute_ratio, label)) for label in counts}
        self._rows = Cache(self._pack_row, MAX_CACHED_BYTES / (FIELD_BYTES * (1 + len(counts))))
        # For each label: (postings so far, count) -> the postings with that count added.
        self._successors = {label: Cache(partial(_add_count, label)) for label in counts}
        self._index: dict[str, Postings] | None = None
        self._lookup_count = 0

    def compute_log_odds(self, tokens: Sequence[str]) -> LogOdds:
        return self.score_postings(self.find_postings(tokens), self.totals)

    def score_postings(self, postings: list[Postings], totals: Mapping[str, int]) -> LogOdds:
        if len(totals) == 2:  # one label's ratios are the negatives of the other's
            ratio_sum = sum(map(self.ratios[self.labels[1]].__getitem__, postings))
            ratio_sums = [-ratio_sum, ratio_sum]
        else:
            ratio_sums = _unpack_row(sum(map(self._rows.__getitem__, postings)), len(totals))
        pooled_total, smoothing = sum(totals.values()), self.m * max(self.vocabulary_size, 1)
        by_label, normalizers, bound = {}, {}, log(1 + 1 / self.m)
        for (label, total), ratio_sum in zip(totals.items(), ratio_sums, strict=True):
            normalizer = log((pooled_total - total + smoothing) / (total + smoothing))
            normalizer = max(-bound, min(normalizer, bound))
            by_label[label] = ratio_sum + len(postings) * normalizer
            if total:
                normalizers[label] = normalizer
        return LogOdds(by_label, normalizers, postings)

    def _compute_ratio(self, label: str, postings: Postings) -> float:
        count = postings.counts.get(label, 0)
        return log((count + self.m) / (postings.pooled_count - count + self.m))

    def _pack_row(self, postings: Postings) -> int:
        """One token's ratios for every label.

        Every label without the token has the same ratio, which is the lowest. The fields are the
        negative of that ratio, and each label's excess over it, so none is below zero.
        """
        lowest = self._compute_ratio("", postings)
        fields = array("Q", bytes(FIELD_BYTES * (1 + len(self.labels))))
        fields[0] = round(-lowest * FIXED_POINT_ONE)
        for label in postings.counts:
            excess = self._compute_ratio(label, postings) - lowest
            fields[1 + self.labels.index(label)] = round(excess * FIXED_POINT_ONE)
        return int.from_bytes(fields, byteorder)

    # The inverted index

    def find_postings(self, tokens: Sequence[str]) -> list[Postings]:
        """The postings of each known token. A few messages do not pay for the whole index."""
        if self._index is None:
            self._lookup_count += len(tokens) * len(self.counts)
        if self._index is not None or self._lookup_count > sum(map(len, self.counts.values())):
            index = self.build_index()
        else:
            index = self._invert_counts(
                {
                    label: {token: counts[token] for token in tokens if token in counts}
                    for label, counts in self.counts.items()
                }
            )
        return list(filter(None, map(index.get, tokens)))

    def build_index(self) -> dict[str, Postings]:
        if self._index is None:
            self._index = self._invert_counts(self.counts)
            for successors in self._successors.values():
                successors.clear()
        return self._index

    def _invert_counts(self, counts_by_label: Counts) -> dict[str, Postings]:
        index: dict[str, Postings] = {}
        for label, counts in counts_by_label.items():
            steps = zip(map(index.get, counts, repeat(_EMPTY)), counts.values(), strict=True)
            index.update(zip(counts, map(self._successors[label].__getitem__, steps), strict=True))
        return index


class HoldOutScorer:
    """Scores a training message, whose tokens are distinct, as a model without it would."""

    def __init__(self, scorer: LogOddsScorer) -> None:
        self.scorer = scorer
        # Each maps postings and what is held out of them to the postings that remain.
        self._without_one = {
            label: Cache[Postings, Postings | None](partial(_subtract_one, label))
            for label in scorer.labels
        }
        self._without_group = Cache(_create_subtraction_cache)

    def score_without_message(self, postings: list[Postings], label: str) -> LogOdds:
        remaining = map(self._without_one[label].__getitem__, postings)
        return self._score_remainder(remaining, {label: len(postings)})

    def score_without_group(
        self,
        postings: list[Postings],
        tokens: Sequence[str],
        group: Counts,
        totals: Mapping[str, int],
    ) -> LogOdds:
        """`group` and `totals` are the counts of some training messages, among them this one."""
        columns = [map(counts.get, tokens, repeat(0)) for counts in group.values()]
        keys = zip(postings, *columns, strict=True)
        remaining = map(self._without_group[tuple(group)].__getitem__, keys)
        return self._score_remainder(remaining, totals)

    def _score_remainder(
        self, postings: Iterable[Postings | None], held_out: Mapping[str, int]
    ) -> LogOdds:
        totals = {key: total - held_out.get(key, 0) for key, total in self.scorer.totals.items()}
        return self.scorer.score_postings(list(filter(None, postings)), totals)


def _subtract_one(label: str, postings: Postings) -> Postings | None:
    return _subtract_counts([label], (postings, 1))


def _create_subtraction_cache(labels: Sequence[str]) -> Cache[Any, Postings | None]:
    return Cache(partial(_subtract_counts, labels))


def _subtract_counts(
    labels: Sequence[str], key: tuple[Postings, *tuple[int, ...]]
) -> Postings | None:
    postings, *held_out = key
    counts = postings.counts.copy()
    for label, count in zip(labels, held_out, strict=True):
        counts[label] = counts.get(label, 0) - count
    pooled_count = sum(counts.values())
    return Postings(counts, pooled_count) if pooled_count > 0 else None


def _add_count(label: str, step: tuple[Postings, int]) -> Postings:
    postings, count = step
    return Postings(postings.counts | {label: count}, postings.pooled_count + count)


def _unpack_row(row_sum: int, label_count: int) -> list[float]:
    """A sum of packed rows -> each label's sum of ratios."""
    fields = array("Q", row_sum.to_bytes(FIELD_BYTES * (1 + label_count), byteorder))
    return [(excess - fields[0]) / FIXED_POINT_ONE for excess in fields[1:]]
