"""Training on sources that may be live mailboxes, so that it is safe to repeat every night."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import Final

from naivebayes.errors import EmptySourceError, SourceError
from naivebayes.filtering.audit import HAM
from naivebayes.filtering.evidence import Evidence, read_header
from naivebayes.filtering.maildir import get_flags, get_mark
from naivebayes.mail import Entry, compute_identity, read_corpus, read_labelled, read_path_list
from naivebayes.mail.entry import logger
from naivebayes.mail.sources.maildir import is_maildir, read_keywords
from naivebayes.mail.sources.reader import read_source
from naivebayes.mail.sources.roles import get_mailbox_role, is_groupware_mailbox
from naivebayes.parallel import Workers
from naivebayes.predictor import Predictor
from naivebayes.storage.learning import Changes
from naivebayes.storage.records import Item, TokenizedMessage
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

    The mail of an account under `ham` needs evidence. Some of `spam` and `ham` may be empty, as
    Junk is after it has been emptied, but not all of them.
    """
    if files_from:
        spam, ham = ([path for name in of for path in read_path_list(name)] for of in (spam, ham))
    message_counts: Counter[tuple[str, str]] = Counter()
    screen = _Screen(predictor, ham)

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
                        if example := screen.screen_entry(entry, label, source):
                            message_counts[entry.mailbox or "(single messages)", example[1]] += 1
                            yield example
                except EmptySourceError as error:
                    empty_sources.append((source, error))
        if not corpora and len(empty_sources) == len(spam) + len(ham):
            raise empty_sources[0][1] if empty_sources else EmptySourceError("no file is listed")
        for source, _ in empty_sources:
            logger.warning("no mail in %r", source)

    changes = predictor.learn_many(track_progress(read_examples()), executor=executor)
    return screen.finish_run(changes, message_counts)


def is_inbox(mailbox: Path) -> bool:
    """Whether mail is delivered to `mailbox`, as opposed to being filed there by the user."""
    role = get_mailbox_role(mailbox.name)
    if role or not is_maildir(mailbox):
        return role == "inbox" or mailbox.parent in SPOOL_DIRECTORIES
    is_subfolder = mailbox.name.startswith(".") and is_maildir(mailbox.parent)
    return not is_subfolder and mailbox.name.lower() != HAM


class _Screen:
    """Applies `Evidence` to the mailboxes that a run reads."""

    def __init__(self, predictor: Predictor, ham: Sequence[str]) -> None:
        self.model, self.known = predictor.model, predictor.model.get_identities()
        self.evidence = Evidence(predictor, ascii(sorted(map(os.path.realpath, ham))))
        self.get_role = cache(self._get_role)
        self.keywords: dict[str, dict[str, str]] = {}
        # Role -> mailbox -> the identities in it.
        self.found = {
            role: defaultdict[str, set[bytes]](set) for role in ("junk", "inbox", "filed")
        }
        for source, pattern in product(ham, ["*", "*/*"]):
            for path in Path(source).glob(pattern):
                if get_mailbox_role(path.name) == "sent":
                    self._record_sent(path)

    def _record_sent(self, mailbox: Path) -> None:
        with suppress(SourceError), self.model.snapshot():  # it may be empty, or an index
            for entry in read_source(mailbox):
                if entry.received_at:
                    self.evidence.correspondents.record_sent(read_header(entry), entry.received_at)

    def screen_entry(self, entry: Entry, label: str, source: str) -> tuple[Item, str] | None:
        """What to learn for `entry`, which was found in `source`."""
        if not (entry.is_explicit or entry.received_at):  # a corpus, rather than a mailbox
            return entry, label
        mailbox, identity = entry.mailbox or source, compute_identity(entry.content)
        role = "named" if entry.is_explicit else self.get_role(mailbox, source, label)
        has_copy_in_junk = any(identity in each for each in self.found["junk"].values())
        selected: str | None = None
        if role == "named":
            selected = self.evidence.record_label(entry, identity, label)
        elif role == "junk" or (role != "ignored" and not has_copy_in_junk):
            self.found[role][mailbox].add(identity)
            mark = get_mark(get_flags(entry.source), self.keywords[mailbox])
            is_rescued = self.evidence.labels.get(identity) == SPAM
            selected = self.evidence.select_label(entry, identity, role, mark, is_rescued)
        if selected and identity in self.known:  # which saves computing the identity again
            return TokenizedMessage(entry.source, identity, None, entry.is_explicit), selected
        return (entry, selected) if selected else None

    def _get_role(self, mailbox: str, source: str, label: str) -> str:
        path = Path(mailbox).resolve()
        self.keywords[mailbox] = read_keywords(path) if path.is_dir() else {}
        if label == SPAM:
            return "junk"
        if is_inbox(path):
            self.evidence.import_doubtful(path.as_uri())
            return "inbox"
        if path == Path(source).resolve():
            return "named"
        return "ignored" if is_groupware_mailbox(os.path.relpath(mailbox, source)) else "filed"

    def finish_run(self, changes: Changes, counts: Counter[tuple[str, str]]) -> TrainingReport:
        """Audit the backlog, and take what that forgets out of `changes` and `counts`."""
        if not (self.keywords or self.evidence.correspondents.changes):
            return TrainingReport(changes, 0, counts)
        before = self.model.get_identities()
        moved = changes.moved + self.evidence.finish_run(self.found["filed"])
        self.evidence.save_state()
        after = self.model.get_identities()
        for mailbox, identities in (self.found["inbox"] | self.found["filed"]).items():
            counts[mailbox, HAM] -= len((identities & before) - after)
        changes = replace(changes, new=changes.new - len(before - after - self.known), moved=moved)
        deferred = set[bytes]().union(*self.found["inbox"].values()) - after
        return TrainingReport(changes, len(deferred), +counts)
