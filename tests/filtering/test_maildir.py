import gzip
import time
from compression import zstd
from email.utils import formatdate

import pytest
from mail_server import MaildirAccount as MaildirBuilder

from naivebayes.filtering.account import AccountError, MailboxError
from naivebayes.filtering.maildir import MaildirAccount


def move_only_message(account):
    [key] = account.list_messages("INBOX")
    return account.move(key, "Junk", account.prepare_move(key, "Junk"))


@pytest.mark.parametrize("root_is_maildir", [False, True])
def test_the_inbox_may_be_a_subdirectory(tmp_path, root_is_maildir):
    if root_is_maildir:
        MaildirBuilder(tmp_path)
    for name in "Inbox", "[Gmail]/Spam", "[Gmail]/All Mail":
        MaildirBuilder(tmp_path / name).add("INBOX", b"text")
    account = MaildirAccount(tmp_path)
    roles = {"INBOX": "inbox", "[Gmail]/Spam": "junk", "[Gmail]/All Mail": "all"}
    assert roles.items() <= account.list_mailboxes().items()
    assert len(account.list_messages("INBOX")) == 1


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
    with pytest.raises(MailboxError, match="same name"):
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
    assert "holds 60 ham, 61 spam" in result.stdout
    assert (spam, "a") in maildir.read("INBOX")


def test_an_interrupted_move_is_not_repeated_once_the_user_has_undone_it(maildir):
    maildir.create("Junk")
    file = maildir.add("INBOX", b"text")
    account = MaildirAccount(maildir.root)
    [key] = account.list_messages("INBOX")
    checkpoint = account.prepare_move(key, "Junk")
    assert account.move(key, "Junk", checkpoint)
    time.sleep(0.02)  # longer than the resolution of ctime
    maildir.move(b"text", "Junk", "INBOX")
    assert not MaildirAccount(maildir.root).move(key, "Junk", checkpoint)
    assert file.exists()


def test_compressed_files_are_read(cli, maildir, mail, get_label):
    contents = mail.make_spam(), mail.make_spam()
    maildir.add("Junk", gzip.compress(contents[0]))
    maildir.add("Junk", zstd.compress(contents[1]))
    maildir.add("Junk", gzip.compress(mail.make_spam())[:40])
    assert "skipped 'Junk/" in cli("sync", maildir.root).stderr
    assert list(map(get_label, contents)) == ["spam", "spam"]


def test_a_first_run_dates_the_files_of_mbsync_by_their_header(cli, maildir, fill, mail):
    fill(maildir)
    old, new = formatdate(time.time() - 3e7), formatdate()
    headers = f"Date: {old}", f"Received: by x; {old}\nDate: {new}", f"Received: by x; {new}"
    for uid, header in enumerate(headers):
        file = maildir.root / f"new/{int(time.time())}.1.host,U={uid}"
        file.write_bytes(f"{header}\n".encode() + mail.make_spam())
    assert "1 moved" in cli("sync", maildir.root).stdout
    assert not file.exists()
