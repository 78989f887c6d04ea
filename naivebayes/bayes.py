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
from functools import cached_property
from math import exp, inf, isclose, log
from typing import Final, Literal

from naivebayes.errors import UsageError
lazy from naivebayes import selection
lazy from naivebayes.weighted.odds import LogOddsScorer

type Scores = dict[str, float]  # label -> score

# Replaces every token that training never saw. It is in the vocabulary, with a count of zero.
UNKNOWN: Final = "<UNKNOWN>"


class NaiveBayes:
    """Token counts for any number of labels, and the probabilities that follow from them.

    With `unknown="ignore"` there is no UNKNOWN, and a token that training never saw is skipped.
    `prior` gives each label's probability, in place of its share of the messages.
    """

    is_binary = False  # whether a token counts only once in each message

    def __init__(
        self,
        m: float = 1 / 1000,
        *,
        unknown: Literal["smooth", "ignore"] = "smooth",
        prior: Mapping[str, float] | None = None,
    ) -> None:
        validate_parameters(m, unknown, prior)
        self.m, self.unknown, self.prior = m, unknown, prior
        self.messages: Counter[str] = Counter()  # label -> number of messages
        self.counts: dict[str, Counter[str]] = {}  # label -> token -> number of occurrences
        self.totals: Counter[str] = Counter()  # label -> the sum of its token counts

    # Step 1: count.

    def learn(self, tokens: Iterable[str], label: str) -> None:
        tokens = self._list_tokens(tokens)
        if label not in self.counts:
            self.counts[label] = Counter()
        self.messages[label] += 1
        self.counts[label].update(tokens)
        self.totals[label] += len(tokens)
        if "vocabulary" in vars(self):  # it is computed on first use, and kept current after that
            self.vocabulary.update(tokens)

    @cached_property
    def vocabulary(self) -> set[str]:
        """V: the tokens seen under any label, and UNKNOWN unless it is ignored."""
        return ({UNKNOWN} if self.unknown == "smooth" else set()).union(*self.counts.values())

    @property
    def vocabulary_size(self) -> int:
        return len(self.vocabulary)

    # Step 2: smooth. Without m, a single zero count would make a label's probability zero.

    def smooth_total(self, *labels: str) -> float:
        """total + m * |V|, for one label or for several together."""
        return sum(self.totals[label] for label in labels) + self.m * self.vocabulary_size

    def compute_log_likelihoods(self, tokens: Iterable[str], label: str) -> list[float]:
        """log P(token | label) = log((count + m) / (total + m * |V|)), for tokens in V."""
        self._validate_label(label)
        counts, m, smoothed_total = self.counts[label], self.m, self.smooth_total(label)
        return [log((counts.get(token, 0) + m) / smoothed_total) for token in tokens]

    def log_likelihood(self, token: str, label: str) -> float:
        """log P(token | label), or 0 for a token that is ignored."""
        return sum(self.compute_log_likelihoods(self._map_to_vocabulary([token]), label), 0.0)

    # Step 3: score.

    def log_prior(self, label: str) -> float:
        """log P(label) = log(messages with this label / all messages)."""
        self._validate_label(label)
        if self.prior is None:
            return log(self.messages[label] / self.messages.total())
        if label not in self.prior:
            raise UsageError(f"prior must include the label {label!r}, got {sorted(self.prior)}")
        return log(self.prior[label])

    def log_scores(self, tokens: Iterable[str]) -> Scores:
        """log P(label) + sum of log P(token | label), for each label. The highest wins."""
        if not self.messages:
            raise UsageError("nothing has been learned yet: call learn(tokens, label) first")
        tokens = self._map_to_vocabulary(tokens)
        return {
            label: self.log_prior(label) + sum(self.compute_log_likelihoods(tokens, label))
            for label in sorted(self.messages)
        }

    def compute_posteriors(self, tokens: Iterable[str]) -> Scores:
        """P(label | tokens), for each label."""
        return compute_probabilities(self.log_scores(tokens))

    # That is the whole textbook model. The next two methods are computed in other files.

    def rank_tokens(self, label: str, measure: str = "log_ratio") -> list[tuple[str, float]]:
        """(token, score), best first, by "log_ratio", "pmi" or "mutual_information"."""
        self._validate_label(label)
        return selection.rank_tokens(self, self.vocabulary - {UNKNOWN}, label, measure)

    def log_odds(self, tokens: Iterable[str], labels: Iterable[str]) -> tuple[Scores, int]:
        """log P(tokens | label) - log P(tokens | any other label), and the number of known tokens.

        This is what the weighted vote uses. It skips the tokens that training never saw.
        """
        scorer = LogOddsScorer(self.counts, self.totals, self.m, self.vocabulary_size)
        odds = scorer.compute_log_odds(self._list_tokens(tokens))
        return {label: odds.by_label[label] for label in labels}, len(odds.postings)

    def _list_tokens(self, tokens: Iterable[str]) -> list[str]:
        if isinstance(tokens, str):  # it would be read character by character
            raise UsageError("tokens must be a list, not one string: use tokenize(text)")
        return list(dict.fromkeys(tokens) if self.is_binary else tokens)

    def _map_to_vocabulary(self, tokens: Iterable[str]) -> list[str]:
        tokens, vocabulary = self._list_tokens(tokens), self.vocabulary
        if self.unknown == "ignore":
            return [token for token in tokens if token in vocabulary]
        return [token if token in vocabulary else UNKNOWN for token in tokens]

    def _validate_label(self, label: str) -> None:
        if label not in self.messages:
            raise UsageError(f"label must be one of {sorted(self.messages)}, got {label!r}")


def compute_probabilities(scores: Scores) -> Scores:
    """P(label) = exp(score) / sum of exp(score), which is the division by P(tokens)."""
    highest = max(scores.values())  # subtracted first, so that exp cannot underflow for all
    exponentials = {label: exp(score - highest) for label, score in scores.items()}
    total = sum(exponentials.values())
    return {label: value / total for label, value in exponentials.items()}


def validate_parameters(m: float, unknown: str, prior: Mapping[str, float] | None) -> None:
    if not 0 < m < inf:
        raise UsageError(f"m must be a finite number above zero, such as 0.001, got {m}")
    if unknown not in ("smooth", "ignore"):
        raise UsageError(f"unknown must be 'smooth' or 'ignore', got {unknown!r}")
    if prior is not None and not (
        isinstance(prior, Mapping)
        and isclose(sum(prior.values()), 1, abs_tol=0.011)  # allows for rounding, as in 3 * 0.33
        and min(prior.values()) > 0
    ):
        raise UsageError(
            f"prior must map labels to probabilities above zero that sum to 1, got {prior!r}"
        )
