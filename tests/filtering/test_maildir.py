import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mail_server import MaildirAccount as MaildirBuilder

from naivebayes.filtering.account import AccountError, UnmovableError
from naivebayes.filtering.maildir import MaildirAccount, split_file_name


def move_only_message(account):
    [key] = account.list_keys("INBOX")
    return account.move(key, "Junk", account.prepare_move(key, "Junk"))


@given(st.text("1.,=SM_x"), st.sampled_from(":;!"), st.text("DFPRSTab"))
def test_a_file_name_splits_into_its_key_and_flags(key, separator, flags):
    assert split_file_name(key) == (key, "")
    assert split_file_name(f"{key}{separator}2,{flags}") == (key, flags)


@pytest.mark.parametrize("root_is_maildir", [False, True])
def test_the_inbox_may_be_a_subdirectory(tmp_path, root_is_maildir):
    if root_is_maildir:
        MaildirBuilder(tmp_path)
    for name in "Inbox", "[Gmail]/Spam", "[Gmail]/All Mail":
        MaildirBuilder(tmp_path / name).add("INBOX", b"text")
    account = MaildirAccount(tmp_path)
    roles = {"INBOX": "inbox", "[Gmail]/Spam": "junk", "[Gmail]/All Mail": "all"}
    assert roles.items() <= account.list_mailboxes().items()
    assert len(account.list_keys("INBOX")) == 1


def test_a_directory_of_other_files_is_refused(tmp_path):
    with pytest.raises(AccountError, match="not a Maildir"):
        MaildirAccount(tmp_path)


def test_a_move_keeps_the_flags_and_drops_the_uid_of_mbsync(maildir):
    maildir.create("Junk")
    (maildir.root / "cur/1700000000.1.host,U=123:2,P").write_bytes(b"text")
    assert move_only_message(MaildirAccount(maildir.root))
    assert [file.name for file in maildir.list_files("Junk")] == ["1700000000.1.host:2,P"]


def test_a_move_never_overwrites_a_file(maildir):
    maildir.create("Junk")
    name = maildir.add("INBOX", b"new").name
    (maildir.root / ".Junk/new" / name).write_bytes(b"old")
    with pytest.raises(UnmovableError, match="same name"):
        move_only_message(MaildirAccount(maildir.root))
    assert (maildir.read("INBOX"), maildir.read("Junk")) == ([(b"new", "")], [(b"old", "")])


def test_a_move_never_changes_a_dovecot_keyword(cli, maildir, fill, mail):
    fill(maildir)
    maildir.add("INBOX", spam := mail.make_spam(), "a")
    maildir.add("INBOX", mail.make_spam(), "b")
    (maildir.root / "dovecot-keywords").write_text("0 Home\n1 Work\n")
    (maildir.root / ".Junk/dovecot-keywords").write_text("0 Old\n1 Work\n")
    result = cli("sync", maildir.root)
    assert "its keywords would change" in result.stderr
    assert "1 moved" in result.stdout
    result = cli("sync", maildir.root)
    assert not result.stderr
    assert "holds 200 ham, 200 spam" in result.stdout
    assert (spam, "a") in maildir.read("INBOX")


def test_an_interrupted_move_is_not_repeated_once_the_user_has_undone_it(maildir):
    maildir.create("Junk")
    file = maildir.add("INBOX", b"text")
    account = MaildirAccount(maildir.root)
    [key] = account.list_keys("INBOX")
    checkpoint = account.prepare_move(key, "Junk")
    assert account.move(key, "Junk", checkpoint)
    time.sleep(0.02)  # longer than the resolution of ctime
    maildir.move(b"text", "Junk", "INBOX")
    assert not MaildirAccount(maildir.root).move(key, "Junk", checkpoint)
    assert file.exists()
