"""One file -> its messages: those of an mbox, or a single one."""

import io
import re
from collections.abc import Iterator
from typing import IO

from naivebayes.mail.entry import Entry, log_skipped
from naivebayes.mail.parsing.charsets import UTF16_MARKS
from naivebayes.mail.parsing.message import MAX_MESSAGE_BYTES, TOO_LARGE
from naivebayes.mail.sources import formats
from naivebayes.mail.sources.files import CHUNK_SIZE, File, read_remainder
from naivebayes.mail.sources.formats import ENVELOPE, MAX_ENVELOPE_BYTES
lazy from naivebayes.mail.sources import clients

# Each envelope, its message (None if too large), and whether that message is the last.
type _MboxMessages = Iterator[tuple[bytes, bytes | None, bool]]


def read_messages(file: File, stream: IO[bytes], head: bytes) -> Iterator[Entry]:
    """The messages of an open file, whose `head` has been read, except those marked deleted."""
    if head.startswith(UTF16_MARKS):
        stream = io.BytesIO(formats.convert_utf16(read_remainder(stream, head, MAX_MESSAGE_BYTES)))
        head = stream.read(CHUNK_SIZE)
    if not formats.ANY_FIELD.match(head):
        formats.validate_message(file.source, head, file.is_named)
    if file.directory.endswith(("cur", "new")) and clients.is_in_maildir(file):
        yield from clients.read_maildir_file(file, read_remainder(stream, head, MAX_MESSAGE_BYTES))
    elif first := ENVELOPE.match(formats.strip_leading_blanks(head)):
        yield from _read_mbox(file, _split_mbox(stream, first, len(head) < CHUNK_SIZE))
    else:
        raw = read_remainder(stream, head, MAX_MESSAGE_BYTES)
        # An .emlx file starts with a number.
        yield from clients.read_emlx(file, raw) if raw[:1].isdigit() else [file.make_entry(raw)]


def _read_mbox(file: File, messages: _MboxMessages) -> Iterator[Entry]:
    for number, (envelope, raw, is_last) in enumerate(messages, start=1):
        is_only_message = is_last and number == 1
        source = file.source if is_only_message else f"{file.source}#{number}"
        if raw is None:
            log_skipped(source, TOO_LARGE)
        elif is_only_message and not _is_mailbox(file, raw):  # a message saved with its envelope
            yield file.make_entry(raw)
        else:
            yield from clients.read_mbox_message(file, source, envelope, raw)


def _is_mailbox(file: File, raw: bytes) -> bool:
    """Whether a file has a mailbox's index, name or first message. A numbered name is not one."""
    if file.has_index or raw.find(b"\nX-IMAP: ", 0, 1024) >= 0:
        return True
    is_numbered = file.source[-1].isdigit() and not file.source.startswith("/var/")
    return not is_numbered and clients.is_mailbox_name(file.source)


def _split_mbox(stream: IO[bytes], first: re.Match[bytes], is_exhausted: bool) -> _MboxMessages:
    """`first` is the envelope at the start of what has been read from `stream`."""
    envelope, buffer = first[0], bytearray(first.string)
    start = search_start = first.end()
    is_too_large = False
    while True:
        chunk = b"" if is_exhausted else stream.read(CHUNK_SIZE)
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
