"""The training set: one record for each message, and the counts and weights derived from them.

Records and state are in SQLite, in a file or in memory, and every change is one transaction.
The tables of counts are either complete or empty. A model in memory leaves them empty and keeps its
counts in `NaiveBayes` objects, because writing them costs far more than writing the records.
"""

import sqlite3
import weakref
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import RLock
from typing import Any, Self

from naivebayes.recipes import Recipe
from naivebayes.storage import schema
from naivebayes.storage.delta import Delta, count_records
from naivebayes.storage.records import Record
from naivebayes.storage.schema import FORMAT_VERSION, connect_database, read_pragma
from naivebayes.voting import Classifiers, Scorer, Tokens
lazy from naivebayes.parallel import Workers
lazy from naivebayes.storage import counts, files, format1, versions, weights


class TrainingSet:
    """Backed by `file`, or without one by a private database in memory."""

    def __init__(self, recipe: Recipe, file: Path | None = None) -> None:
        self.recipe, self.file = recipe, file
        # Each journal collects the original of every record that changes after it is added here.
        self.journals: dict[object, dict[bytes, Record | None]] = {}
        self._lock = RLock()
        self._db: sqlite3.Connection | None = None  # inside a snapshot or a transaction
        self._is_changing = False
        self._revision: str | None = None  # of the file, when the caches were filled
        schema.create_tables(self._replace_private_db())

    def _replace_private_db(self) -> sqlite3.Connection:
        # It is also read in place of a file that is missing or outdated, as reading never writes.
        self._private_db = connect_database()
        weakref.finalize(self, self._private_db.close)
        self._clear_caches()
        return self._private_db

    def _clear_caches(self) -> None:
        self.all_counts: Classifiers | None = None
        self._scorer: Scorer | None = None  # of `all_counts`
        self._queried_token_count = 0

    # Transactions

    @contextmanager
    def snapshot(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        """All reads inside the block see the same model."""
        with self._lock:
            if self._db is not None:
                yield self._db
                return
            try:
                with self._open_database(write) as self._db:
                    yield self._db
            except BaseException as error:
                if write:  # the rows are rolled back, and the counts will be read from them again
                    self._clear_caches()
                if isinstance(error, sqlite3.Error):
                    raise files.convert_error(str(self.file or "the model"), error) from error
                raise
            finally:
                self._db = None

    @contextmanager
    def transaction(self, workers: Workers = None) -> Iterator[sqlite3.Connection]:
        """Exclude other writers. The outermost block ends by refitting stale weights."""
        with self.snapshot(write=True) as db:
            if self._is_changing:
                yield db
                return
            change_count, self._is_changing = db.total_changes, True
            try:
                yield db
                if self.recipe.is_weighted and weights.are_stale(db, self.messages):
                    weights.refit_weights(db, self.recipe, self.get_scorer(), workers)
                if db.total_changes != change_count:
                    self._revision = schema.write_random_state(db, "revision")
            finally:
                self._is_changing = False

    @contextmanager
    def _open_database(self, write: bool) -> Iterator[sqlite3.Connection]:
        if self.file and (write or files.has_model(self.file)):
            with files.open_transaction(self.file, write) as db:
                if write or read_pragma(db, "user_version") == FORMAT_VERSION:
                    versions.upgrade_database(db, self.recipe, str(self.file))
                    revision = schema.read_state(db, "revision")
                    if revision != self._revision:
                        self._revision = revision
                        self._clear_caches()
                    yield db
                    return
                if not schema.has_count_rows(self._private_db):
                    with TrainingSet.copy_database(db, self.recipe).snapshot() as upgraded:
                        upgraded.backup(self._replace_private_db())
        with self._private_db as db:
            if write:
                db.execute("BEGIN")  # the block commits it, or rolls it back
            yield db

    @classmethod
    def copy_database(cls, source: sqlite3.Connection, recipe: Recipe) -> Self:
        """A model in memory with the contents of `source`, in the current format."""
        model = cls(recipe)
        source.backup(model._replace_private_db())
        if read_pragma(source, "user_version") != FORMAT_VERSION:
            with model.transaction() as db:
                versions.upgrade_database(db, recipe, "the model in memory")
        return model

    # Reading

    def get_records(self, identities: Iterable[bytes] | None = None) -> dict[bytes, Record]:
        """The records of those `identities` that are known, or all records."""
        with self.snapshot() as db:
            return schema.read_records(db, identities)

    def get_identities(self) -> set[bytes]:
        with self.snapshot() as db:
            return {identity for (identity,) in db.execute("SELECT identity FROM records")}

    def get_state(self, key: str, default: Any = None) -> Any:
        """A JSON value that is stored beside the records."""
        with self.snapshot() as db:
            return schema.read_state(db, key, default)

    def get_classifiers(self, scope: counts.Scope = None) -> Classifiers:
        """The stored counts, to read only. They are valid for the tokens in `scope`.

        Only those rows are queried, until that has cost as much as reading all of them would.
        """
        with self.snapshot() as db:
            if self.all_counts is not None:
                return self.all_counts
            if not schema.has_count_rows(db):
                self.all_counts = count_records(self.recipe, self.get_records().values())
                return self.all_counts
            if scope is not None:
                self._queried_token_count += sum(map(len, scope))
                sizes = schema.read_state(db, "vocabulary_sizes", {})
                if 2 * self._queried_token_count <= sum(sizes.values()):
                    return counts.read_classifiers(db, self.recipe, scope)
            self.all_counts = counts.read_classifiers(db, self.recipe, None)
            return self.all_counts

    def get_totals(self) -> Classifiers:
        """Classifiers that are valid for their totals and |V|, but for no token."""
        return self.get_classifiers([()] * len(self.recipe.voters))

    @property
    def messages(self) -> Counter[str]:
        """How many messages each label has."""
        with self.snapshot():
            return self.get_totals()[self.recipe.voters[0].name].messages.copy()

    def get_scorer(self, *readings: Tokens) -> Scorer:
        """A read-only scorer for these tokens or, with none, for any. A change outdates it."""
        with self.snapshot():
            if self._scorer is not None:
                return self._scorer
            is_pruned = self.get_state("is_pruned", False)
            # A variant's model is derived from the whole vocabulary.
            is_variant = self.recipe.variant or (is_pruned and not self.recipe.is_weighted)
            scope = [set[str]().union(*lists) for lists in zip(*readings, strict=True)]
            classifiers = self.get_classifiers(None if is_variant else scope or None)
            fitted = self.get_state("weights", {})
            scorer = self.recipe.create_scorer(classifiers, fitted, is_pruned)
            self._scorer = scorer if classifiers is self.all_counts else None
            return scorer

    # Writing

    def set_state(self, key: str, value: Any) -> None:
        with self.transaction() as db:
            schema.write_state(db, key, value)

    def apply_delta(self, delta: Delta) -> None:
        if not delta.records and not any(each.counts for each in delta.removed.values()):
            return
        with self.transaction() as db:
            delta.finish_counting()
            labels = self.messages.keys()
            classifiers = self.all_counts or self.get_classifiers(counts.list_changed_tokens(delta))
            self._scorer = None
            delta.apply_counts(classifiers)
            schema.write_records(db, delta.records)
            is_any_legacy = any(record and record.is_legacy for record in delta.records.values())
            if is_any_legacy or self.get_state("has_legacy_records"):
                is_any_legacy = format1.update_legacy_flag(db)
            # A legacy record may lack its tokens, so the counts could not be restored from them.
            if self.file or self.all_counts is None or is_any_legacy:
                counts.write_counts(db, classifiers, delta if schema.has_count_rows(db) else None)
            else:
                schema.delete_count_rows(db)
            for journal in self.journals.values():
                for identity, original in delta.originals.items():
                    journal.setdefault(identity, original)
            if self.messages.keys() != labels:
                self.discard_weights()
            self.set_state("unfitted", self.get_state("unfitted", 0) + delta.count_relabelled())

    def discard_weights(self) -> None:
        """Have the weights refitted, however little has changed."""
        self.set_state("fit_version", None)
