"""Labelled messages -> changes to the training set."""

import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from naivebayes.mail.entry import logger
from naivebayes.storage.batches import count_examples, identify_item
from naivebayes.storage.delta import Delta
from naivebayes.storage.records import Item, Record, TokenizedMessage
from naivebayes.storage.training_set import TrainingSet
lazy from naivebayes.parallel import Workers
lazy from naivebayes.storage import format1


@dataclass(frozen=True, slots=True)
class Changes:
    """What one call did with its messages."""

    new: int = 0
    known: int = 0  # already learned, or repeated within the call
    moved: int = 0  # already learned under another label
    disputed: int = 0  # given under two labels, and so left as they were


@dataclass(slots=True)
class _Occurrences:
    """Every occurrence of one message in one call."""

    message: TokenizedMessage
    sources: list[str] = field(default_factory=list)
    explicit_labels: set[str] = field(default_factory=set)
    mailbox_labels: set[str] = field(default_factory=set)


def learn_examples(
    model: TrainingSet, examples: Iterable[tuple[Item, str]], workers: Workers = None
) -> Changes:
    """Read all `examples` first, so that an error changes nothing and the lock is held briefly."""
    delta = Delta(model.recipe)
    tokenized, delta.added = count_examples(model, migrate_records(model, examples), workers)
    groups: dict[bytes, _Occurrences] = {}
    for message, label in tokenized:
        if message.packed_tokens is not None:  # it is counted already, even if it gets no record
            delta.add_copies(message.packed_tokens, label, -1)
        group = groups.setdefault(message.identity, _Occurrences(message))
        group.sources.append(message.source)
        (group.explicit_labels if message.is_explicit else group.mailbox_labels).add(label)

    outcomes: Counter[str] = Counter()
    conflict_count = 0
    with model.transaction(workers):
        records = model.get_records(groups)
        for identity, group in groups.items():
            if len(group.explicit_labels or group.mailbox_labels) > 1:
                outcomes["disputed"] += len(group.sources)
                conflict_count += 1
                continue
            old = records.get(identity)
            new = _update_record(old, group, counts_copies=not model.recipe.is_weighted)
            if new != old:
                delta.replace_record(identity, old, new)
            added = (new.copies if new else 0) - (old.copies if old else 0)
            moved = bool(old and new and old.label != new.label)
            outcomes.update(new=added, moved=moved, known=len(group.sources) - added - moved)
        model.apply_delta(delta)
    if conflict_count:
        logger.warning("messages left out for being given under two labels: %d", conflict_count)
    return Changes(**{name: int(count) for name, count in outcomes.items()})


def _update_record(old: Record | None, group: _Occurrences, counts_copies: bool) -> Record | None:
    [label] = group.explicit_labels or group.mailbox_labels
    if old is None:
        if group.message.packed_tokens is None:  # it was known, and has been forgotten since
            return None
        old = Record(label, time.time(), packed_tokens=group.message.packed_tokens)
    is_explicit = bool(group.explicit_labels)
    mailbox_label = min(group.mailbox_labels, default=old.mailbox_label)
    # A correction overrides the mailbox until the message moves to another one.
    is_unmoved = old.mailbox_label in (None, mailbox_label)
    if old.is_explicit and not is_explicit and label != old.label and is_unmoved:
        label, is_explicit = old.label, True
    return replace(
        old,
        label=label,
        learned_at=old.learned_at if label == old.label else time.time(),
        copies=max(old.copies, len(set(group.sources)) if counts_copies else 1),
        is_explicit=is_explicit,
        mailbox_label=mailbox_label,
    )


def is_learned(model: TrainingSet, item: Item) -> bool:
    with model.snapshot():
        keys = [identify_item(item)]
        if model.get_state("has_legacy_records"):
            keys.append(format1.identify_item(model.recipe, item)[0])
        return bool(model.get_records(keys))


def migrate_records(
    model: TrainingSet, examples: Iterable[tuple[Item, str]]
) -> Iterable[tuple[Item, str]]:
    is_needed = model.get_state("has_legacy_records")
    return format1.migrate_records(model, examples) if is_needed else examples
