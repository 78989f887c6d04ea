"""The voters' classifiers and their weights: tokens -> a verdict."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import log
from typing import Final, NamedTuple, Self

from naivebayes.recipes import Recipe, Tokens, Voter
from naivebayes.storage.delta import Classifiers
from naivebayes.voting import (
    BIAS,
    SPAM,
    SURE_ODDS,
    Inputs,
    Scores,
    Verdict,
    Weights,
    compute_margin,
    compute_scores,
    get_best_label,
    make_scorer,
    make_verdict,
    validate_cost,
    validate_spam_label,
    validate_trained,
)
from naivebayes.weighted.odds import LogOddsScorer
from naivebayes.weighted.padding import (
    PADDING,
    PASSAGE,
    compute_padded_scores,
    compute_padding_input,
    compute_passage_input,
)

# A verdict is unsure with fewer known tokens than this, unless training messages are that short.
MIN_KNOWN_TOKENS: Final = 5

# The weights were hardly fitted on messages with less than this fraction of the mean length. Such
# a verdict is sure only if enough of it is known, and the voters are sure without bias or lengths.
SHORT_MESSAGE_FRACTION: Final = 1 / 5

# The fraction of a short message that may be unknown grows with its length, between these bounds.
MIN_UNKNOWN_LIMIT: Final = 1 / 4
MAX_UNKNOWN_LIMIT: Final = 2 / 3


class VoterResult(NamedTuple):
    inputs: Inputs
    known_count: int
    passage: Scores | None  # only from the first voter, and only if there is a spam label


class Vote(NamedTuple):
    """Everything that a verdict and its explanation are made from."""

    inputs: Inputs
    scores: Scores
    has_enough_evidence: bool


@dataclass(frozen=True)
class Ensemble:
    """A read-only scorer. The training set makes a new one after each change."""

    recipe: Recipe
    classifiers: Classifiers
    weights: Weights
    scorers: dict[str, LogOddsScorer]  # by voter; they cache what they derive from the counts

    @classmethod
    def from_counts(cls, recipe: Recipe, classifiers: Classifiers, weights: Weights) -> Self:
        first = recipe.voters[0].name
        target = SPAM if recipe.rule.fits_weights else None
        scorers = {
            name: make_scorer(classifier, target if name == first else None)
            for name, classifier in classifiers.items()
        }
        return cls(recipe, classifiers, weights, scorers)

    def build_indexes(self) -> None:
        """Prepare to score many messages. Workers that are forked afterwards share the result."""
        for scorer in self.scorers.values():
            scorer.index.build_index()

    @property
    def messages(self) -> Counter[str]:
        """How many messages each label has."""
        return self.classifiers[self.recipe.voters[0].name].messages

    def classify(self, tokens: Tokens, cost: float = 1.0, source: str | None = None) -> Verdict:
        return self.make_verdict(self.compute_vote(tokens), cost, source)

    def compute_vote(self, tokens: Tokens) -> Vote:
        validate_trained(self.messages)
        results, labels = self.score_voters(tokens, held_out=None), sorted(self.messages)
        voter_inputs = join_inputs(results, self.recipe.voters)
        if not voter_inputs:
            inputs = self._get_inputs_without_votes()
            return Vote(inputs, compute_scores(inputs, self.weights, labels), False)

        inputs = self._base_inputs | voter_inputs
        scores = compute_scores(inputs, self.weights, labels)
        first = self.recipe.voters[0].name
        if first in results and results[first].passage:
            padded_inputs = select_padded_inputs(results, self.recipe.voters)
            padded_scores = compute_padded_scores(padded_inputs, self.weights, self.messages)
            classifier, known_count = self.classifiers[first], results[first].known_count
            if padding := compute_padding_input(scores, padded_scores, classifier, known_count):
                inputs[f"{first} {PADDING}"] = padding
                scores = compute_scores(inputs, self.weights, labels)
        return Vote(inputs, scores, self._has_enough_evidence(tokens, results, scores))

    def score_voters(self, tokens: Tokens, held_out: str | None) -> dict[str, VoterResult]:
        """The results of the voters that do not abstain. See `odds` for `held_out`."""
        results = {}
        for (name, scorer), voter_tokens in zip(self.scorers.items(), tokens, strict=True):
            if not voter_tokens:
                continue
            odds = scorer.compute_log_odds(voter_tokens, held_out)
            classifier = self.classifiers[name]
            if inputs := self.recipe.rule.compute_inputs(name, classifier, voter_tokens, odds):
                passage = compute_passage_input(odds, scorer.labels) if scorer.target else None
                results[name] = VoterResult(inputs, odds.known_count, passage)
        return results

    def make_verdict(self, vote: Vote, cost: float, source: str | None = None) -> Verdict:
        if validate_cost(cost) != 1:
            validate_spam_label(self.messages)
        inputs = vote.inputs
        votes = {name: get_best_label(inputs[name]) for name in self.classifiers if name in inputs}
        return make_verdict(vote.scores, votes, cost, source, vote.has_enough_evidence)

    @cached_property
    def _base_inputs(self) -> Inputs:
        return self.recipe.rule.compute_base_inputs(self.messages, self.weights)

    def _get_inputs_without_votes(self) -> Inputs:
        """The prior alone. If it favours spam, which cannot win here, all labels are equal."""
        if self.messages[SPAM] == max(self.messages.values()):
            return {}
        return {name: scores for name, scores in self._base_inputs.items() if name != BIAS}

    def _has_enough_evidence(
        self, tokens: Tokens, results: dict[str, VoterResult], scores: Scores
    ) -> bool:
        known_count = token_count = training_token_count = 0
        for voter, voter_tokens in zip(self.recipe.voters, tokens, strict=True):
            if not voter.supporting:
                known_count += results[voter.name].known_count if voter.name in results else 0
                token_count += len(voter_tokens)
                training_token_count += self.classifiers[voter.name].totals.total()
        mean_length = training_token_count / self.messages.total()
        if known_count < min(MIN_KNOWN_TOKENS, mean_length / 2) or not mean_length:
            return False
        relative_length = known_count / (SHORT_MESSAGE_FRACTION * mean_length)
        if relative_length >= 1:
            return True
        voter_inputs = {name: result.inputs[name] for name, result in results.items()}
        margin = compute_margin(
            compute_scores(voter_inputs, self.weights, scores), get_best_label(scores)
        )
        max_unknown_fraction = max(MIN_UNKNOWN_LIMIT, MAX_UNKNOWN_LIMIT * relative_length)
        return known_count >= (1 - max_unknown_fraction) * token_count and margin >= log(SURE_ODDS)


def join_inputs(results: dict[str, VoterResult], voters: Iterable[Voter]) -> Inputs:
    """The inputs of `voters`, or none if only supporting voters have any."""
    voting = [voter for voter in voters if voter.name in results]
    if all(voter.supporting for voter in voting):
        return {}
    return {name: of for voter in voting for name, of in results[voter.name].inputs.items()}


def select_padded_inputs(results: dict[str, VoterResult], voters: Sequence[Voter]) -> Inputs:
    """The inputs that padding cannot dilute: the passage, and the voters that read no body."""
    first, *others = voters
    if first.name not in results or not (passage := results[first.name].passage):
        return {}
    names = [voter.name for voter in others if voter.name in results and not voter.supporting]
    return {f"{first.name} {PASSAGE}": passage} | {
        name: results[name].inputs[name] for name in names
    }
