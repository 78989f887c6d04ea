"""A corpus -> its messages, each with the label that its path, its row or Gmail gives it."""

import posixpath
import re
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Final

from naivebayes.errors import SourceError
from naivebayes.mail.corpora import takeout
from naivebayes.mail.corpora.labelled import Examples, read_files
from naivebayes.mail.entry import TableOptions, log_skipped, normalize_label
from naivebayes.mail.labels import SPAM_AND_HAM, validate_label_count
from naivebayes.mail.sources import formats
from naivebayes.mail.sources.files import File, log_metadata_file, read_remainder
from naivebayes.mail.sources.mailboxes import read_messages
from naivebayes.mail.sources.reader import require_mail
from naivebayes.mail.sources.roles import MAILBOX_SUFFIX, get_mailbox_role
from naivebayes.mail.sources.walker import Source, get_source_name, list_source, walk_files
lazy from naivebayes.mail.tables.reader import read_table

# A directory that divides a corpus for cross-validation.
_PARTITION: Final = re.compile(r"(?i)(?:^|/)((?:part|partition|fold|split)[ _-]?\d+)/")
_USE_SOURCES: Final = "pass the mail as `spam` and `ham` sources"
_ADD_LABELS: Final = f"give it a directory for each label, or {_USE_SOURCES}"


def read_corpus(corpus: Source | IO[bytes], **table_options: str | None) -> Examples:
    """The messages of a directory or archive with one source per label, a Takeout or a table."""
    name, files = get_source_name(corpus), list_source(corpus)
    read_file = partial(_read_file, TableOptions(**table_options))
    if files and files[0].is_whole_source:
        file = replace(files[0], relative_path="", is_named=False)
        return require_mail(walk_files([file], read_file, partial(_read_tree, name)), corpus)
    return require_mail(_read_directory(name, files), corpus)


def _read_file(options: TableOptions, file: File, stream: IO[bytes], head: bytes) -> Examples:
    if formats.is_mail(head):
        yield from takeout.label_takeout(read_messages(file, stream, head))
        return
    formats.validate_format(formats.convert_utf16(head))
    data = read_remainder(stream, head)
    for entry, label in read_table(file.source, data, options, requires_labels=True):
        if label is None:
            log_skipped(entry.source, "row with a missing or invalid label")
        else:
            yield entry, label


def _read_directory(name: str, files: list[File]) -> Examples:
    try:
        yield from _read_tree(name, files)
    except SourceError as error:
        raise SourceError(f"cannot read {name!r}: {error}") from error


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
    _validate_layout(Path(name, prefix), files_by_top)
    unlabelled = []
    for top, members in files_by_top.items():
        if top.startswith("."):
            for file in members:
                log_metadata_file(file.source)
            continue
        label = normalize_label(MAILBOX_SUFFIX.sub("", top).lower().removesuffix(".txt") or top)
        examples = read_files(label, TableOptions(), members)
        is_plain_file = not members[0].relative_path and not MAILBOX_SUFFIX.search(top)
        if is_plain_file and label not in SPAM_AND_HAM:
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


def _validate_layout(root: Path, files_by_top: dict[str, list[File]]) -> None:
    """Raise SourceError if the children of `root` are splits or mailboxes, rather than labels."""
    directories = {top.lower() for top, files in files_by_top.items() if files[0].relative_path}
    validate_label_count(len(directories))
    if {"train", "test"} <= directories:
        train = root / "train"
        remedy = f"name {str(train)!r}" if train.is_dir() else "unpack it and name its train/"
        raise SourceError(f"it contains train/ and test/, which are not labels: {remedy}")
    if "cur" in directories or {name for name in directories if name[:1] != "."} == {"new"}:
        raise SourceError(f"it is one Maildir, with no labels: {_ADD_LABELS}")
    roles = {get_mailbox_role(top) for top in files_by_top}
    if "inbox" in roles and not roles.isdisjoint({"junk", "trash", "sent"}):
        raise SourceError(f"it contains a mail client's mailboxes, not labels: {_USE_SOURCES}")
    for top, files in files_by_top.items() if directories.isdisjoint(SPAM_AND_HAM) else ():
        if {file.relative_path.partition("/")[0].lower() for file in files} >= SPAM_AND_HAM:
            raise SourceError(f"{top!r} contains spam/ and ham/, so pass it as a corpus itself")
        if partition := _PARTITION.search(f"{top}/{files[0].relative_path}"):
            raise SourceError(
                f"it has parts such as {partition[1]!r}, not labels: give it a directory for each "
                "label, or list each label's files and train with `files_from`"
            )


def _find_common_prefix(files: list[File]) -> str:
    """The directories around all the labels, as `mail/` is for mail/ham and mail/spam."""
    paths = [file.relative_path for file in files] or [""]
    directories = posixpath.commonpath(set(map(posixpath.dirname, paths))).split("/")
    paths = [path.split("/", len(directories))[-1] for path in paths]
    if not {path.partition("/")[0].lower().partition(".")[0] for path in paths} >= SPAM_AND_HAM:
        label_depths = [i for i, name in enumerate(directories) if name.lower() in SPAM_AND_HAM]
        has_sources = any("/" in path or MAILBOX_SUFFIX.search(path) for path in paths)
        if label_depths or not has_sources:  # a corpus of one label
            directories = directories[: label_depths[-1] if label_depths else -1]
    return "".join(name + "/" for name in directories if name)
