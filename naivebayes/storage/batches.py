"""Many messages -> their tokens or their verdicts, lazily and in order."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Final, NamedTuple

from naivebayes.errors import SourceError
from naivebayes.mail import Entry, Message, as_message, compute_identity, log_skipped
from naivebayes.mail.entry import logger
from naivebayes.parallel import Workers, map_batches, map_parallel, select_workers, split_batches
from naivebayes.recipes import Recipe, Tokens
from naivebayes.storage.delta import Counts
from naivebayes.storage.records import TokenizedMessage, pack_exactly, pack_tokens, unpack_tokens
from naivebayes.storage.training_set import TrainingSet
from naivebayes.voting import Verdict
from naivebayes.weighted.scorer import Ensemble
lazy from naivebayes.storage.format1 import parse_format1_message

type Item = Entry | TokenizedMessage
type _IdentifiedExample = tuple[Item, str, bytes]  # with its label and its identity

# However short a message is, it takes about as long as this many more bytes would.
OVERHEAD_BYTES: Final = 500

# A larger shard repeats more of its tokens, and a smaller one balances the workers better.
SHARD_BYTES: Final = 2**21


class _Refusal(NamedTuple):
    """A message that is past a limit. Workers return this, and the caller logs it."""

    source: str
    reason: str


def tokenize_examples[Label](
    recipe: Recipe, examples: Iterable[tuple[Item, Label]], workers: Workers = None
) -> Iterator[tuple[TokenizedMessage, Label]]:
    """A message past a limit is logged and skipped."""
    tokenize = partial(_tokenize_example, recipe)
    return _skip_refusals(map_parallel(tokenize, examples, _get_example_size, workers))


def count_examples(
    model: TrainingSet, examples: Iterable[tuple[Item, str]], workers: Workers
) -> tuple[list[tuple[TokenizedMessage, str]], Counts]:
    """Tokenize and count the messages that `model` lacks. Any other gets no tokens.

    Each worker counts a whole shard, which leaves this process only distinct tokens to add.
    """
    workers, unread = select_workers(workers, _skip_known(model, examples), _get_example_size)
    shards = split_batches(unread, _get_example_size, SHARD_BYTES) if workers else [unread]
    count_shard = partial(_count_shard, model.recipe, model.has_legacy_records)
    tokenized: list[tuple[TokenizedMessage, str]] = []
    counts = Counts()
    for results, shard_counts in map_batches(count_shard, shards, workers):
        tokenized += _skip_refusals(results)
        counts.absorb_counts(shard_counts)
    return tokenized, counts


def identify_items(model: TrainingSet, items: Iterable[Item]) -> Iterator[TokenizedMessage]:
    """Only what it takes to find each message's record."""
    is_legacy = model.has_legacy_records
    for item in items:
        if isinstance(item, Entry) and not is_legacy:
            yield TokenizedMessage(item.source, compute_identity(item.content), None)
        else:
            result = _tokenize_item(model.recipe, item, is_legacy)[0]
            yield from (message for message, _ in _skip_refusals([(result, None)]))


def _skip_known(
    model: TrainingSet, examples: Iterable[tuple[Item, str]]
) -> Iterator[_IdentifiedExample]:
    known, seen = model.get_identities(), set()
    for item, label in examples:
        identity = compute_identity(item.content) if isinstance(item, Entry) else item.identity
        if identity in known or identity in seen:
            item = TokenizedMessage(item.source, identity, None, item.is_explicit)
        seen.add(identity)
        yield item, label, identity


def _skip_refusals[Label](
    results: Iterable[tuple[TokenizedMessage | _Refusal, Label]],
) -> Iterator[tuple[TokenizedMessage, Label]]:
    for result, label in results:
        if isinstance(result, _Refusal):
            log_skipped(*result)
        else:
            yield result, label


def _count_shard(
    recipe: Recipe, with_legacy_tokens: bool, examples: Iterable[_IdentifiedExample]
) -> tuple[list[tuple[TokenizedMessage | _Refusal, str]], Counts]:
    results, counts = [], Counts()
    for item, label, identity in examples:
        result, tokens = _tokenize_item(recipe, item, with_legacy_tokens, identity)
        if isinstance(result, TokenizedMessage) and result.packed_tokens is not None:
            counts.add_message(tokens or unpack_tokens(result.packed_tokens), label)
        results.append((result, label))
    return results, counts


def _tokenize_example[Label](
    recipe: Recipe, example: tuple[Item, Label]
) -> tuple[TokenizedMessage | _Refusal, Label]:
    return _tokenize_item(recipe, example[0], with_legacy_tokens=False)[0], example[1]


def _tokenize_item(
    recipe: Recipe, item: Item, with_legacy_tokens: bool, identity: bytes | None = None
) -> tuple[TokenizedMessage | _Refusal, Tokens | None]:
    """Also the unpacked tokens, if they are at hand and equal to the packed ones."""
    if isinstance(item, TokenizedMessage):
        return item, None
    try:
        message = as_message(item.content)
        legacy_tokens = None
        if with_legacy_tokens and message.raw is not None:
            legacy_tokens = pack_tokens(recipe.extract_tokens(parse_format1_message(message.raw)))
    except SourceError as error:
        return _Refusal(item.source, str(error)), None
    tokens = recipe.extract_tokens(message)
    exact, identity = pack_exactly(tokens), identity or compute_identity(message)
    packed = pack_tokens(tokens) if exact is None else exact
    result = TokenizedMessage(item.source, identity, packed, item.is_explicit, legacy_tokens)
    return result, None if exact is None else tokens


def classify_items(
    model: TrainingSet, cost: float, items: Iterable[Item], workers: Workers, may_skip: bool
) -> Iterator[Verdict]:
    """A message past a limit is skipped if `may_skip`, and otherwise gets an unsure verdict."""
    results: Iterator[Verdict | _Refusal | tuple[str, Tokens]]
    workers, items = select_workers(workers, items, estimate_size)
    if isinstance(workers, int):
        ensemble = model.get_ensemble()
        ensemble.build_indexes()
        classify = partial(_classify_item, ensemble, cost)
        results = map_parallel(classify, items, estimate_size, workers)
    else:  # sending an executor the model with each batch would take longer than scoring here
        results = map_parallel(
            partial(_extract_tokens, model.recipe), items, estimate_size, workers
        )
    for result in results:
        if isinstance(result, _Refusal):
            if may_skip:
                log_skipped(*result)
                continue
            logger.warning("the verdict on %r is unsure: %s", *result)
            yield classify_tokens(model, cost, result.source, [[] for _ in model.recipe.voters])
        elif isinstance(result, Verdict):
            yield result
        else:
            yield classify_tokens(model, cost, *result)


def classify_tokens(model: TrainingSet, cost: float, source: str | None, tokens: Tokens) -> Verdict:
    with model.snapshot():
        return model.get_ensemble(tokens).classify(tokens, cost, source)


def _extract_tokens(recipe: Recipe, item: Item) -> tuple[str, Tokens] | _Refusal:
    if isinstance(item, TokenizedMessage):
        assert item.packed_tokens is not None
        return item.source, unpack_tokens(item.packed_tokens)
    try:
        return item.source, recipe.extract_tokens(as_message(item.content))
    except SourceError as error:
        return _Refusal(item.source, str(error))


def _classify_item(ensemble: Ensemble, cost: float, item: Item) -> Verdict | _Refusal:
    result = _extract_tokens(ensemble.recipe, item)
    return result if isinstance(result, _Refusal) else ensemble.classify(result[1], cost, result[0])


def _get_example_size(example: tuple[Item, *tuple[object, ...]]) -> int:
    return estimate_size(example[0])


def estimate_size(item: Item) -> int:
    """How much work a message is, in bytes."""
    if isinstance(item, TokenizedMessage):
        return OVERHEAD_BYTES + len(item.packed_tokens or b"")
    content = item.content
    return OVERHEAD_BYTES + len(content.body if isinstance(content, Message) else content)
