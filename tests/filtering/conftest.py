import random

import pytest
from mail_server import DOVECOT, KEYWORDS, PASSWORD, MaildirAccount, run_dovecot

from naivebayes import Predictor
from naivebayes.filtering.sync import MIN_COUNTS_TO_MOVE
from naivebayes.mail import compute_identity


class MailFactory:
    """Distinct messages, drawn from two vocabularies that do not overlap."""

    def __init__(self):
        self.random, self.count = random.Random(0), 0

    def make_message(self, stem, body=None):
        self.count += 1
        words = [stem + self.random.choice("abcd") + self.random.choice("klm") for _ in range(12)]
        return (
            f"From: sender@{stem}.example\nMessage-ID: <{self.count}@example.org>\n"
            f"Subject: {' '.join(words[:3])}\n\n{body or ' '.join(words[3:])}\n"
        ).encode()

    def make_ham(self):
        return self.make_message("work")

    def make_spam(self):
        return self.make_message("prize")

    def make_doubtful(self):
        """Nothing in it occurs under either label."""
        self.count += 1
        return f"Message-ID: <{self.count}>\n\nunknown{chr(97 + self.count % 26) * 3}\n".encode()


@pytest.fixture
def mail():
    return MailFactory()


@pytest.fixture
def maildir(tmp_path):
    return MaildirAccount(tmp_path / "Maildir", KEYWORDS)


def serve_imap(settings=""):
    if not DOVECOT:
        pytest.skip("Dovecot is not installed")
    with run_dovecot(settings) as server:
        yield server


@pytest.fixture(scope="session")
def dovecot():
    yield from serve_imap()


@pytest.fixture(scope="session")
def dovecot_without_move():
    yield from serve_imap("imap_capability = IMAP4rev1 UIDPLUS\n")


@pytest.fixture(scope="session")
def dovecot_without_extensions():
    yield from serve_imap("imap_capability = IMAP4rev1\n")


@pytest.fixture
def account(request, monkeypatch):
    """An account with an empty Junk. The parameter is "maildir" or the name of a server fixture."""
    backend = request.getfixturevalue(getattr(request, "param", "dovecot"))
    account = backend if isinstance(backend, MaildirAccount) else backend.add_account()
    monkeypatch.setenv("NAIVEBAYES_IMAP_PASSWORD", PASSWORD)
    account.create("Junk")
    yield account
    if account is not backend:
        account.client.logout()


@pytest.fixture
def fill(mail, monkeypatch):
    """Gives an account enough read ham and spam for `sync` to move mail, in this process."""
    monkeypatch.setitem(MIN_COUNTS_TO_MOVE, "ham", 50)

    def fill_account(account, count=60):
        for _ in range(count):
            account.add("INBOX", mail.make_ham(), "S")
            account.add("Junk", mail.make_spam())

    return fill_account


@pytest.fixture
def get_label(model):
    def get_label(content):
        records = Predictor.open(model).model.get_records([compute_identity(content)])
        return next((record.label for record in records.values()), None)

    return get_label
