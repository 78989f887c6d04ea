"""The text of a CSV, TSV or JSON Lines table -> its column names and its rows."""

import csv
import io
import json
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import dropwhile, islice
from typing import Any, Final, NamedTuple

from naivebayes.errors import SourceError, UsageError
from naivebayes.mail.entry import log_skipped, logger
from naivebayes.mail.labels import BOOLEAN_VALUES, KNOWN_LABELS, SPAM_AND_HAM, parse_label
from naivebayes.mail.parsing.charsets import decode_text, normalize_newlines

DELIMITERS: Final = "\t,;|"
MAX_HEADER_ROW: Final = 20  # titles and the header are within this many rows
SAMPLE_ROW_COUNT: Final = 1000  # enough to infer what a column contains
MAX_UNNAMED_COLUMNS: Final = 100  # more are a long text with unquoted commas
MAX_JSON_KEYS: Final = 1000

_NO_DELIMITER: Final = "\x1f"  # for a table of one column
_CODE_FENCE: Final = re.compile(r"```\w*(?=\n)")
_QUOTED_CELL: Final = re.compile(r'"((?:[^"]|"")*+)"')
_JSON_OBJECT_START: Final = re.compile(r'\s*\{\s*"(?:[^"\\\n]|\\.)*+"\s*:')
_JSON_ARRAY_START: Final = re.compile(r'\s*\[\s*\{\s*"')

type NamePredicate = Callable[[str], bool]  # whether a normalized cell is a known column name


class Row(NamedTuple):
    number: int  # from 1, as a spreadsheet or an editor shows it
    cells: list[str]  # without the empty cells at the end

    def get_cell(self, index: int | None) -> str:
        return self.cells[index] if index is not None and index < len(self.cells) else ""


def decode_table(data: bytes, encoding: str | None) -> str:
    try:
        return data.decode(encoding).removeprefix("\ufeff") if encoding else decode_text(data)
    except LookupError:
        raise UsageError(f"`encoding` must name a text encoding, got {encoding!r}") from None
    except UnicodeError as error:
        raise SourceError(f"{error}: check `encoding`") from None


def read_rows(
    source: str, text: str, is_name: NamePredicate, *, allow_one_column: bool = False
) -> tuple[list[str], list[Row]]:
    """A name for each column ("" if it has none), and the rows below the titles and the header."""
    if text[:1024].count("\0") > len(text[:1024]) // 50:
        raise SourceError("it is not a directory, archive, mailbox or text: save a table as CSV")
    text = _remove_code_fence(text)
    if _JSON_ARRAY_START.match(text):
        raise SourceError("it is a JSON array: save it as JSON Lines, with one object on each line")
    if _JSON_OBJECT_START.match(text) or source.lower().endswith((".jsonl", ".ndjson")):
        return _read_json_lines(text)
    csv.field_size_limit(max(csv.field_size_limit(), min(len(text), 2**31 - 1)))
    delimiter, sample = _detect_delimiter(text)
    if allow_one_column and _has_one_column(sample, is_name):
        delimiter = _NO_DELIMITER
    rows = _make_rows(enumerate(_split_cells(text, delimiter), start=1))
    start, has_header = _find_data_start(rows, is_name)
    header = rows[start - 1].cells if has_header else []
    for title in rows[: start - has_header]:
        log_skipped(f"{source}#{title.number}", "title row", level=logging.INFO)
    if header and not _count_names(header, is_name):
        logger.info("in %r, row %d is read as the header", source, rows[start - 1].number)
    rows = [row for row in rows[start:] if row.cells != header]  # joined files repeat the header
    if not allow_one_column and not any(len(row.cells) > 1 for row in rows):
        raise SourceError(
            "a table needs a label and a text in each row, separated by a comma or a tab"
        )
    names = [normalize_column_name(cell) for cell in header]
    width = max((len(row.cells) for row in rows[:SAMPLE_ROW_COUNT]), default=0)
    return names + [""] * (min(width, MAX_UNNAMED_COLUMNS) - len(names)), rows


def looks_like_table(head: str, is_name: NamePredicate) -> bool:
    """Whether the start of a file with no table suffix is a table, rather than a message's text."""
    head = normalize_newlines(head)
    if _JSON_OBJECT_START.match(head):
        lines = filter(str.strip, head.split("\n"))
        return all(map(_JSON_OBJECT_START.match, islice(lines, 2)))
    _, sample = _detect_delimiter(head)
    rows = list(dropwhile(lambda cells: len(cells) < 2, sample))
    if len(rows) < 2 or len(sample) - len(rows) > MAX_HEADER_ROW:
        return False
    widths = Counter(map(len, rows))
    if any(2 * widths[len(cells)] > len(rows) for cells in _find_headers(rows, is_name)):
        return True
    columns = [
        Counter(parse_label(cell.strip()) for cells in rows for cell in cells[index : index + 1])
        for index in range(min(max(widths), MAX_UNNAMED_COLUMNS))
    ]

    def has_column_of(labels: frozenset[str]) -> bool:
        return any(2 * sum(counts[label] for label in labels) > len(rows) for counts in columns)

    if has_column_of(SPAM_AND_HAM):
        return True
    has_classes = any(2 * len(counts) <= counts.total() - counts[""] for counts in columns)
    is_regular = max(widths.values()) >= 0.9 * len(rows) and not _is_prose(rows)
    return is_regular and (has_column_of(BOOLEAN_VALUES) or (has_classes and len(rows) >= 4))


def normalize_column_name(cell: str) -> str:
    name = " ".join(re.split(r"[\s_/-]+", cell.lower())).strip()
    return "" if name.startswith("unnamed: ") else name  # as pandas saves an unnamed column


def _remove_code_fence(text: str) -> str:
    """A table copied from Markdown, with its fences replaced by empty rows."""
    fence = _CODE_FENCE.match(text)
    return text[fence.end() :].rstrip().removesuffix("```") if fence else text


def _make_rows(numbered_cells: Iterable[tuple[int, list[str]]]) -> list[Row]:
    rows = []
    for number, cells in numbered_cells:
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows.append(Row(number, cells))
    return rows


def _read_json_lines(text: str) -> tuple[list[str], list[Row]]:
    records: dict[int, dict[str, str]] = {}
    for number, line in enumerate(text.split("\n"), start=1):
        if not line.strip():
            continue
        try:
            record = json.loads(line.removeprefix("\ufeff"), strict=False)
            if not isinstance(record, dict):
                raise ValueError("not an object")
            records[number] = {
                normalize_column_name(key): _format_json_value(value)
                for key, value in record.items()
            }
        except ValueError, RecursionError:
            raise SourceError(
                f"line {number} is not a JSON object: JSON Lines has one object on each line"
            ) from None
    names = list(dict.fromkeys(name for record in records.values() for name in record))
    if len(names) > MAX_JSON_KEYS:
        raise SourceError(f"it has {len(names)} distinct keys, past the limit of {MAX_JSON_KEYS}")
    return names, _make_rows(
        (number, [record.get(name, "") for name in names]) for number, record in records.items()
    )


def _format_json_value(value: Any) -> str:
    if isinstance(value, list):  # such as recipients
        return ", ".join(map(_format_json_value, value))
    if isinstance(value, str):  # an escape sequence can be a lone surrogate
        return normalize_newlines(value.encode(errors="replace").decode())
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None or value != value else json.dumps(value)  # NaN differs from itself


def _detect_delimiter(text: str) -> tuple[str, list[list[str]]]:
    """The delimiter that fits the start of `text` best, and the first rows that it gives."""
    head = text[: 2**20]
    samples = []
    for delimiter in DELIMITERS:
        reader = csv.reader(io.StringIO(head), delimiter=delimiter)
        non_empty = (cells for cells in reader if any(map(str.strip, cells)))
        samples.append((delimiter, list(islice(non_empty, 100))))
    return max(samples, key=lambda sample: _score_sample(sample[1]))


def _score_sample(rows: list[list[str]]) -> tuple[int, float]:
    """How many rows have a known label (0 unless most do), and the share with the modal width."""
    split_rows = [cells for cells in rows if len(cells) > 1]
    labelled_count = sum(
        any(parse_label(cell) in KNOWN_LABELS for cell in cells) for cells in split_rows
    )
    modal_count = max(Counter(map(len, split_rows)).values(), default=0)
    return labelled_count if 2 * labelled_count > len(rows) else 0, modal_count / max(len(rows), 1)


def _has_one_column(sample: list[list[str]], is_name: NamePredicate) -> bool:
    """Whether each row is one text, in which a comma is only punctuation."""
    if headers := _find_headers(sample, is_name):
        return all(len(cells) == 1 for cells in headers)
    split_rows = [cells for cells in sample if len(cells) > 1]
    has_labels = _score_sample(sample)[0] > 0
    return not has_labels and (2 * len(split_rows) <= len(sample) or _is_prose(split_rows))


def _find_headers(rows: list[list[str]], is_name: NamePredicate) -> list[list[str]]:
    """The first rows that have a known column name other than a label, and no prose."""
    headers = []
    for cells in rows[:MAX_HEADER_ROW]:
        names = set(map(normalize_column_name, cells)) - SPAM_AND_HAM
        has_clause = any(cell.startswith(" ") and len(cell.split()) > 2 for cell in cells)
        if any(map(is_name, names)) and not has_clause:
            headers.append(cells)
    return headers


def _is_prose(rows: list[list[str]]) -> bool:
    """In prose, a space follows each comma."""
    return 2 * sum(cells[1].startswith(" ") for cells in rows if len(cells) > 1) > len(rows)


def _split_cells(text: str, delimiter: str) -> list[list[str]]:
    if delimiter not in ("\t", _NO_DELIMITER):
        return _split_quoted_cells(text, delimiter)
    # Many TSV files never quote, so a quote may open and not close. Then each line is a row.
    lines = text.split("\n")
    below_titles = dropwhile(lambda line: "\t" not in line and not line.startswith('"'), lines)
    tab_counts = {line.count("\t") for line in below_titles if line.strip()}
    if len(tab_counts) > 1 or delimiter == _NO_DELIMITER:
        with suppress(SourceError):
            return _split_quoted_cells(text, delimiter)
    return [[_unquote_cell(cell) for cell in line.split(delimiter)] for line in lines]


def _split_quoted_cells(text: str, delimiter: str) -> list[list[str]]:
    rows: list[list[str]] = []
    try:
        rows += csv.reader(
            io.StringIO(text), delimiter=delimiter, strict=True, skipinitialspace=True
        )
    except csv.Error:
        raise SourceError(
            f"row {len(rows) + 1} has an unmatched quote: "
            'put the cell in quotes, and write each quote inside it as ""'
        ) from None
    return rows


def _unquote_cell(cell: str) -> str:
    quoted = _QUOTED_CELL.fullmatch(cell)
    return quoted[1].replace('""', '"') if quoted else cell


def _count_names(cells: list[str], is_name: NamePredicate) -> int:
    return sum(is_name(normalize_column_name(cell)) for cell in cells)


def _find_data_start(rows: list[Row], is_name: NamePredicate) -> tuple[int, bool]:
    """The index of the first row of data, and whether the row above it is a header."""
    top_rows = {index: row.cells for index, row in enumerate(rows[:MAX_HEADER_ROW])}
    name_counts = {index: _count_names(cells, is_name) for index, cells in top_rows.items()}
    candidates = [index for index, cells in top_rows.items() if len(cells) > 1]
    if not candidates:  # one column
        return next(((index + 1, True) for index in top_rows if name_counts[index]), (0, False))
    # Data starts at the first row with a kind of value that recurs in its column, as labels do.
    use_numbers = not any(name_counts.values())
    distinct_rows = {tuple(row.cells) for row in rows[:SAMPLE_ROW_COUNT]}
    counts = Counter(kind for cells in distinct_rows for kind in _list_kinds(cells, use_numbers))
    start = next(
        (
            index
            for index in candidates
            if name_counts[index] < 2
            and any(counts[kind] > 1 for kind in _list_kinds(top_rows[index], use_numbers))
        ),
        None,
    )
    above = [
        index for index in candidates if (name_counts[index] if start is None else index < start)
    ]
    if not above:
        return start or 0, False
    # The header is the first row with the most column names, or else the last row above the data.
    return max(
        above, key=lambda index: (name_counts[index], 0 if name_counts[index] else index)
    ) + 1, True


def _list_kinds(cells: Iterable[str], use_numbers: bool) -> list[tuple[int, str]]:
    """Each cell's column index and value, where all booleans are equal, as are spam and ham."""
    kinds = []
    for index, value in enumerate(map(parse_label, cells)):
        if use_numbers and value.isdecimal():
            kinds.append((index, "<number>"))
        if value in KNOWN_LABELS:
            kinds.append((index, "<boolean>" if value in BOOLEAN_VALUES else "<spam or ham>"))
        elif value:
            kinds.append((index, value))
    return kinds
