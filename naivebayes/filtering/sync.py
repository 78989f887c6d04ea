"""One run of `sync`: learn from how an account's mail is filed, then move new spam to Junk.

The model file has an index of each mailbox. A message is fetched when it is not in the index, or
when its status there is outdated. The index is saved after learning and around each move, so a run
can be interrupted anywhere: the next one repeats a step, which changes nothing.
"""

import time
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Final, NamedTuple

from naivebayes.filtering.account import INBOX, Account, MailboxError
from naivebayes.filtering.audit import HAM
from naivebayes.filtering.evidence import Evidence, classify_entry, read_header
from naivebayes.filtering.mailboxes import LEARNED_ROLES, ROLES, assign_roles
from naivebayes.mail import Entry, Message, as_message, compute_identity
from naivebayes.mail.entry import logger
from naivebayes.parallel import Workers
from naivebayes.predictor import Predictor
from naivebayes.voting import SPAM

CHECKPOINT_INTERVAL: Final = 2000  # messages learned between two saves
# A model with less ham than this is too often sure that ham is spam.
MIN_COUNTS_TO_MOVE: Final = Counter({SPAM: 10, HAM: 200})
MAX_BACKLOG_SECONDS: Final = 7 * 24 * 3600  # a first run moves no older mail
# Moving a message keeps these fields, and a second delivery of the same message changes them.
TRACE_FIELDS: Final = ("received", "delivered-to", "x-original-to")
COPY: Final = "copy"  # the status of a message that counts in another mailbox

type Examples = Iterator[tuple[Entry, str]]


class Move(NamedTuple):
    key: str
    destination: str
    probability: float
    message: Message


class IndexEntry(NamedTuple):
    identity: bytes
    delivery: str  # the identity in hex, then a checksum of the TRACE_FIELDS
    status: str  # the role and the mark under which it was handled, or "" to handle it again


class SyncRun:
    """Call `resume_move`, `learn_mailboxes`, `find_moves`, and `apply_move` on each, in turn."""

    def __init__(
        self,
        predictor: Predictor,
        account: Account,
        junk: Sequence[str] = (),
        exclude: Sequence[str] = (),
        unsure: str | None = None,
        on_fetch: Callable[[str, int, int], object] = lambda mailbox, count, total_count: None,
    ) -> None:
        self.predictor, self.model, self.account = predictor, predictor.model, account
        self.unsure, self.on_fetch = unsure, on_fetch
        self.evidence = Evidence(predictor, account.name)
        self.evidence.import_doubtful(account.name)
        state = self.model.get_state(f"account {account.name}", {})
        # A run without `unsure` must not take the mail that awaits review for filed mail.
        self.review = unsure or state.get("review")
        self.roles = assign_roles(account.list_mailboxes(), junk, exclude, unsure, self.review)
        self.junk = self._list_mailboxes("junk")[0]
        self.initial_identities = self.model.get_identities()
        self.indexes = {mailbox: self._load_index(mailbox) for mailbox in self.roles}
        self.arrivals = set(state.get("arrivals", ()))  # the keys in the inbox that may be moved
        # The deliveries that have been junked. One that appears elsewhere has been rescued.
        self.junked = {*state.get("junked", ()), *self._list_deliveries("junk", "unsure")}
        if not state and self.model.get_state(self._get_state_key(INBOX)) is not None:
            self.junked.update(self.model.get_state("own moves", ()))  # from release 0.2.0
        self.unfinished = self.model.get_state(f"unfinished move {account.name}")
        self.min_received_at = (
            time.time() - MAX_BACKLOG_SECONDS if self.evidence.is_first_run else 0
        )
        self.marks: dict[str, dict[str, str]] = {}  # mailbox -> key -> mark, as listed
        self.first_roles: dict[bytes, str] = {}  # of the mailboxes that have each identity
        self.fetched_counts: Counter[str] = Counter()
        self.learned_count = self.relabelled_count = self.deferred_count = 0
        self.error: Exception | None = None

    def learn_mailboxes(self, executor: Workers = None) -> None:
        # In this order, mail that is delivered or rescued meanwhile is never taken for a copy.
        for mailbox in reversed(self.roles):
            try:
                self.marks[mailbox] = self.account.list_messages(mailbox)
            except MailboxError as error:
                if mailbox == INBOX:
                    raise
                if self.roles[mailbox] != "ignored":
                    logger.warning("skipped a mailbox: %s", error)
        self._learn_examples(self._list_mailboxes("sent", "junk", "unsure"), executor)
        self._learn_examples(self._list_mailboxes(*ROLES[ROLES.index("inbox") :]), executor)

        spam_mailboxes = self.evidence.spam_mailboxes.copy()
        filed = {name: self._list_identities(name) for name in self._list_mailboxes("filed", "all")}
        self.relabelled_count += self.evidence.finish_run(filed)
        for mailbox in spam_mailboxes - self.evidence.spam_mailboxes:
            self.indexes[mailbox].clear()  # so that the next run learns it
        self.junked &= self._list_deliveries(*ROLES)
        self._save_state(self.roles)
        identities = self.model.get_identities()
        self.learned_count = len(identities - self.initial_identities)
        self.deferred_count = len(self._list_identities(INBOX) - identities)

    def _learn_examples(self, mailboxes: list[str], executor: Workers) -> None:
        def read_until_error() -> Examples:
            try:
                yield from chain.from_iterable(map(self._read_mailbox, mailboxes))
            except Exception as error:  # what has been fetched is still learned and saved
                self.error = error

        examples = read_until_error()
        for first in examples:
            batch = chain([first], islice(examples, CHECKPOINT_INTERVAL - 1))
            self.relabelled_count += self.predictor.learn_many(batch, executor=executor).moved
            self._save_state(self.roles)
        if self.error:
            self._save_state(self.roles)
            raise self.error

    def _read_mailbox(self, mailbox: str) -> Examples:
        role, index = self.roles[mailbox], self.indexes[mailbox]
        keys, previous = self._list_outdated(mailbox), {each.identity for each in index.values()}
        for key in index.keys() - self.marks.get(mailbox, index).keys():
            del index[key]
        in_junk = self._list_deliveries("junk", "unsure")
        for key, content, received_at, _ in self.account.fetch_messages(mailbox, keys):
            entry = Entry(f"{mailbox}/{key}", content, False, received_at, mailbox)
            identity, fields = compute_identity(content), read_header(entry)
            trace = ascii([fields.get(name) for name in TRACE_FIELDS])
            delivery = f"{identity.hex()} {zlib.crc32(trace.encode())}"
            if identity.hex() in self.junked and identity not in self.first_roles:
                self.junked.add(delivery)  # release 0.2.0 stored only the identity
            status, label = self._get_status(mailbox, key, identity), None
            if role == "sent":
                with self.model.snapshot():  # one connection for its several lookups
                    self.evidence.correspondents.record_sent(fields, received_at)
            elif status.startswith(LEARNED_ROLES) and content:
                mark, is_rescued = (
                    self.marks[mailbox][key],
                    delivery in self.junked and delivery not in in_junk,
                )
                label = self.evidence.select_label(entry, identity, role, mark, is_rescued)
            elif key in index and COPY not in (status, index[key].status):  # the role has changed
                self.evidence.withdrawn.add(identity)
            is_new = key not in index and identity not in previous and delivery not in self.junked
            if role == "inbox" and is_new and received_at >= self.min_received_at:
                self.arrivals.add(key)
            index[key] = IndexEntry(identity, delivery, status)
            self.fetched_counts[mailbox] += 1
            self.on_fetch(mailbox, self.fetched_counts[mailbox], len(keys))
            if label:
                yield entry, label
        for each in index.values():
            self.first_roles.setdefault(each.identity, role)

    def _list_outdated(self, mailbox: str) -> list[str]:
        def is_outdated(key: str) -> bool:
            if key not in index:  # ignored mail is identified only if All Mail has copies of it
                return role != "ignored" or "all" in self.roles.values()
            identity, _, status = index[key]
            if role == "inbox" and identity not in self.initial_identities and has_new_recipient:
                return True
            return status != self._get_status(mailbox, key, identity)

        role, index = self.roles[mailbox], self.indexes[mailbox]
        has_new_recipient = self.evidence.correspondents.has_new_recipient
        return list(filter(is_outdated, self.marks.get(mailbox, ())))

    def _get_status(self, mailbox: str, key: str, identity: bytes) -> str:
        role = self.roles[mailbox]
        if role != "inbox" and self.first_roles.get(identity, role) != role:
            return COPY
        return f"{role} {self.marks[mailbox][key]}" if role in LEARNED_ROLES else role

    def _list_mailboxes(self, *roles: str) -> list[str]:
        return [mailbox for mailbox, role in self.roles.items() if role in roles]

    def _list_identities(self, mailbox: str) -> set[bytes]:
        return {each.identity for each in self.indexes[mailbox].values() if each.status != COPY}

    def _list_deliveries(self, *roles: str) -> set[str]:
        indexes = (self.indexes[mailbox] for mailbox in self._list_mailboxes(*roles))
        return {entry.delivery for index in indexes for entry in index.values()}

    # Moving

    def can_filter(self) -> bool:
        return self.model.messages >= MIN_COUNTS_TO_MOVE

    def find_moves(self) -> list[Move]:
        """The spam among the arrivals that the user has not opened or marked."""
        index, marks, moves = self.indexes[INBOX], self.marks[INBOX], []
        keys = [key for key in index if key in self.arrivals and not marks[key]]
        records = self.model.get_records(index[key].identity for key in keys)
        ham = {identity for identity, record in records.items() if record.label == HAM}
        keys = [key for key in keys if index[key].identity not in ham]
        can_filter = self.can_filter()
        for key, content, _, is_seen in self.account.fetch_messages(
            INBOX, keys if can_filter else []
        ):
            entry = Entry(key, content)
            if is_seen or self.evidence.correspondents.is_trusted(read_header(entry)):
                continue
            verdict = classify_entry(self.predictor, entry)
            if verdict is None or verdict.label != SPAM:
                continue
            if destination := self.unsure if verdict.unsure else self.junk:
                moves.append(Move(key, destination, verdict.probability, as_message(content)))
        self.arrivals = {move.key for move in moves}
        self._save_state([])
        return moves

    def apply_move(self, move: Move) -> bool:
        checkpoint = self.account.prepare_move(move.key, move.destination)
        delivery = self.indexes[INBOX][move.key].delivery
        self.unfinished = [move.key, delivery, checkpoint, move.destination]
        self._save_state([])
        return self.resume_move() is not None

    def resume_move(self) -> str | None:
        """Complete the unfinished move, and return its destination if the message was moved."""
        if not self.unfinished:
            return None
        key, delivery, checkpoint, destination = [*self.unfinished, self.junk][:4]  # 0.2.0 has 3
        try:
            is_moved = self.account.move(key, destination, checkpoint)
        except MailboxError as error:
            logger.warning("the spam %r stays in the inbox: %s", key, error)
            is_moved = False
        if is_moved:
            self.indexes[INBOX].pop(key, None)
            self.junked.add(delivery)
        else:
            self.junked.discard(delivery)
        self.arrivals.discard(key)
        self.unfinished = None
        self._save_state([INBOX])
        return destination if is_moved else None

    # State

    def _get_state_key(self, mailbox: str) -> str:
        return f"handled {self.account.name} {mailbox!a}"

    def _load_index(self, mailbox: str) -> dict[str, IndexEntry]:
        index = {}
        for key, row in self.model.get_state(self._get_state_key(mailbox), {}).items():
            delivery, status, was_learned = (row, "", False) if isinstance(row, str) else row
            identity = bytes.fromhex(delivery.partition(" ")[0])
            was_pruned = was_learned and identity not in self.initial_identities
            index[key] = IndexEntry(identity, delivery, "" if was_pruned else status)
        return index

    def _save_state(self, mailboxes: Iterable[str]) -> None:
        identities, name = self.model.get_identities() - self.evidence.withdrawn, self.account.name
        states: dict[str, object] = {
            self._get_state_key(mailbox): {
                key: [delivery, status, identity in identities]
                for key, (identity, delivery, status) in self.indexes[mailbox].items()
            }
            for mailbox in mailboxes
        }
        lists = {"junked": sorted(self.junked), "arrivals": sorted(self.arrivals)}
        states[f"account {name}"] = {"review": self.review, **lists}
        self.evidence.save_state(states | {f"unfinished move {name}": self.unfinished})
