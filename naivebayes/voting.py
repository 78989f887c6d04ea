"""Voters' scores -> one verdict.

Each voter is a naive Bayes model that reads one part of a message. A rule turns the voters' results
into inputs, each of which gives a number to every label. Then, under either rule,

    score(label) = sum of weight * input(label),    P(label) = exp(score) / sum of exp(score)

>>> verdict = make_verdict({"ham": log(1), "spam": log(9)}, votes={"body": "spam"})
>>> verdict.label, round(verdict.probability, 9), verdict.unsure
('spam', 0.9, False)
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass
from math import exp, inf, log, sqrt
from typing import ClassVar, Final, Protocol

from naivebayes.bayes import NaiveBayes
from naivebayes.errors import UsageError
from naivebayes.weighted.odds import LogOdds, LogOddsScorer

type Scores = dict[str, float]  # label -> score
type Inputs = dict[str, Scores]  # input's name -> what it gives to each label
type Weights = dict[str, float]  # input's name -> weight

SPAM: Final = "spam"
PRIOR: Final = "prior"
BIAS: Final = "bias"
LENGTH: Final = "length"

# A verdict is unsure unless its label is this many times as probable as the runner-up.
SURE_ODDS: Final = 4


@dataclass(frozen=True, slots=True)
class Verdict:
    label: str
    probability: float  # of that label
    probabilities: dict[str, float]
    votes: dict[str, str]  # voter -> the label that it favours; one that abstains is left out
    unsure: bool  # the margin is narrow, or the model knows few of the message's tokens
    source: str | None = None  # which message this is for, when it came from a file or mailbox

    def __bool__(self) -> bool:
        raise UsageError("a Verdict is neither true nor false: use predict(message), or its .label")


class Rule(Protocol):
    """A way of voting. See `Majority` for the shortest example."""

    counts_copies: ClassVar[bool]  # whether a message that occurs twice in a corpus counts twice
    fits_weights: ClassVar[bool]  # whether training adjusts the initial weights

    def select_tokens(self, tokens: Iterable[str]) -> Iterable[str]:
        """Those of a message's tokens that a voter learns and scores."""

    def get_initial_weights(self, trust: Weights) -> Weights:
        """The weights before any fitting, given the recipe's trust in each voter."""

    def compute_inputs(
        self, name: str, voter: NaiveBayes, tokens: list[str], odds: LogOdds
    ) -> Inputs:
        """The inputs that the voter `name` gives for `tokens`, or none if it abstains."""

    def compute_base_inputs(self, messages: Mapping[str, int], weights: Weights) -> Inputs:
        """The inputs that come from no voter, given how many messages each label has."""

    def compute_contributions(
        self, voter: NaiveBayes, tokens: list[str], label: str, rival: str, weight: float
    ) -> Iterator[tuple[str, float]]:
        """Each distinct token, and how far it moves this voter from `rival` towards `label`."""


@dataclass(frozen=True)
class Majority:
    """The classic rule: one voter, one vote. The voter listed first breaks a tie."""

    counts_copies: ClassVar[bool] = True
    fits_weights: ClassVar[bool] = False

    def select_tokens(self, tokens: Iterable[str]) -> Iterable[str]:
        return tokens

    def get_initial_weights(self, trust: Weights) -> Weights:
        # Votes are not probabilities. We assume that each multiplies its label's odds by ten.
        return {name: log(10) + 0.01 / 2**rank for rank, name in enumerate(trust)}

    def compute_inputs(
        self, name: str, voter: NaiveBayes, tokens: list[str], odds: LogOdds
    ) -> Inputs:
        scores = voter.log_scores(tokens)
        winner = get_best_label(scores)
        return {name: {label: float(label == winner) for label in scores}}

    def compute_base_inputs(self, messages: Mapping[str, int], weights: Weights) -> Inputs:
        return {}  # each voter has counted the prior already

    def compute_contributions(
        self, voter: NaiveBayes, tokens: list[str], label: str, rival: str, weight: float
    ) -> Iterator[tuple[str, float]]:
        for token, count in Counter(tokens).items():
            ratio = voter.log_likelihood(token, label) - voter.log_likelihood(token, rival)
            yield token, count * ratio


@dataclass(frozen=True)
class Weighted:
    """The default rule: a voter counts by how sure it is, and by how often it has been right."""

    counts_copies: ClassVar[bool] = False
    fits_weights: ClassVar[bool] = True

    def select_tokens(self, tokens: Iterable[str]) -> Iterable[str]:
        return dict.fromkeys(tokens)  # a repeated word is not twice the evidence

    def get_initial_weights(self, trust: Weights) -> Weights:
        return trust | {PRIOR: 1.0}

    def compute_inputs(
        self, name: str, voter: NaiveBayes, tokens: list[str], odds: LogOdds
    ) -> Inputs:
        """Each label's log odds against the rest, over the square root of the known tokens.

        Naive Bayes treats related tokens as independent, so a long message makes it far too sure.
        The square root corrects that. It is an input too, as the voter's length.
        """
        if odds.known_count == 0 or odds.label_count < 2:  # it has nothing to compare
            return {}
        length, labels = sqrt(odds.known_count), sorted(voter.messages)
        if len(labels) == 2:  # one comparison says it all, so the first label stays at zero
            scores = {labels[0]: 0.0, labels[1]: odds.by_label[labels[1]] / length}
            lengths = {labels[0]: 0.0, labels[1]: length}
        else:  # a long message has more tokens that a label with little mail has never seen
            scores = {label: odds.by_label[label] / length for label in labels}
            lengths = {label: length * log(voter.messages[label]) for label in labels}
        return {name: scores, f"{name} {LENGTH}": lengths}

    def compute_base_inputs(self, messages: Mapping[str, int], weights: Weights) -> Inputs:
        total = sum(messages.values())
        return {
            PRIOR: {label: log(count / total) for label, count in messages.items()},
            BIAS: {label: weights.get(f"{BIAS} {label}", 0.0) for label in messages},
        }

    def compute_contributions(
        self, voter: NaiveBayes, tokens: list[str], label: str, rival: str, weight: float
    ) -> Iterator[tuple[str, float]]:
        scorer = make_scorer(voter)
        known = [token for token in tokens if scorer.compute_log_odds([token]).known_count]
        for token in known:
            scores = self.compute_inputs("", voter, [token], scorer.compute_log_odds([token]))[""]
            yield token, weight * (scores[label] - scores[rival]) / sqrt(len(known))


def make_scorer(voter: NaiveBayes, target: str | None = None) -> LogOddsScorer:
    """Computes `NaiveBayes.log_odds` for the vote, with two adjustments to the smoothing."""
    smoothed = copy(voter)  # shares the counts
    smoothed.m *= max(len(voter.messages) - 1, 1)  # among more labels, a zero count says less
    # However little text a label has, a token that it lacks must never count in its favour.
    return LogOddsScorer(smoothed, target, max_normalizer=log(1 + 1 / smoothed.m))


def compute_scores(inputs: Inputs, weights: Weights, labels: Iterable[str]) -> Scores:
    """score(label) = sum of weight * input(label). An input without a weight counts in full."""
    weighted = [(weights.get(name, 1.0), scores) for name, scores in inputs.items()]
    return {label: sum([weight * of[label] for weight, of in weighted], 0.0) for label in labels}


def make_verdict(
    scores: Scores,
    votes: dict[str, str],
    cost: float = 1.0,
    source: str | None = None,
    has_enough_evidence: bool = True,
) -> Verdict:
    """Choose a label. Spam must be `cost` times as probable as the next label to win."""
    highest = max(scores.values())  # subtracted first, so that exp cannot overflow
    exponentials = {label: exp(score - highest) for label, score in scores.items()}
    total = sum(exponentials.values())
    probabilities = {label: value / total for label, value in exponentials.items()}

    adjusted = dict(scores)
    if SPAM in adjusted:  # with no votes at all, mail is never called spam
        adjusted[SPAM] -= log(cost) if votes else inf
    winner = get_best_label(adjusted)
    margin = compute_margin(adjusted, winner)
    unsure = not votes or not has_enough_evidence or margin < log(SURE_ODDS)
    return Verdict(winner, probabilities[winner], probabilities, votes, unsure, source)


def compute_margin(scores: Scores, label: str) -> float:
    """How far `label` scores above the best other label."""
    return scores[label] - max(score for other, score in scores.items() if other != label)


def get_best_label(scores: Scores) -> str:
    """The label with the highest score. Of equals the first wins, so ham beats spam."""
    return max(scores, key=scores.__getitem__)


def validate_trained(messages: Counter[str]) -> None:
    if len(messages) < 2:
        learned = f"only {min(messages)!r}" if messages else "nothing"
        raise UsageError(
            f"the model has learned {learned}: train it on mail of two labels, such as spam and ham"
        )


def validate_spam_label(messages: Counter[str]) -> None:
    validate_trained(messages)
    if SPAM not in messages:
        raise UsageError(
            f"this needs a label named 'spam', and the model has {sorted(messages)}: "
            "train it on spam and ham"
        )


def validate_cost(cost: float) -> float:
    if not 0 < cost < inf:
        raise UsageError(f"`false_positive_cost` must be a finite number above zero, got {cost}")
    return cost
