"""Multinomial naive Bayes over tokens.

Which label is most probable, given a message's tokens? By Bayes' rule,

    P(label | tokens) = P(label) * P(tokens | label) / P(tokens)

P(tokens) is the same for every label, so it cannot change the winner. The naive step is to
assume that each token is drawn independently, which makes P(tokens | label) a product. A product
of hundreds of small numbers underflows to zero, so we add logarithms instead:

    score(label) = log P(label) + sum of log P(token | label)

Learning is counting, and every probability is a ratio of counts.

>>> from math import exp, isclose
>>> model = NaiveBayes(m=1)
>>> model.learn(["win", "cash", "now", "win", "prize"], "spam")
>>> model.learn(["lunch", "now"], "ham")
>>> scores = model.log_scores(["win", "lunch"])
>>> isclose(exp(scores["spam"]), 1/2 * 3/11 * 1/11)
True
>>> isclose(exp(scores["ham"]), 1/2 * 1/8 * 2/8)
True
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from math import inf, log
from typing import Final

from naivebayes.errors import UsageError
from naivebayes.weighted.odds import LogOddsScorer

# Replaces every token that training never saw. It is in the vocabulary, with a count of zero.
UNKNOWN: Final = "<UNKNOWN>"


class NaiveBayes:
    """Token counts for any number of labels, and the probabilities that follow from them."""

    def __init__(self, m: float = 1 / 1000) -> None:
        if not 0 < m < inf:
            raise UsageError(f"m must be a finite number above zero, such as 0.001, got {m}")
        self.m = m
        self.messages: Counter[str] = Counter()  # label -> number of messages
        self.counts: dict[str, Counter[str]] = {}  # label -> token -> number of occurrences
        self.totals: Counter[str] = Counter()  # label -> the sum of its token counts
        self.vocabulary = {UNKNOWN}  # V: the tokens seen under any label, and UNKNOWN

    @property
    def vocabulary_size(self) -> int:
        return len(self.vocabulary)

    # Step 1: count.

    def learn(self, tokens: Iterable[str], label: str) -> None:
        self.add_counts(Counter(_validate_tokens(tokens)), label, message_count=1)

    def add_counts(self, token_counts: Mapping[str, int], label: str, message_count: int) -> None:
        self.messages[label] += message_count
        self.counts.setdefault(label, Counter()).update(token_counts)
        self.totals[label] += sum(token_counts.values())
        self.vocabulary.update(token_counts)

    # Step 2: smooth. Without m, a single zero count would make a label's probability zero.

    def smooth_count(self, count: int) -> float:
        return count + self.m

    def smooth_total(self, total: int) -> float:
        return total + self.m * self.vocabulary_size

    def log_likelihood(self, token: str, label: str) -> float:
        """log P(token | label) = log((count + m) / (total + m * |V|))."""
        self._validate_label(label)
        if token not in self.vocabulary:
            token = UNKNOWN
        count, total = self.counts[label][token], self.totals[label]
        return log(self.smooth_count(count) / self.smooth_total(total))

    # Step 3: score.

    def log_prior(self, label: str) -> float:
        """log P(label) = log(messages with this label / all messages)."""
        self._validate_label(label)
        return log(self.messages[label] / self.messages.total())

    def log_scores(self, tokens: Iterable[str]) -> dict[str, float]:
        """log P(label) + sum of log P(token | label), for each label. The highest wins."""
        if not self.messages:
            raise UsageError("nothing has been learned yet: call learn(tokens, label) first")
        tokens = _validate_tokens(tokens)
        return {
            label: self.log_prior(label) + sum(self.log_likelihood(t, label) for t in tokens)
            for label in sorted(self.messages)
        }

    # That is the whole textbook model. What follows is for the default recipe, and for forgetting.

    def log_odds(
        self, tokens: Iterable[str], labels: Iterable[str]
    ) -> tuple[dict[str, float], int]:
        """log P(tokens | label) - log P(tokens | any other label), and the number of known tokens.

        A token that training never saw is no evidence, and is left out.
        """
        odds = LogOddsScorer(self).compute_log_odds(_validate_tokens(tokens))
        return {label: odds.by_label[label] for label in labels}, odds.known_count

    def subtract_counts(
        self, token_counts: Mapping[str, int], label: str, message_count: int
    ) -> None:
        """The inverse of `add_counts`."""
        counts = self.counts[label]
        unused = []
        for token, count in token_counts.items():
            if remainder := counts[token] - count:
                counts[token] = remainder
            else:
                counts.pop(token, None)
                unused.append(token)
        for other_counts in self.counts.values():
            unused = [token for token in unused if token not in other_counts]
        self.vocabulary.difference_update(unused)
        self.totals[label] -= sum(token_counts.values())
        self.messages[label] -= message_count
        if not self.messages[label]:
            del self.messages[label], self.counts[label], self.totals[label]

    def _validate_label(self, label: str) -> None:
        if label not in self.messages:
            raise UsageError(f"label must be one of {sorted(self.messages)}, got {label!r}")


def _validate_tokens(tokens: Iterable[str]) -> list[str]:
    if isinstance(tokens, str):  # it would be read character by character
        raise UsageError("tokens must be a list, not one string: use tokenize(text)")
    return list(tokens)
