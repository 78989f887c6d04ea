"""Merging and pruning training sets."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import filterfalse
from typing import Final

from naivebayes.errors import UsageError
from naivebayes.mail.entry import logger
from naivebayes.storage.delta import Counts, Delta
from naivebayes.storage.learning import Changes
from naivebayes.storage.legacy import compute_unattributed_counts
from naivebayes.storage.records import Record, hash_tokens, pack_tokens, unpack_tokens
from naivebayes.storage.training_set import TrainingSet

SECONDS_PER_DAY: Final = 24 * 60 * 60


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
    with other.snapshot():
        records = other.get_records()
        delta = Delta(added=Counts.from_classifiers(other.get_classifiers()))
        flags = [key for key in ("has_legacy_records", "is_pruned") if other.get_state(key)]
    outcomes: Counter[str] = Counter()
    is_either_pruned = "is_pruned" in flags or model.get_state("is_pruned")
    twins = _find_twins(model, records, "has_legacy_records" in flags)
    for identity, record in records.items():
        if twin := twins.get(identity):
            if record.packed_tokens is None and not is_either_pruned:
                record = replace(record, packed_tokens=twin.packed_tokens)
            delta.subtract_record(record)
            outcomes["known" if twin.label == record.label else "disputed"] += 1
        else:
            delta.records[identity], delta.originals[identity] = record, None
            outcomes["new"] += 1
    model.apply_delta(delta)
    for key in flags:
        model.set_state(key, True)
    return outcomes


def _find_twins(
    model: TrainingSet, records: dict[bytes, Record], any_legacy: bool
) -> dict[bytes, Record]:
    """For each of `records` that `model` has too, the record that `model` has."""
    if not any_legacy and not model.has_legacy_records:
        return model.get_records(records)
    own = model.get_records()
    by_token_hash = {hash_tokens(r.packed_tokens): r for r in own.values() if r.packed_tokens}
    twins = {
        identity: own.get(identity)
        or (by_token_hash.get(identity) if record.is_legacy else None)
        or own.get(hash_tokens(record.packed_tokens or b""))
        for identity, record in records.items()
    }
    return {identity: twin for identity, twin in twins.items() if twin}


def prune_rare_tokens(model: TrainingSet, min_count: int) -> None:
    """Remove the tokens from the records too, so that the counts remain their sum."""
    with model.transaction():
        delta, rare_tokens = Delta(), []
        for classifier in model.get_classifiers().values():
            pooled: Counter[str] = Counter()
            for counts in classifier.counts.values():
                pooled.update(counts)
            rare = {token for token, count in pooled.items() if count < min_count}
            rare_tokens.append(rare)
            for label, counts in classifier.counts.items():
                removed = Counter({token: counts[token] for token in rare & counts.keys()})
                delta.removed.tokens.setdefault(label, []).append(removed)
        if not any(rare_tokens):
            return
        for identity, record in model.get_records().items():
            if record.packed_tokens is not None:
                pairs = zip(rare_tokens, unpack_tokens(record.packed_tokens), strict=True)
                kept = [list(filterfalse(rare.__contains__, tokens)) for rare, tokens in pairs]
                delta.originals[identity] = record
                delta.records[identity] = replace(record, packed_tokens=pack_tokens(kept))
        model.apply_delta(delta)
        model.set_state("is_pruned", True)


def prune_old_messages(model: TrainingSet, days: float) -> None:
    """Forget the messages that were learned more than `days` ago."""
    cutoff, delta = time.time() - days * SECONDS_PER_DAY, Delta()
    with model.transaction():
        records = model.get_records()
        incomplete = {key: r for key, r in records.items() if r.packed_tokens is None}
        # Only the sum of their counts is known, so records without tokens expire together.
        if incomplete and all(record.learned_at < cutoff for record in incomplete.values()):
            delta.removed = compute_unattributed_counts(model)
            delta.originals |= incomplete
            delta.records |= dict.fromkeys(incomplete)
        for identity, record in records.items():
            if record.learned_at < cutoff and identity not in incomplete:
                delta.replace_record(identity, record, None)
        model.apply_delta(delta)
