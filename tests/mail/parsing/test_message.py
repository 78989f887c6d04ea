import base64
import email
import json
import pickle
from email.message import EmailMessage

import pytest
from builders import make_mail, make_mbox
from hypothesis import given
from hypothesis import strategies as st

from naivebayes.errors import SourceError, UsageError
from naivebayes.mail import Message, as_message, parse_message, read_source
from naivebayes.mail.parsing import mime
from naivebayes.markup import strip_html


def build_multipart(*parts, boundary=b"b"):
    body = b"".join(b"--%b\n%b\n" % (boundary, part) for part in parts)
    return b"Content-Type: multipart/mixed; boundary=%b\n\n%b--%b--\n" % (boundary, body, boundary)


ATTACHED = b"Content-Disposition: attachment\n\nfile"
BASE64 = b"Content-Transfer-Encoding: base64\n\n"
FAULTS = {
    "empty": (b"", {"body": "", "headers": {}}),
    "body line like a field": (b"Subject: a\nNote: b\nc", {"subject": "a", "body": "Note: b\nc"}),
    "quoted header under a bare subject": (
        b"Subject: a\nsee\nFrom: x@example.org\n\nb",
        {"sender": "", "body": "see\nFrom: x@example.org\n\nb"},
    ),
    "stray line in the header": (
        b"From: a@example.org\nX-Long: b\nc d\nSubject: e\n\nf",
        {"subject": "e", "body": "f"},
    ),
    "greeting right under the header": (
        b"From: a@example.org\nSubject: b\nHello Bo,\n\nc",
        {"subject": "b", "body": "Hello Bo,\n\nc"},
    ),
    "header only": (b"From: a\nTo: b\nSubject: c\nOrganization: d\n\n", {"body": ""}),
    "tail of a cut field": (b" tail\nSubject: a\n\nb", {"subject": "a", "body": "b"}),
    "leading blank line": (b"\nSubject: a\n\nb", {"subject": "a", "body": "b"}),
    "space before the colon": (b"From : a@example.org\n\nb", {"sender": "a@example.org"}),
    "prose that starts with From": (b"From here on\nwe walk", {"body": "From here on\nwe walk"}),
    "line ends converted twice": (b"Subject: a\r\r\nTo: b@c.d\r\r\n", {"recipients": ["b@c.d"]}),
    "saved as UTF-16": ("Subject: é\r\n\r\nü".encode("utf-16"), {"subject": "é", "body": "ü"}),
    "repeated field": (
        b"Received: a\n\tb\nSubject: c\nRECEIVED: d\nSubject: e\n\n",
        {"subject": "c", "headers": {"received": "a b\nd", "subject": "c\ne"}},
    ),
    "subject in the body's charset": (
        "Subject: часы\nContent-Type: text/plain; charset=koi8-r\n\n".encode("koi8-r"),
        {"subject": "часы"},
    ),
    "encoded words among plain ones": (
        b"Subject: a =?latin1?q?=E9?= =?utf-8*en?b?w7w?= b\n\n",
        {"subject": "a éü b"},
    ),
    "name that is an address": (
        b'From: bank@a.example <X@b.example>\nTo: "c@d" <e@f> (g@h), "i j"@k, l@[10.0.0.1]\n\n',
        {"sender": "x@b.example", "recipients": ["e@f", '"i j"@k', "l@[10.0.0.1]"]},
    ),
    "nested comments in an address": (
        b'To: a(b (c@d) \\) e) @ (f)g.h, "(i" <j@k>, l@m (n@o\n\n',
        {"recipients": ["a@g.h", "j@k", "l@m", "n@o"]},
    ),
    "encoded mailbox in a list": (
        b"To: a@b, =?utf-8?q?C_=3Cc=40d=3E?=, =?utf-8?q?x=40y?= <e@f>\n\n",
        {"recipients": ["a@b", "c@d", "e@f"]},
    ),
    "8-bit text labelled ASCII": (
        "Content-Type: text/plain; charset=us-ascii\n\né".encode(),
        {"body": "é"},
    ),
    "unlabelled byte outside Windows-1252": (b"caf\xe9\x81", {"body": "café\x81"}),
    "codec that is no charset": (
        b"Content-Type: text/plain; charset=unicode_escape\n\n\\x41",
        {"body": "\\x41"},
    ),
    "UTF-7 surrogate": (b"Content-Type: text/plain; charset=utf-7\n\na+2AA-", {"body": "a?"}),
    "charset only in a meta tag": (
        "Content-Type: text/html\n\n<meta charset=koi8-r>часы".encode("koi8-r"),
        {"body": "часы"},
    ),
    "missing semicolon": (b"Content-Type: text/html charset=x\n\n<b>a</b>", {"body": "a"}),
    "parameter both whole and in pieces": (
        b"Content-Type: text/plain; name*=a; name*0=b\n\nc",
        {"body": "c"},
    ),
    "base64 cut inside a byte": (BASE64 + b"YWJjZ", {"body": "abc"}),
    "text attachment": (build_multipart(b"\nshown", ATTACHED), {"body": "shown"}),
    "nothing but a text attachment": (build_multipart(b"\n", ATTACHED), {"body": "file"}),
    "attached message in base64": (
        build_multipart(
            b"Content-Type: message/rfc822\n" + BASE64 + base64.b64encode(make_mail("a", "b"))
        ),
        {"body": "b"},
    ),
    "transfer encoding with a parameter": (
        b"Content-Transfer-Encoding: Quoted-Printable; charset=iso-8859-1\n\ncaf=E9",
        {"body": "café"},
    ),
    "escaped parentheses": (
        b"To: a(b \\) c)d@e.f, Bo \\( <g@h.i>, Cy \\) <j@k.l>\n\n",
        {"recipients": ["ad@e.f", "g@h.i", "j@k.l"]},
    ),
    "no blank line before the first boundary": (
        b"To: a@b\n"
        + build_multipart(b"Content-Type: text/html\n\n<b>c</b>", b"\nd").replace(
            b"\n\n", b"\n", 1
        ),
        {"body": "c\n\nd"},
    ),
    "stray line between a part's fields": (
        build_multipart(
            b"X-A: b\nstray line\nContent-Type: text/html\nanother\n" + BASE64 + b"PGI+YQ=="
        ),
        {"body": "a"},
    ),
    "text right under a part's header": (
        build_multipart(b"Content-Type: text/plain\nHello Bo,\n\na"),
        {"body": "Hello Bo,\n\na"},
    ),
    "override characters": (
        "Subject: a \u202edcb\n\n\u202efe\u202c g \u202eih\njk \u202eשלום".encode(),
        {"subject": "a bcd", "body": "ef g hi\njk שלום"},
    ),
    "links under a base": (
        b"Content-Type: text/html\n\n<a href=a></a><base href=http://b.example/c/><a href=//[>",
        {"links": ["http://b.example/c/a", "http://b.example/c/", "//["]},
    ),
    "urls in a sentence": (
        b"See (http://a.example/x), or WWW.b.example.",
        {"links": ["http://a.example/x", "WWW.b.example"]},
    ),
}


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
@pytest.mark.parametrize("fault", FAULTS)
def test_fault(fault, line_end):
    raw, expected = FAULTS[fault]
    message = parse_message(raw if b"\r" in raw else raw.replace(b"\n", line_end))
    assert {name: getattr(message, name) for name in expected} == expected


@pytest.mark.slow
def test_mime_samples_agree_with_another_parser(corpora):
    samples = sorted((corpora / "mime-samples").glob("*/*.eml"))
    assert len(samples) == 84
    for path in samples:
        reference = json.loads(path.with_suffix(".json").read_text("utf-8"))
        message = as_message(path)
        for field in reference["parts"][0]["headers"]:
            if field["name"] == "subject" and field["value"] != "Empty":
                assert_contains(message.subject, field["value"]["Text"], path)
        if path.parent.name == "thirdparty" and path.stem in ("000", "001", "006"):
            continue  # their last alternative is plain text, and that parser takes an earlier one
        # That parser lists the parts that a client displays when it prefers HTML.
        for index in reference["html_body"]:
            body = reference["parts"][index]["body"]
            expected = body.get("Text") or strip_html(body.get("Html", ""))[0]
            assert_contains(message.body, expected, path)


def assert_contains(actual, expected, path):
    if "\ufffd" not in expected:  # where the other parser could not decode
        assert " ".join(expected.split()) in " ".join(actual.split()), path


@pytest.mark.slow
def test_field_names_agree_with_the_standard_library(corpora):
    entries = list(read_source(corpora / "spamassassin" / "test"))
    assert len(entries) == 1814
    for entry in entries:
        names = dict.fromkeys(name.lower() for name in email.message_from_bytes(entry.content))
        assert list(parse_message(entry.content).headers) == list(names), entry.source


PIECES = [
    *(
        b"\n",
        b"\r",
        b" ",
        b'"',
        b";",
        b"*",
        b"\0",
        b"\xff",
        b"\xff\xfe",
        b"@",
        b"=?",
        b"?B?",
        b"?=",
    ),
    *(b"\nSubject: ", b"\nTo: ", b"\nContent-Type: ", b"text/html", b"message/rfc822", b"\n--b\n"),
    *(b"multipart/mixed; boundary=b", b"message/delivery-status", b"; charset=", b"; charset*="),
    *(b"utf-16", b"hex", b"undefined", b"''", BASE64, b"\nContent-Transfer-Encoding: x-uue"),
]


@given(st.lists(st.sampled_from(PIECES) | st.binary(max_size=4), min_size=10, max_size=40))
def test_any_bytes_give_a_message_of_valid_text(pieces):
    message = parse_message(b"".join(pieces))
    text = "".join([message.subject, message.body, *message.links, *message.headers.values()])
    assert text.encode().decode() == text
    assert pickle.loads(pickle.dumps(message)) == message


def build_nested(depth):
    raw = b"\ncore"
    for level in range(depth):
        raw = build_multipart(raw, boundary=b"b%d" % level)
    return raw


def test_depth_limit():
    assert parse_message(build_nested(mime.MAX_DEPTH)).body == "core"
    with pytest.raises(SourceError, match="100 MIME levels"):
        parse_message(build_nested(mime.MAX_DEPTH + 1))


@pytest.mark.parametrize(
    ("build", "limit"),
    [
        (lambda: build_multipart(*[b"\na"] * (mime.MAX_PARTS + 1)), "MIME parts"),
        (lambda: build_multipart(b"\n" * mime.MAX_LINES), "lines of MIME"),
        (lambda: build_nested(50).replace(b"core", b"\n" * 500_000), "lines times MIME levels"),
        (lambda: b"Content-Type: text/html\n\n" + b"<br>" * 1_000_001, "1,000,000 tags"),
        (lambda: bytes(100 * 2**20 + 1), "100 MiB"),
    ],
)
def test_other_limits(build, limit):
    with pytest.raises(SourceError, match=limit):
        parse_message(build())


def test_parts_share_one_style_sheet_budget():
    style = b"<style>b{display:none}%b</style>" % (b" " * 300_000)
    part = b"Content-Type: text/html\n\n%b<b>a</b>b" % style
    assert parse_message(build_multipart(part, part)).body == "b\n\nab"


def test_as_message_takes_every_form(tree):
    raw = make_mail("Grüße", "Köln")
    path = tree({"a.eml": raw}) / "a.eml"
    built = EmailMessage()
    built["Subject"] = "Grüße"
    built.set_content("Köln")
    from_text = email.message_from_string(raw.decode())
    forms = [raw, path, str(path), email.message_from_bytes(raw), from_text, built]
    for form in [*forms, parse_message(raw)]:
        assert (as_message(form).subject, as_message(form).body) == ("Grüße", "Köln")


def test_as_message_explains_mistakes(tree):
    root = tree({"box": make_mbox(make_mail("a"), make_mail("b"))})
    for text in ("Lunch?", "long " * 5000, "a\0b", ""):
        with pytest.raises(SourceError, match=r"Message\(body="):
            as_message(text)
    with pytest.raises(SourceError, match="is a directory"):
        as_message(root)
    with pytest.raises(SourceError, match="several messages"):
        as_message(root / "box")
    with pytest.raises(UsageError):
        as_message([Message()])
