"""What `sync` and the nightly `train` learn as ham."""

import time

import pytest

from naivebayes import Predictor

MONTH = 30 * 24 * 3600


@pytest.fixture(params=["sync", "train"])
def run(request, cli, maildir):
    maildir.create("Junk")
    arguments = {
        "sync": [maildir.root],
        "train": ["--spam", maildir.get_path("Junk"), "--ham", maildir.root],
    }
    return lambda: cli(request.param, *arguments[request.param], "--workers", 1)


@pytest.fixture
def first_run(maildir, fill, run):
    fill(maildir)
    run()


@pytest.fixture
def add_spam(maildir, mail):
    def add_spam(mailbox, count, *details):
        contents = [mail.make_spam() for _ in range(count)]
        for content in contents:
            maildir.add(mailbox, content, *details)
        return contents

    return add_spam


def test_old_spam_in_the_backlog_is_not_ham(maildir, fill, run, add_spam):
    fill(maildir)
    add_spam("INBOX", 30, "", time.time() - MONTH)
    assert "30 deferred" in (output := run().stdout)
    assert "holds 60 ham, 60 spam" in output


def test_a_backlog_is_audited_once_there_is_enough_spam(maildir, fill, run, add_spam, get_label):
    spam = add_spam("INBOX", 5, "S")
    run()
    fill(maildir)
    run()
    assert not any(map(get_label, spam))


def test_neither_reading_nor_time_makes_ham(first_run, run, add_spam, get_label, monkeypatch):
    spam, start = add_spam("INBOX", 3, "S"), time.time()
    for month in range(4):
        monkeypatch.setattr(time, "time", lambda month=month: start + month * MONTH)
        assert "3 deferred" in run().stdout
    assert not any(map(get_label, spam))


@pytest.mark.parametrize(
    ("flags", "expected"), [("RS", "ham"), ("F", "ham"), ("n", "ham"), ("j", "spam"), ("jn", None)]
)
def test_a_mark_labels_deferred_mail(maildir, first_run, run, add_spam, get_label, flags, expected):
    [content] = add_spam("INBOX", 1, "S")
    run()
    maildir.set_flags("INBOX", content, flags)
    run()
    assert get_label(content) == expected


def test_a_keyword_corrects_learned_mail(maildir, first_run, run, get_label):
    (ham, _), (spam, _) = maildir.read("INBOX")[0], maildir.read("Junk")[0]
    maildir.set_flags("INBOX", ham, "Sj")
    maildir.set_flags("Junk", spam, "n")
    for _ in range(2):
        run()
        assert (get_label(ham), get_label(spam)) == ("spam", None)


@pytest.mark.parametrize(
    ("destination", "expected"), [("Trash", None), ("Work", "ham"), ("Junk", "spam")]
)
def test_filing_labels_deferred_mail(
    maildir, first_run, run, add_spam, get_label, destination, expected
):
    [content] = add_spam("INBOX", 1, "S")
    run()
    maildir.move(content, "INBOX", destination)
    run()
    assert get_label(content) == expected


@pytest.mark.parametrize("destination", ["INBOX", "Work"])
def test_a_rescue_relabels(maildir, first_run, run, get_label, destination):
    content, _ = maildir.read("Junk")[0]
    maildir.move(content, "Junk", destination)
    for _ in range(2):
        run()
        assert get_label(content) == "ham"


def test_a_mailbox_of_spam_is_not_ham_at_the_first_run(maildir, fill, run, add_spam):
    fill(maildir)
    add_spam("Held", 40)
    assert "Held' is mostly spam" in (result := run()).stderr
    assert "holds 60 ham, 60 spam" in result.stdout
    assert "40 ham from" not in result.stdout
    assert "holds 60 ham, 60 spam" in run().stdout


def test_a_mailbox_that_fills_with_spam_slowly_is_not_ham(first_run, run, add_spam, get_label):
    spam = []
    for _ in range(4):
        spam += add_spam("Held", 2)
        run()
    assert not any(map(get_label, spam))


def test_a_mailbox_is_learned_once_its_spam_is_a_minority(maildir, first_run, run, add_spam, mail):
    add_spam("Held", 5)
    run()
    for _ in range(20):
        maildir.add("Held", mail.make_ham())
    run()
    assert "holds 85 ham" in run().stdout


def test_renaming_junk_relabels_nothing(maildir, first_run, run):
    maildir.rename("Junk", "Old")
    maildir.create("Junk")
    for _ in range(2):
        assert "holds 60 ham, 60 spam" in run().stdout


def test_pruned_mail_is_learned_again(first_run, run, add_spam, model):
    add_spam("INBOX", 3, "S")
    run()
    Predictor.open(model).prune(older_than=0)
    assert "holds 60 ham, 60 spam" in run().stdout


def test_the_placeholders_of_exchange_are_not_learned(maildir, first_run, run, mail, get_label):
    expected = dict.fromkeys(["Calendar", "Calendar.Birthdays", "Kontakte"]) | {"Work.Tasks": "ham"}
    contents = {mailbox: mail.make_ham() for mailbox in expected}
    for mailbox, content in contents.items():
        maildir.add(mailbox, content)
    run()
    assert {mailbox: get_label(content) for mailbox, content in contents.items()} == expected


def test_writing_to_a_sender_vouches_for_deferred_mail(maildir, first_run, run, mail, get_label):
    maildir.add("INBOX", content := mail.make_spam().replace(b"sender@", b"ann@"), "S")
    run()
    maildir.add("Sent", b"From: me@example.org\nTo: ann@prize.example\n\nhi\n")
    run()
    assert get_label(content) == "ham"
