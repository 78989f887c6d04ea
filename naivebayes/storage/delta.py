"""A change to the training set, and the change to the counts that follows from it."""

from collections import Counter
from collections.abc import Iterable

from naivebayes.errors import UsageError
from naivebayes.recipes import Recipe
from naivebayes.storage.records import Record, unpack_tokens
from naivebayes.voting import Classifiers


class Delta:
    """Records to write or delete, with the counts to add and to subtract."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.records: dict[bytes, Record | None] = {}  # None deletes
        self.originals: dict[bytes, Record | None] = {}  # what each identity had before
        self.added, self.removed = recipe.train_classifiers(), recipe.train_classifiers()
        # (packed tokens, label) -> copies still to count. Opposite changes cancel here, unread.
        self._uncounted: Counter[tuple[bytes, str]] = Counter()

    def write_record(self, identity: bytes, old: Record | None, new: Record | None) -> None:
        """Change a record. The caller changes the counts to match."""
        self.originals.setdefault(identity, old)
        self.records[identity] = new

    def replace_record(self, identity: bytes, old: Record | None, new: Record | None) -> None:
        """Change a record and its counts."""
        self.write_record(identity, old, new)
        if old:
            self.add_copies(old.packed_tokens, old.label, -old.copies)
        if new:
            self.add_copies(new.packed_tokens, new.label, new.copies)

    def add_copies(self, packed_tokens: bytes | None, label: str, copies: int) -> None:
        if packed_tokens is None:
            raise UsageError(
                "the tokens of some messages were not kept by release 0.1.0: "
                "train each model once more on its own mail, which completes its records"
            )
        self._uncounted[packed_tokens, label] += copies

    def count_relabelled(self) -> int:
        """How many records are added, deleted or moved to another label."""
        pairs = ((self.originals[key], new) for key, new in self.records.items())
        return sum((old and old.label) != (new and new.label) for old, new in pairs)

    def finish_counting(self) -> None:
        for total, copies in (self.added, +self._uncounted), (self.removed, -self._uncounted):
            examples = ((unpack_tokens(packed), label) for packed, label in copies.elements())
            merge_counts(total, self.recipe.train_classifiers(examples))
        self._uncounted.clear()

    def apply_counts(self, classifiers: Classifiers) -> None:
        for name, classifier in classifiers.items():
            classifier.vocabulary.update(*self.added[name].counts.values())
        merge_counts(classifiers, self.added)
        subtract_counts(classifiers, self.removed)


def merge_counts(total: Classifiers, part: Classifiers) -> None:
    """Add `part` to `total`, but not to a vocabulary that `total` has already computed."""
    for classifier, other in zip(total.values(), part.values(), strict=True):
        classifier.messages.update(other.messages)
        classifier.totals.update(other.totals)
        for label, counts in other.counts.items():
            classifier.counts.setdefault(label, Counter()).update(counts)


def subtract_counts(total: Classifiers, part: Classifiers) -> None:
    for classifier, other in zip(total.values(), part.values(), strict=True):
        unused = []
        for label, other_counts in other.counts.items():
            counts = classifier.counts[label]
            for token, count in other_counts.items():
                if remainder := counts[token] - count:
                    counts[token] = remainder
                else:
                    counts.pop(token, None)
                    unused.append(token)
            classifier.totals[label] -= other.totals[label]
            classifier.messages[label] -= other.messages[label]
            if not classifier.messages[label]:
                del classifier.messages[label], classifier.counts[label], classifier.totals[label]
        for counts in classifier.counts.values():
            unused = [token for token in unused if token not in counts]
        classifier.vocabulary.difference_update(unused)


def count_records(recipe: Recipe, records: Iterable[Record]) -> Classifiers:
    """The counts of those `records` that have tokens."""
    complete = (record for record in records if record.packed_tokens is not None)
    return recipe.train_classifiers(
        example for each in complete for example in [(each.get_tokens(), each.label)] * each.copies
    )
