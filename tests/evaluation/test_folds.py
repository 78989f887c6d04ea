from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from naivebayes.errors import UsageError
from naivebayes.evaluation.folds import group_duplicates, shuffle_stratified, split_stratified_folds


@given(st.lists(st.sets(st.integers(0, 15).map(lambda n: bytes([n])), min_size=1, max_size=2)))
def test_groups_are_the_connected_components_of_shared_keys(key_sets):
    components = []
    for keys in key_sets:
        overlapping = [component for component in components if component & keys]
        components = [c for c in components if c not in overlapping] + [keys.union(*overlapping)]
    expected = [min(next(c for c in components if c & keys)) for keys in key_sets]
    assert group_duplicates(key_sets) == expected


@given(st.lists(st.integers(0, 29)), st.integers(2, 6), st.integers())
def test_folds_are_seeded_and_stratified_and_keep_groups_together(repeats, fold_count, seed):
    numbers = [*range(30), *repeats]
    labels, groups = ["ham" if n % 3 else "spam" for n in numbers], [bytes([n]) for n in numbers]
    fold_indices = split_stratified_folds(labels, groups, fold_count, seed)
    assert fold_indices == split_stratified_folds(labels, groups, fold_count, seed)
    assert set(fold_indices) == set(range(fold_count))
    assert len(set(zip(groups, fold_indices, strict=True))) == 30
    for fold_index in range(fold_count):
        fold = [index for index, each in enumerate(fold_indices) if each == fold_index]
        spam_count = len({groups[index] for index in fold if labels[index] == "spam"})
        assert abs(spam_count - 10 / fold_count) < 1


def test_the_seed_changes_the_folds():
    labels, groups = ["ham", "spam"] * 10, [bytes([n]) for n in range(20)]
    assert split_stratified_folds(labels, groups, 5, 0) != split_stratified_folds(
        labels, groups, 5, 1
    )


def test_a_label_with_one_distinct_message_is_rejected():
    with pytest.raises(UsageError, match="'spam' has only one"):
        split_stratified_folds(["ham", "ham", "spam", "spam"], [b"a", b"b", b"c", b"c"], 2, 0)


@given(st.integers(1, 40), st.integers(1, 40), st.integers())
def test_every_prefix_of_the_shuffle_is_stratified(ham_count, spam_count, seed):
    labels = ["ham"] * ham_count + ["spam"] * spam_count
    order = shuffle_stratified(labels, seed)
    assert sorted(order) == list(range(len(labels)))
    for size in range(2, len(labels) + 1):
        counts = Counter(labels[index] for index in order[:size])
        assert len(counts) == 2
        assert abs(counts["spam"] - size * spam_count / len(labels)) <= 1
