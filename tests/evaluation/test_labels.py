"""A label and a text mean the same in training and in testing, however they are passed."""

import csv
import json

import numpy as np
import pytest

from naivebayes import Message, Predictor
from naivebayes.baselines.estimator import NaiveBayesClassifier
from naivebayes.evaluation import Corpus, compare, compute_learning_curve, evaluate

TOPICS = ["team lunch meeting", "cash prize winner", "football match score"]
TEXTS = [f"{topic} {suffix}" for suffix in ("today", "tomorrow", "again") for topic in TOPICS]
LABELS = [0, 1, 2] * 3
TEST_TEXTS, TEST_LABELS = TOPICS[:2], [0, 1]
CONFUSION = {"0": {"0": 1, "1": 0}, "1": {"0": 0, "1": 1}}


def write_csv(path, texts, labels):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *zip(texts, labels, strict=True)])
    return path


@pytest.fixture(params=["pairs", "texts", "csv"])
def create_corpus(request, tmp_path):
    def create_corpus(name, texts, labels):
        if request.param == "csv":
            return write_csv(tmp_path / f"{name}.csv", texts, labels)
        if request.param == "texts":
            return Corpus.from_texts(texts, labels)
        return [(Message(body=text), label) for text, label in zip(texts, labels, strict=True)]

    return create_corpus


def test_a_test_set_may_lack_a_class(create_corpus):
    train = create_corpus("train", TEXTS, LABELS)
    test = create_corpus("test", TEST_TEXTS, TEST_LABELS)
    evaluations = [
        evaluate(train, test),
        evaluate(Predictor.from_corpus(train), test),
        *compare(["classic", "svm"], train, test).values(),
        compute_learning_curve(train, test)[len(TEXTS)],
    ]
    assert [evaluation.metrics.confusion for evaluation in evaluations] == [CONFUSION] * 5


def test_0_and_1_mean_ham_and_spam_if_the_training_labels_do(create_corpus):
    train = Corpus.from_texts(TEXTS, ["ham", "spam", "sport"] * 3)
    evaluation = evaluate(train, create_corpus("test", TEST_TEXTS, TEST_LABELS))
    assert (evaluation.test.label_counts, evaluation.metrics.errors) == ({"ham": 1, "spam": 1}, 0)


def test_the_commands_accept_a_test_set_that_lacks_a_class(cli, tmp_path):
    train = write_csv(tmp_path / "train.csv", TEXTS, LABELS)
    test = write_csv(tmp_path / "test.csv", TEST_TEXTS, TEST_LABELS)
    cli("train", train, "-m", tmp_path / "topics.model")
    results = [
        json.loads(cli("evaluate", train, test, "--json").stdout),
        json.loads(cli("evaluate", "-m", tmp_path / "topics.model", test, "--json").stdout),
        *json.loads(cli("compare", train, test, "--json").stdout).values(),
    ]
    assert [result["confusion"] for result in results] == [CONFUSION] * 4


def test_the_estimator_scores_a_test_set_that_lacks_a_class():
    estimator = NaiveBayesClassifier().fit(TEXTS, LABELS)
    assert estimator.score(TEST_TEXTS, TEST_LABELS) == 1
    assert estimator.predict_proba(TEST_TEXTS).shape == (2, 3)


@pytest.mark.parametrize("recipe", ["default", "classic"])
@pytest.mark.parametrize("labels", [LABELS, [0, 1, 0] * 3, ["ham", "spam", "sport"] * 3])
def test_the_estimator_from_texts_and_a_csv_give_equal_probabilities(tmp_path, labels, recipe):
    texts = [f"  {text},\r\nsee http://{text.split()[0]}.example/a \n" for text in TEXTS]
    queries = [" see http://cash.example/b\n", "lunch\r\nscore ", "http://team.example winner"] * 3
    expected = NaiveBayesClassifier(recipe).fit(texts, labels).predict_proba(queries)
    for create in Corpus.from_texts, lambda *columns: write_csv(tmp_path / "table.csv", *columns):
        predictor = Predictor.from_corpus(create(texts, labels), recipe=recipe)
        outcomes = evaluate(predictor, create(queries, labels)).outcomes
        for verdicts in predictor.classify_texts(queries), [each.verdict for each in outcomes]:
            rows = [[value for _, value in sorted(each.probabilities.items())] for each in verdicts]
            assert np.array(rows) == pytest.approx(expected, rel=1e-9)
