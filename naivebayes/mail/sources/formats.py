"""A file's first bytes -> its format: mail, an archive, binary data or an unsupported one."""

import codecs
import re
from typing import Final

from naivebayes.errors import SourceError
from naivebayes.mail.parsing.charsets import UTF16_MARKS, decode_text
from naivebayes.mail.parsing.headers import KNOWN_NAME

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

ANY_FIELD: Final = re.compile(rb"[\w-]+:[ \t]|From ")
KNOWN_FIELD: Final = re.compile(rb"(?:\xef\xbb\xbf)?[\r\n]*%b:" % KNOWN_NAME)
_TWO_KNOWN_FIELDS: Final = re.compile(rb"%b:.*\n(?:[ \t]|%b:)" % (KNOWN_NAME, KNOWN_NAME))

# The name of each group but zip and tar is a module in the `compression` package.
_ARCHIVE_MAGIC_NUMBER: Final = re.compile(
    rb"(?P<gzip>\x1f\x8b\x08)|(?P<bz2>BZh[1-9]1AY&SY)|(?P<lzma>\xfd7zXZ\0)"
    rb"|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)"
    rb"|(?P<zip>PK\x03\x04|PK\x05\x06)|(?P<tar>.{257}ustar(?:\0|  \0))",
    re.DOTALL,
)
TABLE_NAME: Final = re.compile(r"(?i)\.(?:csv|tsv|jsonl|ndjson)(?:\.(?:gz|bz2|xz|zst))?\Z")
_UNSUPPORTED_FORMATS: Final = {
    rb"!BDN|\xd0\xcf\x11\xe0": "an Outlook or Office file (export mail as mbox, or a table as CSV)",
    rb"(?i)(?:\xef\xbb\xbf|\s|%.*\n)*+@relation\s": "an ARFF file (save a table as CSV)",
    rb"PAR1\x15|ARROW1|\x80[\2-\5]|\x93NUMPY|\x89HDF|SQLite f": "binary data (save a table as CSV)",
    rb"%PDF-|\x89PNG|\xff\xd8\xff|GIF8|7z\xbc|Rar!|\x04\x22\x4d\x18|Dovecot-LZ4": "not mail",
}
# Text has none of these control characters, and random bytes have 9%. ISO 2022 uses SO, SI and ESC.
_CONTROL_BYTES: Final = bytes([*range(8), *range(16, 27), *range(28, 32)])
_MAX_CONTROL_BYTE_RATIO: Final = 0.03


def strip_leading_blanks(head: bytes) -> bytes:
    return head.removeprefix(codecs.BOM_UTF8).lstrip(b"\r\n")


def convert_utf16(data: bytes) -> bytes:
    """`data` in UTF-8 if it has a UTF-16 byte order mark, and otherwise unchanged."""
    return decode_text(data).encode() if data.startswith(UTF16_MARKS) else data


def detect_archive_format(head: bytes) -> str | None:
    match = _ARCHIVE_MAGIC_NUMBER.match(head)
    return match.lastgroup if match else None


def is_mail(head: bytes) -> bool:
    """Whether a file starts as a mailbox or a message does, and as no table's title does."""
    head = strip_leading_blanks(convert_utf16(head))
    return bool(ENVELOPE.match(head) or _TWO_KNOWN_FIELDS.match(head))


def is_binary(data: bytes) -> bool:
    """Whether `data` starts with neither a header field nor text."""
    if ANY_FIELD.match(data):
        return False
    sample = data[:1024]
    control_count = len(sample) - len(sample.translate(None, _CONTROL_BYTES))
    return b"\0" in sample or control_count > max(1, _MAX_CONTROL_BYTE_RATIO * len(sample))


def validate_format(head: bytes) -> None:
    for pattern, description in _UNSUPPORTED_FORMATS.items():
        if re.match(pattern, head):
            raise SourceError(description)


def validate_message(source: str, head: bytes, is_named: bool) -> None:
    """Raise SourceError unless the file `source` can be read as a message's plain text."""
    validate_format(head)
    name = source.lower()
    if TABLE_NAME.search(name):
        raise SourceError("a table among other files (pass it as a source of its own)")
    if name.endswith(".json"):
        raise SourceError("JSON, not mail (save a table as JSON Lines or CSV)")
    # Binary data gets a verdict only if the user or its suffix presents it as a message.
    if not (is_named or name.endswith(".eml")) and is_binary(head):
        raise SourceError("not mail")
