"""CSS text -> declarations, lengths and colours."""

import re
from functools import lru_cache
from math import nan
from typing import Final

lazy from tinycss2 import color4, parse_one_declaration, serialize

type Color = tuple[float, ...]  # red, green, blue and alpha, from 0 to 1

MAX_VALUE_LENGTH: Final = 500  # a longer one holds a data URL
MAX_BRACKETS: Final = 50  # `serialize` recurses into them
# The start of the name of each property that can affect the text.
PROPERTY_NAME: Final = re.compile(
    r"display|visibility|opacity|color|background|font(?!-[^s])|position|left|right|top|bottom"
    r"|margin|text-indent|transform|clip|overflow|(max-)?(width|height)|direction|unicode-bidi"
)
_DECLARATION: Final = re.compile(
    r"""(?s)(?:"[^"]*+"?|'[^']*+'?|\([^)]*+\)?|/\*.*?(?:\*/|$)|[^;])++"""
)
_LENGTH: Final = re.compile(r"([+-]?(?:\d*+\.)?\d++(?:e[+-]?\d++)?)([a-z%]*+)")
_PIXELS: Final = {"": 1, "px": 1, "pt": 4 / 3, "in": 96, "cm": 38, "mm": 4, "vw": 10, "vh": 10}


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
