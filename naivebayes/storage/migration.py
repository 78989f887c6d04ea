"""Format 1 -> format 2, inside the caller's transaction."""

import sqlite3
import time
from dataclasses import replace
from typing import Any

from naivebayes.recipes import Recipe
from naivebayes.storage import schema
from naivebayes.storage.connection import InvalidRowsError
from naivebayes.storage.delta import Counts
from naivebayes.storage.records import Record, unpack_tokens


def read_format_1_header(db: sqlite3.Connection) -> tuple[dict[str, Any], dict[str, int]]:
    """The recipe's description, and each voter's |V|."""
    schema.validate_tables(db, ("about", "tallies", "counts", "messages", "sample"))
    rows = db.execute("SELECT recipe, version, m, vocabularies FROM about").fetchall()
    if len(rows) != 1:
        raise InvalidRowsError("the table 'about' must have 1 row")
    [(name, version, m, sizes_json)] = rows
    sizes = schema.parse_json(sizes_json)
    return {"name": name, "version": version, "m": m, "voters": list(sizes)}, sizes


def migrate_format_1(db: sqlite3.Connection, recipe: Recipe) -> None:
    """Keep every count. The weights are left out, so that they are refitted on the sample."""
    description, sizes = read_format_1_header(db)
    now = time.time()
    rows = db.execute("SELECT digest, label, tokens FROM messages LEFT JOIN sample USING (digest)")
    records = {digest: Record(label, tokens, now, is_legacy=True) for digest, label, tokens in rows}
    for table in "about", "messages", "sample":
        db.execute(f"DROP TABLE {table}")
    db.execute("ALTER TABLE tallies RENAME TO totals")
    db.execute("ALTER TABLE counts RENAME COLUMN tally TO total_id")
    db.execute("ALTER TABLE totals ADD COLUMN distinct_tokens INT DEFAULT 0")
    db.execute(
        "UPDATE totals SET distinct_tokens = (SELECT count(*) FROM counts WHERE total_id = id)"
    )
    schema.create_tables(db)
    schema.write_state(db, "recipe", description)
    schema.write_state(db, "vocabulary_sizes", sizes)
    schema.write_state(db, "has_legacy_records", True)

    # Format 1 pruned the counts but not the sample, and a record may hold only counted tokens.
    counts = Counts.from_classifiers(schema.read_classifiers(db, recipe, None))
    if _is_pruned(counts, records):
        schema.write_state(db, "is_pruned", True)
        for digest, record in records.items():
            if record.packed_tokens is not None:
                tokens = counts.take_tokens(record.packed_tokens, record.label)
                records[digest] = replace(record, packed_tokens=tokens)
    schema.write_records(db, records)


def _is_pruned(counts: Counts, records: dict[bytes, Record]) -> bool:
    sampled = Counts()
    for record in records.values():
        if record.packed_tokens is not None:
            sampled.add_message(unpack_tokens(record.packed_tokens), record.label)
    return any(
        count > available[token]
        for label, counters in sampled.tokens.items()
        for needed, available in zip(counters, counts.tokens[label], strict=True)
        for token, count in needed.items()
    )
