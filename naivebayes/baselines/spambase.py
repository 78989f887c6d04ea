"""The 57 features of UCI's Spambase, computed from a message or read from its table."""

import re
from collections import Counter
from collections.abc import Iterator
from math import inf
from os import PathLike
from pathlib import Path
from typing import Final

from naivebayes.errors import SourceError, UsageError
from naivebayes.mail import Entry, Message, MessageLike, as_message, read_corpus
from naivebayes.mail.labels import KNOWN_LABELS, map_values_to_labels, parse_label
from naivebayes.mail.parsing.charsets import decode_text, normalize_newlines
from naivebayes.mail.sources.files import CHUNK_SIZE
from naivebayes.mail.tables.reader import LABEL_NAME
from naivebayes.mail.tables.rows import read_rows

# Spambase defines its columns by these, in this order. Some are specific to its source mail.
WORDS: Final = re.findall(
    r"\w+",
    """make address all 3d our over remove internet order mail receive will people report addresses
    free business email you credit your font 000 money hp hpl george 650 lab labs telnet 857 data
    415 85 technology 1999 parts pm direct cs meeting original project re edu table conference""",
)
CHARACTERS: Final = ";([!$#"
COLUMNS: Final = (
    *(f"word freq {word}" for word in WORDS),
    *(f"char freq {character}" for character in CHARACTERS),
    *(f"capital run length {kind}" for kind in ("average", "longest", "total")),
)
FEATURE_COUNT: Final = len(COLUMNS)
LABELS: Final = map_values_to_labels(KNOWN_LABELS)
ROW_FORMAT: Final = f"a row has {FEATURE_COUNT} numbers, then 1 for spam or 0 for ham"


class TableRow(Message):
    """A row of the table, as a message whose body is its numbers."""


def extract_features(message: MessageLike | list[float]) -> list[float]:
    """Each word's and character's percentage, then the mean, longest and total run of capitals.

    A row of the table is those features already.
    """
    if isinstance(message, TableRow):
        return list(map(float, message.body.split()))
    if isinstance(message, list):
        in_range = (isinstance(value, int | float) and 0 <= value < inf for value in message)
        if len(message) != FEATURE_COUNT or not all(in_range):
            raise UsageError(f"expected {FEATURE_COUNT} numbers, finite and none below 0")
        return message
    message = as_message(message)
    text = f"{message.subject}\n{message.body}"
    words = Counter(re.findall(r"[^\W_]+", text.lower()))
    total = words.total() or 1
    runs = [len(run) for run in re.findall("[A-Z]+", text)] or [1]  # the table's lowest value
    return [
        *(100 * words[word] / total for word in WORDS),
        *(100 * text.count(character) / len(text) for character in CHARACTERS),
        *(sum(runs) / len(runs), max(runs), sum(runs)),
    ]


def read_spambase(path: str | PathLike[str]) -> tuple[list[list[float]], list[str]]:
    """The rows of features and their labels, "spam" or "ham"."""
    try:
        text = normalize_newlines(decode_text(Path(path).read_bytes()))
        names, table = read_rows(str(path), text, is_name=lambda name: "freq" in name)
    except OSError as error:
        raise SourceError(f"cannot read {path}: {error.strerror}; pass spambase.data") from error
    except SourceError as error:
        raise SourceError(f"{path} has no rows like Spambase's: {ROW_FORMAT}") from error
    columns, label_index = _find_columns(names)
    rows, labels = [], []
    for row in table:
        try:
            rows.append(extract_features([_parse_number(row.get_cell(index)) for index in columns]))
            # The last two are counts, so 1.028 there is 1,028 misread.
            if not all(count.is_integer() for count in rows[-1][-2:]):
                raise ValueError("a count has a thousands separator or a fraction")
            if (label := parse_label(row.get_cell(label_index))) not in LABELS:
                raise ValueError(f"its label is {label!r}")
        except ValueError as error:
            raise SourceError(f"{path}, row {row.number}: {error}; {ROW_FORMAT}") from None
        labels.append(str(LABELS[label]))
    return rows, labels


def read_mail_or_table(path: str, **table_options: str | None) -> Iterator[tuple[Entry, str]]:
    """Like `read_corpus`, but this also takes a table of features."""
    if not _is_feature_table(Path(path)):
        return read_corpus(path, **table_options)
    return (
        (Entry(f"{path}#{number}", TableRow(body=" ".join(map(str, row)))), label)
        for number, (row, label) in enumerate(zip(*read_spambase(path), strict=True), start=1)
    )


def _is_feature_table(path: Path) -> bool:
    """Whether the file starts with UCI's column names, or mostly with digits."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = decode_text(file.read(CHUNK_SIZE))
    digits, letters = sum(map(str.isdigit, head)), sum(map(str.isalpha, head))
    return digits > 3 * letters or bool(re.search("word.freq.make", head, re.IGNORECASE))


def _find_columns(names: list[str]) -> tuple[list[int], int]:
    """Indices of the features and the label: by UCI's names if all are present, else by order."""
    if not set(COLUMNS) <= set(names):
        return list(range(len(names) - 1)), len(names) - 1
    columns = list(map(names.index, COLUMNS))
    named = (i for i, name in enumerate(names) if name == "result" or LABEL_NAME.fullmatch(name))
    return columns, next(named, max(columns) + 1)


def _parse_number(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        raise ValueError(f"{cell[:20]!r} is not a number") from None
