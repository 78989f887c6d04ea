"""Text formats other than HTML -> the text that a mail client displays."""

import re
from typing import Final

_SIGNATURE_SEPARATOR: Final = "-- "

_PGP_HEADER: Final = re.compile(
    r"^-----BEGIN PGP SIGNED MESSAGE-----[ \t]*+\n(?:(?:Hash|Charset): .*+\n)*+[ \t]*+\n?",
    re.MULTILINE,
)
_PGP_SIGNATURE: Final = re.compile(
    r"""^-----BEGIN\ PGP\ SIGNATURE-----[ \t]*+\n
        (?:(?:[A-Za-z]++:\ .*+ | [A-Za-z0-9+/=]*+[ \t]*+)\n)*+
        -----END\ PGP\ SIGNATURE-----""",
    re.MULTILINE | re.VERBOSE,
)

_CALENDAR_FOLD: Final = re.compile(r"\n[ \t]")
_CALENDAR_PROPERTY: Final = re.compile(
    r"""^(BEGIN|SUMMARY|LOCATION|DESCRIPTION|COMMENT|END) (?:;(?:"[^"\n]*+"|[^":\n])*+)? :(.*)""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_CALENDAR_ESCAPE: Final = re.compile(r"\\([nN\\,;])")


def join_flowed_lines(text: str, *, delete_space: bool) -> str:
    """Join the lines of each paragraph of `format=flowed` text (RFC 3676).

    A line that ends in a space continues on the next line of the same quote depth.
    """
    pieces = []
    open_depth = None  # the quote depth of the paragraph that the previous line left open
    for line in text.split("\n"):
        content = line.lstrip(">")
        depth = len(line) - len(content)
        content = content.removeprefix(" ")  # space-stuffing
        is_separator = content == _SIGNATURE_SEPARATOR
        if depth != open_depth or is_separator:
            pieces.append(f"\n{'>' * depth} " if depth else "\n")
        is_flowed = content.endswith(" ") and not is_separator
        pieces.append(content[:-1] if is_flowed and delete_space else content)
        open_depth = depth if is_flowed else None
    return "".join(pieces)


def remove_pgp_armor(text: str) -> str:
    """Reduce each clear-signed block (RFC 9580, section 7) to the text that was signed."""
    preamble, *blocks = _PGP_HEADER.split(text)
    pieces = [preamble]
    for block in blocks:
        signed, *rest = _PGP_SIGNATURE.split(block, maxsplit=1)
        pieces += [f"\n{signed}".replace("\n- ", "\n")[1:], *rest]  # dash-escaping
    return "".join(pieces)


def extract_calendar_text(calendar: str) -> str:
    """The summary, location, description and comments of each iCalendar event (RFC 5545)."""
    values = []
    is_alarm = False
    for name, value in _CALENDAR_PROPERTY.findall(_CALENDAR_FOLD.sub("", calendar)):
        if name.upper() in ("BEGIN", "END"):
            is_alarm = f"{name}:{value}".strip().upper() == "BEGIN:VALARM"
        elif not is_alarm:
            values.append(_CALENDAR_ESCAPE.sub(_decode_calendar_escape, value).strip())
    return "\n".join(filter(None, values))


def _decode_calendar_escape(escape: re.Match[str]) -> str:
    return "\n" if escape[1] in "nN" else escape[1]
