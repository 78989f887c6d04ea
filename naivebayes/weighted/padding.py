"""The defence against padding: ordinary text that a spammer adds to outweigh the spam.

A second vote reads only what padding cannot dilute: the body's most spam-like passage, and the
voters that do not read the body. It is fitted on the same mail as the first vote. Its odds of spam
are multiplied by the odds that the message is padded, and the higher of the two votes stands.
"""

from collections.abc import Iterable
from math import log, sqrt
from typing import Final

from naivebayes.bayes import NaiveBayes
from naivebayes.voting import SPAM

# Subtracted from each token's log odds, so that a passage does not grow over neutral text.
PASSAGE_TOKEN_COST: Final = 1.0

# The odds of padding rise with the square of the length. They are even at this multiple of the
# mean length of non-spam mail, and are capped because length alone proves little.
EVEN_ODDS_LENGTH: Final = 10
MAX_PADDING_ODDS: Final = 2


def score_passage(token_ratios: Iterable[float], normalizer: float) -> float:
    """The square root of the highest sum of consecutive log odds (Kadane's maximum subarray)."""
    shift = normalizer - PASSAGE_TOKEN_COST
    highest = current = 0.0
    for ratio in token_ratios:
        current += ratio + shift
        if current < 0.0:
            current = 0.0
        elif current > highest:
            highest = current
    return sqrt(highest)


def compute_log_odds_of_padding(body: NaiveBayes, known_count: int) -> float:
    other_total = body.totals.total() - body.totals[SPAM]
    mean_length = max(other_total, 1) / (body.messages.total() - body.messages[SPAM])
    return log(min((known_count / (EVEN_ODDS_LENGTH * mean_length)) ** 2, MAX_PADDING_ODDS))
