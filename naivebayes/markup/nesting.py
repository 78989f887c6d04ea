"""A parser for documents that are nested too deeply for lxml."""

from collections import Counter
from html.parser import HTMLParser
from typing import Any, Final

from bs4.builder import HTMLTreeBuilder

from naivebayes.markup.style import BLOCK_TAGS

# An element whose end tag is optional -> the start tags that end it.
_IMPLIED_END_TAGS: Final = {
    "p": BLOCK_TAGS - {"br", "button", "select", "textarea"},
    **{tag: {tag} for tag in ("li", "option", "tr")},
    **dict.fromkeys(("dd", "dt"), frozenset({"dd", "dt"})),
    **dict.fromkeys(("td", "th"), frozenset({"td", "th", "tr"})),
}


class DeepParser(HTMLParser):
    """Slower than lxml, but linear at any depth, since it counts the open elements by tag."""

    def parse_events(self, html: str) -> list[Any]:
        self.events: list[Any] = []
        self.open_tags: list[str] = []
        self.open_counts: Counter[str] = Counter()
        self.feed(html)
        self.close()
        return self.events

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        while self.open_tags and tag in _IMPLIED_END_TAGS.get(self.open_tags[-1], ()):
            self.handle_endtag(self.open_tags[-1])
        self.open_tags.append(tag)
        self.open_counts[tag] += 1
        # Of a repeated attribute, the first value applies.
        self.events.append((tag, {name: value or "" for name, value in reversed(attrs)}))
        if tag in (HTMLTreeBuilder.DEFAULT_EMPTY_ELEMENT_TAGS or ()):
            self.handle_endtag(tag)

    def handle_endtag(self, tag: str) -> None:
        closed_tag = None
        while self.open_counts[tag] and closed_tag != tag:
            closed_tag = self.open_tags.pop()
            self.open_counts[closed_tag] -= 1
            self.events.append(None)

    def handle_data(self, data: str) -> None:
        self.events.append(data)
