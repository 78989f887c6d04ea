"""An archive or a compressed file -> its members, read in place and within limits."""

import io
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from typing import IO, Any, Final
lazy import shutil
lazy import tarfile
lazy import tempfile
lazy import zipfile

from naivebayes.errors import SourceError
from naivebayes.mail.entry import log_skipped
from naivebayes.mail.parsing.message import MAX_MESSAGE_BYTES
from naivebayes.mail.sources.files import File, remove_metadata_files
from naivebayes.mail.sources.formats import detect_archive_format
lazy from naivebayes.mail.sources.read_errors import describe_read_error, get_read_errors

# Mail compresses about tenfold, and a decompression bomb a thousandfold or more.
BASE_EXPANSION_BYTES: Final = 2**30
MAX_EXPANSION_RATIO: Final = 100
MAX_ARCHIVE_DEPTH: Final = 6  # a .tar.gz has depth 2
_MAX_SPOOL_MEMORY_BYTES: Final = 16 * 2**20

type _Member = tuple[str, Callable[[], Any]]  # its name, and a function that opens it


@dataclass(slots=True)
class DecompressionLimit:
    """How many more bytes one archive and all the archives inside it may expand to."""

    remaining_bytes: int


class _LimitedStream(io.BufferedIOBase):
    """Decompressed bytes. Each counts against `limit` once, whether it is read or skipped."""

    def __init__(self, stream: IO[bytes], limit: DecompressionLimit) -> None:
        self.stream, self.limit, self.max_position = stream, limit, 0
        self._consume_until(0)  # raises if an earlier member has exceeded the limit

    def _consume_until(self, position: int) -> None:
        self.limit.remaining_bytes -= max(0, position - self.max_position)
        self.max_position = max(self.max_position, position)
        if self.limit.remaining_bytes < 0:
            raise SourceError("archive expands past the limit")

    def read(self, size: int | None = -1) -> bytes:
        if size is None or not 0 <= size <= MAX_MESSAGE_BYTES:  # a forged tar header requests this
            raise SourceError("damaged archive")
        data = self.stream.read(size)
        self._consume_until(self.stream.tell())
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._consume_until(offset)
        return self.stream.seek(offset, whence)

    def tell(self) -> int:
        return self.stream.tell()


@contextmanager
def _open_limited(open_stream: Callable[[], Any], limit: DecompressionLimit) -> Iterator[Any]:
    with open_stream() as stream:
        yield _LimitedStream(stream, limit)


@contextmanager
def open_archive(file: File, stream: Any, head: bytes) -> Iterator[list[File]]:
    """The members of `file`, whose `head` has been read. A .gz has one, with the same `source`."""
    if file.archive_depth >= MAX_ARCHIVE_DEPTH:
        raise SourceError("archives are nested past the limit")
    archive_format = detect_archive_format(head)
    # Of the formats inside a decompressed stream, only tar can be read without a seekable copy.
    can_seek = stream.seekable() if file.archive_depth == 0 else archive_format == "tar"
    with ExitStack() as stack:
        if not (file.can_rewind and can_seek):
            copy = stack.enter_context(tempfile.SpooledTemporaryFile(_MAX_SPOOL_MEMORY_BYTES))
            copy.write(head)
            shutil.copyfileobj(stream, copy)
            stream = copy
        limit = file.decompression_limit or DecompressionLimit(
            BASE_EXPANSION_BYTES + MAX_EXPANSION_RATIO * stream.seek(0, os.SEEK_END)
        )
        stream.seek(0)
        nested = replace(
            file, can_rewind=True, archive_depth=file.archive_depth + 1, decompression_limit=limit
        )
        if archive_format == "zip":
            yield _make_member_files(nested, _list_zip(stream))
        elif archive_format == "tar":
            yield _make_member_files(nested, _list_tar(file.source, stream))
        else:
            decompress = partial(import_module(f"compression.{archive_format}").open, stream)
            yield [replace(nested, open=partial(_open_limited, decompress, limit))]


def _make_member_files(archive: File, members: Iterator[_Member]) -> list[File]:
    files = []
    for name, open_member in members:
        source, path = f"{archive.source}/{name}", f"{archive.relative_path}/{name}".lstrip("/")
        open_file = partial(_open_limited, open_member, archive.decompression_limit)
        file = File(source, source.rpartition("/")[0], path, open_file, can_rewind=False)
        file.archive_depth = archive.archive_depth
        file.decompression_limit = archive.decompression_limit
        files.append(file)
    files = remove_metadata_files(files)
    if len(files) == 1 and files[0].directory == archive.source:
        files[0].is_whole_source = archive.is_whole_source
    return files


def _list_zip(stream: IO[bytes]) -> Iterator[_Member]:
    archive = zipfile.ZipFile(stream)
    if not {"[Content_Types].xml", "META-INF/manifest.xml"}.isdisjoint(archive.namelist()):
        raise SourceError("an office document, not mail (save a spreadsheet as CSV)")
    for member in sorted(archive.infolist(), key=lambda member: member.filename):
        if not member.filename.endswith(("/", "\\")):
            yield _normalize_name(member.filename), partial(open_zip_member, archive, member)


def open_zip_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    if member.flag_bits & 1:
        raise SourceError("needs a password")
    # zipfile decompresses the other methods without a bound, before any limit can apply.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise SourceError("zipped by a method other than deflate")
    return archive.open(member)


def _list_tar(source: str, stream: IO[bytes]) -> Iterator[_Member]:
    try:
        archive = tarfile.TarFile(fileobj=stream)
        for member in archive:  # not sorted: a compressed stream seeks quickly only forwards
            name = _normalize_name(member.name)
            if member.isfile():
                yield name, partial(archive.extractfile, member)
            elif not member.isdir():
                log_skipped(f"{source}/{name}", "link or special file in an archive")
    except get_read_errors() as error:  # the members before the damage are still readable
        log_skipped(source, describe_read_error(error))


def _normalize_name(name: str) -> str:
    return "/".join(part for part in name.replace("\\", "/").split("/") if part not in ("", "."))
