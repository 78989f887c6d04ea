"""A source -> its messages, in whichever format it stores them."""

import email.message
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import IO

from naivebayes.errors import EmptySourceError, SourceError, UsageError
from naivebayes.mail.entry import Entry, TableOptions
from naivebayes.mail.parsing.message import Message, parse_message
from naivebayes.mail.sources import formats
from naivebayes.mail.sources.files import File, read_remainder
from naivebayes.mail.sources.mailboxes import read_messages
from naivebayes.mail.sources.walker import Source, get_source_name, list_source, walk_files
lazy from naivebayes.formatting import escape_unprintable
lazy from naivebayes.mail.sources.paths import find_container, is_path_list
lazy from naivebayes.mail.tables.reader import is_table_head, read_table

type Entries = Iterator[Entry]
type MessageLike = Source | IO[bytes] | bytes | email.message.Message | Message


def read_source(source: Source | IO[bytes], **table_options: str | None) -> Entries:
    """The messages of a file, directory, mailbox or archive, or the rows of a table.

    `source` may also be an open binary file, "-" for standard input, or an entry's `source`.
    """
    options = TableOptions(**table_options)
    if entry := find_entry(source, options):
        return iter([entry])
    return require_mail(walk_files(list_source(source), partial(_read_file, options)), source)


def _read_file(options: TableOptions, file: File, stream: IO[bytes], head: bytes) -> Entries:
    if file.source == "-" and is_path_list(head):
        raise SourceError("it is a list of file names, not a message: pass each file as a source")
    if not is_table(file, head, options):
        return read_messages(file, stream, head)
    return (entry for entry, _ in read_table(file.source, read_remainder(stream, head), options))


def is_table(file: File, head: bytes, options: TableOptions) -> bool:
    """Only a whole source can be a table. Among other files, each file is a message or mailbox."""
    if not file.is_whole_source or formats.is_mail(head):
        return False
    formats.validate_format(head := formats.convert_utf16(head))
    if formats.TABLE_NAME.search(file.source):
        return True
    if not head or formats.KNOWN_FIELD.match(head) or formats.is_binary(head):
        return False
    return bool(options.label_column or options.text_column) or is_table_head(head)


def find_entry(source: Source | IO[bytes], options: TableOptions) -> Entry | None:
    """The entry inside a file that `source` names, as `box.mbox#3` and `mail.zip/a.eml` do."""
    if not isinstance(source, str | os.PathLike) or os.path.exists(source):  # noqa: PTH110
        return None
    if (container := find_container(name := os.fspath(source))) is None:
        return None
    for entry in walk_files(list_source(container), partial(_read_file, options)):
        if name in (entry.source, escape_unprintable(entry.source)):
            return replace(entry, is_explicit=True)
    raise SourceError(f"{container!r} contains no message named {name!r:.200}")


def as_message(message: MessageLike, **table_options: str | None) -> Message:
    """Parse one message, given as bytes, an `email.message.Message` or a source of one message."""
    if isinstance(message, Message):
        return message
    if isinstance(message, bytes | bytearray):
        return parse_message(message)
    if isinstance(message, email.message.Message):
        try:
            raw = message.as_bytes(policy=message.policy.clone(max_line_length=None))
        except UnicodeError:  # it was built from text, with no charset
            raw = message.as_string().encode(errors="replace")
        return parse_message(raw)
    if not isinstance(message, str | os.PathLike) and not hasattr(message, "read"):
        raise UsageError(f"message must be a path, bytes or a Message, got {type(message)}")
    name = get_source_name(message)
    # Unlike the methods of Path, these functions accept text of any length.
    if os.path.isdir(name):  # noqa: PTH112
        raise SourceError(f"{name!r} is a directory: name one message, or use classify_many")
    is_stream = name == "-" or hasattr(message, "read")
    if not (is_stream or os.path.exists(name) or find_container(name)):  # noqa: PTH110
        raise SourceError(
            f"no file named {name!r:.200}: "
            'pass plain text as `text`, which in Python is Message(body="...")'
        )
    first, *others = islice(read_source(message, **table_options), 2)
    if others:
        raise SourceError(f"{name!r} contains several messages: name one, as in {first.source!r}")
    return as_message(first.content)


def require_mail[T](items: Iterable[T], source: Source | IO[bytes]) -> Iterator[T]:
    """Yield `items`, and raise EmptySourceError if there are none."""
    is_empty = True
    for item in items:
        is_empty = False
        yield item
    if is_empty:
        raise EmptySourceError(
            f"no mail found in {get_source_name(source)!r}: "
            "name a message, a directory of messages, a mailbox or an archive"
        )
