"""Many messages -> their verdicts, lazily and in order."""

from collections.abc import Iterable, Iterator
from functools import partial

from naivebayes.errors import SourceError
from naivebayes.mail import as_message, log_skipped
from naivebayes.mail.entry import logger
from naivebayes.parallel import Workers, map_parallel, select_workers
from naivebayes.recipes import Recipe
from naivebayes.storage.batches import SkippedMessage, estimate_size, identify_item
from naivebayes.storage.records import Item, TokenizedMessage, pack_tokens, unpack_tokens
from naivebayes.storage.training_set import TrainingSet
from naivebayes.voting import Scorer, Tokens, Verdict, select_vote
lazy from naivebayes.weighted.scorer import WeightedScorer

type _Readings = tuple[str, list[Tokens]]  # with the message's source


def classify_items(
    model: TrainingSet, cost: float, items: Iterable[Item], workers: Workers, may_skip: bool
) -> Iterator[Verdict]:
    """A message past a limit is skipped if `may_skip`, and otherwise gets an unsure verdict."""
    results: Iterator[Verdict | SkippedMessage | _Readings]
    workers, items = select_workers(workers, items, estimate_size)
    if isinstance(workers, int):
        scorer = model.get_scorer()
        if model.recipe.is_weighted and isinstance(scorer, WeightedScorer):
            scorer.build_indexes()
        classify = partial(_classify_item, model.recipe, scorer, cost)
        results = map_parallel(classify, items, estimate_size, workers)
    else:  # sending an executor the model with each batch would take longer than scoring here
        results = map_parallel(partial(_read_item, model.recipe), items, estimate_size, workers)
    for result in results:
        if isinstance(result, Verdict):
            yield result
        elif not isinstance(result, SkippedMessage):
            yield _classify_readings(model, cost, *result)
        elif may_skip:
            log_skipped(*result)
        else:
            logger.warning("the verdict on %r is unsure: %s", *result)
            yield _classify_readings(model, cost, result.source, [[[]] * len(model.recipe.voters)])


def _classify_readings(
    model: TrainingSet, cost: float, source: str, readings: list[Tokens]
) -> Verdict:
    with model.snapshot():
        return select_vote(model.get_scorer(*readings), readings, cost)[0].make_verdict(source)


def tokenize_item(recipe: Recipe, item: Item) -> TokenizedMessage | SkippedMessage:
    """For a message that will be learned and classified many times, as in cross-validation."""
    result = _read_item(recipe, item)
    if isinstance(result, SkippedMessage):
        return result
    packed, *others = (pack_tokens(tokens)[0] for tokens in result[1])
    return TokenizedMessage(item.source, identify_item(item), packed, item.is_explicit, *others)


def _read_item(recipe: Recipe, item: Item) -> _Readings | SkippedMessage:
    if isinstance(item, TokenizedMessage):
        packed = filter(None, [item.packed_tokens, item.full_reading])
        return item.source, [unpack_tokens(each) for each in packed]
    try:
        return item.source, recipe.extract_readings(as_message(item.content))
    except SourceError as error:
        return SkippedMessage(item.source, str(error))


def _classify_item(
    recipe: Recipe, scorer: Scorer, cost: float, item: Item
) -> Verdict | SkippedMessage:
    result = _read_item(recipe, item)
    if isinstance(result, SkippedMessage):
        return result
    source, readings = result
    return select_vote(scorer, readings, cost)[0].make_verdict(source)
