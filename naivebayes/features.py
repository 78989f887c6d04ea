"""The default recipe, and message -> tokens for each of its voters.

Saved models hold these tokens, so their spelling is part of the file format.
"""

import re
import unicodedata
from functools import lru_cache
from itertools import pairwise
from typing import Final

from naivebayes.caching import Cache
from naivebayes.mail import Message
from naivebayes.mail.parsing.filters import remove_subject_tag
from naivebayes.recipes import Recipe, Voter
from naivebayes.voting import Weighted
from naivebayes.weighted.words import with_pairs, words

# The start of a message is enough to classify it. Reading further costs time, and rewards padding.
BODY_CHARACTERS: Final = 5000
SPELLING_CHARACTERS: Final = 100
LAYOUT_CHARACTERS: Final = 300
FIELD_CHARACTERS: Final = 300
MAX_ITEMS: Final = 50  # links, recipients or relays

# Only fields that the sender writes are read. Any other may be a filter's or a mail client's.
IDENTITY_HEADERS: Final = frozenset(
    {"from", "reply-to", "sender", "organization", "list-id", "x-mailer", "user-agent"}
    | {"precedence", "x-priority", "keywords", "summary"}
)
# The shape of these values, and the order of the fields, are typical of the sending program.
SHAPE_HEADERS: Final = frozenset({"from", "reply-to", "to", "message-id", "content-type"})
OTHER_HEADERS: Final = frozenset({"cc", "subject", "mime-version", "in-reply-to", "references"})
ORDERED_HEADERS: Final = IDENTITY_HEADERS | SHAPE_HEADERS | OTHER_HEADERS
_NAME: Final = re.compile(r"[\w.-]+")
_SHAPE_OF_CATEGORY: Final = {"Lu": "A", "Ll": "a", "Lo": "x", "Nd": "9"}  # Lo: a caseless letter


def subject(message: Message) -> list[str]:
    title, _ = _normalize_texts(message)
    return with_pairs(words(title))


def body(message: Message) -> list[str]:
    """With the subject's words too, which are often too rare to learn from subjects alone."""
    if _is_blank(message):
        return ["(blank message)"]  # no evidence, unless one has been learned
    title, text = map(words, _normalize_texts(message))
    starts = [f"^{part[0]}" for part in (title, text) if part]  # a first word is a separate token
    return with_pairs(title) + with_pairs(text) + starts if text else []


def spelling(message: Message) -> list[str]:
    title, text = _normalize_texts(message)
    line = " ".join([*title.split(), *text[:LAYOUT_CHARACTERS].split()])
    return extract_character_ngrams(line[:SPELLING_CHARACTERS])


def layout(message: Message) -> list[str]:
    title, text = _normalize_texts(message)
    return extract_character_ngrams(compute_shape(f"{title}\n{text[:LAYOUT_CHARACTERS]}"))


def recipients(message: Message) -> list[str]:
    addresses = [address[:FIELD_CHARACTERS] for address in message.recipients[:MAX_ITEMS]]
    return [*addresses, f"{len(addresses)} recipients"] if addresses else []


def sender(message: Message) -> list[str]:
    """Who sent it, through which relays, and how the sending program formats its header."""
    names = [name for name in message.headers if name in ORDERED_HEADERS]
    tokens = [message.sender[:FIELD_CHARACTERS]] if message.sender else []
    for name in names:
        value = message.headers[name][:FIELD_CHARACTERS]
        if name in IDENTITY_HEADERS:
            tokens += [f"{name}:{word}" for word in _NAME.findall(value.lower())]
        if name in SHAPE_HEADERS:
            tokens.append(f"{name} looks like {compute_shape(value[:80])}")
    for relay in message.headers.get("received", "").lower().split("\n")[-MAX_ITEMS:]:
        if "spam" not in relay:  # some filters sign the mail that they catch
            route = relay[:FIELD_CHARACTERS].partition(";")[0]  # a date follows the semicolon
            tokens += _NAME.findall(route)
    return tokens + [f"{first} then {second}" for first, second in pairwise(names)]


def links(message: Message) -> list[str]:
    urls = " ".join(link[:FIELD_CHARACTERS] for link in message.links[:MAX_ITEMS])
    return re.findall(r"\w+", urls.lower())


def _is_blank(message: Message) -> bool:
    fields = message.body, message.subject, message.sender, message.recipients, message.links
    return not any(fields) and not any(message.headers.values())


def _normalize_texts(message: Message) -> tuple[str, str]:
    title = remove_subject_tag(message.normalize_text(message.subject, FIELD_CHARACTERS))
    return title, message.normalize_text(message.body, BODY_CHARACTERS)


def extract_character_ngrams(text: str, length: int = 5) -> list[str]:
    """Every run of `length` characters, so that a misspelt word still resembles the real one.

    >>> extract_character_ngrams("winn3r")
    ['winn3', 'inn3r']
    """
    return [text[window] for window in _make_slices(len(text), length)]


@lru_cache(maxsize=1000)  # making the slices costs as much as using them
def _make_slices(text_length: int, length: int) -> list[slice]:
    return [slice(start, start + length) for start in range(text_length - length + 1)]


def compute_shape(text: str) -> str:
    """Each character replaced by its class, with runs of letters shortened.

    >>> compute_shape("Call 0800 123 NOW!!")
    'Aa 9999 999 AA!!'
    """
    shape = text.translate(_SHAPES)
    for run in "aa", "xx", "AAA":
        while run in shape:
            shape = shape.replace(run, run[:-1])
    return shape


# A table for `str.translate`, which computes each character's shape on first use.
_SHAPES: Final = Cache[int, str](
    lambda code: _SHAPE_OF_CATEGORY.get(unicodedata.category(chr(code)), chr(code))
)

DEFAULT: Final = Recipe(
    "default",
    voters=(
        Voter("body", body, trust=0.2),
        Voter("subject", subject, trust=0.1),
        Voter("recipients", recipients, trust=0.1),
        Voter("sender", sender, trust=0.25),
        Voter("links", links, trust=0.1),
        Voter("spelling", spelling, trust=0.07, supporting=True),
        Voter("layout", layout, trust=0.07, supporting=True),
    ),
    rule=Weighted(),
)
