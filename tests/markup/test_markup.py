import pytest
from hypothesis import given
from hypothesis import strategies as st

from naivebayes.markup import strip_html
from naivebayes.markup.parser import MAX_LXML_DEPTH

PAGES = {
    "inline tags join": ("pi<i>l</i><made-up>l</made-up><!-- x -->s", "pills"),
    "blocks separate": ("<div>a</div>b<br>c<li>d", "a\nb\nc\nd"),
    "hidden block joins": ("pi<div hidden>x</div>lls", "pills"),
    "source line end is a space": ("a\n\t b&nbsp;c", "a b c"),
    "never shown": ("<title>t</title><style>s</style><script>j</script>a", "a"),
    "after the end": ("<html><body><p>a</p></body></html><p>b", "a\nb"),
    "xml declaration": ('<?xml version="1.0" encoding="koi8-r"?><p>é</p>', "é"),
    "meta charset is not applied twice": ('<meta charset="gbk"><p>é</p>', "é"),
    "looks like a url": ("http://example.org", "http://example.org"),
    "display none": ('<p style="DISPLAY : none !important"><b style="display:block">x</p>a', "a"),
    "last declaration wins": ('<p style="display:none;display:block">a</p>', "a"),
    "other property": ('<p style="mso-display:none; line-height:0">a</p>', "a"),
    "no opacity": ('<p style="opacity:0.0">x</p><p style="opacity:0.5">a</p>', "a"),
    "clipped": ('<p style="max-height:0;overflow:hidden">x</p><p style="height:0">a</p>', "a"),
    "visible again": ('<p style="visibility:hidden">x<b style="visibility:visible">a</b></p>', "a"),
    "zero font": ('<p style="font-size:0px">x<b style="font-size:2em">x</b></p>a', "a"),
    "zero font undone": ('<p style="font-size:0"><font size=2>a</font></p>', "a"),
    "small font": ('<p style="font-size:0.8em">a</p><p style="font:0.9em serif">b</p>', "a\nb"),
    "zero font shorthand": ('<p style="font:0/0 a">x</p>a', "a"),
    "empty": ("", ""),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("html", "text"), PAGES.values(), ids=PAGES)
def test_visible_text(html, text):
    assert strip_html(html)[0] == text


def test_links_come_in_order_and_include_hidden_ones():
    html = '<a href=" http://a.example/?x=1&amp;y=2 ">a</a><img hidden src=b.gif><a name=c>'
    assert strip_html(html)[1] == ["http://a.example/?x=1&y=2", "b.gif"]


def test_a_page_past_the_depth_limit_loses_no_words():
    words = [f"w{number}" for number in range(3 * MAX_LXML_DEPTH)]
    assert strip_html("".join(f"<div>{word}" for word in words))[0].split() == words


def test_text_after_a_very_long_attribute_is_read():
    assert strip_html(f"<img alt='{'x' * 11_000_000}'>after")[0] == "after"


@given(st.lists(st.sampled_from([*"<>/&;!-=\"' a\0\ud800", "<p", "<style>", "<!--", "</html>"])))
def test_any_markup_gives_valid_text(pieces):
    text, _ = strip_html("".join(pieces))
    assert text.encode().decode() == text.strip()
