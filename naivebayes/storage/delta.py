"""A change to the training set, and the change to the counts that follows from it."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Self

from naivebayes.bayes import NaiveBayes
from naivebayes.errors import UsageError
from naivebayes.recipes import Tokens
from naivebayes.storage.records import Record, pack_tokens, unpack_tokens

type Classifiers = Mapping[str, NaiveBayes]  # by voter name, in the recipe's order


@dataclass(slots=True)
class Counts:
    """The counts of some messages, for every voter."""

    messages: Counter[str] = field(default_factory=Counter)
    tokens: dict[str, list[Counter[str]]] = field(default_factory=dict)  # label -> by voter

    @classmethod
    def from_classifiers(cls, classifiers: Classifiers) -> Self:
        messages = next(iter(classifiers.values())).messages
        tokens = {
            label: [classifier.counts[label].copy() for classifier in classifiers.values()]
            for label in messages
        }
        return cls(messages.copy(), tokens)

    def add_message(self, tokens: Tokens, label: str, copies: int = 1) -> None:
        self.messages[label] += copies
        if label not in self.tokens:
            self.tokens[label] = [Counter() for _ in tokens]
        for counter, voter_tokens in zip(self.tokens[label], tokens, strict=True):
            counter.update(voter_tokens * copies if copies > 1 else voter_tokens)

    def absorb_counts(self, other: Counts) -> None:
        """Add `other`, which must not be used afterwards."""
        self.messages += other.messages
        for label, counters in other.tokens.items():
            if self.tokens.setdefault(label, counters) is not counters:
                for total, counter in zip(self.tokens[label], counters, strict=True):
                    total.update(counter)

    def take_tokens(self, packed_tokens: bytes, label: str) -> bytes:
        """Subtract a message's tokens, and return those of them that had a count left."""
        taken: Tokens = []
        for counter, tokens in zip(self.tokens[label], unpack_tokens(packed_tokens), strict=True):
            taken.append([])
            for token in tokens:
                if counter[token]:
                    counter[token] -= 1
                    taken[-1].append(token)
        return pack_tokens(taken)


class Delta:
    """Records to write or delete, with the counts to add and to subtract."""

    def __init__(self, added: Counts | None = None) -> None:
        self.records: dict[bytes, Record | None] = {}  # None deletes
        self.originals: dict[bytes, Record | None] = {}  # what each identity had before
        self.added = added or Counts()
        self.removed = Counts()
        # (packed tokens, label) -> copies still to count. Opposite changes cancel here, unread.
        self._uncounted: Counter[tuple[bytes, str]] = Counter()

    def replace_record(self, identity: bytes, old: Record | None, new: Record | None) -> None:
        self.originals.setdefault(identity, old)
        self.records[identity] = new
        if old:
            self.subtract_record(old)
        if new:
            self._uncounted[_get_count_key(new)] += new.copies

    def subtract_record(self, record: Record) -> None:
        self._uncounted[_get_count_key(record)] -= record.copies

    def mark_counted(self, packed_tokens: bytes, label: str) -> None:
        """Declare that `added` already includes a message, whether or not it gets a record."""
        self._uncounted[packed_tokens, label] -= 1

    def count_relabelled(self) -> int:
        """How many records are added, deleted or moved to another label."""
        pairs = ((self.originals.get(key), new) for key, new in self.records.items())
        return sum((old and old.label) != (new and new.label) for old, new in pairs)

    def finish_counting(self) -> None:
        for (packed_tokens, label), copies in self._uncounted.items():
            if copies:
                counts = self.added if copies > 0 else self.removed
                counts.add_message(unpack_tokens(packed_tokens), label, abs(copies))
        self._uncounted.clear()

    def list_changed_tokens(self) -> dict[str, list[Collection[str]]]:
        """For each label and voter, the tokens whose counts may change."""
        changed: dict[str, list[Collection[str]]] = {}
        for counts in self.added, self.removed:
            for label, counters in counts.tokens.items():
                if label in changed:
                    changed[label] = [
                        {*a, *b} for a, b in zip(changed[label], counters, strict=True)
                    ]
                else:
                    changed[label] = [*counters]
        return changed

    def apply_counts(self, classifiers: Classifiers) -> None:
        steps = (self.added, NaiveBayes.add_counts), (self.removed, NaiveBayes.subtract_counts)
        for counts, update in steps:
            for label, counters in counts.tokens.items():
                for classifier, counter in zip(classifiers.values(), counters, strict=True):
                    update(classifier, counter, label, counts.messages[label])


def _get_count_key(record: Record) -> tuple[bytes, str]:
    if record.packed_tokens is None:
        raise UsageError(
            "this needs the tokens of messages that format 1 did not keep: "
            "train each model once more on its own mail, which completes its records"
        )
    return record.packed_tokens, record.label
