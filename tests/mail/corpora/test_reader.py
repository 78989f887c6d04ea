import gzip
import io
import random
import sys
from functools import partial

import pytest
from builders import get_labels_by_subject, get_subjects, make_mail, make_mbox, make_tar, make_zip

from naivebayes.errors import EmptySourceError, SourceError, UsageError
from naivebayes.mail import normalize_label, read_corpus, read_labelled, read_source

HAM, SPAM = make_mail("h"), make_mail("s")
LAYOUTS = {
    "directories": {"Ham/1": HAM, "SPAM/2026/1": SPAM},
    "wrapped": {"a/b/ham/1": HAM, "a/b/spam/1": SPAM, "a/b/Summary.txt": b"2", "__MACOSX/a": b""},
    "wrapper named like a label": {"spam/ham/1": HAM, "spam/spam/1": SPAM},
    "mailboxes": {"ham": make_mbox(HAM), "spam.mbox.gz": gzip.compress(make_mbox(SPAM))},
    "archives": {"x/ham.zip": make_zip({"1": HAM}), "x/spam.tar.gz": make_tar({"spam/1": SPAM})},
    "maildirs": {"ham/cur/1": HAM, "ham/tmp/2": make_mail("t"), "spam/new/1": SPAM},
    "notes and hidden directories": {
        "ham/1": HAM,
        "spam/1": SPAM,
        "notes": b"hi",
        ".old/1": make_mail("x"),
    },
}


@pytest.mark.parametrize("compress", [None, make_zip, make_tar])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_one_source_per_label(layout, compress, tree):
    corpus = tree({"a": compress(LAYOUTS[layout])}) / "a" if compress else tree(LAYOUTS[layout])
    assert get_labels_by_subject(read_corpus(corpus)) == {"h": "ham", "s": "spam"}


@pytest.mark.parametrize(
    ("files", "labels"),
    [
        (
            {"rec.autos/1": HAM, "sci.space": make_mbox(SPAM, SPAM)},
            {"h": "rec.autos", "s": "sci.space"},
        ),
        ({"spam/a/1": HAM, "spam/b/1": SPAM}, {"h": "spam", "s": "spam"}),
        ({"outer/work/1": HAM, "outer/work/2": SPAM}, {"h": "work", "s": "work"}),
        ({"spam/part1/1": SPAM, "ham/part1/1": HAM}, {"h": "ham", "s": "spam"}),
        ({"class1/1": HAM, "class2/1": SPAM}, {"h": "class1", "s": "class2"}),
        ({"work/1": HAM}, {"h": "work"}),
    ],
)
def test_other_labels(files, labels, tree):
    assert get_labels_by_subject(read_corpus(tree(files))) == labels


@pytest.mark.parametrize(
    ("files", "expected_error"),
    [
        ({"train/ham/1": HAM, "test/ham/1": HAM}, "not labels: name .*train"),
        ({"a.zip": make_zip({"train/ham/1": HAM, "test/ham/1": HAM})}, "unpack it"),
        ({"1.eml": HAM, "2.eml": SPAM}, "no labels: .*`spam`"),
        ({"cur/1": HAM, "new/2": SPAM}, "one Maildir"),
        ({"cur/1": HAM, "cur/2": SPAM}, "one Maildir"),
        ({"box": make_mbox(HAM, SPAM)}, "no labels: .*`spam`"),
        ({"1.eml": HAM}, "no labels: .*`spam`"),
        ({"a.xlsx": make_zip({"[Content_Types].xml": b""})}, "as CSV"),
        ({"part1/spmsga1.txt": SPAM, "part2/3-1msg1.txt": HAM}, "parts such as 'part1'"),
        ({"bare/part1/1": HAM, "lemm/part1/1": HAM}, "parts such as 'part1'"),
        ({"a/ham/1": HAM, "a/spam/1": SPAM, "b/ham/1": HAM}, "'a' contains spam/ and ham/"),
        ({}, "no mail found"),
    ],
)
def test_invalid_corpus(files, expected_error, tree):
    with pytest.raises(SourceError, match=expected_error):
        list(read_corpus(tree(files)))


def test_junk_directories_are_never_ham(tree):
    junk = [".Junk/cur/1", ".INBOX.Spam/new/1", ".Trash.Old/cur/1", "Junk", "Junk.mbox/1.emlx"]
    expected = ["cur/1", ".Work/cur/1", ".Spam reports/cur/1", "about.spam.txt"]
    root = tree({name: make_mail(name) for name in junk + expected})
    assert set(get_labels_by_subject(read_labelled(root, "ham"))) == set(expected)
    assert get_labels_by_subject(read_labelled(root / ".Junk", "spam")) == {".Junk/cur/1": "spam"}


def test_normalize_label():
    assert normalize_label(" SPAM ") == "spam"
    with pytest.raises(UsageError):
        normalize_label(" ")


ROLE_MAILBOXES = [
    *("INBOX.Junk", "[Gmail].Spam", ".Bulk Mail", ".Junk-E-Mail", "Courrier ind&AOk-sirable"),
    *(".Sent", "Sent Items", ".Drafts", ".INBOX.Papierkorb"),
]


@pytest.mark.parametrize("name", ROLE_MAILBOXES)
def test_mailbox_roles_are_omitted_below_a_ham_source(name, tree):
    files = {"cur/1": HAM, f"{name}/cur/1": SPAM, f"a/{name.lstrip('.')}": make_mbox(SPAM, SPAM)}
    root = tree(files | {f"b/{name.lstrip('.')}": make_mbox(SPAM)})
    assert get_labels_by_subject(read_labelled(root, "ham")) == {"h": "ham"}
    assert get_labels_by_subject(read_labelled(root / name, "ham")) == {"s": "ham"}


def test_a_file_name_in_a_maildir_has_no_role(tree):
    root = tree({"cur/1700000000.M1.spam.example.org:2,S": HAM, "sent.1.eml": make_mbox(SPAM)})
    assert get_labels_by_subject(read_labelled(root, "ham")) == {"h": "ham", "s": "ham"}


def test_real_mail_is_omitted_below_a_spam_source(tree):
    omitted = ["Posteingang/cur/1", "INBOX.Work/cur/1", "ham/1", "Sent/1"]
    expected = ["INBOX.Junk/cur/1", "2026/1"]
    root = tree({name: make_mail(name) for name in omitted + expected})
    assert set(get_labels_by_subject(read_labelled(root, "spam"))) == set(expected)


@pytest.mark.parametrize("inbox", ["cur/1", "INBOX/cur/1", "Inbox"])
def test_only_junk_is_spam_in_a_whole_account(inbox, tree):
    root = tree({inbox: HAM, ".Work/cur/1": HAM, ".Junk/cur/1": SPAM})
    assert get_labels_by_subject(read_labelled(root, "spam")) == {"s": "spam"}
    assert get_labels_by_subject(read_labelled(root / ".Work", "spam")) == {"h": "spam"}


def test_excluded_paths(tree, monkeypatch):
    root = tree({"cur/1": HAM, ".Bad/cur/1": SPAM, "a.eml": SPAM, "box": make_mbox(HAM, SPAM)})
    (root / "alias").symlink_to(".Bad")
    monkeypatch.chdir(root)
    exclude = [".Bad/", root / "a.eml", "box#2", "-", root.parent]
    pairs = read_labelled(root, "ham", exclude=exclude)
    assert get_subjects(entry for entry, _ in pairs) == ["h", "h"]


@pytest.mark.parametrize("name", ["Junk", "Junk.mbox", ".Junk", ".Deleted"])
def test_an_emptied_mailbox_raises_empty_source_error(name, tree):
    files = {"Junk": b"", "Junk.mbox": b"\n", ".Junk/dovecot-uidlist": b"3"}
    root = tree(files | {".Deleted/cur/1700000000.host:2,ST": SPAM})
    with pytest.raises(EmptySourceError):
        list(read_labelled(root / name, "spam"))


@pytest.mark.parametrize("name", ["absent", "box#3", "a.bin"])
def test_a_missing_or_binary_source_is_not_empty(name, tree):
    root = tree({"box": make_mbox(HAM, SPAM), "a.bin": b"\1\0\2"})
    with pytest.raises(SourceError) as error:
        list(read_labelled(root / name, "spam"))
    assert not isinstance(error.value, EmptySourceError)


def test_binary_data_is_never_learned(tree, skipped):
    noise = random.Random(0).randbytes(2000).replace(b"\0", b"x")
    japanese = "こんにちは、世界。a".encode("iso-2022-jp") * 50
    root = tree({"a.eml": noise, "b": noise, "c.eml": b"\0\1", "d": japanese})
    assert [entry.content for entry, _ in read_labelled(root, "spam")] == [japanese]
    assert skipped() == ["not mail"] * 3


@pytest.mark.parametrize(
    "listing",
    [
        "{root}/a b\n",
        "{root}/a b\r\n{root}/a b\r\n",
        "{root}/a b\0{root}/a b\0",
        "first offer.eml\nsecond offer.eml\n",
        "".join(f"cur/170000000{number}.host:2,S\n" for number in range(5)),
    ],
)
def test_a_list_of_file_names_is_refused(listing, tree, monkeypatch):
    content = listing.format(root=tree({"a b": SPAM})).encode()
    for read in partial(read_labelled, label="spam"), read_source:
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
        with pytest.raises(SourceError, match="list of file names"):
            list(read("-"))


@pytest.mark.parametrize("text", [b"Win now\n", b"Hi.\nThanks.\n", b"http://a.example/1\n" * 2])
def test_short_text_is_no_list_of_file_names(text):
    assert [entry.content for entry, _ in read_labelled(io.BytesIO(text), "spam")] == [text]
