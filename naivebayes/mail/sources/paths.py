"""Paths that are more than a file's name: a message inside a file, and a list of paths."""

import codecs
import os
import re
from typing import IO, Final

from naivebayes.errors import SourceError
from naivebayes.mail.sources import formats
from naivebayes.mail.sources.files import CHUNK_SIZE, read_remainder
from naivebayes.mail.sources.walker import Source, get_source_name, list_source, walk_files

MAX_PATH_LENGTH: Final = 4096

# What `escape_unprintable` writes.
_ESCAPE_SEQUENCE: Final = re.compile(
    r"\\(?:[tnr]|x[0-9a-f]{2}|u[0-9a-f]{4}|U00(?:0[0-9a-f]|10)[0-9a-f]{4})"
)
_MESSAGE_FILE_NAME: Final = re.compile(r"(?!.*://).*\.(?:eml|emlx|mbox)", re.IGNORECASE)
_ANY_FILE_NAME: Final = re.compile(r"(?!.*://)(?=.*(?:\d|[./\\]\w))\S+")
_PATH_SAMPLE_COUNT: Final = 100


def find_container(name: str) -> str | None:
    """The file that contains the message `name`, as `box.mbox` contains `box.mbox#3`."""
    if name.startswith(("-#", "-/")):
        return "-"
    for separator in re.finditer(r"[#/]|\Z", name if len(name) <= MAX_PATH_LENGTH else ""):
        prefix = name[: separator.start()]
        unescaped = _ESCAPE_SEQUENCE.sub(lambda m: m[0].encode().decode("unicode_escape"), prefix)
        if path := next(filter(os.path.isfile, (prefix, unescaped)), None):
            return path
    return None


def read_path_list(source: Source | IO[bytes]) -> list[str]:
    """The paths that a file, or standard input for "-", lists: one a line, or separated by NUL."""
    name = get_source_name(source)
    if os.path.isdir(name):  # noqa: PTH112
        raise SourceError(f"{name!r} is a directory, not a list of file names")
    contents = walk_files(list_source(source), lambda _, *file: [read_remainder(*file)])
    if formats.is_mail(data := b"".join(contents)):
        raise SourceError(f"{name!r} is mail, not a list of file names")
    return _split_path_list(data)


def is_path_list(head: bytes) -> bool:
    """Whether each line names an existing file, or looks like the output of `ls` elsewhere."""
    paths = [] if formats.KNOWN_FIELD.match(head) else _split_path_list(head)
    if len(head) == CHUNK_SIZE:
        paths = paths[:-1]  # it may be truncated
    return (
        bool(paths)
        and all(
            os.path.exists(path)  # noqa: PTH110
            or _MESSAGE_FILE_NAME.fullmatch(path)
            or (len(paths) > 1 and _ANY_FILE_NAME.fullmatch(path))
            for path in paths[:_PATH_SAMPLE_COUNT]
        )
    )


def _split_path_list(data: bytes) -> list[str]:
    data = formats.convert_utf16(data).removeprefix(codecs.BOM_UTF8)
    paths = data.split(b"\0") if b"\0" in data else data.splitlines()
    return [os.fsdecode(path) for path in paths if path.strip()]
