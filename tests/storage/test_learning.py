import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from snapshots import get_counts, recount_records

from naivebayes import Message, NaiveBayesError, Predictor, Tokenizer, parse_message
from naivebayes.mail import Entry
from naivebayes.storage.learning import Changes

MAIL = b"From: a@example.org\nSubject: Offer\n\nwin cash\n"
WITH_ATTACHMENT = (
    b"Subject: Scan\nContent-Type: multipart/mixed; boundary=b\n\n--b\n\nSee it\n"
    b"--b\nContent-Type: image/png\n\n%b\n--b--\n"
)


@pytest.mark.parametrize("template", [MAIL + b"word " * 2000 + b"%b", WITH_ATTACHMENT], ids=len)
def test_messages_with_equal_tokens_are_still_two_messages(template):
    predictor = Predictor()
    assert predictor.learn(template % b"one", "ham") == Changes(new=1)
    assert predictor.learn(template % b"two", "spam") == Changes(new=1)
    assert predictor.model.messages == {"ham": 1, "spam": 1}


@pytest.mark.parametrize("field", [b"Received: by b.example", b"Keywords: todo", b"X-Priority: 1"])
def test_a_field_added_in_transit_leaves_a_message_known(field):
    predictor = Predictor.from_corpus([(MAIL, "spam")])
    assert predictor.learn(field + b"\n" + MAIL, "spam") == Changes(known=1)
    assert predictor.forget(field + b"\n" + MAIL)
    assert get_counts(predictor) == get_counts(Predictor())


def test_a_known_message_is_not_parsed(monkeypatch):
    predictor = Predictor.from_corpus([(MAIL, "spam")])
    monkeypatch.delattr("naivebayes.storage.batches.as_message")
    assert predictor.learn_many([(MAIL, "ham")]) == Changes(moved=1)


def test_an_error_part_way_learns_nothing():
    predictor = Predictor()
    with pytest.raises(NaiveBayesError):
        predictor.learn_many([(MAIL, "spam"), ("no such file", "ham")])
    assert get_counts(predictor) == get_counts(Predictor())


def test_binary_data_is_refused_but_utf_16_is_learned():
    with pytest.raises(NaiveBayesError, match="binary"):
        Predictor().learn(bytes(range(256)), "spam")
    assert Predictor().learn(MAIL.decode().encode("utf-16"), "spam") == Changes(new=1)


def test_a_spam_directory_inside_the_ham_directory_is_not_ham(tmp_path):
    (tmp_path / "unwanted").mkdir()
    (tmp_path / "unwanted/1.eml").write_bytes(MAIL)
    (tmp_path / "2.eml").write_bytes(MAIL + b"or not")
    assert Predictor(tmp_path / "unwanted", tmp_path).model.messages == {"ham": 1, "spam": 1}


def test_a_correction_holds_until_the_message_moves():
    predictor = Predictor()

    def learn_from_mailbox(label):
        predictor.learn_many([(Entry("mailbox/1", MAIL), label)])
        return min(predictor.model.messages)

    assert learn_from_mailbox("spam") == "spam"
    predictor.learn(MAIL, "ham")
    labels = [learn_from_mailbox(label) for label in ("spam", "spam", "ham", "spam")]
    assert labels == ["ham", "ham", "ham", "spam"]


def test_classic_counts_every_copy_once():
    copies = [(Entry(f"spam/{n}", MAIL), "spam") for n in (1, 2, 3, 3)]
    predictor = Predictor(recipe="classic")
    assert predictor.learn_many(copies) == Changes(new=3, known=1)
    assert predictor.learn_many(copies) == Changes(known=4)
    assert predictor.get_token_statistics("win")["body"].counts == {"spam": 3}
    predictor.forget(MAIL)
    assert get_counts(predictor) == get_counts(Predictor(recipe="classic"))


@pytest.mark.slow
def test_classic_equals_a_direct_count_and_gets_the_published_result(corpora):
    course, tokenizer = corpora / "course", Tokenizer(strip_html=False)  # the parser strips it
    predictor = Predictor(course / "train/spam", course / "train/ham", recipe="classic")
    body = predictor.model.get_classifiers()["body"]
    for label, minimum in ("ham", 198), ("spam", 187):
        files, expected = list((course / "train" / label).iterdir()), Counter()
        for file in files:
            expected.update(tokenizer(parse_message(file.read_bytes()).body))
        assert (body.messages[label], body.counts[label]) == (len(files), expected)
        verdicts = predictor.classify_many(course / "test" / label)
        assert sum(verdict.label == label for verdict in verdicts) >= minimum


def test_threads_can_share_a_predictor():
    examples = [(Message(body=f"w{n % 9} u{n} v{n // 2}"), "ab"[n % 2]) for n in range(300)]
    predictor, interval = Predictor.from_corpus(examples[:2]), sys.getswitchinterval()

    def learn_and_classify(example):
        predictor.learn(*example)
        predictor.classify(example[0])

    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(learn_and_classify, examples))
    finally:
        sys.setswitchinterval(interval)
    assert get_counts(predictor) == get_counts(Predictor.from_corpus(examples))
    assert get_counts(predictor) == recount_records(predictor)
