"""What every reader yields: an entry and perhaps its label, or a log record for a skipped one."""

import logging
import re
import unicodedata
from dataclasses import dataclass
from typing import Any, Final, NamedTuple

from naivebayes.errors import UsageError
from naivebayes.mail.parsing.charsets import normalize_newlines
from naivebayes.mail.parsing.links import find_urls
from naivebayes.mail.parsing.message import Message

logger: Final = logging.getLogger("naivebayes")

_INVALID_CHARACTER: Final = re.compile("[\0\ud800-\udfff]")  # a file name can be any bytes


@dataclass(frozen=True, slots=True)
class Entry:
    """One message and where it was found. `as_message(entry.content)` parses it."""

    source: str
    content: bytes | Message
    # The user named this very message, not a directory, mailbox or table that contains it.
    is_explicit: bool = False
    # The POSIX time of delivery, where a Maildir, an mbox or Apple Mail records it.
    received_at: float | None = None
    # The Maildir, mailbox file, table or directory that contains the message.
    mailbox: str | None = None


class TableOptions(NamedTuple):
    """How to read a table. A column is given by its name, or by its number counted from 1."""

    label_column: str | None = None
    text_column: str | None = None
    encoding: str | None = None


def convert_text(text: str, **fields: Any) -> Message:
    """The message whose body is `text`, whether that comes from a list, a table or a command."""
    body = normalize_newlines(text.encode(errors="replace").decode()).strip()  # no lone surrogate
    return Message(body=body, links=find_urls(body), **fields)


def normalize_label(label: str) -> str:
    """`Spam`, `SPAM` and ` spam` are one label."""
    if not isinstance(label, str) or not label.strip() or _INVALID_CHARACTER.search(label):
        raise UsageError(f'{label!r} is not a label: pass a name, such as "spam" or "ham"')
    return unicodedata.normalize("NFC", label.strip().lower())


def log_skipped(source: str, reason: str, *, level: int = logging.WARNING) -> None:
    """Log that `source` was skipped. The record's `skipped` attribute is `reason`, for counting."""
    logger.log(level, "skipped %r: %s", source, reason, extra={"skipped": reason})
