"""Connections to SQLite, and the translation of its errors."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Final

from naivebayes.errors import ModelError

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


class InvalidRowsError(sqlite3.DatabaseError):
    """The file's tables or rows fail validation."""


class _WaitingConnection(sqlite3.Connection):
    def execute(self, sql: str, parameters: Any = (), /) -> sqlite3.Cursor:
        deadline = time.monotonic() + LOCK_TIMEOUT_SECONDS
        while True:
            try:
                return super().execute(sql, parameters)
            except sqlite3.OperationalError as error:
                if error.sqlite_errorname != "SQLITE_BUSY" or time.monotonic() > deadline:
                    raise


def connect_database(file: Path | str = ":memory:") -> sqlite3.Connection:
    db = sqlite3.connect(
        file,  # a plain path, because SQLite rejects the file: URI of a Windows UNC path
        timeout=LOCK_POLL_SECONDS,
        isolation_level=None,
        check_same_thread=False,
        factory=_WaitingConnection,
    )
    db.execute("PRAGMA secure_delete = ON")  # what is forgotten leaves the disk too
    db.execute("PRAGMA page_size = 16384")  # for a new database: records pack better
    return db


def read_pragma(db: sqlite3.Connection, name: str) -> int:
    return int(db.execute(f"PRAGMA {name}").fetchone()[0])


@contextmanager
def translate_errors(name: str) -> Iterator[None]:
    """Only SQLite's own diagnosis, or our validation, makes a file damaged."""
    try:
        yield
    except sqlite3.Error as error:
        code = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
        if code == "SQLITE_CORRUPT" or isinstance(error, InvalidRowsError):
            cause = f"is damaged ({error}): restore a backup, or delete it and train again"
        else:
            cause = SQLITE_ERROR_MESSAGES.get(code, f"cannot be used ({error})")
        raise ModelError(f"{name!r} {cause}") from error
