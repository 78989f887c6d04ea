"""The senders whose mail is never junked: those the user wrote to, and those who reply to the user.

Each address and Message-ID has its own key in the model's state, so that a lookup takes the same
time however much mail was sent.
"""

import re
from collections.abc import Mapping
from typing import Any, Final

from naivebayes.mail.parsing.headers import extract_addresses
from naivebayes.storage.training_set import TrainingSet

type Fields = Mapping[str, str]  # of the outermost header, where the receiving server writes

MAX_REFERENCES: Final = 20  # bounds the lookups for one message
# Mail that is sent this soon after a spam arrived may be an answer to it.
REPLY_SECONDS: Final = 24 * 3600

_MESSAGE_ID: Final = re.compile(r"<[^<>\s]+>")
# A sender can add a field that says "pass", but cannot remove the server's. So any failure counts.
_DMARC_FAILURE: Final = re.compile(r"(?:^|;)[ \t]*dmarc[ \t]*=[ \t]*fail", re.I | re.MULTILINE)
# The fields of a vacation reply, bounce or read receipt, which a spam can trigger (RFC 3834).
_AUTOMATIC_FIELDS: Final = frozendict(
    {
        "auto-submitted": r"(?!no\b)",
        "precedence": "auto_reply|bulk|junk",
        "content-type": "multipart/report",
        "x-autoreply": "",
        "x-autorespond": "",
    }
)


class Correspondents:
    """Changes are visible at once, and reach the model with `save_changes`."""

    def __init__(self, model: TrainingSet) -> None:
        self.model = model
        self.changes: dict[str, Any] = {}
        self.has_new_recipient = False

    def is_trusted(self, fields: Fields) -> bool:
        sender = _get_sender(fields)
        if not sender or _DMARC_FAILURE.search(fields.get("authentication-results", "")):
            return False
        references = _MESSAGE_ID.findall(fields.get("references", ""))[-MAX_REFERENCES:]
        references += _MESSAGE_ID.findall(fields.get("in-reply-to", ""))[:1]
        with self.model.snapshot():
            is_reply = any(self._get_value("sent", reference) for reference in references)
            if not is_reply and self._get_value("recipient", sender) is None:
                return False
            is_own = sender in _list_addresses(fields, "delivered-to", "x-original-to")
            return not (is_own or any(self._get_value(kind, sender) for kind in ("own", "junked")))

    def record_sent(self, fields: Fields, sent_at: float) -> None:
        """Trust its recipients and the replies to it. Recording it again changes nothing."""
        message_ids = _MESSAGE_ID.findall(fields.get("message-id", ""))
        message_id = message_ids[0] if message_ids else f"{fields.get('date')} {fields.get('to')}"
        if self._get_value("sent", message_id) is not None:
            return
        # A message that the user redirected keeps the From and To of its author.
        prefix = "resent-" if "resent-from" in fields else ""
        for address in _list_addresses(fields, f"{prefix}from"):
            self._set_value("own", address, True)
        is_automatic = any(
            name in fields and re.match(pattern, fields[name], re.I)
            for name, pattern in _AUTOMATIC_FIELDS.items()
        )
        self._set_value("sent", message_id, not (is_automatic or prefix))
        names = () if is_automatic else (f"{prefix}to", f"{prefix}cc", f"{prefix}bcc")
        for address in _list_addresses(fields, *names):
            previous = self._get_value("recipient", address)
            self.has_new_recipient |= previous is None
            self._set_value("recipient", address, max(sent_at, previous or 0))
            self.restore_trust(address)

    def revoke_trust(self, fields: Fields, junked_at: float) -> None:
        """Distrust the sender of a spam, unless it is forged or the user has written since."""
        sender = _get_sender(fields)
        is_recent = (self._get_value("recipient", sender) or 0) < junked_at + REPLY_SECONDS
        if is_recent and self.is_trusted(fields):
            self._set_value("junked", sender, True)

    def restore_trust(self, addresses: str) -> None:
        for address in extract_addresses(addresses):
            if self._get_value("junked", address):
                self._set_value("junked", address, False)

    def save_changes(self) -> None:
        while self.changes:
            self.model.set_state(*self.changes.popitem())

    def _get_value(self, kind: str, name: str) -> Any:
        key = f"{kind} {name!a}"
        return self.changes[key] if key in self.changes else self.model.get_state(key)

    def _set_value(self, kind: str, name: str, value: Any) -> None:
        self.changes[f"{kind} {name!a}"] = value


def _get_sender(fields: Fields) -> str:
    """Empty if From has several addresses, since DMARC then checks none of them."""
    addresses = _list_addresses(fields, "from")
    return addresses[0] if len(addresses) == 1 else ""


def _list_addresses(fields: Fields, *names: str) -> list[str]:
    return [address for name in names for address in extract_addresses(fields.get(name, ""))]
