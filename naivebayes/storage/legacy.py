"""Records migrated from format 1, which identified a message by its tokens and kept only some."""

from collections.abc import Sequence
from dataclasses import replace

from naivebayes.storage.delta import Counts, Delta
from naivebayes.storage.records import TokenizedMessage, hash_tokens, unpack_tokens
from naivebayes.storage.training_set import TrainingSet


def adopt_legacy_records(model: TrainingSet, messages: Sequence[TokenizedMessage]) -> None:
    """Give the legacy records of these messages their real identity, and their tokens."""
    if not model.has_legacy_records:
        return
    known = model.get_records(message.identity for message in messages)
    candidates = {
        hash_tokens(tokens): (message.identity, tokens)
        for message in {message.identity: message for message in messages}.values()
        if message.identity not in known
        and (tokens := message.legacy_tokens or message.packed_tokens) is not None
    }
    delta, unattributed = Delta(), None
    for token_hash, record in model.get_records(candidates).items():
        identity, tokens = candidates[token_hash]
        if record.packed_tokens is None:
            if model.get_state("is_pruned"):  # so some of these tokens are no longer counted
                unattributed = unattributed or compute_unattributed_counts(model)
                tokens = unattributed.take_tokens(tokens, record.label)
            record = replace(record, packed_tokens=tokens)
        delta.replace_record(token_hash, record, None)
        delta.replace_record(identity, None, replace(record, is_legacy=False))
    model.apply_delta(delta)


def compute_unattributed_counts(model: TrainingSet) -> Counts:
    """The counts of the records that have no tokens: all counts, less the other records'."""
    counts, attributed = Counts.from_classifiers(model.get_classifiers()), Counts()
    for record in model.get_records().values():
        if record.packed_tokens is not None:
            attributed.add_message(unpack_tokens(record.packed_tokens), record.label, record.copies)
    counts.messages -= attributed.messages
    for label, counters in attributed.tokens.items():
        for remainder, counter in zip(counts.tokens[label], counters, strict=True):
            remainder -= counter
    return counts
