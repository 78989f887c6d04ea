"""Text that is taken for hidden can count towards spam, and never towards ham."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from naivebayes import Message, Predictor, parse_message
from naivebayes.mail import compute_identity

SPAM = (
    "Claim your free prize now: call to win guaranteed cash, a bonus voucher and a luxury holiday"
)
HAM = "Shall we have lunch after the meeting tomorrow? I will bring the agenda and the minutes"
# A browser displays TEXT in each of these.
MISREAD_PAGES = [
    "<body bgcolor=black text=black><font color=white><center>TEXT</center></font>",
    "<hr><body bgcolor=black><font color=white>TEXT</font>",
    "<table bgcolor=black><font color=black>TEXT</font><tr><td></table>",
    "<div style='font-size:0;color:white'><table><tr><td>TEXT</table></div>",
    "<div style='margin-left:-2000px'><p style='margin-left:2000px'>TEXT",
    "<style>html{font-size:100px}p{font-size:.14rem}</style><p>TEXT",
    "<td hidden>TEXT",
    "<embed hidden><p>TEXT",
    '<p><span style="display:none">preview<p>TEXT',
    '<span style="text-indent:-9999px">TEXT</span>',
    '<p style="font-size:2px;zoom:8">TEXT',
    '<p style="color:#fff;text-shadow:1px 1px black">TEXT',
    '<div style="height:0;padding:20px 0;overflow:hidden">TEXT',
    "<style type=text/plain>p{display:none}</style><p>TEXT",
    "<style>head,title{all:initial}</style><title>TEXT</title>",
    '<body><style style="DISPLAY:block">TEXT</style>',
    "<svg><style></svg>TEXT",
    "<svg><text y=20><![CDATA[TEXT]]></text></svg>",
    "<div><template shadowrootmode=open>TEXT</template></div>",
]


def parse_page(page):
    return parse_message(f"Content-Type: text/html\n\n{page}".encode())


def build_wrapper(report, original):
    return (
        "Subject: outer\nContent-Type: multipart/mixed; boundary=b\n\n"
        f"--b\nContent-Type: text/plain\n\n{report}\n"
        f"--b\nContent-Type: message/rfc822; x-spam-type=original\n\n{original}\n--b--\n"
    ).encode()


@pytest.fixture(scope="module")
def predictor():
    texts = [f"{text} {index}" for text in (SPAM, HAM) for index in range(5)]
    return Predictor.from_texts(texts, ["spam"] * 5 + ["ham"] * 5)


@pytest.mark.parametrize("greeting", ["", "<p>Shall we have lunch?</p>"])
@pytest.mark.parametrize("page", MISREAD_PAGES)
def test_misread_spam_is_caught(predictor, page, greeting):
    assert predictor.predict(parse_page(greeting + page.replace("TEXT", SPAM)))


def test_hidden_ham_does_not_offset_displayed_spam(predictor):
    message = parse_page(f"<p hidden>{HAM * 20}<p>{SPAM}")
    assert message.body == SPAM
    assert predictor.predict(message)


def test_long_filler_comes_after_other_hidden_text():
    message = parse_page(f"<div hidden>{HAM * 100}</div><td hidden>{SPAM}")
    assert message.full_reading.body == f"{SPAM}\n{HAM * 100}"


def test_shorter_hidden_text_is_followed_by_the_displayed_text():
    assert parse_page(f"<p>{HAM}<p hidden>offer").full_reading.body == f"offer\n{HAM}"


def test_words_that_are_partly_hidden_stay_whole():
    message = parse_page("<p>Hi<p><b hidden>fr</b>ee <b hidden>prize</b> <b hidden>today</b>")
    assert message.full_reading.body == "free prize today"


@pytest.mark.parametrize(
    "page",
    [
        f"<p>{HAM}",
        f"<style>p{{color:red}}</style><p>{HAM}<script>run()</script><p hidden>. &nbsp;",
        f"<title>News</title><div hidden>{SPAM}{'&zwnj;&nbsp;' * 300}</div><p>{HAM}",
    ],
    ids=["no hidden text", "code and spacers", "preheader"],
)
def test_ordinary_mail_has_no_full_reading(page):
    assert parse_page(page).full_reading is None


def test_long_text_is_not_a_preheader():
    assert SPAM in parse_page(f"<div hidden>{SPAM * 3}</div><p>{HAM * 9}").full_reading.body


def test_hidden_html_is_not_replaced_by_the_plain_alternative():
    parts = f"--b\n\n{HAM}\n--b\nContent-Type: text/html\n\n<td hidden>{SPAM}\n--b--\n"
    message = parse_message(f"Content-Type: multipart/alternative; boundary=b\n\n{parts}".encode())
    assert (message.body, message.full_reading.body) == ("", SPAM)


def test_reversed_text_is_also_read_as_written():
    message = parse_page("Hi <bdo dir=rtl>free <b>prize</b></bdo>")
    assert message.body == "Hi ezirp eerf"
    assert message.full_reading.body.startswith("free prize")


def test_imitated_wrapper_is_scored_but_its_report_is_not_learned(predictor):
    original = f"Subject: inner\n\n{HAM * 20}"
    message = parse_message(build_wrapper(SPAM, original))
    assert predictor.predict(message)
    assert (message.full_reading.subject, message.full_reading.body) == ("outer", SPAM)
    assert message == parse_message(original.encode())
    assert compute_identity(message) == compute_identity(original.encode())


def test_built_message_has_no_full_reading():
    assert Message(body=SPAM).full_reading is None


TAGS = ["<p>", "</p>", "<div hidden>", "</div>", "<td>", "<b style='color:#fff'>", "</b>", "<br>"]


@given(st.lists(st.sampled_from(TAGS), max_size=20))
def test_every_word_is_in_a_reading(tags):
    words = [f"w{index}x" for index in range(len(tags))]
    message = parse_page("<p>Hi</p>" + "".join(map(str.__add__, tags, words, strict=True)))
    text = message.body + (message.full_reading or Message()).body
    assert [word for word in words if word not in text] == []
