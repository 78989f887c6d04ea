import json
import subprocess
import sys
from base64 import b64encode
from pathlib import Path
from urllib.parse import quote

import pytest

from naivebayes.mail import Message, parse_message
from naivebayes.mail.parsing.message import extract_unstripped_body
from naivebayes.storage.format1 import parse_format1_message

CASES = Path(__file__).parent / "cases"
EXPECTED = json.loads((CASES / "expected.json").read_text("utf-8"))


def build_part(content_type, content, *fields):
    return "\n".join([f"Content-Type: {content_type}", *fields, "", content])


def build_multipart(subtype, *parts):
    body = "".join(f"--{subtype}\n{part}\n" for part in parts)
    return build_part(f"multipart/{subtype}; boundary={subtype}", f"{body}--{subtype}--\n")


def build_safe_link(url):
    return f"https://nam02.safelinks.protection.outlook.com/?url={quote(url, safe='')}&data=05"


PLAIN = build_part("text/plain", "plain")
HTML = build_part("text/html", "<p>html</p>")
IMAGE = build_part("image/png", "AAAA")
AMP = build_part("text/x-amp-html", "<p>amp</p>")
CALENDAR = build_part(
    "text/calendar",
    'BEGIN:VEVENT\nSUMMARY;ALTREP="cid:a":Tea\\, cake\nDESCRIPTION:a\\nb\n'
    "BEGIN:VALARM\nDESCRIPTION:REMINDER\nEND:VALARM\nLOCATION:Hall\nEND:VEVENT",
)
ORIGINAL = build_part("message/rfc822; x-spam-type=original", "Subject: a\n\noriginal")
ATTACHMENT = "Content-Disposition: attachment; filename=a.HTM"
SIGNED = (
    "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA1\n\n- -- a\n-----BEGIN PGP SIGNATURE-----\n"
    "Version: 1\n\n%s\n=AAAA\n-----END PGP SIGNATURE-----\nfooter"
)
BODIES = {
    "last alternative": (build_multipart("alternative", HTML, PLAIN), "plain"),
    "last alternative is AMP": (build_multipart("alternative", PLAIN, HTML, AMP), "html"),
    "last alternative is an image": (build_multipart("alternative", PLAIN, IMAGE), "plain"),
    "last alternative is for a watch": (
        build_multipart("alternative", HTML, build_part("text/watch-html", "<b>watch</b>")),
        "html",
    ),
    "last alternative has no text": (
        build_multipart("alternative", PLAIN, build_part("text/html", "<br>&nbsp;")),
        "plain",
    ),
    "last alternative has only invisible characters": (
        build_multipart("alternative", PLAIN, build_part("text/html", "&zwnj;")),
        "plain",
    ),
    "last alternative is multipart": (
        build_multipart("alternative", PLAIN, build_multipart("related", HTML, IMAGE)),
        "html",
    ),
    "footer after the alternatives": (
        build_multipart("mixed", build_multipart("alternative", PLAIN, HTML), PLAIN),
        "html\n\nplain",
    ),
    "resource of a related part": (
        build_multipart("related", HTML, build_part("text/css", "p{}"), PLAIN),
        "html",
    ),
    "invitation beside the message": (
        build_multipart("alternative", PLAIN, HTML, CALENDAR),
        "html\n\nTea, cake\na\nb\nHall",
    ),
    "HTML attachment of a binary type": (
        build_multipart("mixed", build_part("application/octet-stream", "<b>a</b>", ATTACHMENT)),
        "a",
    ),
    "HTML attachment beside text": (
        build_multipart("mixed", PLAIN, build_part("text/html", "a", ATTACHMENT)),
        "plain",
    ),
    "flowed quotation": (
        build_part("text/plain; format=Flowed", "> a \n> b \n>> c\n From d \ne \n-- \nf"),
        "> a b \n>> c\nFrom d e \n-- \nf",
    ),
    "clear-signed": (SIGNED % "AAAA", "-- a\n\nfooter"),
    "report_safe wrapper": (build_multipart("mixed", PLAIN, ORIGINAL), "original"),
    "false wrapper around HTML": (build_multipart("mixed", HTML, ORIGINAL), "html\n\noriginal"),
    "false wrapper with a third part": (
        build_multipart("mixed", PLAIN, ORIGINAL, HTML),
        "plain\n\noriginal\n\nhtml",
    ),
    "comments in the type and charset": (
        build_part("text/(a)html(b (c)); charset=(d)utf-8 (e; f)", "<b>é</b>"),
        "é",
    ),
    "parentheses in a boundary": (
        build_part("multipart/mixed; boundary=a(b)", f"--a(b)\n{HTML}\n--a(b)--"),
        "html",
    ),
}
BASE64_BODIES = {
    "pieces on one line": ("YQ==Yg==Yw", "abc"),
    "footer after unpadded data": ("YWJj\n\n-- \nList footer\nThanks", "abc"),
    "footer without a separator": ("YWJj\nTo unsubscribe, write to us", "abc"),
    "footer that starts with a word": ("YQ==\n\nThanks\nThe list owners", "a"),
    "stray word before the data": ("garbage\n\nYWJj", "abc"),
    "blank line inside the data": ("YWJj\n\nYWJj", "abcabc"),
    "stray character in the data": (f"YWJj\nYW!Jj\n{'YWJj' * 19}", "abc" * 21),
}
for name, (encoded, text) in BASE64_BODIES.items():
    BODIES[name] = build_part("text/plain", encoded, "Content-Transfer-Encoding: base64"), text
CHARSET_BODIES = {
    ("euc-jp", b"\xfc\xe2\xad\xa1\xff"): "髙①\ufffd",
    ("iso-2022-jp", b"\x1b$B-!|b\x1b(I1\x1b(B"): "①髙ｱ",
    ("gb2312", b"\x80 \x810\x845"): "€ £",
    ("iso-2022-kr", "한".encode("iso-2022-kr")): "한",
    ("iso-2022-kr", b"\x1b$)C"): "",
    ("unknown", b"\xef\xbb\xbf"): "",
    ("hex", b"41"): "41",
}


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
@pytest.mark.parametrize("name", EXPECTED)
def test_mail_case(name, line_end):
    expected = EXPECTED[name]
    raw = (CASES / name).read_bytes()
    message = parse_message(raw.replace(b"\r\n", b"\n").replace(b"\n", line_end))
    body = " ".join(message.body.split())
    for attribute in expected.keys() & {"subject", "sender", "recipients"}:
        assert getattr(message, attribute) == expected[attribute]
    assert [text for text in expected.get("body_has", []) if text not in body] == []
    assert [text for text in expected.get("body_lacks", []) if text in body] == []
    assert set(expected.get("links_has", [])) <= set(message.links)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("name", BODIES)
def test_body(name, line_end):
    source, expected = BODIES[name]
    assert parse_message(source.replace("\n", line_end).encode()).body == expected


@pytest.mark.parametrize(("charset", "content"), CHARSET_BODIES)
def test_charset_is_decoded_without_a_warning(charset, content, caplog):
    encoding = "Content-Transfer-Encoding: base64"
    source = build_part(f"text/plain; charset={charset}", b64encode(content).decode(), encoding)
    assert parse_message(source.encode()).body == CHARSET_BODIES[charset, content]
    assert caplog.records == []


def test_prose_inside_a_signature_block_is_kept():
    assert "buy cheap watches" in parse_message((SIGNED % "buy cheap watches").encode()).body


def test_alternative_without_text_keeps_its_links():
    image_page = build_part("text/html", "<img src=http://a.example/b.png>")
    message = parse_message(build_multipart("alternative", PLAIN, image_page).encode())
    assert (message.body, message.links) == ("plain", ["http://a.example/b.png"])


def test_safe_link_in_text_gives_its_target():
    url = "https://example.org/?a=1&b=2"
    message = parse_message(f"See {build_safe_link(build_safe_link(url))}. Bye".encode())
    assert (message.body, message.links) == (f"See {url}. Bye", [url])


def test_look_alike_of_a_safe_link_is_not_unwrapped():
    url = build_safe_link("https://example.org").replace(".com/", ".com.example/")
    assert parse_message(url.encode()).links == [url]


def test_url_that_is_the_text_of_its_link_counts_once():
    page = "<a href=http://a.example>http://a.example</a> www.b.example"
    links = parse_message(build_part("text/html", page).encode()).links
    assert links == ["http://a.example", "www.b.example"]


def test_unstripped_body_has_the_markup_of_the_displayed_parts():
    message = parse_message(build_multipart("alternative", PLAIN, HTML).encode())
    assert extract_unstripped_body(message) == "<p>html</p>"
    assert extract_unstripped_body(Message(body="<b>a</b>")) == "<b>a</b>"


def test_format1_drops_only_text_hidden_by_inline_style():
    page = b"<style>i{display:none}</style><i>a</i> <font color=white>b</font><b hidden>c</b>"
    raw = b"Content-Type: text/html\n\n" + page + b"<p style='font-size:0'>d"
    assert parse_format1_message(raw).body == "a b"


def test_format1_reads_every_part():
    source = build_multipart("mixed", build_multipart("alternative", PLAIN, HTML), IMAGE)
    assert parse_format1_message(source.encode()).body == "plain\n\nhtml"
    wrapped = build_multipart("mixed", PLAIN, ORIGINAL)
    assert parse_format1_message(wrapped.encode()).body == "plain\n\noriginal"


def test_plain_mail_imports_no_html_library():
    program = (
        "import sys, naivebayes\n"
        f"naivebayes.parse_message({PLAIN.encode()!r})\n"
        "print(sorted(sys.modules.keys() & {'bs4', 'lxml', 'tinycss2', 'cssselect2'}))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"
