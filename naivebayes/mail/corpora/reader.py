"""A corpus, or a source and its label -> messages, each with a label."""

import logging
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain, islice
from pathlib import Path, PurePath
from typing import IO, Final

from naivebayes.errors import SourceError
from naivebayes.mail.corpora import takeout
from naivebayes.mail.entry import Entry, TableOptions, log_skipped, normalize_label
from naivebayes.mail.sources import formats
from naivebayes.mail.sources.files import File, log_metadata_file, make_read_error
from naivebayes.mail.sources.mailboxes import read_messages
from naivebayes.mail.sources.reader import find_entry, is_table, read_table_file, require_mail
from naivebayes.mail.sources.roles import (
    MAILBOX_SUFFIX,
    get_component_role,
    get_mailbox_role,
    split_mailbox_name,
)
from naivebayes.mail.sources.walker import Source, get_source_name, list_source, walk_files

type Examples = Iterator[tuple[Entry, str]]

_OPPOSITE_LABELS: Final = {"spam": "ham", "ham": "spam"}
_USE_SOURCES: Final = "pass the mail as `spam` and `ham` sources"
_ADD_LABELS: Final = f"give it a directory for each label, or {_USE_SOURCES}"


def read_labelled(
    source: Source | IO[bytes],
    label: str,
    *,
    exclude: Iterable[Source] = (),
    **table_options: str | None,
) -> Examples:
    """The messages of `source` with `label`, except those in the paths `exclude` below it.

    Mail whose mailbox or Gmail label contradicts `label` is skipped: junk is never ham.
    """
    label, options = normalize_label(label), TableOptions(**table_options)
    if entry := find_entry(source, options):
        return require_mail([(entry, label)] if _has_text(entry) else [], source)
    excluded_paths = {Path(path).resolve() for path in exclude}
    examples = _read_files(label, options, list_source(source, excluded_paths))
    if entry_names := {path for path in excluded_paths if not os.path.exists(path)}:  # noqa: PTH110
        examples = (pair for pair in examples if Path(pair[0].source).resolve() not in entry_names)
    return require_mail(examples, source)


def _read_files(label: str, options: TableOptions, files: list[File]) -> Examples:
    if len(files) > 1:  # a single file may be a pipe, which can be read only once
        files = list(chain(*takeout.split_takeout(files)))
    if label == "spam":
        files = _select_junk_of_account(files)
    read_file = partial(_read_with_label, label, options)
    return walk_files(files, read_file, partial(_read_files, label, options))


def _select_junk_of_account(files: list[File]) -> list[File]:
    """If `files` are a whole account, with an inbox and a junk mailbox, only the latter's."""
    tops = {file.relative_path.partition("/")[0] for file in files}
    inbox_names = {"cur", "inbox", "inbox.mbox"}  # the root of a Maildir is its inbox
    if inbox_names.isdisjoint(map(str.lower, tops)):
        return files
    junk_tops = {top for top in tops if get_mailbox_role(top) == "junk"}
    if not junk_tops:
        return files
    junk_files = []
    for file in files:
        if file.relative_path.partition("/")[0] in junk_tops:
            junk_files.append(file)
        else:
            log_skipped(file.source, "not filed as junk, so not spam", level=logging.INFO)
    return junk_files


def _read_with_label(
    label: str, options: TableOptions, file: File, stream: IO[bytes], head: bytes
) -> Examples:
    if file.is_named and formats.is_path_list(head):
        raise SourceError("it is a list of file names, not a message: add `files_from` to read it")
    if file.is_whole_source and is_table(file, head, options):
        rows = list(read_table_file(file, stream, head, options))
        if _OPPOSITE_LABELS.get(label, "") in {row_label for _, row_label in rows}:
            raise SourceError("it is a table with labels of its own: pass it as a corpus")
        yield from ((entry, label) for entry, _ in rows)
        return
    for entry in read_messages(file, stream, head):
        if _has_text(entry) and (entry.is_explicit or _agrees_with_label(file, entry, label)):
            yield entry, label


def _has_text(entry: Entry) -> bool:
    """Whether `entry` can be learned. An empty or a binary file can still get a verdict."""
    content = entry.content
    if not isinstance(content, bytes):
        return True
    if not content or (entry.is_explicit and content.isspace()):  # as an emptied mailbox is
        log_skipped(entry.source, "empty file", level=logging.INFO)
        return False
    if formats.is_binary(content):
        if entry.is_explicit:
            raise SourceError("it is binary data, not mail")
        log_skipped(entry.source, "not mail")
        return False
    return True


def _agrees_with_label(file: File, entry: Entry, label: str) -> bool:
    """Whether the mailbox and the Gmail labels of `entry` allow `label`. If not, log why."""
    if label not in _OPPOSITE_LABELS:
        return True
    directory, _, name = file.relative_path.rpartition("/")
    is_in_mbox = entry.mailbox == file.source
    mailbox_name = file.relative_path if is_in_mbox or name.isalpha() else directory
    if role := _find_conflicting_role(mailbox_name, label):
        log_skipped(entry.source, f"filed as {role}, so not {label}", level=logging.INFO)
        return False
    gmail_labels = takeout.get_gmail_labels(entry.content)
    if gmail_labels is None:
        return True
    # Takeout writes only mbox files. Elsewhere, the user has refiled the message since the export.
    if label == "spam" and (not is_in_mbox or _is_spam_collection(file, gmail_labels)):
        return True
    gmail_label = takeout.convert_gmail_labels(gmail_labels)
    if gmail_label is None:
        takeout.log_unlabelled(entry)
    elif gmail_label != label:
        log_skipped(entry.source, f"{gmail_label} in Gmail, so not {label}", level=logging.INFO)
    return gmail_label == label


@lru_cache(maxsize=256)
def _find_conflicting_role(mailbox_name: str, label: str) -> str | None:
    role = get_mailbox_role(mailbox_name)
    if label == "ham":
        return role if role == "junk" or role in takeout.UNLABELLED_ROLES else None
    # A whole account or corpus that is passed as spam must not turn its real mail into spam.
    if role in ("junk", "trash"):
        return None
    if role in takeout.UNLABELLED_ROLES:
        return role
    components = split_mailbox_name(mailbox_name.lower())
    if "ham" in components:
        return "ham"
    return "inbox" if "inbox" in map(get_component_role, components) else None


def _is_spam_collection(mbox: File, gmail_labels: set[str]) -> bool:
    """Whether `mbox` is a junk mailbox, or the export of one label that the user created."""
    name = MAILBOX_SUFFIX.sub("", PurePath(mbox.source).name).lower()
    role = get_mailbox_role(name)
    return role == "junk" or (role is None and name in gmail_labels)


def read_corpus(corpus: Source | IO[bytes], **table_options: str | None) -> Examples:
    """The messages of a directory or archive with one source per label, a Takeout or a table."""
    name, files = get_source_name(corpus), list_source(corpus)
    if files and files[0].is_whole_source:
        file = replace(files[0], relative_path="", is_named=False)
        read_file = partial(_read_corpus_file, TableOptions(**table_options))
        return require_mail(walk_files([file], read_file, partial(_read_tree, name)), corpus)
    return require_mail(_read_directory(name, files), corpus)


def _read_corpus_file(
    options: TableOptions, file: File, stream: IO[bytes], head: bytes
) -> Examples:
    if formats.is_mail(head):
        yield from takeout.label_takeout(read_messages(file, stream, head))
        return
    for entry, label in read_table_file(file, stream, head, options, requires_labels=True):
        if label is None:
            log_skipped(entry.source, "row with a missing or invalid label")
        else:
            yield entry, label


def _read_directory(name: str, files: list[File]) -> Examples:
    try:
        yield from _read_tree(name, files)
    except SourceError as error:
        raise make_read_error(name, error) from error


def _read_tree(name: str, files: list[File]) -> Examples:
    """Label each file by the first part of its path below the directory that contains them all."""
    mailboxes, files = takeout.split_takeout(files)
    if mailboxes:
        for file in files:
            log_skipped(file.source, "not in the Takeout")
        yield from takeout.label_takeout(walk_files(mailboxes, read_messages))
        return
    prefix = _find_common_prefix(files)
    files_by_top: dict[str, list[File]] = {}
    for file in files:
        top, _, file.relative_path = file.relative_path[len(prefix) :].partition("/")
        files_by_top.setdefault(top, []).append(file)
    _check_label_names(Path(name, prefix), files_by_top)
    unlabelled = []
    for top, members in files_by_top.items():
        if top.startswith("."):
            for file in members:
                log_metadata_file(file.source)
            continue
        label = normalize_label(MAILBOX_SUFFIX.sub("", top).lower().removesuffix(".txt") or top)
        examples = _read_files(label, TableOptions(), members)
        is_plain_file = not members[0].relative_path and not MAILBOX_SUFFIX.search(top)
        if is_plain_file and label not in _OPPOSITE_LABELS:
            first_examples = list(islice(examples, 2))
            if len(first_examples) == 1:  # a note or a single message, not a mailbox
                unlabelled.append(members[0].source)
                continue
            examples = chain(first_examples, examples)
        yield from examples
    if files and len(unlabelled) == len(files):
        raise SourceError(f"it contains messages but no labels: {_ADD_LABELS}")
    for source in unlabelled:
        log_skipped(source, "not in a label's directory")


def _check_label_names(root: Path, files_by_top: dict[str, list[File]]) -> None:
    """Raise SourceError if the children of `root` are splits or mailboxes, rather than labels."""
    directories = {top.lower() for top, files in files_by_top.items() if files[0].relative_path}
    if {"train", "test"} <= directories:
        train = root / "train"
        remedy = f"name {str(train)!r}" if train.is_dir() else "unpack it and name its train/"
        raise SourceError(f"it contains train/ and test/, which are not labels: {remedy}")
    if "cur" in directories or {name for name in directories if name[:1] != "."} == {"new"}:
        raise SourceError(f"it is one Maildir, with no labels: {_ADD_LABELS}")
    roles = {get_mailbox_role(top) for top in files_by_top}
    if "inbox" in roles and not roles.isdisjoint({"junk", "trash", "sent"}):
        raise SourceError(f"it contains a mail client's mailboxes, not labels: {_USE_SOURCES}")


def _find_common_prefix(files: list[File]) -> str:
    """The directories around all the labels, as `mail/` is for mail/ham and mail/spam."""
    if not files:
        return ""
    paths = [file.relative_path for file in files]
    directories = []
    # What the first and the last path share, all share.
    for first, last in zip(min(paths).split("/")[:-1], max(paths).split("/")[:-1], strict=False):
        if first != last:
            break
        directories.append(first)
    if not directories:
        return ""
    paths = [path.split("/", len(directories))[-1] for path in paths]
    if not {path.partition("/")[0].lower().partition(".")[0] for path in paths} >= {"spam", "ham"}:
        label_depths = [i for i, name in enumerate(directories) if name.lower() in _OPPOSITE_LABELS]
        has_sources = any("/" in path or MAILBOX_SUFFIX.search(path) for path in paths)
        if label_depths or not has_sources:  # a corpus of one label
            directories = directories[: label_depths[-1] if label_depths else -1]
    return "".join(name + "/" for name in directories)
