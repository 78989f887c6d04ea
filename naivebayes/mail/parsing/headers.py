"""Where a message's header ends, and what its fields say.

Patterns do this work because the standard library's parsers take several times as long, and lose
every field after one malformed line. Their repeats are possessive (`*+`), to keep time linear.
"""

import codecs
import re
from itertools import groupby
from typing import Final
lazy from email.errors import HeaderParseError
lazy from email.header import decode_header

from naivebayes.mail.parsing.charsets import UTF16_MARKS, decode_text

# Mailboxes disagree on how to escape "From ", so every copy of a message loses every ">".
_ESCAPED_FROM: Final = re.compile(rb"\n>++From ")

# Text without one of these fields has no header: "URGENT: claim your prize" is a body.
KNOWN_NAME: Final = (
    rb"(?i:from|to|cc|bcc|subject|date|sender|received|status|lines|references|newsgroups|path"
    rb"|(?:in-)?reply-to|delivered-to|return-path|message-id|mime-version"
    rb"|(?:x|content|list|resent|dkim|arc)-[!-9;-~]++)"
)
ENVELOPE_LINE: Final = rb"From (?! *:)[^\r\n]*+(?:\r*+\n|\r)"  # "From :" would be a field
_VALUE: Final = rb".*+\n(?:[ \t].*+\n)*+"
_PATTERNS: Final = {
    b"envelope": rb"(?:>?%b)?" % ENVELOPE_LINE,
    b"field": rb"(?:[!-9;-~]++|%b[ \t]++):%b" % (KNOWN_NAME, _VALUE),
    b"known": rb"%b:%b" % (KNOWN_NAME, _VALUE),
    b"stray": rb"(?:.++\n){1,3}?(?=%b:)" % KNOWN_NAME,
}
# A header that ends in a blank line. After two fields, it may contain lines that lost their
# indentation, or be the whole message. It may start with the continuation of a removed field.
_CLOSED_HEADER: Final = re.compile(
    rb"%(envelope)b(?:[ \t].*+\n)*+(%(field)b(?:%(field)b(?:%(field)b|%(stray)b)*+)?(?=\n)"
    rb"|(?:%(field)b){4,}+\Z)\n?" % _PATTERNS
)
# With no blank line, the body starts after the last known field, even if it looks like a field.
_OPEN_HEADER: Final = re.compile(rb"%(envelope)b((?:(?:%(field)b)*?%(known)b)++)" % _PATTERNS)
_KNOWN_FIELD: Final = re.compile(rb"^%b[ \t]*:" % KNOWN_NAME, re.MULTILINE)
_FIELD: Final = re.compile(r"\n([!-9;-~]++)[ \t]*+:(.*+)")
_FOLD: Final = re.compile(r"\n[ \t]+")
_CHARSET: Final = re.compile(rb"""charset=["']?([\w-]+)""", re.IGNORECASE)

_WORD: Final = r"=\?([!->@-~]++)\?[bBqQ]\?[^?]*+\?="
_ENCODED_WORD: Final = re.compile(_WORD)
_ENCODED_RUN: Final = re.compile(rf"{_WORD}(?:\s*+{_WORD})*+")
# Some senders encode the whole of "Name <address>", although RFC 2047 allows only the name.
_ENCODED_MAILBOX: Final = re.compile(
    rf"(?:\A|(?<=[,\n]))[ \t]*+{_ENCODED_RUN.pattern}(?=[ \t]*+(?:[,\n]|\Z))"
)

MAX_COMMENT_DEPTH: Final = 10
_COMMENT: Final = r"\((?:[^()\\]|\\.|" * MAX_COMMENT_DEPTH + "(?!)" + r")*+\)" * MAX_COMMENT_DEPTH
# Parentheses are literal when escaped, in a quoted string, and in practice in an unquoted boundary.
_LITERAL_OR_COMMENTS: Final = re.compile(
    r"""(\\.|"(?:[^"\\]|\\.)*+"|(?i:boundary)=[^\s;"(][^\s;]*+)"""
    rf"|(?<![ \t])(?:[ \t]*+{_COMMENT})++[ \t]*+"
)

_ADDRESS: Final = re.compile(
    r"""
      (?<!\\) "(?:[^"\\]|\\.)*+" (?!@)                      # a quoted name
    | ( (?:"[^"]*+"|[^\s<>(),;:"@\[]++) @ [^\s<>(),;:"@]++ ) (?!\s*+<)   # an address, not a name
    | [^\s<>(),;:"\[]++                                     # any other word
    """,
    re.VERBOSE,
)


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


def split_header(raw: bytes) -> tuple[bytes, bytes]:
    """The header and the body of a message whose lines all end in LF."""
    match = _CLOSED_HEADER.match(raw) or _OPEN_HEADER.match(raw)
    if match and _KNOWN_FIELD.search(match[1]):
        return match[1], raw[match.end() :]
    return b"", raw


def read_fields(header: bytes) -> dict[str, str]:
    """Lower-cased name -> unfolded value. A repeated field has a line for each value."""
    try:
        text = header.decode()
    except UnicodeDecodeError:  # old mail writes its header in the charset of its body
        label = _CHARSET.search(header)
        charset, lines = label[1].decode() if label else None, header.split(b"\n")
        text = "\n".join(decode_text(line, None if line.isascii() else charset) for line in lines)
    fields: dict[str, list[str]] = {}
    for name, value in _FIELD.findall("\n" + _FOLD.sub(" ", text)):
        fields.setdefault(name.lower(), []).append(value.strip())
    return {name: "\n".join(values) for name, values in fields.items()}


def extract_addresses(value: str) -> list[str]:
    if "=?" in value:
        value = _ENCODED_MAILBOX.sub(_decode_run, value)
    if "@" not in value:
        return []
    return [address.lower() for address in _ADDRESS.findall(remove_comments(value)) if address]


def remove_comments(value: str) -> str:
    """Remove the comments, which may nest, from a structured field (RFC 5322, section 3.2.2)."""
    return _LITERAL_OR_COMMENTS.sub(_replace_comments, value) if "(" in value else value


def _replace_comments(match: re.Match[str]) -> str:
    """Spaces beside a comment separate words, except inside an address, a type or a parameter."""
    start, end = match.span()
    neighbors = match.string[start - 1 : start] + match.string[end : end + 1]
    is_joined = match[0] == match[0].strip() or any(each in "@./=" for each in neighbors)
    return match[1] or ("" if is_joined else " ")


def decode_words(value: str) -> str:
    """Decode RFC 2047 words, such as `=?utf-8?Q?caf=C3=A9?=`. A broken one stays as it is."""
    return _ENCODED_RUN.sub(_decode_run, value) if "=?" in value else value


def _decode_run(run: re.Match[str]) -> str:
    # Neighbours are joined as bytes, since senders split a character between two words.
    by_charset = groupby(_ENCODED_WORD.finditer(run[0]), lambda word: word[1].lower().split("*")[0])
    return "".join(
        decode_text(b"".join(_decode_word(word[0]) for word in words), charset)
        for charset, words in by_charset
    )


def _decode_word(word: str) -> bytes:
    try:
        decoded = decode_header(word)[0][0]
    except HeaderParseError, IndexError, UnicodeError:
        decoded = word
    return decoded if isinstance(decoded, bytes) else decoded.encode()
