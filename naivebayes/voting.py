"""Voters' scores -> one verdict.

Each voter is a naive Bayes model that reads one part of a message. A vote is a sum of terms, each
of which gives a number to every label:

    score(label) = sum of weight * term(label),    P(label) = exp(score) / sum of exp(score)

>>> body, subject = NaiveBayes(), NaiveBayes()
>>> for classifier in body, subject:
...     classifier.learn(["win", "cash"], "spam")
...     classifier.learn(["lunch", "now"], "ham")
>>> scorer = MajorityScorer({"body": body, "subject": subject})
>>> verdict = scorer.compute_vote([["win", "cash"], ["cash"]]).make_verdict()
>>> verdict.label, verdict.votes, round(verdict.probability, 2)
('spam', {'body': 'spam', 'subject': 'spam'}, 0.99)
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from math import inf, log
from typing import Final, NamedTuple, Protocol

from naivebayes.bayes import NaiveBayes, Scores, compute_probabilities
from naivebayes.errors import UsageError

type Tokens = list[list[str]]  # one list for each voter, in the recipe's order
type Classifiers = Mapping[str, NaiveBayes]  # by voter name, in the recipe's order
type TermKey = tuple[str, str]  # (voter, kind)

SPAM: Final = "spam"
SCORE: Final = "score"  # the kind of term that a voter's own score is


@dataclass(frozen=True)
class Majority:
    """The classic rule: one voter, one vote. The voter listed first breaks a tie."""


@dataclass(frozen=True)
class Weighted:
    """The default rule: a voter counts by how sure it is, and by how often it has been right.

    It is computed in weighted/.
    """


class MajorityScorer:
    def __init__(self, classifiers: Classifiers) -> None:
        self.classifiers = classifiers
        # Votes are not probabilities. We assume that each multiplies its label's odds by ten.
        self.weights = {name: log(10) + 0.01 / 2**rank for rank, name in enumerate(classifiers)}

    def compute_vote(self, tokens: Tokens, cost: float = 1.0) -> Vote:
        voter_scores, known_count = {}, 0
        for (name, classifier), voter_tokens in zip(self.classifiers.items(), tokens, strict=True):
            if voter_tokens:  # a voter with nothing to read abstains
                voter_scores[name] = classifier.log_scores(voter_tokens)
                known_count += sum(map(classifier.vocabulary.__contains__, voter_tokens))
        votes = {name: choose_label(scores, cost) for name, scores in voter_scores.items()}

        if len(votes) > 1:
            terms = {}
            for name, vote in votes.items():
                ballot = {label: float(label == vote) for label in voter_scores[name]}
                terms[name, SCORE] = Term(ballot, self.weights[name])
            cost = 1.0  # each voter has applied it already
        else:  # with no ballots to count, the probabilities are one voter's own posteriors
            name = next(iter(votes or self.classifiers))
            scores = voter_scores[name] if votes else self.classifiers[name].log_scores([])
            terms = {(name, SCORE): Term(scores, 1.0)}
        has_evidence = has_enough_evidence(self.classifiers.values(), known_count)
        return Vote(terms, sum_terms(terms), votes, cost, "" if has_evidence else LITTLE_EVIDENCE)

    def compute_contributions(
        self, voter: str, tokens: list[str], label: str, rival: str
    ) -> Iterator[tuple[str, float]]:
        classifier = self.classifiers[voter]
        empty = classifier.log_scores([])
        for token, count in Counter(tokens).items():
            scores = classifier.log_scores([token] * count)
            yield token, (scores[label] - empty[label]) - (scores[rival] - empty[rival])


def choose_label(scores: Scores, cost: float = 1.0) -> str:
    """The label with the highest score. Spam must be `cost` times as probable as any other.

    Of equal scores the first wins, so ham beats spam.
    """
    return max(scores, key=lambda label: scores[label] - (log(cost) if label == SPAM else 0))


# That is the whole classic vote. What follows turns the sum of either rule into a verdict.

# A verdict is sure when its label is this many times as probable as the runner-up.
SURE_ODDS: Final = 4
SURE_SPAM_ODDS: Final = 19  # a probability of 0.95, because sure spam is moved out of the inbox

# A verdict is unsure with fewer known tokens than this, unless training messages are that short.
MIN_KNOWN_TOKENS: Final = 5
LITTLE_EVIDENCE: Final = "the model knows too few of this message's tokens"


class Term(NamedTuple):
    scores: Scores
    weight: float


@dataclass(frozen=True, slots=True)
class Verdict:
    label: str
    probability: float  # of that label
    probabilities: dict[str, float]
    votes: dict[str, str]  # voter -> the label that it favours; one that abstains is left out
    unsure: bool  # not safe to act on; `Predictor.explain` says why
    source: str | None = None  # which message this is for, when it came from a file or mailbox

    def __bool__(self) -> bool:
        raise UsageError("a Verdict is neither true nor false: use predict(message), or its .label")


class Vote(NamedTuple):
    """Everything that a verdict and its explanation are made from."""

    terms: dict[TermKey, Term]
    scores: Scores  # the sum of the terms
    votes: dict[str, str]
    cost: float  # of a false positive
    objection: str = ""  # the rule's reason to distrust these scores, if it has one

    def decide_label(self) -> tuple[str, str]:
        """The label, and the reason why it is unsure, which is "" if it is sure."""
        if not self.votes:  # with no evidence at all, mail is never called spam
            return choose_label(self.scores, inf), "no voter knows anything in this message"
        label, scores = choose_label(self.scores, self.cost), dict(self.scores)
        if SPAM in scores:
            scores[SPAM] -= log(self.cost)
        sure_odds = SURE_SPAM_ODDS if label == SPAM else SURE_ODDS
        if self.objection != LITTLE_EVIDENCE and compute_margin(scores, label) < log(sure_odds):
            return label, f"it is a close call, with odds below {sure_odds} to 1"
        return label, self.objection

    def make_verdict(self, source: str | None = None) -> Verdict:
        label, doubt = self.decide_label()
        probabilities = compute_probabilities(self.scores)
        return Verdict(label, probabilities[label], probabilities, self.votes, bool(doubt), source)


class Scorer(Protocol):
    """A rule applied to trained classifiers. It is valid until they change."""

    classifiers: Classifiers
    weights: dict[str, float]  # by the name that `naivebayes info` shows

    def compute_vote(self, tokens: Tokens, cost: float = 1.0) -> Vote: ...

    def compute_contributions(
        self, voter: str, tokens: list[str], label: str, rival: str
    ) -> Iterator[tuple[str, float]]:
        """Each distinct token, and how far it moves `voter` from `rival` towards `label`."""


def select_vote(scorer: Scorer, readings: list[Tokens], cost: float) -> tuple[Vote, Tokens]:
    """The most spam-like reading stands, so text that may be hidden never counts towards ham."""
    labels = next(iter(scorer.classifiers.values())).messages
    validate_labels(labels, spam_required_by="`false_positive_cost`" if cost != 1 else "")
    if len(readings) == 1 or SPAM not in labels:
        return scorer.compute_vote(readings[0], cost), readings[0]

    def get_rank(candidate: tuple[Vote, Tokens]) -> tuple[bool, bool, float]:
        label, doubt = candidate[0].decide_label()
        return label == SPAM, label == SPAM and not doubt, compute_margin(candidate[0].scores, SPAM)

    return max(((scorer.compute_vote(tokens, cost), tokens) for tokens in readings), key=get_rank)


def sum_terms(terms: Mapping[TermKey, Term]) -> Scores:
    totals: Scores = {}
    for scores, weight in terms.values():
        for label, score in scores.items():
            totals[label] = totals.get(label, 0.0) + weight * score
    return totals


def compute_margin(scores: Scores, label: str) -> float:
    """How far `label` scores above the best other label."""
    return scores[label] - max(score for other, score in scores.items() if other != label)


def has_enough_evidence(classifiers: Collection[NaiveBayes], known_count: int) -> bool:
    if known_count >= MIN_KNOWN_TOKENS:
        return True
    mean_length = sum(each.totals.total() / each.messages.total() for each in classifiers)
    return known_count > 0 and known_count >= mean_length / 2


def validate_labels(labels: Collection[str], spam_required_by: str = "") -> None:
    if len(labels) < 2:
        learned = f"only {min(labels)!r}" if labels else "nothing"
        raise UsageError(
            f"the model has learned {learned}: train it on mail of two labels, such as spam and ham"
        )
    if spam_required_by and SPAM not in labels:
        raise UsageError(
            f"{spam_required_by} requires the label 'spam', got {sorted(labels)}: "
            "train the model on spam and ham"
        )


def validate_cost(cost: float) -> float:
    if not 0 < cost < inf:
        raise UsageError(f"`false_positive_cost` must be a finite number above zero, got {cost}")
    return cost
