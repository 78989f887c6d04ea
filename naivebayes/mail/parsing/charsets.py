"""Bytes -> text."""

import codecs
import re
from functools import lru_cache
from typing import Final

import webencodings
lazy from bs4 import UnicodeDammit

# Latin-1 accepts any bytes, so the result never depends on which charset detector is installed.
DEFAULT_CHARSETS: Final = ("utf-8", "windows-1252", "latin-1")
UTF16_MARKS: Final = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)

# Under these names, browsers decode more characters than Python's codecs do.
_SUPERSET_CODECS: Final = {"gbk": "gb18030", "iso-2022-jp": "iso2022_jp_ext"}
# Python has codecs by these names, but they are not charsets, and Punycode takes quadratic time.
_NOT_A_CHARSET: Final = re.compile("puny|idna|escape", re.IGNORECASE)
# UnicodeDammit logs a warning when the text is empty.
_BYTE_ORDER_MARKS: Final = frozenset(
    "\ufeff".encode(codec) for codec in ("utf-8", "utf-16le", "utf-16be", "utf-32le", "utf-32be")
)
_ERROR_HANDLER: Final = "naivebayes.vendor_extensions"
# Unicode's default-ignorable characters, and control codes: none is displayed, so any splits words.
INVISIBLE_CHARACTERS: Final = (
    "\0-\x08\x0e-\x1b\x7f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f"
    "\u202a-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\U000e0000-\U000e0fff"
)


def decode_text(raw: bytes, charset: str | None = None) -> str:
    """Decode as a browser does. Never raises, and never returns a lone surrogate."""
    if raw in _BYTE_ORDER_MARKS:
        return ""
    if charset and (encoding := _find_encoding(charset)):
        text: str = webencodings.decode(raw, encoding, _ERROR_HANDLER)[0]
        return text if text.isascii() else text.encode(errors="replace").decode()
    if raw.isascii():
        return raw.decode()
    return UnicodeDammit(raw, user_encodings=DEFAULT_CHARSETS).unicode_markup or ""


@lru_cache(maxsize=256)
def _find_encoding(charset: str) -> webencodings.Encoding | None:
    """Look `charset` up in the WHATWG Encoding Standard, and then among Python's text codecs."""
    try:
        encoding = webencodings.lookup(charset)
        # Browsers refuse a few charsets that mail uses, such as ISO-2022-KR.
        if encoding and encoding.name != "replacement":
            if encoding.name not in _SUPERSET_CODECS:
                return encoding
            charset = _SUPERSET_CODECS[encoding.name]
        "".encode(charset)  # raises for a codec that is not a text encoding, such as "hex"
    except LookupError, ValueError:
        return None
    codec = codecs.lookup(charset)
    return None if _NOT_A_CHARSET.search(codec.name) else webencodings.Encoding(codec.name, codec)


def _decode_vendor_extension(error: UnicodeError) -> tuple[str, int]:
    """Decode the characters that Windows added to a charset, and replace any other with U+FFFD."""
    assert isinstance(error, UnicodeDecodeError)
    pair = error.object[error.start : error.start + 2]
    if error.encoding == "gb18030" and pair.startswith(b"\x80"):
        return "€", error.start + 1
    offset = {"euc_jp": 0xA1, "iso2022_jp_ext": 0x21}.get(error.encoding)
    if offset and len(pair) == 2 and all(0 <= byte - offset < 94 for byte in pair):
        # Code page 932 has the NEC and IBM rows of JIS X 0208, with 188 characters a lead byte.
        lead, trail = divmod((pair[0] - offset) * 94 + pair[1] - offset, 188)
        lead += 0x81 if lead < 0x1F else 0xC1
        trail += 0x40 if trail < 0x3F else 0x41
        return bytes([lead, trail]).decode("cp932", "replace")[0], error.start + 2
    return "\ufffd", error.end


codecs.register_error(_ERROR_HANDLER, _decode_vendor_extension)


def normalize_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
