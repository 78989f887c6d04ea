"""Tokens -> the terms of the weighted vote, and their sum."""

from collections.abc import Collection, Iterator
from math import log, sqrt
from typing import Any

from naivebayes.bayes import Scores
from naivebayes.voting import (
    LITTLE_EVIDENCE,
    SCORE,
    SPAM,
    Classifiers,
    Term,
    TermKey,
    Tokens,
    Vote,
    choose_label,
    compute_margin,
    has_enough_evidence,
    sum_terms,
)
from naivebayes.weighted import certainty, padding
from naivebayes.weighted.odds import LogOdds, LogOddsScorer
from naivebayes.weighted.terms import (
    BIAS,
    LENGTH,
    MAIN_VOTE,
    PADDED_VOTE,
    PADDING,
    PASSAGE,
    PRIOR,
    Inputs,
    Weights,
    name_weights,
)


class WeightedScorer:
    """The first voter is taken for the body. A `supporting` voter never votes alone."""

    def __init__(
        self, classifiers: Classifiers, supporting: Collection[str], weights: dict[str, float]
    ) -> None:
        self.classifiers, self.supporting = classifiers, supporting
        self.body = next(iter(classifiers))
        self.messages = classifiers[self.body].messages
        self.labels = sorted(self.messages)
        self.odds_scorers = {
            name: LogOddsScorer(each.counts, each.totals, each.m, each.vocabulary_size)
            for name, each in classifiers.items()
        }
        self._spam_check = certainty.SpamCheck(self.messages)
        self.set_weights(weights)

    def __reduce__(self) -> tuple[Any, ...]:
        return WeightedScorer, (self.classifiers, self.supporting, self.weights)  # without caches

    def set_weights(self, weights: dict[str, float]) -> None:
        self.weights = weights
        self._weights: dict[str, Weights] = {MAIN_VOTE: {}, PADDED_VOTE: {}}
        for name, (vote, key) in name_weights(self.classifiers, self.labels).items():
            self._weights[vote][key] = weights.get(name, 0.0)
        total = self.messages.total()
        prior = Term({label: log(self.messages[label] / total) for label in self.labels}, 1.0)
        self._base_terms = {
            vote: {("", PRIOR): prior, ("", BIAS): Term({k: of[k, BIAS] for k in self.labels}, 1.0)}
            for vote, of in self._weights.items()
        }

    def build_indexes(self) -> None:
        """Prepare to score many messages. Workers that are forked afterwards share the result."""
        for scorer in self.odds_scorers.values():
            scorer.build_index()

    def compute_vote(self, tokens: Tokens, cost: float = 1.0) -> Vote:
        odds = {
            name: scorer.compute_log_odds(voter_tokens)
            for (name, scorer), voter_tokens in zip(self.odds_scorers.items(), tokens, strict=True)
            if voter_tokens
        }
        inputs, padded_inputs = self.compute_inputs(odds)
        if not inputs:  # the prior alone, unless it favours spam, which cannot win here
            prior = self._base_terms[MAIN_VOTE]["", PRIOR]
            is_spam_first = self.messages[SPAM] == max(self.messages.values())
            terms = {} if is_spam_first else {("", PRIOR): prior}
            scores = sum_terms(terms) or dict.fromkeys(self.labels, 0.0)
            return Vote(terms, scores, {}, cost, LITTLE_EVIDENCE)

        terms = self._apply_weights(inputs, MAIN_VOTE)
        scores = sum_terms(terms)
        if padded_inputs:
            body, known_count = self.classifiers[self.body], len(odds[self.body].postings)
            gain = (
                compute_margin(sum_terms(self._apply_weights(padded_inputs, PADDED_VOTE)), SPAM)
                + padding.compute_log_odds_of_padding(body, known_count)
                - compute_margin(scores, SPAM)
            )
            if gain > 0:
                terms[self.body, PADDING] = Term(self._score_spam(gain), 1.0)
                scores[SPAM] += gain
        votes = {name: choose_label(of) for (name, kind), of in inputs.items() if kind == SCORE}
        objection = self._find_objection(odds, len(tokens[0]), choose_label(scores, cost))
        return Vote(terms, scores, votes, cost, objection)

    def _find_objection(self, odds: dict[str, LogOdds], body_length: int, label: str) -> str:
        voters = {name: of for name, of in self.classifiers.items() if name not in self.supporting}
        postings = {name: odds[name].postings for name in voters if name in odds}
        if not has_enough_evidence(voters.values(), sum(map(len, postings.values()))):
            return LITTLE_EVIDENCE
        body = odds[self.body].postings if body_length else []
        if label == SPAM:
            return self._spam_check.find_objection(postings, body, body_length)
        is_mostly_unknown = len(body) < min(body_length / 2, certainty.FEW_KNOWN_TOKENS)
        return LITTLE_EVIDENCE if is_mostly_unknown else ""

    def compute_inputs(self, odds: dict[str, LogOdds]) -> tuple[Inputs, Inputs]:
        """The inputs of the main vote, and of the vote for padded spam. Either may have none."""
        inputs: Inputs = {}
        for name, voter_odds in odds.items():
            # A voter abstains if it knows no token, or has seen tokens under only one label.
            if voter_odds.postings and len(voter_odds.normalizers) > 1:
                inputs[name, SCORE], inputs[name, LENGTH] = self._scale_odds(voter_odds)
        main_voters = [v for v, kind in inputs if kind == SCORE and v not in self.supporting]
        if self.body not in main_voters or SPAM not in odds[self.body].normalizers:
            return inputs if main_voters else {}, {}
        _, normalizers, postings = odds[self.body]
        ratios = map(self.odds_scorers[self.body].ratios[SPAM].__getitem__, postings)
        passage = self._score_spam(padding.score_passage(ratios, normalizers[SPAM]))
        others = {(name, SCORE): inputs[name, SCORE] for name in main_voters[1:]}
        return inputs, {(self.body, PASSAGE): passage} | others

    def compute_contributions(
        self, voter: str, tokens: list[str], label: str, rival: str
    ) -> Iterator[tuple[str, float]]:
        odds = {token: self.odds_scorers[voter].compute_log_odds([token]) for token in tokens}
        known = {token: self._scale_odds(each)[0] for token, each in odds.items() if each.postings}
        weight = self._weights[MAIN_VOTE][voter, SCORE] / sqrt(len(known))
        return ((token, weight * (each[label] - each[rival])) for token, each in known.items())

    def _scale_odds(self, odds: LogOdds) -> tuple[Scores, Scores]:
        """Each label's log odds over the square root of the known tokens, and that square root.

        Naive Bayes treats related tokens as independent, so a long message makes it far too sure.
        The square root corrects that. It is an input too, as the voter's length.
        """
        length = sqrt(len(odds.postings))
        if len(self.labels) == 2:  # binary case: the first label is the reference class
            first, second = self.labels
            return {first: 0.0, second: odds.by_label[second] / length}, {
                first: 0.0,
                second: length,
            }
        # A long message has more tokens that a label with little mail has never seen.
        lengths = {label: length * log(self.messages[label]) for label in self.labels}
        return {label: score / length for label, score in odds.by_label.items()}, lengths

    def _apply_weights(self, inputs: Inputs, vote: str) -> dict[TermKey, Term]:
        weights = self._weights[vote]
        return self._base_terms[vote] | {key: Term(of, weights[key]) for key, of in inputs.items()}

    def _score_spam(self, score: float) -> Scores:
        return dict.fromkeys(self.labels, 0.0) | {SPAM: score}
