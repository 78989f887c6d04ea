"""The rule for what is ham, which `train` and `sync` share.

A message is ham when the user vouches for it, or when a model that has not learned it finds it
clearly ham. Filing a message vouches for it, unless such a model finds that mailbox mostly spam.

Normally the model itself classifies each message before learning it. A backlog, which the model
knows too little to classify, is learned provisionally, and then audited by cross-validation.
"""

import time
from collections.abc import Collection, Mapping
from functools import cached_property
from itertools import batched
from typing import Final

from naivebayes.errors import SourceError
from naivebayes.filtering.account import JUNK, NOT_JUNK
from naivebayes.filtering.audit import HAM, audit_records, has_enough_mail, is_clear_ham
from naivebayes.filtering.correspondents import Correspondents
from naivebayes.mail import Entry
from naivebayes.mail.entry import logger
from naivebayes.mail.parsing.message import split_message
from naivebayes.predictor import Predictor
from naivebayes.storage.learning import is_learned
from naivebayes.storage.records import TokenizedMessage
from naivebayes.voting import SPAM, Verdict

# A model with less spam than this is sure of too little of it, so its unsure verdicts count too.
SMALL_SPAM_COUNT: Final = 100
MIN_MAILBOX_SIZE: Final = 5  # fewer messages may be the user's corrections


def classify_entry(predictor: Predictor, entry: Entry) -> Verdict | None:
    """None for a message past a limit of the parser."""
    try:
        return predictor.classify(entry.content)
    except SourceError:
        return None


class Evidence:
    """One run over the account `name`: learn what `select_label` returns, then `finish_run`."""

    def __init__(self, predictor: Predictor, name: str) -> None:
        self.predictor, self.model, self.state_key = predictor, predictor.model, f"evidence {name}"
        self.correspondents = Correspondents(self.model)
        state = self.model.get_state(self.state_key, {})
        self.ham_count: int | None = state.get("ham_count")  # after the last complete run
        self.unaudited = set(map(bytes.fromhex, state.get("unaudited", ())))
        self.suspects = set(map(bytes.fromhex, state.get("suspects", ())))  # filed, yet spam
        self.spam_mailboxes = set(state.get("spam_mailboxes", ()))
        self.withdrawn: set[bytes] = set()  # to forget
        self.is_first_run = self.ham_count is None
        counts = self.model.messages
        was_pruned = self.ham_count is None or counts[HAM] < self.ham_count / 2
        self.is_backlog = was_pruned or not has_enough_mail(counts)
        self.is_migrated = self.model.get_state("has_legacy_records")

    @cached_property
    def labels(self) -> dict[bytes, str]:
        """The label of each learned message, including those that this run has selected."""
        batches = batched(self.model.get_identities(), 500, strict=False)  # bounds the memory
        records = (item for batch in batches for item in self.model.get_records(batch).items())
        return {identity: record.label for identity, record in records}

    def import_doubtful(self, inbox_name: str) -> None:
        """Release 0.2.0 listed the doubtful mail of each inbox, and learned it once it was read."""
        if self.is_first_run:
            self.unaudited.update(
                map(bytes.fromhex, self.model.get_state(f"doubtful {inbox_name}", ()))
            )

    def select_label(
        self, entry: Entry, identity: bytes, role: str, mark: str, is_rescued: bool
    ) -> str | None:
        """`role` is that of `entry.mailbox`: "junk", "inbox", or any other for filed mail."""
        previous = self.labels.get(identity)
        if role == "junk" and mark == NOT_JUNK:  # either may be outdated
            self.withdrawn.add(identity)
            return None
        if role == "junk" or mark == JUNK:
            return self.record_label(entry, identity, SPAM)
        if entry.mailbox in self.spam_mailboxes:
            if identity not in self.suspects:
                self._screen_filed(entry, identity)
            return None
        if previous == HAM and identity not in self.unaudited and not self.is_first_run:
            return HAM
        is_vouched = mark or (is_rescued and role == "inbox")
        if is_vouched or self.correspondents.is_trusted(read_header(entry)):
            return self.record_label(entry, identity, HAM)
        return self._select_unvouched(entry, identity, is_filed=role != "inbox")

    def record_label(self, entry: Entry, identity: bytes, label: str) -> str:
        """Record that the user gave `entry` this label, and return it."""
        previous, self.labels[identity] = self.labels.get(identity), label
        if label == SPAM and previous != SPAM:
            junked_at = None if previous or entry.is_explicit else entry.received_at
            self.correspondents.revoke_trust(read_header(entry), junked_at or time.time())
        elif label == HAM and previous == SPAM:
            self.correspondents.restore_trust(read_header(entry).get("from", ""))
        self.unaudited.discard(identity)
        self.suspects.discard(identity)
        return label

    def _select_unvouched(self, entry: Entry, identity: bytes, is_filed: bool) -> str | None:
        previous = self.labels.get(identity)
        if previous is None and self.is_migrated and is_learned(self.model, entry):
            return HAM
        if is_filed and (previous or self.is_backlog):
            self.unaudited.add(identity)
            if previous == SPAM:  # rescued, or else Junk was renamed
                self.suspects.add(identity)
        elif is_filed:
            self._screen_filed(entry, identity)
        elif previous is None and self.is_backlog:
            self.unaudited.add(identity)
        elif previous is None and not is_clear_ham(classify_entry(self.predictor, entry)):
            return None
        return None if previous == SPAM else self.labels.setdefault(identity, HAM)

    def _screen_filed(self, entry: Entry, identity: bytes) -> None:
        if self.is_backlog or self._is_suspect(classify_entry(self.predictor, entry)):
            self.suspects.add(identity)

    def _is_suspect(self, verdict: Verdict | None) -> bool:
        if verdict is None or verdict.label != SPAM:
            return False
        return not verdict.unsure or self.model.messages[SPAM] < SMALL_SPAM_COUNT

    def finish_run(self, filed: Mapping[str, Collection[bytes]]) -> int:
        """Audit the backlog and the `filed` mail of each mailbox. Returns the count of rescues."""
        is_due = self.unaudited and has_enough_mail(self.model.messages)
        verdicts = audit_records(self.model, self.unaudited) if is_due else {}
        all_filed = set[bytes]().union(*filed.values())
        self.suspects -= verdicts.keys()
        self.suspects |= {key for key, each in verdicts.items() if self._is_suspect(each)}
        self.suspects &= all_filed
        self._update_spam_mailboxes(filed)
        vouched = set[bytes]().union(*(filed[name] for name in filed.keys() - self.spam_mailboxes))
        rejected = all_filed | {key for key, each in verdicts.items() if not is_clear_ham(each)}
        records = self.model.get_records(self.unaudited | (rejected - vouched))
        ham = {key for key, record in records.items() if record.label == HAM}
        self.withdrawn |= (ham & rejected) - vouched
        rescued = [
            (TokenizedMessage("", key, None), HAM) for key in (records.keys() - ham) & vouched
        ]
        self.unaudited &= ham - verdicts.keys()
        self.ham_count = self.model.messages[HAM] - len(self.withdrawn)
        return self.predictor.learn_many(rescued).moved if rescued else 0

    def _update_spam_mailboxes(self, filed: Mapping[str, Collection[bytes]]) -> None:
        for mailbox, identities in filed.items():
            if len(identities) < MIN_MAILBOX_SIZE:
                continue
            if len(self.suspects.intersection(identities)) <= len(identities) / 2:
                self.spam_mailboxes.discard(mailbox)
            elif mailbox not in self.spam_mailboxes:
                self.spam_mailboxes.add(mailbox)
                logger.warning("%r is mostly spam, so it is not learned as ham", mailbox)

    def save_state(self, other_states: Mapping[str, object] = frozendict()) -> None:
        """In one transaction, forget the withdrawn mail and write the states that have changed."""
        state = {
            "ham_count": self.ham_count,
            "unaudited": sorted(map(bytes.hex, self.unaudited)),
            "suspects": sorted(map(bytes.hex, self.suspects)),
            "spam_mailboxes": sorted(self.spam_mailboxes),
        }
        with self.model.transaction():
            records, self.withdrawn = self.model.get_records(self.withdrawn), set()
            if keys := [key for key, record in records.items() if not record.is_explicit]:
                self.predictor.forget_many([TokenizedMessage("", key, None) for key in keys])
            self.correspondents.save_changes()
            for key, value in {self.state_key: state, **other_states}.items():
                if value != self.model.get_state(key):
                    self.model.set_state(key, value)


def read_header(entry: Entry) -> dict[str, str]:
    content = entry.content
    return split_message(content)[0] if isinstance(content, bytes) else content.headers
