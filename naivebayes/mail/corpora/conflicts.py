"""Where a message is filed -> whether that contradicts the label of its source."""

import logging
from functools import lru_cache
from itertools import compress
from pathlib import PurePath

from naivebayes.mail.corpora import takeout
from naivebayes.mail.entry import Entry, log_skipped
from naivebayes.mail.sources import roles
from naivebayes.mail.sources.files import File


def select_junk_files(files: list[File]) -> list[File]:
    """If `files` are a whole account, with an inbox and a junk mailbox, only the latter's."""
    tops = [file.relative_path.partition("/")[0] for file in files]
    junk_tops = {top for top in set(tops) if roles.get_mailbox_role(top) == "junk"}
    if not junk_tops or {"cur", "inbox", "inbox.mbox"}.isdisjoint(map(str.lower, tops)):
        return files
    for file, top in zip(files, tops, strict=True):
        if top not in junk_tops:
            log_skipped(file.source, "not filed as junk, so not spam", level=logging.INFO)
    return list(compress(files, (top in junk_tops for top in tops)))


def has_conflict(file: File, entry: Entry, label: str) -> bool:
    """Whether the mailbox or the Gmail labels of `entry` contradict `label`. If so, log why."""
    if label not in ("spam", "ham"):
        return False
    directory, _, name = file.relative_path.rpartition("/")
    is_in_mbox = entry.mailbox == file.source
    mailbox_name = file.relative_path if is_in_mbox or name.isalpha() else directory
    if role := _find_conflicting_role(mailbox_name, label):
        log_skipped(entry.source, f"filed as {role}, so not {label}", level=logging.INFO)
        return True
    gmail_labels = takeout.get_gmail_labels(entry.content)
    if gmail_labels is None:
        return False
    # Takeout writes only mbox files. Elsewhere, the user has refiled the message since the export.
    if label == "spam" and (not is_in_mbox or _is_spam_collection(file, gmail_labels)):
        return False
    gmail_label = takeout.convert_gmail_labels(entry, gmail_labels)
    if gmail_label not in (None, label):
        log_skipped(entry.source, f"{gmail_label} in Gmail, so not {label}", level=logging.INFO)
    return gmail_label != label


@lru_cache(maxsize=256)
def _find_conflicting_role(mailbox_name: str, label: str) -> str | None:
    role = roles.get_mailbox_role(mailbox_name)
    if role in ("junk", "trash"):
        return role if label == "ham" else None
    if role in takeout.UNLABELLED_ROLES:
        return role
    # A whole account or corpus that is passed as spam must not turn its real mail into spam.
    components = roles.split_mailbox_name(mailbox_name.lower()) if label == "spam" else []
    if "ham" in components:
        return "ham"
    return "inbox" if "inbox" in map(roles.get_component_role, components) else None


def _is_spam_collection(mbox: File, gmail_labels: set[str]) -> bool:
    """Whether `mbox` is a junk mailbox, or the export of one label that the user created."""
    name = roles.MAILBOX_SUFFIX.sub("", PurePath(mbox.source).name).lower()
    role = roles.get_mailbox_role(name)
    return role == "junk" or (role is None and name in gmail_labels)
