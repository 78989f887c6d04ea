"""Raw bytes -> Message."""

import codecs
import re
from dataclasses import dataclass, field, replace
from typing import Final

from naivebayes.errors import SourceError, UsageError
from naivebayes.mail.parsing.charsets import decode_text, normalize_newlines
from naivebayes.mail.parsing.display import RenderedPart, render_parts, render_plain_text
from naivebayes.mail.parsing.filters import split_original
from naivebayes.mail.parsing.headers import (
    decode_words,
    extract_addresses,
    read_fields,
    split_header,
)
from naivebayes.mail.parsing.links import find_urls
from naivebayes.markup.bidi import resolve_overrides
from naivebayes.markup.budget import Budget
lazy from naivebayes.mail.parsing.mime import parse_body
lazy from naivebayes.mail.parsing.normalization import normalize_text

MAX_MESSAGE_BYTES: Final = 100 * 2**20
TOO_LARGE: Final = f"message exceeds the limit of {MAX_MESSAGE_BYTES // 2**20} MiB"
UTF16_MARKS: Final = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)

# Mailboxes disagree on how to escape "From ", so every copy of a message loses every ">".
_ESCAPED_FROM: Final = re.compile(rb"\n>++From ")
_FIRST_DELIMITER: Final = re.compile(rb"""(?is)\A(?>.*?boundary="?([^"\n;]{1,70}+)).*?\n(--\1)""")
_PLAIN_TYPE: Final = re.compile(r'(?i)text/plain(?:; ?charset="?(?:us-ascii|([\w-]+))"?)?')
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
    # The message with the text that seems hidden as its body, which can count only towards spam.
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
    if not isinstance(raw, bytes | bytearray):
        raise UsageError(f"raw must be bytes, got {type(raw).__name__}: use read_bytes()")
    if len(raw) > MAX_MESSAGE_BYTES:
        raise SourceError(TOO_LARGE)
    raw, budget = bytes(raw), Budget()
    header, body, wrappers = split_original(normalize_raw(raw))
    fields, parts = _render_message(header, body, budget)
    message = shown = build_message(raw, fields, parts)
    object.__setattr__(message, "subject", resolve_overrides(message.subject))
    passages = [passage for part in parts for passage in part.hidden_passages]
    # A sender can imitate a wrapper. A client then displays the outer header and the report.
    for header, report in reversed(wrappers):
        passages += [part.text for part in _render_message(*split_header(report), budget)[1]]
        shown = build_message(raw, _decode_fields(header), [])
    if passages:
        object.__setattr__(message, "full_reading", _build_full_reading(shown, passages))
    return message


def _build_full_reading(message: Message, hidden_passages: list[str]) -> Message:
    """The hidden text alone or, if that is the shorter, followed by the displayed text."""
    # The shortest is first, so that long filler cannot push another passage past what is scored.
    body = "\n".join(sorted(hidden_passages, key=len))
    links = message.links + find_urls(body)
    if len(body) < len(message.body):
        body += f"\n{message.body}"
    return replace(message, body=body, links=links)


def extract_unstripped_body(message: Message) -> str:
    """The decoded text of the displayed parts, with their markup."""
    if message.raw is None:
        return message.body
    header, body, _ = split_original(normalize_raw(message.raw))
    _, parts = _render_message(header, body, Budget())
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


def _render_message(
    header: bytes, body: bytes, budget: Budget, is_attached: bool = False
) -> tuple[dict[str, str], list[RenderedPart]]:
    """The header's fields, and the displayed parts."""
    # Without a blank line before it, the first delimiter is taken for a stray line of the header.
    if b"\n--" in header and (match := _FIRST_DELIMITER.search(header)):
        header, body = header[: match.start(2)], header[match.start(2) :] + b"\n" + body
    fields = _decode_fields(header)
    # Most mail is unencoded plain text, which needs no `email` package.
    plain = _PLAIN_TYPE.fullmatch(fields.get("content-type", "text/plain"))
    if plain and fields.get("content-transfer-encoding", "7bit").lower() in ("7bit", "8bit"):
        return fields, [render_plain_text(normalize_newlines(decode_text(body, plain[1])))]

    def render_attached(raw: bytes) -> list[RenderedPart]:
        if is_attached:  # one level only, since the MIME limits apply to each level separately
            return []
        return _render_message(*split_header(normalize_raw(raw)), budget, is_attached=True)[1]

    return fields, render_parts(parse_body(fields, body), budget, render_attached)
