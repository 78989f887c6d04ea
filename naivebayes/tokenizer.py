"""Text -> tokens, as the classic assignment makes them."""

import re
import string
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain
from sys import intern
from typing import Final, Literal

lazy from nltk.stem import PorterStemmer
lazy from nltk.tokenize import word_tokenize

from naivebayes.caching import Cache
from naivebayes.errors import UsageError
from naivebayes.mail.parsing.links import URL_START
from naivebayes.markup import strip_html
lazy from naivebayes.weighted.words import with_pairs, words

__all__ = ["Tokenizer", "tokenize", "with_pairs", "words"]

_URL: Final = re.compile(rf"{URL_START}\S+", re.IGNORECASE)
# Without ASCII punctuation, Treebank's rules split only at other quotation marks and dashes, and
# inside six contractions. Knowing this saves importing NLTK, which takes longer than training.
_PUNCTUATION: Final = re.compile(f"[{re.escape(string.punctuation)}«»“”„‘’\u2012-\u2015]")
_CONTRACTION: Final = re.compile(
    r"\b(?:(can)(not)\b|(gim|lem)(me)\b|(gon)(na)\b|(got)(ta)\b|(wan)(na)(?!\S))", re.IGNORECASE
)


@dataclass(frozen=True, kw_only=True)
class Tokenizer:
    """The classic tokenizer, with a setting for each of its steps.

    >>> Tokenizer(stemmer="porter", stop_words=["the"])("The winning prizes")
    ['win', 'prize']
    """

    strip_html: bool = True
    strip_urls: bool = True
    strip_punctuation: bool = True  # and any token that is not all letters
    lowercase: bool = True
    min_length: int = 3  # shorter words are mostly grammar
    max_length: int | None = 13  # longer words are mostly encoded data
    stemmer: Literal["plural", "porter"] | None = "plural"  # "plural" drops a final "s"
    stop_words: Collection[str] = ()

    def __call__(self, text: str) -> list[str]:
        if not isinstance(text, str):
            raise UsageError(f"text must be a str, got {type(text).__name__}: pass message.body")
        if self.strip_html:
            text, _links = strip_html(text)
        return self.split_plain_text(text)

    def split_plain_text(self, text: str) -> list[str]:
        """Every step after the removal of HTML."""
        if not self.strip_punctuation:  # Treebank's rules for punctuation read the whole sentence
            return list(self._split_text(text))
        # Otherwise no step reads across a space, so each distinct chunk is tokenized only once.
        return list(chain.from_iterable(map(_get_chunk_cache(self).__getitem__, text.split())))

    def _split_text(self, text: str) -> tuple[str, ...]:
        if self.lowercase:
            text = text.lower()
        if self.strip_urls:
            text = _URL.sub(" ", text)
        if self.strip_punctuation:
            pieces = _CONTRACTION.split(_PUNCTUATION.sub(" ", text))
            tokens = " ".join(filter(None, pieces)).split()
        else:
            tokens = word_tokenize(text, preserve_line=True)
        return tuple([intern(self._stem_word(token)) for token in tokens if self._is_kept(token)])

    def _is_kept(self, token: str) -> bool:
        return (
            self.min_length <= len(token) <= (self.max_length or len(token))
            and (token.isalpha() or not self.strip_punctuation)
            and token.lower() not in self._stop_word_set
        )

    def _stem_word(self, word: str) -> str:
        if self.stemmer == "porter":
            return _stem_with_porter(word)
        if self.stemmer == "plural":
            return word.removesuffix("s") or word
        return word

    @cached_property
    def _stop_word_set(self) -> frozenset[str]:
        return frozenset(self.stop_words)

    def __post_init__(self) -> None:
        if self.stemmer not in ("plural", "porter", None):
            raise UsageError(f"stemmer must be 'plural', 'porter' or None, got {self.stemmer!r}")
        if self.max_length is not None and self.max_length < max(self.min_length, 1):
            raise UsageError(
                f"max_length must be positive and at least min_length ({self.min_length}), "
                f"got {self.max_length}"
            )
        if isinstance(self.stop_words, str):
            raise UsageError(f"stop_words must be a list of words, got {self.stop_words!r}")
        # Sorted, so that equal tokenizers compare equal and are stored alike.
        object.__setattr__(self, "stop_words", tuple(sorted({*map(str.lower, self.stop_words)})))


def tokenize(text: str) -> list[str]:
    """The classic tokenizer with its default settings.

    >>> tokenize("<b>Win</b> prizes at http://example.org")
    ['win', 'prize']
    """
    return Tokenizer()(text)


@lru_cache(maxsize=4)
def _get_chunk_cache(tokenizer: Tokenizer) -> Cache[str, tuple[str, ...]]:
    return Cache(tokenizer._split_text, max_size=2**18)


@lru_cache(maxsize=2**16)
def _stem_with_porter(word: str) -> str:
    return str(PorterStemmer().stem(word, to_lowercase=False))
