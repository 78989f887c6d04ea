"""Ranking tokens by how much they say about a label, and selecting a vocabulary."""

from collections import Counter
from collections.abc import Callable, Collection
from functools import cache
from math import exp, log
from typing import Final, Protocol

from naivebayes.errors import UsageError


class Model(Protocol):
    """What this module reads of a `NaiveBayes`."""

    m: float
    is_binary: bool
    messages: Counter[str]
    counts: dict[str, Counter[str]]
    totals: Counter[str]

    def smooth_total(self, *labels: str) -> float: ...
    def log_prior(self, label: str) -> float: ...


def compute_log_ratio(model: Model, counts: dict[str, int], label: str) -> float:
    """log P(token | label) - log P(token | any other label)."""
    other_count = sum(counts.values()) - counts[label]
    other_probability = (other_count + model.m) / model.smooth_total(*counts.keys() - {label})
    return log((counts[label] + model.m) / model.smooth_total(label) / other_probability)


def compute_pmi(model: Model, counts: dict[str, int], label: str) -> float:
    """log P(token | label) - log P(token), where P(token) = sum of P(token | label) * P(label)."""
    likelihoods = {
        key: (count + model.m) / model.smooth_total(key) for key, count in counts.items()
    }
    marginal = sum(value * exp(model.log_prior(key)) for key, value in likelihoods.items())
    return log(likelihoods[label] / marginal)


def compute_mutual_information(model: Model, counts: dict[str, int], label: str | None) -> float:
    """The sum of P(x, y) * log(P(x, y) / (P(x) * P(y))), from unsmoothed counts.

    x is whether a message has the token or, in the multinomial model, whether a position has it.
    y is whether the message has `label` or, with None, which label it has.
    """
    trials = model.messages if model.is_binary else model.totals
    table: Counter[tuple[bool, object]] = Counter()  # (x, y) -> count
    for key, count in counts.items():
        y = key if label is None else key == label
        table[True, y] += count
        table[False, y] += trials[key] - count
    total, present_count = trials.total(), sum(counts.values())
    x_counts = {True: present_count, False: total - present_count}
    return sum(
        count / total * log(count * total / (x_counts[x] * (table[True, y] + table[False, y])))
        for (x, y), count in table.items()
        if count
    )


MEASURES: Final[dict[str, Callable[..., float]]] = {
    "log_ratio": compute_log_ratio,
    "pmi": compute_pmi,
    "mutual_information": compute_mutual_information,
}


def rank_tokens(
    model: Model, tokens: Collection[str], label: str | None, measure: str
) -> list[tuple[str, float]]:
    """(token, score), with the highest score first, and equal scores in alphabetical order."""
    if measure not in MEASURES:
        raise UsageError(f"measure must be one of {list(MEASURES)}, got {measure!r}")

    @cache  # most tokens are rare, and have the same counts as many others
    def compute_score(*counts: int) -> float:
        return MEASURES[measure](model, dict(zip(model.counts, counts, strict=True)), label)

    tokens = sorted(tokens)
    columns = [[counts.get(token, 0) for token in tokens] for counts in model.counts.values()]
    scores = map(compute_score, *columns, strict=True)
    return sorted(zip(tokens, scores, strict=True), key=lambda pair: -pair[1])


def select_vocabulary(model: Model, min_count: int, max_features: int | None) -> set[str]:
    """Of the tokens counted at least `min_count` times, the `max_features` most informative."""
    pooled: Counter[str] = Counter()
    for counts in model.counts.values():
        pooled.update(counts)
    tokens = {token for token, count in pooled.items() if count >= min_count}
    if max_features is None or len(tokens) <= max_features:
        return tokens
    ranking = rank_tokens(model, tokens, None, "mutual_information")
    return {token for token, _ in ranking[:max_features]}
