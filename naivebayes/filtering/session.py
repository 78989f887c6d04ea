"""Opens the account and the model for a run of `sync`."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

from filelock import FileLock, Timeout

from naivebayes.filtering.account import Account, AccountError
from naivebayes.filtering.maildir import MaildirAccount
from naivebayes.predictor import Predictor
from naivebayes.storage.files import ModelPath, has_model, resolve_path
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
        try:
            lock = FileLock(f"{file}.lock").acquire(timeout=LOCK_TIMEOUT_SECONDS)
        except Timeout:
            raise AccountError(f"another run of sync has locked {str(file)!r}") from None
        with lock:
            yield Predictor.open(file, create=True, false_positive_cost=false_positive_cost)
    elif has_model(file):
        yield Predictor.load(file, false_positive_cost=false_positive_cost)
    else:
        yield Predictor(false_positive_cost=false_positive_cost)
