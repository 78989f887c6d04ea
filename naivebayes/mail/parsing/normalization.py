"""Text -> the same text without obfuscation."""

import re
import unicodedata
from functools import lru_cache
from typing import Final

from naivebayes.mail.parsing.charsets import INVISIBLE_CHARACTERS

_INVISIBLE: Final = re.compile(f"[{INVISIBLE_CHARACTERS}]")
_LATIN: Final = "A-Za-zÀ-ÖØ-öø-ɏ"
_GREEK_AND_CYRILLIC: Final = "\u0370-\u052f"
_SMALL_CAPITALS: Final = "ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘꞯʀꜱᴛᴜᴠᴡʏᴢ"
_HOMOGLYPH: Final = re.compile(f"[{_GREEK_AND_CYRILLIC}{_SMALL_CAPITALS}]")
_LATIN_LETTER: Final = re.compile(f"[{_LATIN}]")
_SMALL_CAPITAL: Final = re.compile(f"[{_SMALL_CAPITALS}]")
_WORD: Final = re.compile(f"[{_LATIN}{_GREEK_AND_CYRILLIC}{_SMALL_CAPITALS}]+")
# Fonts lack a small capital F and Q, so text generators substitute these.
_SMALL_CAPITAL_SUBSTITUTES: Final = str.maketrans("ғǫ", "fq")
# Each Latin letter, and the letters that resemble it. Saved models depend on this table. It derives
# from Unicode's confusables 17.0 (UTS #39), as extended by Richard Quinn's disarm 0.17.2 (MIT).
_HOMOGLYPH_TABLE: Final = """
    A:ΑΛАЛӅ B:ΒБВЬѢҌ C:ϹϿСҪ E:ΕЄЕӘԐ F:Ϝ G:Ԍ H:ͰΗНҢӇӉ I:ΙІӀ J:ͿЈ K:ΚКҚҞ M:ΜϺМӍ N:Ν O:ΘΟϴϽОѲӨ
    P:ΡϷР S:ΣЅ T:ΤТҬ V:Ѵ W:Ԝ X:ΧХҲ Y:ΥϒУҮҰ Z:Ζ a:αаᴀ b:βϐвьѣҍʙ c:ͽςϲсҫᴄ d:δԁᴅ e:εϵеєҽҿәԑᴇ
    f:ꜰ g:ԍɢ h:нћңҥһӈӊʜ i:ͺίιϊіїɪ j:ϳјᴊ k:κϰкқҟҡᴋ l:ӏʟ m:мӎᴍ n:ηπпɴ o:ͻθοσόϑϭоѳѻөᴏ p:ρϱϸрҏᴘ
    q:ԛꞯ r:гғʀ s:ϩѕꜱ t:τтҭᴛ u:υџᴜ v:νѵᴠ w:ωшщѡѽԝᴡ x:χхҳ y:γуүұʏ z:ӡᴢ Ƕ:Ԋ"""
_LATIN_BY_HOMOGLYPH: Final = {
    ord(homoglyph): entry[0] for entry in _HOMOGLYPH_TABLE.split() for homoglyph in entry[2:]
}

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


@lru_cache(maxsize=2)  # four voters call it with the same subject and body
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
    latin = latin.translate(_LATIN_BY_HOMOGLYPH)
    return word if _HOMOGLYPH.search(latin) else latin


def _join_spaced_word(match: re.Match[str]) -> str:
    separator, gap = match.groups()
    word = match[0].rstrip(" ")[::2]
    return word + " " if gap else word if separator else _CASE_BOUNDARY.sub(" ", word)
