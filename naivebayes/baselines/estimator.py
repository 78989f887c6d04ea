"""`Predictor` as a scikit-learn estimator."""

from collections.abc import Hashable, Iterable
from email.message import Message as EmailMessage
from os import PathLike
from typing import Any, Self

from naivebayes.errors import UsageError, require_extra
from naivebayes.mail import Message, MessageLike, as_message, convert_text
from naivebayes.predictor import Predictor
from naivebayes.recipes import Recipe

with require_extra("baselines"):
    from sklearn.base import BaseEstimator, ClassifierMixin  # noqa: I001 - reported before NumPy
    from sklearn.utils.validation import check_is_fitted

    import numpy as np


class NaiveBayesClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Classifies messages or texts. As elsewhere in scikit-learn, a `str` is a text, not a path.

    `X` is a sequence, or a table with one column. For `false_positive_cost`, the positive class is
    the label "spam" or, of two other labels, the second in sorted order.
    """

    def __init__(self, recipe: str | Recipe = "default", false_positive_cost: float = 1.0) -> None:
        self.recipe = recipe
        self.false_positive_cost = false_positive_cost

    def fit(self, X: Iterable[MessageLike], y: Iterable[Hashable]) -> Self:
        messages, labels = _read_messages(X), _read_column(y, "y")
        if len(messages) != len(labels):
            raise UsageError(f"X and y differ in length: got {len(messages)} and {len(labels)}")
        classes = _find_classes(labels)
        # Predictor's labels are lower-case strings, so each class is named after its index.
        names = {label: str(index) for index, label in enumerate(classes)}
        spam_labels = [label for label in classes if str(label).lower() == "spam"]
        if spam_labels or len(classes) == 2:
            names[spam_labels[0] if spam_labels else classes[1]] = "spam"
        predictor = Predictor(recipe=self.recipe, false_positive_cost=self.false_positive_cost)
        predictor.learn_many(zip(messages, map(names.__getitem__, labels), strict=True))
        self.classes_, self.names_, self.predictor_ = classes, list(names.values()), predictor
        return self

    def predict(self, X: Iterable[MessageLike]) -> Any:
        check_is_fitted(self)
        verdicts = map(self.predictor_.classify, _read_messages(X))
        return self.classes_[[self.names_.index(verdict.label) for verdict in verdicts]]

    def predict_proba(self, X: Iterable[MessageLike]) -> Any:
        check_is_fitted(self)
        verdicts = map(self.predictor_.classify, _read_messages(X))
        rows = [[each.probabilities.get(name, 0.0) for name in self.names_] for each in verdicts]
        return np.reshape(rows, (-1, len(self.names_)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False  # this tag means a matrix of numbers
        return tags


def _read_column(values: Any, parameter: str) -> list[Any]:
    """Iterating over a DataFrame would yield its column names, so a table is unwrapped."""
    if isinstance(values, str | bytes | Message | EmailMessage) or not isinstance(values, Iterable):
        raise UsageError(f"{parameter} must be a sequence, got {values!r:.40}: put it in a list")
    if len(shape := getattr(values, "shape", ())) < 2:
        return list(values)
    if shape[1:] != (1,):
        raise UsageError(f"{parameter} must have one column, got shape {shape}: select one")
    return list(np.asarray(values)[:, 0])


def _read_messages(X: Any) -> list[Message]:
    messages = []
    for index, item in enumerate(_read_column(X, "X")):
        if not isinstance(item, str | bytes | PathLike | Message | EmailMessage):
            raise UsageError(f"X must contain texts or messages, got {item!r:.40} at index {index}")
        messages.append(convert_text(item) if isinstance(item, str) else as_message(item))
    return messages


def _find_classes(labels: list[Any]) -> Any:
    """The distinct labels, sorted, in an array that preserves their types."""
    for index, label in enumerate(labels):
        if str(label) in ("nan", "<NA>") and not isinstance(label, str):  # NumPy's and pandas'
            raise UsageError(f"y has a missing value at index {index}: drop or label that row")
    types = set(map(type, labels))
    if len(types) == 1 and types <= set(np.ScalarType):
        return np.unique(labels)
    return np.fromiter(sorted(dict.fromkeys(labels), key=str), dtype=object)
