"""A table -> a message for each row: which column is the label, and which is the text."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Final

from naivebayes.errors import SourceError
from naivebayes.mail.entry import Entry, TableOptions, convert_text, log_skipped, logger
from naivebayes.mail.labels import (
    BOOLEAN_VALUES,
    KNOWN_LABELS,
    SPAM_AND_HAM,
    map_values_to_labels,
    parse_label,
)
from naivebayes.mail.parsing.charsets import normalize_newlines
from naivebayes.mail.parsing.headers import extract_addresses
from naivebayes.mail.parsing.message import MAX_MESSAGE_BYTES, TOO_LARGE
from naivebayes.mail.tables.rows import SAMPLE_ROW_COUNT, normalize_column_name, read_rows

LABEL_NAME: Final = re.compile(
    r"(e?mail |message |is ?)?(labels?|class|category|target|type|spam|ham)( num)?"
    r"|spam (or )?ham|ham (or )?spam|not spam"
)
TEXT_NAME: Final = re.compile(r"(e?mail |message |sms )?(text|body|message|msg|content|sms)")
FIELD_NAMES: Final = (("subject",), ("from", "sender"), ("to", "recipient", "recipients"))

_WORD: Final = re.compile(r"[^\W\d_]{2}")
_MAX_LISTED_COLUMNS: Final = 8


def is_column_name(name: str) -> bool:
    return bool(LABEL_NAME.fullmatch(name) or TEXT_NAME.fullmatch(name))


def read_table(
    source: str, text: str, options: TableOptions, *, requires_labels: bool = False
) -> Iterator[tuple[Entry, str | None]]:
    """Each row's message and its label, which is None where the row has no valid one."""
    chosen_names = {normalize_column_name(str(column)) for column in options[:2] if column}
    names, rows = read_rows(
        source,
        normalize_newlines(text),
        lambda name: name in chosen_names or is_column_name(name),
        allow_one_column=not requires_labels,
    )
    if not rows:
        return
    samples = [[row.get_cell(i) for row in rows[:SAMPLE_ROW_COUNT]] for i in range(len(names))]
    label_index, text_index = _select_columns(names, samples, options, requires_labels)
    subject_index, sender_index, recipients_index = (
        next((i for i, name in enumerate(names) if name in aliases and i != text_index), None)
        for aliases in FIELD_NAMES
    )
    values = [parse_label(row.get_cell(label_index)) for row in rows]
    labels = {} if label_index is None else _interpret_labels(values, names[label_index])
    booleans = sorted(value for value, label in labels.items() if value != label)
    if requires_labels and booleans:
        meanings = " and ".join(f"{value} as {labels[value]}" for value in reversed(booleans))
        logger.info("in %r, %s", source, meanings.replace(" as ", " is read as ", 1))
    # Unquoted commas split the text over the unnamed columns after it.
    is_text_split = (label_index is None or label_index < text_index) and not any(
        names[i] or (not names[text_index] and all(samples[i]))
        for i in range(text_index + 1, len(names))
    )
    for row, value in zip(rows, values, strict=True):
        body = ", ".join(row.cells[text_index:]) if is_text_split else row.get_cell(text_index)
        if len(body) > MAX_MESSAGE_BYTES:
            log_skipped(f"{source}#{row.number}", TOO_LARGE)
            continue
        message = convert_text(
            body,
            subject=row.get_cell(subject_index),
            sender="".join(extract_addresses(row.get_cell(sender_index))[:1]),
            recipients=extract_addresses(row.get_cell(recipients_index)),
        )
        yield Entry(f"{source}#{row.number}", message, mailbox=source), labels.get(value)


def _select_columns(
    names: list[str], samples: list[list[str]], options: TableOptions, requires_labels: bool
) -> tuple[int | None, int]:
    """The index of the label column, which may be None unless it is required, and of the text."""
    if len(names) > 2 and not any(_WORD.search(cell) for cells in samples for cell in cells):
        raise SourceError("it contains only numbers, which only the mlp baseline can compare on")
    label_indexes = _find_label_columns(names, samples)
    if requires_labels or options.label_column is not None:
        label_indexes = [_select_column("label", options.label_column, names, label_indexes)]
    text_indexes = _find_text_columns(names, samples, label_indexes)
    if not requires_labels and not any(_is_mostly(_WORD.search, samples[i]) for i in text_indexes):
        # Repeated texts look like labels.
        unnamed_labels = [i for i in label_indexes if not LABEL_NAME.fullmatch(names[i])]
        repeated_texts = [i for i in unnamed_labels if _is_mostly(_has_space, samples[i])]
        text_indexes = repeated_texts or text_indexes or unnamed_labels
    text_index = _select_column("text", options.text_column, names, text_indexes)
    if text_index in label_indexes and (requires_labels or options.label_column is not None):
        raise SourceError("`label_column` and `text_column` must be different columns")
    label_indexes = [index for index in label_indexes if index != text_index]
    return label_indexes[0] if len(label_indexes) == 1 else None, text_index


def _select_column(role: str, chosen: str | None, names: list[str], candidates: list[int]) -> int:
    def format_columns(indexes: Sequence[int]) -> str:
        listed = [repr(names[i][:30]) if names[i] else str(i + 1) for i in indexes]
        return ", ".join(
            listed[:_MAX_LISTED_COLUMNS] + ["..."] * (len(listed) > _MAX_LISTED_COLUMNS)
        )

    all_columns = format_columns(range(len(names)))
    if chosen is not None:
        chosen_name = normalize_column_name(str(chosen))
        candidates = [index for index, name in enumerate(names) if name == chosen_name]
        if not candidates and chosen_name.isdecimal() and 1 <= int(chosen_name) <= len(names):
            return int(chosen_name) - 1
        if not candidates:
            raise SourceError(
                f"it has no column {chosen!r}: `{role}_column` must be one of {all_columns}"
            )
    if len(candidates) == 1:
        return candidates[0]
    cause = f"no column looks like the {role} (it has {all_columns})"
    if candidates:
        cause = f"columns {format_columns(candidates)} could each be the {role}"
    raise SourceError(f"{cause}: choose one, by name or number, with `{role}_column`")


def _is_mostly(predicate: Callable[[str], object], cells: list[str]) -> bool:
    return 2 * sum(1 for cell in cells if predicate(cell)) > len(cells)


def _has_space(cell: str) -> bool:
    return " " in cell


def _find_label_columns(names: list[str], samples: list[list[str]]) -> list[int]:
    """The columns with a label's name; else of spam and ham; else of booleans; else of classes."""
    values = [[parse_label(cell) for cell in cells] for cells in samples]
    spam_or_ham, boolean = (
        [index for index, cells in enumerate(values) if _is_mostly(labels.__contains__, cells)]
        for labels in (SPAM_AND_HAM, BOOLEAN_VALUES)
    )
    categorical = [
        index
        for index, cells in enumerate(values)
        if _is_mostly(bool, cells) and 2 * len(set(cells)) <= len(cells)
    ]
    named = [index for index, name in enumerate(names) if LABEL_NAME.fullmatch(name)]
    if len(named) == 2:
        first, second = (values[index] for index in named)
        if len(set(zip(first, second, strict=True))) == len(set(first)) == len(set(second)):
            return [min(named, key=boolean.__contains__)]  # one label, as a word and as a number
    return named or spam_or_ham or boolean or categorical


def _find_text_columns(
    names: list[str], samples: list[list[str]], label_indexes: list[int]
) -> list[int]:
    """The columns with a text's name; else of prose; else of words; else whichever remain."""
    field_names = {name for aliases in FIELD_NAMES for name in aliases}
    remaining = [index for index in range(len(names)) if index not in label_indexes]
    named = [index for index in remaining if TEXT_NAME.fullmatch(names[index])]
    others = [index for index in remaining if names[index] not in field_names]
    words = [index for index in others if _is_mostly(_WORD.search, samples[index])]
    prose = [index for index in words if _is_mostly(_has_space, samples[index])]
    subject = [index for index, name in enumerate(names) if name == "subject"]
    return named or prose or words or subject or others


def _interpret_labels(values: list[str], column_name: str) -> dict[str, str]:
    """The label for each value of the label column. A value that is not a key is invalid."""
    counts = Counter(filter(None, values))
    unknown = counts.keys() - KNOWN_LABELS
    # Among spam and ham, a value that occurs once is a total, a note or a wrongly split row.
    is_noise = 2 * len(unknown) < counts.total() and all(counts[value] == 1 for value in unknown)
    is_third_class = "2" in unknown and "spam" not in column_name
    valid_values = counts.keys() - unknown if is_noise and not is_third_class else counts.keys()
    return map_values_to_labels(valid_values, column_name in ("ham", "is ham", "not spam"))
