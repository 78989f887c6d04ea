"""One run of `sync`: learn from how an account's mail is filed, then move new spam to Junk.

The model file stores which messages have been handled. It is saved after learning and before each
move, so a run can be interrupted anywhere: the next one repeats a step, which changes nothing.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import chain, islice
from typing import Final

from naivebayes.filtering.account import INBOX, Account, AccountError, MessageInfo, UnmovableError
from naivebayes.filtering.deferral import (
    GRACE_SECONDS,
    HAM,
    Deferrals,
    classify_arrival,
    has_messages,
)
from naivebayes.inspection import MIN_RECOMMENDED_MESSAGES
from naivebayes.mail import Entry, as_message, compute_identity, log_skipped
from naivebayes.mail.entry import logger
from naivebayes.mail.parsing.message import MAX_MESSAGE_BYTES, TOO_LARGE
from naivebayes.mail.sources.roles import split_mailbox_name
from naivebayes.parallel import Workers
from naivebayes.predictor import Predictor
from naivebayes.voting import SPAM

CHECKPOINT_INTERVAL: Final = 2000  # messages learned between two saves
MAX_REMEMBERED_MOVES: Final = 20_000
HAM_ROLES: Final = frozenset({None, "inbox", "archive"})

type Examples = Iterator[tuple[Entry, str]]


@dataclass(frozen=True, slots=True)
class Move:
    key: str
    identity: str
    probability: float
    sender: str
    subject: str


@dataclass(slots=True)
class SyncReport:
    fetched_counts: dict[str, int] = field(default_factory=dict)  # by mailbox
    learned_count: int = 0
    relabelled_count: int = 0
    deferred_count: int = 0
    moves: list[Move] = field(default_factory=list)  # the new, sure spam in the inbox
    has_enough_mail: bool = False


def assign_labels(roles: dict[str, str | None], junk: str | None) -> tuple[str, dict[str, str]]:
    """The mailbox that spam is moved to, and the label of each mailbox to learn from."""
    candidates = [name for name, role in roles.items() if role == "junk"]
    if junk is not None:
        candidates.insert(0, junk)
    if not candidates or candidates[0] not in roles.keys() - {INBOX}:
        missing = "no Junk mailbox" if junk is None else f"no mailbox {junk!r} to move spam to"
        raise AccountError(
            f"the account has {missing}: create it, or give `junk` one of {[*roles]}"
        )
    # Two clients may each keep their own. Other names, such as Junk/Ham or Bulk, are ambiguous.
    spam = [candidates[0]]
    spam += (
        name for name in candidates if split_mailbox_name(name.lower())[-1] in ("junk", "spam")
    )
    labels = {name: HAM for name, role in roles.items() if role in HAM_ROLES and name not in spam}
    return candidates[0], labels | dict.fromkeys(spam, SPAM)


class SyncRun:
    """Call `resume_move`, `learn_mailboxes` and `move_spam` in turn. A dry run omits the last."""

    def __init__(
        self,
        predictor: Predictor,
        account: Account,
        junk: str | None = None,
        *,
        executor: Workers = None,
        on_fetch: Callable[[int, int], object] = lambda fetched_count, total_count: None,
    ) -> None:
        self.predictor, self.model, self.account = predictor, predictor.model, account
        self.executor, self.on_fetch = executor, on_fetch
        self.junk, self.labels = assign_labels(account.list_mailboxes(), junk)
        self.report = SyncReport()
        self.deferrals = Deferrals(predictor, account.name)
        # Mailbox -> key -> the identity in hex for spam and doubtful mail, and otherwise "".
        self.handled: dict[str, dict[str, str]] = {}
        # The identities that `sync` moved, oldest first. They are not the user's judgement.
        self.own_moves: dict[str, None] = dict.fromkeys(self.model.get_state("own moves", []))
        self.filed: set[bytes] = set()  # fetched in this run from outside the inbox
        self.total_count = 0

    def learn_mailboxes(self) -> SyncReport:
        # `labels` has Junk last, so a message that is leaving Junk is never listed in both.
        new = {mailbox: self._list_new(mailbox) for mailbox in self.labels}
        arrivals = self._list_accepted() + new[INBOX]
        self.total_count = sum(map(len, new.values())) + len(arrivals) - len(new[INBOX])
        new[INBOX], arrivals = self._split_backlog(arrivals)
        self._learn_examples(chain(self._read_spam(new), self._read_ham(new)))

        self.report.has_enough_mail = has_messages(self.predictor, MIN_RECOMMENDED_MESSAGES)
        self._learn_examples(self._triage_arrivals(arrivals))
        self.deferrals.finish_run(self.filed)
        self.report.deferred_count = len(self.deferrals.deferred - self.filed)
        return self.report

    # Listing

    def _list_new(self, mailbox: str) -> list[MessageInfo]:
        stored = self.model.get_state(self._get_state_key(mailbox), {})
        keys = self.account.list_keys(mailbox)
        self.handled[mailbox] = {key: stored[key] for key in keys if key in stored}
        return self.account.fetch_info(mailbox, [key for key in keys if key not in stored])

    def _list_accepted(self) -> list[MessageInfo]:
        """The deferred messages that now count as ham. Their flags decide, so none is fetched."""
        handled, accepted = self.handled[INBOX], []
        doubtful = {key: bytes.fromhex(identity) for key, identity in handled.items() if identity}
        known = self.model.get_records(doubtful.values())
        for message in self.account.fetch_info(INBOX, list(doubtful)):
            identity = doubtful[message.key]
            if identity in known:
                self.deferrals.should_defer(identity, message, classify=None)
                handled[message.key] = identity.hex() if self.deferrals.is_tracked(identity) else ""
            elif not self.deferrals.should_defer(identity, message, classify=lambda: None):
                del handled[message.key]
                accepted.append(message)
        return accepted

    def _split_backlog(
        self, messages: list[MessageInfo]
    ) -> tuple[list[MessageInfo], list[MessageInfo]]:
        """The inbox's backlog, which only a first run has, and its new arrivals."""
        if not self.deferrals.is_first_run or not messages:
            return [], messages
        latest = min(max(message.received_at for message in messages), self.deferrals.now)
        backlog: list[MessageInfo] = []
        arrivals: list[MessageInfo] = []
        for message in messages:
            is_recent = latest - message.received_at < GRACE_SECONDS
            is_new = is_recent and (self.deferrals.is_active or not message.is_seen)
            (arrivals if is_new else backlog).append(message)
        return backlog, arrivals

    # Reading and learning

    def _fetch_entries(
        self, mailbox: str, messages: Sequence[MessageInfo]
    ) -> Iterator[tuple[MessageInfo, bytes, Entry]]:
        """Each message with its identity. It is marked as handled, for the next save."""
        counts = self.report.fetched_counts
        for message in messages:
            if message.size > MAX_MESSAGE_BYTES:
                self.handled[mailbox][message.key] = ""
                log_skipped(f"{mailbox}/{message.key}", TOO_LARGE)
        within_limit = [message for message in messages if message.size <= MAX_MESSAGE_BYTES]
        for message, content in self.account.fetch_contents(mailbox, within_limit):
            self.handled[mailbox][message.key] = ""
            counts[mailbox] = counts.get(mailbox, 0) + 1
            self.on_fetch(sum(counts.values()), self.total_count)
            identity = compute_identity(content)
            if mailbox != INBOX:
                self.filed.add(identity)
            yield message, identity, Entry(f"{mailbox}/{message.key}", content)

    def _read_spam(self, new: dict[str, list[MessageInfo]]) -> Examples:
        for mailbox in self._list_mailboxes(SPAM):
            for message, identity, entry in self._fetch_entries(mailbox, new[mailbox]):
                self.handled[mailbox][message.key] = identity.hex()
                if identity.hex() not in self.own_moves:
                    yield entry, SPAM

    def _read_ham(self, new: dict[str, list[MessageInfo]]) -> Examples:
        in_junk = self._get_junk_identities()
        for mailbox in self._list_mailboxes(HAM):
            for _, identity, entry in self._fetch_entries(mailbox, new[mailbox]):
                if identity.hex() not in in_junk:
                    self.own_moves.pop(identity.hex(), None)
                    yield entry, HAM

    def _triage_arrivals(self, arrivals: list[MessageInfo]) -> Examples:
        """Yield the ham, report the sure spam, and defer the rest."""
        in_junk = self._get_junk_identities()
        known = self.model.get_identities() if arrivals else ()
        for message, identity, entry in self._fetch_entries(INBOX, arrivals):
            if identity.hex() in in_junk:
                continue  # a copy: the user has not taken it out of Junk
            is_judged = identity in known or identity.hex() in self.own_moves
            # A message that the user has opened may have come out of Junk since the last run.
            is_movable = not (is_judged or message.is_seen or message.is_marked)
            classify = cache(partial(classify_arrival, self.predictor, entry.content))
            verdict = classify() if is_movable and self.report.has_enough_mail else None
            if verdict is not None and verdict.label == SPAM and not verdict.unsure:
                del self.handled[INBOX][message.key]
                parsed = as_message(entry.content)
                details = verdict.probability, parsed.sender, parsed.subject
                self.report.moves.append(Move(message.key, identity.hex(), *details))
                continue
            is_deferred = self.deferrals.should_defer(
                identity, message, None if is_judged else classify
            )
            if self.deferrals.is_tracked(identity):
                self.handled[INBOX][message.key] = identity.hex()
            if not is_deferred:
                self.own_moves.pop(identity.hex(), None)
                yield entry, HAM

    def _learn_examples(self, examples: Examples) -> None:
        for first in examples:
            batch = chain([first], islice(examples, CHECKPOINT_INTERVAL - 1))
            changes = self.predictor.learn_many(batch, executor=self.executor)
            self.report.learned_count += changes.new
            self.report.relabelled_count += changes.moved
            self._save_state()
        self._save_state()

    def _list_mailboxes(self, label: str) -> list[str]:
        return [mailbox for mailbox in self.labels if self.labels[mailbox] == label]

    def _get_junk_identities(self) -> set[str]:
        mailboxes = self._list_mailboxes(SPAM)
        return {identity for mailbox in mailboxes for identity in self.handled[mailbox].values()}

    # Moving

    def move_spam(self, moves: Iterable[Move]) -> Iterator[Move]:
        """Yield each move once it is complete."""
        for move in moves:
            checkpoint = self.account.prepare_move(move.key, self.junk)
            was_moved_before = move.identity in self.own_moves  # as another copy
            self.own_moves[move.identity] = None
            self._save_moves(unfinished=[move.key, move.identity, checkpoint])
            is_moved = self._try_move(move.key, checkpoint)
            if not is_moved and not was_moved_before:
                del self.own_moves[move.identity]
            self._save_moves(unfinished=None)
            if is_moved:
                yield move

    def resume_move(self, dry_run: bool = False) -> None:
        """Complete the move that an earlier run was interrupted in."""
        if unfinished := self.model.get_state(f"unfinished move {self.account.name}"):
            key, identity, checkpoint = unfinished
            if dry_run:
                self.own_moves.pop(identity, None)  # so that it is reported if it is in the inbox
            else:
                self._try_move(key, checkpoint)
                self._save_moves(unfinished=None)

    def _try_move(self, key: str, checkpoint: str) -> bool:
        try:
            return self.account.move(key, self.junk, checkpoint)
        except UnmovableError as error:
            logger.warning("the spam %r stays in the inbox: %s", key, error)
            state_key = self._get_state_key(INBOX)
            self.model.set_state(state_key, self.model.get_state(state_key, {}) | {key: ""})
            return False

    # State

    def _get_state_key(self, mailbox: str) -> str:
        return f"handled {self.account.name} {mailbox!a}"

    def _save_state(self) -> None:
        states: dict[str, object] = {self._get_state_key(m): v for m, v in self.handled.items()}
        states["own moves"] = list(self.own_moves)
        with self.model.transaction():
            for key, value in states.items():
                if value != self.model.get_state(key):
                    self.model.set_state(key, value)

    def _save_moves(self, unfinished: list[str] | None) -> None:
        with self.model.transaction():
            self.model.set_state("own moves", list(self.own_moves)[-MAX_REMEMBERED_MOVES:])
            self.model.set_state(f"unfinished move {self.account.name}", unfinished)
