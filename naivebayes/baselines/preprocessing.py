"""The text preprocessing that the reference classifiers share."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Final

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from naivebayes.errors import UsageError
from naivebayes.mail.parsing.links import URL_START

LETTERS: Final = re.compile(r"[^\W\d_]+")
URL: Final = re.compile(rf"\b{URL_START}\S+", re.IGNORECASE)
# Starting only after white space keeps the search linear on a long unbroken line.
EMAIL_ADDRESS: Final = re.compile(r"(?<!\S)[^\s@]+@\S+")


def extract_content_words(text: str) -> list[str]:
    """Lower-cased runs of letters, without English stop words."""
    return [word for word in LETTERS.findall(text.lower()) if word not in ENGLISH_STOP_WORDS]


def build_vocabulary(documents: Iterable[list[str]], min_count: int = 1) -> list[str]:
    """The words that occur at least `min_count` times, most frequent first."""
    counts = Counter(word for document in documents for word in document)
    words = sorted(word for word in counts if counts[word] >= min_count)
    if not words:
        raise UsageError(
            f"after preprocessing, no word occurs {min_count} or more times: train on more messages"
        )
    return sorted(words, key=counts.__getitem__, reverse=True)
