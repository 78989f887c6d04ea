"""Opening a model file as one SQLite transaction, and translating SQLite's errors."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Final

from naivebayes.errors import ModelError, UsageError

type ModelPath = str | os.PathLike[str]

APPLICATION_ID: Final = int.from_bytes(b"NBay")
FORMAT_VERSION: Final = 2

# How long to wait for another process to finish its change.
LOCK_TIMEOUT_SECONDS: Final = 600

SQLITE_ERROR_MESSAGES: Final = {
    "SQLITE_NOTADB": "is not a naivebayes model: name another file",
    "SQLITE_BUSY": "is still locked by another process: try again when that has finished",
    "SQLITE_FULL": "cannot be written, as the disk is full: free some space",
    "SQLITE_IOERR": "met a disk error, and is unchanged: check that the disk has space",
    "SQLITE_READONLY": "cannot be written: check the permissions of the file and its directory",
    "SQLITE_CANTOPEN": "cannot be opened: check the permissions of the file and its directory",
}


class InvalidRowsError(sqlite3.DatabaseError):
    """The file's tables or rows fail validation."""


def resolve_path(path: ModelPath) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise UsageError(f"path must be a str or a Path, got {type(path).__name__}")
    return Path(os.path.expanduser(path)).resolve()  # noqa: PTH111 - never raises


def has_model(file: Path) -> bool:
    """An empty file is no model yet: an interrupted first run leaves one."""
    return file.exists() and file.stat().st_size > 0


def read_pragma(db: sqlite3.Connection, name: str) -> int:
    return int(db.execute(f"PRAGMA {name}").fetchone()[0])


def connect_database(file: Path | str = ":memory:") -> sqlite3.Connection:
    # A plain path, because SQLite rejects the file: URI of a Windows UNC path.
    db = sqlite3.connect(
        file, timeout=LOCK_TIMEOUT_SECONDS, isolation_level=None, check_same_thread=False
    )
    db.execute("PRAGMA secure_delete = ON")  # what is forgotten leaves the disk too
    return db


@contextmanager
def open_transaction(file: Path, write: bool) -> Iterator[sqlite3.Connection]:
    """Commit at the end of the block. To write, a missing file is created."""
    if write and not has_model(file):
        _create_private_file(file)
    if not file.is_file():
        raise ModelError(f"{str(file)!r} is not a file: name the model's own file")
    with closing(connect_database(file)) as db:
        # Changed pages stay in memory until the commit, so readers are not locked out before it.
        db.execute("PRAGMA cache_spill = OFF")
        db.execute("PRAGMA page_size = 16384")  # for a new file: records pack better
        db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        db.execute("PRAGMA schema_version")  # takes the lock, and rolls back an interrupted change
        if has_model(file):
            validate_format(db, str(file))
            if file.stat().st_size % read_pragma(db, "page_size"):
                raise InvalidRowsError("it is truncated")
        yield db
        db.execute("COMMIT")  # closing without this rolls everything back
        if write and read_pragma(db, "freelist_count") > read_pragma(db, "page_count") / 10:
            vacuum_database(db)


def vacuum_database(db: sqlite3.Connection) -> None:
    with suppress(sqlite3.OperationalError):  # what was committed is safe even if this fails
        db.execute("VACUUM")


def read_format_version(file: Path) -> int:
    with translate_errors(str(file)), open_transaction(file, write=False) as db:
        return read_pragma(db, "user_version")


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


def validate_format(db: sqlite3.Connection, name: str) -> None:
    if read_pragma(db, "application_id") != APPLICATION_ID:
        raise ModelError(f"{name!r} {SQLITE_ERROR_MESSAGES['SQLITE_NOTADB']}")
    if (version := read_pragma(db, "user_version")) > FORMAT_VERSION:
        raise ModelError(f"{name!r} has format {version}, from a later release: upgrade naivebayes")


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
