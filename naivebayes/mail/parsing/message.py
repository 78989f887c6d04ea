"""Raw bytes -> Message."""

from dataclasses import dataclass, field, replace
from typing import Final

from naivebayes.errors import SourceError, UsageError
from naivebayes.mail.parsing import headers
from naivebayes.mail.parsing.display import RenderedPart, render_message
from naivebayes.mail.parsing.filters import split_original
from naivebayes.mail.parsing.links import find_urls
from naivebayes.markup.bidi import resolve_overrides
from naivebayes.markup.budget import Budget
lazy from naivebayes.mail.parsing.normalization import normalize_text

MAX_MESSAGE_BYTES: Final = 100 * 2**20
TOO_LARGE: Final = f"message exceeds the limit of {MAX_MESSAGE_BYTES // 2**20} MiB"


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
    header, body, wrappers = split_original(headers.normalize_raw(raw))
    fields, parts = render_message(header, body, budget)
    message = shown = build_message(raw, fields, parts)
    object.__setattr__(message, "subject", resolve_overrides(message.subject))
    passages = [passage for part in parts for passage in part.hidden_passages]
    # A sender can imitate a wrapper. A client then displays the outer header and the report.
    for header, report in reversed(wrappers):
        passages += [part.text for part in render_message(*headers.split_header(report), budget)[1]]
        shown = build_message(raw, headers.read_fields(header), [])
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
    header, body, _ = split_original(headers.normalize_raw(message.raw))
    _, parts = render_message(header, body, Budget())
    return "\n\n".join(filter(None, (part.source.strip() for part in parts)))


def build_message(
    raw: bytes,
    fields: dict[str, str],
    parts: list[RenderedPart],
    message_type: type[Message] = Message,
) -> Message:
    senders = headers.extract_addresses(fields.get("from", ""))
    message = message_type(
        subject=headers.decode_words(fields.get("subject", "").partition("\n")[0]).strip(),
        body="\n\n".join([part.text for part in parts if part.text]),
        sender=senders[0] if senders else "",
        recipients=[
            address
            for name in ("to", "cc", "bcc")
            if name in fields
            for address in headers.extract_addresses(fields[name])
        ],
        links=[link for part in parts for link in part.links],
        headers=fields,
    )
    object.__setattr__(message, "raw", raw)
    return message


def split_message(raw: bytes) -> tuple[dict[str, str], bytes]:
    header, body = headers.split_header(headers.normalize_raw(raw))
    return headers.read_fields(header), body
