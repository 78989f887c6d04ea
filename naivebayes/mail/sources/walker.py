"""A source -> each file in it, opened and decompressed. Every reader of mail uses this walker."""

import io
import os
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import nullcontext
from functools import partial
from typing import IO

from naivebayes.errors import SourceError, UsageError
from naivebayes.mail.entry import log_skipped
from naivebayes.mail.sources.files import CHUNK_SIZE, File, list_directory
from naivebayes.mail.sources.formats import detect_archive_format
lazy from naivebayes.mail.sources import archives, read_errors

type Source = str | os.PathLike[str]
# It receives a file, its open stream, and its first chunk, which has been read from the stream.
type FileReader[T] = Callable[[File, IO[bytes], bytes], Iterable[T]]
type MembersReader[T] = Callable[[list[File]], Iterable[T]]


def list_source(source: Source | IO[bytes], exclude: Collection[str] = ()) -> list[File]:
    """The files of a directory, or else the one file that `source` is. "-" is standard input."""
    name = get_source_name(source)
    file = File(name, "", "", partial(open, name, "rb"), is_named=True, is_whole_source=True)
    if name == "-" or not isinstance(source, str | os.PathLike):
        stream = sys.stdin.buffer if isinstance(source, str | os.PathLike) else source
        if isinstance(stream, io.TextIOBase) or not hasattr(stream, "read"):
            raise UsageError(f'source must be a path or a file in mode "rb", got {type(source)}')
        file.open, file.can_rewind = partial(nullcontext, stream), False  # it stays open
    elif os.path.isdir(name):  # noqa: PTH112
        files = list_directory(name, exclude)
        if len(files) == 1 and "/" not in files[0].relative_path:
            files[0].is_whole_source = True
        return files
    elif os.path.exists(name):  # noqa: PTH110
        file.directory = os.path.dirname(name)  # noqa: PTH120
        file.has_index = os.path.exists(name + ".msf")  # noqa: PTH110
    else:
        raise SourceError(f"no file or directory named {name!r}: check the path")
    return [file]


def get_source_name(source: Source | IO[bytes]) -> str:
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    name = getattr(source, "name", None)
    return name if name and isinstance(name, str) else "-"


def walk_files[T](
    files: Iterable[File], read_file: FileReader[T], read_members: MembersReader[T] | None = None
) -> Iterator[T]:
    """Call `read_file` on each of `files`, and on each member of those that are archives.

    An unreadable file is logged and skipped. It raises SourceError only if it is the whole source
    and has yielded nothing. `read_members`, if given, reads an archive's members as one list.
    """
    for file in files:
        has_yielded = False
        try:
            for item in _walk_file(file, read_file, read_members):
                has_yielded = True
                yield item
        except GeneratorExit:  # which must not import `read_errors`
            raise
        except read_errors.get_read_errors() as error:
            if file.is_whole_source and not has_yielded:
                raise read_errors.make_read_error(file.source, error) from error
            log_skipped(file.source, read_errors.describe_read_error(error))


def _walk_file[T](
    file: File, read_file: FileReader[T], read_members: MembersReader[T] | None
) -> Iterator[T]:
    with file.open() as stream:
        head = stream.read(CHUNK_SIZE)
        while len(head) < CHUNK_SIZE and (chunk := stream.read(CHUNK_SIZE - len(head))):
            head += chunk  # an unbuffered stream may read short
        if not detect_archive_format(head):
            yield from read_file(file, stream, head)
            return
        with archives.open_archive(file, stream, head) as members:
            if members and (members[0].is_whole_source or members[0].source == file.source):
                yield from _walk_file(members[0], read_file, read_members)  # it stands for `file`
            elif read_members:
                yield from read_members(members)
            else:
                yield from walk_files(members, read_file)
