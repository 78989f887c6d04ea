"""The tables of a model, which docs/model.md describes, and the rows of its records and state."""

import json
import os
import sqlite3
from collections.abc import Iterable, Mapping
from dataclasses import fields
from operator import attrgetter
from typing import Any, Final

from naivebayes.storage.records import InvalidRowsError, Record

APPLICATION_ID: Final = int.from_bytes(b"NBay")
FORMAT_VERSION: Final = 2

TABLES: Final = {
    "state": "(key TEXT PRIMARY KEY, value TEXT)",
    # After `identity`, these are the fields of `Record`, in order.
    "records": "(identity BLOB UNIQUE, label TEXT, learned_at REAL, copies INT, is_explicit INT,"
    " mailbox_label TEXT, is_legacy INT, tokens BLOB)",
    "totals": "(id INTEGER PRIMARY KEY, voter TEXT, label TEXT, messages INT, total INT,"
    " distinct_tokens INT DEFAULT 0, UNIQUE (voter, label))",
    "counts": "(total_id INT, token TEXT, count INT, PRIMARY KEY (total_id, token)) WITHOUT ROWID",
}

# Counts of at least this are indexed, so that the telling tokens are found without a full scan.
MIN_INDEXED_COUNT: Final = 20


def connect_database(path: str = ":memory:", **options: Any) -> sqlite3.Connection:
    db: sqlite3.Connection = sqlite3.connect(
        path, isolation_level=None, check_same_thread=False, **options
    )
    db.execute("PRAGMA secure_delete = ON")  # what is forgotten leaves the disk too
    db.execute("PRAGMA page_size = 16384")  # for a new database: records pack better
    return db


def read_pragma(db: sqlite3.Connection, name: str) -> int:
    return int(db.execute(f"PRAGMA {name}").fetchone()[0])


def create_tables(db: sqlite3.Connection) -> None:
    """Create the tables that are missing, and mark the database with its format."""
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    for name, columns in TABLES.items():
        db.execute(f"CREATE TABLE IF NOT EXISTS {name} {columns}")
    db.execute(
        "CREATE INDEX IF NOT EXISTS frequent_counts ON counts (total_id, count)"
        f" WHERE count >= {MIN_INDEXED_COUNT}"
    )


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


def write_random_state(db: sqlite3.Connection, key: str) -> str:
    write_state(db, key, value := os.urandom(16).hex())
    return value


def read_records(db: sqlite3.Connection, identities: Iterable[bytes] | None) -> dict[bytes, Record]:
    rows: Iterable[Any]
    if identities is None:
        rows = db.execute("SELECT * FROM records")
    else:
        query, cursor = "SELECT * FROM records WHERE identity = ?", db.cursor()
        rows = (row for identity in identities for row in cursor.execute(query, (identity,)))
    return {identity: Record(*values) for identity, *values in rows}


def write_records(db: sqlite3.Connection, records: Mapping[bytes, Record | None]) -> None:
    get_values = attrgetter(*(field.name for field in fields(Record)))
    db.executemany("DELETE FROM records WHERE identity = ?", ((key,) for key in records))
    rows = ((identity, *get_values(record)) for identity, record in records.items() if record)
    db.executemany("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)


def has_count_rows(db: sqlite3.Connection) -> bool:
    return bool(db.execute("SELECT 1 FROM totals LIMIT 1").fetchall())


def delete_count_rows(db: sqlite3.Connection) -> None:
    db.execute("DELETE FROM totals")
    db.execute("DELETE FROM counts")
