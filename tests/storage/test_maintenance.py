from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from snapshots import get_counts, take_snapshot

from naivebayes import Message, Predictor
from naivebayes.storage.learning import Changes

EXAMPLES = [(Message(body=f"w{n % 3} u{n}"), "ab"[n % 2]) for n in range(8)]
subsets = st.lists(st.sampled_from(EXAMPLES))


@given(subsets, subsets)
def test_merge_is_the_union(first, second):
    merged = Predictor.from_corpus(first)
    merged.merge(Predictor.from_corpus(second))
    assert get_counts(merged) == get_counts(Predictor.from_corpus(first + second))


def test_merge_reports_a_conflict_and_keeps_the_first_label(caplog):
    merged = Predictor.from_corpus(EXAMPLES[:2])
    other = Predictor.from_corpus([(EXAMPLES[0][0], "b"), *EXAMPLES[1:3]])
    assert merged.merge(other) == Changes(new=1, known=1, disputed=1)
    assert "conflicting labels" in caplog.text
    assert get_counts(merged) == get_counts(Predictor.from_corpus(EXAMPLES[:3]))


def test_forget_after_prune_subtracts_only_that_messages_counts():
    first, second = Message(body="rare common"), Message(body="rare again")
    predictor = Predictor.from_corpus([(first, "spam"), (Message(body="common"), "spam")])
    predictor.prune()
    assert predictor.get_token_statistics("rare")["body"].counts == {"spam": 0}
    predictor.learn(second, "spam")
    predictor.forget(first)
    for word in "rare", "common":
        assert predictor.get_token_statistics(word)["body"].counts == {"spam": 1}


@pytest.mark.parametrize("is_in_file", [False, True])
def test_a_failed_merge_is_rolled_back(is_in_file, model, monkeypatch):
    merged = Predictor.open(model, create=True) if is_in_file else Predictor()
    merged.learn_many(EXAMPLES[:4])
    before, verdict = take_snapshot(merged), merged.classify(EXAMPLES[0][0])
    first, second = Predictor.from_corpus(EXAMPLES[4:6]), Predictor.from_corpus(EXAMPLES[6:])
    monkeypatch.setattr(second.model, "get_records", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        merged.merge(first, second)
    assert (take_snapshot(merged), merged.classify(EXAMPLES[0][0])) == (before, verdict)
