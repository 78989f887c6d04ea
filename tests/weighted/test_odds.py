from math import log

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from naivebayes import NaiveBayes
from naivebayes.weighted.odds import HoldOutScorer, LogOddsScorer

token_lists = st.lists(st.sampled_from("abcdefghij"), unique=True)
corpora = st.lists(st.tuples(token_lists, st.integers(0, 5)), min_size=1, max_size=12)
label_sets = pytest.mark.parametrize("labels", ["sz", "asz", "abcdsz"])


def assign_labels(examples, labels):
    return [(tokens, labels[index % len(labels)]) for tokens, index in examples]


def train_model(examples, labels):
    model = NaiveBayes(m=0.01)
    for tokens, label in [*(([], label) for label in labels), *examples]:
        model.learn(tokens, label)
    return model


def create_scorer(model):
    return LogOddsScorer(model.counts, model.totals, model.m, model.vocabulary_size)


def assert_equals_formula(odds, model, tokens, vocabulary_size):
    m = model.m * (len(model.messages) - 1)
    pooled = {token: sum(counts[token] for counts in model.counts.values()) for token in tokens}
    known = [token for token in tokens if pooled[token] > 0]
    assert len(odds.postings) == len(known)
    for label, counts in model.counts.items():
        total, smoothing = model.totals[label], m * vocabulary_size
        normalizer = log((model.totals.total() - total + smoothing) / (total + smoothing))
        normalizer = sorted([-log(1 + 1 / m), normalizer, log(1 + 1 / m)])[1]
        ratios = [log((counts[t] + m) / (pooled[t] - counts[t] + m)) for t in known]
        assert odds.by_label[label] == approx(sum(ratios) + len(known) * normalizer, abs=1e-8)
        assert (label in odds.normalizers) == (total > 0)


@label_sets
@given(corpora)
def test_scores_equal_the_formula(labels, examples):
    model = train_model(assign_labels(examples, labels), labels)
    scorer = create_scorer(model)  # one scorer, so that its caches are exercised
    for tokens, _ in examples:
        odds = scorer.compute_log_odds([*tokens, "unseen"])
        assert_equals_formula(odds, model, tokens, model.vocabulary_size)


@label_sets
@given(corpora, st.integers(1, 4))
def test_held_out_scores_equal_those_of_a_model_that_never_saw_the_messages(
    labels, examples, group_size
):
    examples = assign_labels(examples, labels)
    model = train_model(examples, labels)
    scorer, size = HoldOutScorer(create_scorer(model)), model.vocabulary_size
    group, rest = train_model(examples[:group_size], ""), train_model(examples[group_size:], labels)
    for index, (tokens, label) in enumerate(examples):
        postings = scorer.scorer.find_postings(tokens)
        reference = train_model(examples[:index] + examples[index + 1 :], labels)
        assert_equals_formula(
            scorer.score_without_message(postings, label), reference, tokens, size
        )
        if index < group_size:
            odds = scorer.score_without_group(postings, tokens, group.counts, group.totals)
            assert_equals_formula(odds, rest, tokens, size)


def test_a_repeated_token_counts_each_time():
    model = train_model([(["a"], "x"), (["b"], "y"), (["b"], "z")], "xyz")
    once, _ = model.log_odds(["a"], ["x"])
    assert model.log_odds(["a", "a"], ["x"]) == ({"x": approx(2 * once["x"])}, 2)
