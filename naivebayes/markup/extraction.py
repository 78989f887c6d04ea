"""Parser events -> the displayed text, the hidden text and the links."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Final
lazy from urllib.parse import urljoin

from naivebayes.markup.bidi import OVERRIDE, POP, resolve_overrides
from naivebayes.markup.budget import Budget
from naivebayes.markup.parser import Event, parse_html
from naivebayes.markup.style import BLOCK_TAGS, Style, get_style
lazy from naivebayes.markup.stylesheet import inline_rules

MAX_RESOLVED_LINKS: Final = 1000
MAX_BASE_LENGTH: Final = 1000
# These separators are lone surrogates, which no decoded text contains.
_LINE_BREAK: Final = "\ud800"
_PASSAGE_BREAK: Final = "\ud801"


@dataclass(slots=True)
class _Pieces:
    displayed: list[str]
    hidden: list[str]
    links: list[str]
    base: str = ""
    hidden_end: int = 0  # the number of displayed pieces before the last hidden text

    def add_hidden_text(self, text: str, is_displayed_too: bool) -> None:
        if not text.isspace():
            # Displayed text between two hidden texts of one line may be part of their words.
            gap, self.hidden_end = self.displayed[self.hidden_end :], len(self.displayed)
            self.hidden += [] if is_displayed_too or _LINE_BREAK in gap else gap
        self.hidden.append(text)


def render_page(html: str, budget: Budget) -> tuple[str, list[str], list[str], bool]:
    """The displayed text, the links, the hidden passages, and whether they all precede the text."""
    events, lowercase = parse_html(html), html.lower()
    if "<style" in lowercase:
        inline_rules(events, budget)
    # lxml ends a `font` element earlier than browsers do, which leaves the default colour unknown.
    root = get_style(color=None) if "<font" in lowercase else get_style()
    page = _read_events(events, root, "<svg" in lowercase or "<math" in lowercase)
    for index, link in enumerate(page.links[:MAX_RESOLVED_LINKS] if page.base else []):
        with suppress(ValueError):  # a malformed host
            page.links[index] = urljoin(page.base[:MAX_BASE_LENGTH], link)
    passages = [_join_lines([text]) for text in "".join(page.hidden).split(_PASSAGE_BREAK) if text]
    is_hidden_first = not _join_lines(page.displayed[: page.hidden_end])
    return resolve_overrides(_join_lines(page.displayed)), page.links, passages, is_hidden_first


def extract_text(html: str, root: Any) -> tuple[str, list[str]]:
    """The text and links as they are written, under a `root` that has the interface of `Style`."""
    page = _read_events(parse_html(html), root, has_foreign_element=False)
    return _join_lines(page.displayed), page.links


def _read_events(events: list[Event], style: Style, has_foreign_element: bool) -> _Pieces:
    page = _Pieces([], [], [])
    displayed, hidden = page.displayed, page.hidden
    open_elements: list[tuple[str, Style]] = []  # the tag of each, and the style of its parent
    is_code = False
    for event in events:
        if isinstance(event, str):
            # Reversed text is hidden too, since a client may ignore the override.
            if (style.is_reversed or not style.is_visible) and not is_code:
                page.add_hidden_text(event, style.is_visible)
            if style.is_visible or style.separates_words:
                displayed.append(event if style.is_visible else " ")
            continue
        if event is None:
            (tag, parent), child = open_elements.pop(), style
            style, is_code = parent, False
        else:
            tag, attributes = event
            open_elements.append((tag, parent := style))
            style = child = parent.create_child(tag, attributes)
            if (link := attributes.get("href") or attributes.get("src")) and (link := link.strip()):
                page.links.append(link)
                page.base = page.base or (link if tag == "base" else "")
            if tag in {"script", "style"}:
                # A browser can display even these, in SVG or MathML, or if a rule says so.
                is_styled = "display" in attributes.get("style", "").lower()
                is_code = not (has_foreign_element or is_styled)
        if tag in BLOCK_TAGS:  # any other tag, known or not, can be inside a word: <b>wat</b>ches
            if hidden:
                hidden.append(_PASSAGE_BREAK if parent.is_visible else _LINE_BREAK)
            if not child.is_removed:
                displayed.append(_LINE_BREAK)
        if child.is_reversed is not parent.is_reversed:
            displayed.append(OVERRIDE if style.is_reversed else POP)
    return page


def _join_lines(pieces: list[str]) -> str:
    blocks = "".join(pieces).split(_LINE_BREAK)
    return "\n".join([" ".join(each.split()) for each in blocks if each and not each.isspace()])
