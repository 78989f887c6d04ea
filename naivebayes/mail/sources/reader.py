"""A source -> its messages, in whichever format it stores them."""

import email.message
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import IO, Final

from naivebayes.errors import EmptySourceError, SourceError, UsageError
from naivebayes.formatting import escape_unprintable
from naivebayes.mail.entry import Entry, TableOptions
from naivebayes.mail.parsing.charsets import decode_text
from naivebayes.mail.parsing.message import Message, parse_message
from naivebayes.mail.sources import formats
from naivebayes.mail.sources.files import File, make_read_error, read_remainder
from naivebayes.mail.sources.mailboxes import read_messages
from naivebayes.mail.sources.walker import Source, get_source_name, list_source, walk_files
lazy from naivebayes.mail.tables import reader as tables
lazy from naivebayes.mail.tables import rows

type MessageLike = Source | IO[bytes] | bytes | email.message.Message | Message

MAX_PATH_LENGTH: Final = 4096
_MAX_QUOTED_PATH_LENGTH: Final = 200
# What `escape_unprintable` writes.
_ESCAPE_SEQUENCE: Final = re.compile(
    r"\\(?:[tnr]|x[0-9a-f]{2}|u[0-9a-f]{4}|U00(?:0[0-9a-f]|10)[0-9a-f]{4})"
)


def read_source(source: Source | IO[bytes], **table_options: str | None) -> Iterator[Entry]:
    """The messages of a file, directory, mailbox or archive, or the rows of a table.

    `source` may also be an open binary file, "-" for standard input, or an entry's `source`.
    """
    options = TableOptions(**table_options)
    if entry := find_entry(source, options):
        return iter([entry])
    return require_mail(walk_files(list_source(source), partial(_read_entries, options)), source)


def _read_entries(
    options: TableOptions, file: File, stream: IO[bytes], head: bytes
) -> Iterable[Entry]:
    if file.source == "-" and formats.is_path_list(head):
        raise SourceError("it is a list of file names, not a message: pass each file as a source")
    if is_table(file, head, options):
        return (entry for entry, _ in read_table_file(file, stream, head, options))
    return read_messages(file, stream, head)


def is_table(file: File, head: bytes, options: TableOptions) -> bool:
    """Only a whole source can be a table. Among other files, each file is a message or mailbox."""
    if not file.is_whole_source or formats.is_mail(head):
        return False
    if formats.has_table_suffix(file.source):
        return True
    head = formats.convert_utf16(head)
    if not head or formats.starts_with_known_field(head) or formats.is_binary(head):
        return False
    return any(options[:2]) or rows.looks_like_table(decode_text(head), tables.is_column_name)


def read_table_file(
    file: File,
    stream: IO[bytes],
    head: bytes,
    options: TableOptions,
    *,
    requires_labels: bool = False,
) -> Iterator[tuple[Entry, str | None]]:
    text = rows.decode_table(read_remainder(stream, head), options.encoding)
    return tables.read_table(file.source, text, options, requires_labels=requires_labels)


def find_entry(name: Source | IO[bytes], options: TableOptions) -> Entry | None:
    """The entry that a verdict calls `name`, such as `box.mbox#3`, `a.csv#2` or `mail.zip/a.eml`.

    None if `name` is not inside a file, as the path of an existing file or directory is not.
    """
    if not isinstance(name, str | os.PathLike):
        return None
    name = os.fspath(name)
    container = _find_container(name)
    if container is None:
        return None
    for entry in walk_files(list_source(container), partial(_read_entries, options)):
        if name in (entry.source, escape_unprintable(entry.source)):
            return replace(entry, is_explicit=True)
    raise SourceError(f"{container!r} contains no message named {_truncate_path(name)!r}")


def _find_container(name: str) -> str | None:
    if len(name) > MAX_PATH_LENGTH or os.path.exists(name):  # noqa: PTH110
        return None
    if name.startswith(("-#", "-/")):
        return "-"
    for separator in re.finditer(r"[#/]|\Z", name):
        prefix = name[: separator.start()]
        for path in prefix, _ESCAPE_SEQUENCE.sub(_unescape_sequence, prefix):
            if os.path.isfile(path):  # noqa: PTH113
                return path
    return None


def _unescape_sequence(sequence: re.Match[str]) -> str:
    return sequence[0].encode().decode("unicode_escape")


def _truncate_path(path: str) -> str:
    return path if len(path) <= _MAX_QUOTED_PATH_LENGTH else path[:_MAX_QUOTED_PATH_LENGTH] + "..."


def as_message(message: MessageLike, **table_options: str | None) -> Message:
    """Parse one message, given as bytes, an `email.message.Message` or a source of one message."""
    if isinstance(message, Message):
        return message
    if isinstance(message, bytes | bytearray):
        return parse_message(message)
    if isinstance(message, email.message.Message):
        return parse_message(_serialize_message(message))
    if isinstance(message, str | os.PathLike):
        _check_message_path(os.fspath(message))
    elif not hasattr(message, "read"):
        raise UsageError(
            f"message must be a path, bytes or a Message, got {type(message).__name__}"
        )
    entries = read_source(message, **table_options)
    first, *others = islice(entries, 2)
    if others:
        raise SourceError(
            f"{get_source_name(message)!r} contains several messages: "
            f"name one, as in {first.source!r}"
        )
    return as_message(first.content)


def _check_message_path(path: str) -> None:
    # Unlike the methods of Path, these functions accept text of any length.
    if os.path.isdir(path):  # noqa: PTH112
        raise SourceError(
            f"{path!r} is a directory: name one message, or use classify_many in Python"
        )
    if not (path == "-" or os.path.exists(path) or _find_container(path)):  # noqa: PTH110
        raise SourceError(
            f"no file named {_truncate_path(path)!r}: "
            'pass plain text as `text`, which in Python is Message(body="...")'
        )


def _serialize_message(message: email.message.Message) -> bytes:
    try:
        return message.as_bytes(policy=message.policy.clone(max_line_length=None))
    except UnicodeError:  # it was built from text, with no charset
        return message.as_string().encode(errors="replace")


def read_path_list(source: Source | IO[bytes]) -> list[str]:
    """The paths that a file, or standard input for "-", lists: one a line, or separated by NUL."""
    name = get_source_name(source)
    if os.path.isdir(name):  # noqa: PTH112
        raise SourceError(f"{name!r} is a directory, not a list of file names")
    [file] = list_source(source)
    try:
        with file.open() as stream:
            data = stream.read()
    except OSError as error:
        raise make_read_error(name, error) from error
    if formats.is_mail(data):
        raise SourceError(f"{name!r} is mail, not a list of file names")
    return formats.split_path_list(data)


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
