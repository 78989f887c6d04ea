"""A table -> a message for each row: which column is the label, and which is the text."""

import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Final

from naivebayes.errors import SourceError, UsageError
from naivebayes.mail import labels
from naivebayes.mail.entry import Entry, TableOptions, convert_text, log_skipped, logger
from naivebayes.mail.parsing.charsets import decode_text, normalize_newlines
from naivebayes.mail.parsing.headers import extract_addresses
from naivebayes.mail.parsing.message import MAX_MESSAGE_BYTES, TOO_LARGE
from naivebayes.mail.tables.rows import (
    SAMPLE_ROW_COUNT,
    Row,
    is_categorical,
    normalize_column_name,
    read_rows,
    starts_as_table,
)

HAM_NAME: Final = re.compile(r"(is ?)?(ham|legit|legitimate|no[nt] ?spam)")  # where true is ham
LABEL_NAME: Final = re.compile(
    r"(e?mail |message |is ?)?(labels?|class|category|target|type|spam)( num)?"
    rf"|spam (or )?ham|ham (or )?spam|{HAM_NAME.pattern}"
)
TEXT_NAME: Final = re.compile(r"(e?mail |message |sms )?(text|body|message|msg|content|sms)")
FIELD_NAMES: Final = (("subject",), ("from", "sender"), ("to", "recipient", "recipients"))
# What R, pandas, spreadsheets and databases write for a missing value.
MISSING_VALUES: Final = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n", "?", "-"})

_WORD: Final = re.compile(r"[^\W\d_]{2}")
_NUMBER_OR_BOOLEAN: Final = re.compile(r"-?[\d.]+|true|false")
# Windows-1252 decodes any bytes, but in its text a UTF-8 sequence or a non-ASCII run is rare.
_NOT_WINDOWS_1252: Final = re.compile(
    rb"(?:[\x80-\xff][0-9@-~]?){4,}|[\xc2-\xef][\x80-\xbf]{2}|[\xc2-\xc5][\x80-\xbf]"
)


def is_column_name(name: str) -> bool:
    return bool(LABEL_NAME.fullmatch(name) or TEXT_NAME.fullmatch(name))


def is_table_head(head: bytes) -> bool:
    return starts_as_table(normalize_newlines(decode_text(head)), is_column_name)


def read_table(
    source: str, data: bytes, options: TableOptions, *, requires_labels: bool = False
) -> Iterator[tuple[Entry, str | None]]:
    """Each row's message and its label, which is None where the row has no valid one."""
    chosen_names = {normalize_column_name(str(column)) for column in options[:2] if column}
    names, rows = read_rows(
        source,
        normalize_newlines(_decode_table(source, data, options.encoding)),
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
    values = [labels.parse_label(row.get_cell(label_index)) for row in rows]
    label_name = "" if label_index is None else names[label_index]
    label_by_value = _interpret_values(values, label_name)
    if requires_labels:
        _validate_labels(source, label_by_value, label_name, options.label_column is not None)
    if requires_labels and text_index < (label_index or 0):
        _validate_widths(names, rows, label_index)
    # Unquoted commas split the text over the unnamed columns after it.
    is_text_split = (label_index or 0) <= text_index and not any(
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
        yield Entry(f"{source}#{row.number}", message, mailbox=source), label_by_value.get(value)


def _validate_widths(names: list[str], rows: list[Row], label_index: int | None) -> None:
    """An unquoted comma in a text would move a part of it into the label column after it."""
    width = max((index + 1 for index, name in enumerate(names) if name), default=len(names))
    for row in rows:
        if any(row.cells[width:]) and row.get_cell(label_index).lower() not in labels.KNOWN_LABELS:
            raise SourceError(f"row {row.number} has more cells than the header: quote its text")


def _decode_table(source: str, data: bytes, encoding: str | None) -> str:
    try:
        text = data.decode(encoding, "replace") if encoding else decode_text(data)
    except LookupError, ValueError:
        raise UsageError(f"`encoding` must name a text encoding, got {encoding!r}") from None
    if text.count("\0", 0, 1024) > len(text[:1024]) // 50:
        raise SourceError("it is binary data: save a table as CSV, or name its `encoding`")
    non_ascii_count = len(text) - len(text.encode("ascii", "ignore"))
    if not encoding and len(text) == len(data):  # so each byte was read as one character
        if 4 * sum(map(len, _NOT_WINDOWS_1252.findall(data))) > non_ascii_count:
            raise SourceError(
                "it is neither valid UTF-8 nor Windows-1252: name its `encoding`, "
                "such as gbk or cp1251, or utf-8 to replace a few invalid bytes"
            )
    elif encoding and (invalid_count := text.count("\ufffd")):
        if invalid_count > max(1, non_ascii_count // 10):
            raise SourceError(f"{invalid_count} characters are not {encoding}: check `encoding`")
        logger.warning("in %r, invalid characters were replaced: %d", source, invalid_count)
    return text.removeprefix("\ufeff")


def _select_columns(
    names: list[str], samples: list[list[str]], options: TableOptions, requires_labels: bool
) -> tuple[int | None, int]:
    """The index of the label column, which may be None unless it is required, and of the text."""
    if len(names) > 2 and not any(_WORD.search(cell) for cells in samples for cell in cells):
        raise SourceError("it has no text, only numbers, which only the mlp baseline can use")
    unreserved = [i for i, name in enumerate(names) if not any(name in a for a in FIELD_NAMES)]
    label_indexes = _find_label_columns(names, samples, unreserved)
    if requires_labels := requires_labels or options.label_column is not None:
        label_indexes = [_select_column("label", options.label_column, names, label_indexes)]
    texts = [i for i in unreserved if not _is_mostly(_NUMBER_OR_BOOLEAN.fullmatch, samples[i])]
    others = [index for index in texts if index not in label_indexes and any(samples[index])]
    named = [index for index in others if TEXT_NAME.fullmatch(names[index])]
    words = [index for index in others if _is_mostly(_WORD.search, samples[index])]
    prose = [index for index in words if _is_mostly(lambda cell: " " in cell, samples[index])]
    subject = [index for index, name in enumerate(names) if name == "subject"]
    candidates = named or prose or words or subject or others
    if not candidates and not requires_labels:  # repeated texts look like labels
        candidates = texts
    text_index = _select_column("text", options.text_column, names, candidates)
    if requires_labels and text_index in label_indexes:
        raise SourceError("`label_column` and `text_column` must be different columns")
    label_indexes = [index for index in label_indexes if index != text_index]
    return label_indexes[0] if len(label_indexes) == 1 else None, text_index


def _find_label_columns(
    names: list[str], samples: list[list[str]], indexes: list[int]
) -> list[int]:
    """The columns of spam and ham or with a label's name; else those whose values recur."""
    values = {i: list(map(labels.parse_label, samples[i])) for i in indexes}
    spam_or_ham = [i for i in indexes if _is_mostly(labels.SPAM_AND_HAM.__contains__, values[i])]
    boolean = [i for i in indexes if _is_mostly(labels.BOOLEAN_VALUES.__contains__, values[i])]
    found = [i for i in indexes if i in spam_or_ham or LABEL_NAME.fullmatch(names[i])]
    # These two names are as likely to describe something else, such as the medium.
    if not spam_or_ham and all(names[i].endswith(("type", "category")) for i in found):
        found += [
            i
            for i in indexes
            if (i in boolean or (is_categorical(values[i]) and len(set(values[i]) - {""}) > 1))
            and not (i in found or TEXT_NAME.fullmatch(names[i]))
            and not _is_mostly(lambda cell: cell.count(" ") > 1, values[i])  # repeated texts
        ]
    columns = [values[index] for index in found]
    if {len(set(column)) for column in columns} == {len(set(zip(*columns, strict=True)))}:
        # Equivalent columns, such as one label as a word and as a number.
        return [min(found, key=lambda index: (index not in spam_or_ham, index in boolean))]
    return found


def _select_column(role: str, chosen: str | None, names: list[str], candidates: list[int]) -> int:
    def format_columns(indexes: Sequence[int]) -> str:
        listed = ", ".join(repr(names[i][:30]) if names[i] else str(i + 1) for i in indexes)
        return textwrap.shorten(listed, 200, placeholder=" ...")

    cause = f"no column looks like the {role}"
    if chosen is not None:
        name, cause = normalize_column_name(str(chosen)), f"it has no column {chosen!r}"
        numbered = [index for index in range(len(names)) if str(index + 1) == name]
        candidates = [index for index in range(len(names)) if names[index] == name] or numbered
    if len(candidates) == 1:
        return candidates[0]
    cause += f" (it has {format_columns(range(len(names)))})"
    if candidates:
        cause = f"columns {format_columns(candidates)} could each be the {role}"
    raise SourceError(f"{cause}: choose one, by name or number, with `{role}_column`")


def _is_mostly(predicate: Callable[[str], object], cells: list[str]) -> bool:
    return 2 * sum(1 for cell in cells if predicate(cell)) > len(cells)


def _interpret_values(values: list[str], column_name: str) -> dict[str, str]:
    """The label for each value of the label column. A value that is not a key is invalid."""
    values = [value for value in values if value not in MISSING_VALUES]
    if _is_mostly(_NUMBER_OR_BOOLEAN.fullmatch, values):  # then any other word is a note
        values = [v for v in values if v in labels.KNOWN_LABELS or _NUMBER_OR_BOOLEAN.fullmatch(v)]
    counts = Counter(values)
    unknown = counts.keys() - labels.KNOWN_LABELS
    # Among spam and ham, a value that occurs once is a total, a note or a wrongly split row.
    is_noise = 2 * len(unknown) < len(values) and all(counts[v] == 1 for v in unknown - {"none"})
    is_third_class = "2" in unknown and "spam" not in column_name
    valid_values = counts.keys() - unknown if is_noise and not is_third_class else counts.keys()
    return labels.map_values_to_labels(valid_values, bool(HAM_NAME.fullmatch(column_name)))


def _validate_labels(
    source: str, label_by_value: dict[str, str], name: str, is_chosen: bool
) -> None:
    """Refuse a column `name` that has too many labels, or booleans whose meaning is unknown."""
    if len(label_by_value) > labels.MAX_LABELS:
        raise SourceError(
            f"its label column has {len(label_by_value):,} distinct values, past the limit of "
            f"{labels.MAX_LABELS} labels: choose another with `label_column`"
        )
    meanings = [f"{v} as {label}" for v, label in label_by_value.items() if v != label]
    is_predicate = name.startswith(("is", "no"))
    if meanings and name and not LABEL_NAME.fullmatch(name) and (is_predicate or not is_chosen):
        raise SourceError(
            f"the name of column {name!r} does not say whether 1 or true is spam: rename it to "
            "is_spam or is_ham" + ("" if is_predicate else ", or pass `label_column` to mean spam")
        )
    if meanings:
        summary = " and ".join(sorted(meanings, reverse=True)).replace(" as ", " is read as ", 1)
        logger.info("in %r, %s", source, summary)
