"""The nightly `train --spam MAILDIR/.Junk --ham MAILDIR`, through the command line."""

import time

import pytest
from builders import make_mbox, make_zip

DAY = 24 * 3600


@pytest.fixture
def train(cli, maildir):
    arguments = "train", "--spam", maildir.get_path("Junk"), "--ham", maildir.root
    return lambda *options: cli(*arguments, *options).stdout


@pytest.fixture
def first_night(maildir, fill, train):
    fill(maildir)
    train()


@pytest.mark.parametrize("flags", ["", "S"])
@pytest.mark.parametrize("age", [0, 9000 * DAY])
def test_missed_spam_that_is_deleted_is_never_ham(maildir, first_night, train, mail, age, flags):
    missed = mail.make_spam()
    for content in missed, mail.make_ham():
        maildir.add("INBOX", content, flags, received_at=time.time() - age)
    for _ in range(2):
        output = train()
        assert "1 deferred" in output
        assert "holds 61 ham, 60 spam" in output
    maildir.move(missed, "INBOX", "Trash")
    assert "holds 61 ham, 60 spam" in train()


def test_replace_audits_the_backlog_too(maildir, fill, train, mail, model):
    fill(maildir)
    maildir.add("INBOX", mail.make_spam())
    assert "holds 60 ham" in train("--replace", "-m", model)
    assert "holds 60 ham" in train()


def test_only_an_inbox_defers(cli, maildir, first_night, train, mail, tmp_path):
    (tmp_path / "inbox").mkdir()
    for night in range(2):
        maildir.add("Work", mail.make_doubtful())
        (tmp_path / f"inbox/{night}.eml").write_bytes(mail.make_doubtful())
        (tmp_path / "ham.mbox").write_bytes(make_mbox(mail.make_doubtful(), mail.make_doubtful()))
        named = maildir.add("INBOX", mail.make_doubtful())
        output = train("--ham", tmp_path / "inbox", "--ham", tmp_path / "ham.mbox", "--ham", named)
        assert output.startswith("5 new")
        assert "deferred" not in output


def test_an_mbox_inbox_defers(cli, first_night, mail, tmp_path):
    inbox, messages = tmp_path / "Inbox", [mail.make_ham(), mail.make_ham()]
    inbox.write_bytes(make_mbox(*messages))
    cli("train", "--ham", inbox)
    inbox.write_bytes(make_mbox(*messages, mail.make_spam()))
    assert "1 deferred" in cli("train", "--ham", inbox).stdout


def test_an_emptied_junk_does_not_stop_the_run(cli, maildir, first_night, train, mail):
    for file in maildir.list_files("Junk"):
        file.unlink()
    maildir.add("INBOX", mail.make_ham())
    assert "holds 61 ham, 60 spam" in train()
    assert "no mail found" in cli("train", "--spam", maildir.get_path("Junk"), code=1).stderr


def test_a_correction_holds_until_the_message_moves(
    cli, maildir, first_night, train, mail, get_label
):
    file = maildir.add("Junk", ham := mail.make_ham())
    train()
    cli("train", "--ham", file)
    train()
    assert get_label(ham) == "ham"
    maildir.move(ham, "Junk", "INBOX")
    train()
    maildir.move(ham, "INBOX", "Junk")
    train()
    assert get_label(ham) == "spam"


def test_a_copy_in_junk_overrides_a_deleted_original(maildir, first_night, train, get_label):
    content, _ = maildir.read("INBOX")[0]
    maildir.add("Junk", content)
    maildir.set_flags("INBOX", content, "ST")
    assert "1 moved" in train()
    assert get_label(content) == "spam"


@pytest.mark.parametrize("kind", ["mbox", "emlx"])
def test_deleted_marks_count_in_other_formats(cli, mail, tmp_path, get_label, kind):
    moved, kept = mail.make_ham(), mail.make_ham()
    (tmp_path / "Junk").write_bytes(make_mbox(moved, mail.make_spam()))
    inbox = tmp_path / "INBOX.mbox"
    if kind == "mbox":
        inbox.write_bytes(make_mbox(b"X-Status: D\n" + moved, kept))
    else:
        inbox.mkdir()
        for flags, content in (2, moved), (1, kept):
            plist = b"<?xml?><plist><dict><key>flags</key><integer>%d</integer></dict></plist>"
            (inbox / f"{flags}.emlx").write_bytes(b"%d\n" % len(content) + content + plist % flags)
    cli("train", "--spam", tmp_path / "Junk", "--ham", inbox)
    assert (get_label(moved), get_label(kept)) == ("spam", "ham")


def test_junk_sent_and_spam_paths_are_left_out_of_ham(maildir, train, mail):
    names = "INBOX.Junk,[Gmail].Spam,Bulk Mail,Junk-E-Mail,Courrier ind&AOk-sirable,Sent,Drafts"
    for mailbox in [*names.split(","), "INBOX", "Work", "Work", "Junk", "Unwanted"]:
        maildir.add(mailbox, mail.make_ham())
    summary, *lines = train("--spam", maildir.get_path("Unwanted")).splitlines()
    assert summary.endswith("holds 3 ham, 2 spam.")
    expected = [
        (1, "spam", "Junk"),
        (1, "spam", "Unwanted"),
        (1, "ham", "INBOX"),
        (2, "ham", "Work"),
    ]
    assert {line.strip() for line in lines} == {
        f"{count} {label} from {maildir.get_path(mailbox)}" for count, label, mailbox in expected
    }


@pytest.mark.parametrize("name", ["Takeout", "Takeout 2", "takeout.zip"])
def test_a_german_takeout_is_labelled_by_its_headers(cli, mail, tmp_path, get_label, name):
    expected = {"Posteingang": "ham", "Spam": "spam", "Papierkorb": None, "Gesendet": None}
    contents = {
        label: f"X-GM-THRID: 1\nX-Gmail-Labels: {label},Ungelesen\n".encode() + mail.make_ham()
        for label in expected
    }
    source, export = tmp_path / name, "Gmail/Alle Nachrichten.mbox"
    if name.endswith(".zip"):
        source.write_bytes(make_zip({f"Takeout/{export}": make_mbox(*contents.values())}))
    else:
        (source / "Gmail").mkdir(parents=True)
        (source / export).write_bytes(make_mbox(*contents.values()))
    assert "holds 1 spam." in cli("train", "--spam", source).stdout
    cli("train", source)
    assert {label: get_label(content) for label, content in contents.items()} == expected


@pytest.mark.parametrize("separator", ["\n", "\r\n", "\0"])
def test_a_list_of_file_names_needs_files_from(cli, maildir, mail, model, separator):
    names = "".join(f"{maildir.add('Junk', mail.make_spam())}{separator}" for _ in range(3))
    assert "--files-from" in cli("train", "--spam", "-", stdin=names, code=1).stderr
    assert not model.exists()
    assert "holds 3 spam" in cli("train", "--spam", "-", "--files-from", stdin=names).stdout
