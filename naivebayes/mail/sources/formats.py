"""A file's name and first bytes -> its format: mail, a table, a list of paths or binary data."""

import codecs
import os
import re
from typing import Final

from naivebayes.errors import SourceError
from naivebayes.mail.parsing.charsets import decode_text
from naivebayes.mail.parsing.headers import KNOWN_NAME
from naivebayes.mail.parsing.message import UTF16_MARKS
from naivebayes.mail.sources.files import CHUNK_SIZE, File

# The line that starts a message in an mbox. Prose starts lines with "From " too, so it needs more.
ENVELOPE: Final = re.compile(
    rb"""From\ (?<![^\r\n]From\ )(?:
        %(dated)b (?=[!-9;-~]{1,80}+:|>From\ )        # a sender and a time, then any field
      | (?=MAILER-DAEMON\ |-\ ) %(dated)b             # or a placeholder for the sender
      | \S{0,200}+\ {0,2} %(end)b (?=%(known)b:)      # or no time, then a known field
      | (?:[^\s@]{1,64}+@\S{1,200}+|MAILER-DAEMON|-)?\ {0,2} %(end)b  # or at most an address,
        (?=%(name)b[^\r\n]{0,998}+%(end)b(?:[ \t]|%(name)b))          # then two lines of any fields
    )"""
    % {
        b"dated": rb"(?=[^\r\n]{0,200}?\ \d\d?:\d\d)(?=[^\r\n]{0,240}?\ \d{4})[^\r\n]{0,260}+"
        rb"(?:\r*+\n|\r)",
        b"end": rb"(?:\r*+\n|\r)",
        b"known": KNOWN_NAME,
        b"name": rb"[\w.-]{1,80}+:(?!//)",
    },
    re.VERBOSE,
)
MAX_ENVELOPE_BYTES: Final = 2048  # an envelope and what the pattern reads after it fit in this

_ANY_FIELD: Final = re.compile(rb"[\w-]+:[ \t]|From ")
_KNOWN_FIELD: Final = re.compile(rb"%b:" % KNOWN_NAME)
_TWO_KNOWN_FIELDS: Final = re.compile(rb"%b:.*\n(?:[ \t]|%b:)" % (KNOWN_NAME, KNOWN_NAME))

_OUTLOOK_MAGIC_NUMBERS: Final = (b"!BDN", b"\xd0\xcf\x11\xe0")
_OTHER_MAGIC_NUMBERS: Final = (
    *(b"%PDF-", b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"SQLite f"),
    *(b"7z\xbc", b"Rar!", b"\x04\x22\x4d\x18", b"Dovecot-LZ4"),
)
# Text has none of these control characters, and random bytes have 9%. ISO 2022 uses SO, SI and ESC.
_CONTROL_BYTES: Final = bytes([*range(8), *range(16, 27), *range(28, 32)])
_MAX_CONTROL_BYTE_RATIO: Final = 0.03
_BINARY_SAMPLE_SIZE: Final = 1024

_TABLE_SUFFIXES: Final = tuple(
    table + compression
    for table in (".csv", ".tsv", ".jsonl", ".ndjson")
    for compression in ("", ".gz", ".bz2", ".xz", ".zst")
)
_MESSAGE_FILE_NAME: Final = re.compile(r"(?!.*://).*\.(?:eml|emlx|mbox)", re.IGNORECASE)
_ANY_FILE_NAME: Final = re.compile(r"(?!.*://)(?=.*(?:\d|[./\\]\w))\S+")
_PATH_SAMPLE_COUNT: Final = 100


def strip_leading_blanks(head: bytes) -> bytes:
    return head.removeprefix(codecs.BOM_UTF8).lstrip(b"\r\n")


def convert_utf16(data: bytes) -> bytes:
    """`data` in UTF-8 if it has a UTF-16 byte order mark, and otherwise unchanged."""
    return decode_text(data).encode() if data.startswith(UTF16_MARKS) else data


def is_mail(head: bytes) -> bool:
    """Whether a file starts as a mailbox or a message does, and as no table's title does."""
    head = strip_leading_blanks(convert_utf16(head))
    return bool(ENVELOPE.match(head) or _TWO_KNOWN_FIELDS.match(head))


def starts_with_field(head: bytes) -> bool:
    return bool(_ANY_FIELD.match(head))


def starts_with_known_field(head: bytes) -> bool:
    return bool(_KNOWN_FIELD.match(strip_leading_blanks(head)))


def has_table_suffix(name: str) -> bool:
    return name.lower().endswith(_TABLE_SUFFIXES)


def is_binary(data: bytes) -> bool:
    """Whether `data` starts with neither a header field nor text."""
    if _ANY_FIELD.match(data):
        return False
    sample = data[:_BINARY_SAMPLE_SIZE]
    control_count = len(sample) - len(sample.translate(None, _CONTROL_BYTES))
    return b"\0" in sample or control_count > max(1, _MAX_CONTROL_BYTE_RATIO * len(sample))


def check_message_format(file: File, head: bytes) -> None:
    """Raise SourceError if `file` is in a format that contains no readable message."""
    if _ANY_FIELD.match(head):
        return
    name = file.source.lower()
    if head.startswith(_OUTLOOK_MAGIC_NUMBERS):
        raise SourceError("an Outlook or Office file (export mail as .eml or mbox)")
    if name.endswith(_TABLE_SUFFIXES):
        raise SourceError("a table among other files (pass it as a source of its own)")
    if name.endswith(".json"):
        raise SourceError("JSON, not mail (save a table as JSON Lines or CSV)")
    # Binary data gets a verdict only if the user or its suffix presents it as a message.
    is_presented_as_message = file.is_named or name.endswith(".eml")
    if head.startswith(_OTHER_MAGIC_NUMBERS) or (not is_presented_as_message and is_binary(head)):
        raise SourceError("not mail")


def split_path_list(data: bytes) -> list[str]:
    """The paths in `data`: one on each line, or separated by NUL as `find -print0` writes them."""
    data = convert_utf16(data).removeprefix(codecs.BOM_UTF8)
    paths = data.split(b"\0") if b"\0" in data else data.splitlines()
    return [os.fsdecode(path) for path in paths if path.strip()]


def is_path_list(head: bytes) -> bool:
    """Whether each line names an existing file, or looks like the output of `ls` elsewhere."""
    if starts_with_known_field(head):
        return False
    paths = split_path_list(head)
    if len(head) == CHUNK_SIZE:
        paths = paths[:-1]  # it may be truncated
    return (
        bool(paths)
        and all(
            os.path.exists(path)  # noqa: PTH110
            or _MESSAGE_FILE_NAME.fullmatch(path)
            or (len(paths) > 1 and _ANY_FILE_NAME.fullmatch(path))
            for path in paths[:_PATH_SAMPLE_COUNT]
        )
    )
