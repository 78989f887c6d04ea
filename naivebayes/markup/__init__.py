"""HTML -> the visible text and the links."""

lazy from naivebayes.markup.extraction import extract_text


def strip_html(html: str) -> tuple[str, list[str]]:
    """The visible text, with a line for each block, and every href and src, in order."""
    return extract_text(html)
