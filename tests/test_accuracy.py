"""The figures that the project promises, on the public corpora. These take a few minutes."""

import runpy
from functools import cache
from importlib import import_module
from pathlib import Path
from statistics import fmean

import pytest

from naivebayes import Message, Predictor
from naivebayes.evaluation import evaluate
from naivebayes.evaluation.metrics import compute_calibration_error
from naivebayes.mail import read_corpus

pytestmark = pytest.mark.slow

BEST_PEER_ERRORS = {"course": 3, "spamassassin": 12, "enron": 66, "chinese": 17, "sms": 17}
BENCHMARKS = Path(__file__).parents[1] / "benchmarks"
robustness = runpy.run_path(str(BENCHMARKS / "robustness.py"))


@pytest.fixture(scope="module")
def measure(corpora):
    """Trains once for each corpus: name -> its evaluation, and its miss rate on padded spam."""

    @cache
    def measure_corpus(name):
        predictor = Predictor.from_corpus(corpora / name / "train", executor=2)
        evaluation, miss_rate = evaluate(predictor, corpora / name / "test", workers=2), None
        if name in robustness["CORPUS_NAMES"]:
            cases = robustness["build_padded_cases"](corpora / name / "test")
            miss_rate = fmean(
                not predictor.predict(m) for m in cases[robustness["STANDARD_PADDING"]]
            )
        return evaluation, miss_rate

    return measure_corpus


def test_classic_gets_the_assignments_published_result(corpora):
    course = corpora / "course"
    confusion = evaluate(course / "train", course / "test", recipe="classic").metrics.confusion
    assert confusion["ham"]["ham"] >= 198
    assert confusion["spam"]["spam"] >= 187


@pytest.mark.parametrize("name", BEST_PEER_ERRORS)
def test_default_matches_the_best_peer_and_is_calibrated(corpora, measure, name):
    evaluation, _ = measure(name)
    assert evaluation.metrics.total == len(list((corpora / name).glob("test/*/*")))
    assert evaluation.metrics.errors <= BEST_PEER_ERRORS[name]
    assert compute_calibration_error(*evaluation.get_one_vs_rest("spam")) <= 0.01


def test_total_errors_are_few_and_a_cost_of_nine_halves_the_false_positives(measure):
    mistakes = [mistake for name in BEST_PEER_ERRORS for mistake in measure(name)[0].mistakes]
    assert len(mistakes) <= 85
    probabilities = [m.verdict.probability for m in mistakes if m.true_label == "ham"]
    assert sum(probability > 0.9 for probability in probabilities) <= len(probabilities) / 2


def test_little_padded_spam_gets_through(measure):
    assert fmean(measure(name)[1] for name in robustness["CORPUS_NAMES"]) <= 0.12


def test_the_format_of_a_source_is_not_learned_as_its_label(corpora):
    count_errors = robustness["count_mixed_source_errors"]
    assert count_errors(corpora / "spamassassin", keep_ham_headers=False) <= 8


def test_a_message_with_almost_nothing_known_is_unsure(corpora):
    predictor = Predictor.from_corpus(corpora / "spamassassin/train")
    notes = [
        Message(body="hello"),
        Message(subject="Almuerzo", body="Hola Ana, ¿quieres almorzar mañana a las dos? Un abrazo"),
        Message(
            subject="ランチ", body="明日のお昼、一緒にランチに行きませんか。十二時に会いましょう。"
        ),
        b"From: stranger@example.org\nContent-Type: application/pdf\n\n%PDF-1.7",
    ]
    assert [verdict.unsure for verdict in predictor.classify_many(notes)] == [True] * 4


@pytest.mark.parametrize(
    ("split", "max_ham_count", "min_spam_share"),
    [("ordinary", 1, 0.87), ("new sources", 5, 0.8), ("no newsletters", 20, 0.9)],
)
def test_little_ham_and_most_spam_is_junked(
    corpora, monkeypatch, split, max_ham_count, min_spam_share
):
    monkeypatch.syspath_prepend(BENCHMARKS)
    junking = import_module("junking")
    counts = junking.count_junked(
        "naivebayes", junking.build_splits(corpora / "spamassassin")[split]
    )
    ham_count, spam_share = junking.summarize_counts(counts)
    assert ham_count <= max_ham_count
    assert spam_share >= min_spam_share


def test_default_sorts_twenty_topics(measure):
    assert measure("20news")[0].metrics.accuracy >= 0.88


def test_one_message_at_a_time_is_nearly_as_good_as_all_at_once(corpora, measure):
    course, predictor = corpora / "course", Predictor()
    for entry, label in read_corpus(course / "train"):  # all the ham comes first
        predictor.learn(entry.content, label)
    assert (
        evaluate(predictor, course / "test").metrics.errors
        <= measure("course")[0].metrics.errors + 3
    )
