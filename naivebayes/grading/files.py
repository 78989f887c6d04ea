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
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from pathlib import Path
from threading import Lock
from typing import IO, Any, Final

from naivebayes.errors import SourceError
from naivebayes.mail.sources.archives import open_zip_member
from naivebayes.mail.sources.formats import detect_archive_format
from naivebayes.mail.sources.read_errors import describe_read_error, get_read_errors

MAX_ARCHIVE_DEPTH: Final = 3
MAX_SUBMISSION_BYTES: Final = 200 * 10**6
MAX_SUBMISSION_FILES: Final = 50_000
ARCHIVE_SUFFIX: Final = re.compile(r"\.(?:zip|tgz|tar(?:\.(?:gz|bz2|xz))?)$", re.IGNORECASE)
# A leading dot also excludes "..", so that no path leaves its directory.
IGNORED_NAME: Final = re.compile(r"\..*|__MACOSX|__pycache__|venv|site-packages", re.DOTALL)


@dataclass(frozen=True, slots=True)
class File:
    parts: tuple[str, ...]  # its relative path
    source: str  # its path among the submissions, before any renaming
    size: int = 0
    read: Callable[[], bytes] | None = None  # None for a directory

    def read_text(self) -> str:
        """Return "" for an unreadable file: copying it reports the error, to its student alone."""
        with suppress(SourceError), translate_read_errors(self.source):
            if self.read and self.size <= MAX_SUBMISSION_BYTES:
                return self.read().decode("utf-8-sig", errors="replace")
        return ""


@contextmanager
def translate_read_errors(source: str) -> Iterator[None]:
    try:
        yield
    except get_read_errors() + (ValueError,) as error:  # noqa: RUF005 (mypy rejects unpacking)
        raise SourceError(f"cannot read {source}: {describe_read_error(error)}") from error


def list_paths(paths: Iterable[Path], parts: tuple[str, ...] = ()) -> Iterator[File]:
    """Recurse. Links to directories are followed only at the top level, so there is no cycle."""
    for path in sorted(path for path in paths if not IGNORED_NAME.fullmatch(path.name)):
        child = (*parts, path.name)
        if path.is_file():
            yield File(child, "/".join(child), path.stat().st_size, path.read_bytes)
        elif path.is_dir() and not (parts and path.is_symlink()):
            yield File(child, "/".join(child))
            with suppress(PermissionError):  # the student still gets a row
                yield from list_paths(path.iterdir(), child)


def list_archive(stream: IO[bytes], source: str) -> Iterator[File]:
    """List a zip or tar archive lazily."""

    def read_member(open_member: Callable[[], IO[bytes]], size: int) -> bytes:
        with lock, open_member() as file:
            return file.read(size + 1)

    lock = Lock()  # threads share the open archive of a class
    with translate_read_errors(source):
        for name, size, open_member in _list_members(stream):
            names = [part for part in re.split(r"[/\\]", name) if part not in ("", ".")]
            kept = takewhile(lambda part: not IGNORED_NAME.fullmatch(part), names)
            # On Windows, "C:" would be a drive.
            if parts := tuple(part.replace(":", "_") for part in kept):
                is_file = len(parts) == len(names) and not name.endswith(("/", "\\"))
                read = partial(read_member, open_member, size) if is_file else None
                yield File(parts, "/".join(parts), size, read)


def _list_members(stream: IO[bytes]) -> Iterator[tuple[str, int, Callable[[], Any]]]:
    if detect_archive_format(stream.read(4)) == "zip":
        for entry in (archive := zipfile.ZipFile(stream)).infolist():
            with suppress(UnicodeError):  # macOS writes UTF-8 names without the flag that says so
                entry.filename = entry.filename.encode("cp437").decode()
            yield entry.filename, entry.file_size, partial(open_zip_member, archive, entry)
        return
    stream.seek(0)
    for member in (tar := tarfile.open(fileobj=stream)):  # noqa: SIM115 (the caller's stream)
        if member.isfile() or member.isdir():
            yield member.name + "/" * member.isdir(), member.size, partial(tar.extractfile, member)


def _expand_archives(files: Iterable[File]) -> Iterator[File]:
    """Replace each archive by its members, as if it were a directory."""
    for file in files:
        if file.read and ARCHIVE_SUFFIX.search(file.parts[-1]):
            with translate_read_errors(file.source):
                stream = io.BytesIO(file.read())
            for member in list_archive(stream, file.source):
                parts, source = file.parts + member.parts, f"{file.source}/{member.source}"
                yield File(parts, source, member.size, member.read)
        else:
            yield file


def _limit_files(files: Iterable[File]) -> list[File]:
    """Return the last file at each path. Stop listing as soon as a limit is exceeded."""
    files_by_path, byte_count = {}, 0
    for file_count, file in enumerate(files, start=1):
        byte_count += file.size
        if byte_count > MAX_SUBMISSION_BYTES or file_count > MAX_SUBMISSION_FILES:
            limits = f"{MAX_SUBMISSION_BYTES // 10**6} MB or {MAX_SUBMISSION_FILES:,} files"
            raise SourceError(f"the submission exceeds the limit of {limits}")
        files_by_path[file.parts] = file
    return list(files_by_path.values())


def extract_files(files: Iterable[File], root: Path, is_goal: Callable[[File], int]) -> list[File]:
    """Write `files` below `root`. Archives among them are unpacked until one file `is_goal`."""
    files = _limit_files(files)
    for _ in range(MAX_ARCHIVE_DEPTH):
        files = files if any(map(is_goal, files)) else _limit_files(_expand_archives(files))
    for file in files:
        if file.read:
            with translate_read_errors(file.source):
                (path := root.joinpath(*file.parts)).parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(file.read())
    return files
