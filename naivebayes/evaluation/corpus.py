"""What callers pass as `train` and `test` -> labelled examples."""

import os
import reprlib
from collections.abc import Iterable, Iterator, Sized
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, Final, NamedTuple, Self, cast

from naivebayes import inputs
from naivebayes.errors import SourceError, UsageError
from naivebayes.mail import (
    Entry,
    Message,
    MessageLike,
    Source,
    as_message,
    compute_identity,
    read_corpus,
)
from naivebayes.parallel import Workers
from naivebayes.recipes import Recipe
from naivebayes.storage.batches import Item, tokenize_examples
from naivebayes.storage.records import TokenizedMessage

_TEXTS_FIX: Final = "for texts, pass naivebayes.evaluation.Corpus.from_texts(texts, labels)"


@dataclass(frozen=True, repr=False)
class Corpus:
    """(message, label) pairs, with the name that a report gives them."""

    name: str
    pairs: inputs.Examples

    @classmethod
    def from_texts(
        cls, texts: Iterable[str], labels: Iterable[object], name: str = "texts"
    ) -> Self:
        """Message bodies and their labels, each in a list, an array or a Series."""
        return cls(name, inputs.pair_texts(texts, labels))

    def __iter__(self) -> Iterator[tuple[MessageLike | Item, object]]:
        return iter(self.pairs)

    def __repr__(self) -> str:
        return f"<Corpus: {self.name}>"


type CorpusLike = Source | inputs.Examples


class Example(NamedTuple):
    entry: Entry
    label: str
    tokenized: TokenizedMessage | None = None

    @property
    def item(self) -> Item:
        """The message in the form that leaves `Predictor` the least work."""
        return self.tokenized or self.entry

    def get_identity(self) -> bytes:
        return self.tokenized.identity if self.tokenized else compute_identity(self.entry.content)


def open_corpus(
    corpus: CorpusLike,
    parameter: str,
    label_column: str | None,
    text_column: str | None,
    encoding: str | None,
) -> tuple[str, Iterator[Example]]:
    """The corpus's name, and its examples, lazily."""
    if isinstance(corpus, str | os.PathLike):
        pairs = read_corpus(
            corpus, label_column=label_column, text_column=text_column, encoding=encoding
        )
        corpus = Corpus(os.fspath(corpus), pairs)
    elif not isinstance(corpus, Corpus):
        corpus = Corpus("(message, label) pairs", corpus)
    converted = inputs.convert_examples(_validate_pairs(corpus.pairs, parameter))
    return corpus.name, (Example(cast(Entry, entry), label) for entry, label in converted)


def attach_tokens(
    recipe: Recipe, examples: Iterable[Example], workers: Workers = None
) -> list[Example]:
    """Tokenize each example. A message that is past a limit is logged and omitted."""
    examples = list(examples)
    indexed = ((example.entry, index) for index, example in enumerate(examples))
    return [
        examples[index]._replace(tokenized=tokenized)
        for tokenized, index in tokenize_examples(recipe, indexed, workers)
    ]


def parse_or_get_empty(entry: Entry) -> Message:
    """A message that is past a limit reads as an empty one, as it does for `classify_many`."""
    try:
        return as_message(entry.content)
    except SourceError:
        return Message()


def _validate_pairs(pairs: Any, parameter: str) -> inputs.Examples:
    """Check the first pair now, so that an invalid `test` is reported before any training."""
    expected = f"{parameter} must be a path or (message, label) pairs"
    if hasattr(pairs, "columns") or not isinstance(pairs, Iterable):
        raise UsageError(f"{expected}, got {type(pairs).__name__}: {_TEXTS_FIX}")
    remaining = iter(pairs)
    head = list(islice(remaining, 1))
    if not head:
        raise UsageError(
            f"{parameter} has no messages; note that an iterator can be read only once"
        )
    [first] = head
    if isinstance(first, str | bytes) or not isinstance(first, Sized) or len(first) != 2:
        raise UsageError(f"{expected}, got the item {reprlib.repr(first)}: {_TEXTS_FIX}")
    message, _ = cast(Any, first)
    # Guessing that it is a text would turn a list of mistyped paths into a plausible result.
    if isinstance(message, str):
        try:
            as_message(message)
        except SourceError as error:
            raise UsageError(
                f"a str in {parameter} is a path, and {message[:40]!r} is not the path of a "
                f"message: {_TEXTS_FIX}"
            ) from error
    return chain(head, remaining)
