"""An element's attributes and its parent's style -> whether its text is displayed.

This only approximates CSS, since text that is wrongly taken for hidden is still scored.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from math import nan
from typing import Final

lazy from tinycss2 import color4, parse_one_declaration, serialize

type Color = tuple[float, ...]  # red, green, blue and alpha, from 0 to 1

DEFAULT_FONT_PIXELS: Final = 16
MIN_FONT_PIXELS: Final = 4
MIN_OPACITY: Final = 0.05
MIN_COLOR_DIFFERENCE: Final = 16 / 255  # in the channel that differs most
# Layouts shift boxes by some hundreds of pixels to centre them, and can be scrolled to the right.
MIN_OFFSET_PIXELS: Final = -900
MAX_OFFSET_PIXELS: Final = 5000
MAX_CACHED_STYLE_LENGTH: Final = 2000
MAX_VALUE_LENGTH: Final = 500  # a longer one holds a data URL
MAX_BRACKETS: Final = 50  # `serialize` recurses into them
# The start of the name of each property that can affect the text.
PROPERTY_NAME: Final = re.compile(
    r"display|visibility|opacity|color|background|font(?!-[^s])|position|left|right|top|bottom"
    r"|margin|text-indent|transform|clip|overflow|(max-)?(width|height)|direction|unicode-bidi"
)

_BLOCK_NAMES: Final = """address article aside blockquote body br button caption center dd details
    dir div dl dt fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr legend li main
    menu nav ol option p pre section select summary table td textarea th tr ul"""
BLOCK_TAGS: Final = frozenset(_BLOCK_NAMES.split())
_TABLE_TAGS: Final = frozenset({"table", "thead", "tbody", "tfoot", "tr", "td", "th"})
# What a browser declares for a tag. A colour or size that cannot be parsed is unknown.
_TAG_STYLES: Final = {
    **dict.fromkeys(
        ("iframe", "noframes", "script", "style", "template", "title"), "display:none!important;"
    ),
    **dict.fromkeys(("button", "select", "textarea"), "color:unknown;font-size:unknown;"),
    "a": "color:unknown;",
    "bdo": "unicode-bidi:bidi-override;",
}
_ATTRIBUTES: Final = frozenset(
    {"style", "hidden", "color", "size", "text", "bgcolor", "background", "dir"}
)
_DECLARATION: Final = re.compile(
    r"""(?s)(?:"[^"]*+"?|'[^']*+'?|\([^)]*+\)?|/\*.*?(?:\*/|$)|[^;])++"""
)
_LENGTH: Final = re.compile(r"([+-]?(?:\d*+\.)?\d++(?:e[+-]?\d++)?)([a-z%]*+)")
_PIXELS: Final = {"": 1, "px": 1, "pt": 4 / 3, "in": 96, "cm": 38, "mm": 4, "vw": 10, "vh": 10}
_EMPTY_SHAPE: Final = re.compile(
    r"""(?:scale[xy]?|circle)\(0[a-z%]*+[ ,)] | translate[xy]?\([^)]*?-\d{4}
      | rect\((?:[01](?:px)?[ ,)]++){4} | inset\((?:[5-9]\d|100)%\)""",
    re.VERBOSE,
)


@dataclass(frozen=True, slots=True, eq=False)
class Style:
    """What an element passes to its children, which can override all but `is_removed`."""

    is_visible: bool = True
    is_removed: bool = False
    separates_words: bool = False  # text in the colour of its background still takes up space
    is_reversed: bool = False
    visibility: str = "visible"
    font_size: float = DEFAULT_FONT_PIXELS
    color: Color | None = (0, 0, 0, 1)  # None is unknown
    background: Color | None = (1, 1, 1, 1)

    def create_child(self, tag: str, attributes: Mapping[str, str]) -> Style:
        if self.is_removed or (_ATTRIBUTES.isdisjoint(attributes) and tag not in _TAG_STYLES):
            return self
        is_cached = len(attributes.get("style", "")) < MAX_CACHED_STYLE_LENGTH
        compute = _compute_style if is_cached else _compute_style.__wrapped__
        return compute(self, tag, *map(attributes.get, _ATTRIBUTES))


get_style: Final = lru_cache(maxsize=4096)(Style)  # equal styles are one object, which hashes fast


@lru_cache(maxsize=4096)
def _compute_style(parent: Style, tag: str, *values: str | None) -> Style:
    css = _parse_attributes(tag, dict(zip(_ATTRIBUTES, values, strict=True)))
    size = parse_length(css.get("font-size", "1em"), parent.font_size, parent.font_size)
    size = size if size >= 0 else DEFAULT_FONT_PIXELS
    is_inherited = css.get("color", "inherit") in ("inherit", "unset", "currentcolor")
    color = parent.color if is_inherited else parse_color(css["color"])
    background = _compute_background(css, parent.background, color)
    visibility = css.get("visibility", "inherit").replace("inherit", parent.visibility)
    is_removed = _is_removed(tag, css, size)
    is_drawn = not (is_removed or visibility in ("hidden", "collapse") or size < MIN_FONT_PIXELS)
    is_visible = is_drawn and _has_contrast(color, background)
    has_override = "override" in css.get("unicode-bidi", "")
    is_reversed = css.get("direction") == "rtl" if has_override else parent.is_reversed
    return get_style(
        is_visible, is_removed, is_drawn, is_reversed, visibility, size, color, background
    )


def _parse_attributes(tag: str, attributes: Mapping[str, str | None]) -> dict[str, str]:
    """The declarations that the attributes stand for, overridden by those in `style`."""
    css = {
        "display": "inline" if attributes["hidden"] is None else "none",
        "direction": attributes["dir"],
    }
    if tag in ("font", "body"):
        css["color"] = attributes["color" if tag == "font" else "text"]
        css["font-size"] = attributes["size"] and "unknown"  # even size 1 is legible
    if tag == "body" or tag in _TABLE_TAGS:
        css["background-color"] = attributes["bgcolor"]
        css["background-image"] = attributes["background"]
    defaults = {
        name: value[:MAX_VALUE_LENGTH].strip().lower() for name, value in css.items() if value
    }
    return defaults | parse_declarations(_TAG_STYLES.get(tag, "") + (attributes["style"] or ""))


def _compute_background(
    css: Mapping[str, str], backdrop: Color | None, text_color: Color | None
) -> Color | None:
    value = css.get("background-color", "transparent")
    color = text_color if value == "currentcolor" else parse_color(value)
    if color is None or css.get("background-image", "none") != "none":
        return None
    if backdrop is None or css.get("position") in ("absolute", "fixed"):  # it may lie over an image
        return color if color[3] == 1 else None
    return *(color[i] * color[3] + backdrop[i] * (1 - color[3]) for i in range(3)), 1


def _has_contrast(color: Color | None, background: Color | None) -> bool:
    if color is None or background is None:
        return True
    return max(abs(color[i] - background[i]) for i in range(3)) * color[3] >= MIN_COLOR_DIFFERENCE


def _is_removed(tag: str, css: Mapping[str, str], font_size: float) -> bool:
    """Whether the box is not displayed, transparent, off the screen, or clipped to nothing."""

    def get_pixels(*names: str) -> list[float]:
        return [parse_length(css[name], font_size, 1000) for name in names if name in css]

    offsets = get_pixels("margin-left", "margin-top", "text-indent")
    if css.get("position", "static") != "static":
        offsets += get_pixels("left", "top") + [-each for each in get_pixels("right", "bottom")]
    is_clipped = css.get("overflow", "visible") != "visible" and tag not in _TABLE_TAGS
    sizes = get_pixels("width", "max-width", "height", "max-height") if is_clipped else []
    shapes = [css[name] for name in ("transform", "clip", "clip-path") if name in css]
    return (
        css["display"] == "none"
        or parse_length(css.get("opacity", "1"), 1, 1) < MIN_OPACITY
        or any(offset <= MIN_OFFSET_PIXELS or offset >= MAX_OFFSET_PIXELS for offset in offsets)
        or any(size <= 1 for size in sizes)
        or any(map(_EMPTY_SHAPE.search, shapes))
    )


def parse_declarations(style: str) -> dict[str, str]:
    """Longhand property -> the value that wins: the last important one, or else the last."""
    parsed = [_parse_declaration(text[:MAX_VALUE_LENGTH]) for text in _DECLARATION.findall(style)]
    parsed.sort(key=lambda declaration: declaration[0])
    return {name: value for _, longhands in parsed for name, value in longhands.items()}


@lru_cache(maxsize=4096)  # single declarations recur far more than whole styles do
def _parse_declaration(text: str) -> tuple[bool, dict[str, str]]:
    """Whether the declaration is important, and the longhand properties that it sets."""
    node = parse_one_declaration(text.lower(), skip_comments=True)
    if node.type != "declaration" or sum(map(text.count, "([{")) > MAX_BRACKETS:
        return False, {}
    values = [serialize([token]) for token in node.value if token.type != "whitespace"] or [""]
    return node.important, _expand_shorthand(node.lower_name, values)


def _expand_shorthand(name: str, values: list[str]) -> dict[str, str]:
    if name == "margin":
        left = values[3] if len(values) > 3 else values[:2][-1]
        return {"margin-top": values[0], "margin-left": left}
    if name == "font":  # the size follows any weight, such as 700, and precedes the line height
        sizes = (value for value in values if _LENGTH.match(value) and not value.endswith("00"))
        return {"font-size": next(sizes, values[0])}
    if name == "background":
        color = next((each for each in values if parse_color(each)), "transparent")
        image = next((each for each in values if "(" in each and each != color), "none")
        return {"background-color": color, "background-image": image}
    return {name.removesuffix("-x").removesuffix("-y"): " ".join(values)}


def parse_length(value: str, em_pixels: float, percent_base: float) -> float:
    """In pixels. Any other value, such as `var(--gap)`, gives NaN, which fails every comparison."""
    match = _LENGTH.fullmatch("1em" if value in ("inherit", "larger", "smaller") else value)
    scales = _PIXELS | {"em": em_pixels, "ex": em_pixels / 2, "rem": 16, "%": percent_base / 100}
    return float(match[1]) * scales.get(match[2], nan) if match else nan


@lru_cache(maxsize=1024)
def parse_color(value: str) -> Color | None:
    try:
        color = color4.parse_color(value) or color4.parse_color(f"#{value}")  # as in bgcolor=ffffff
        return tuple(color.to("srgb")) if isinstance(color, color4.Color) else None
    except NotImplementedError, ValueError, ArithmeticError:  # another colour space, or no colour
        return None
