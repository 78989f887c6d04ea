"""A source and its label -> the messages that can be learned with that label."""

import logging
import os
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import IO

from naivebayes.errors import SourceError
from naivebayes.mail.entry import Entry, TableOptions, log_skipped, normalize_label
from naivebayes.mail.sources.files import File, read_remainder
from naivebayes.mail.sources.formats import is_binary
from naivebayes.mail.sources.mailboxes import read_messages
from naivebayes.mail.sources.reader import find_entry, is_table, require_mail
from naivebayes.mail.sources.walker import Source, list_source, walk_files
lazy from naivebayes.mail.corpora import conflicts, takeout
lazy from naivebayes.mail.sources.paths import is_path_list
lazy from naivebayes.mail.tables.reader import read_table

type Examples = Iterator[tuple[Entry, str]]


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
    excluded_paths = set(map(os.path.realpath, exclude))
    examples = read_files(label, options, list_source(source, excluded_paths))
    if not all(map(os.path.exists, excluded_paths)):  # then it names a message inside a file
        examples = (e for e in examples if os.path.realpath(e[0].source) not in excluded_paths)
    return require_mail(examples, source)


def read_files(label: str, options: TableOptions, files: list[File]) -> Examples:
    # A single file may be a pipe, which can be read only once.
    if len(files) > 1 and any(file.source.endswith(".mbox") for file in files):
        files = list(chain(*takeout.split_takeout(files)))
    # The root of a Maildir is its inbox.
    has_inbox = any(file.relative_path.lower().startswith(("cur/", "inbox")) for file in files)
    if has_inbox and label == "spam":
        files = conflicts.select_junk_files(files)
    read_file = partial(_read_file, label, options)
    return walk_files(files, read_file, partial(read_files, label, options))


def _read_file(
    label: str, options: TableOptions, file: File, stream: IO[bytes], head: bytes
) -> Examples:
    if file.is_named and is_path_list(head):
        raise SourceError("it is a list of file names, not a message: add `files_from` to read it")
    if is_table(file, head, options):
        rows = list(read_table(file.source, read_remainder(stream, head), options))
        if any({label, row_label} == {"spam", "ham"} for _, row_label in rows):
            raise SourceError("it is a table with labels of its own: pass it as a corpus")
        yield from ((entry, label) for entry, _ in rows)
        return
    # Only a mailbox, a directory, a name such as Junk or a Gmail field can contradict a label.
    has_context = "/" in file.relative_path or file.relative_path.isalpha()
    has_context = has_context or head.find(b"X-Gmail-Labels:", 0, 4096) >= 0
    for entry in read_messages(file, stream, head):
        may_conflict = (has_context or entry.mailbox == file.source) and not entry.is_explicit
        if _has_text(entry) and not (may_conflict and conflicts.has_conflict(file, entry, label)):
            yield entry, label


def _has_text(entry: Entry) -> bool:
    """Whether `entry` can be learned. An empty or a binary file can still get a verdict."""
    content = entry.content
    if not isinstance(content, bytes):
        return True
    if not content or (entry.is_explicit and content.isspace()):  # as an emptied mailbox is
        log_skipped(entry.source, "empty file", level=logging.INFO)
    elif not is_binary(content):
        return True
    elif entry.is_explicit:
        raise SourceError("it is binary data, not mail")
    else:
        log_skipped(entry.source, "not mail")
    return False
