"""Text -> the same text without obfuscation."""

import re
import unicodedata
from functools import cache
from typing import Final

lazy from disarm import normalize_confusables

# Unicode's default-ignorable characters, and control codes: none is displayed, so any splits words.
_INVISIBLE_CHARACTERS: Final = (
    "\0-\x08\x0e-\x1b\x7f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f"
    "\u202a-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\U000e0000-\U000e0fff"
)
_INVISIBLE: Final = re.compile(f"[{_INVISIBLE_CHARACTERS}]")
_VISIBLE: Final = re.compile(rf"[^\s{_INVISIBLE_CHARACTERS}]")

_LATIN: Final = "A-Za-zÀ-ÖØ-öø-ɏ"
_GREEK_AND_CYRILLIC: Final = "\u0370-\u052f"
_SMALL_CAPITALS: Final = "ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘꞯʀꜱᴛᴜᴠᴡʏᴢ"
_HOMOGLYPH: Final = re.compile(f"[{_GREEK_AND_CYRILLIC}{_SMALL_CAPITALS}]")
_LATIN_LETTER: Final = re.compile(f"[{_LATIN}]")
_SMALL_CAPITAL: Final = re.compile(f"[{_SMALL_CAPITALS}]")
_WORD: Final = re.compile(f"[{_LATIN}{_GREEK_AND_CYRILLIC}{_SMALL_CAPITALS}]+")
# Fonts lack a small capital F and Q, so text generators substitute these.
_SMALL_CAPITAL_SUBSTITUTES: Final = str.maketrans("ғǫ", "fq")
_UNIT_SYMBOLS: Final = "μΩ"  # as in "μs" and "kΩ"

# Four single letters in a row. Shorter runs occur in ordinary text: "u r a star".
_SPACED_LETTERS: Final = re.compile(
    r"([ .*_-])[A-Za-z]\1[A-Za-z]\1[A-Za-z](?![^\W_])(?<=(?<![^\W_])[A-Za-z].{6})"
)
_SPACED_WORD: Final = re.compile(
    r"""(?<![^\W_]) (?<!\w['’])
        (?: [^\W_] ([.*_-]) [^\W_] (?:\1[^\W_])*  (?![^\W_])    # f.r.e.e
          | \S (?: \ [^\s\w] | \ \w(?![\w'’]) | (?=\ \ ) )+ (\ {2,3})?  # f r e e, and its gap
        )""",
    re.VERBOSE,
)
# Where words are no further apart than letters, a change of case or to digits separates them.
_CASE_BOUNDARY: Final = re.compile(
    r"(?<=[a-z.,!?:])(?=[A-Z])|(?<=[A-Z]{2})(?=[a-z])"
    r"|(?<=[a-z]{2})(?=\d)|(?<=\d{4})(?=[A-Za-z]{2})"
)


def normalize_text(text: str, limit: int) -> str:
    """The first `limit` visible characters, each in its ordinary form, with spaced letters joined.

    >>> normalize_text("ｆｒ\\u200bｅｅ offer", 4)
    'free'
    >>> normalize_text("W I N  a ᴘʀɪᴢᴇ in c a s h", 100)
    'WIN a prize in cash'
    """
    text = normalize_characters(text, limit)
    if not text.isascii() and _HOMOGLYPH.search(text):
        text = _replace_homoglyphs(text)
    return _SPACED_WORD.sub(_join_spaced_word, text) if _SPACED_LETTERS.search(text) else text


def normalize_characters(text: str, limit: int) -> str:
    """The first `limit` visible characters, in Unicode's compatibility form."""
    return unicodedata.normalize("NFKC", _INVISIBLE.sub("", text).strip()[:limit])


def has_visible_characters(text: str) -> bool:
    return bool(_VISIBLE.search(text))


def _replace_homoglyphs(text: str) -> str:
    """Convert to Latin letters each word that mixes them with homoglyphs, or has small capitals."""
    words = {word for word in _WORD.findall(text) if _HOMOGLYPH.search(word)}
    mixed = {word for word in words if _LATIN_LETTER.search(word) or _SMALL_CAPITAL.search(word)}
    mixed = {word for word in mixed if _convert_to_latin(word) != word}
    if not mixed:
        return text
    if sum(len(word) > 1 for word in words - mixed) >= len(mixed):
        # The text has real Russian or Greek, which also attaches its suffixes to Latin words.
        words = {word for word in mixed if 3 * len(_HOMOGLYPH.findall(word)) < len(word)}
    spellings = {word: _convert_to_latin(word) for word in words}
    return _WORD.sub(lambda match: spellings.get(match[0], match[0]), text)


def _convert_to_latin(word: str) -> str:
    """The word in Latin letters, or unchanged if one of its letters resembles none."""
    latin = word.translate(_SMALL_CAPITAL_SUBSTITUTES) if _SMALL_CAPITAL.search(word) else word
    latin = _HOMOGLYPH.sub(lambda match: _get_latin_homoglyph(match[0]), latin)
    return word if _HOMOGLYPH.search(latin) else latin


@cache
def _get_latin_homoglyph(character: str) -> str:
    """The Latin letter that `character` resembles (Unicode TS #39), or else `character`."""
    latin = normalize_confusables(character)
    return latin if _LATIN_LETTER.fullmatch(latin) and character not in _UNIT_SYMBOLS else character


def _join_spaced_word(match: re.Match[str]) -> str:
    separator, gap = match.groups()
    word = match[0].rstrip(" ")[::2]
    return word + " " if gap else word if separator else _CASE_BOUNDARY.sub(" ", word)
