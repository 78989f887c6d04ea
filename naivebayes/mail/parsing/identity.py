"""A message -> the hash that identifies it and all its copies.

Model files store this hash, so its definition in docs/messages.md is part of the file format.
"""

import json
import re
from hashlib import blake2b
from typing import Final

from naivebayes.mail.parsing.charsets import decode_text
from naivebayes.mail.parsing.filters import remove_subject_tag, split_original
from naivebayes.mail.parsing.headers import ENVELOPE_LINE, decode_words, normalize_raw
from naivebayes.mail.parsing.message import Message

IDENTITY_BYTES: Final = 16

# The author's client writes these fields. Any other may be added by a relay, filter or mailbox.
_AUTHOR_FIELD: Final = re.compile(
    rb"\n(from|reply-to|to|cc|bcc|subject|date|message-id|in-reply-to|references|content-type)"
    rb"[ \t]*+:(.*+(?:\n[ \t].*+)*+)",
    re.IGNORECASE,
)
# Fields that a filter puts first would change where a malformed header ends, or hide a BOM.
_ENVELOPE_AND_VERDICT_FIELDS: Final = re.compile(
    rb"\A(?:%b)?(?:X-Spam-(?:Flag|Status):[^\r\n]*+(?:\r*+\n|\r))++" % ENVELOPE_LINE
)
_BLANK_LINES_BEFORE_DELIMITER: Final = re.compile(rb"\n(?<!\n\n)\n++(?=--)")
_CLOSING_DELIMITER: Final = re.compile(rb"\n--\S+--")


def compute_identity(message: bytes | Message) -> bytes:
    """Hash the author's header fields and the whole body, without parsing MIME."""
    if isinstance(message, Message):
        if message.raw is None:
            return _hash_attributes(message)
        message = message.raw
    header, body, _ = split_original(normalize_raw(_ENVELOPE_AND_VERDICT_FIELDS.sub(b"", message)))
    lines = []
    for name, value in _AUTHOR_FIELD.findall(b"\n" + header):
        name = name.lower()
        text = decode_words(decode_text(b" ".join(value.split())))
        text = _normalize_subject(text) if name == b"subject" else text.replace(" ", "")
        if text:
            lines.append(b"%b:%b\n" % (name, text.encode()))
    if any(line.lower().startswith(b"content-type:multipart/") for line in lines):
        body = _normalize_multipart(body)
    content = b"".join([*sorted(lines), b"\n", body.rstrip(b"\n")])
    return blake2b(content, digest_size=IDENTITY_BYTES).digest()


def _normalize_subject(subject: str) -> str:
    # Removing a tag also removes the punctuation after it, and can expose a second tag.
    subject = remove_subject_tag(remove_subject_tag(subject)).lstrip(" *]:")
    return " ".join(subject.split())


def _normalize_multipart(body: bytes) -> bytes:
    """Remove what the `email` package adds or drops when it parses and writes a message."""
    body = _BLANK_LINES_BEFORE_DELIMITER.sub(b"\n", body.replace(b"; \n", b";\n"))
    end = len(body.rstrip(b"\n"))
    while _CLOSING_DELIMITER.fullmatch(body, start := body.rfind(b"\n", 0, end), end):
        end = start
    return body[:end]


def _hash_attributes(message: Message) -> bytes:
    texts = [message.subject, message.body, message.sender]
    lists = [list(message.recipients), list(message.links), sorted(message.headers.items())]
    content = json.dumps(texts + lists).encode()
    return blake2b(content, digest_size=IDENTITY_BYTES, person=b"attributes").digest()
