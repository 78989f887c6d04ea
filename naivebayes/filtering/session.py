"""Opens the account and the model for a run of `sync`."""

import os
import sqlite3
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Final

from naivebayes.filtering.account import Account, AccountError
from naivebayes.filtering.maildir import MaildirAccount
from naivebayes.predictor import Predictor
from naivebayes.storage.files import ModelPath, has_model, resolve_path, translate_errors
lazy from naivebayes.filtering.imap import open_imap

PASSWORD_VARIABLE: Final = "NAIVEBAYES_IMAP_PASSWORD"
LOCK_TIMEOUT_SECONDS: Final = 120


@contextmanager
def open_account(
    location: str, password_command: str | None, *, oauth2: bool, timeout: float
) -> Iterator[Account]:
    """`location` is the path of a Maildir, or an IMAP URL."""
    if "://" not in location:
        yield MaildirAccount(location)
        return
    password = read_password(password_command)
    with open_imap(location, password, oauth2=oauth2, timeout=timeout) as account:
        yield account


def read_password(password_command: str | None) -> str | None:
    """The first line of the command's output, as `pass` prints it, or else the variable."""
    if password_command is None:
        return os.environ.get(PASSWORD_VARIABLE)
    result = subprocess.run(password_command, shell=True, stdout=subprocess.PIPE, check=False)
    password = os.fsdecode(b"".join(result.stdout.splitlines()[:1]))
    if result.returncode or not password:
        # Neither the command nor its output is quoted, since either may contain the password.
        problem = f"exited with {result.returncode}" if result.returncode else "printed nothing"
        raise AccountError(f"`password_command` {problem}")
    return password


@contextmanager
def open_model(
    path: ModelPath, *, false_positive_cost: float, dry_run: bool
) -> Iterator[Predictor]:
    """The model, with other runs of `sync` locked out. For `dry_run`, a copy in memory."""
    file = resolve_path(path)
    if not dry_run:
        with _lock_file(file.with_name(f"{file.name}.lock")):
            yield Predictor.open(file, create=True, false_positive_cost=false_positive_cost)
    elif has_model(file):
        yield Predictor.load(file, false_positive_cost=false_positive_cost)
    else:
        yield Predictor(false_positive_cost=false_positive_cost)


@contextmanager
def _lock_file(file: Path) -> Iterator[None]:
    """SQLite's lock works on every platform, and is released when the process dies."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with translate_errors(str(file)):
        db = sqlite3.connect(file, timeout=LOCK_TIMEOUT_SECONDS, isolation_level=None)
    with closing(db):
        with translate_errors(str(file)):
            db.execute("PRAGMA journal_mode = OFF")
            db.execute("BEGIN EXCLUSIVE")
        yield
