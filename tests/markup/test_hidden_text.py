"""In each page, "kept" is visible in a browser and "filler" is not."""

import pytest

from naivebayes.markup import parser, strip_html
from naivebayes.markup.budget import Budget
from naivebayes.markup.extraction import render_page

HIDING_STYLES = [
    "display:none",
    "DISPLAY : NONE !important; display:block",
    "display:/* ; */none",
    r"d\69splay:n\6f ne",
    "font-family:'a;b';display:none",
    "visibility:hidden",
    "opacity:0",
    "opacity:1%",
    "color:white",
    "color:#fff",
    "color:#fdfdfd",
    "color:rgb(255 255 255)",
    "color:hsl(0,0%,100%)",
    "color:transparent",
    "color:rgba(0,0,0,0.01)",
    "color:#036;background:#036",
    "color:red;background-color:currentcolor",
    "color:#808080;background:rgba(0,0,0,.5)",
    "color:white;background:none",
    "background:black",
    "font-size:0",
    "font-size:1px",
    "font-size:2pt",
    "font-size:.1em",
    "font-size:5%",
    "font-size:0.05rem",
    "font:bold 1px/20px serif",
    "position:absolute;left:-9999px",
    "position:absolute;top:-999em",
    "position:fixed;right:200vw",
    "position:fixed;left:9999px",
    "position:relative;left:-200%",
    "margin-left:-9999px",
    "margin:0 0 0 -9999px",
    "text-indent:-9999px",
    "transform:scale(0)",
    "transform:translateX(-9999px)",
    "position:absolute;clip:rect(0,0,0,0)",
    "clip-path:inset(50%)",
    "clip-path:circle(0)",
    "max-height:0;overflow:hidden",
    "width:0;overflow:hidden",
    "width:1px;height:1px;overflow:hidden",
    "display:inline-block;max-width:0;overflow-x:hidden",
]
HARMLESS_STYLES = [
    "display:none;display:block",
    "mso-hide:all;mso-display:none;line-height:0",
    "content:';display:none;'",
    "opacity:.5",
    "color:#999",
    "color:white;background:#036",
    "color:white;background:linear-gradient(red,blue)",
    "color:white;background:rgba(0,0,0,.5)",
    "color:white;background:oklch(0.3 0.1 250)",
    "color:white;--dark:#000;background:var(--dark)",
    "font-size:9px",
    "font-size:.8em",
    "font-size:calc(1px + 1em)",
    "font-size:-1px",
    "font:14px/0 serif",
    "font:400 14px / 1px serif",
    "left:-9999px",
    "position:absolute;left:50%;margin-left:-400px",
    "height:0",
    "width:100%;overflow:hidden",
    "transform:scale(1.1)",
]
PAGES = {
    "rule by tag": "<style>b{display:none}</style><b>filler</b>kept",
    "rule by id": "<style>#a{display:none}</style><p id=a>filler<p id=b>kept",
    "one of several classes": "<style>.b{display:none}</style><p class='a b'>filler<p class=a>kept",
    "compound": "<style>b.a.c{display:none}</style><b class='a c'>filler</b><b class=a>kept</b>",
    "selector list": "<style>h1, .a{display:none}</style><h1>filler</h1><p class=a>filler<p>kept",
    "descendant": "<style>.a b{display:none}</style><p class=a><i><b>filler</b></i><p><b>kept</b>",
    "child": "<style>p > b{display:none}</style><p><b>filler</b><i><b>kept</b></i>",
    "rule after its element": "<p class=a>filler</p>kept<style>.a{display:none}</style>",
    "rule inside comment marks": "<style><!-- .a{display:none} --></style><p class=a>filler<p>kept",
    "rule for every screen": "<style>@media screen{b{display:none}}</style><b>filler</b>kept",
    "rule for print reveals nothing": (
        "<style>b{display:none}@media print{b{display:block}}</style><b>filler</b>kept"
    ),
    "hover reveals nothing": "<style>b{color:#fff}b:hover{color:red}</style><b>filler</b>kept",
    "style element for print": "<style media=print>p{display:none}</style><p>kept",
    "style element in a comment": "<!--[if mso]><style>p{display:none}</style><![endif]--><p>kept",
    "rule for narrow screens": "<style>@media (max-width:480px){p{display:none}}</style><p>kept",
    "revealed on wide screens": (
        "<style>p{display:none}@media screen and (min-width:480px){p{display:block}}</style><p>kept"
    ),
    "specificity": "<style>#a{display:block}.a{display:none}</style><p id=a class=a>kept",
    "later rule": "<style>.a{display:none}.a{display:block}</style><p class=a>kept",
    "inline style over rule": "<style>p{display:none}</style><p style='display:block'>kept",
    "important rule over inline style": (
        "<style>b{display:none!important}</style><b style='display:block'>filler</b>kept"
    ),
    "rule over the hidden attribute": "<style>p{display:block}</style><p hidden>kept",
    "attribute selector": "<style>[lang^=x]{display:none}</style><p lang=xy>filler<p lang>kept",
    "sibling selector": "<style>hr + p{display:none}</style><hr><p>filler<p>kept",
    "structural selector": "<style>b:nth-of-type(2){display:none}</style><b>kept</b><b>filler</b>",
    "invalid selector": "<style>p:unknown, p{display:none}b{display:none}</style><p>kept<b>filler",
    "pseudo-element": "<style>p::after{display:none}</style><p>kept",
    "pseudo-class that does not match": "<style>p:empty{display:none}</style><p>kept",
    "sibling that is absent": "<style>h1 + p{display:none}</style><p>kept",
    "background by attribute selector": (
        "<style>[data-a]{background:#000}</style><p data-a style='color:#fff'>kept"
    ),
    "background by sibling selector": (
        "<style>hr ~ p{background:#000}</style><hr><p style='color:#fff'>kept"
    ),
    "font colour": "<font color=FFFFFF>filler</font>kept",
    "cell colour": (
        "<table bgcolor=navy><tr><td><font color=navy>filler</font><font color=white>kept</font>"
    ),
    "body colours": "<body bgcolor=black text=black>filler<p style='color:white'>kept",
    "link keeps its own colour": "<p style='color:white'>filler<a href=x>kept</a>",
    "table in standards mode": (
        "<!DOCTYPE html>kept<div style='font-size:0'><table><tr><td>filler</table></div>"
    ),
    "text over another box": (
        "<p style='height:99px;background:#000'><p style='position:fixed;top:9px;color:#fff'>kept"
    ),
    "tiny font scaled up": "<p style='font-size:1px'>filler<b style='font-size:16em'>kept</b>",
    "button in a zero font": "<p style='font-size:0'><button>kept</button>",
    "cell grows to fit": "<table><tr><td style='height:0;overflow:hidden'>kept</table>",
    "implied end tag": "<p hidden>filler<p>kept",
}
for style in HIDING_STYLES:
    PAGES[f"inline {style}"] = f'<p>kept</p><div style="{style}"><b>filler</b></div>'
    PAGES[f"rule {style}"] = f"<style>.a{{{style}}}</style><p>kept</p><div class=a>filler</div>"
for style in HARMLESS_STYLES:
    PAGES[f"inline {style}"] = f'<div style="{style}"><b>kept</b></div>'
    PAGES[f"rule {style}"] = f"<style>.a{{{style}}}</style><div class=a>kept</div>"


@pytest.mark.parametrize("name", PAGES)
def test_only_visible_text_is_kept(name):
    assert strip_html(PAGES[name])[0] == "kept"


@pytest.mark.slow
def test_deep_nesting_changes_nothing():
    prefix = "<span>" * (parser.MAX_LXML_DEPTH + 1)
    pages = [page for page in PAGES.values() if "DOCTYPE" not in page and "html{" not in page]
    assert [page for page in pages if strip_html(prefix + page)[0] != "kept"] == []


def test_an_element_hides_its_deep_descendants():
    depth = 3 * parser.MAX_LXML_DEPTH
    page = f"<div hidden>{'<div>' * depth}filler{'</div>' * depth}filler</div>kept"
    assert strip_html(page)[0] == "kept"


def test_text_in_the_background_color_separates_words():
    assert strip_html("buy<font color=white>x</font>now")[0] == "buy now"
    assert strip_html("wat<b style='font-size:1px'>x</b>ches")[0] == "watches"


@pytest.mark.parametrize(
    "padding", [" " * 500_000, "i{color:red}" * 10_000], ids=["length", "rules"]
)
def test_style_sheet_over_the_budget_hides_nothing(padding):
    page = (
        f"<style>.a{{display:none}}{padding}</style><p class=a>kept<p style='display:none'>filler"
    )
    assert strip_html(page)[0] == "kept"


@pytest.mark.parametrize(
    "selector", ["x b b b b b b b b b", "x ~ i ~ i ~ i ~ i", "b:has(b:has(b:has(b:has(x))))"]
)
def test_exponential_selector_exhausts_the_budget(selector):
    budget = Budget(50_000)
    page = f"<style>{selector}{{display:none}}</style>{'<i></i>' * 100}{'<b>' * 100}kept"
    assert render_page(page, budget)[0] == "kept"
    assert budget.operation_count < 0


@pytest.mark.parametrize(
    "css",
    [
        "color:color()",
        "color:hsl(1e999 1% 1%)",
        "color:rgb(" + "9" * 400 + " 0 0)",
        "font-size:" + "9" * 5000 + "px",
        "color:" + "(" * 5000,
        "}" + "@media{" * 5000,
        "}p:nth-child(+){color:red",
        "}" + "p " * 150 + "{color:red",
    ],
    ids=lambda css: css[:20],
)
def test_malformed_css_is_ignored(css):
    assert strip_html(f"<style>p{{{css}}}</style><p style='{css}'>kept")[0] == "kept"
