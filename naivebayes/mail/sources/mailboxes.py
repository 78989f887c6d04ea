"""One file -> its messages: an mbox, a Maildir's file, an Apple .emlx or a plain message."""

import io
import logging
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Final
lazy from email.utils import mktime_tz, parsedate_tz

from naivebayes.mail.entry import Entry, log_skipped
from naivebayes.mail.parsing.message import MAX_MESSAGE_BYTES, TOO_LARGE, UTF16_MARKS
from naivebayes.mail.sources.files import CHUNK_SIZE, File, log_metadata_file, read_remainder
from naivebayes.mail.sources.formats import (
    ENVELOPE,
    MAX_ENVELOPE_BYTES,
    check_message_format,
    convert_utf16,
    strip_leading_blanks,
)
lazy from naivebayes.mail.sources.maildir import TRASHED_FLAG, split_file_name
lazy from naivebayes.mail.sources.roles import get_component_role

_BLANK_LINE: Final = re.compile(rb"\n\r?\n|\r\r(?!\n)")

# A Maildir names a file TIME.UNIQUE:2,FLAGS, with ";" or "!" where a name cannot contain ":".
_MAILDIR_TIME: Final = re.compile(r"(\d{9,10})[._]")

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


def read_messages(file: File, stream: IO[bytes], head: bytes) -> Iterator[Entry]:
    """The messages of an open file, whose `head` has been read, except those marked deleted."""
    if head.startswith(UTF16_MARKS):
        stream = io.BytesIO(convert_utf16(read_remainder(stream, head, MAX_MESSAGE_BYTES)))
        head = stream.read(CHUNK_SIZE)
    check_message_format(file, head)
    is_in_maildir = file.directory.endswith(("cur", "new")) and _is_in_maildir(file)
    if not is_in_maildir and ENVELOPE.match(start := strip_leading_blanks(head)):
        yield from _read_mbox(file, stream, start)
        return
    raw = read_remainder(stream, head, MAX_MESSAGE_BYTES)
    if is_in_maildir:
        entry, is_deleted = _read_maildir_file(file, raw)
    elif length_line := _EMLX_LENGTH.match(raw):
        entry, is_deleted = _read_emlx(file, raw, length_line)
    else:
        entry, is_deleted = _make_plain_entry(file, raw), False
    if is_deleted and not entry.is_explicit:
        _log_deleted(entry.source)
    else:
        yield entry


def get_header(raw: bytes) -> bytes:
    """Everything before the first blank line, which is enough to find a client's fields quickly."""
    blank_line = _BLANK_LINE.search(raw)
    return raw[: blank_line.start()] if blank_line else raw


def _make_plain_entry(file: File, raw: bytes) -> Entry:
    return Entry(file.source, raw, file.is_named, None, None if file.is_named else file.directory)


def _log_deleted(source: str) -> None:
    log_skipped(source, "marked as deleted", level=logging.INFO)


def _is_in_maildir(file: File) -> bool:
    parent, name = os.path.split(file.directory)
    if name != "new":
        return name == "cur"
    # Any corpus may have a directory named new.
    return bool(_MAILDIR_TIME.match(_get_file_name(file))) or Path(parent, "cur").is_dir()


def _get_file_name(file: File) -> str:
    return os.path.basename(file.source)  # noqa: PTH119


def _read_maildir_file(file: File, raw: bytes) -> tuple[Entry, bool]:
    """The entry, and whether it is marked deleted."""
    name = _get_file_name(file)
    received_at = None
    if delivery_time := _MAILDIR_TIME.match(name):
        received_at = float(delivery_time[1])
    else:
        with suppress(OSError):  # as for a member of an archive
            received_at = Path(file.source).stat().st_mtime
    maildir = os.path.dirname(file.directory) or os.curdir  # noqa: PTH120
    entry = Entry(file.source, raw, file.is_named, received_at, maildir)
    return entry, TRASHED_FLAG in split_file_name(name)[1]


def _read_emlx(file: File, raw: bytes, length_line: re.Match[bytes]) -> tuple[Entry, bool]:
    """An .emlx has a line with the message's length, the message, and a property list."""
    content, length = raw[length_line.end() :], int(length_line[1])
    if raw.rstrip().endswith(b"</plist>") and b"<?xml" in content:
        length = content.rindex(b"<?xml")  # converted line endings make the stated length wrong
    elif not (file.source.lower().endswith(".emlx") or b"<plist" in content[length:]):
        return _make_plain_entry(file, raw), False  # text that starts with a number
    properties = {key: int(value) for key, value in _EMLX_PROPERTY.findall(content[length:])}
    received_at = float(properties.get(b"date-received", 0)) or None
    bundle = _EMLX_MAILBOX.match(file.directory)
    mailbox = bundle[0] if bundle else file.directory or None
    entry = Entry(file.source, content[:length], file.is_named, received_at, mailbox)
    return entry, bool(properties.get(b"flags", 0) & _EMLX_DELETED_FLAG)


def _read_mbox(file: File, stream: IO[bytes], head: bytes) -> Iterator[Entry]:
    for number, (envelope, raw, is_last) in enumerate(_split_mbox(stream, head), start=1):
        is_only_message = is_last and number == 1
        source = file.source if is_only_message else f"{file.source}#{number}"
        if raw is None:
            log_skipped(source, TOO_LARGE)
        elif number == 1 and b"FOLDER INTERNAL DATA" in raw[:1024] and b"\nX-IMAP: " in raw:
            log_metadata_file(source)
        elif is_only_message and not _has_mailbox_name(file):  # a message saved with its envelope
            yield _make_plain_entry(file, raw)
        elif _is_marked_deleted(raw):
            _log_deleted(source)
        else:
            yield Entry(source, raw, False, _parse_envelope_time(envelope), file.source)


def _has_mailbox_name(file: File) -> bool:
    """Whether `file` is named as Junk, INBOX.Sent or work.mbox is, or has an index."""
    last_component = _get_file_name(file).rpartition(".")[2]
    has_role = not last_component[-1:].isdigit() and get_component_role(last_component)
    return bool(file.has_index or has_role or _MBOX_NAME.search(file.source))


def _is_marked_deleted(raw: bytes) -> bool:
    header = get_header(raw)
    has_flags = b"Status" in header or b"X-Evolution" in header  # quicker than the pattern
    return has_flags and bool(_MBOX_DELETED_FLAG.search(header))


def _parse_envelope_time(envelope: bytes) -> float | None:
    """The envelope's date as POSIX time. Without a zone it is UTC, as RFC 4155 specifies."""
    date = _ENVELOPE_DATE.search(envelope.decode("ascii", errors="replace"))
    with suppress(ValueError, OverflowError):  # a year out of range
        if date and (fields := parsedate_tz(date[1])):
            return float(mktime_tz(fields))
    return None


def _split_mbox(stream: IO[bytes], head: bytes) -> Iterator[tuple[bytes, bytes | None, bool]]:
    """Each envelope, its message (None if too large), and whether that message is the last."""
    first = ENVELOPE.match(head)
    assert first is not None
    envelope, buffer = first[0], bytearray(head)
    start = search_start = first.end()
    is_too_large = False
    while True:
        chunk = stream.read(CHUNK_SIZE)
        buffer += chunk
        # An envelope near the end of the buffer may be truncated, so it waits for the next chunk.
        search_end = len(buffer) - MAX_ENVELOPE_BYTES if chunk else len(buffer)
        while (match := ENVELOPE.search(buffer, search_start)) and match.start() < search_end:
            yield envelope, None if is_too_large else bytes(buffer[start : match.start()]), False
            envelope, is_too_large = bytes(match[0]), False
            start = search_start = match.end()
        if not chunk:
            yield envelope, None if is_too_large else bytes(buffer[start:]), True
            return
        search_start = max(search_start, search_end)
        if is_too_large or search_start - start > MAX_MESSAGE_BYTES:
            is_too_large, start = True, search_start
        discarded_size = start - 1  # the line ending before `start` stays, for the lookbehind
        del buffer[:discarded_size]
        start, search_start = start - discarded_size, search_start - discarded_size
