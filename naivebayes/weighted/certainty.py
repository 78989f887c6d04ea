"""When the weighted vote must not be trusted, however high its probability is.

The probability is calibrated on mail like the training mail. Other mail, such as the first
newsletter, can score as high as spam does. But a sum hides that strong evidence points both ways,
as it does in that newsletter, and in most spam does not.
"""

from collections.abc import Mapping
from math import log
from typing import Final

from naivebayes.caching import Cache
from naivebayes.voting import LITTLE_EVIDENCE, SPAM
from naivebayes.weighted.odds import Postings

# A token is strong evidence when its estimate of P(spam) is this close to 0 or to 1.
STRONG_PROBABILITY: Final = 1 / 8
# The estimate is drawn towards 1/2 as if by this many messages.
PRIOR_STRENGTH: Final = 0.1
# Spam is sure only if ham has less than this share of the strong evidence.
MAX_HAM_SHARE: Final = 0.31

# A text is in an unfamiliar language if few of its tokens are known, and few of those have recurred
# in ham. That the model has met the language in a few spams then says nothing about this text.
MIN_KNOWN_FRACTION: Final = 0.6
MIN_FRACTION_SEEN_IN_HAM: Final = 1 / 4


class SpamCheck:
    """The tests that a verdict of spam must pass to be sure. Every other label counts as ham."""

    def __init__(self, messages: Mapping[str, int]) -> None:
        self.spam_count = messages.get(SPAM, 0)
        self.ham_count = sum(messages.values()) - self.spam_count
        self._evidence = Cache(self._compute_evidence)

    def find_objection(
        self, postings: list[Postings], body: list[Postings], body_length: int
    ) -> str:
        """`postings` are of all known tokens. The body has `body_length` tokens, known or not."""
        evidence = sum(map(self._evidence.__getitem__, postings), 0j)
        for_ham, for_spam = evidence.real, evidence.imag
        if not for_spam:
            return "none of its tokens is strong evidence of spam"
        if (ham_share := for_ham / (for_ham + for_spam)) >= MAX_HAM_SHARE:
            return f"{ham_share:.0%} of the strong evidence points to ham"
        if len(body) < MIN_KNOWN_FRACTION * body_length:
            seen_in_ham = sum(each.pooled_count - each.counts.get(SPAM, 0) > 1 for each in body)
            if seen_in_ham < MIN_FRACTION_SEEN_IN_HAM * len(body):
                return LITTLE_EVIDENCE
        return ""

    def _compute_evidence(self, postings: Postings) -> complex:
        """-log(p) and -log(1 - p) for Robinson's estimate p, as one number that sums quickly."""
        in_spam = postings.counts.get(SPAM, 0)
        spam_rate = in_spam / self.spam_count
        ham_rate = (postings.pooled_count - in_spam) / self.ham_count
        # As if both labels had as few messages as the smaller: being absent from 30 spams is weak.
        sample_size = (spam_rate + ham_rate) * min(self.spam_count, self.ham_count)
        observed = spam_rate / (spam_rate + ham_rate)
        p = (PRIOR_STRENGTH / 2 + sample_size * observed) / (PRIOR_STRENGTH + sample_size)
        return complex(-log(p), -log(1 - p)) if min(p, 1 - p) < STRONG_PROBABILITY else 0j
