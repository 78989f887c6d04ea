"""Raw bytes -> Message."""

import codecs
import re
from dataclasses import dataclass, field
from typing import Final

from naivebayes.errors import SourceError, UsageError
from naivebayes.mail.parsing.charsets import decode_text
from naivebayes.mail.parsing.display import RenderedPart, render_parts, render_plain_text
from naivebayes.mail.parsing.filters import split_original
from naivebayes.mail.parsing.headers import (
    decode_words,
    extract_addresses,
    read_fields,
    split_header,
)
from naivebayes.mail.parsing.mime import parse_body
lazy from naivebayes.mail.parsing.normalization import normalize_text

MAX_MESSAGE_BYTES: Final = 100 * 2**20
TOO_LARGE: Final = f"message exceeds the limit of {MAX_MESSAGE_BYTES // 2**20} MiB"
UTF16_MARKS: Final = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)

# Mailboxes disagree on how to escape "From ", so every copy of a message loses every ">".
_ESCAPED_FROM: Final = re.compile(rb"\n>++From ")
_CHARSET: Final = re.compile(rb"""charset=["']?([\w-]+)""", re.IGNORECASE)


@dataclass(frozen=True, slots=True, kw_only=True)
class Message:
    """What a mail client displays. For plain text: `Message(subject="Hi", body="Lunch?")`."""

    subject: str = ""
    body: str = ""
    sender: str = ""
    recipients: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    headers: dict[str, str] = field(default_factory=dict)
    # Set by `parse_message` alone, so `dataclasses.replace` gives a message without it.
    raw: bytes | None = field(default=None, init=False, repr=False, compare=False)
    # The message with its hidden text, if it has any. That text may count towards spam, never ham.
    full_reading: Message | None = field(default=None, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        for text in self.subject, self.body, self.sender:
            if not isinstance(text, str):
                raise UsageError(
                    f"a Message holds text in subject, body and sender, not {type(text).__name__}: "
                    'use "" for none'
                )
        if isinstance(self.recipients, str) or isinstance(self.links, str):
            raise UsageError("recipients and links must be lists, got str: put the text in [ ]")

    @staticmethod
    def normalize_text(text: str, limit: int) -> str:
        """How the default recipe reads `subject` and `body`: `limit` characters, deobfuscated."""
        return normalize_text(text, limit)


def parse_message(raw: bytes) -> Message:
    """Parse any bytes as mail. Only a message that exceeds a limit raises `SourceError`."""
    _check_raw(raw)
    header, body = split_original(normalize_raw(bytes(raw)))
    fields = _decode_fields(header)
    return build_message(bytes(raw), fields, _render_body(fields, body))


def extract_unstripped_body(message: Message) -> str:
    """The decoded text of the displayed parts, with their markup."""
    if message.raw is None:
        return message.body
    header, body = split_original(normalize_raw(message.raw))
    parts = _render_body(_decode_fields(header), body)
    return "\n\n".join(filter(None, (part.source.strip() for part in parts)))


def normalize_raw(raw: bytes) -> bytes:
    """Undo the changes that editors and mailboxes make, so that all copies of a message match."""
    if raw.startswith(UTF16_MARKS):
        raw = decode_text(raw, "utf-16").encode()
    raw = raw.removeprefix(codecs.BOM_UTF8)
    if b"\r" in raw:
        raw = raw.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b">From " in raw:
        raw = _ESCAPED_FROM.sub(b"\nFrom ", b"\n" + raw)
    return raw.strip(b"\n") + b"\n"


def _check_raw(raw: bytes) -> None:
    if not isinstance(raw, bytes | bytearray):
        raise UsageError(f"raw must be bytes, got {type(raw).__name__}: use read_bytes()")
    if len(raw) > MAX_MESSAGE_BYTES:
        raise SourceError(TOO_LARGE)


def build_message(
    raw: bytes,
    fields: dict[str, str],
    parts: list[RenderedPart],
    message_type: type[Message] = Message,
) -> Message:
    senders = extract_addresses(fields.get("from", ""))
    message = message_type(
        subject=decode_words(fields.get("subject", "").partition("\n")[0]).strip(),
        body="\n\n".join([part.text for part in parts if part.text]),
        sender=senders[0] if senders else "",
        recipients=[
            address
            for name in ("to", "cc", "bcc")
            if name in fields
            for address in extract_addresses(fields[name])
        ],
        links=[link for part in parts for link in part.links],
        headers=fields,
    )
    object.__setattr__(message, "raw", raw)
    return message


def split_message(raw: bytes) -> tuple[dict[str, str], bytes]:
    header, body = split_header(normalize_raw(raw))
    return _decode_fields(header), body


def _decode_fields(header: bytes) -> dict[str, str]:
    """A header should be ASCII or UTF-8, but old mail writes it in the charset of its body."""
    try:
        return read_fields(header.decode())
    except UnicodeDecodeError:
        label = _CHARSET.search(header)
        charset = label[1].decode() if label else None
        lines = (
            decode_text(line, None if line.isascii() else charset) for line in header.split(b"\n")
        )
        return read_fields("\n".join(lines))


def _render_body(
    fields: dict[str, str], body: bytes, is_attached: bool = False
) -> list[RenderedPart]:
    if "content-type" not in fields and "content-transfer-encoding" not in fields:
        return [render_plain_text(decode_text(body))]

    def render_message(raw: bytes) -> list[RenderedPart]:
        # One level only, since the limits apply to each level separately.
        return [] if is_attached else _render_body(*split_message(raw), is_attached=True)

    return render_parts(parse_body(fields, body), render_message)
