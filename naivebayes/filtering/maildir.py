"""A Maildir account. A message's key is its file name without the flags."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Final

from naivebayes.filtering.account import INBOX, AccountError, MessageInfo, UnmovableError
from naivebayes.mail.sources.roles import get_mailbox_role

# The standard separator is a colon, which Windows file systems do not allow.
_FILE_NAME: Final = re.compile(r"(?P<key>.*?)(?:[:;!]2,(?P<flags>[A-Za-z]*))?", re.DOTALL)
# mbsync stores a message's UID in its name, and requires that a move removes it.
_MBSYNC_UID: Final = re.compile(r",U=\d+(?!\d|,FMD5=)")


def is_maildir(directory: Path) -> bool:
    return (directory / "cur").is_dir() or (directory / "new").is_dir()


def split_file_name(name: str) -> tuple[str, str]:
    """The key and the flags: "1700000000.M1P2.host:2,RS" has the flags "RS"."""
    match = _FILE_NAME.fullmatch(name)
    assert match is not None
    return match["key"], match["flags"] or ""


def describe_file(name: str, size: int, received_at: float) -> MessageInfo:
    key, flags = split_file_name(name)
    return MessageInfo(key, size, received_at, "S" in flags, is_marked="R" in flags or "F" in flags)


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
            if is_maildir(directory):
                name = directory.relative_to(root).as_posix().removeprefix(".")
                self.directories[name] = directory
                subdirectories[:] = {*subdirectories} - {"cur", "new", "tmp"}
        names = sorted(self.directories, key=lambda name: (len(name), name))
        inboxes = [name for name in names if get_mailbox_role(name) == "inbox"]
        # Some tools create an empty Maildir at the root, and put the inbox below it.
        if "" in self.directories and (not inboxes or self.list_keys("")):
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

    def list_keys(self, mailbox: str) -> list[str]:
        paths = self.paths[mailbox] = {}
        # In this order, a message that a client moves from new/ to cur/ is listed at least once.
        for subdirectory in "new", "cur":
            with (
                suppress(FileNotFoundError),
                os.scandir(self.directories[mailbox] / subdirectory) as files,
            ):
                for file in files:
                    key, flags = split_file_name(file.name)
                    if "T" not in flags and not key.startswith(".") and file.is_file():
                        paths[key] = file.path
        return sorted(paths)

    def fetch_info(self, mailbox: str, keys: Sequence[str]) -> list[MessageInfo]:
        messages = []
        for key in keys:
            with suppress(FileNotFoundError):
                path = Path(self.paths[mailbox][key])
                status = path.stat()
                messages.append(describe_file(path.name, status.st_size, status.st_mtime))
        return messages

    def fetch_contents(
        self, mailbox: str, messages: Sequence[MessageInfo]
    ) -> Iterator[tuple[MessageInfo, bytes]]:
        for message in messages:
            try:
                content = Path(self.paths[mailbox][message.key]).read_bytes()
            except FileNotFoundError:
                continue
            yield message, content

    def prepare_move(self, key: str, destination: str) -> str:
        """The file's ctime, which changes if the message is moved away and back again."""
        with suppress(KeyError, FileNotFoundError):
            return str(Path(self.paths[INBOX][key]).stat().st_ctime_ns)
        return ""

    def move(self, key: str, destination: str, checkpoint: str) -> bool:
        if INBOX not in self.paths:
            self.list_keys(INBOX)
        if not checkpoint or checkpoint != self.prepare_move(key, destination):
            return False
        source = Path(self.paths[INBOX][key])
        keywords = [self._read_keywords(mailbox, source.name) for mailbox in (INBOX, destination)]
        target = (
            self.directories[destination] / source.parent.name / _MBSYNC_UID.sub("", source.name)
        )
        if keywords[0] != keywords[1]:
            raise UnmovableError(f"its keywords would change in {destination}")
        if target.exists():
            raise UnmovableError(f"{destination} has a file of the same name")
        target.parent.mkdir(mode=0o700, exist_ok=True)
        try:
            source.rename(target)
        except FileNotFoundError:
            return False
        return True

    def _read_keywords(self, mailbox: str, file_name: str) -> set[tuple[str, bytes]]:
        """Dovecot writes keywords as the flags a to z, and defines them for each mailbox."""
        letters = set(filter(str.islower, split_file_name(file_name)[1]))
        table = self.directories[mailbox] / "dovecot-keywords"
        if not letters or not table.exists():
            return set()
        rows = re.findall(rb"(?m)^(\d\d?) (\S+)", table.read_bytes())
        keywords = ((chr(ord("a") + int(index)), keyword) for index, keyword in rows)
        return {(letter, keyword) for letter, keyword in keywords if letter in letters}
