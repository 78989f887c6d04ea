"""An IMAP account. A message's key is "UIDVALIDITY:UID", so it expires with the mailbox's UIDs."""

import imaplib
import ipaddress
import ssl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import batched
from typing import Any, Final
from urllib.parse import unquote, urlsplit

from naivebayes.errors import UsageError, require_extra
from naivebayes.filtering.account import INBOX, AccountError, MessageInfo, UnmovableError
from naivebayes.mail.sources.roles import get_mailbox_role

with require_extra("imap"):
    from imapclient import IMAPClient
    from imapclient.exceptions import LoginError

DEFAULT_PORTS: Final = frozendict(imap=143, imaps=993)
MAX_FETCH_BYTES: Final = 2**21  # bounds memory, unless a single message is larger
MAX_FETCH_COUNT: Final = 500  # keeps a command within the 8,192 octets of RFC 7162, section 4
MAX_SEARCH_COUNT: Final = 50_000  # keeps a response within imaplib's line limit of 1 MB

# RFC 6154 and RFC 8457. The last three only repeat messages that are filed elsewhere.
SPECIAL_USE_ROLES: Final = frozendict(
    {
        b"\\junk": "junk",
        b"\\trash": "trash",
        b"\\sent": "sent",
        b"\\drafts": "drafts",
        b"\\all": "all",
        b"\\flagged": "all",
        b"\\important": "all",
    }
)


@contextmanager
def open_imap(
    url: str, password: str | None, *, oauth2: bool, timeout: float
) -> Iterator[ImapAccount]:
    """Log in. A network or protocol error inside the block becomes an AccountError."""
    scheme, user, host, port = parse_url(url)
    if not password:
        raise UsageError("no password: give `password_command`, or set NAIVEBAYES_IMAP_PASSWORD")
    try:
        context = ssl.create_default_context()
        client = IMAPClient(host, port, ssl=scheme == "imaps", ssl_context=context, timeout=timeout)
        try:
            client.normalise_times = False
            if scheme == "imap" and not is_loopback(host):
                if not client.has_capability("STARTTLS"):
                    raise AccountError(f"{host} does not offer STARTTLS: use imaps://")
                client.starttls(context)
            _log_in(client, user, password, oauth2)
            yield ImapAccount(client, f"imap://{user}@{host}")
            with suppress(OSError, imaplib.IMAP4.error):
                client.logout()
        finally:
            # After an error, LOGOUT would wait for a second timeout.
            with suppress(OSError):
                client.shutdown()
    except LoginError as error:
        reason = str(error).replace(password, "...")
        raise AccountError(f"{host} refused the login of {user}: {reason}") from None
    except ssl.SSLCertVerificationError as error:
        raise AccountError(
            f"the TLS certificate of {host} cannot be verified: {error.verify_message}"
        ) from error
    except TimeoutError as error:
        raise AccountError(f"{host} did not answer within the timeout of {timeout:g} s") from error
    except (OSError, imaplib.IMAP4.abort) as error:
        raise AccountError(f"the connection to {host}:{port} failed: {error}") from error
    except imaplib.IMAP4.error as error:
        raise AccountError(f"{host} refused a command: {error}") from error


def parse_url(url: str) -> tuple[str, str, str, int]:
    """The scheme, user, host and port. Errors do not quote `url`, which may contain a password."""
    expected = "an IMAP URL has the form imaps://USER@HOST[:PORT]"
    try:
        parts = urlsplit(url)
        port = parts.port
        host = (parts.hostname or "").encode("idna").decode()
    except ValueError:
        raise UsageError(expected) from None
    if parts.password is not None:
        raise UsageError("the URL must not contain a password: give `password_command`")
    has_path = parts.path.strip("/").upper() not in ("", INBOX) or parts.query or parts.fragment
    if parts.scheme not in DEFAULT_PORTS or not parts.username or not host or has_path:
        raise UsageError(expected)
    return parts.scheme, unquote(parts.username), host, port or DEFAULT_PORTS[parts.scheme]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _log_in(client: IMAPClient, user: str, password: str, oauth2: bool) -> None:
    if oauth2 and client.has_capability("AUTH=XOAUTH2"):
        client.oauth2_login(user, password)
    elif oauth2:
        client.oauthbearer_login(user, password)
    elif client.has_capability("AUTH=PLAIN"):
        client.plain_login(user, password)
    elif (user + password).isascii() and (user + password).isprintable():
        client.login(user, password)
    else:
        raise AccountError("the server offers only LOGIN, which needs an ASCII user and password")


class ImapAccount:
    """Implements `Account`. Mailboxes are opened read-only, except the inbox during a move."""

    def __init__(self, client: IMAPClient, name: str) -> None:
        self.client, self.name = client, name

    def list_mailboxes(self) -> dict[str, str | None]:
        shared_prefixes = self._list_shared_prefixes()
        declared: dict[str, str] = {}  # by SPECIAL-USE
        delimiters: dict[str, str] = {}
        for flags, delimiter, name in self.client.list_folders():
            attributes = {flag.lower() for flag in flags}
            if attributes & {b"\\noselect", b"\\nonexistent"} or name.startswith(shared_prefixes):
                continue
            if name.upper() != INBOX:
                delimiters[name] = (delimiter or b"/").decode()
                if special_uses := attributes & SPECIAL_USE_ROLES.keys():
                    declared[name] = SPECIAL_USE_ROLES[min(special_uses)]
        roles: dict[str, str | None] = {INBOX: "inbox", **declared}
        for name in sorted(delimiters.keys() - declared.keys(), key=lambda name: (len(name), name)):
            delimiter = delimiters[name]
            inherited = (
                role for parent, role in declared.items() if name.startswith(parent + delimiter)
            )
            roles[name] = next(inherited, None) or get_mailbox_role(name.replace(delimiter, "/"))
        return roles

    def list_keys(self, mailbox: str) -> list[str]:
        status = self.client.select_folder(mailbox, readonly=True)
        count, uids = status[b"EXISTS"], set()
        for first in range(1, count + 1, MAX_SEARCH_COUNT):
            last = first + MAX_SEARCH_COUNT - 1
            uids.update(self.client.search(f"{first}:{last if last < count else '*'} UNDELETED"))
        return [f"{status[b'UIDVALIDITY']}:{uid}" for uid in sorted(uids)]

    def fetch_info(self, mailbox: str, keys: Sequence[str]) -> list[MessageInfo]:
        return [
            MessageInfo(
                key,
                size=items[b"RFC822.SIZE"],
                received_at=date.timestamp() if (date := items[b"INTERNALDATE"]) else 0.0,
                is_seen=b"\\Seen" in items[b"FLAGS"],
                is_marked=bool({b"\\Answered", b"\\Flagged"} & set(items[b"FLAGS"])),
            )
            for batch in batched(keys, MAX_FETCH_COUNT, strict=False)
            for key, items in self._fetch_items(
                mailbox, batch, ["RFC822.SIZE", "INTERNALDATE", "FLAGS"]
            )
        ]

    def fetch_contents(
        self, mailbox: str, messages: Sequence[MessageInfo]
    ) -> Iterator[tuple[MessageInfo, bytes]]:
        for batch in _batch_by_size(messages):
            for key, items in self._fetch_items(mailbox, list(batch), ["BODY.PEEK[]"]):
                if (content := items.get(b"BODY[]")) is not None:
                    yield batch[key], content

    def prepare_move(self, key: str, destination: str) -> str:
        """The key that the next message in `destination` will have, at the least."""
        if not (self.client.has_capability("MOVE") or self.client.has_capability("UIDPLUS")):
            raise AccountError(
                "the server has neither MOVE nor UIDPLUS, so moving one message could "
                "expunge others: nothing was moved"
            )
        status = self.client.select_folder(destination, readonly=True)
        return f"{status[b'UIDVALIDITY']}:{status.get(b'UIDNEXT', 1)}"

    def move(self, key: str, destination: str, checkpoint: str) -> bool:
        has_move = self.client.has_capability("MOVE")
        found = self._fetch_items(INBOX, [key], ["FLAGS"] if has_move else ["FLAGS", "BODY.PEEK[]"])
        if not found:
            return False
        [(_, items)] = found
        content = items.get(b"BODY[]")
        if has_move or not self._has_copy(destination, checkpoint, content):
            if b"\\Deleted" in items[b"FLAGS"]:
                return False
            uids = self._select_mailbox(INBOX, [key], readonly=False)
            if has_move:
                self.client.move(uids, destination)
                return True
            self.client.copy(uids, destination)
            if not self._has_copy(destination, checkpoint, content):
                raise UnmovableError(f"its copy in {destination} is missing or differs")
        uids = self._select_mailbox(INBOX, [key], readonly=False)
        self.client.add_flags(uids, [b"\\Deleted"], silent=True)
        self.client.uid_expunge(uids)
        return True

    def _has_copy(self, mailbox: str, checkpoint: str, content: bytes | None) -> bool:
        """Whether a message with exactly this content has been added since `checkpoint`."""
        validity, first_uid = map(int, checkpoint.split(":"))
        status = self.client.select_folder(mailbox, readonly=True)
        if status[b"UIDVALIDITY"] != validity:
            first_uid = 1
        uids = self.client.search(f"UID {first_uid}:* UNDELETED") if status[b"EXISTS"] else []
        return content is not None and any(
            self.client.fetch([uid], ["BODY.PEEK[]"]).get(uid, {}).get(b"BODY[]") == content
            for uid in uids
            if uid >= first_uid  # "N:*" also matches the last message when its UID is below N
        )

    def _select_mailbox(self, mailbox: str, keys: Sequence[str], readonly: bool) -> list[int]:
        """Open `mailbox`, and return the UIDs of `keys`."""
        uids = self._select_valid(mailbox, keys, readonly)
        if len(uids) < len(keys):
            raise AccountError(f"the UIDVALIDITY of {mailbox} changed during this run: run again")
        return list(uids)

    def _select_valid(self, mailbox: str, keys: Sequence[str], readonly: bool) -> dict[int, str]:
        prefix = f"{self.client.select_folder(mailbox, readonly)[b'UIDVALIDITY']}:"
        return {int(key.removeprefix(prefix)): key for key in keys if key.startswith(prefix)}

    def _fetch_items(
        self, mailbox: str, keys: Sequence[str], items: list[str]
    ) -> list[tuple[str, dict[bytes, Any]]]:
        keys_by_uid = self._select_valid(mailbox, keys, readonly=True)
        response = self.client.fetch(list(keys_by_uid), items)
        return [(key, response[uid]) for uid, key in keys_by_uid.items() if uid in response]

    def _list_shared_prefixes(self) -> tuple[str, ...]:
        """How other users file their mail is not this user's judgement."""
        if not self.client.has_capability("NAMESPACE"):
            return ()
        _, other_users, shared = self.client.namespace()
        return tuple(prefix for prefix, _ in (*(other_users or ()), *(shared or ())) if prefix)


def _batch_by_size(messages: Sequence[MessageInfo]) -> Iterator[dict[str, MessageInfo]]:
    batch: dict[str, MessageInfo] = {}
    size = 0
    for message in messages:
        if batch and (size + message.size > MAX_FETCH_BYTES or len(batch) == MAX_FETCH_COUNT):
            yield batch
            batch, size = {}, 0
        batch[message.key] = message
        size += message.size
    if batch:
        yield batch
