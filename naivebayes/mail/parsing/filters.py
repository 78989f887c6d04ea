"""Remove what other spam filters add to a message, since new mail will not have it."""

import re
from itertools import islice
from typing import Final

from naivebayes.mail.parsing.headers import split_header

_SUBJECT_TAG: Final = re.compile(
    r"""[\[{(<*]{1,40}+ \ ? (?:(?:possible|probable|probably|suspected|likely|maybe)[ _-])?
        (?:spam|junk|bulk) (?:[\d .,:/?!=(%-]|score|detected){0,20} [\]})>*]++ [ *\]:]*
      | ^spam\??:\ *""",
    re.IGNORECASE | re.VERBOSE,
)

# A message is wrapped once by each server on its route that runs SpamAssassin.
MAX_WRAPPERS: Final = 10
_ORIGINAL_PARAMETER: Final = b"x-spam-type="
_MIXED_BOUNDARY: Final = re.compile(
    rb"""^content-type:\s*+multipart/mixed;\s*+boundary="?([^\s";]{1,70}+)""",
    re.IGNORECASE | re.MULTILINE,
)
_PLAIN_REPORT: Final = re.compile(rb"\A(?!(?:.++\n)*?content-type:(?!\s*+text/plain))", re.I)
_ORIGINAL_HEADER: Final = re.compile(rb"""x-spam-type="?original""")


def remove_subject_tag(subject: str) -> str:
    """Remove a verdict such as "[SPAM]" or "***Junk (7.1)***" from a decoded subject."""
    return _SUBJECT_TAG.sub("", subject).strip()


def split_original(raw: bytes) -> tuple[bytes, bytes]:
    """Like `split_header`, for the message inside any `report_safe` wrapper of SpamAssassin's."""
    header, body = split_header(raw)
    for _ in range(MAX_WRAPPERS):
        if (original := _extract_original(header, body)) is None:
            break
        header, body = split_header(original.strip(b"\n") + b"\n")
    return header, body


def _extract_original(header: bytes, body: bytes) -> bytes | None:
    """A wrapper has exactly two parts: a report in plain text, and the original message."""
    if _ORIGINAL_PARAMETER not in body or not (boundary := _MIXED_BOUNDARY.search(header)):
        return None
    body = b"\n" + body
    delimiter = re.compile(rb"\n--%b(--)?[ \t]*+\n" % re.escape(boundary[1]))
    delimiters = list(islice(delimiter.finditer(body), 3))
    if [bool(match[1]) for match in delimiters] not in ([False, False, True], [False, False]):
        return None
    first, second, *closing = delimiters
    part = body[second.end() : closing[0].start() if closing else None]
    part_header, _, original = part.partition(b"\n\n")
    has_report = _PLAIN_REPORT.match(body[first.end() : second.start()])
    return original if has_report and _ORIGINAL_HEADER.search(part_header) else None
