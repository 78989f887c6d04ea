"""Seeded, stratified subsets of a corpus: folds for cross-validation, and training samples."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from random import Random

from naivebayes.errors import UsageError


def group_duplicates(keys_by_message: Iterable[Iterable[bytes]]) -> list[bytes]:
    """A group key for each message. Messages that share a key, even indirectly, share a group."""
    parents: dict[bytes, bytes] = {}  # a union-find forest, whose roots are the group keys

    def find_root(key: bytes) -> bytes:
        while (parent := parents.setdefault(key, key)) != key:
            parents[key], key = parents[parent], parent
        return key

    group_members = []
    for keys in keys_by_message:
        roots = set(map(find_root, keys))
        parents.update(dict.fromkeys(roots, min(roots)))
        group_members.append(min(roots))
    return list(map(find_root, group_members))


def split_stratified_folds(
    labels: Sequence[str], groups: Sequence[bytes], folds: int, seed: int
) -> list[int]:
    """The fold of each message. A group stays in one fold, and labels are spread evenly.

    A test message with a duplicate in the training set would inflate the accuracy.
    """
    if folds < 2:
        raise UsageError(f"`folds` must be 2 or more, got {folds}")
    group_labels = dict(sorted(zip(groups, labels, strict=True)))
    group_counts = Counter(group_labels.values())
    for label in sorted(set(labels)):
        if group_counts[label] < 2:
            raise UsageError(
                f"the label {label[:60]!r} has only one distinct message, so it cannot be in both "
                "the training and the test set: add more, or pass a test corpus"
            )
    shuffled = list(group_labels)
    Random(seed).shuffle(shuffled)
    shuffled.sort(key=group_labels.__getitem__)
    fold_indices = {group: rank % folds for rank, group in enumerate(shuffled)}
    return [fold_indices[group] for group in groups]


def shuffle_stratified(labels: Sequence[str], seed: int) -> list[int]:
    """The indices of `labels`, in an order whose every prefix is a stratified sample.

    It starts with one message of each label.
    """
    indices_by_label: defaultdict[str, list[int]] = defaultdict(list)
    for index in Random(seed).sample(range(len(labels)), len(labels)):
        indices_by_label[labels[index]].append(index)
    quantiles = {
        index: rank / len(indices)
        for indices in indices_by_label.values()
        for rank, index in enumerate(indices)
    }
    return sorted(quantiles, key=quantiles.__getitem__)
