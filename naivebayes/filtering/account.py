"""What `sync` needs from a mail account. `maildir.py` and `imap.py` implement it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Final, Protocol

from naivebayes.errors import NaiveBayesError

INBOX: Final = "INBOX"


class AccountError(NaiveBayesError):
    """An account cannot be opened, read or changed safely."""


class UnmovableError(AccountError):
    """One message cannot be moved safely, and a retry would not help."""


@dataclass(frozen=True, slots=True)
class MessageInfo:
    """What an account knows about a message without reading its content."""

    key: str  # identifies the message within its mailbox, across runs
    size: int
    received_at: float  # Unix time
    is_seen: bool
    is_marked: bool  # answered or flagged by the user


class Account(Protocol):
    """No method deletes a message, rewrites it or changes its flags.

    Another client may remove a message at any time, so every method ignores a missing key.
    """

    name: str  # identifies the account in the model file, and contains no secret

    def list_mailboxes(self) -> dict[str, str | None]:
        """Each mailbox's name and role. The preferred mailbox of a role is listed first."""

    def list_keys(self, mailbox: str) -> list[str]:
        """The keys of the messages that are not marked as deleted."""

    def fetch_info(self, mailbox: str, keys: Sequence[str]) -> list[MessageInfo]: ...

    def fetch_contents(
        self, mailbox: str, messages: Sequence[MessageInfo]
    ) -> Iterator[tuple[MessageInfo, bytes]]: ...

    def prepare_move(self, key: str, destination: str) -> str:
        """A checkpoint for `move`. Raises AccountError if no move would be safe."""

    def move(self, key: str, destination: str, checkpoint: str) -> bool:
        """Move a message out of the inbox. False if another client has changed it meanwhile.

        Repeating an interrupted call with the same arguments completes it, without a duplicate.
        """
