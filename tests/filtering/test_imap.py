"""What `sync` does only over IMAP: TLS, passwords, UIDs, and failures of the connection."""

import logging
import socket
import subprocess
import sys
import tracemalloc
from base64 import b64encode

import pytest
from imapclient import IMAPClient
from mail_server import ASCII_PASSWORD, PASSWORD

from naivebayes.filtering import imap


def get_error(cli, *args):
    [line] = cli("sync", *args, code=1).stderr.splitlines()
    return line


@pytest.mark.parametrize("scheme", ["imaps", "imap"])
def test_tls_verifies_the_certificate_and_the_host(cli, account, dovecot, monkeypatch, scheme):
    monkeypatch.setattr(imap, "is_loopback", lambda host: False)
    port = dovecot.tls_port if scheme == "imaps" else dovecot.port
    url = f"{scheme}://{account.user}@localhost:{port}"
    account.add("Junk", b"Subject: prize\n\nwin\n")
    assert "certificate of localhost cannot be verified" in get_error(cli, url)
    monkeypatch.setenv("SSL_CERT_FILE", str(dovecot.certificate))
    assert "mismatch" in get_error(cli, url.replace("localhost", "127.0.0.1"))
    assert "1 learned" in cli("sync", url).stdout


def test_no_password_is_sent_without_starttls(cli, account, monkeypatch):
    monkeypatch.setattr(imap, "is_loopback", lambda host: False)
    monkeypatch.setattr(IMAPClient, "has_capability", lambda self, name: False)
    assert "does not offer STARTTLS" in get_error(cli, account.location)


def test_only_loopback_hosts_may_omit_tls():
    assert all(map(imap.is_loopback, ["localhost", "127.0.0.1", "::1"]))
    assert not any(map(imap.is_loopback, ["localhost.example.org", "127.example.org", "192.0.2.1"]))


@pytest.mark.parametrize("options", [[], ["--oauth2"]])
def test_the_password_reaches_no_log_or_file(cli, account, monkeypatch, caplog, tmp_path, options):
    monkeypatch.setenv("SECRET", PASSWORD)
    monkeypatch.setenv("NAIVEBAYES_IMAP_PASSWORD", "not this one")
    command = 'printf "%s\\r\\nurl: example.org\\n" "$SECRET"'
    with caplog.at_level(logging.DEBUG):
        result = cli("sync", account.location, "--password-command", command, *options)
    assert "AUTHENTICATE" in caplog.text
    written = (result.output + caplog.text).encode() + b"".join(
        f.read_bytes() for f in tmp_path.iterdir()
    )
    encodings = [b64encode(PASSWORD.encode()[offset:])[:12] for offset in range(3)]
    assert not any(secret in written for secret in [b"horse", *encodings])


def test_login_is_used_if_the_server_lacks_sasl(cli, account, monkeypatch, caplog):
    monkeypatch.setattr(IMAPClient, "has_capability", lambda self, name: False)
    assert "needs an ASCII user and password" in get_error(cli, account.location)
    monkeypatch.setenv("NAIVEBAYES_IMAP_PASSWORD", ASCII_PASSWORD)
    with caplog.at_level(logging.DEBUG):
        cli("sync", account.location.replace("example.org", "example.net"))
    assert "LOGIN" in caplog.text
    assert "staple" not in caplog.text


def test_sigterm_is_one_line(monkeypatch):
    monkeypatch.setenv("NAIVEBAYES_IMAP_PASSWORD", "secret")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        url = f"imap://me@127.0.0.1:{server.getsockname()[1]}"
        command = [sys.executable, "-m", "naivebayes", "sync", url]
        with (
            subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process,
            server.accept()[0],
        ):
            process.terminate()
            [line] = process.stderr.readlines()
    assert "terminated" in line


def test_a_wrong_or_missing_password_is_one_line(cli, account, monkeypatch, model):
    monkeypatch.setenv("NAIVEBAYES_IMAP_PASSWORD", "wrong-secret")
    assert "refused the login" in (line := get_error(cli, account.location))
    assert "wrong-secret" not in line
    failing = ["--password-command", "echo secret; exit 3"]
    assert get_error(cli, account.location, *failing) == "Error: --password-command exited with 3"
    monkeypatch.delenv("NAIVEBAYES_IMAP_PASSWORD")
    assert "NAIVEBAYES_IMAP_PASSWORD" in get_error(cli, account.location)
    assert not model.exists()


@pytest.mark.parametrize(
    "url",
    [
        "imaps://me:secret@localhost",
        "imaps://me:secret/x@localhost",
        "imaps://localhost",
        "pop3://me@localhost",
        "imaps://me@localhost/secret",
    ],
)
def test_an_invalid_url_is_refused_without_being_quoted(cli, url):
    line = get_error(cli, url)
    assert "URL" in line
    assert "secret" not in line


def test_a_url_may_have_an_address_as_its_user():
    expected = "imaps", "me@example.org", "imap.example.org", 993
    assert imap.parse_url("imaps://me@example.org@imap.example.org") == expected
    assert imap.parse_url("IMAPS://me%40example.org@IMAP.example.org/") == expected


def test_a_silent_server_times_out(cli, monkeypatch):
    monkeypatch.setenv("NAIVEBAYES_IMAP_PASSWORD", "secret")
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"imap://me@127.0.0.1:{server.getsockname()[1]}"
        assert "within the timeout of 0.1 s" in get_error(cli, url, "--timeout", 0.1)


def test_a_missing_extra_gives_its_install_command(tmp_path):
    program = (
        "import sys; sys.modules['imapclient'] = None; from naivebayes.cli import main; main()"
    )
    command = [sys.executable, "-c", program, "sync", "imaps://me@localhost"]
    result = subprocess.run(command, capture_output=True, text=True)
    [line] = result.stderr.splitlines()
    assert ".[imap]" in line


def test_a_missing_junk_is_one_line(cli, account):
    account.client.delete_folder("Junk")
    assert "no Junk mailbox: create it, or give --junk" in get_error(cli, account.location)


def test_special_use_takes_precedence_over_names(cli, account, mail):
    for mailbox in "Quarantine", "Everything", "Everything", "INBOX":
        account.add(mailbox, mail.make_ham())
    assert "moved to Quarantine." in (output := cli("sync", account.location).stdout)
    assert "holds 3 ham, 1 spam" in output


def test_a_uidvalidity_change_loses_no_judgement(cli, account, fill, mail, monkeypatch):
    monkeypatch.delattr(IMAPClient, "copy")  # this server has MOVE
    fill(account)
    cli("sync", account.location)
    account.add("INBOX", mail.make_spam())
    cli("sync", account.location)
    # Renumber both mailboxes, so that the new spam gets a UID that has been handled before.
    account.delete("INBOX", account.read("INBOX")[0][0])
    account.add("INBOX", spam := mail.make_spam())
    account.reset_uids()
    inbox, junk = account.read("INBOX"), account.read("Junk")
    output = cli("sync", account.location).stdout
    assert "61 fetched from Junk\n     60 fetched from INBOX\n1 learned, 0 relabelled" in output
    assert sorted([*account.read("INBOX"), (spam, "")]) == inbox
    assert account.read("Junk") == sorted([*junk, (spam, "")])


@pytest.mark.parametrize("account", ["dovecot_without_extensions"], indirect=True)
def test_nothing_moves_without_move_or_uidplus(cli, account, fill, mail):
    fill(account)
    account.add("INBOX", mail.make_spam())
    mailboxes = account.read("INBOX"), account.read("Junk")
    assert "neither MOVE nor UIDPLUS" in get_error(cli, account.location)
    assert (account.read("INBOX"), account.read("Junk")) == mailboxes


@pytest.mark.parametrize("account", ["dovecot_without_move"], indirect=True)
def test_a_connection_dropped_at_each_step_of_a_move(cli, account, fill, mail, monkeypatch):
    fill(account)
    cli("sync", account.location)
    inbox, junk = account.read("INBOX"), account.read("Junk")
    for method in "copy", "add_flags", "uid_expunge":

        def drop_connection(client, *args, **options):
            client.socket().shutdown(socket.SHUT_RDWR)
            client.noop()

        account.add("INBOX", spam := mail.make_spam())
        junk.append((spam, ""))
        with monkeypatch.context() as patch:
            patch.setattr(IMAPClient, method, drop_connection)
            assert "the connection to 127.0.0.1" in get_error(cli, account.location)
        assert "1 moved to Junk" in cli("sync", account.location).stdout
        assert (account.read("INBOX"), account.read("Junk")) == (inbox, sorted(junk))


@pytest.mark.parametrize("account", ["dovecot", "dovecot_without_move"], indirect=True)
def test_an_interrupted_move_spares_answered_mail(cli, account, fill, mail, monkeypatch, get_label):
    def time_out(*args, **options):
        raise TimeoutError

    fill(account)
    account.add("INBOX", content := mail.make_spam())
    with monkeypatch.context() as patch:
        for method in "move", "add_flags":
            patch.setattr(IMAPClient, method, time_out)
        cli("sync", account.location, code=1)
    account.set_flags("INBOX", content, "RS")
    assert "0 moved" in cli("sync", account.location).stdout
    assert (content, "RS") in account.read("INBOX")
    assert get_label(content) == "ham"


@pytest.mark.parametrize("account", ["dovecot_without_move"], indirect=True)
def test_the_original_stays_unless_its_copy_is_confirmed(cli, account, fill, mail, monkeypatch):
    fill(account)
    account.add("INBOX", spam := mail.make_spam())
    monkeypatch.setattr(IMAPClient, "copy", lambda *args: b"Copy completed")
    assert "its copy in Junk is missing" in cli("sync", account.location).stderr
    assert "fetched" not in cli("sync", account.location).stdout
    assert (spam, "") in account.read("INBOX")


def test_a_large_mailbox_is_listed_in_several_searches(cli, account, fill, monkeypatch):
    monkeypatch.setattr(imap, "MAX_SEARCH_COUNT", 3)
    fill(account, 7)
    assert "holds 7 ham, 7 spam" in cli("sync", account.location).stdout


@pytest.mark.slow
def test_memory_does_not_grow_with_the_size_of_the_mailbox(cli, account, mail):
    attachment = b"Content-Type: image/png\nContent-Transfer-Encoding: base64\n"
    cli("sync", account.location)
    for _ in range(60):
        account.add("INBOX", attachment + mail.make_ham() + (b"A" * 999 + b"\n") * 500, "S")
    tracemalloc.start()
    try:
        assert "60 learned" in cli("sync", account.location, "--workers", 1).stdout
        assert tracemalloc.get_traced_memory()[1] < 15e6  # half of the mailbox
    finally:
        tracemalloc.stop()
