import gzip

import pytest
from builders import get_labels_by_subject, make_mail, make_mbox, make_zip

from naivebayes.mail import read_corpus, read_labelled

GMAIL = {
    "inbox": "Inbox,Opened",
    "own label": '"Not,Spam,Really",Spam reports',
    "spam": "Unread,\n Spam",
    "encoded spam": "=?UTF-8?Q?Spam,Ge=C3=B6ffnet?=",
    **{name: name for name in ("Sent", "Drafts", "Chat", "Trash")},
}
TAKEOUT = make_mbox(
    make_mail("archived", extra="X-GM-THRID: 1\n"),
    *(make_mail(name, extra=f"X-Gmail-Labels: {labels}\n") for name, labels in GMAIL.items()),
).replace(b"\n", b"\r\n")
TAKEOUT_HAM = dict.fromkeys(["archived", "inbox", "own label"], "ham")
TAKEOUT_FILES = {
    "Takeout/Mail/All mail Including Spam and Trash.mbox": TAKEOUT,
    "Takeout/Mail/User Settings/Filters.json": b"{}",
    "Takeout/archive_browser.html": b"<html>",
}


@pytest.mark.parametrize("name", ["box", "box.gz", "a.zip", "Takeout", "Takeout/Mail"])
def test_takeout(name, tree, skipped):
    archives = {"box": TAKEOUT, "box.gz": gzip.compress(TAKEOUT), "a.zip": make_zip(TAKEOUT_FILES)}
    source = tree(archives | TAKEOUT_FILES) / name
    assert get_labels_by_subject(read_corpus(source)) == TAKEOUT_HAM | {
        "spam": "spam",
        "encoded spam": "spam",
    }
    assert skipped().count("sent, draft, chat or trash in Gmail") == 4
    assert get_labels_by_subject(read_labelled(source, "Ham")) == TAKEOUT_HAM


def test_a_takeout_without_spam_gets_a_warning(tree, caplog):
    list(read_corpus(tree({"box": make_mbox(make_mail("a", extra="X-Gmail-Labels: Inbox\n"))})))
    assert "has the label Spam" in caplog.text


def make_export(labels_by_subject):
    return make_mbox(
        *(
            make_mail(subject, extra=f"X-GM-THRID: 1\nX-Gmail-Labels: {labels}\n")
            for subject, labels in labels_by_subject.items()
        )
    )


@pytest.mark.parametrize(
    "labels",
    [
        ("Posteingang,Geöffnet", "Spam", "Gesendet", "Papierkorb,Ungelesen", "Entwürfe"),
        (
            "Boîte de réception",
            "Spam",
            "=?UTF-8?Q?Messages_envoy=C3=A9s?=",
            "Corbeille",
            "Brouillons",
        ),
        ("Входящие", "Спам", "Отправленные", "Корзина", "Черновики"),
        ("受信トレイ", "迷惑メール", "送信済みメール", "ゴミ箱", "下書き"),
    ],
)
@pytest.mark.parametrize("directory", ["Takeout 2", "Google export"])
def test_translated_takeout_in_any_directory(labels, directory, tree):
    export = make_export(dict(zip("hsabc", labels, strict=True)))
    files = {"Gmail/Alle E-Mails.mbox": export, "Drive/notes.txt": b"x", "index.html": b"<p>"}
    root = tree(files, directory)
    assert get_labels_by_subject(read_corpus(root)) == {"h": "ham", "s": "spam"}
    for source in root, root / "Gmail" / "Alle E-Mails.mbox":
        assert get_labels_by_subject(read_labelled(source, "spam")) == {"s": "spam"}
    assert get_labels_by_subject(read_labelled(root / "Gmail", "ham")) == {"h": "ham"}


def test_an_export_with_one_mailbox_for_each_label(tree):
    files = {"Inbox.mbox": make_export({"h": "Inbox"}), "Spam.mbox": make_export({"s": "Spam"})}
    assert get_labels_by_subject(read_corpus(tree(files))) == {"h": "ham", "s": "spam"}


@pytest.mark.parametrize(("first", "second"), [("ham", "spam"), ("work", "family")])
def test_exports_that_the_user_arranged_by_label(first, second, tree):
    files = {f"{label}.mbox": make_export({label: "Inbox"}) for label in (first, second)}
    assert get_labels_by_subject(read_corpus(tree(files))) == {first: first, second: second}


@pytest.mark.parametrize("name", ["Phishing.mbox", ".Junk", "all.mbox#1"])
def test_the_users_filing_overrides_gmail(name, tree):
    export = make_export({"a": "Inbox,Phishing", "b": "Inbox"})
    files = {"Phishing.mbox": export, "all.mbox": export}
    root = tree(files | {".Junk/cur/1": make_mail("a", extra="X-Gmail-Labels: Inbox\n")})
    assert get_labels_by_subject(read_labelled(f"{root}/{name}", "spam")) == {"a": "spam"}


@pytest.mark.parametrize("path", ["Takeout/Mail/All.mbox", "All.mbox"])
def test_an_export_does_not_hide_the_mail_beside_it(path, tree):
    root = tree({path: make_export({"a": "Inbox", "s": "Spam"}), "cur/1": make_mail("b")})
    assert get_labels_by_subject(read_labelled(root, "ham")) == {"a": "ham", "b": "ham"}


@pytest.mark.parametrize("name", ["", "Mail/All.mbox"])
def test_a_takeout_in_an_unknown_language_is_refused_and_nothing_is_learned(cli, tree, model, name):
    export = make_export({"a": "Kikasha,Imefunguliwa", "b": "Zilizotumwa", "c": "Spam"})
    result = cli("train", tree({"Mail/All.mbox": export}) / name, code=1)
    assert "Gmail set to English" in result.stderr
    assert not model.exists()
