"""HTML -> a list of start tags, end tags and texts. Building a tree would take most of the time."""

from collections.abc import Iterator
from inspect import signature
from typing import Any, Final

from bs4 import BeautifulSoup
from bs4.builder import LXMLTreeBuilder  # type: ignore[attr-defined]
from lxml import etree

from naivebayes.errors import SourceError
lazy from naivebayes.markup.nesting import DeepParser

# A text, a start tag with its attributes, or None for the end of the innermost open element.
type Event = str | tuple[str, dict[str, str]] | None

MAX_TAGS: Final = 1_000_000
# lxml searches every open element at each stray end tag, which is quadratic in a deeper document.
MAX_LXML_DEPTH: Final = 1000


def parse_html(html: str) -> list[Event]:
    if html.count("<") > MAX_TAGS:
        raise SourceError(f"HTML exceeds the limit of {MAX_TAGS:,} tags")
    # BeautifulSoup warns that a single line without tags resembles a URL or a filename.
    markup = b"\n" + html.encode(errors="replace")
    recorder = _Recorder()
    try:
        BeautifulSoup(markup, builder=_StreamingBuilder(recorder))
    except RecursionError:
        return DeepParser().parse_events(markup.decode())
    return recorder.events


class _Recorder:
    """An lxml parser target."""

    def __init__(self) -> None:
        self.events: list[Event] = []
        self.data = self.events.append
        self.depth = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self.depth += 1
        if self.depth > MAX_LXML_DEPTH:
            raise RecursionError
        self.events.append((tag, attributes or {}))  # the empty mapping of lxml is slow

    def end(self, tag: str) -> None:
        self.depth -= 1
        self.events.append(None)

    def comment(self, text: str) -> None:
        if text.startswith("[CDATA["):  # SVG displays it, so it is hidden text
            self.events += [("template", {}), text.removeprefix("[CDATA["), None]

    def close(self) -> None:
        pass


# lxml inspects `start` for each document. That is slow unless its signature is stored.
vars(_Recorder.start)["__signature__"] = signature(_Recorder.start)


class _StreamingBuilder(LXMLTreeBuilder):  # type: ignore[misc]
    def __init__(self, recorder: _Recorder) -> None:
        super().__init__()
        self.recorder = recorder

    def prepare_markup(self, markup: Any, *args: Any, **kwargs: Any) -> Iterator[Any]:
        yield markup, "utf-8", None, False

    def default_parser(self, encoding: Any) -> Any:
        # Without huge_tree, lxml silently stops at a text or attribute of 10 MB.
        return etree.HTMLParser(target=self.recorder, encoding="utf-8", huge_tree=True)
