"""Training on sources that may be live mailboxes, so that it is safe to repeat every night."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Final

from naivebayes.errors import EmptySourceError
from naivebayes.filtering.deferral import HAM, Deferrals, classify_arrival
from naivebayes.filtering.maildir import describe_file, is_maildir
from naivebayes.mail import Entry, compute_identity, read_corpus, read_labelled, read_path_list
from naivebayes.mail.entry import logger
from naivebayes.mail.sources.roles import get_mailbox_role
from naivebayes.parallel import Workers
from naivebayes.predictor import Predictor
from naivebayes.storage.batches import Item
from naivebayes.storage.learning import Changes
from naivebayes.storage.records import TokenizedMessage
from naivebayes.voting import SPAM

SPOOL_DIRECTORIES: Final = frozenset({Path("/var/mail"), Path("/var/spool/mail")})

type Examples = Iterable[tuple[Item, str]]


@dataclass(frozen=True, slots=True)
class TrainingReport:
    changes: Changes
    deferred_count: int
    message_counts: Counter[tuple[str, str]]  # (mailbox, label) -> messages taken from it


def train_on_sources(
    predictor: Predictor,
    corpora: Sequence[str] = (),
    spam: Sequence[str] = (),
    ham: Sequence[str] = (),
    *,
    files_from: bool = False,
    executor: Workers = None,
    track_progress: Callable[[Examples], Examples] = iter,
    **columns: str | None,
) -> TrainingReport:
    """Learn all the sources as one change. With `files_from`, `spam` and `ham` are lists of paths.

    Doubtful arrivals in an inbox under `ham` are deferred. Some of `spam` and `ham` may be empty,
    as Junk is after it has been emptied, but not all of them.
    """
    if files_from:
        spam, ham = ([path for name in of for path in read_path_list(name)] for of in (spam, ham))
    message_counts: Counter[tuple[str, str]] = Counter()
    inboxes = _Inboxes(predictor)

    def read_examples() -> Examples:
        for corpus in corpora:
            for entry, label in read_corpus(corpus, **columns):
                message_counts[corpus, label] += 1
                yield entry, label
        empty_sources = []
        for label, sources, others in (SPAM, spam, ham), (HAM, ham, spam):
            for source in sources:
                exclude = () if os.path.isfile(source) else others  # noqa: PTH113
                try:
                    for entry, _ in read_labelled(source, label, exclude=exclude, **columns):
                        if item := inboxes.screen_entry(entry) if label == HAM else entry:
                            message_counts[_get_mailbox_name(entry), label] += 1
                            yield item, label
                except EmptySourceError as error:
                    empty_sources.append((source, error))
        if not corpora and len(empty_sources) == len(spam) + len(ham):
            raise empty_sources[0][1] if empty_sources else EmptySourceError("no file is listed")
        for source, _ in empty_sources:
            logger.warning("no mail in %r", source)

    changes = predictor.learn_many(track_progress(read_examples()), executor=executor)
    return TrainingReport(changes, inboxes.finish_run(), message_counts)


def _get_mailbox_name(entry: Entry) -> str:
    return entry.mailbox or "(single messages)"


def is_inbox(mailbox: Path) -> bool:
    """Whether mail is delivered to `mailbox`, as opposed to being filed there by the user."""
    role = get_mailbox_role(mailbox.name)
    if role or not is_maildir(mailbox):
        return role == "inbox" or mailbox.parent in SPOOL_DIRECTORIES
    is_subfolder = mailbox.name.startswith(".") and is_maildir(mailbox.parent)
    return not is_subfolder and mailbox.name.lower() != HAM


class _Inboxes:
    """Applies the deferral rule to each inbox that a run reads."""

    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor
        self.known = predictor.model.get_identities()
        self.deferrals: dict[str, Deferrals | None] = {}  # by mailbox; None if it is no inbox
        self.filed: set[bytes] = set()

    def screen_entry(self, entry: Entry) -> Item | None:
        """What to learn as ham for `entry`, or None if it is deferred."""
        identity = compute_identity(entry.content)
        is_known = identity in self.known
        deferrals = self._get_deferrals(entry)
        if deferrals is None:
            self.filed.add(identity)
        else:
            classify = partial(classify_arrival, self.predictor, entry.content)
            message = describe_file(Path(entry.source).name, 0, entry.received_at or 0)
            if deferrals.should_defer(identity, message, None if is_known else classify):
                return None
        if is_known:  # which saves computing the identity again
            return TokenizedMessage(entry.source, identity, None, entry.is_explicit)
        return entry

    def finish_run(self) -> int:
        """Save the observations, and return the number of deferred messages."""
        deferred: set[bytes] = set()
        for deferrals in filter(None, self.deferrals.values()):
            deferrals.finish_run(self.filed)
            deferred |= deferrals.deferred
        return len(deferred - self.predictor.model.get_records(deferred).keys())

    def _get_deferrals(self, entry: Entry) -> Deferrals | None:
        # A directory of plain files records no time of delivery, so it is never an inbox.
        if entry.is_explicit or entry.mailbox is None or entry.received_at is None:
            return None
        if entry.mailbox not in self.deferrals:
            path = Path(entry.mailbox).resolve()
            deferrals = Deferrals(self.predictor, path.as_uri()) if is_inbox(path) else None
            self.deferrals[entry.mailbox] = deferrals
        return self.deferrals[entry.mailbox]
