import json
from dataclasses import asdict, astuple
from math import inf, nan

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from pytest import approx
from scipy.stats import binomtest
from sklearn import calibration
from sklearn import metrics as reference

from naivebayes.errors import UsageError
from naivebayes.evaluation.metrics import (
    CalibrationBin,
    compute_calibration_curve,
    compute_calibration_error,
    compute_roc_auc,
    compute_roc_curve,
    measure,
)

# "a" is never predicted and "d" is never true.
labelled = st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("bcd")), min_size=1)
# Tenths tie with each other and fall on the edges of the bins.
probability = st.integers(0, 10).map(lambda tenths: tenths / 10) | st.floats(0, 1)
scored = st.lists(st.tuples(st.booleans(), probability), min_size=2).filter(
    lambda pairs: len({positive for positive, _ in pairs}) == 2
)


@pytest.mark.filterwarnings("ignore:A single label was found")
@given(labelled)
@example([("b", "b")] * 7)
@example([("a", "d")] * 7)
def test_measure_agrees_with_scikit_learn_and_scipy(pairs):
    true_labels, predictions = zip(*pairs, strict=True)
    actual = measure(true_labels, predictions)

    assert actual.accuracy == approx(reference.accuracy_score(true_labels, predictions))
    assert actual.errors == reference.zero_one_loss(true_labels, predictions, normalize=False)
    assert [list(row.values()) for row in actual.confusion.values()] == (
        reference.confusion_matrix(true_labels, predictions).tolist()
    )
    report = reference.classification_report(
        true_labels, predictions, output_dict=True, zero_division=0
    )
    rows = {**actual.per_label, "macro avg": actual.macro, "weighted avg": actual.weighted}
    assert rows.keys() == report.keys() - {"accuracy"}
    for name, scores in rows.items():
        assert astuple(scores) == approx(tuple(report[name].values()))
    wilson = binomtest(actual.total - actual.errors, actual.total).proportion_ci(method="wilson")
    assert actual.interval == approx(tuple(wilson))
    assert 0 <= actual.interval[0] <= actual.accuracy <= actual.interval[1] <= 1


def test_metrics_turn_into_json():
    metrics = measure(["spam", "spam", "ham"], ["spam", "spam", "spam"])
    data = json.loads(json.dumps(asdict(metrics), allow_nan=False))
    assert (data["total"], data["errors"]) == (3, 1)
    assert data["confusion"] == {"ham": {"ham": 0, "spam": 1}, "spam": {"ham": 0, "spam": 2}}
    assert data["per_label"]["spam"] == {"precision": 2 / 3, "recall": 1, "f1": 0.8, "support": 2}


@given(scored)
def test_roc_agrees_with_scikit_learn(pairs):
    is_positive, scores = zip(*pairs, strict=True)
    fpr, tpr, _ = reference.roc_curve(is_positive, scores, drop_intermediate=False)
    assert compute_roc_curve(is_positive, scores) == list(zip(fpr, tpr, strict=True))
    assert compute_roc_auc(is_positive, scores) == approx(
        reference.roc_auc_score(is_positive, scores)
    )


def test_roc_ranks_infinite_log_odds():
    assert compute_roc_auc([True, True, False, False], [inf, 0, 0, -inf]) == 3.5 / 4


@pytest.mark.parametrize("is_positive", [[], [True, True], [False]])
def test_roc_needs_positives_and_negatives(is_positive):
    scores = [0.5] * len(is_positive)
    assert compute_roc_curve(is_positive, scores) == []
    assert compute_roc_auc(is_positive, scores) is None


@given(scored, st.sampled_from([1, 4, 10]))
def test_calibration_curve_agrees_with_scikit_learn(pairs, bin_count):
    is_positive, probabilities = zip(*pairs, strict=True)
    observed, predicted = calibration.calibration_curve(
        is_positive, probabilities, n_bins=bin_count, strategy="uniform"
    )
    curve = compute_calibration_curve(is_positive, probabilities, bin_count)
    assert [b.predicted for b in curve] == approx(predicted)
    assert [b.observed for b in curve] == approx(observed)
    assert sum(b.count for b in curve) == len(pairs)


def test_calibration_error_matches_the_hand_calculation():
    is_positive, probabilities = [True, True, False, False], [1.0, 1.0, 1.0, 0.25]
    assert compute_calibration_curve(is_positive, probabilities) == [
        CalibrationBin(0.25, 0, 1),
        CalibrationBin(1, 2 / 3, 3),
    ]
    assert compute_calibration_error(is_positive, probabilities) == approx((0.25 + 3 * (1 / 3)) / 4)


@pytest.mark.parametrize(
    ("function", "arguments", "cause"),
    [
        (measure, ([], []), "true_labels is empty"),
        (measure, (["ham", "spam"], ["ham"]), "2 true labels and 1 predictions"),
        (compute_roc_auc, ([True, False], [0.5]), "2 true labels and 1 predictions"),
        (compute_roc_auc, ([True, False], [0.5, nan]), "NaN"),
        (compute_calibration_error, ([True], [1.5]), "between 0 and 1"),
        (compute_calibration_error, ([True], [nan]), "between 0 and 1"),
        (compute_calibration_error, ([True], [0.5], 0), "at least 1"),
    ],
)
def test_an_invalid_argument_is_named(function, arguments, cause):
    with pytest.raises(UsageError, match=cause):
        function(*arguments)
