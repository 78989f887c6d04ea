"""A header and a body -> the parts that a mail client displays, and their text and links."""

import re
from collections.abc import Iterable, Sequence
from typing import Final, NamedTuple

from naivebayes.mail.parsing.charsets import INVISIBLE_CHARACTERS, decode_text, normalize_newlines
from naivebayes.mail.parsing.headers import normalize_raw, read_fields, split_header
from naivebayes.mail.parsing.links import find_urls, unwrap_safe_link, unwrap_safe_links
from naivebayes.markup.bidi import resolve_overrides
from naivebayes.markup.budget import Budget
lazy from naivebayes.mail.parsing import plaintext
lazy from naivebayes.mail.parsing.mime import ENCODED_MESSAGE, Part, parse_body
lazy from naivebayes.markup.extraction import render_page

HTML: Final = "text/html"
CALENDAR: Final = "text/calendar"
AMP: Final = "text/x-amp-html"
# Every client renders these alternatives. It also renders one that is itself multipart.
_COMMON_TYPES: Final = ("text/plain", HTML)
_FIRST_DELIMITER: Final = re.compile(rb"""(?is)\A(?>.*?boundary="?([^"\n;]{1,70}+)).*?\n(--\1)""")
_PLAIN_TYPE: Final = re.compile(r'(?i)text/plain(?:; ?charset="?(?:us-ascii|([\w-]+))"?)?')

# A preheader is the hidden summary that bulk mail starts with. Scored alone, it resembles spam.
MAX_PREHEADER_LENGTH: Final = 200
MAX_PREHEADER_EXCESS: Final = 70  # over the length of the displayed text
_VISIBLE: Final = re.compile(rf"[^\s{INVISIBLE_CHARACTERS}]")


class RenderedPart(NamedTuple):
    source: str  # the decoded content, with its markup
    text: str
    links: list[str]
    hidden_passages: Sequence[str] = ()


def render_message(
    header: bytes, body: bytes, budget: Budget, is_attached: bool = False
) -> tuple[dict[str, str], list[RenderedPart]]:
    """The header's fields, and the displayed parts."""
    # Without a blank line before it, the first delimiter is taken for a stray line of the header.
    if b"\n--" in header and (match := _FIRST_DELIMITER.search(header)):
        header, body = header[: match.start(2)], header[match.start(2) :] + b"\n" + body
    fields = read_fields(header)
    # Most mail is unencoded plain text, which needs no `email` package.
    plain = _PLAIN_TYPE.fullmatch(fields.get("content-type", "text/plain"))
    if plain and fields.get("content-transfer-encoding", "7bit").lower() in ("7bit", "8bit"):
        return fields, [_render_plain_text(normalize_newlines(decode_text(body, plain[1])))]
    return fields, _render_parts(parse_body(fields, body), budget, is_attached)


def _render_plain_text(source: str) -> RenderedPart:
    text = plaintext.remove_pgp_armor(source) if "-----BEGIN PGP SIGNED" in source else source
    text = unwrap_safe_links(resolve_overrides(text)).strip()
    return RenderedPart(source, text, find_urls(text))


def _render_html(source: str, budget: Budget) -> RenderedPart:
    text, links, passages, is_hidden_first = render_page(source, budget)
    text = unwrap_safe_links(text) if _VISIBLE.search(text) else ""
    if "safelinks.protection." in "".join(links).lower():
        links = [unwrap_safe_link(link) for link in links]
    if bare_urls := find_urls(text):
        linked = set(links)  # the text of a link is often its URL
        links += [url for url in bare_urls if url not in linked]
    passages = [passage for passage in passages if any(map(str.isalnum, passage))]
    if passages and is_hidden_first and text:
        limit = min(_count_letters(text) + MAX_PREHEADER_EXCESS, MAX_PREHEADER_LENGTH)
        passages = passages if sum(map(_count_letters, passages)) > limit else []
    return RenderedPart(source, text, links, passages)


def _count_letters(text: str) -> int:
    """Count the digits too, but not the invisible characters that senders pad a preheader with."""
    return sum(map(str.isalnum, text))


def _render_parts(root: Part, budget: Budget, is_attached: bool) -> list[RenderedPart]:
    """Render the displayed parts or, if those have no text, the attached text files too."""
    attachments: list[Part] = []

    def render_tree(part: Part) -> list[RenderedPart]:
        content_type = part.get_content_type()
        if children := part.get_children():
            if content_type == "multipart/alternative":
                return render_alternatives(children)
            if content_type == "multipart/related":
                return render_related(children, part.get_param("start", "").strip("<>"))
            return render_all(children)
        if content_type == ENCODED_MESSAGE:
            if is_attached:  # one level only, since the MIME limits apply to each level separately
                return []
            header, body = split_header(normalize_raw(part.decode_payload()))
            return render_message(header, body, budget, is_attached=True)[1]
        # A multipart type has no children when its boundary never appears.
        is_text = content_type.startswith(("text/", "multipart/")) and content_type != AMP
        if is_text and not part.is_attached_file():
            return [_render_leaf(part, content_type, budget)]
        if is_text or part.has_html_filename():
            attachments.append(part)
        return []

    def render_all(parts: Iterable[Part]) -> list[RenderedPart]:
        return [rendered for part in parts for rendered in render_tree(part)]

    def render_alternatives(parts: list[Part]) -> list[RenderedPart]:
        # A client displays an invitation beside the message, not in place of it.
        invitations = [part for part in parts if part.get_content_type() == CALENDAR]
        candidates = [part for part in parts if part.get_content_type() != CALENDAR]
        candidates.sort(key=_is_commonly_rendered)
        rendered: list[RenderedPart] = []
        for part in reversed(candidates):
            rendered += (alternative := render_tree(part))  # one without text may still have links
            if _has_text(alternative):
                break
        return rendered + render_all(invitations)

    def render_related(parts: list[Part], start: str) -> list[RenderedPart]:
        # The other parts are resources of the root (RFC 2387), unless the type is misused.
        roots = (
            part for part in parts if start and part.get("content-id", "").strip("<>") == start
        )
        first = next(roots, parts[0])
        rendered = render_tree(first)
        if first.get_content_type() != "text/plain" and _has_text(rendered):
            return rendered
        return rendered + render_all(part for part in parts if part is not first)

    rendered = render_tree(root)
    if attachments and not _has_text(rendered):
        for part in attachments:
            content_type = HTML if part.has_html_filename() else part.get_content_type()
            rendered.append(_render_leaf(part, content_type, budget))
    return rendered


def _render_leaf(part: Part, content_type: str, budget: Budget) -> RenderedPart:
    text = source = part.decode_content()
    if content_type == HTML:
        return _render_html(source, budget)
    if content_type == CALENDAR:
        text = plaintext.extract_calendar_text(source)
    elif part.get_param("format", "").lower() == "flowed":
        delete_space = part.get_param("delsp", "").lower() == "yes"
        text = plaintext.join_flowed_lines(source, delete_space=delete_space)
    return _render_plain_text(text)._replace(source=source)


def _is_commonly_rendered(part: Part) -> bool:
    return part.is_multipart() or part.get_content_type() in _COMMON_TYPES


def _has_text(parts: list[RenderedPart]) -> bool:
    """Hidden text counts, or a sender could have a decoy read in place of what may be displayed."""
    return any(part.hidden_passages or _VISIBLE.search(part.text) for part in parts)
