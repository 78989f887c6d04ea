"""Parser events -> the visible text and the links."""

import re
from collections.abc import Mapping
from functools import partial
from inspect import signature
from typing import Final, Protocol

from naivebayes.markup.cascade import create_root_element
from naivebayes.markup.parser import BLOCK_TAGS, DepthError, parse_html
from naivebayes.markup.stylesheet import StyleSheet
from naivebayes.markup.visibility import BLACK, WHITE, Visibility

# These patterns run on a lower-case copy, which is several times faster than re.IGNORECASE.
_STYLE_TAG: Final = re.compile(rb"<style[\s>/]")
_FONT_COLOR: Final = re.compile(rb"<font\s[^<>]*?color")
_BODY_BACKGROUND: Final = re.compile(
    rb"""<body\s[^<>]*?(?:bgcolor|background[\w-]{0,6}+)\s*+[=:][\s"'#]*+"""
    rb"(?!(?:ffffff|fff|white)\b)"
)
_LINE_BREAK: Final = "\ud800"  # a lone surrogate, which no decoded text contains


class Style(Protocol):
    """What an open element's style means for its text."""

    @property
    def is_removed(self) -> bool: ...
    @property
    def is_visible(self) -> bool: ...
    @property
    def separates_words(self) -> bool: ...
    def create_child(self, tag: str, attributes: Mapping[str, str]) -> Style: ...


def extract_text(html: str, root: Style | None = None) -> tuple[str, list[str]]:
    markup = html.encode(errors="replace")
    if root is None:
        lowercase = markup.lower()
        sheet = StyleSheet(_find_style_sheets(markup, lowercase))
        root = create_root_element(sheet, _get_root_visibility(lowercase))
    handler = parse_html(markup, partial(_TextHandler, root))
    blocks = "".join(handler.pieces).split(_LINE_BREAK)
    lines = [" ".join(block.split()) for block in blocks if block and not block.isspace()]
    return "\n".join(lines), handler.links


def _get_root_visibility(lowercase: bytes) -> Visibility:
    """A default colour is unknown where lxml may lose the tag that overrides it in a browser.

    lxml ends a `font` element earlier than browsers do, and ignores a misplaced `body` tag.
    """
    color = None if _FONT_COLOR.search(lowercase) else BLACK
    return Visibility(
        color=color,
        body_color=color,
        background=None if _BODY_BACKGROUND.search(lowercase) else WHITE,
        is_quirks_mode=b"<!doctype" not in lowercase[:1000],
    )


def _find_style_sheets(markup: bytes, lowercase: bytes) -> list[tuple[str, str]]:
    """Each `style` element's media query and text. A rule also applies to the elements above it."""
    if not _STYLE_TAG.search(lowercase):
        return []
    end = lowercase.find(b"</style", lowercase.rfind(b"<style"))
    # A parser, unlike a pattern, skips the elements that are inside comments.
    handler = parse_html(markup[:end] if end > 0 else markup, _StyleHandler)
    return [(media, "".join(pieces)) for media, pieces in handler.sheets]


class _StyleHandler:
    def __init__(self, max_depth: float) -> None:
        self.max_depth = max_depth
        self.depth = 0
        self.is_in_style = False
        self.sheets: list[tuple[str, list[str]]] = []

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self.depth += 1
        if self.depth > self.max_depth:
            raise DepthError
        self.is_in_style = tag == "style"
        if self.is_in_style:
            self.sheets.append((attributes.get("media", ""), []))

    def end(self, tag: str) -> None:
        self.depth -= 1
        self.is_in_style = False

    def data(self, text: str) -> None:
        if self.is_in_style:
            self.sheets[-1][1].append(text)

    def close(self) -> None:
        pass


class _TextHandler:
    def __init__(self, root: Style, max_depth: float) -> None:
        self.max_depth = max_depth
        self.open_elements = [root]
        self.pieces: list[str] = []
        self.links: list[str] = []

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        open_elements = self.open_elements
        if len(open_elements) > self.max_depth:
            raise DepthError
        element = open_elements[-1].create_child(tag, attributes)
        open_elements.append(element)
        if attributes and (link := (attributes.get("href") or attributes.get("src") or "").strip()):
            self.links.append(link)
        # Any other tag, known or not, can be inside a word: <b>wat</b>ches.
        if tag in BLOCK_TAGS and not element.is_removed:
            self.pieces.append(_LINE_BREAK)

    def end(self, tag: str) -> None:
        open_elements = self.open_elements
        if len(open_elements) > 1 and not open_elements.pop().is_removed and tag in BLOCK_TAGS:
            self.pieces.append(_LINE_BREAK)

    def data(self, text: str) -> None:
        element = self.open_elements[-1]
        if element.is_visible:
            self.pieces.append(text)
        elif element.separates_words:
            self.pieces.append(" ")

    def close(self) -> None:
        pass


# lxml inspects `start` for each document. That is slow unless its signature is stored.
for method in _StyleHandler.start, _TextHandler.start:
    vars(method)["__signature__"] = signature(method)
