"""A Maildir account. A message's key is its file name without the flags."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Final

from naivebayes.errors import SourceError
from naivebayes.filtering.account import (
    IMPORTANT,
    INBOX,
    AccountError,
    MailboxError,
    StoredMessage,
    select_mark,
)
from naivebayes.mail import log_skipped
from naivebayes.mail.parsing.message import TOO_LARGE, split_message
from naivebayes.mail.sources import maildir
from naivebayes.mail.sources.roles import get_mailbox_role

# mbsync stores a message's UID in its name, and requires that a move removes it.
_MBSYNC_UID: Final = re.compile(r",U=\d+(?!\d|,FMD5=)")


def get_flags(path: str) -> str:
    return maildir.split_file_name(os.path.basename(path))[1]  # noqa: PTH119


def get_mark(flags: str, keywords: Mapping[str, str]) -> str:
    return select_mark(
        IMPORTANT if flag in "RF" else keywords.get(flag, "").lower() for flag in flags
    )


def read_delivery_time(path: str, content: bytes) -> float:
    """The file's time, unless its name has a UID: that time is then of its download over IMAP."""
    if ",U=" in path:
        fields = split_message(content)[0]
        last_relay = fields.get("received", "").partition("\n")[0]
        with suppress(ValueError, OverflowError):
            date = last_relay.rpartition(";")[2] if ";" in last_relay else fields.get("date", "")
            return parsedate_to_datetime(date).timestamp()
    return Path(path).stat().st_mtime


class MaildirAccount:
    """Implements `Account` for Maildir++, and for a tree of Maildirs that has an inbox."""

    def __init__(self, location: str | os.PathLike[str]) -> None:
        root = Path(location).expanduser().resolve()
        if not root.is_dir():
            raise AccountError(f"{os.fspath(location)!r} is not a directory or an IMAP URL")
        self.name = root.as_uri()
        self.directories: dict[str, Path] = {}
        self.paths: dict[str, dict[str, str]] = {}  # mailbox -> key -> path, as last listed
        for directory, subdirectories, _ in root.walk():
            if maildir.is_maildir(directory):
                name = directory.relative_to(root).as_posix().removeprefix(".")
                self.directories[name] = directory
                subdirectories[:] = {*subdirectories} - {"cur", "new", "tmp"}
        names = sorted(self.directories, key=lambda name: (len(name), name))
        inboxes = [name for name in names if get_mailbox_role(name) == "inbox"]
        # Some tools create an empty Maildir at the root, and put the inbox below it.
        if "" in self.directories and (not inboxes or self.list_messages("")):
            inboxes.insert(0, "")
        if not inboxes:
            raise AccountError(f"{os.fspath(location)!r} is not a Maildir, and has no INBOX")
        self.directories = {
            INBOX if name == inboxes[0] else f"./{name}" if name in ("", INBOX) else name: (
                self.directories[name]
            )
            for name in names
        }

    def list_mailboxes(self) -> dict[str, str | None]:
        return {name: get_mailbox_role(name) for name in self.directories}

    def list_messages(self, mailbox: str) -> dict[str, str]:
        try:
            paths = self.paths[mailbox] = maildir.list_message_paths(self.directories[mailbox])
            keywords = maildir.read_keywords(self.directories[mailbox])
        except OSError as error:
            raise MailboxError(f"{mailbox} cannot be listed: {error}") from error
        return {key: get_mark(get_flags(paths[key]), keywords) for key in sorted(paths)}

    def fetch_messages(self, mailbox: str, keys: Sequence[str]) -> Iterator[StoredMessage]:
        for key in keys:
            path = self.paths[mailbox][key]
            try:
                content = maildir.read_message_file(path)
                received_at = read_delivery_time(path, content)
                yield StoredMessage(key, content, received_at, "S" in get_flags(path))
            except (SourceError, OSError) as error:
                if os.path.lexists(path):
                    log_skipped(f"{mailbox}/{key}", str(error.__cause__ or error))
                if TOO_LARGE in str(error):
                    yield StoredMessage(key, b"", 0, is_seen=False)

    def prepare_move(self, key: str, destination: str) -> str:
        """The file's ctime, which changes if the message is moved away and back again."""
        with suppress(KeyError, FileNotFoundError):
            return str(Path(self.paths[INBOX][key]).stat().st_ctime_ns)
        return ""

    def move(self, key: str, destination: str, checkpoint: str) -> bool:
        if INBOX not in self.paths:
            self.list_messages(INBOX)
        if not checkpoint or checkpoint != self.prepare_move(key, destination):
            return False
        source = Path(self.paths[INBOX][key])
        # Dovecot defines the flags a to z as keywords for each mailbox.
        old, new = (maildir.read_keywords(self.directories[name]) for name in (INBOX, destination))
        target = (
            self.directories[destination] / source.parent.name / _MBSYNC_UID.sub("", source.name)
        )
        if any(old.get(flag) != new.get(flag) for flag in get_flags(source.name)):
            raise MailboxError(f"its keywords would change in {destination}")
        if target.exists():
            raise MailboxError(f"{destination} has a file of the same name")
        target.parent.mkdir(mode=0o700, exist_ok=True)
        try:
            source.rename(target)
        except FileNotFoundError:
            return False
        return True
