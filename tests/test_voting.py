from math import log

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from naivebayes import Message, NaiveBayes, Predictor
from naivebayes.voting import Vote


def make_verdict(scores, cost=1):
    return Vote({}, scores, {"body": "spam"}, cost).make_verdict()


@given(st.dictionaries(st.text(), st.floats(-1e6, 1e6), min_size=2))
def test_probabilities_sum_to_one_and_the_label_has_the_highest(scores):
    verdict = make_verdict(scores)
    assert sum(verdict.probabilities.values()) == approx(1)
    assert verdict.probability == max(verdict.probabilities.values())


@pytest.mark.parametrize(
    ("odds", "cost", "label", "unsure"),
    [
        (20, 1, "spam", False),
        (18, 1, "spam", True),
        (1, 1, "ham", True),
        (1 / 5, 1, "ham", False),
        (8, 9, "ham", True),
        (10, 9, "spam", True),
        (172, 9, "spam", False),
        (2, 0.1, "spam", False),
    ],
)
def test_the_cost_moves_the_threshold_but_not_the_probability(odds, cost, label, unsure):
    verdict = make_verdict({"ham": 0, "spam": log(odds)}, cost)
    assert (verdict.label, verdict.unsure) == (label, unsure)
    assert verdict.probabilities["spam"] == approx(odds / (1 + odds))


@pytest.mark.parametrize(
    ("body", "subject", "to", "label"),
    [
        ("cash", "lunch", ["friend@example.org"], "ham"),
        ("lunch", "cash", ["all@example.org"], "spam"),
        ("cash", "lunch", [], "spam"),
        ("lunch", "", ["all@example.org"], "ham"),
        ("", "cash", [], "spam"),
    ],
)
def test_classic_is_a_majority_in_which_the_body_breaks_a_tie(body, subject, to, label):
    predictor = Predictor(recipe="classic")
    predictor.learn(Message(subject="cash", body="cash", recipients=["all@example.org"]), "spam")
    predictor.learn(
        Message(subject="lunch", body="lunch", recipients=["friend@example.org"]), "ham"
    )
    verdict = predictor.classify(Message(subject=subject, body=body, recipients=to))
    assert verdict.label == label
    assert len(verdict.votes) == sum(map(bool, (body, subject, to)))


def test_a_voter_that_is_often_right_comes_to_outweigh_one_that_guesses():
    predictor = Predictor()
    predictor.learn_many(
        (Message(subject=f"w{n % 7} {n}", recipients=[f"{label}@{label}.example"]), label)
        for n in range(200)
        for label in ["ham" if n % 2 else "spam"]
    )
    weights = predictor.summarize_model().weights
    assert weights["recipients"] > 3 * weights["subject"] > 0


def test_three_labels_that_share_no_token_are_learned():
    predictor = Predictor()
    predictor.learn_many((Message(body=letter * 5), letter) for letter in "abc")
    assert predictor.classify(Message(body="bbbbb")).label == "b"


def test_a_voter_that_has_seen_only_one_label_abstains():
    predictor = Predictor()
    predictor.learn_many(
        [
            (Message(body="win now", links=["http://casino.example/win"]), "spam"),
            (Message(body="win big", links=["http://poker.example/win"]), "spam"),
            (Message(body="lunch now"), "ham"),
        ]
    )
    explanation = predictor.explain(Message(body="win", links=["http://casino.example"]))
    assert "body" in explanation.verdict.votes
    assert "links" not in explanation.verdict.votes
    assert all(clue.voter != "links" for clue in explanation.clues)


@pytest.mark.parametrize("label_count", [2, 3])
@pytest.mark.parametrize("m", [0.001, 1])
def test_a_token_never_favours_a_label_that_lacks_it(label_count, m):
    voter = NaiveBayes(m)
    voter.learn(["casino", *["common"] * 5000], "spam")
    for index in range(1, label_count):
        voter.learn(["lunch"], f"ham{index}")
    scores = voter.log_scores(["casino"])
    assert m < 1 or scores["spam"] < scores["ham1"]  # the textbook formula
    odds, _ = voter.log_odds(["casino"], ["spam", "ham1"])
    assert odds["spam"] >= -1e-9
    assert odds["ham1"] <= 1e-9
