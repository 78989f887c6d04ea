"""Text -> the URLs in it, and a rewritten URL -> its target."""

import re
from typing import Final
lazy from urllib.parse import unquote

URL_START: Final = r"(?:https?://|ftp://|www\.)"
_URL: Final = re.compile(rf"""\b{URL_START}[^\s<>"]+""", re.IGNORECASE | re.ASCII)
_SENTENCE_PUNCTUATION: Final = ".,;:!?)]}'"
_SAFE_LINK: Final = re.compile(
    r"""https?://(?:[a-z0-9-]++\.)?safelinks\.protection\.(?:outlook\.com|office365\.us)
        /[^?\#]*+\? (?:[^&\#]*+&)*? url=([^&\#]++)""",
    re.IGNORECASE | re.VERBOSE,
)
# A link is rewritten again by each organisation that it is forwarded to.
MAX_REWRITES: Final = 10


def find_urls(text: str) -> list[str]:
    """The URLs in plain text, without the punctuation of the sentence around them."""
    # The pattern is slow, so it runs only on the lines that could match.
    if "://" not in text and "www." not in text and "WWW." not in text:
        return []
    lines = [line for line in text.split("\n") if "://" in line or "www." in line.lower()]
    return [url.rstrip(_SENTENCE_PUNCTUATION) for url in _URL.findall("\n".join(lines))]


def unwrap_safe_link(url: str) -> str:
    """The target of a URL that Microsoft's Safe Links rewrote. Any other URL is unchanged."""
    for _ in range(MAX_REWRITES):
        if not (match := _SAFE_LINK.match(url)):
            break
        url = unquote(match[1])
    return url


def unwrap_safe_links(text: str) -> str:
    """Replace each Safe Links URL in plain text with its target."""
    if "safelinks.protection." not in text:
        return text
    return _URL.sub(_unwrap_match, text)


def _unwrap_match(match: re.Match[str]) -> str:
    url = match[0].rstrip(_SENTENCE_PUNCTUATION)
    return unwrap_safe_link(url) + match[0].removeprefix(url)
