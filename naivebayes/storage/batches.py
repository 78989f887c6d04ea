"""Many messages -> their tokens and their counts, lazily and in order."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Final, NamedTuple

from naivebayes.errors import SourceError
from naivebayes.mail import Entry, Message, as_message, compute_identity, log_skipped
from naivebayes.recipes import Recipe
from naivebayes.storage.delta import merge_counts
from naivebayes.storage.records import Item as Item
from naivebayes.storage.records import TokenizedMessage, pack_tokens, unpack_tokens
from naivebayes.storage.training_set import TrainingSet
from naivebayes.voting import Classifiers, Tokens
lazy from naivebayes import parallel

type _IdentifiedExample = tuple[Item, str, bytes]  # with its label and its identity
type _Result[Label] = tuple[TokenizedMessage | SkippedMessage, Label]

# However short a message is, it takes about as long as this many more bytes would.
OVERHEAD_BYTES: Final = 500

# A larger shard repeats more of its tokens, and a smaller one balances the workers better.
SHARD_BYTES: Final = 2**21


class SkippedMessage(NamedTuple):
    """A message that is past a limit. Workers return this, and the caller logs it."""

    source: str
    reason: str


def count_examples(
    model: TrainingSet, examples: Iterable[tuple[Item, str]], workers: parallel.Workers
) -> tuple[list[tuple[TokenizedMessage, str]], Classifiers]:
    """Tokenize and count the messages that `model` lacks. Any other gets no tokens.

    Each worker counts a whole shard, which leaves this process only distinct tokens to add.
    """
    unread: Iterable[_IdentifiedExample] = _skip_known(model, examples)
    count_shard = partial(_count_shard, model.recipe)
    if workers:
        workers, unread = parallel.select_workers(workers, unread, _get_example_size)
    if not workers:
        results, total = count_shard(unread)
        return list(_log_skipped(results)), total
    shards = parallel.split_batches(unread, _get_example_size, SHARD_BYTES)
    tokenized: list[tuple[TokenizedMessage, str]] = []
    total = model.recipe.train_classifiers()
    for results, classifiers in parallel.map_batches(count_shard, shards, workers):
        tokenized.extend(_log_skipped(results))
        merge_counts(total, classifiers)
    return tokenized, total


def _count_shard(
    recipe: Recipe, examples: Iterable[_IdentifiedExample]
) -> tuple[list[_Result[str]], Classifiers]:
    results: list[_Result[str]] = []

    def tokenize_shard() -> Iterator[tuple[Tokens, str]]:
        for item, label, identity in examples:
            result, tokens = _tokenize_item(recipe, item, identity)
            results.append((result, label))
            if tokens is not None:
                yield tokens, label

    return results, recipe.train_classifiers(tokenize_shard())


def tokenize_examples[Label](
    recipe: Recipe, examples: Iterable[tuple[Item, Label]], workers: parallel.Workers = None
) -> Iterator[tuple[TokenizedMessage, Label]]:
    """For messages that will be learned and classified many times. One past a limit is skipped."""
    tokenize = partial(_tokenize_example, recipe)
    return _log_skipped(parallel.map_parallel(tokenize, examples, _get_example_size, workers))


def _tokenize_example[Label](recipe: Recipe, example: tuple[Item, Label]) -> _Result[Label]:
    item, label = example
    return _tokenize_item(recipe, item, identify_item(item), with_full_reading=True)[0], label


def _tokenize_item(
    recipe: Recipe, item: Item, identity: bytes, with_full_reading: bool = False
) -> tuple[TokenizedMessage | SkippedMessage, Tokens | None]:
    if isinstance(item, TokenizedMessage):
        return item, unpack_tokens(item.packed_tokens) if item.packed_tokens else None
    try:
        message = as_message(item.content)
    except SourceError as error:
        return SkippedMessage(item.source, str(error)), None
    readings = (
        recipe.extract_readings(message) if with_full_reading else [recipe.extract_tokens(message)]
    )
    (packed, tokens), *others = map(pack_tokens, readings)
    full_reading = others[0][0] if others else None
    return TokenizedMessage(item.source, identity, packed, item.is_explicit, full_reading), tokens


def identify_item(item: Item) -> bytes:
    return compute_identity(item.content) if isinstance(item, Entry) else item.identity


def _skip_known(
    model: TrainingSet, examples: Iterable[tuple[Item, str]]
) -> Iterator[_IdentifiedExample]:
    known = model.get_identities()
    for item, label in examples:
        if (identity := identify_item(item)) in known:
            item = TokenizedMessage(item.source, identity, None, item.is_explicit)
        known.add(identity)
        yield item, label, identity


def _log_skipped[Label](
    results: Iterable[_Result[Label]],
) -> Iterator[tuple[TokenizedMessage, Label]]:
    for result, label in results:
        if isinstance(result, SkippedMessage):
            log_skipped(*result)
        else:
            yield result, label


def _get_example_size(example: tuple[Item, *tuple[object, ...]]) -> int:
    return estimate_size(example[0])


def estimate_size(item: Item) -> int:
    """How much work a message is, in bytes."""
    if isinstance(item, TokenizedMessage):
        return OVERHEAD_BYTES + len(item.packed_tokens or b"")
    content = item.content
    return OVERHEAD_BYTES + len(content.body if isinstance(content, Message) else content)
