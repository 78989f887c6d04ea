"""How model format 1 read a message. Its token hashes depend on these exact rules."""

import re
from collections.abc import Iterable, Mapping
from typing import Final, NamedTuple, cast, override

from naivebayes.mail.parsing.display import RenderedPart
from naivebayes.mail.parsing.links import find_urls
from naivebayes.mail.parsing.message import Message, build_message, split_message
from naivebayes.mail.parsing.mime import ENCODED_MESSAGE, Part, parse_body
from naivebayes.mail.parsing.normalization import normalize_characters
lazy from naivebayes.markup.extraction import extract_text

_UNRENDERED_TAGS: Final = frozenset({"iframe", "noframes", "script", "style", "template", "title"})
_DECLARATION: Final = re.compile(r"(?:^|;)\s*+([a-z-]++)\s*+:\s*+([^;!]*)")
_ZERO: Final = re.compile(r"(?:0++\.?|0*+\.0++)[a-z%]*")
_RELATIVE_SIZE: Final = re.compile(r"[\d.]+(?:em|ex|%)|inherit|larger|smaller")


def parse_format1_message(raw: bytes) -> Message:
    """Parse as format 1 did, so that its token hashes still identify the mail that it learned."""
    fields, body = split_message(raw)
    return build_message(raw, fields, _render_all_parts(fields, body), _Format1Message)


class _Format1Message(Message):
    @staticmethod
    @override
    def normalize_text(text: str, limit: int) -> str:
        """Format 1 kept homoglyphs and spaced letters."""
        return normalize_characters(text, limit)


def _render_all_parts(
    fields: dict[str, str], body: bytes, is_attached: bool = False
) -> list[RenderedPart]:
    """Format 1 read every inline text part or, if those were empty, every text part."""
    leaves = [
        part
        for part in cast(Iterable[Part], parse_body(fields, body).walk())
        if not part.is_multipart() and part.get_content_maintype() in ("text", "multipart")
    ]
    inline = [part for part in leaves if not part.is_attached_file()]
    rendered = []
    for part in inline if any(part.decode_payload().strip() for part in inline) else leaves:
        source, content_type = part.decode_content(), part.get_content_type()
        if content_type == "text/html":
            rendered.append(RenderedPart(source, *extract_text(source, _InlineStyle())))
        elif content_type != ENCODED_MESSAGE:
            rendered.append(RenderedPart(source, source.strip(), find_urls(source)))
        elif not is_attached:
            rendered += _render_all_parts(*split_message(part.decode_payload()), is_attached=True)
    return rendered


class _InlineStyle(NamedTuple):
    """Format 1 detected hidden text from an element's own attributes only."""

    is_removed: bool = False
    is_invisible: bool = False
    has_zero_font: bool = False
    separates_words: bool = False

    @property
    def is_visible(self) -> bool:
        return not any(self)

    def create_child(self, tag: str, attributes: Mapping[str, str]) -> _InlineStyle:
        is_removed, is_invisible, has_zero_font, _ = self
        declarations = _DECLARATION.findall(attributes.get("style", "").lower())
        css = {name: value.strip() for name, value in declarations}
        height = css.get("max-height") or css.get("height", "")
        if (
            tag in _UNRENDERED_TAGS
            or "hidden" in attributes
            or css.get("display") == "none"
            or _ZERO.fullmatch(css.get("opacity", ""))
            or (css.get("overflow") == "hidden" and _ZERO.fullmatch(height))
        ):
            is_removed = True
        if "visibility" in css:
            is_invisible = css["visibility"] in ("hidden", "collapse")
        if size := css.get("font-size"):
            inherits_zero = has_zero_font and _RELATIVE_SIZE.fullmatch(size)
            has_zero_font = bool(_ZERO.fullmatch(size) or inherits_zero)
        elif "font" in css:
            has_zero_font = any(_ZERO.fullmatch(word.split("/")[0]) for word in css["font"].split())
        elif tag == "font" and "size" in attributes and "style" not in attributes:
            has_zero_font = False
        return _InlineStyle(is_removed, is_invisible, has_zero_font)
