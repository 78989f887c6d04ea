"""HTML -> the visible text and the links."""

lazy from naivebayes.markup.extraction import extract_text


def strip_html(html: str, *, format1: bool = False) -> tuple[str, list[str]]:
    """The visible text, with a line for each block, and every href and src, in order.

    With `format1`, only the hidden text that model format 1 detected is dropped.
    """
    return extract_text(html, format1)
