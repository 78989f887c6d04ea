"""Classification metrics. Every one is a ratio of counts."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence, Sized
from dataclasses import dataclass
from itertools import pairwise
from math import isnan, sqrt
from statistics import NormalDist, fmean
from typing import Final

from naivebayes.errors import UsageError

# 95% of a normal distribution lies within this many standard deviations of its mean.
Z_95: Final = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True, slots=True)
class LabelScores:
    """One label against the rest. A ratio whose denominator is 0 is 0."""

    precision: float  # true positives / (true positives + false positives)
    recall: float  # true positives / (true positives + false negatives)
    f1: float  # the harmonic mean of the two
    support: int  # the number of messages whose true label this is


@dataclass(frozen=True, slots=True)
class Metrics:
    total: int
    errors: int
    accuracy: float
    interval: tuple[float, float]  # 95% Wilson interval of the accuracy
    confusion: dict[str, dict[str, int]]  # [true][predicted]
    per_label: dict[str, LabelScores]
    macro: LabelScores  # the unweighted mean over the labels
    weighted: LabelScores  # the mean weighted by support


@dataclass(frozen=True, slots=True)
class CalibrationBin:
    """Messages with a similar predicted probability."""

    predicted: float  # their mean probability
    observed: float  # the fraction of them that are positive
    count: int


def measure(true_labels: Sequence[str], predictions: Sequence[str]) -> Metrics:
    _check_equal_lengths(true_labels, predictions)
    if len(true_labels) == 0:
        raise UsageError("true_labels is empty: pass at least one label")
    labels = sorted({*true_labels, *predictions})
    pairs = Counter(zip(true_labels, predictions, strict=True))
    confusion = {true: {other: pairs[true, other] for other in labels} for true in labels}
    per_label = {label: _compute_label_scores(confusion, label) for label in labels}
    scores = list(per_label.values())
    total, correct_count = len(true_labels), sum(pairs[label, label] for label in labels)
    return Metrics(
        total=total,
        errors=total - correct_count,
        accuracy=correct_count / total,
        interval=compute_wilson_interval(correct_count, total),
        confusion=confusion,
        per_label=per_label,
        macro=_average_scores(scores, [1] * len(scores)),
        weighted=_average_scores(scores, [score.support for score in scores]),
    )


def compute_wilson_interval(correct_count: int, total: int) -> tuple[float, float]:
    """(correct + z²/2 ± z * sqrt(correct * errors / total + z²/4)) / (total + z²).

    Unlike accuracy ± z standard errors, it does not claim certainty after a run with no errors.
    """
    centre = correct_count + Z_95**2 / 2
    margin = Z_95 * sqrt(correct_count * (total - correct_count) / total + Z_95**2 / 4)
    scale = total + Z_95**2
    # At either end the formula gives exactly 0 or 1, which rounding would miss.
    low = (centre - margin) / scale if correct_count > 0 else 0.0
    high = (centre + margin) / scale if correct_count < total else 1.0
    return low, high


def compute_roc_curve(
    is_positive: Sequence[bool], scores: Sequence[float]
) -> list[tuple[float, float]]:
    """(false positive rate, true positive rate) as the threshold falls past each distinct score.

    Empty unless there are both positives and negatives.
    """
    _check_equal_lengths(is_positive, scores)
    if any(map(isnan, scores)):
        raise UsageError("scores contains NaN, which cannot be ranked")
    positives = sum(is_positive)
    negatives = len(is_positive) - positives
    if not positives or not negatives:
        return []
    counts = Counter(zip(scores, is_positive, strict=True))
    curve = [(0.0, 0.0)]
    false_positives = true_positives = 0
    for threshold in sorted(set(scores), reverse=True):
        false_positives += counts[threshold, False]
        true_positives += counts[threshold, True]
        curve.append((false_positives / negatives, true_positives / positives))
    return curve


def compute_roc_auc(is_positive: Sequence[bool], scores: Sequence[float]) -> float | None:
    """P(a positive scores above a negative), a tie counting half. None without both classes."""
    curve = compute_roc_curve(is_positive, scores)
    if not curve:
        return None
    return sum((x1 - x0) * (y0 + y1) / 2 for (x0, y0), (x1, y1) in pairwise(curve))


def compute_calibration_curve(
    is_positive: Sequence[bool], probabilities: Sequence[float], bin_count: int = 10
) -> list[CalibrationBin]:
    """The non-empty ones of `bin_count` equal intervals of [0, 1], each closed on its upper end."""
    _check_equal_lengths(is_positive, probabilities)
    if bin_count < 1:
        raise UsageError(f"bin_count must be at least 1, got {bin_count}")
    edges = [edge / bin_count for edge in range(1, bin_count)]
    members: defaultdict[int, list[tuple[float, bool]]] = defaultdict(list)
    for probability, positive in zip(probabilities, is_positive, strict=True):
        if not 0 <= probability <= 1:
            raise UsageError(f"probabilities must be between 0 and 1, got {probability}")
        members[bisect_left(edges, probability)].append((probability, positive))
    columns = (zip(*group, strict=True) for _, group in sorted(members.items()))
    return [CalibrationBin(fmean(p), fmean(observed), len(p)) for p, observed in columns]


def compute_calibration_error(
    is_positive: Sequence[bool], probabilities: Sequence[float], bin_count: int = 10
) -> float:
    """Expected calibration error: the mean over messages of |predicted - observed|."""
    curve = compute_calibration_curve(is_positive, probabilities, bin_count)
    total_error = sum(each.count * abs(each.predicted - each.observed) for each in curve)
    return _divide_or_zero(total_error, len(probabilities))


def _compute_label_scores(confusion: dict[str, dict[str, int]], label: str) -> LabelScores:
    true_positives = confusion[label][label]
    predicted_count = sum(row[label] for row in confusion.values())
    support = sum(confusion[label].values())
    return LabelScores(
        precision=_divide_or_zero(true_positives, predicted_count),
        recall=_divide_or_zero(true_positives, support),
        f1=_divide_or_zero(2 * true_positives, predicted_count + support),
        support=support,
    )


def _average_scores(scores: Sequence[LabelScores], weights: Sequence[int]) -> LabelScores:
    return LabelScores(
        precision=fmean([score.precision for score in scores], weights),
        recall=fmean([score.recall for score in scores], weights),
        f1=fmean([score.f1 for score in scores], weights),
        support=sum(score.support for score in scores),
    )


def _divide_or_zero(numerator: float, denominator: int) -> float:
    return numerator / denominator if denominator else 0.0


def _check_equal_lengths(true_labels: Sized, predictions: Sized) -> None:
    if len(true_labels) != len(predictions):
        raise UsageError(f"got {len(true_labels)} true labels and {len(predictions)} predictions")
