import re
import string
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nltk.tokenize import word_tokenize

from naivebayes import CLASSIC, DEFAULT, Message, Tokenizer, features, parse_message, tokenize
from naivebayes.features import compute_shape
from naivebayes.mail.parsing.normalization import normalize_text
from naivebayes.tokenizer import words

MAIL = (
    b"Received: from a.example.org by b.example.org; Mon, 4 Jan 2021 10:00:00 +0000\n"
    b"From: Ann <ann@example.org>\nTo: bob@example.org\nDate: Mon, 4 Jan 2021 10:00:00 +0000\n"
    b"Subject: Cheap watches\n\nBuy them\ntoday at http://example.org/shop\n"
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<style>body {color}</style><script>alert</script><noframes>old</noframes>New", ["new"]),
        ("fish&nbsp;&amp;&nbsp;chips", ["fish", "chip"]),
        ("see https://example.org/page or www.example.org now", ["see", "now"]),
        ("to the misunderstand misunderstands", ["the", "misunderstand"]),
        ("Boss, it's 2000 dollars!", ["bos", "dollar"]),
        ("", []),
    ],
)
def test_the_classic_tokenizer(text, expected):
    assert tokenize(text) == expected


@given(st.text())
def test_classic_tokens_are_short_words(text):
    assert all(token.isalpha() and 2 <= len(token) <= 13 for token in tokenize(text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Straße, Привет", ["strasse", ",", "привет"]),
        ("मुफ़्त पैसा।", ["मुफ़्त", "पैसा", "।"]),
        ("مرحبا، بك", ["مرحبا", "،", "بك"]),
        ("abc無料です", ["abc", "無", "料", "で", "す"]),
        ("ฟรี", ["ฟ", "ร", "ี"]),
        ("win💰now", ["win", "💰", "now"]),
    ],
)
def test_words_in_any_script(text, expected):
    assert words(text) == expected


@given(st.text())
def test_words_lose_nothing_but_spaces_and_case(text):
    assert "".join(words(text)) == "".join(text.casefold().split())


@given(st.text(st.characters(min_codepoint=33, max_codepoint=126)), st.randoms())
def test_obfuscation_is_removed(text, random):
    wide = [random.choice([c, chr(ord(c) + 0xFEE0)]) for c in text]
    obfuscated = "".join(c + random.choice(["", "\u200b", "\xad", "\ufeff"]) for c in wide)
    assert normalize_text(obfuscated, 1000) == text[:1000]


def test_hidden_filler_and_split_words_do_not_change_the_body_tokens():
    html = b'<p style="display:none">agenda</p>' + b"&zwnj;&nbsp;" * 9000 + b"wat<b>ch</b>es"
    message = parse_message(b"Content-Type: text/html\n\n" + html)
    assert features.body(message) == features.body(Message(body="watches"))


@pytest.mark.parametrize("recipe", [DEFAULT, CLASSIC], ids=lambda recipe: recipe.name)
@pytest.mark.parametrize(
    "copy",
    [
        MAIL.replace(b"\n", b"\r\n"),
        MAIL.replace(b"4 Jan 2021", b"9 May 2024"),
        b"From ann@example.org Mon Jan  4 10:00:00 2021\n" + MAIL + b"\n",
        b"X-Spam-Flag: YES\nX-Bogosity: Spam\nStatus: RO\nX-Mozilla-Status: 0001\n" + MAIL,
        b"X-Gmail-Labels: Spam\nNewsgroups: misc.test\nXref: host misc.test:1\n" + MAIL,
        b"Received: from localhost by host with SpamFilter; today\nReturn-Path: <a@b.c>\n" + MAIL,
    ],
)
def test_voters_do_not_read_what_gives_the_label_away(recipe, copy):
    assert recipe.extract_tokens(parse_message(copy)) == recipe.extract_tokens(parse_message(MAIL))


@pytest.mark.parametrize(
    "tag", ["[SPAM] ", "*****SPAM***** ", "{Spam?} ", "*** Junk (7.1) *** ", "SPAM: ", "[Bulk]"]
)
def test_another_filters_subject_tag_is_not_read(tag):
    message = parse_message(MAIL)
    assert DEFAULT.extract_tokens(
        replace(message, subject=tag + message.subject)
    ) == DEFAULT.extract_tokens(message)


@pytest.mark.parametrize("subject", ["[spammers] news", "Spam is tinned", "Lunch (junk food)"])
def test_a_subject_about_spam_is_read_whole(subject):
    assert set(words(subject)) <= set(features.subject(Message(subject=subject)))


@given(st.text(st.characters()), st.text(st.characters()))
def test_any_text_can_be_read(subject, body):
    reading = DEFAULT.extract_tokens(
        Message(subject=subject, body=body, recipients=[subject], links=[body])
    )
    assert len(reading) == len(DEFAULT.voters)


@given(st.text("aAxX9 \n.'_\x1c\x7f\x85\xa0\xbfé\u2003中ก😀"))
def test_words_and_shapes_keep_the_spelling_that_saved_models_hold(text):
    singles = r"!-/:-@\[-`{-\xbf\u0e00-\u109f\u2000-\u9fff\U0001f000-\U0003ffff"
    assert words(text) == re.findall(rf"[^\s{singles}]+|\S", text.casefold())
    classes = "".join(map(compute_shape, text))
    assert compute_shape(text) == re.sub("(?<=a)a+|(?<=x)x+|(?<=AA)A+", "", classes)


FRAGMENTS = [
    *["can", "not", "Cannot", "gonna", "WANNA", "gimme", "lemme", "gotta", "'tis", "d'ye", "n't"],
    *["www.", "http://", "prizes", "Σ", "İ", "ſ", "é", "\u0301", "现", "7", "²", "_", "…", "•"],
    *"«»“”„‘’‚‒–—―‐.,'\"`-!( \n\xa0\x1c\x85",
]


@settings(max_examples=400)
@given(
    st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=2), max_size=12).map("".join),
    st.booleans(),
)
def test_classic_tokens_are_those_of_nltks_word_tokenize(text, lowercase):
    plain = re.sub(r"(?i)(?:https?://|ftp://|www\.)\S+", " ", text.lower() if lowercase else text)
    plain = re.sub(f"[{re.escape(string.punctuation)}]", " ", plain)
    expected = [token for token in word_tokenize(plain, preserve_line=True) if token.isalpha()]
    options = {"min_length": 1, "max_length": None, "stemmer": None, "strip_html": False}
    assert Tokenizer(lowercase=lowercase, **options)(text) == expected
