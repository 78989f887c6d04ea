"""Raw mail -> the same mail with SpamAssassin's verdict headers, for delivery rules to read."""

import re
from math import log
from typing import Final

from naivebayes.filtering.correspondents import Correspondents
from naivebayes.mail.parsing.headers import ENVELOPE_LINE
from naivebayes.mail.parsing.message import parse_message, split_message
from naivebayes.predictor import Predictor
from naivebayes.voting import SPAM, SURE_SPAM_ODDS, compute_margin, validate_labels

_ENVELOPE: Final = re.compile(ENVELOPE_LINE)
# CR CR LF results when a program converts LF to CRLF in mail that already has CRLF.
_LINE_END: Final = re.compile(rb"\r{0,2}\n")
_OWN_VERDICT: Final = re.compile(
    rb"X-Spam-Flag: (?:YES|NO)[\r\n]+X-Spam-Status: [^\r\n]* tests=\w+ verdict="
)


def add_verdict_headers(raw: bytes, predictor: Predictor) -> bytes:
    vote = predictor.compute_vote(parse_message(raw))
    validate_labels(vote.scores, spam_required_by="filtering")
    verdict = vote.make_verdict()
    is_flagged = verdict.label == SPAM and not verdict.unsure
    category, tests = "unsure" if verdict.unsure else SPAM if is_flagged else "ham", "none"
    if category != "ham" and Correspondents(predictor.model).is_trusted(split_message(raw)[0]):
        is_flagged, category, tests = False, "ham", "CORRESPONDENT"
    score = compute_margin(vote.scores, SPAM)
    # Rules often search this line for "yes" in any case, so our own name must stay out of it.
    status = (
        f"{'Yes' if is_flagged else 'No'}, score={score:.1f} "
        f"required={log(SURE_SPAM_ODDS * vote.cost):.1f} tests={tests} "
        f"verdict={category} probability={verdict.probabilities[SPAM]:.4f}"
    )
    return set_headers(raw, {"X-Spam-Flag": "YES" if is_flagged else "NO", "X-Spam-Status": status})


def set_headers(raw: bytes, fields: dict[str, str]) -> bytes:
    """Insert the X-Spam-* `fields` at the top of the header.

    An existing field of the same name is renamed to X-Spam-Prev-*, as in SpamAssassin, so that
    delivery rules cannot match it. Our own earlier verdict is removed. No other byte changes.
    """
    envelope = match[0] if (match := _ENVELOPE.match(raw)) else b""
    mail = raw[len(envelope) :]
    first_line_end = _LINE_END.search(mail)
    line_end = first_line_end[0] if first_line_end else b"\r" if b"\r" in mail else b"\n"
    terminator = line_end[-1:]

    # The header must end where a delivery agent ends it, or a forged field could follow it.
    blank_line = re.search(rb"(?:\A|%b)(?:%b|%b)" % (terminator, line_end, terminator), mail)
    header_length = blank_line.end() if blank_line else len(mail)
    lines = [line + terminator for line in mail[:header_length].split(terminator)]
    lines[-1] = lines[-1].removesuffix(terminator)

    for index in reversed(range(len(lines) - 1)):
        if _OWN_VERDICT.match(lines[index] + lines[index + 1]):
            lines[index : index + 2] = b"", b""
    same_name = re.compile(rf"(?=(?:{'|'.join(fields)})[ \t]*:)X-Spam-".encode(), re.IGNORECASE)
    lines = [
        match[0] + b"Prev-" + line[match.end() :] if (match := same_name.match(line)) else line
        for line in lines
    ]
    # An indented first line would become a continuation of our fields if it followed them.
    top = next((index for index, line in enumerate(lines) if line[:1] not in (b" ", b"\t")), 0)
    lines[top:top] = [f"{name}: {value}".encode() + line_end for name, value in fields.items()]
    return b"".join([envelope, *lines, mail[header_length:]])
