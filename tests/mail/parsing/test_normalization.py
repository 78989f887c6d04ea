import pytest
from hypothesis import given
from hypothesis import strategies as st

from naivebayes import DEFAULT, Message, parse_message
from naivebayes.mail.parsing.normalization import normalize_text
from naivebayes.storage.format1 import parse_format1_message

OBFUSCATED_TEXTS = {
    "Cyrillic letters": ("frее саsh", "free cash"),
    "Cyrillic capitals": ("РRІZЕ", "PRIZE"),
    "Greek letters": ("lοττεry", "lottery"),
    "accented word": ("gаgné", "gagné"),
    "word without a Latin letter": ("gеt а frее сору", "get a free copy"),
    "one word in Russian text": ("Это ваш Pаypal", "Это ваш Paypal"),
    "small capitals": ("ꜰʀᴇᴇ ᴄᴀsʜ", "free cash"),
    "substitute small capitals": ("ǫᴜɪᴄᴋ ғᴜɴᴅs", "quick funds"),
    "spaces": ("a F R E E gift", "a FREE gift"),
    "wider gaps between words": ("w i n   a   b i k e !", "win a bike!"),
    "capitals between words": ("F r e e E n t r y", "Free Entry"),
    "no-break spaces": ("c\xa0a\xa0s\xa0h", "cash"),
    "dots": ("v.i.a.g.r.a now", "viagra now"),
    "hyphens": ("f-r-e-e", "free"),
    "after an apostrophe": ("it's f r e e", "it's free"),
    "spaced homoglyphs": ("get f r е е cаsh", "get free cash"),
    "spaced small capitals": ("ᴄ ᴀ s ʜ", "cash"),
}
ORDINARY_TEXTS = [
    "Привет, а ты где? Сор и роса.",
    "Καλημέρα, το νέο σου όνομα",
    "Купил iPhone, а он не работает",
    "The Russian for dew is роса",
    "Отправь SMSку",
    "10 μs across 5 kΩ, α = 0.05",
    "u r a star",
    "the U.S.A. and e.g. plan B",
    "1 2 3 4 5",
    "会员价格 café",
]


@pytest.mark.parametrize("name", OBFUSCATED_TEXTS)
def test_obfuscation_is_removed(name):
    text, expected = OBFUSCATED_TEXTS[name]
    assert normalize_text(text, 100) == expected


@pytest.mark.parametrize("text", ORDINARY_TEXTS)
def test_ordinary_text_is_unchanged(text):
    assert normalize_text(text, 100) == text


@given(st.text(st.characters(min_codepoint=0x410, max_codepoint=0x44F) | st.just(" ")))
def test_text_in_cyrillic_alone_is_unchanged(text):
    assert normalize_text(text, 10_000) == text.strip()


@given(st.text("abAB1 .-_'!\n"))
def test_joining_letters_loses_none(text):
    assert list(filter(str.isalnum, normalize_text(text, 10_000))) == list(
        filter(str.isalnum, text)
    )


def test_format1_tokens_keep_obfuscation():
    raw = b"Subject: hi\n\nF R E E gift"
    extract_tokens = next(voter for voter in DEFAULT.voters if voter.name == "body").tokens
    expected = extract_tokens(Message(subject="hi", body="FREE gift"))
    assert extract_tokens(parse_message(raw)) == expected
    assert "f r" in extract_tokens(parse_format1_message(raw))
    assert extract_tokens(parse_message(raw)) == expected
