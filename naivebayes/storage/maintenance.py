"""Forgetting messages, and merging and pruning training sets."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import filterfalse
from typing import Final

from naivebayes.bayes import UNKNOWN
from naivebayes.errors import UsageError
from naivebayes.mail.entry import logger
from naivebayes.parallel import Workers
from naivebayes.selection import select_vocabulary
from naivebayes.storage.batches import identify_item
from naivebayes.storage.delta import Delta, merge_counts
from naivebayes.storage.files import has_model, shrink_file
from naivebayes.storage.learning import Changes, migrate_records
from naivebayes.storage.records import Item, pack_tokens
from naivebayes.storage.training_set import TrainingSet
lazy from naivebayes.storage import format1

SECONDS_PER_DAY: Final = 24 * 60 * 60


def forget_messages(
    model: TrainingSet, items: Iterable[Item], workers: Workers = None
) -> list[bool]:
    """For each message, whether it had been learned."""
    pairs = migrate_records(model, ((item, "") for item in items))
    identities = [identify_item(item) for item, _ in pairs]
    delta, results = Delta(model.recipe), []
    with model.transaction(workers):
        records = model.get_records(identities)
        for identity in identities:
            if record := records.pop(identity, None):
                delta.replace_record(identity, record, None)
            results.append(record is not None)
        model.apply_delta(delta)
    return results


def merge_models(model: TrainingSet, others: Sequence[TrainingSet]) -> Changes:
    """Form the union. A message that has two labels keeps the one that `model` met first."""
    for other in others:
        if other.recipe != model.recipe:
            raise UsageError(
                f"models must have the same recipe to be merged, got {model.recipe.name!r} "
                f"and another recipe named {other.recipe.name!r}"
            )
    outcomes: Counter[str] = Counter()
    with model.transaction():
        for other in others:
            outcomes += _merge_model(model, other)
        model.discard_weights()
    if outcomes["disputed"]:
        logger.warning(
            "messages with conflicting labels, which keep the first: %d", outcomes["disputed"]
        )
    return Changes(**outcomes)


def _merge_model(model: TrainingSet, other: TrainingSet) -> Counter[str]:
    """Add all of the other model's counts, less those of the messages that both have."""
    delta, outcomes = Delta(model.recipe), Counter[str]()
    with other.snapshot():
        records = other.get_records()
        merge_counts(delta.added, other.get_classifiers())
        is_pruned = any(each.get_state("is_pruned") for each in (model, other))
        if any(each.get_state("has_legacy_records") for each in (model, other)):
            duplicates = format1.find_duplicate_records(model.get_records(), records)
        else:
            duplicates = model.get_records(records)
    for identity, record in records.items():
        if duplicate := duplicates.get(identity):
            # Unless pruning has changed them, either record's tokens will do.
            tokens = record.packed_tokens or (None if is_pruned else duplicate.packed_tokens)
            delta.add_copies(tokens, record.label, -record.copies)
            outcomes["known" if duplicate.label == record.label else "disputed"] += 1
        else:
            delta.write_record(identity, None, record)
            outcomes["new"] += 1
    if outcomes["new"]:
        model.apply_delta(delta)
        model.set_state("is_pruned", is_pruned)
    return outcomes


def prune_model(model: TrainingSet, min_count: int | None, older_than: float | None) -> None:
    if older_than is not None and not older_than >= 0:
        raise UsageError(f"`older_than` must be 0 or more days, got {older_than}")
    with model.transaction():
        if older_than is not None:
            _prune_old_messages(model, cutoff=time.time() - older_than * SECONDS_PER_DAY)
        if min_count is not None or older_than is None:
            _prune_rare_tokens(model, 2 if min_count is None else min_count)
    if model.file and has_model(model.file):
        shrink_file(model.file)


def _prune_rare_tokens(model: TrainingSet, min_count: int) -> None:
    """Remove the tokens from the records too, so that the counts remain their sum."""
    delta, rare_tokens = Delta(model.recipe), []
    for name, classifier in model.get_classifiers().items():
        rare = classifier.vocabulary - select_vocabulary(classifier, min_count, None) - {UNKNOWN}
        rare_tokens.append(rare)
        removed = delta.removed[name]
        for label, counts in classifier.counts.items():
            removed.counts[label] = Counter({t: counts[t] for t in rare & counts.keys()})
            removed.totals[label] = removed.counts[label].total()
    if not any(rare_tokens):
        return
    for identity, record in model.get_records().items():
        if record.packed_tokens is not None:
            pairs = zip(rare_tokens, record.get_tokens(), strict=True)
            kept = [list(filterfalse(rare.__contains__, tokens)) for rare, tokens in pairs]
            delta.write_record(
                identity, record, replace(record, packed_tokens=pack_tokens(kept)[0])
            )
    model.apply_delta(delta)
    model.set_state("is_pruned", True)


def _prune_old_messages(model: TrainingSet, cutoff: float) -> None:
    """Forget the messages that were learned before the POSIX time `cutoff`."""
    delta = Delta(model.recipe)
    if model.get_state("has_legacy_records"):
        format1.expire_records(model, delta, cutoff)
    for identity, record in model.get_records().items():
        if record.learned_at < cutoff and record.packed_tokens is not None:
            delta.replace_record(identity, record, None)
    model.apply_delta(delta)
