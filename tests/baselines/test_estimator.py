import pickle
from enum import Enum

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import estimator_checks, get_tags

from naivebayes import Predictor
from naivebayes.baselines import load_corpus
from naivebayes.baselines.estimator import NaiveBayesClassifier
from naivebayes.errors import UsageError

TEXTS = ["win cash prizes", "claim cash prizes", "team lunch today", "lunch meeting today"]
Kind = Enum("Kind", ["JUNK", "GOOD"])


@pytest.fixture(scope="module")
def mail(sample):
    return load_corpus(sample / "train")


def test_gives_the_predictors_own_verdicts(sample, mail):
    paths = sorted((sample / "test").glob("*/*"))
    verdicts = list(map(Predictor.from_corpus(sample / "train").classify, paths))
    estimator = pickle.loads(pickle.dumps(NaiveBayesClassifier().fit(*mail)))
    assert list(estimator.classes_) == ["ham", "spam"]
    assert list(estimator.predict(paths)) == [verdict.label for verdict in verdicts]
    assert estimator.predict_proba(paths) == pytest.approx(
        np.array([[each.probabilities["ham"], each.probabilities["spam"]] for each in verdicts])
    )


@pytest.mark.parametrize("scoring", ["accuracy", "roc_auc"])
def test_cross_val_score_on_messages(mail, scoring):
    assert cross_val_score(NaiveBayesClassifier(), *mail, cv=3, scoring=scoring).mean() > 0.8


def test_grid_search_over_a_pipeline_of_texts(mail):
    messages, labels = mail
    bodies = FunctionTransformer(lambda messages: np.array([each.body for each in messages]))
    grid = {"naivebayesclassifier__recipe": ["classic", "default"]}
    search = GridSearchCV(make_pipeline(bodies, NaiveBayesClassifier()), grid, cv=3)
    search.fit(messages, np.array(labels) == "spam")
    assert min(search.cv_results_["mean_test_score"]) > 0.7


@pytest.mark.parametrize(
    ("first", "second"),
    [(1, 0), (True, False), ("Spam", "spam"), ("", " "), (1, "1"), (None, (1, 2)), tuple(Kind)],
)
def test_labels_come_back_as_given(first, second):
    estimator = NaiveBayesClassifier().fit(TEXTS, [first, first, second, second])
    predictions = estimator.predict(["cash prizes", "lunch today"]).tolist()
    assert predictions == [first, second]
    assert list(map(type, predictions)) == [type(first), type(second)]


def test_probabilities_follow_the_order_of_many_classes():
    texts = [f"news {letter * 5} {letter * 6}" for letter in "abcdefghijkl"]
    estimator = NaiveBayesClassifier().fit(texts, range(12, 0, -1))
    best = estimator.predict_proba(texts).argmax(axis=1)
    assert estimator.classes_[best].tolist() == list(range(12, 0, -1))


@pytest.mark.parametrize(("positive", "negative"), [(1, 0), ("SPAM", "WORK")])
def test_the_cost_protects_the_label_that_is_not_spam(positive, negative):
    labels = [positive, positive, negative, negative]
    low_cost, high_cost = (NaiveBayesClassifier(false_positive_cost=cost) for cost in (1, 1e9))
    assert low_cost.fit(TEXTS, labels).predict(["cash"]).tolist() == [positive]
    assert high_cost.fit(TEXTS, labels).predict(["cash"]).tolist() == [negative]


def test_an_invalid_argument_is_named():
    with pytest.raises(NotFittedError):
        NaiveBayesClassifier().predict(TEXTS)
    with pytest.raises(UsageError, match="got 4 and 2"):
        NaiveBayesClassifier().fit(TEXTS, [0, 1])
    with pytest.raises(UsageError, match="put it in a list"):
        NaiveBayesClassifier().fit(TEXTS, [0, 0, 1, 1]).predict("cash")


@pytest.mark.parametrize(
    "convert", [pd.Series, pd.DataFrame, np.array, lambda values: np.array(values)[:, None]]
)
def test_a_series_or_a_single_column_gives_one_prediction_for_each_row(convert):
    labels = ["spam", "spam", "ham", "ham"]
    estimator = NaiveBayesClassifier().fit(convert(TEXTS), convert(labels))
    assert estimator.predict(convert(TEXTS * 10)).tolist() == labels * 10
    assert estimator.predict_proba(convert(TEXTS * 10)).shape == (40, 2)


@pytest.mark.parametrize(
    ("texts", "labels", "cause"),
    [
        (pd.DataFrame({"a": TEXTS, "b": TEXTS}), [0, 0, 1, 1], r"one column, got shape \(4, 2\)"),
        (pd.Series([*TEXTS[:3], None]), [0, 0, 1, 1], "got nan at index 3"),
        (TEXTS, pd.Series([0, None, 1, 1]), "missing value at index 1"),
        (TEXTS, pd.Series([0, 0, None, 1], dtype="Int64"), "missing value at index 2"),
        (TEXTS, None, "y must be a sequence"),
    ],
)
def test_an_invalid_table_is_refused(texts, labels, cause):
    with pytest.raises(UsageError, match=cause):
        NaiveBayesClassifier().fit(texts, labels)


@pytest.mark.parametrize(
    "check_name",
    [
        "check_estimator_cloneable",
        "check_estimator_tags_renamed",
        "check_valid_tag_types",
        "check_estimator_repr",
        "check_no_attributes_set_in_init",
        "check_estimators_unfitted",
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_mixin_order",
        "check_parameters_default_constructible",
        "check_get_params_invariance",
        "check_set_params",
    ],
)
def test_passes_the_estimator_checks_that_fit_no_numeric_matrix(check_name):
    getattr(estimator_checks, check_name)("NaiveBayesClassifier", NaiveBayesClassifier())


def test_the_tags_declare_text_input():
    tags = get_tags(NaiveBayesClassifier())
    assert tags.estimator_type == "classifier"
    assert (tags.input_tags.string, tags.input_tags.two_d_array) == (True, False)
