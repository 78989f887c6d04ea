"""The text of a CSV, TSV or JSON Lines table -> its column names and its rows."""

import csv
import io
import json
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import dropwhile, islice, zip_longest
from typing import Any, Final, NamedTuple

from naivebayes.errors import SourceError
from naivebayes.mail.entry import log_skipped, logger
from naivebayes.mail.labels import KNOWN_LABELS, SPAM_AND_HAM, parse_label

DELIMITERS: Final = "\t,;|"
MAX_HEADER_ROW: Final = 20  # titles and the header are within this many rows
SAMPLE_ROW_COUNT: Final = 1000  # enough to infer what a column contains
MAX_UNNAMED_COLUMNS: Final = 100  # more are a long text with unquoted commas
MAX_JSON_KEYS: Final = 1000

_NO_DELIMITER: Final = "\x1f"  # for a table of one column
_NUMBER_KIND: Final = "<number or boolean>"
_QUOTED_CELL: Final = re.compile(r'"((?:[^"]|"")*+)"')
_JSON_START: Final = re.compile(r'\s*(?:\[\s*\[\s*["\d]|(?:\[\s*)?\{\s*"(?:[^"\\\n]|\\.)*+"\s*:)')
_USE_JSON_LINES: Final = "save it as JSON Lines, with one object for each row, on its own line"

type NamePredicate = Callable[[str], object]  # whether a normalized cell is a known column name


class Row(NamedTuple):
    number: int  # from 1, as a spreadsheet or an editor shows it
    cells: list[str]  # without the empty cells at the end

    def get_cell(self, index: int | None) -> str:
        return self.cells[index] if index is not None and index < len(self.cells) else ""


def read_rows(
    source: str, text: str, is_name: NamePredicate, *, allow_one_column: bool = False
) -> tuple[list[str], list[Row]]:
    """A name for each column ("" if it has none), and the rows below the titles and the header."""
    if fence := re.match(r"```\w*(?=\n)", text):  # copied from Markdown
        text = text[fence.end() :].rstrip().removesuffix("```")
    if _JSON_START.match(text) or source.lower().endswith((".jsonl", ".ndjson")):
        return _read_json_lines(text)
    delimiter, sample = _detect_delimiter(text)
    if allow_one_column and not _has_columns(sample, is_name):
        delimiter = _NO_DELIMITER
    rows = _make_rows(enumerate(_split_cells(text, delimiter), start=1))
    start, has_header = _find_data_start(rows, is_name)
    header = rows[start - 1].cells if has_header else []
    names = [normalize_column_name(cell) for cell in header]
    for title in rows[: start - has_header]:
        log_skipped(f"{source}#{title.number}", "title row", level=logging.INFO)
    if header and not any(map(is_name, names)):
        logger.info("in %r, row %d is read as the header", source, rows[start - 1].number)
    rows = [row for row in rows[start:] if row.cells != header]  # joined files repeat the header
    width = max((len(row.cells) for row in rows[:SAMPLE_ROW_COUNT]), default=0)
    if width < 2 and not allow_one_column:
        raise SourceError("a table needs a label and a text in each row, with a comma or a tab")
    return names + [""] * (min(width, MAX_UNNAMED_COLUMNS) - len(names)), rows


def starts_as_table(head: str, is_name: NamePredicate) -> bool:
    """Whether the start of a file with no table suffix is a table, rather than a message's text."""
    if _JSON_START.match(head):
        return all(map(_JSON_START.match, re.split(r"\n\s*", head.strip())[:2]))
    _, sample = _detect_delimiter(head)
    rows = list(dropwhile(lambda cells: len(cells) < 2, sample))
    if len(rows) < 2 or len(sample) - len(rows) > MAX_HEADER_ROW:
        return False
    widths = Counter(map(len, rows))
    has_header = any(2 * widths[len(cells)] > len(rows) for cells in _find_headers(rows, is_name))
    if has_header or _count_labelled_rows(rows, SPAM_AND_HAM):
        return True
    if max(widths.values()) < 0.9 * len(rows) or not _has_columns(rows, is_name):
        return False
    has_classes = len(rows) >= 4 and any(map(is_categorical, zip_longest(*rows)))
    return has_classes or bool(_count_labelled_rows(rows, KNOWN_LABELS))


def is_categorical(cells: Iterable[str | None]) -> bool:
    """Whether a column's values recur, as labels do."""
    counts = Counter(filter(None, cells))
    return 0 < 2 * len(counts) <= counts.total()


def normalize_column_name(cell: str) -> str:
    name = " ".join(re.split(r"[\s_/-]+", cell.lower())).strip()
    return "" if name.startswith("unnamed: ") else name  # as pandas saves an unnamed column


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
    records: dict[int, dict[str, Any]] = {}
    for number, line in enumerate(text.split("\n"), start=1):
        with suppress(ValueError, RecursionError):
            if isinstance(record := json.loads(line.removeprefix("\ufeff"), strict=False), dict):
                records[number] = {normalize_column_name(key): record[key] for key in record}
        if line.strip() and number not in records:
            raise SourceError(f"line {number} is not a JSON object: {_USE_JSON_LINES}")
    names = list(dict.fromkeys(name for record in records.values() for name in record))
    if len(records) == 1 and any(isinstance(value, dict | list) for value in record.values()):
        raise SourceError(f"it is one nested JSON object: {_USE_JSON_LINES}")
    if len(names) > MAX_JSON_KEYS:
        raise SourceError(f"it has {len(names)} distinct keys, past the limit of {MAX_JSON_KEYS}")
    return names, _make_rows(
        (number, [_format_json_value(record.get(name)) for name in names])
        for number, record in records.items()
    )


def _format_json_value(value: Any) -> str:
    if isinstance(value, list):  # such as recipients
        return ", ".join(map(_format_json_value, value))
    if isinstance(value, str):  # an escape sequence can be a lone surrogate
        return value.encode(errors="replace").decode()
    return "" if value is None else json.dumps(value)


def _detect_delimiter(text: str) -> tuple[str, list[list[str]]]:
    """The delimiter that fits the start of `text` best, and the first rows that it gives."""
    csv.field_size_limit(max(csv.field_size_limit(), min(len(text), 2**31 - 1)))
    samples = []
    for delimiter in DELIMITERS:
        reader = csv.reader(io.StringIO(text[: 2**20]), delimiter=delimiter)
        non_empty = (cells for cells in reader if any(map(str.strip, cells)))
        samples.append((delimiter, list(islice(non_empty, 100))))
    return max(samples, key=lambda sample: _score_sample(sample[1]))


def _score_sample(rows: list[list[str]]) -> tuple[int, float]:
    """How many rows have a known label, and the share of the rows that have the modal width."""
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    modal_share = max(widths.values(), default=0) / max(len(rows), 1)
    return _count_labelled_rows(rows, KNOWN_LABELS), modal_share


def _count_labelled_rows(rows: list[list[str]], labels: frozenset[str]) -> int:
    """How many rows have one of `labels` beside another cell, or 0 unless most do."""
    count = sum(len(cells) > 1 and not labels.isdisjoint(map(parse_label, cells)) for cells in rows)
    return count if 2 * count > len(rows) else 0


def _has_columns(sample: list[list[str]], is_name: NamePredicate) -> bool:
    """Whether the delimiter separates cells. In prose, a space follows each comma."""
    if headers := _find_headers(sample, is_name):
        return any(len(cells) > 1 for cells in headers)
    return 2 * sum(len(cells) > 1 and cells[1][:1] != " " for cells in sample) > len(sample)


def _find_headers(rows: list[list[str]], is_name: NamePredicate) -> list[list[str]]:
    """The first rows that have a known column name other than a label, and no clause of prose."""
    return [
        cells
        for cells in rows[:MAX_HEADER_ROW]
        if any(map(is_name, set(map(normalize_column_name, cells)) - SPAM_AND_HAM))
        and not any(cell.startswith(" ") and len(cell.split()) > 2 for cell in cells)
    ]


def _split_cells(text: str, delimiter: str) -> list[list[str]]:
    # Many TSV files never quote, so a quote may open and not close. Then each line is a row.
    lines = text.split("\n")
    below_titles = dropwhile(lambda line: "\t" not in line and not line.startswith('"'), lines)
    if delimiter != "\t" or len({line.count("\t") for line in below_titles if line.strip()}) > 1:
        rows: list[list[str]] = []
        with suppress(csv.Error):
            stream = io.StringIO(text)
            rows += csv.reader(stream, delimiter=delimiter, strict=True, skipinitialspace=True)
            return rows
        if delimiter not in ("\t", _NO_DELIMITER):
            raise SourceError(
                f"row {len(rows) + 1} has an unmatched quote: "
                'put the cell in quotes, and write each quote inside it as ""'
            )
    return [[_unquote_cell(cell) for cell in line.split(delimiter)] for line in lines]


def _unquote_cell(cell: str) -> str:
    quoted = _QUOTED_CELL.fullmatch(cell)
    return quoted[1].replace('""', '"') if quoted else cell


def _find_data_start(rows: list[Row], is_name: NamePredicate) -> tuple[int, bool]:
    """The index of the first row of data, and whether the row above it is a header."""
    top = [row.cells for row in rows[:MAX_HEADER_ROW]]
    name_counts = [sum(bool(is_name(normalize_column_name(c))) for c in cells) for cells in top]
    # Data starts at the first row with a kind of value that recurs in its column, as labels do.
    distinct_rows = {tuple(row.cells) for row in rows[:SAMPLE_ROW_COUNT]}
    counts = Counter(kind for cells in distinct_rows for kind in _list_kinds(cells))
    if max(name_counts, default=0) > 1:  # then the header is known, and a title may have a number
        counts = Counter({kind: counts[kind] for kind in counts if kind[1] != _NUMBER_KIND})
    recurs = [len(cells) > 1 and any(counts[k] > 1 for k in _list_kinds(cells)) for cells in top]
    start = next((i for i in range(len(top)) if recurs[i] and name_counts[i] < 2), None)
    # The header is the first row with the most column names, or else the row above the data.
    if any(name_counts[:start]):
        return name_counts.index(max(name_counts[:start])) + 1, True
    return (start, len(top[start - 1]) > 1) if start else (0, False)


def _list_kinds(cells: Iterable[str]) -> list[tuple[int, str]]:
    """Each cell's column index and value, where spam equals ham, and all numbers are equal."""
    kinds = []
    for index, value in enumerate(map(parse_label, cells)):
        if value in SPAM_AND_HAM:
            kinds.append((index, "<spam or ham>"))
        elif value:
            is_number = value.isdecimal() or value in KNOWN_LABELS
            kinds.append((index, _NUMBER_KIND if is_number else value))
    return kinds
