"""A MIME body -> a tree of parts, through the standard library's `email`, within limits."""

import email.message
import io
import re
from binascii import a2b_base64, a2b_qp
from collections.abc import Callable
from email.errors import MissingHeaderBodySeparatorDefect
from email.parser import BytesParser
from email.policy import Compat32
from functools import cached_property, lru_cache
from typing import Any, Final, cast

lazy from bs4.dammit import EncodingDetector

from naivebayes.errors import SourceError
from naivebayes.mail.parsing.charsets import decode_text, normalize_newlines
from naivebayes.mail.parsing.headers import remove_comments

MAX_DEPTH: Final = 100
MAX_PARTS: Final = 10_000
# The parser keeps every line as an object, and tests it against every enclosing boundary.
MAX_LINES: Final = 2_000_000
MAX_LINES_TIMES_DEPTH: Final = 20_000_000
# Real Content-* fields are far shorter, and the parser's time is quadratic in their length.
MAX_FIELD_LENGTH: Final = 1000

# The parser would read an attached message's base64 as its text, so it is given this type instead.
ENCODED_MESSAGE: Final = "text/x-encoded-message"

_FIELD_NAMES: Final = ("content-type", "content-transfer-encoding", "content-disposition")
# The parser would end a part's header at a stray line, so one that a field follows is folded.
_PART_HEADER: Final = re.compile(rb"(?<=\n--)\S.*+\n(?:(?!--).++\n){0,20}(?i:content-)[\w-]++:")
_STRAY_LINE: Final = re.compile(rb"(?<=\n)(?![!-9;-~]++:|\s)")
_HTML_FILENAME: Final = re.compile(r"\.[sx]?html?\Z", re.IGNORECASE)
_PADDED_SOFT_BREAK: Final = re.compile(rb"=[ \t]++(?=\n|\Z)")
# After padding, a line that is not whole groups of four characters is a footer's first word.
_BASE64_LINES: Final = re.compile(
    rb"(?:(?!(?<==)\s++(?:\w{4})*+\w{1,3}$)\s*+[A-Za-z0-9+/=]++[ \t]*+$)++", re.MULTILINE
)
# Stray lines at the end of a header, which the parser leaves before the base64.
_STRAY_PARAGRAPH: Final = re.compile(
    rb"\A(?:(?!(?:[\w+/=]{4})++ *+$|\S{40}).{1,80}+\n){1,3} *+\n(?=\S++ *+$)", re.MULTILINE
)
_FULL_BASE64_LINE: Final = re.compile(rb"\n[A-Za-z0-9+/]{40}")
_NOT_BASE64: Final = bytes(byte for byte in range(256) if not _BASE64_LINES.match(bytes([byte])))


class _Policy(Compat32):
    def header_fetch_parse(self, name: str, value: str) -> str:
        return remove_comments(value[:MAX_FIELD_LENGTH]).strip()


_POLICY: Final = _Policy()


class Part(email.message.Message):
    """A MIME part that records its depth, and reads malformed fields and data without raising."""

    depth = 0
    encoded_payload = ""

    def set_payload(self, payload: Any, charset: Any = None) -> None:
        self.encoded_payload = payload  # `get_payload` does not return 8-bit data unchanged
        super().set_payload(payload, charset)

    def get_param(
        self, param: str, failobj: Any = None, header: str = "content-type", unquote: bool = True
    ) -> Any:
        return _parse_parameters(self.get(header, "")).get(param, failobj)

    def get_content_type(self) -> str:
        return self.content_type

    @cached_property
    def content_type(self) -> str:
        """The type, even where the semicolon after it is missing."""
        content_type = super().get_content_type().split()[0]
        is_encoded = content_type.startswith("message/") and self.transfer_encoding in _DECODERS
        return ENCODED_MESSAGE if is_encoded else content_type

    @property
    def transfer_encoding(self) -> str:
        """The first word of the field, since some senders add quotes or a parameter."""
        return "".join(re.findall(r"[\w-]+", self.get("content-transfer-encoding", ""))[:1]).lower()

    def get_children(self) -> list[Part]:
        return cast(list[Part], self.get_payload()) if self.is_multipart() else []

    def is_attached_file(self) -> bool:
        is_attached = self.get_content_disposition() == "attachment"
        return is_attached and self.get_content_type() != ENCODED_MESSAGE

    def has_html_filename(self) -> bool:
        return bool(_HTML_FILENAME.search(self.get_filename("")))

    def decode_payload(self) -> bytes:
        if decode := _DECODERS.get(self.transfer_encoding):
            return decode(self.encoded_payload.encode("ascii", "surrogateescape"))
        return cast(bytes, self.get_payload(decode=True) or b"")

    def decode_content(self) -> str:
        raw = self.decode_payload()
        charset = self.get_content_charset()
        if charset == "us-ascii":  # the default, so it says nothing about 8-bit text
            charset = None
        if not charset and not raw.isascii() and self.get_content_type() != "text/plain":
            charset = EncodingDetector.find_declared_encoding(raw[:2048], is_html=True)
        return normalize_newlines(decode_text(raw, charset))


@lru_cache(maxsize=256)  # parsing is slow, and most parts have one of a few values
def _parse_parameters(field_value: str) -> dict[str, str]:
    message = email.message.Message(_POLICY)
    message["content-type"] = field_value
    try:
        parameters = message.get_params([])
    except TypeError, ValueError:  # `email` raises both on malformed RFC 2231 parameters
        return {}
    # An RFC 2231 value is a tuple of charset, language and text. The first of a name applies.
    return {
        name.lower(): value[-1] if isinstance(value, tuple) else value
        for name, value in reversed(parameters)
    }


def _decode_base64(encoded: bytes) -> bytes:
    """Decode base64 that is truncated, in padded pieces, or followed by a mailing list's footer."""
    encoded = _STRAY_PARAGRAPH.sub(b"", encoded)
    lines = _BASE64_LINES.match(encoded)
    if lines and not _FULL_BASE64_LINE.search(encoded, lines.end()):
        encoded = lines[0]
    pieces = encoded.translate(None, _NOT_BASE64).split(b"=")
    # One character left over holds less than a byte.
    return b"".join(
        a2b_base64(piece[:-1] if len(piece) % 4 == 1 else piece, padded=False) for piece in pieces
    )


_DECODERS: Final[dict[str, Callable[[bytes], bytes]]] = {
    "base64": _decode_base64,
    "quoted-printable": lambda encoded: a2b_qp(_PADDED_SOFT_BREAK.sub(b"=", encoded)),
}


def parse_body(fields: dict[str, str], body: bytes) -> Part:
    root = Part(_POLICY)
    for name in _FIELD_NAMES:
        if name in fields:
            root[name] = fields[name].partition("\n")[0]
    if root.get_content_maintype() not in ("multipart", "message"):
        # A single part needs no parser, which would visit every line.
        root.set_payload(body.decode("ascii", "surrogateescape"))
        return root
    raw = "".join(f"{name}: {value}\n" for name, value in root.items()).encode() + b"\n" + body
    root = _parse_nested(raw)
    defects = [type(defect) for part in root.walk() for defect in part.defects]
    if MissingHeaderBodySeparatorDefect in defects:
        return _parse_nested(_PART_HEADER.sub(lambda match: _STRAY_LINE.sub(b" ", match[0]), raw))
    return root


def _parse_nested(raw: bytes) -> Part:
    line_count = raw.count(b"\n")
    part_count = 0

    def check_limit(value: int, limit: int, unit: str) -> None:
        if value > limit:
            raise SourceError(f"message exceeds the limit of {limit:,} {unit}")

    class CountedPart(Part):
        def attach(self, payload: Any) -> None:
            nonlocal part_count
            part_count += 1
            payload.depth = depth = self.depth + 1
            check_limit(part_count, MAX_PARTS, "MIME parts")
            check_limit(depth, MAX_DEPTH, "MIME levels")
            check_limit(line_count * depth, MAX_LINES_TIMES_DEPTH, "lines times MIME levels")
            super().attach(payload)

    check_limit(line_count, MAX_LINES, "lines of MIME")
    return cast(Part, BytesParser(CountedPart, policy=_POLICY).parse(io.BytesIO(raw)))
