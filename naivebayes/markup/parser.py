"""HTML -> start tag, end tag and text events. Building a tree would take most of the time."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from html.parser import HTMLParser
from typing import Any, Final, Protocol

from bs4 import BeautifulSoup
from bs4.builder import HTMLTreeBuilder, LXMLTreeBuilder  # type: ignore[attr-defined]
from lxml import etree

# lxml searches every open element at each stray end tag, which is quadratic in a deeper document.
MAX_LXML_DEPTH: Final = 1000

_BLOCK_NAMES: Final = """address article aside blockquote body br button caption center dd details
    dir div dl dt fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr legend li main
    menu nav ol option p pre section select summary table td textarea th tr ul"""
BLOCK_TAGS: Final = frozenset(_BLOCK_NAMES.split())
_VOID_TAGS: Final = HTMLTreeBuilder.DEFAULT_EMPTY_ELEMENT_TAGS or set()
# An element whose end tag is optional -> the start tags that end it.
_IMPLIED_END_TAGS: Final = {
    "p": BLOCK_TAGS - {"br", "button", "select", "textarea"},
    "li": {"li"},
    "option": {"option"},
    "tr": {"tr"},
    **dict.fromkeys(("dd", "dt"), frozenset({"dd", "dt"})),
    **dict.fromkeys(("td", "th"), frozenset({"td", "th", "tr"})),
}


class Handler(Protocol):
    """The interface of an lxml parser target. `start` may raise `DepthError`."""

    def start(self, tag: str, attributes: Mapping[str, str]) -> None: ...
    def end(self, tag: str) -> None: ...
    def data(self, text: str) -> None: ...
    def close(self) -> None: ...


class DepthError(Exception):
    """The document is nested more deeply than the handler's `max_depth`."""


def parse_html[T: Handler](markup: bytes, create_handler: Callable[[float], T]) -> T:
    """Send the events of UTF-8 `markup` to `create_handler(max_depth)`, and return that handler."""
    # BeautifulSoup warns that a single line without tags resembles a URL or a filename.
    markup = b"\n" + markup
    try:
        handler = create_handler(MAX_LXML_DEPTH)
        BeautifulSoup(markup, builder=_StreamingBuilder(handler))
    except DepthError:
        handler = create_handler(float("inf"))
        parser = _DeepParser(handler)
        parser.feed(markup.decode())
        parser.close()
    return handler


class _StreamingBuilder(LXMLTreeBuilder):  # type: ignore[misc]
    def __init__(self, handler: Handler) -> None:
        super().__init__()
        self.handler = handler

    def prepare_markup(self, markup: Any, *args: Any, **kwargs: Any) -> Iterator[Any]:
        yield markup, "utf-8", None, False

    def default_parser(self, encoding: Any) -> Any:
        # Without huge_tree, lxml silently stops at a text or attribute of 10 MB.
        return etree.HTMLParser(target=self.handler, encoding="utf-8", huge_tree=True)


class _DeepParser(HTMLParser):
    """Slower than lxml, but linear at any depth, since it counts the open elements by tag."""

    def __init__(self, handler: Handler) -> None:
        super().__init__()
        self.handler = handler
        self.open_tags: list[str] = []
        self.open_counts: Counter[str] = Counter()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        while self.open_tags and tag in _IMPLIED_END_TAGS.get(self.open_tags[-1], ()):
            self.handle_endtag(self.open_tags[-1])
        self.open_tags.append(tag)
        self.open_counts[tag] += 1
        # Of a repeated attribute, the first value applies.
        self.handler.start(tag, {name: value or "" for name, value in reversed(attrs)})
        if tag in _VOID_TAGS:
            self.handle_endtag(tag)

    def handle_endtag(self, tag: str) -> None:
        closed_tag = None
        while self.open_counts[tag] and closed_tag != tag:
            closed_tag = self.open_tags.pop()
            self.open_counts[closed_tag] -= 1
            self.handler.end(closed_tag)

    def handle_data(self, data: str) -> None:
        self.handler.data(data)
