"""What callers pass as `train` and `test` -> labelled examples."""

import os
import reprlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any, Final, NamedTuple, Self, cast

from naivebayes import inputs
from naivebayes.classification import tokenize_item
from naivebayes.errors import SourceError, UsageError
from naivebayes.evaluation.results import CorpusSummary
from naivebayes.mail import Entry, Message, Source, as_message, read_corpus
from naivebayes.mail.entry import TableOptions, log_skipped
from naivebayes.parallel import Workers, map_parallel
from naivebayes.recipes import Recipe
from naivebayes.storage.batches import estimate_size
from naivebayes.storage.records import Item, TokenizedMessage

_TEXTS_HINT: Final = "for texts, pass naivebayes.evaluation.Corpus.from_texts(texts, labels)"

type CorpusLike = Source | inputs.Examples


@dataclass(frozen=True)
class Corpus:
    """(message, label) pairs, with the name that a report gives them."""

    name: str
    pairs: inputs.Examples = field(repr=False)

    @classmethod
    def from_texts(cls, texts: Iterable[str], labels: Iterable[Any], name: str = "texts") -> Self:
        """Message bodies and their labels, each in a list, an array or a Series."""
        return cls(name, inputs.pair_texts(texts, labels))

    def __iter__(self) -> Iterator[tuple[Any, object]]:
        return iter(self.pairs)


class Example(NamedTuple):
    entry: Entry
    label: str
    item: Item  # what a `Predictor` is given: `entry`, or its tokens after `attach_tokens`


@dataclass
class Dataset:
    """Named examples. Iterating counts their labels, so that a stream need not be stored."""

    name: str
    examples: Iterable[Example]
    label_counts: Counter[str] = field(default_factory=Counter)

    def __iter__(self) -> Iterator[Example]:
        self.label_counts.clear()
        for example in self.examples:
            self.label_counts[example.label] += 1
            yield example

    def split_fold(self, fold_indices: list[int], test_fold: int) -> tuple[Dataset, Dataset]:
        """The training set and the test set, given the fold of each example."""
        train, test = list[Example](), list[Example]()
        for example, fold in zip(self, fold_indices, strict=True):
            (test if fold == test_fold else train).append(example)
        return Dataset(self.name, train), Dataset(self.name, test)

    def summarize_labels(self) -> CorpusSummary:
        return CorpusSummary(self.name, dict(sorted(self.label_counts.items())))


def open_corpora(
    train: CorpusLike, test: CorpusLike | None, options: TableOptions
) -> tuple[Dataset, Dataset | None]:
    """Both are lazy. Read `train` first: its labels decide what 0 and 1 mean in `test`."""
    train_set = open_corpus(train, "train", options, known_labels=())
    test_set = None if test is None else open_corpus(test, "test", options, train_set.label_counts)
    return train_set, test_set


def open_corpus(
    corpus: Any, parameter: str, options: TableOptions, known_labels: Iterable[str]
) -> Dataset:
    if isinstance(corpus, str | os.PathLike):
        corpus = Corpus(os.fspath(corpus), read_corpus(corpus, **options._asdict()))
    name = corpus.name if isinstance(corpus, Corpus) else "(message, label) pairs"
    pairs = inputs.convert_examples(_validate_pairs(corpus, parameter), known_labels)
    return Dataset(name, (Example(cast(Entry, item), label, item) for item, label in pairs))


def attach_tokens(recipe: Recipe, dataset: Dataset, workers: Workers) -> Dataset:
    """Tokenize each example. A message that exceeds a limit is logged and omitted."""
    examples, tokenized = list(dataset), []
    entries = (example.entry for example in examples)
    results = map_parallel(partial(tokenize_item, recipe), entries, estimate_size, workers)
    for example, result in zip(examples, results, strict=True):
        if isinstance(result, TokenizedMessage):
            tokenized.append(example._replace(item=result))
        else:
            log_skipped(*result)
    return Dataset(dataset.name, tokenized)


def parse_or_get_empty(entry: Entry) -> Message:
    """A message that exceeds a limit reads as an empty one, as it does for `classify_many`."""
    try:
        return as_message(entry.content)
    except SourceError:
        return Message()


def _validate_pairs(pairs: Any, parameter: str) -> inputs.Examples:
    """Check the first pair now, so that an invalid `test` is reported before any training."""
    remaining = iter(pairs if isinstance(pairs, Iterable) else [pairs])
    if (first := next(remaining, None)) is None:
        raise UsageError(f"{parameter} has no messages: an iterator can be read only once")
    if isinstance(first, str | bytes) or not hasattr(first, "__len__") or len(first) != 2:
        raise UsageError(
            f"{parameter} must be a path or (message, label) pairs, got {type(pairs).__name__} "
            f"with the item {reprlib.repr(first)}: {_TEXTS_HINT}"
        )
    message, _ = first
    # Guessing that it is a text would turn a list of mistyped paths into a plausible result.
    if isinstance(message, str):
        try:
            as_message(message)
        except SourceError as error:
            problem = f"a str in {parameter} is a path, and {message[:40]!r} names no message"
            raise UsageError(f"{problem}: {_TEXTS_HINT}") from error
    return chain([first], remaining)
