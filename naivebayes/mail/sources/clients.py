"""What mail clients and servers record about a message: its delivery time, and its deletion."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from pathlib import Path
from typing import Final

from naivebayes.mail.entry import Entry, log_skipped
from naivebayes.mail.sources.files import File, log_metadata_file
from naivebayes.mail.sources.maildir import TRASHED_FLAG, split_file_name
from naivebayes.mail.sources.roles import get_component_role

_BLANK_LINE: Final = re.compile(rb"\n\r?\n|\r\r(?!\n)")
_MAILDIR_TIME: Final = re.compile(r"(\d{9,10})[._]")  # at the start of a file's name

_EMLX_LENGTH: Final = re.compile(rb"(\d{1,10}) *\r?\n")
_EMLX_PROPERTY: Final = re.compile(
    rb"<key>(flags|date-received)</key>\s*<(?:integer|real)>(\d{1,20})"
)
_EMLX_DELETED_FLAG: Final = 0b10
_EMLX_MAILBOX: Final = re.compile(r".*\.mbox(?=[/\\]|\Z)")

_MBOX_NAME: Final = re.compile(
    r"(?i:\.(?:mbox|mbx)(?:\.(?:gz|bz2|xz|zst))?|[/\\]mbox|^mbox|^/var(?:/spool)?/mail/[^/]+)\Z"
)
_MBOX_DELETED_FLAG: Final = re.compile(
    rb"""(?<![^\r\n])X-(?:
        Status:\ *[A-Z]*D                       # mutt, Dovecot and Alpine
      | Mozilla-Status:\ \w{3}[89a-fA-F]        # Thunderbird: 0x0008 is "expunged"
      | Mozilla-Status2:\ \w\w[2367abefABEF]\w{5}  # and 0x00200000 is "deleted over IMAP"
      | Evolution:\ \w+-\w{3}[2367abefABEF]     # Evolution: 0x0002 is "deleted"
    )""",
    re.VERBOSE,
)
_ENVELOPE_DATE: Final = re.compile(r" (?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? +(.*)")


def get_header(raw: bytes) -> bytes:
    """Everything before the first blank line, which is enough to find a client's fields quickly."""
    blank_line = _BLANK_LINE.search(raw)
    return raw[: blank_line.start()] if blank_line else raw


def _skip_if_deleted(entry: Entry, is_deleted: object) -> Iterator[Entry]:
    if is_deleted and not entry.is_explicit:
        log_skipped(entry.source, "marked as deleted", level=logging.INFO)
    else:
        yield entry


def is_in_maildir(file: File) -> bool:
    path = Path(file.source)
    if path.parent.name != "new":
        return path.parent.name == "cur"
    # Any corpus may have a directory named new.
    return bool(_MAILDIR_TIME.match(path.name)) or path.parent.with_name("cur").is_dir()


def read_maildir_file(file: File, raw: bytes) -> Iterator[Entry]:
    path, received_at = Path(file.source), None
    with suppress(OSError):  # a member of an archive has no status
        delivery_time = _MAILDIR_TIME.match(path.name)
        received_at = float(delivery_time[1]) if delivery_time else path.stat().st_mtime
    maildir = os.path.dirname(file.directory) or os.curdir  # noqa: PTH120
    entry = Entry(file.source, raw, file.is_named, received_at, maildir)
    return _skip_if_deleted(entry, TRASHED_FLAG in split_file_name(path.name)[1])


def read_emlx(file: File, raw: bytes) -> Iterator[Entry]:
    """An .emlx has a line with the message's length, the message, and a property list."""
    length_line = _EMLX_LENGTH.match(raw)
    if not length_line or not (b"<plist" in raw or file.source.lower().endswith(".emlx")):
        return iter([file.make_entry(raw)])  # text that starts with a number
    content, length = raw[length_line.end() :], int(length_line[1])
    if raw.rstrip().endswith(b"</plist>") and b"<?xml" in content:
        length = content.rindex(b"<?xml")  # converted line endings make the stated length wrong
    properties = {key: int(value) for key, value in _EMLX_PROPERTY.findall(content[length:])}
    received_at = float(properties.get(b"date-received", 0)) or None
    bundle = _EMLX_MAILBOX.match(file.directory)
    mailbox = bundle[0] if bundle else file.directory or None
    entry = Entry(file.source, content[:length], file.is_named, received_at, mailbox)
    return _skip_if_deleted(entry, properties.get(b"flags", 0) & _EMLX_DELETED_FLAG)


def is_mailbox_name(path: str) -> bool:
    """Whether `path` is named as Junk, INBOX.Sent or work.mbox is."""
    return bool(get_component_role(Path(path).name.rpartition(".")[2]) or _MBOX_NAME.search(path))


def read_mbox_message(file: File, source: str, envelope: bytes, raw: bytes) -> Iterator[Entry]:
    header, received_at = get_header(raw), None
    if b"\nX-IMAP: " in header and b"FOLDER INTERNAL DATA" in header:
        log_metadata_file(source)
        return
    date = _ENVELOPE_DATE.search(envelope.decode("ascii", errors="replace"))
    with suppress(ValueError, OverflowError):  # a year out of range
        if date and (fields := parsedate_tz(date[1])):
            received_at = float(mktime_tz(fields))  # without a zone it is UTC, as in RFC 4155
    has_flags = b"Status" in header or b"X-Evolution" in header  # quicker than the pattern
    entry = Entry(source, raw, False, received_at, file.source)
    yield from _skip_if_deleted(entry, has_flags and _MBOX_DELETED_FLAG.search(header))
