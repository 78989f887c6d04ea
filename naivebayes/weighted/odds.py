"""Log odds, one label against the rest, computed quickly. For each known token,

    log odds = log(P(token | label) / P(token | any other label))
             = log((count + m) / (other count + m))  +  log((other total + m|V|) / (total + m|V|))
             =           token's ratio               +                normalizer

The normalizer is the same for every token, and tokens with equal counts share a cached ratio. A
training message is scored as if it were new (leave-one-out) by subtracting its own count of one for
each token: pass its label as `held_out`.
"""

from array import array
from collections.abc import Mapping, Sequence
from functools import partial
from math import inf, log
from sys import byteorder
from typing import TYPE_CHECKING, Any, Final, NamedTuple

from naivebayes.weighted.postings import Cache, InvertedIndex, Postings

if TYPE_CHECKING:
    from naivebayes.bayes import NaiveBayes

# With many labels, a token's ratios are packed side by side into one long integer, as 64-bit
# fixed-point numbers. A single integer addition then adds them for every label.
FIXED_POINT_ONE: Final = 2**36
FIELD_BYTES: Final = 8
MAX_CACHED_BYTES: Final = 2**27  # of packed rows, for each voter

type Logs = Mapping[int, float]  # count -> log(count + m)


class LogOdds(NamedTuple):
    by_label: dict[str, float]  # summed over the known tokens
    known_count: int
    label_count: int  # how many labels have any tokens in the model
    token_ratios: Sequence[float] = ()  # of the scorer's `target` label, for each known token
    normalizer: float = 0.0  # of that label


class LogOddsScorer:
    """Scores lists of tokens with `model`, and is valid until `model` changes.

    `target` is a label whose ratios are also returned token by token. `max_normalizer` bounds the
    absolute value of the normalizer.
    """

    def __init__(
        self, model: NaiveBayes, target: str | None = None, max_normalizer: float = inf
    ) -> None:
        self.model, self.max_normalizer = model, max_normalizer
        self.labels = sorted(model.messages)
        self.target = target if target in self.labels else None
        self.index = InvertedIndex([model.counts[label] for label in self.labels])
        logs = Cache(partial(_compute_log_count, model))
        # (label index, count held out of that label, count held out of another) -> ratios
        self._ratios = Cache(partial(_make_ratio_cache, logs))
        max_size = MAX_CACHED_BYTES / (FIELD_BYTES * (2 + len(self.labels)))
        pack = partial(_pack_row, len(self.labels), logs)
        self._rows = [Cache(partial(pack, held_out_count), max_size) for held_out_count in (0, 1)]

    def __reduce__(self) -> tuple[object, ...]:
        return LogOddsScorer, (self.model, self.target, self.max_normalizer)  # without the caches

    def compute_log_odds(self, tokens: Sequence[str], held_out: str | None = None) -> LogOdds:
        totals = {label: self.model.totals[label] for label in self.labels}
        if held_out is not None:
            totals[held_out] = max(totals[held_out] - len(tokens), 0)
        sum_ratios = self._sum_two_labels if len(totals) == 2 else self._sum_many_labels
        ratio_sums, known_count, target_ratios = sum_ratios(
            self.index.find_postings(tokens), held_out
        )

        pooled_total, smooth_total = sum(totals.values()), self.model.smooth_total
        by_label, target_normalizer = {}, 0.0
        for label, total in totals.items():
            normalizer = log(smooth_total(pooled_total - total) / smooth_total(total))
            normalizer = max(-self.max_normalizer, min(normalizer, self.max_normalizer))
            by_label[label] = ratio_sums[label] + known_count * normalizer
            if label == self.target:
                target_normalizer = normalizer
        label_count = sum(map(bool, totals.values()))
        return LogOdds(by_label, known_count, label_count, target_ratios, target_normalizer)

    def _sum_two_labels(
        self, postings: list[Postings], held_out: str | None
    ) -> tuple[dict[str, float], int, Sequence[float]]:
        """One label's ratios are the negatives of the other's."""
        other, label = reversed(self.labels) if self.target == self.labels[0] else self.labels
        ratios = self._get_ratios(postings, label, held_out)
        total = sum(ratios)
        return {label: total, other: -total}, len(ratios), ratios if self.target else ()

    def _sum_many_labels(
        self, postings: list[Postings], held_out: str | None
    ) -> tuple[dict[str, float], int, Sequence[float]]:
        row_sum = sum(map(self._rows[held_out is not None].__getitem__, postings))
        known_count, sums = _unpack_row(row_sum, len(self.labels))
        ratio_sums = dict(zip(self.labels, sums, strict=True))
        if held_out is not None:  # a row is right only for the labels that are not held out
            ratio_sums[held_out] = sum(self._get_ratios(postings, held_out, held_out))
        target_ratios = self._get_ratios(postings, self.target, held_out) if self.target else ()
        return ratio_sums, known_count, target_ratios

    def _get_ratios(
        self, postings: list[Postings], label: str, held_out: str | None
    ) -> list[float]:
        key = self.labels.index(label), int(held_out == label), int(held_out not in (None, label))
        ratios: list[Any] = list(map(self._ratios[key].__getitem__, postings))
        return ratios if held_out is None else [ratio for ratio in ratios if ratio is not None]


def _compute_log_count(model: NaiveBayes, count: int) -> float:
    return log(model.smooth_count(max(count, 0)))


def _make_ratio_cache(logs: Logs, key: tuple[int, int, int]) -> Cache[Postings, float | None]:
    label_index, held_out_here, held_out_elsewhere = key

    def compute_ratio(postings: Postings) -> float | None:
        """log((count + m) / (other count + m)), or None if only the held-out message has it."""
        count = postings.get_count(label_index)
        other_count = postings.pooled_count - count - held_out_elsewhere
        count -= held_out_here
        return logs[count] - logs[other_count] if count > 0 or other_count > 0 else None

    return Cache(compute_ratio)


def _pack_row(label_count: int, logs: Logs, held_out_count: int, postings: Postings) -> int:
    """One token's ratios for every label.

    Every label without the token has the same ratio, which is the lowest. The fields are a count
    of one, the negative of that ratio, and each label's excess over it, so none is below zero.
    """
    pooled_count = postings.pooled_count - held_out_count
    if pooled_count <= 0:
        return 0
    lowest = logs[0] - logs[pooled_count]
    fields = array("Q", bytes(FIELD_BYTES * (2 + label_count)))
    fields[0], fields[1] = 1, round(-lowest * FIXED_POINT_ONE)
    for label_index, count in zip(postings.label_indexes, postings.counts, strict=True):
        ratio = logs[count] - logs[pooled_count - count]
        fields[2 + label_index] = round((ratio - lowest) * FIXED_POINT_ONE)
    return int.from_bytes(fields, byteorder)


def _unpack_row(row_sum: int, label_count: int) -> tuple[int, list[float]]:
    """A sum of packed rows -> how many rows there were, and each label's sum of ratios."""
    fields = array("Q", row_sum.to_bytes(FIELD_BYTES * (2 + label_count), byteorder))
    return fields[0], [(excess - fields[1]) / FIXED_POINT_ONE for excess in fields[2:]]
