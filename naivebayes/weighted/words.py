"""Text -> the words and pairs of words that the default recipe reads."""

import re
import string
from itertools import pairwise
from typing import Final

# Each of these is a token by itself. Anything else but a space continues a word.
_ASCII_PUNCTUATION: Final = string.punctuation + "\x7f"
_SINGLE_CHARACTER_TOKEN: Final = re.compile(
    "([\x80-\xbf"  # Latin punctuation
    "\u060c\u061b\u061f\u06d4\u0964\u0965"  # Arabic and Indic punctuation
    "\u0e00-\u109f\u1780-\u17ff"  # Thai, Lao, Tibetan, Myanmar and Khmer, written without spaces
    "\u2000-\u9fff\U0001f000-\U0003ffff])"  # symbols and emoji; Chinese and Japanese, likewise
)


def words(text: str) -> list[str]:
    """Lower-case words. A punctuation mark is a word, as is each character of an unspaced script.

    >>> words("Win $500 现金!")
    ['win', '$', '500', '现', '金', '!']
    """
    return split_words(text.casefold())


def split_words(text: str) -> list[str]:
    for mark in _ASCII_PUNCTUATION:
        if mark in text:
            text = text.replace(mark, f" {mark} ")
    if not text.isascii():
        text = " ".join(_SINGLE_CHARACTER_TOKEN.split(text))
    return text.split()


def with_pairs(tokens: list[str]) -> list[str]:
    """Add each pair of neighbours: "free" proves little, but "free cash" and "feel free" do.

    >>> with_pairs(["win", "cash", "now"])
    ['win', 'cash', 'now', 'win cash', 'cash now']
    """
    return [*tokens, *map(" ".join, pairwise(tokens))]
