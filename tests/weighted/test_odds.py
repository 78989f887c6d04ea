import pickle
from math import log

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from naivebayes import NaiveBayes
from naivebayes.weighted.odds import LogOddsScorer

token_lists = st.lists(st.sampled_from("abcdefghij"), unique=True)


def train(examples, labels):
    model = NaiveBayes(m=0.01)
    for label in labels:
        model.learn([], label)
    for tokens, index in examples:
        model.learn(tokens, labels[index % len(labels)])
    return model


def compute_expected(model, tokens, label, vocabulary_size):
    """Each known token's log odds, straight from the formula."""
    others = [other for other in model.messages if other != label]

    def get_probability(token, labels):
        count = sum(model.counts[each][token] for each in labels)
        total = sum(model.totals[each] for each in labels)
        return (count + model.m) / (total + model.m * vocabulary_size)

    known = [token for token in tokens if token in model.vocabulary]
    return [log(get_probability(t, [label]) / get_probability(t, others)) for t in known]


@pytest.mark.parametrize("labels", ["sz", "as", "asz", "abcdsz"])
@pytest.mark.parametrize("is_held_out", [False, True])
@given(st.lists(st.tuples(token_lists, st.integers(0, 5)), min_size=1, max_size=12))
def test_scores_equal_the_formula_on_a_model_that_never_saw_the_message(
    labels, is_held_out, examples
):
    model = train(examples, labels)
    scorer = LogOddsScorer(model, target="s")  # one scorer, so that its caches are exercised
    for position, (tokens, index) in enumerate(examples):
        if is_held_out:
            odds = scorer.compute_log_odds(tokens, held_out=labels[index % len(labels)])
            reference = train(examples[:position] + examples[position + 1 :], labels)
        else:
            tokens = [*tokens, "unseen"]
            odds, reference = scorer.compute_log_odds(tokens), model
        expected = {
            label: compute_expected(reference, tokens, label, model.vocabulary_size)
            for label in labels
        }
        assert odds.by_label == approx({key: sum(of) for key, of in expected.items()}, abs=1e-8)
        assert odds.known_count == len(expected["s"])
        assert odds.label_count == sum(total > 0 for total in reference.totals.values())
        assert [ratio + odds.normalizer for ratio in odds.token_ratios] == approx(expected["s"])


def test_a_repeated_token_counts_each_time():
    model = train([(["a"], 0), (["b"], 1), (["b"], 2)], "xyz")
    once, _ = model.log_odds(["a"], ["x"])
    assert model.log_odds(["a", "a"], ["x"]) == ({"x": approx(2 * once["x"])}, 2)


def test_a_used_scorer_can_be_sent_to_a_worker():
    scorer = LogOddsScorer(train([(["a"], 0), (["b"], 1)], "xyz"), "x", max_normalizer=1)
    expected = scorer.compute_log_odds(["a", "b"])
    assert pickle.loads(pickle.dumps(scorer)).compute_log_odds(["a", "b"]) == expected
