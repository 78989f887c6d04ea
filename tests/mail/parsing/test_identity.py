import base64
import codecs
import email
import email.policy
from hashlib import blake2b

import pytest
from builders import ENVELOPE
from hypothesis import given
from hypothesis import strategies as st

from naivebayes.filtering.headers import set_headers
from naivebayes.mail import Message, as_message, compute_identity, parse_message

PLAIN = b"From: Bo <bo@example.org>\nTo: a@b.c, d@e.f\nSubject: Lunch today\n\nHi\nFrom here on\n"
MESSAGES = {
    "plain": PLAIN,
    "8-bit": "From: Zoë <z@example.org>\nSubject: Grüße\n\nKöln\n".encode(),
    "encoded subject": b"From: a@b.c\nSubject: =?utf-8?q?Gr=C3=BC=C3=9Fe?=\n\ntext\n",
    "subject in asterisks": b"From: a@b.c\nSubject: *** WIN ***\n\ntext\n",
    "empty subject": b"From: a@b.c\nSubject: \n\ntext\n",
    "truncated multipart": (
        b"Subject: Cut\nContent-Type: multipart/mixed; boundary=a\n\n"
        b"--a\nContent-Type: multipart/alternative; \n boundary=b\n\n--b\n\n1\n--b--\n--a\n\n2\n"
    ),
    "multipart": (
        b"From: a@b.c\nSubject: Scan\nContent-Type: multipart/mixed;\n boundary=b\n\n"
        b"--b\nContent-Type: text/plain\n\ntext\n--b\nContent-Type: image/png\n\nAAAA\n--b--\n"
    ),
}


def add_verdict(raw):
    return set_headers(raw, {"X-Spam-Flag": "YES", "X-Spam-Status": "Yes, score=9.0"})


def wrap_report(raw, content_type=b"message/rfc822", boundary=b"----=_1"):
    return (
        b'Subject: [SPAM] x\nContent-Type: multipart/mixed; boundary="%b"\n\n'
        b"--%b\nContent-Type: text/plain\n\nreport\n"
        b"--%b\nContent-Type: %b; x-spam-type=original\n\n%b\n--%b--\n"
    ) % (boundary, boundary, boundary, content_type, raw, boundary)


TRANSFORMATIONS = {
    "CRLF": lambda raw: raw.replace(b"\n", b"\r\n"),
    "CR": lambda raw: raw.replace(b"\n", b"\r"),
    "BOM": lambda raw: codecs.BOM_UTF8 + raw,
    "UTF-16": lambda raw: raw.decode().encode("utf-16"),
    "envelope": lambda raw: ENVELOPE + raw,
    "escaped From": lambda raw: raw.replace(b"\nFrom ", b"\n>From "),
    "trailing blank lines": lambda raw: raw + b"\n\n",
    "no final line end": lambda raw: raw.rstrip(b"\n"),
    "trace fields": lambda raw: b"Return-Path: <a@b.c>\nReceived: by a\n\tfor b\n" + raw,
    "client fields": lambda raw: raw.replace(
        b"\n\n", b"\nKeywords: a\nX-Priority: 1\nStatus: RO\n\n", 1
    ),
    "refolded": lambda raw: raw.replace(b", ", b",\n\t").replace(b"h t", b"h\n t"),
    "subject tag": lambda raw: raw.replace(b"Subject: ", b"Subject: ***SPAM*** "),
    "two subject tags": lambda raw: raw.replace(b"Subject: ", b"Subject: [Junk] SPAM: "),
    "report_safe 1": wrap_report,
    "report_safe 2": lambda raw: wrap_report(raw, b"text/plain"),
    "wrapped twice": lambda raw: wrap_report(wrap_report(raw), boundary=b"----=_2"),
    "filter": add_verdict,
    "filter after a BOM": lambda raw: add_verdict(codecs.BOM_UTF8 + raw),
    "email package": lambda raw: as_message(email.message_from_bytes(raw)),
    "email package, default policy": lambda raw: as_message(
        email.message_from_bytes(raw, policy=email.policy.default)
    ),
    "parsed": parse_message,
}


@pytest.mark.parametrize("transformation", TRANSFORMATIONS)
def test_copies_have_one_identity(transformation):
    for name, raw in MESSAGES.items():
        assert compute_identity(TRANSFORMATIONS[transformation](raw)) == compute_identity(raw), name


@pytest.mark.parametrize("raw", [b"Lunch?", b"Note: a\n\nb", b"Subject: a\nsee\nFrom: b\n\nc", b""])
def test_filter_keeps_the_identity_of_text_with_a_malformed_header(raw):
    assert compute_identity(add_verdict(raw)) == compute_identity(raw)


def test_tag_inside_an_encoded_subject_is_ignored():
    subject = b"=?utf-8?b?%b?=" % base64.b64encode(b"[SPAM] Lunch today")
    assert compute_identity(PLAIN.replace(b"Lunch today", subject)) == compute_identity(PLAIN)


def test_different_messages_have_different_identities():
    names = b"Cc", b"Bcc", b"Reply-To", b"Date", b"Message-ID", b"References", b"Content-Type"
    messages = [
        *MESSAGES.values(),
        *(name + b": x\n" + PLAIN for name in names),
        PLAIN.replace(b"bo@", b"cy@"),
        PLAIN.replace(b"Lunch today", b"Lunchtoday"),
        PLAIN + b"x" * 6000 + b"a",
        PLAIN + b"x" * 6000 + b"b",
        MESSAGES["multipart"].replace(b"AAAA", b"AAAB"),
        b"Note: a",
        b"Note: b",
    ]
    assert len(set(map(compute_identity, messages))) == len(messages)


@given(st.text("ab \n", max_size=8), st.text("ab \n", max_size=8))
def test_identity_depends_on_the_whole_body(first, second):
    identities = {compute_identity(PLAIN + f"{body}.".encode()) for body in (first, second)}
    assert len(identities) == len({first, second})


def test_identity_follows_the_documented_definition():
    content = b"from:Bo<bo@example.org>\nsubject:Lunch today\nto:a@b.c,d@e.f\n\nHi\nFrom here on"
    assert compute_identity(PLAIN) == blake2b(content, digest_size=16).digest()
    content = b'["a", "\\u00e9", "", [], [], []]'
    expected = blake2b(content, digest_size=16, person=b"attributes").digest()
    assert compute_identity(Message(subject="a", body="é")) == expected


def test_message_without_raw_bytes_is_identified_by_its_attributes():
    messages = [Message(subject="a"), Message(body="a"), Message(sender="a"), Message(links=["a"])]
    assert len(set(map(compute_identity, messages))) == len(messages)
    first, second = Message(headers={"a": "1", "b": "2"}), Message(headers={"b": "2", "a": "1"})
    assert compute_identity(first) == compute_identity(second)
