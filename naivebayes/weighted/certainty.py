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

# A token is strong evidence for a label by as far as its P(other label) is below this.
STRONG_PROBABILITY: Final = 1 / 8
# That estimate is drawn towards 1/2 as if by this many messages.
PRIOR_STRENGTH: Final = 0.05
# A header has far fewer tokens than a body, so each of the sender's counts for more.
VOTER_WEIGHTS: Final = frozendict(sender=4)
# Spam is sure only if ham has less than this share of the strong evidence.
MAX_HAM_SHARE: Final = 0.31

# A text is in an unfamiliar language if few of its tokens are known, and few of those have recurred
# in ham. That the model has met the language in a few spams then says nothing about this text.
MIN_KNOWN_FRACTION: Final = 0.6
MIN_FRACTION_SEEN_IN_HAM: Final = 1 / 4

# With fewer known tokens than this, another label is sure only if they are half of the body.
FEW_KNOWN_TOKENS: Final = 20


class SpamCheck:
    """The tests that a verdict of spam must pass to be sure. Every other label counts as ham."""

    def __init__(self, messages: Mapping[str, int]) -> None:
        self.spam_count = messages.get(SPAM, 0)
        self.ham_count = sum(messages.values()) - self.spam_count
        self._evidence = Cache(self._compute_evidence)

    def find_objection(
        self, postings: Mapping[str, list[Postings]], body: list[Postings], body_length: int
    ) -> str:
        """`postings` are by voter. The body has `body_length` tokens, known or not."""
        evidence = sum(
            VOTER_WEIGHTS.get(voter, 1) * sum(map(self._evidence.__getitem__, known), 0j)
            for voter, known in postings.items()
        )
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
        """For ham and for spam, from Robinson's estimate p, as one number that sums quickly."""
        in_spam = postings.counts.get(SPAM, 0)
        spam_rate = in_spam / self.spam_count
        ham_rate = (postings.pooled_count - in_spam) / self.ham_count
        # As if both labels had as few messages as the smaller: being absent from 30 spams is weak.
        sample_size = (spam_rate + ham_rate) * min(self.spam_count, self.ham_count)
        observed = spam_rate / (spam_rate + ham_rate)
        p = (PRIOR_STRENGTH / 2 + sample_size * observed) / (PRIOR_STRENGTH + sample_size)
        for_ham, for_spam = (max(log(STRONG_PROBABILITY / other), 0) for other in (p, 1 - p))
        return complex(for_ham, for_spam)
