"""Many messages -> their tokens and their counts, lazily and in order."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Final, NamedTuple

from naivebayes.errors import SourceError
from naivebayes.mail import Entry, Message, as_message, compute_identity, log_skipped
from naivebayes.recipes import Recipe
from naivebayes.storage.delta import merge_counts
from naivebayes.storage.records import Item, TokenizedMessage, pack_tokens, unpack_tokens
from naivebayes.storage.training_set import TrainingSet
from naivebayes.voting import Classifiers, Tokens
lazy from naivebayes import parallel

type _IdentifiedExample = tuple[Item, str, bytes]  # with its label and its identity
type _Result = tuple[TokenizedMessage | SkippedMessage, str]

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
    if workers:
        shards = parallel.split_batches(unread, _get_example_size, SHARD_BYTES)
        results, total = [], model.recipe.train_classifiers()
        for shard_results, classifiers in parallel.map_batches(count_shard, shards, workers):
            results += shard_results
            merge_counts(total, classifiers)
    else:
        results, total = count_shard(unread)
    tokenized = []
    for result, label in results:
        if isinstance(result, SkippedMessage):
            log_skipped(*result)
        else:
            tokenized.append((result, label))
    return tokenized, total


def _count_shard(
    recipe: Recipe, examples: Iterable[_IdentifiedExample]
) -> tuple[list[_Result], Classifiers]:
    results: list[_Result] = []

    def tokenize_shard() -> Iterator[tuple[Tokens, str]]:
        for item, label, identity in examples:
            result, tokens = _tokenize_item(recipe, item, identity)
            results.append((result, label))
            if tokens is not None:
                yield tokens, label

    return results, recipe.train_classifiers(tokenize_shard())


def _tokenize_item(
    recipe: Recipe, item: Item, identity: bytes
) -> tuple[TokenizedMessage | SkippedMessage, Tokens | None]:
    if isinstance(item, TokenizedMessage):
        return item, unpack_tokens(item.packed_tokens) if item.packed_tokens else None
    try:
        message = as_message(item.content)
    except SourceError as error:
        return SkippedMessage(item.source, str(error)), None
    packed_tokens, tokens = pack_tokens(recipe.extract_tokens(message))
    return TokenizedMessage(item.source, identity, packed_tokens, item.is_explicit), tokens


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


def _get_example_size(example: _IdentifiedExample) -> int:
    return estimate_size(example[0])


def estimate_size(item: Item) -> int:
    """How much work a message is, in bytes."""
    if isinstance(item, TokenizedMessage):
        return OVERHEAD_BYTES + len(item.packed_tokens or b"")
    content = item.content
    return OVERHEAD_BYTES + len(content.body if isinstance(content, Message) else content)
