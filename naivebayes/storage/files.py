"""Opening a model file as one SQLite transaction, and translating SQLite's errors."""

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Final

from naivebayes.errors import ModelError, UsageError
from naivebayes.storage.records import InvalidRowsError
from naivebayes.storage.schema import (
    APPLICATION_ID,
    FORMAT_VERSION,
    TABLES,
    connect_database,
    read_pragma,
)

type ModelPath = str | os.PathLike[str]

# How long to wait for another process to finish its change.
LOCK_TIMEOUT_SECONDS: Final = 600
# SQLite waits in C, where Ctrl-C has no effect, so it gets only this long at a time.
LOCK_POLL_SECONDS: Final = 0.1

SQLITE_ERROR_MESSAGES: Final = {
    "SQLITE_NOTADB": "is not a naivebayes model: name another file",
    "SQLITE_BUSY": "is still locked by another process: try again when that has finished",
    "SQLITE_FULL": "cannot be written, as the disk is full: free some space",
    "SQLITE_IOERR": "had an I/O error, and is unchanged: check that the disk has space",
    "SQLITE_READONLY": "cannot be written: check the permissions of the file and its directory",
    "SQLITE_CANTOPEN": "cannot be opened: check the permissions of the file and its directory",
}


def resolve_path(path: ModelPath) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise UsageError(f"path must be a str or a Path, got {type(path).__name__}")
    return Path(os.path.expanduser(path)).resolve()  # noqa: PTH111 - never raises


def has_model(file: Path) -> bool:
    """An empty file is no model yet: an interrupted first run leaves one."""
    return file.exists() and file.stat().st_size > 0


@contextmanager
def open_transaction(file: Path, write: bool) -> Iterator[sqlite3.Connection]:
    """Commit at the end of the block. To write, a missing file is created."""
    if write and not has_model(file):
        _create_private_file(file)
    if not file.is_file():
        raise ModelError(f"{str(file)!r} is not a file: name the model's own file")
    with translate_errors(str(file)), closing(_connect_file(file)) as db:
        # Changed pages stay in memory until the commit, so readers are not locked out before it.
        db.execute("PRAGMA cache_spill = OFF")
        db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        db.execute("PRAGMA schema_version")  # takes the lock, and rolls back an interrupted change
        if has_model(file):
            validate_format(db, str(file))
            if file.stat().st_size % read_pragma(db, "page_size"):
                raise InvalidRowsError("it is truncated")
        yield db
        db.execute("COMMIT")  # closing without this rolls everything back
        if write and read_pragma(db, "freelist_count") > read_pragma(db, "page_count") / 10:
            shrink_file(file)


def shrink_file(file: Path) -> None:
    # What was committed is safe even if this fails.
    with suppress(sqlite3.OperationalError), closing(_connect_file(file)) as db:
        db.execute("VACUUM")


def read_format_version(file: Path) -> int:
    with open_transaction(file, write=False) as db:
        return read_pragma(db, "user_version")


def validate_format(db: sqlite3.Connection, name: str) -> None:
    if read_pragma(db, "application_id") != APPLICATION_ID:
        raise ModelError(f"{name!r} {SQLITE_ERROR_MESSAGES['SQLITE_NOTADB']}")
    if (version := read_pragma(db, "user_version")) > FORMAT_VERSION:
        raise ModelError(f"{name!r} has format {version}, from a later release: upgrade naivebayes")


def _create_private_file(file: Path) -> None:
    try:
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.touch(mode=0o600)
        elif file.is_file():
            file.chmod(0o600)
    except OSError as error:
        message = f"{str(file)!r} cannot be created ({error.strerror}): check its directory"
        raise ModelError(message) from error


class _WaitingConnection(sqlite3.Connection):
    def execute(self, sql: str, parameters: Any = (), /) -> sqlite3.Cursor:
        deadline = time.monotonic() + LOCK_TIMEOUT_SECONDS
        while True:
            try:
                return super().execute(sql, parameters)
            except sqlite3.OperationalError as error:
                if error.sqlite_errorname != "SQLITE_BUSY" or time.monotonic() > deadline:
                    raise


def _connect_file(file: Path) -> sqlite3.Connection:
    # A plain path, because SQLite rejects the file: URI of a Windows UNC path.
    return connect_database(str(file), timeout=LOCK_POLL_SECONDS, factory=_WaitingConnection)


@contextmanager
def translate_errors(name: str) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise convert_error(name, error) from error


def convert_error(name: str, error: sqlite3.Error) -> ModelError:
    """Only SQLite's own diagnosis, or our validation, makes a file damaged."""
    code = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
    if code == "SQLITE_CORRUPT" or isinstance(error, InvalidRowsError):
        cause = f"is damaged ({error}): restore a backup, or delete it and train again"
    else:
        cause = SQLITE_ERROR_MESSAGES.get(code, f"cannot be used ({error})")
    return ModelError(f"{name!r} {cause}")


def list_tables(db: sqlite3.Connection) -> set[str]:
    query = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite_%'"
    return {name for (name,) in db.execute(query)}


def validate_tables(db: sqlite3.Connection, expected: Iterable[str] = TABLES) -> None:
    if missing := set(expected) - list_tables(db):
        raise InvalidRowsError(f"the table {min(missing)!r} is missing")
