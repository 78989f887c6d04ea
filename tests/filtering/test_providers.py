"""Dovecot, patched on the client's side to behave as hosted providers are reported to."""

import imaplib
import socket

import pytest
from imapclient import IMAPClient
from mail_server import ASCII_PASSWORD

from naivebayes.filtering import imap


@pytest.fixture
def sync(cli, account):
    return lambda *args, **options: cli("sync", account.location, "--workers", 1, *args, **options)


@pytest.fixture
def wrap(monkeypatch):
    """Replace a method of IMAPClient with `wrapper(original, client, ...)`."""

    def wrap_method(name, wrapper):
        original = getattr(IMAPClient, name)
        monkeypatch.setattr(IMAPClient, name, lambda *a, **k: wrapper(original, *a, **k))

    return wrap_method


def test_a_mailbox_that_cannot_be_selected_is_named_and_skipped(account, fill, sync, mail, wrap):
    fill(account)
    account.add("Broken", mail.make_ham())
    account.add("INBOX", mail.make_spam())
    wrap("select_folder", lambda f, c, name, *a, **k: f(c, name.replace("Broken", "None"), *a, **k))
    result = sync()
    assert "Broken cannot be read" in result.stderr
    assert "1 moved" in result.stdout


def test_a_message_that_cannot_be_fetched_is_named_and_retried(account, fill, sync, mail):
    fill(account, 5)
    account.add("Work", mail.make_ham())
    account.add("Work", mail.make_ham())
    file = min((account.maildir / ".Work").glob("[cn]*/*"))
    file.chmod(0)  # Dovecot disconnects when it cannot read a message
    result = sync()
    assert "skipped 'Work/" in result.stderr
    assert "holds 6 ham, 5 spam" in result.stdout
    file.chmod(0o600)
    assert "holds 7 ham, 5 spam" in sync().stdout


def test_a_lost_connection_loses_no_progress(account, fill, sync, wrap, monkeypatch):
    fill(account, 15)
    monkeypatch.setattr(imap, "MAX_FETCH_COUNT", 5)
    monkeypatch.setattr(imap, "MAX_CONNECTION_COUNT", 1)

    def fetch(original, client, uids, items):
        client.fetch_count = getattr(client, "fetch_count", 0) + 1
        if client.fetch_count > 4:
            client.socket().shutdown(socket.SHUT_RDWR)
        return original(client, uids, items)

    wrap("fetch", fetch)
    assert "failed in Junk" in sync(code=1).stderr
    assert "failed in INBOX" in sync(code=1).stderr
    assert "10 learned, 0 relabelled, 0 deferred, 0 moved to Junk" in sync().stdout


def test_gmail_files_mail_by_removing_it_from_the_inbox(account, fill, sync, mail, get_label):
    fill(account)
    archived, labelled, spam = mail.make_ham(), mail.make_spam(), mail.make_spam()
    account.add("Everything", archived)
    unlearned = {mailbox: mail.make_ham() for mailbox in ("Sent", "Drafts", "Trash")}
    for mailbox, content in unlearned.items():
        account.add(mailbox, content)
        account.add("Everything", content)
    sync()
    assert get_label(archived) == "ham"
    assert not any(map(get_label, unlearned.values()))

    for mailbox in "INBOX", "Everything", "Important":
        account.add(mailbox, labelled, "S")
        account.add(mailbox, spam)
    assert "1 moved" in sync().stdout
    for mailbox in "Everything", "Important":
        account.delete(mailbox, spam)
    sync()
    assert (get_label(labelled), get_label(spam)) == (None, "spam")

    account.delete("INBOX", labelled)
    account.move(spam, "Junk", "Everything")
    sync()
    assert (get_label(labelled), get_label(spam)) == ("ham", "ham")


def test_yahoo_limits_the_messages_in_a_command(account, fill, sync, wrap):
    fill(account, 7)
    wrap("capabilities", lambda original, client: (*original(client), b"MESSAGELIMIT=3"))
    wrap("search", lambda original, client, criteria: original(client, criteria)[-3:])
    wrap("fetch", lambda original, client, uids, items: original(client, uids[-3:], items))
    assert "holds 7 ham, 7 spam" in sync().stdout


def test_icloud_rejects_plain_and_netease_requires_id(cli, account, mail, wrap, monkeypatch):
    def refuse(*args, **options):
        raise imaplib.IMAP4.error("refused")

    account.add("Junk", mail.make_spam())
    identified = []
    wrap("plain_login", refuse)
    wrap("id_", lambda original, *args: identified.append(original(*args)))
    wrap("select_folder", lambda original, *a, **k: (original if identified else refuse)(*a, **k))
    monkeypatch.setenv("NAIVEBAYES_IMAP_PASSWORD", ASCII_PASSWORD)
    assert "1 learned" in cli("sync", account.location.replace(".org", ".net")).stdout
