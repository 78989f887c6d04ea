"""A source -> each file in it, opened and decompressed. Every reader of mail uses this walker."""

import io
import os
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from naivebayes.errors import SourceError, UsageError
from naivebayes.mail.entry import log_skipped
from naivebayes.mail.sources.archives import detect_archive_format, open_archive
from naivebayes.mail.sources.files import (
    CHUNK_SIZE,
    File,
    describe_read_error,
    get_read_errors,
    list_directory,
    make_named_file,
    make_read_error,
)

type Source = str | os.PathLike[str]
# It receives a file, its open stream, and its first chunk, which has been read from the stream.
type FileReader[T] = Callable[[File, IO[bytes], bytes], Iterable[T]]
type MembersReader[T] = Callable[[list[File]], Iterable[T]]


def list_source(source: Source | IO[bytes], exclude: Collection[Path] = ()) -> list[File]:
    """The files of a directory, or else the one file that `source` is. "-" is standard input."""
    if not isinstance(source, str | os.PathLike):
        if isinstance(source, io.TextIOBase):
            raise UsageError('source is open in text mode: open it with mode "rb"')
        if not hasattr(source, "read"):
            raise UsageError(f"source must be a path or a binary file, got {type(source).__name__}")
        return [_make_stream_file(get_source_name(source), source)]
    path = os.fspath(source)
    if path == "-":
        return [_make_stream_file(path, sys.stdin.buffer)]
    if not os.path.exists(path):  # noqa: PTH110
        raise SourceError(f"no file or directory named {path!r}: check the path")
    if not os.path.isdir(path):  # noqa: PTH112
        return [make_named_file(path)]
    files = list_directory(path, exclude)
    if len(files) == 1 and "/" not in files[0].relative_path:
        files[0].is_whole_source = True
    return files


def get_source_name(source: Source | IO[bytes]) -> str:
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    name = getattr(source, "name", None)
    return name if name and isinstance(name, str) else "-"


def _make_stream_file(name: str, stream: IO[bytes]) -> File:
    open_stream = partial(_buffer_stream, stream)
    return File(name, "", "", open_stream, is_named=True, is_whole_source=True, can_rewind=False)


@contextmanager
def _buffer_stream(stream: Any) -> Iterator[Any]:
    """The caller's stream stays open. It gets a buffer if it is raw, and so may read short."""
    if isinstance(stream, io.RawIOBase):
        buffered = io.BufferedReader(stream)
        try:
            yield buffered
        finally:
            buffered.detach()
    else:
        yield stream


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
        except GeneratorExit:  # needs none of the imports of `get_read_errors`
            raise
        except get_read_errors() as error:
            if file.is_whole_source and not has_yielded:
                raise make_read_error(file.source, error) from error
            log_skipped(file.source, describe_read_error(error))


def _walk_file[T](
    file: File, read_file: FileReader[T], read_members: MembersReader[T] | None
) -> Iterator[T]:
    with file.open() as stream:
        head = stream.read(CHUNK_SIZE)
        if not detect_archive_format(head):
            yield from read_file(file, stream, head)
            return
        with open_archive(file, stream, head) as members:
            if members and (members[0].is_whole_source or members[0].source == file.source):
                yield from _walk_file(members[0], read_file, read_members)  # it stands for `file`
            elif read_members:
                yield from read_members(members)
            else:
                yield from walk_files(members, read_file)
