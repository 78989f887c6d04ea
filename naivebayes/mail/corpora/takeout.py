"""Google Takeout's export of Gmail -> labels, from each message's X-Gmail-Labels field."""

import logging
import re
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import Final

from naivebayes.errors import SourceError, UsageError
from naivebayes.mail.entry import Entry, log_skipped, logger
from naivebayes.mail.parsing.charsets import decode_text
from naivebayes.mail.parsing.headers import decode_words
from naivebayes.mail.sources.clients import get_header
from naivebayes.mail.sources.files import File, log_metadata_file, read_head
from naivebayes.mail.sources.formats import ANY_FIELD, detect_archive_format
from naivebayes.mail.sources.roles import get_component_role

# Mail that the user wrote or deleted says nothing about what they want to receive.
UNLABELLED_ROLES: Final = frozenset({"sent", "drafts", "chats", "trash"})

_ENGLISH_STATUS_LABELS: Final = frozenset({"archived", "important", "opened", "starred", "unread"})
_MAX_FIELD_OFFSET: Final = 4096  # Takeout writes its fields first
_LABELS_FIELD: Final = re.compile(rb"^X-Gmail-Labels:(.*(?:\n[ \t].*)*)", re.I | re.MULTILINE)
_LABEL: Final = re.compile(r'\s*("[^"]*"|[^,]+)')


def get_gmail_labels(content: object) -> set[str] | None:
    """A raw message's Gmail labels in lower case, or None if Takeout did not export it."""
    if not isinstance(content, bytes) or b"X-G" not in content[:_MAX_FIELD_OFFSET]:
        return None
    header = get_header(content)
    field = _LABELS_FIELD.search(header)
    if field is None:  # archived mail can lack it, but all exported mail has a thread
        return set() if b"X-GM-THRID:" in header else None
    value = decode_words(" ".join(decode_text(field[1]).split()))
    return {label.strip().strip('"').lower() for label in _LABEL.findall(value)}


def convert_gmail_labels(entry: Entry, gmail_labels: set[str]) -> str | None:
    """The label that `gmail_labels` imply: spam, ham, or None if `entry` is skipped."""
    roles = set(map(get_component_role, gmail_labels))
    if roles & UNLABELLED_ROLES:
        log_skipped(entry.source, "sent, draft, chat or trash in Gmail", level=logging.INFO)
        return None
    return "spam" if "junk" in roles else "ham"


def split_takeout(files: list[File]) -> tuple[list[File], list[File]]:
    """The mailboxes of a Takeout among `files`, and the files outside that Takeout.

    Its other files, from Drive or Calendar for example, are skipped. Exported mailboxes that the
    user has arranged by label are no Takeout.
    """
    mailboxes = {
        file.source: file
        for file in files
        if file.source.endswith(".mbox") and get_gmail_labels(read_head(file)) is not None
    }
    parts = (part for file in files for part in file.relative_path.lower().split("/"))
    if not mailboxes or "ham" in (part.partition(".")[0] for part in parts):
        return [], files
    others = [file for file in files if file.source not in mailboxes]
    paths = list(map(PurePath, mailboxes))
    if paths[0].parent.parent.name.lower().startswith("takeout"):
        root = paths[0].parent.parent
    elif _is_one_export(paths) and not any(map(_may_contain_mail, others)):
        root = None
    else:
        return [], files
    outside = []
    for file in others:
        if root is None or PurePath(file.source).is_relative_to(root):
            log_metadata_file(file.source)
        else:
            outside.append(file)
    return list(mailboxes.values()), outside


def _is_one_export(paths: list[PurePath]) -> bool:
    """An export has one directory of mail, with one mailbox or one for each Gmail label."""
    has_system_label = len(paths) == 1 or any(get_component_role(path.stem) for path in paths)
    return has_system_label and len({path.parent for path in paths}) == 1


def _may_contain_mail(file: File) -> bool:
    head = read_head(file) or b""
    is_message_file = file.source.lower().endswith((".eml", ".emlx"))
    return is_message_file or bool(ANY_FIELD.match(head) or detect_archive_format(head))


def label_takeout(entries: Iterable[Entry]) -> Iterator[tuple[Entry, str]]:
    labels: set[str | None] = set()
    all_gmail_labels: set[str] = set()
    for entry in entries:
        gmail_labels = get_gmail_labels(entry.content)
        if gmail_labels is None and not labels:
            raise SourceError("it is mail with no labels: pass it as a `spam` or `ham` source")
        label = convert_gmail_labels(entry, gmail_labels or set())
        labels.add(label)
        all_gmail_labels |= gmail_labels or set()
        if label:
            yield entry, label
    if "ham" in labels and all_gmail_labels and not _is_known_language(all_gmail_labels):
        raise UsageError(
            "the Takeout's labels are in an unknown language, so sent and deleted mail would count "
            "as ham: export it with Gmail set to English, or pass one mailbox as a `ham` source"
        )
    if labels and "spam" not in labels:
        logger.warning("no mail in the Takeout has the label Spam: include it in the export")


def _is_known_language(gmail_labels: set[str]) -> bool:
    """The label Spam proves nothing, because many languages borrow the word."""
    roles = set(map(get_component_role, gmail_labels)) - {None, "junk"}
    return bool(roles or gmail_labels & _ENGLISH_STATUS_LABELS)
