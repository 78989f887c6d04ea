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


def split_original(raw: bytes) -> tuple[bytes, bytes, list[tuple[bytes, bytes]]]:
    """The header and body of the message inside any `report_safe` wrappers of SpamAssassin's.

    The list has the header and the report part of each wrapper, outermost first.
    """
    header, body = split_header(raw)
    wrappers: list[tuple[bytes, bytes]] = []
    while len(wrappers) < MAX_WRAPPERS and (parts := _split_wrapper(header, body)):
        wrappers.append((header, parts[0]))
        header, body = split_header(parts[1].strip(b"\n") + b"\n")
    return header, body, wrappers


def _split_wrapper(header: bytes, body: bytes) -> tuple[bytes, bytes] | None:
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
    report = body[first.end() : second.start()]
    is_wrapper = _PLAIN_REPORT.match(report) and _ORIGINAL_HEADER.search(part_header)
    return (report, original) if is_wrapper else None
