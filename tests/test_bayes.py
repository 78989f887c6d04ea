from collections import Counter
from math import exp, isfinite

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from naivebayes import UNKNOWN, NaiveBayes, NaiveBayesError

tokens = st.lists(st.sampled_from("abcdefgh"), max_size=8)
labels = st.sampled_from(["ham", "spam", "news"])
corpus = st.lists(st.tuples(tokens, labels), min_size=1, max_size=12)


def train_model(examples, m=0.001):
    model = NaiveBayes(m)
    for words, label in examples:
        model.learn(words, label)
    return model


@pytest.fixture
def worked_example():
    return train_model(
        [(["win", "cash", "now", "win", "prize"], "spam"), (["lunch", "now"], "ham")], 1
    )


def test_likelihood_matches_the_hand_calculation(worked_example):
    # "win" is 2 of 5 spam tokens; the vocabulary is 5 words and UNKNOWN.
    assert exp(worked_example.log_likelihood("win", "spam")) == approx((2 + 1) / (5 + 6))
    assert exp(worked_example.log_likelihood("never seen", "ham")) == approx(1 / (2 + 6))
    assert exp(worked_example.log_scores(["win", "lunch"])["spam"]) == approx(
        1 / 2 * 3 / 11 * 1 / 11
    )


def test_a_long_message_does_not_underflow(worked_example):
    scores = worked_example.log_scores(["win"] * 100_000)
    assert isfinite(scores["ham"])
    assert scores["spam"] > scores["ham"]


@given(corpus)
def test_likelihoods_sum_to_one_over_the_vocabulary(examples):
    model = train_model(examples)
    for label in model.messages:
        vocabulary = model.vocabulary
        assert sum(exp(model.log_likelihood(token, label)) for token in vocabulary) == approx(1)


@given(corpus, st.lists(st.sampled_from("abcdxyz")), st.sampled_from([0.001, 0.5, 1]))
def test_scores_agree_with_scikit_learn(examples, message, m):
    naive_bayes = pytest.importorskip("sklearn.naive_bayes")
    columns = [*sorted({token for words, _ in examples for token in words}), UNKNOWN]

    def row(words):
        counts = Counter(token if token in columns else UNKNOWN for token in words)
        return [counts[column] for column in columns]

    peer = naive_bayes.MultinomialNB(alpha=m)
    peer.fit([row(words) for words, _ in examples], [label for _, label in examples])
    expected = dict(
        zip(peer.classes_, peer.predict_joint_log_proba([row(message)])[0], strict=True)
    )
    assert train_model(examples, m).log_scores(message) == approx(expected, abs=1e-9, rel=0)


@given(corpus, tokens)
def test_log_odds_is_one_label_against_all_the_others_pooled(examples, message):
    examples = [*examples, (["a"], "spam"), (["b"], "ham")]
    model = train_model(examples)
    pooled = train_model(
        ((words, "spam" if label == "spam" else "rest") for words, label in examples),
        m=model.m * (len(model.messages) - 1),
    )
    known = [token for token in message if token in pooled.vocabulary]
    expected = sum(
        pooled.log_likelihood(t, "spam") - pooled.log_likelihood(t, "rest") for t in known
    )
    assert model.log_odds(message, ["spam"]) == ({"spam": approx(expected, abs=1e-8)}, len(known))


@given(corpus, corpus)
def test_the_vocabulary_stays_current_after_its_first_use(first, second):
    model = train_model(first)
    model.log_scores(["a"])
    for words, label in second:
        model.learn(words, label)
    assert model.vocabulary == train_model(first + second).vocabulary


def test_an_unseen_token_is_scored_as_unknown(worked_example):
    worked_example.counts["ham"][UNKNOWN] = 3
    assert exp(worked_example.log_likelihood("zebra", "ham")) == approx((3 + 1) / (2 + 6))


@pytest.mark.parametrize(
    "invalid_call",
    [
        lambda model: NaiveBayes(m=0),
        lambda model: NaiveBayes(unknown="drop"),
        lambda model: NaiveBayes(prior={"ham": 80, "spam": 20}),
        lambda model: NaiveBayes(prior={"ham": 1, "spam": 0}),
        lambda model: NaiveBayes(prior=[0.5, 0.5]),
        lambda model: model.rank_tokens("spam", measure="best"),
        lambda model: model.rank_tokens("eggs"),
        lambda model: NaiveBayes().log_scores(["win"]),
        lambda model: model.learn("one string", "spam"),
        lambda model: model.log_likelihood("win", "eggs"),
    ],
)
def test_a_bad_argument_is_an_error(worked_example, invalid_call):
    with pytest.raises(NaiveBayesError):
        invalid_call(worked_example)
