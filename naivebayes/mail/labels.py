"""Numbers, booleans and the cells of a label column -> labels."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterable
from typing import Any, Final

from naivebayes.errors import UsageError
from naivebayes.mail.entry import normalize_label

TRUE_VALUES: Final = frozenset({"1", "true", "yes"})
FALSE_VALUES: Final = frozenset({"0", "false", "no"})
BOOLEAN_VALUES: Final = TRUE_VALUES | FALSE_VALUES
SPAM_AND_HAM: Final = frozenset({"spam", "ham"})
KNOWN_LABELS: Final = BOOLEAN_VALUES | SPAM_AND_HAM
# Memory grows with the square of the label count, and more is usually a table's wrong column.
MAX_LABELS: Final = 200

_MAX_KNOWN_LABEL_LENGTH: Final = 30
_INTEGER: Final = re.compile(r"(-?\d+)(?:[.,]0+)?(?:e\+0+)?")


class BooleanLabel(str):
    """The label spam or ham, read from the boolean `value`, which another model may keep as is."""

    value: str


def parse_label(cell: str) -> str:
    """`cell` in lower case. A known label gets its usual spelling: `Spam.` is spam, `1.0` is 1."""
    if len(cell) <= _MAX_KNOWN_LABEL_LENGTH:
        value = unicodedata.normalize("NFKC", cell).strip().rstrip(".").lower()
        if integer := _INTEGER.fullmatch(value):
            return integer[1]
        if value in KNOWN_LABELS:
            return value
    return unicodedata.normalize("NFC", cell.lower())


def map_values_to_labels(values: Collection[str], is_true_ham: bool = False) -> dict[str, str]:
    """Each distinct value's label. Booleans mean spam and ham, unless there are other classes."""
    labels = {value: value for value in values}
    if labels.keys() <= KNOWN_LABELS:
        for value in BOOLEAN_VALUES.intersection(values):
            label = BooleanLabel("ham" if (value in TRUE_VALUES) == is_true_ham else "spam")
            label.value, labels[value] = value, label
    return labels


class LabelResolver:
    """Gives each label the meaning that it has for a model with `known_labels`.

    A boolean means spam or ham if the model has one of those labels and no boolean label, and
    otherwise means itself. For an empty model, the first boolean decides for all the others.
    """

    def __init__(self, known_labels: Iterable[str]) -> None:
        self.labels = set(known_labels)
        is_spam_filter = bool(self.labels & SPAM_AND_HAM) and not self.labels & BOOLEAN_VALUES
        self.maps_booleans = is_spam_filter if self.labels else None

    def resolve_label(self, label: object, index: int) -> str:
        is_mapped = isinstance(label, BooleanLabel)
        if isinstance(label, BooleanLabel):
            value = label.value
        elif (value := normalize_label(_format_value(label, index))) not in self.labels:
            value = parse_label(value)
        if value in BOOLEAN_VALUES:
            if self.maps_booleans is None:
                self.maps_booleans = is_mapped
            if self.maps_booleans:
                value = str(label if is_mapped else map_values_to_labels([value])[value])
        if value not in self.labels:
            self.labels.add(value)
            validate_label_count(len(self.labels))
        return value


def validate_label_count(count: int) -> None:
    if count > MAX_LABELS:
        raise UsageError(f"expected at most {MAX_LABELS} distinct labels, got at least {count:,}")


def normalize_labels(values: Iterable[object]) -> list[str]:
    """The labels for a list, array or Series of strings, numbers or booleans, as in a CSV column.

    1 and True mean spam, and 0 and False mean ham, unless there are other classes.
    """
    return list(map(str, convert_values(values)))


def convert_values(values: Iterable[object]) -> list[str]:
    """Like `normalize_labels`, but each boolean becomes a `BooleanLabel`."""
    is_sequence = isinstance(values, Iterable) and not isinstance(values, str | bytes | dict | set)
    if not is_sequence or getattr(values, "ndim", 1) != 1:
        raise UsageError(f"labels must be a one-dimensional sequence, got {type(values).__name__}")
    cells = [_format_value(value, index) for index, value in enumerate(values)]
    parsed = {cell: parse_label(normalize_label(cell)) for cell in set(cells)}
    labels = map_values_to_labels(set(parsed.values()))
    validate_label_count(len(labels))
    return [labels[parsed[cell]] for cell in cells]


def _format_value(value: Any, index: int) -> str:
    if getattr(value, "ndim", None) == 0:  # a scalar of NumPy or PyTorch
        value = value.item()
    if isinstance(value, float) and math.isfinite(value):
        return str(int(value) if value.is_integer() else value)
    if isinstance(value, int):
        return str(value if isinstance(value, bool) else int(value))
    if isinstance(value, str) and value.strip():
        return value
    raise UsageError(
        f"the label at index {index} is missing or invalid: "
        f"expected a string, a number or a boolean, got {value!r:.50}"
    )
