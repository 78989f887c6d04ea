"""Two event models in which a token is present in a message or absent, however often it occurs.

>>> from math import exp, isclose
>>> model = BernoulliNaiveBayes(m=1)
>>> model.learn(["win", "win", "now"], "spam")
>>> model.learn(["lunch", "now"], "ham")
>>> present, absent = 2/3, (1 - 2/3) * (1 - 1/3)  # "win"; "now" and "lunch"
>>> isclose(exp(model.log_scores(["win"])["spam"]), 1/2 * present * absent)
True
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from math import fsum, log

from naivebayes.bayes import NaiveBayes, Scores


class BinaryNaiveBayes(NaiveBayes):
    """The multinomial model, with each message's repeated tokens removed."""

    is_binary = True


class BernoulliNaiveBayes(BinaryNaiveBayes):
    """Every token of the vocabulary is a coin toss, so an absent token is evidence too.

        P(token | label) = (messages with the token + m) / (messages + 2 * m)
        score(label) = log P(label) + sum over present tokens of log P(token | label)
                                    + sum over absent tokens of log(1 - P(token | label))

    A token that training never saw is ignored.
    """

    def __init__(self, m: float = 1 / 1000, *, prior: Mapping[str, float] | None = None) -> None:
        super().__init__(m, unknown="ignore", prior=prior)
        self._empty_scores: dict[tuple[str, float], float] = {}  # a cache, by label and m

    def learn(self, tokens: Iterable[str], label: str) -> None:
        super().learn(tokens, label)
        self._empty_scores.clear()

    def smooth_total(self, *labels: str) -> float:
        """messages + 2 * m, since a token has two outcomes."""
        return sum(self.messages[label] for label in labels) + 2 * self.m

    def log_scores(self, tokens: Iterable[str]) -> Scores:
        """The absent tokens are all tokens less the present ones, so only those are visited."""
        present = self._map_to_vocabulary(tokens)
        scores = super().log_scores(present)
        for label in scores:
            if (key := (label, self.m)) not in self._empty_scores:
                self._empty_scores[key] = self._sum_log_absences(self.vocabulary, label)
            scores[label] += self._empty_scores[key] - self._sum_log_absences(present, label)
        return scores

    def log_odds(self, tokens: Iterable[str], labels: Iterable[str]) -> tuple[Scores, int]:
        present, odds = self._map_to_vocabulary(tokens), {}
        for label in labels:
            self._validate_label(label)
            pooled = BernoulliNaiveBayes(self.m, prior={"label": 0.5, "rest": 0.5})
            for other, counts in self.counts.items():
                side = "label" if other == label else "rest"
                pooled.messages[side] += self.messages[other]
                pooled.counts.setdefault(side, Counter()).update(counts)
            scores = pooled.log_scores(present)
            odds[label] = scores["label"] - scores["rest"]
        return odds, len(present)

    def _sum_log_absences(self, tokens: Iterable[str], label: str) -> float:
        counts, message_count = self.counts[label], self.messages[label]
        total = self.smooth_total(label)
        return fsum(log((message_count - counts.get(t, 0) + self.m) / total) for t in tokens)
