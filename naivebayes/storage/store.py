"""A training set in SQLite. Every change is one transaction, so a reader sees all of it or none."""

import os
import sqlite3
import weakref
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Any, Self

from naivebayes.errors import ModelError
from naivebayes.recipes import DEFAULT, Recipe
from naivebayes.storage import schema
from naivebayes.storage.connection import (
    FORMAT_VERSION,
    connect_database,
    has_model,
    open_transaction,
    read_pragma,
    translate_errors,
    vacuum_database,
    validate_format,
)
from naivebayes.storage.delta import Classifiers, Delta
from naivebayes.storage.recipes import describe_recipe, resolve_recipe
from naivebayes.storage.records import Record
from naivebayes.storage.training_set import Scope, TrainingSet
from naivebayes.weighted.scorer import Ensemble
lazy from naivebayes.storage.migration import migrate_format_1, read_format_1_header


class ModelStore(TrainingSet):
    """Backed by `file`, or without one by a private database in memory."""

    def __init__(self, recipe: Recipe, file: Path | None = None) -> None:
        super().__init__(recipe)
        self.file = file
        self.name = str(file or "the model in memory")
        self._db: sqlite3.Connection | None = None  # inside a transaction
        # Read instead of a file that is missing or has format 1, since reading never writes.
        self._private_db: sqlite3.Connection | None = None
        self._all_counts: Classifiers | None = None
        self._all_counts_revision: str | None = None
        self._queried_token_count = 0

    @classmethod
    def open_file(cls, file: Path, recipe: Recipe | None, create: bool = False) -> Self:
        """With `create`, a missing file is an empty model, and the first change creates it."""
        with translate_errors(str(file)):
            if has_model(file):
                with open_transaction(file, write=False) as db:
                    if has_model(file):  # still, after an interrupted first run is rolled back
                        return cls(_read_recipe(db, recipe, str(file)), file)
        if not create:
            raise ModelError(f"there is no model at {str(file)!r}: train one first")
        return cls(recipe or DEFAULT, file)

    @classmethod
    def from_bytes(cls, data: bytes, recipe: Recipe | None) -> Self:
        store = cls(recipe or DEFAULT)
        db = store._replace_private_db()
        with translate_errors(store.name):
            db.deserialize(data)
            validate_format(db, store.name)
            store.recipe = _read_recipe(db, recipe, store.name)
            store._upgrade_database(db)
        return store

    def to_bytes(self) -> bytes:
        with self._use_connection() as db:
            return db.serialize()

    def detach_file(self) -> None:
        """Copy the file into memory, and from then on leave it alone."""
        with self._use_connection() as db:
            if db is not self._private_db:
                db.backup(self._replace_private_db())
        self.file = None

    # Transactions

    def snapshot(self) -> AbstractContextManager[object]:
        return self._use_connection()

    def _begin_write(self) -> AbstractContextManager[object]:
        return self._use_connection(write=True)

    @contextmanager
    def _use_connection(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        with self.lock:
            if self._db is not None:
                yield self._db
                return
            with translate_errors(self.name), self._open_database(write) as self._db:
                try:
                    change_count = self._db.total_changes
                    yield self._db
                    if write and self._db.total_changes != change_count:
                        revision = os.urandom(16).hex()
                        schema.write_state(self._db, "revision", revision)
                        self._all_counts_revision = revision
                except BaseException:
                    if write:
                        self._all_counts = None
                    raise
                finally:
                    self._db = None

    @contextmanager
    def _open_database(self, write: bool) -> Iterator[sqlite3.Connection]:
        if self.file and (write or has_model(self.file)):
            with open_transaction(self.file, write) as db:
                if write or read_pragma(db, "user_version") == FORMAT_VERSION:
                    self._upgrade_database(db)
                    self._drop_outdated_counts(db)
                    yield db
                    return
                if self._private_db is None:
                    db.backup(self._replace_private_db())
        db = self._private_db or self._replace_private_db()
        db.execute("BEGIN")
        with db:  # commits, or rolls back
            self._upgrade_database(db)
            self._drop_outdated_counts(db)
            yield db

    def _replace_private_db(self) -> sqlite3.Connection:
        self._private_db = connect_database()
        weakref.finalize(self, self._private_db.close)
        return self._private_db

    def _upgrade_database(self, db: sqlite3.Connection) -> None:
        version = read_pragma(db, "user_version")
        if version == 0:
            initialize_database(db, self.recipe)
        elif version == 1:
            migrate_format_1(db, self.recipe)
        elif db is not self._private_db:  # another process may have replaced the model
            _read_recipe(db, self.recipe, self.name)

    def _drop_outdated_counts(self, db: sqlite3.Connection) -> None:
        revision = schema.read_state(db, "revision")
        if revision != self._all_counts_revision:
            self._all_counts, self._all_counts_revision = None, revision
            self._queried_token_count = 0

    # Reading

    def get_records(self, identities: Iterable[bytes] | None = None) -> dict[bytes, Record]:
        with self._use_connection() as db:
            return schema.read_records(db, identities)

    def get_identities(self) -> Collection[bytes]:
        with self._use_connection() as db:
            return {identity for (identity,) in db.execute("SELECT identity FROM records")}

    def get_complete_labels(self) -> dict[bytes, str]:
        with self._use_connection() as db:
            return dict(db.execute("SELECT identity, label FROM records WHERE tokens NOT NULL"))

    def get_classifiers(self, scope: Scope = None) -> Classifiers:
        """Query the rows in `scope`, until that has cost as much as reading all of them would."""
        with self._use_connection() as db:
            if self._all_counts is None and scope is not None:
                self._queried_token_count += sum(map(len, scope))
                sizes = schema.read_state(db, "vocabulary_sizes", {})
                if 2 * self._queried_token_count <= sum(sizes.values()):
                    return schema.read_classifiers(db, self.recipe, scope)
            if self._all_counts is None:
                self._all_counts = schema.read_classifiers(db, self.recipe, None)
            return self._all_counts

    def get_ensemble(self, scope: Scope = None) -> Ensemble:
        with self._use_connection() as db:
            if db is self._private_db and not self.get_state("weights"):  # just migrated
                self._refit_if_stale()
            return super().get_ensemble(scope)

    def find_frequent_tokens(self, voter: str, min_count: int) -> set[str]:
        query = (
            "SELECT token FROM counts WHERE count >= ?"
            " AND total_id IN (SELECT id FROM totals WHERE voter = ?)"
        )
        if min_count >= schema.MIN_INDEXED_COUNT:  # SQLite needs the index's own condition
            query += f" AND count >= {schema.MIN_INDEXED_COUNT}"
        with self._use_connection() as db:
            return {token for (token,) in db.execute(query, (min_count, voter))}

    def count_distinct_tokens(self) -> Counter[str]:
        query = "SELECT label, sum(distinct_tokens) FROM totals GROUP BY label"
        with self._use_connection() as db:
            return Counter(dict(db.execute(query).fetchall()))

    def get_states(self) -> dict[str, Any]:
        with self._use_connection() as db:
            return {key: schema.parse_json(text) for key, text in db.execute("SELECT * FROM state")}

    def get_state(self, key: str, default: Any = None) -> Any:
        with self._use_connection() as db:
            return schema.read_state(db, key, default)

    # Writing

    def set_state(self, key: str, value: Any) -> None:
        with self._use_connection(write=True) as db:
            schema.write_state(db, key, value)

    def release_space(self) -> None:
        with self.lock:
            if self.file and self._db is None and has_model(self.file):  # outside any transaction
                with translate_errors(self.name), closing(connect_database(self.file)) as db:
                    vacuum_database(db)

    def _write_delta(self, delta: Delta) -> None:
        changed = delta.list_changed_tokens()
        with self._use_connection(write=True) as db:
            if changed:
                scope = [set().union(*sets) for sets in zip(*changed.values(), strict=True)]
                classifiers = self.get_classifiers(scope)
                delta.apply_counts(classifiers)
                schema.write_counts(db, classifiers, changed)
            schema.write_records(db, delta.records)


def initialize_database(db: sqlite3.Connection, recipe: Recipe) -> None:
    schema.create_tables(db)
    schema.write_state(db, "recipe", describe_recipe(recipe))
    schema.write_state(db, "model_id", os.urandom(16).hex())


def _read_recipe(db: sqlite3.Connection, given: Recipe | None, name: str) -> Recipe:
    if read_pragma(db, "user_version") == 1:
        return resolve_recipe(read_format_1_header(db)[0], given, name)
    schema.validate_tables(db)
    return resolve_recipe(schema.read_state(db, "recipe"), given, name)
