"""Opening a model file as one SQLite transaction."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from naivebayes.errors import ModelError, UsageError
from naivebayes.storage.connection import (
    SQLITE_ERROR_MESSAGES,
    InvalidRowsError,
    connect_database,
    read_pragma,
    translate_errors,
)
from naivebayes.storage.schema import APPLICATION_ID, FORMAT_VERSION

type ModelPath = str | os.PathLike[str]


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
    with translate_errors(str(file)), closing(connect_database(file)) as db:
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
    with suppress(sqlite3.OperationalError), closing(connect_database(file)) as db:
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
