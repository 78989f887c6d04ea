"""HTML -> the displayed text, the hidden text and the links."""

lazy from naivebayes.markup.budget import Budget
lazy from naivebayes.markup.extraction import render_page


def strip_html(html: str) -> tuple[str, list[str]]:
    """The visible text, with a line for each block, and every href and src, in order."""
    return render_page(html, Budget())[:2]
