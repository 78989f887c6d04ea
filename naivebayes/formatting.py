"""Mail is hostile text. This is how it is shown to a person."""

from collections.abc import Sequence
from unicodedata import category, east_asian_width


def escape_unprintable(text: str) -> str:
    """Spell out whatever a terminal might obey: escape codes, line breaks, changes of direction."""
    if text.isprintable():
        return text
    # Python counts no space but U+0020 as printable, though U+3000 and the others are harmless.
    return "".join(c if c.isprintable() or category(c) == "Zs" else ascii(c)[1:-1] for c in text)


def format_table(rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """Columns lined up: the first `left` to the left, and the numbers after them to the right."""
    cells = [[escape_unprintable(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        gaps = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        padded = [c + gaps[i] if i < left else gaps[i] + c for i, c in enumerate(row)]
        lines.append("  ".join(padded).rstrip())
    return "\n".join(lines)


def _width(text: str) -> int:
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text)
