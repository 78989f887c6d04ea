"""An IMAP account. A message's key is "UIDVALIDITY:UID", so it expires with the mailbox's UIDs."""

import imaplib
import ipaddress
import re
import ssl
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import batched, product
from typing import Any, Final
from urllib.parse import unquote, urlsplit

from naivebayes.errors import UsageError, require_extra
from naivebayes.filtering import account
from naivebayes.filtering.account import INBOX, AccountError, MailboxError, StoredMessage
from naivebayes.mail import log_skipped
from naivebayes.mail.parsing.message import MAX_MESSAGE_BYTES, TOO_LARGE
from naivebayes.mail.sources.roles import get_mailbox_role
from naivebayes.parallel import split_batches

with require_extra("imap"):
    from imapclient import IMAPClient
    from imapclient.exceptions import LoginError

DEFAULT_PORTS: Final = frozendict(imap=143, imaps=993)
MAX_FETCH_BYTES: Final = 2**21  # bounds memory, unless a single message is larger
MAX_FETCH_COUNT: Final = 500  # keeps a command within the 8,192 octets of RFC 7162, section 4
MAX_SEARCH_COUNT: Final = 50_000  # keeps a response within imaplib's line limit of 1 MB
MAX_CONNECTION_COUNT: Final = 50  # in one run, since a server may block an account for more
USER_FLAGS: Final = frozenset({b"\\seen", b"\\answered", b"\\flagged", b"$notjunk"})

# RFC 6154 and RFC 8457. The last three repeat messages that are in other mailboxes.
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

type Responses = dict[str, dict[bytes, Any]]  # key -> item's name -> value


@contextmanager
def open_imap(
    url: str, password: str | None, *, oauth2: bool, timeout: float
) -> Iterator[ImapAccount]:
    """Log in. A network or protocol error inside the block becomes an AccountError."""
    scheme, user, host, port = parse_url(url)
    if not password:
        raise UsageError("no password: give `password_command`, or set NAIVEBAYES_IMAP_PASSWORD")

    def connect_client() -> IMAPClient:
        context = ssl.create_default_context()
        client = IMAPClient(host, port, ssl=scheme == "imaps", ssl_context=context, timeout=timeout)
        cleanup.callback(_close_socket, client)  # after an error, LOGOUT would time out again
        client.normalise_times = False
        if scheme == "imap" and not is_loopback(host):
            if not client.has_capability("STARTTLS"):
                raise AccountError(f"{host} does not offer STARTTLS: use imaps://")
            client.starttls(context)
        _log_in(client, user, password, oauth2)
        return client

    try:
        with ExitStack() as cleanup:
            yield (opened := ImapAccount(connect_client, f"imap://{user}@{host}"))
            with suppress(OSError, imaplib.IMAP4.error):
                opened.client.logout()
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
    is_ascii = (user + password).isascii() and (user + password).isprintable()
    if oauth2 and client.has_capability("AUTH=XOAUTH2"):
        client.oauth2_login(user, password)
    elif oauth2:
        client.oauthbearer_login(user, password)
    elif is_ascii and not client.has_capability("LOGINDISABLED"):
        client.login(user, password)  # iCloud offers PLAIN too, but may reject it
    elif client.has_capability("AUTH=PLAIN"):
        client.plain_login(user, password)
    else:
        raise AccountError("the server offers only LOGIN, which needs an ASCII user and password")
    if client.has_capability("ID"):  # NetEase refuses every mailbox until it gets this
        with suppress(imaplib.IMAP4.error):
            client.id_({"name": "naivebayes"})


def _close_socket(client: IMAPClient) -> None:
    with suppress(OSError):
        client.shutdown()


class ImapAccount:
    """Implements `Account`. Mailboxes are opened read-only, except the inbox during a move."""

    def __init__(self, connect: Callable[[], IMAPClient], name: str) -> None:
        self.connect, self.name = connect, name
        self.client, self.connection_count = connect(), 1
        # RFC 9738: the server may silently omit the messages past this many in one command.
        limits = re.findall(rb"MESSAGELIMIT=([1-9]\d*)", b" ".join(self.client.capabilities()))
        self.message_limit = min([MAX_SEARCH_COUNT, *map(int, limits)])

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

    def list_messages(self, mailbox: str) -> dict[str, str]:
        """A search for each mark is much quicker than fetching every message's flags."""
        with self._isolate_failure(mailbox):
            status = self.client.select_folder(mailbox, readonly=True)
            count, flags = status[b"EXISTS"], [flag.lower() for flag in status.get(b"FLAGS", ())]
            criteria = {"": "ALL", account.IMPORTANT: "OR ANSWERED FLAGGED"}
            for keyword in "$Junk", "$NotJunk":
                if keyword.lower().encode() in flags:
                    criteria[keyword.lower()] = f"KEYWORD {keyword}"
            marks: dict[int, list[str]] = {}
            for first, mark in product(range(1, count + 1, self.message_limit), criteria):
                last = min(first + self.message_limit - 1, count)
                for uid in self.client.search(f"{first}:{last} UNDELETED {criteria[mark]}"):
                    marks.setdefault(uid, []).append(mark)
        return {
            f"{status[b'UIDVALIDITY']}:{uid}": account.select_mark(marks[uid])
            for uid in sorted(marks)
        }

    def fetch_messages(self, mailbox: str, keys: Sequence[str]) -> Iterator[StoredMessage]:
        for batch in batched(keys, min(MAX_FETCH_COUNT, self.message_limit), strict=False):
            details = self._fetch_readable(mailbox, batch, ["RFC822.SIZE", "INTERNALDATE", "FLAGS"])
            sizes = {key: items.get(b"RFC822.SIZE", 0) for key, items in details.items()}
            for key in [key for key, size in sizes.items() if size > MAX_MESSAGE_BYTES]:
                log_skipped(f"{mailbox}/{key}", TOO_LARGE)
                del sizes[key]
                yield StoredMessage(key, b"", 0, is_seen=False)
            for group in split_batches(sizes, sizes.__getitem__, MAX_FETCH_BYTES):
                for key, items in self._fetch_readable(mailbox, group, ["BODY.PEEK[]"]).items():
                    date, flags = details[key].get(b"INTERNALDATE"), details[key][b"FLAGS"]
                    if (content := items.get(b"BODY[]")) is not None:
                        received_at = date.timestamp() if date else 0
                        yield StoredMessage(key, content, received_at, b"\\Seen" in flags)

    def _fetch_readable(self, mailbox: str, keys: Sequence[str], items: list[str]) -> Responses:
        """If the fetch fails, try each message alone, and skip those that fail again."""
        with suppress(MailboxError), self._isolate_failure(mailbox):
            return self._fetch_items(mailbox, keys, items)
        responses: Responses = {}
        for key in keys:
            try:
                with self._isolate_failure(mailbox):
                    responses |= self._fetch_items(mailbox, [key], items)
            except MailboxError as error:
                log_skipped(f"{mailbox}/{key}", str(error))
        return responses

    @contextmanager
    def _isolate_failure(self, mailbox: str) -> Iterator[None]:
        """Raise MailboxError, and reconnect if need be: Dovecot disconnects on a failed FETCH."""
        try:
            yield
        except (OSError, imaplib.IMAP4.error) as error:
            if isinstance(error, OSError | imaplib.IMAP4.abort):
                if self.connection_count == MAX_CONNECTION_COUNT:
                    raise AccountError(
                        f"too many connections failed in {mailbox}: {error}"
                    ) from error
                _close_socket(self.client)
                self.client, self.connection_count = self.connect(), self.connection_count + 1
            raise MailboxError(f"{mailbox} cannot be read: {error}") from error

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
        if not found or USER_FLAGS.intersection(flag.lower() for flag in found[key][b"FLAGS"]):
            return False
        content = found[key].get(b"BODY[]")
        if has_move or not self._has_copy(destination, checkpoint, content):
            uids = list(self._select_mailbox(INBOX, [key], readonly=False))
            if not uids or b"\\Deleted" in found[key][b"FLAGS"]:
                return False
            if has_move:
                self.client.move(uids, destination)
                return True
            self.client.copy(uids, destination)
            if not self._has_copy(destination, checkpoint, content):
                raise MailboxError(f"its copy in {destination} is missing or differs")
        if uids := list(self._select_mailbox(INBOX, [key], readonly=False)):
            self.client.add_flags(uids, [b"\\Deleted"], silent=True)
            self.client.uid_expunge(uids)
        return bool(uids)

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

    def _select_mailbox(self, mailbox: str, keys: Sequence[str], readonly: bool) -> dict[int, str]:
        """Open `mailbox`, and return those of `keys` that are still valid, by UID."""
        prefix = f"{self.client.select_folder(mailbox, readonly)[b'UIDVALIDITY']}:"
        return {int(key.removeprefix(prefix)): key for key in keys if key.startswith(prefix)}

    def _fetch_items(self, mailbox: str, keys: Sequence[str], items: list[str]) -> Responses:
        keys_by_uid = self._select_mailbox(mailbox, keys, readonly=True)
        response = self.client.fetch(list(keys_by_uid), items)
        return {key: response[uid] for uid, key in keys_by_uid.items() if uid in response}

    def _list_shared_prefixes(self) -> tuple[str, ...]:
        """How other users file their mail is not this user's judgement."""
        if not self.client.has_capability("NAMESPACE"):
            return ()
        _, other_users, shared = self.client.namespace()
        return tuple(prefix for prefix, _ in (*(other_users or ()), *(shared or ())) if prefix)
