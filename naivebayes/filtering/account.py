"""What `sync` needs from a mail account. `maildir.py` and `imap.py` implement it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Final, NamedTuple, Protocol

from naivebayes.errors import NaiveBayesError

INBOX: Final = "INBOX"

# A message has one of these marks, or else "". The last two are keywords of RFC 9051.
IMPORTANT: Final = "answered or flagged"
JUNK: Final = "$junk"
NOT_JUNK: Final = "$notjunk"


class AccountError(NaiveBayesError):
    """An account cannot be opened, read or changed safely."""


class MailboxError(AccountError):
    """A command failed on one mailbox or message, and the others are still usable."""


class StoredMessage(NamedTuple):
    key: str  # identifies the message within its mailbox, across runs
    content: bytes  # empty if it exceeds the size limit
    received_at: float  # Unix time
    is_seen: bool


class Account(Protocol):
    """No method deletes a message, rewrites it or changes its flags.

    Another client may remove a message at any time, so every method ignores a missing key.
    """

    name: str  # identifies the account in the model file, and contains no secret

    def list_mailboxes(self) -> dict[str, str | None]:
        """Each mailbox's name and role. The preferred mailbox of a role is listed first."""

    def list_messages(self, mailbox: str) -> dict[str, str]:
        """The key and the mark of each message that is not flagged as deleted."""

    def fetch_messages(self, mailbox: str, keys: Sequence[str]) -> Iterator[StoredMessage]:
        """A message that cannot be read is logged and skipped."""

    def prepare_move(self, key: str, destination: str) -> str:
        """A checkpoint for `move`. Raises AccountError if no move would be safe."""

    def move(self, key: str, destination: str, checkpoint: str) -> bool:
        """Move a message out of the inbox. False if another client has changed it meanwhile.

        Repeating an interrupted call with the same arguments completes it, without a duplicate.
        """


def select_mark(marks: Iterable[str]) -> str:
    """The mark that decides, among those of one message. Contradictory keywords cancel out."""
    keywords = {JUNK, NOT_JUNK}.intersection(marks := set(marks))
    return keywords.pop() if len(keywords) == 1 else IMPORTANT if IMPORTANT in marks else ""
