"""Text with right-to-left overrides -> its characters in the order that they are read."""

import re
import unicodedata
from typing import Final

OVERRIDE: Final = "\u202e"
POP: Final = "\u202c"  # it ends the override, which otherwise ends with its line
_OVERRIDDEN: Final = re.compile(f"{OVERRIDE}(?:([^{OVERRIDE}{POP}]*+){POP}|([^\n{POP}]*+))")


def resolve_overrides(text: str) -> str:
    return _OVERRIDDEN.sub(_reverse_lines, text).strip() if OVERRIDE in text else text


def _reverse_lines(match: re.Match[str]) -> str:
    text = match[1] or match[2] or ""
    if any(unicodedata.bidirectional(character) in ("R", "AL") for character in set(text)):
        return text  # Hebrew and Arabic are read from the right
    return "\n".join(line[::-1] for line in text.split("\n"))
