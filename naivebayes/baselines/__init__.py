"""Published email classifiers, as baselines for naive Bayes.

Each model has `extract_features`, `fit` and `predict`. It needs an extra, so its import is lazy.
"""

from collections.abc import Sequence
from os import PathLike
from typing import Any, Final, Self

from naivebayes.errors import UsageError, require_extra
from naivebayes.mail import Message, MessageLike, as_message, read_corpus
lazy from naivebayes.baselines.counts import CountModel
lazy from naivebayes.baselines.lstm import Lstm
lazy from naivebayes.baselines.mlp import Mlp
lazy from naivebayes.baselines.svm import Svm

NAMES: Final = ("svm", "tree", "gaussian", "lstm", "mlp")

type Input = MessageLike | list[float]  # only `mlp` accepts a row of the Spambase table


class Baseline:
    """Adapts a model of features and class indices to messages and label names."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.labels: list[str] = []

    def fit(self, messages: Sequence[Input], labels: Sequence[str]) -> Self:
        """Train from scratch, discarding any earlier fit."""
        if len(messages) != len(labels):
            raise UsageError(f"lengths differ: {len(messages)} messages and {len(labels)} labels")
        indices = {label: index for index, label in enumerate(sorted(set(labels)))}
        if len(indices) < 2:
            raise UsageError(f"labels must contain at least 2 distinct values, got {list(indices)}")
        self.labels = []  # if the fit fails, the partly fitted model must not be usable
        features = list(map(self.model.extract_features, messages))
        self.model.fit(features, [indices[label] for label in labels])
        self.labels = list(indices)
        return self

    def predict(self, messages: Sequence[Input]) -> list[str]:
        if not self.labels:
            raise UsageError("this classifier is not fitted: call fit first")
        features = list(map(self.model.extract_features, messages))
        return [self.labels[index] for index in self.model.predict(features)] if features else []


def create(name: str, *, glove: str | PathLike[str] | None = None, **settings: Any) -> Baseline:
    """An unfitted classifier. Only `lstm` uses `glove`; `settings` depend on the classifier."""
    if name not in NAMES:
        raise UsageError(f"unknown classifier {name!r}: choose from {', '.join(NAMES)}")
    with require_extra("neural" if name in ("lstm", "mlp") else "baselines"):
        match name:
            case "svm":
                return Baseline(Svm(**settings))
            case "lstm":
                return Baseline(Lstm(glove, **settings))
            case "mlp":
                return Baseline(Mlp(**settings))
            case _:
                return Baseline(CountModel(name, **settings))


def load_corpus(corpus: str | PathLike[str]) -> tuple[list[Message], list[str]]:
    """A whole corpus as the two lists that `fit` takes."""
    pairs = [(as_message(entry.content), label) for entry, label in read_corpus(corpus)]
    return [message for message, _ in pairs], [label for _, label in pairs]
