"""Mail from correspondents is never moved by `sync`, nor flagged by `filter`."""

import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from naivebayes import Predictor
from naivebayes.filtering.correspondents import Correspondents
from naivebayes.mail.parsing.message import split_message

SENT = "From: Me <me@example.org>\nTo: Ann <Ann@example.net>, me@example.org\nMessage-ID: <s@x>\n"
ANN, BOB = "From: ann@example.net\n", "From: bob@example.net\n"
PASS = "Authentication-Results: mx.example.org; dmarc=pass\n"
FAIL = "Authentication-Results: mx.example.org; spf=none;\n\tDMARC=fail (p=none)\n"


@pytest.fixture
def make_spam(mail):
    return lambda header: header.encode() + mail.make_spam().split(b"\n", 1)[1]


@pytest.fixture(params=["sync", "train"])
def run(request, cli, maildir, fill):
    fill(maildir)
    sources = ["--spam", maildir.get_path("Junk"), "--ham"] if request.param == "train" else []
    return lambda: cli(request.param, *sources, maildir.root, "--workers", 1)


@pytest.fixture
def is_flagged(cli, make_spam):
    return lambda header: cli("filter", stdin=make_spam(header)).stdout.startswith(
        "X-Spam-Flag: YES"
    )


CASES = {
    ANN: False,
    PASS + ANN: False,
    BOB + "In-Reply-To: <s@x>\n": False,
    BOB + "References: <s@x>\n <other@x>\n": False,
    BOB: True,
    BOB + "In-Reply-To: <other@x>\n": True,
    "From: me@example.org\n": True,
    "From: me@example.org\nIn-Reply-To: <s@x>\n": True,
    "Delivered-To: ann@example.net\n" + ANN: True,
    'From: "ann@example.net" <bob@example.net>\n': True,
    "From: ann@example.net, bob@example.net\n": True,
    FAIL + ANN: True,
    FAIL + PASS + ANN: True,
    PASS + FAIL + ANN: True,
    FAIL + BOB + "In-Reply-To: <s@x>\n": True,
}


def test_filter_flags_no_correspondent(maildir, run, is_flagged):
    maildir.add("Sent", SENT.encode())
    run()
    assert {header: is_flagged(header) for header in CASES} == CASES


@pytest.mark.parametrize("account", ["maildir", "dovecot"], indirect=True)
def test_sync_moves_no_correspondent(account, fill, cli, make_spam):
    fill(account)
    cli("sync", account.location)
    account.add("Sent", SENT.encode())
    for expected in True, False:
        headers = [header for header, is_spam in CASES.items() if is_spam == expected]
        for header in headers:
            account.add("INBOX", make_spam(header))
        assert f" {len(headers) * expected} moved" in cli("sync", account.location).stdout


def test_filter_names_the_reason_once(maildir, run, cli, make_spam):
    maildir.add("Sent", SENT.encode())
    run()
    filtered = cli("filter", stdin=make_spam(ANN)).stdout
    assert "tests=CORRESPONDENT verdict=ham" in filtered
    assert cli("filter", stdin=filtered).stdout == filtered


@pytest.mark.parametrize(
    ("field", "expected"),
    [
        ("Auto-Submitted: auto-replied", True),
        ("Precedence: bulk", True),
        ("X-Autoreply: yes", True),
        ("Content-Type: multipart/report; report-type=disposition-notification", True),
        ("Resent-From: me@example.org", True),
        ("Auto-Submitted: no", False),
    ],
)
def test_an_automatic_reply_creates_no_trust(maildir, run, is_flagged, field, expected):
    maildir.add("Sent", f"{SENT}{field}\n\naway\n".encode())
    run()
    assert is_flagged(ANN) == is_flagged(BOB + "In-Reply-To: <s@x>\n") == expected


def test_junking_ends_trust_until_the_user_writes_or_rescues(maildir, run, is_flagged, make_spam):
    maildir.add("Sent", SENT.encode())
    maildir.add("INBOX", content := make_spam(ANN), "S", time.time() - 1e7)
    run()
    for source, destination in ("INBOX", "Junk"), ("Junk", "INBOX"), ("INBOX", "Junk"):
        maildir.move(content, source, destination)
        run()
        run()
        assert is_flagged(ANN) == (destination == "Junk")
    maildir.add("Sent", SENT.replace("<s@x>", "<t@x>").encode())
    run()
    assert not is_flagged(ANN)


@pytest.mark.parametrize(
    ("header", "age", "expected"), [(ANN, 0, True), (ANN, 1e7, False), (FAIL + ANN, 0, False)]
)
def test_forged_or_earlier_spam_ends_no_trust(
    maildir, run, is_flagged, make_spam, header, age, expected
):
    maildir.add("Sent", SENT.encode())
    maildir.add("Junk", make_spam(header), received_at=time.time() - age)
    run()
    assert is_flagged(ANN) == expected


def test_a_correction_ends_trust(maildir, run, cli, is_flagged, make_spam):
    maildir.add("Sent", SENT.encode())
    run()
    cli("train", "--spam", "-", stdin=make_spam(ANN))
    assert is_flagged(ANN)


@given(st.lists(st.sampled_from([PASS, "Authentication-Results:", *'(")\n; ', "x"])).map("".join))
def test_nothing_that_a_sender_writes_hides_a_dmarc_failure(forged):
    correspondents = Correspondents(Predictor().model)
    correspondents.record_sent(split_message(SENT.encode())[0], sent_at=1)
    assert correspondents.is_trusted(split_message(f"{PASS}{ANN}\nhi".encode())[0])
    assert not correspondents.is_trusted(split_message(f"{FAIL}{ANN}{forged}\n\nhi".encode())[0])
