"""What callers pass to `Predictor` -> entries and labels."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO, Any, cast

from naivebayes.errors import SourceError, UsageError
from naivebayes.mail import Entry, Message, MessageLike, Source, as_message, read_source
from naivebayes.mail.entry import convert_text
from naivebayes.mail.sources.formats import convert_utf16, is_binary
from naivebayes.storage.records import Item, TokenizedMessage
lazy from naivebayes.mail.corpora.reader import read_corpus
lazy from naivebayes.mail.labels import LabelResolver, convert_values

type Messages = Source | IO[bytes] | Iterable[MessageLike | Item]
type Examples = Iterable[tuple[MessageLike | Item, object]]


def is_source(messages: object) -> bool:
    """A path or an open file, as opposed to a list of messages."""
    return isinstance(messages, str | os.PathLike) or hasattr(messages, "read")


def read_items(messages: Any) -> Iterator[Item]:
    if is_source(messages):
        return read_source(messages)
    if isinstance(messages, bytes | Message):
        raise UsageError("expected many messages, got one: put it in a list")
    return (_convert_message(message, index) for index, message in enumerate(messages))


def read_examples(corpus: Any, **table_options: str | None) -> Examples:
    if is_source(corpus):
        return read_corpus(corpus, **table_options)
    if hasattr(corpus, "columns"):
        raise UsageError("corpus is a DataFrame: use from_texts(frame['text'], frame['label'])")
    return cast(Examples, corpus)


def convert_examples(
    examples: Examples, known_labels: Iterable[str] = ()
) -> Iterator[tuple[Item, str]]:
    """Items and their labels, for a model or a training corpus that has `known_labels`.

    Pairs stream through, unless the labels are numbers, whose meaning depends on them all.
    """
    remaining = iter(examples)
    first = list(islice(remaining, 1))
    pairs: Examples = chain(first, remaining)
    if first and not isinstance(first[0][1], str):
        messages, values = zip(*pairs, strict=True)
        pairs = zip(messages, convert_values(values), strict=True)
    model_labels, resolver = frozenset(known_labels), None
    for index, (message, label) in enumerate(pairs):
        item = _convert_message(message, index)
        if item is not message:  # a source has checked its own entries
            _validate_text(item)
        if type(label) is not str or label not in ("spam", "ham"):  # these two have one meaning
            resolver = resolver or LabelResolver(model_labels)
            label = resolver.resolve_label(label, index)
        yield item, label


def convert_texts(texts: Any) -> list[Message]:
    if isinstance(texts, str | bytes) or getattr(texts, "ndim", 1) != 1:
        raise UsageError("texts must be a list, or one column such as frame['text']")
    messages = []
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise UsageError(f"the text at index {index} is missing or not a str, got {text!r:.40}")
        messages.append(convert_text(text))
    return messages


def pair_texts(texts: Iterable[str], labels: Iterable[object]) -> list[tuple[Message, str]]:
    messages, names = convert_texts(texts), convert_values(labels)
    if len(messages) != len(names):
        raise UsageError(f"expected a label for each text, got {len(names)} for {len(messages)}")
    return list(zip(messages, names, strict=True))


def _validate_text(item: Any) -> None:
    raw = item.content.raw if isinstance(item.content, Message) else item.content
    if raw and is_binary(convert_utf16(raw)):
        raise SourceError(f"cannot learn {item.source!r}: it is binary data, not mail")


def _convert_message(message: MessageLike | Item, index: int) -> Item:
    if isinstance(message, Entry | TokenizedMessage):
        return message
    if message is None or isinstance(message, float):  # NaN is how pandas marks a missing value
        raise UsageError(f"the message at index {index} is missing, got {message!r}")
    source = os.fspath(message) if isinstance(message, str | os.PathLike) else f"#{index + 1}"
    content = message if isinstance(message, bytes) else as_message(message)
    return Entry(source, content, is_explicit=True)
