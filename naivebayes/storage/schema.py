"""Records, counts and state <-> the rows of format 2, which docs/model.md describes."""

import json
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import Any, Final
lazy from compression import zstd

from naivebayes.bayes import NaiveBayes
from naivebayes.recipes import Recipe
from naivebayes.storage.connection import APPLICATION_ID, FORMAT_VERSION, InvalidRowsError
from naivebayes.storage.delta import Classifiers
from naivebayes.storage.records import Record
from naivebayes.storage.training_set import Scope

TABLES: Final = {
    "state": "(key TEXT PRIMARY KEY, value TEXT)",
    "records": "(identity BLOB UNIQUE, label TEXT, learned_at REAL, copies INT, is_explicit INT,"
    " mailbox_label TEXT, is_legacy INT, tokens BLOB)",
    "totals": "(id INTEGER PRIMARY KEY, voter TEXT, label TEXT, messages INT, total INT,"
    " distinct_tokens INT DEFAULT 0, UNIQUE (voter, label))",
    "counts": "(total_id INT, token TEXT, count INT, PRIMARY KEY (total_id, token)) WITHOUT ROWID",
}

# Counts of at least this are indexed, so that the telling tokens are found without a full scan.
MIN_INDEXED_COUNT: Final = 20

# Counts cross as one JSON text for each voter and label, several times as fast as row by row.
_IN_JSON_LIST: Final = " AND token IN (SELECT value FROM json_each(?))"


class _ScopedNaiveBayes(NaiveBayes):
    """The counts of only some tokens, with the totals and |V| of the whole model."""

    unloaded_token_count = 0

    @property
    def vocabulary_size(self) -> int:
        return len(self.vocabulary) + self.unloaded_token_count


def create_tables(db: sqlite3.Connection) -> None:
    """Create the tables that are missing, and mark the file as format 2."""
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    for name, columns in TABLES.items():
        db.execute(f"CREATE TABLE IF NOT EXISTS {name} {columns}")
    db.execute(
        "CREATE INDEX IF NOT EXISTS frequent_counts ON counts (total_id, count)"
        f" WHERE count >= {MIN_INDEXED_COUNT}"
    )


def drop_tables(db: sqlite3.Connection) -> None:
    for name in _list_tables(db):
        db.execute(f'DROP TABLE "{name.replace('"', '""')}"')


def validate_tables(db: sqlite3.Connection, expected: Iterable[str] = TABLES) -> None:
    if missing := set(expected) - _list_tables(db):
        raise InvalidRowsError(f"the table {min(missing)!r} is missing")


def _list_tables(db: sqlite3.Connection) -> set[str]:
    query = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite_%'"
    return {name for (name,) in db.execute(query)}


def parse_json(text: object) -> Any:
    try:
        return json.loads(str(text))
    except json.JSONDecodeError as error:
        raise InvalidRowsError("a value is not valid JSON") from error


def read_state(db: sqlite3.Connection, key: str, default: Any = None) -> Any:
    row = db.execute("SELECT value FROM state WHERE key = ?", (key,)).fetchone()
    return parse_json(row[0]) if row else default


def write_state(db: sqlite3.Connection, key: str, value: Any) -> None:
    db.execute("REPLACE INTO state VALUES (?, ?)", (key, json.dumps(value)))


def read_records(db: sqlite3.Connection, identities: Iterable[bytes] | None) -> dict[bytes, Record]:
    rows: Iterable[Any]
    if identities is None:
        rows = db.execute("SELECT * FROM records")
    else:
        query = "SELECT * FROM records WHERE identity = ?"
        rows = (row for identity in identities for row in db.execute(query, (identity,)))
    try:
        return {
            identity: Record(
                label,
                tokens and zstd.decompress(tokens),
                at,
                copies,
                bool(explicit),
                box,
                bool(old),
            )
            for identity, label, at, copies, explicit, box, old, tokens in rows
        }
    except zstd.ZstdError as error:
        raise InvalidRowsError("a record's tokens cannot be decompressed") from error


def write_records(db: sqlite3.Connection, records: Mapping[bytes, Record | None]) -> None:
    compressor = zstd.ZstdCompressor(options={zstd.CompressionParameter.checksum_flag: 1})

    def make_row(identity: bytes, record: Record) -> tuple[object, ...]:
        tokens = record.packed_tokens
        return (
            *(identity, record.label, record.learned_at, record.copies),
            *(record.is_explicit, record.mailbox_label, record.is_legacy),
            None if tokens is None else compressor.compress(tokens, compressor.FLUSH_FRAME),
        )

    db.executemany("DELETE FROM records WHERE identity = ?", ((key,) for key in records))
    rows = (make_row(identity, record) for identity, record in records.items() if record)
    db.executemany("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)


def read_classifiers(db: sqlite3.Connection, recipe: Recipe, scope: Scope) -> Classifiers:
    classifiers = {}
    sizes = read_state(db, "vocabulary_sizes", {})
    for index, voter in enumerate(recipe.voters):
        classifier = classifiers[voter.name] = _ScopedNaiveBayes(recipe.m)
        query = "SELECT json_group_object(token, count) FROM counts WHERE total_id = ?"
        parameters = [] if scope is None else [json.dumps(sorted(scope[index]))]
        totals = "SELECT id, label, messages, total FROM totals WHERE voter = ? ORDER BY label"
        for total_id, label, message_count, total in db.execute(totals, (voter.name,)).fetchall():
            [(text,)] = db.execute(query + _IN_JSON_LIST * len(parameters), (total_id, *parameters))
            counts = parse_json(text)
            classifier.add_counts(counts, label, message_count)
            is_whole = scope is not None or classifier.totals[label] == total
            if not is_whole or min(counts.values(), default=1) < 1:
                raise InvalidRowsError("its counts do not add up")
            classifier.totals[label] = total
        classifier.unloaded_token_count = sizes.get(voter.name, 1) - len(classifier.vocabulary)
    return classifiers


def write_counts(
    db: sqlite3.Connection,
    classifiers: Classifiers,
    changed: Mapping[str, list[Collection[str]]],
) -> None:
    """Write the totals and, for each label and voter in `changed`, the counts of those tokens."""
    for label, token_sets in sorted(changed.items()):
        for (name, classifier), tokens in zip(classifiers.items(), token_sets, strict=True):
            [(total_id, row_count)] = db.execute(
                "INSERT INTO totals VALUES (NULL, ?, ?, ?, ?, 0) ON CONFLICT (voter, label)"
                " DO UPDATE SET messages = excluded.messages, total = excluded.total"
                " RETURNING id, distinct_tokens",
                (name, label, classifier.messages[label], classifier.totals[label]),
            )
            if row_count:
                query = "DELETE FROM counts WHERE total_id = ?" + _IN_JSON_LIST
                row_count -= db.execute(query, (total_id, json.dumps(list(tokens)))).rowcount
            counts = classifier.counts.get(label, Counter())
            kept = {token: count for token in tokens if (count := counts.get(token))}
            row_count += db.execute(
                "INSERT INTO counts SELECT ?, key, value FROM json_each(?) ORDER BY key",
                (total_id, json.dumps(kept, ensure_ascii=False)),
            ).rowcount
            db.execute("UPDATE totals SET distinct_tokens = ? WHERE id = ?", (row_count, total_id))
    db.execute("DELETE FROM totals WHERE messages = 0")
    sizes = {name: classifier.vocabulary_size for name, classifier in classifiers.items()}
    write_state(db, "vocabulary_sizes", sizes)
