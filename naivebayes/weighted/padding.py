"""The defence against padding: ordinary text that a spammer adds to outweigh the spam.

A second vote reads only what padding cannot dilute: the body's most spam-like passage, and the
voters that do not read the body. It is fitted on the same mail as the first vote. Its odds of spam
are multiplied by the odds that the message is padded, and the higher of the two votes stands.
"""

from collections.abc import Iterable, Mapping
from math import log, sqrt
from typing import Final

from naivebayes.bayes import NaiveBayes
from naivebayes.voting import BIAS, SPAM, Inputs, Scores, Weights, compute_margin, compute_scores
from naivebayes.weighted.odds import LogOdds

PASSAGE: Final = "passage"  # an input of the second vote
PADDING: Final = "padding"  # the input by which the second vote raises the first
PADDED: Final = "padded"  # the prefix of the second vote's weights

# Subtracted from each token's log odds, so that a passage does not grow over neutral text.
PASSAGE_TOKEN_COST: Final = 1.0

# The odds of padding rise with the square of the length. They are even at this multiple of the
# mean length of non-spam mail, and are capped because length alone proves little.
EVEN_ODDS_LENGTH: Final = 10
MAX_PADDING_ODDS: Final = 2


def compute_passage_input(odds: LogOdds, labels: Iterable[str]) -> Scores:
    """The square root of the highest sum of consecutive log odds (Kadane's maximum subarray)."""
    shift = odds.normalizer - PASSAGE_TOKEN_COST
    highest = current = 0.0
    for ratio in odds.token_ratios:
        current += ratio + shift
        if current < 0.0:
            current = 0.0
        elif current > highest:
            highest = current
    return dict.fromkeys(labels, 0.0) | {SPAM: sqrt(highest)}


def compute_padded_scores(inputs: Inputs, weights: Weights, messages: Mapping[str, int]) -> Scores:
    """The second vote: log prior + bias + sum of weight * input."""
    padded_weights = {name: weights.get(f"{PADDED} {name}", 0.0) for name in inputs}
    return {
        label: log(messages[label]) + weights.get(f"{PADDED} {BIAS} {label}", 0.0) + score
        for label, score in compute_scores(inputs, padded_weights, messages).items()
    }


def compute_padding_input(
    scores: Scores, padded_scores: Scores, voter: NaiveBayes, known_count: int
) -> Scores | None:
    """How much higher spam stands in `padded_scores` than in `scores`, or None if it does not."""
    other_total = voter.totals.total() - voter.totals[SPAM]
    mean_length = other_total / (voter.messages.total() - voter.messages[SPAM])
    padding_odds = min((known_count / (EVEN_ODDS_LENGTH * mean_length)) ** 2, MAX_PADDING_ODDS)
    gain = compute_margin(padded_scores, SPAM) + log(padding_odds) - compute_margin(scores, SPAM)
    return dict.fromkeys(scores, 0.0) | {SPAM: gain} if gain > 0 else None
