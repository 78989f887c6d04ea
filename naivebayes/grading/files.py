"""Lists the files of a directory or an archive, and copies one student's within a size limit.

Unlike the mail walker, this keeps empty directories, since each may be a student, and it applies
its limit and reports damage for each student separately.
"""

import io
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from threading import Lock
from typing import IO, Final

from naivebayes.errors import SourceError
from naivebayes.mail.sources.archives import open_zip_member
from naivebayes.mail.sources.formats import detect_archive_format
from naivebayes.mail.sources.read_errors import describe_read_error, get_read_errors

MAX_SUBMISSION_BYTES: Final = 200 * 10**6
MAX_SUBMISSION_FILES: Final = 50_000
ARCHIVE_SUFFIX: Final = re.compile(r"\.(?:zip|tgz|tar(?:\.(?:gz|bz2|xz))?)$", re.IGNORECASE)
# A leading dot also excludes "..", so that no path leaves its directory.
IGNORED_NAME: Final = re.compile(r"\..*|__MACOSX|__pycache__|venv|site-packages", re.DOTALL)
ZIP_UTF8_FLAG: Final = 0x800

_archive_lock: Final = Lock()  # threads share the open archive of a class


@dataclass(frozen=True, slots=True)
class File:
    parts: tuple[str, ...]  # its relative path
    source: str  # its path among the submissions, before any renaming
    size: int = 0
    read: Callable[[], bytes] | None = None  # None for a directory

    def remove_parent(self) -> File:
        return replace(self, parts=self.parts[1:])


@contextmanager
def translate_read_errors(source: str) -> Iterator[None]:
    try:
        yield
    except get_read_errors() + (ValueError,) as error:  # noqa: RUF005 (mypy rejects unpacking)
        raise SourceError(f"cannot read {source}: {describe_read_error(error)}") from error


def list_directory(directory: Path, parts: tuple[str, ...] = ()) -> Iterator[File]:
    """Links to directories are followed only at the top level, so they cannot form a cycle."""
    for path in sorted(directory.iterdir()):
        if IGNORED_NAME.fullmatch(path.name):
            continue
        child = (*parts, path.name)
        if path.is_file():
            yield File(child, "/".join(child), path.stat().st_size, path.read_bytes)
        elif path.is_dir() and not (parts and path.is_symlink()):
            yield File(child, "/".join(child))
            with suppress(PermissionError):  # the student still gets a row
                yield from list_directory(path, child)


def list_archive(stream: IO[bytes], source: str, prefix: str = "") -> Iterator[File]:
    """List a zip or tar archive lazily. `prefix` is prepended to the `source` of each file."""
    with translate_read_errors(source):
        is_zip = detect_archive_format(stream.read(4)) == "zip"
        stream.seek(0)
        for name, size, read in _list_zip(stream) if is_zip else _list_tar(stream):
            names = [part for part in re.split(r"[/\\]", name) if part not in ("", ".")]
            parts: list[str] = []
            for part in names:
                if IGNORED_NAME.fullmatch(part):
                    break
                parts.append(part.replace(":", "_"))  # on Windows, "C:" would be a drive
            if parts:
                is_file = len(parts) == len(names) and not name.endswith(("/", "\\"))
                yield File(tuple(parts), prefix + "/".join(parts), size, read if is_file else None)


def _list_zip(stream: IO[bytes]) -> Iterator[tuple[str, int, Callable[[], bytes]]]:
    archive = zipfile.ZipFile(stream)

    def read_member(member: zipfile.ZipInfo) -> bytes:
        with _archive_lock, open_zip_member(archive, member) as file:
            return file.read(member.file_size + 1)

    for member in archive.infolist():
        name = member.filename
        if not member.flag_bits & ZIP_UTF8_FLAG:  # macOS writes UTF-8 names without the flag
            with suppress(UnicodeError):
                name = name.encode("cp437").decode()
        yield name, member.file_size, partial(read_member, member)


def _list_tar(stream: IO[bytes]) -> Iterator[tuple[str, int, Callable[[], bytes]]]:
    archive = tarfile.open(fileobj=stream)  # noqa: SIM115 (the caller owns the stream)

    def read_member(member: tarfile.TarInfo) -> bytes:
        with _archive_lock:
            return (archive.extractfile(member) or io.BytesIO()).read()

    for member in archive:
        if member.isfile() or member.isdir():
            yield member.name + "/" * member.isdir(), member.size, partial(read_member, member)


class Extractor:
    """Writes files below `directory`. The limits apply to all calls of `extract_files` together."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.sources: dict[Path, str] = {}  # each written file -> its `File.source`
        self.byte_count = self.file_count = 0

    def extract_files(self, files: Iterable[File], parent: Path | None = None) -> None:
        for file in files:
            self.byte_count += file.size
            self.file_count += 1
            if self.byte_count > MAX_SUBMISSION_BYTES or self.file_count > MAX_SUBMISSION_FILES:
                raise SourceError(
                    f"the submission exceeds the limit of {MAX_SUBMISSION_BYTES // 10**6} MB "
                    f"or {MAX_SUBMISSION_FILES:,} files"
                )
            if file.read:
                path = (parent or self.directory).joinpath(*file.parts)
                with translate_read_errors(file.source):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(file.read())
                self.sources[path] = file.source

    def extract_archives(self) -> None:
        """Replace each archive that has been written by a directory of its files."""
        for path in [path for path in self.sources if ARCHIVE_SUFFIX.search(path.name)]:
            source = self.sources.pop(path)
            stream = io.BytesIO(path.read_bytes())
            path.unlink()
            self.extract_files(list_archive(stream, source, f"{source}/"), path)
