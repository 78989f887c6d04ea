"""A directory -> the files in it that may contain mail."""

import logging
import math
import os
import re
from collections.abc import Callable, Collection, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any, Final
lazy import lzma
lazy import tarfile
lazy import zipfile
lazy import zlib
lazy from compression import zstd

from naivebayes.errors import SourceError
from naivebayes.mail.entry import log_skipped
from naivebayes.mail.parsing.message import TOO_LARGE
lazy from naivebayes.mail.sources.archives import DecompressionLimit

CHUNK_SIZE: Final = 2**16
# In a directory with this file, train/ and test/ are copies of the messages beside them.
SPLITS_MARKER: Final = ".naivebayes-splits"

_METADATA_FILE: Final = re.compile(
    r"""\..* | cmds | thumbs\.db | desktop\.ini | summary\.txt | (readme|licen[cs]e)(\.md|\.txt)?
    | table_of_contents | archive_browser\.html
    | (msgfilterrules|popstate|rules)\.dat | (filter|junk)log\.html
    | dovecot[.-].* | courier(imap|pop3).* | subscriptions | maildir(folder|size)""",
    re.VERBOSE | re.IGNORECASE,
)
_METADATA_SUFFIXES: Final = (".msf", ".emlxpart", ".plist")
_METADATA_DIRECTORY: Final = re.compile(
    r"__MACOSX|__pycache__|courierimap\w+|.*\.mozmsgs|\.(git|hg|svn|notmuch|ipynb_checkpoints)"
)
# Each key contains no mail if one of its values is a sibling: in a Maildir, and in Apple Mail.
_METADATA_SIBLINGS: Final = {"tmp": ("cur", "new"), "Attachments": ("Messages",)}


@dataclass(slots=True)
class File:
    """A file on disk, in an archive or on a stream, not yet opened."""

    source: str
    directory: str  # the part of `source` before the file's name
    relative_path: str  # below the source that the user named, with "/" as the separator
    open: Callable[[], AbstractContextManager[Any]]
    is_named: bool = False  # by the user, rather than found in a directory or an archive
    is_whole_source: bool = False  # named, or the only file of a directory or an archive
    has_index: bool = False  # Thunderbird keeps NAME.msf beside each mailbox
    can_rewind: bool = True  # false where seeking back is impossible, or decompresses again
    archive_depth: int = 0
    decompression_limit: DecompressionLimit | None = None


def make_named_file(path: str) -> File:
    return File(
        path,
        os.path.dirname(path),  # noqa: PTH120
        "",
        partial(open, path, "rb", CHUNK_SIZE),
        is_named=True,
        is_whole_source=True,
        has_index=os.path.exists(path + ".msf"),  # noqa: PTH110
    )


def read_remainder(stream: IO[bytes], head: bytes, max_size: float = math.inf) -> bytes:
    """The whole content of a file whose first chunk, `head`, has been read."""
    chunks = [head]
    while len(chunks[-1]) == CHUNK_SIZE:
        chunks.append(stream.read(CHUNK_SIZE))
        if (len(chunks) - 1) * CHUNK_SIZE + len(chunks[-1]) > max_size:
            raise SourceError(TOO_LARGE)
    return b"".join(chunks)


def get_read_errors() -> tuple[type[Exception], ...]:
    """What reading a damaged file raises. An `except` clause calls this only after an error."""
    archive_errors = (
        lzma.LZMAError,
        tarfile.TarError,
        zipfile.BadZipFile,
        zlib.error,
        zstd.ZstdError,
    )
    return SourceError, OSError, EOFError, NotImplementedError, UnicodeError, *archive_errors


def describe_read_error(error: Exception) -> str:
    if isinstance(error, SourceError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    return "damaged archive"


def make_read_error(source: str, error: Exception) -> SourceError:
    return SourceError(f"cannot read {source!r}: {describe_read_error(error)}")


def list_directory(root: str, exclude: Collection[Path] = ()) -> list[File]:
    """The files below `root` in order of name, except those in the resolved paths `exclude`."""
    files: list[File] = []
    directories: set[str] = set()
    visited: set[Path] = set()
    real_root = Path(root).resolve()
    pending = [(root, "")]
    symlinks: list[tuple[str, str]] = []  # read last, so that a directory keeps its own name
    while pending or symlinks:
        path, prefix = pending.pop() if pending else symlinks.pop(0)
        try:
            real_path = Path(path).resolve()
            if real_path in visited or (prefix and real_root.is_relative_to(real_path)):
                log_skipped(path, "link that loops, or to a directory already read")
                continue
            visited.add(real_path)
            children = _list_children(path, real_path, exclude)
        except OSError as error:
            if not prefix:
                raise make_read_error(root, error) from error
            log_skipped(path, describe_read_error(error))
            continue
        directory = path.rstrip(os.sep) or path
        subdirectories: list[tuple[str, str]] = []
        for child in children:
            # For a link that loops, `is_file` raises and `os.path.isfile` returns False.
            if os.path.isfile(child) if child.is_symlink() else child.is_file():  # noqa: PTH113
                open_child = partial(open, child.path, "rb", CHUNK_SIZE)
                files.append(File(child.path, directory, prefix + child.name, open_child))
            elif os.path.isdir(child):  # noqa: PTH112
                directories.add(prefix + child.name)
                queue = symlinks if child.is_symlink() else subdirectories
                queue.append((child.path, f"{prefix}{child.name}/"))
            else:
                log_skipped(child.path, "broken link or special file")
        pending += reversed(subdirectories)
    return remove_metadata_files(files, directories)


def _list_children(path: str, real_path: Path, exclude: Collection[Path]) -> list[os.DirEntry[str]]:
    children = {child.name: child for child in os.scandir(path)}
    omitted = {excluded.name for excluded in exclude if excluded.parent == real_path}
    if exclude:
        symlinks = (child for child in children.values() if child.is_symlink())
        omitted |= {link.name for link in symlinks if Path(link).resolve() in exclude}
    if SPLITS_MARKER in children:
        omitted |= {SPLITS_MARKER, "train", "test"}
    return [children[name] for name in sorted(children) if name not in omitted]


def remove_metadata_files(files: list[File], directories: Iterable[str] = ()) -> list[File]:
    """Drop the files that mail clients, servers and file managers keep beside the mail."""
    paths = {file.relative_path for file in files}
    directories = {*directories, *(path.rpartition("/")[0] for path in paths)}
    omitted = {path for path in directories if _is_metadata_directory(path, directories)}
    mail_files = []
    for file in files:
        directory, _, name = file.relative_path.rpartition("/")
        file.has_index = file.relative_path + ".msf" in paths
        # A file with an index is a mailbox, whatever its name.
        is_metadata = name.lower().endswith(_METADATA_SUFFIXES) or _METADATA_FILE.fullmatch(name)
        if directory in omitted or (_is_empty(file) if file.has_index else is_metadata):
            log_metadata_file(file.source)
        else:
            mail_files.append(file)
    return mail_files


def log_metadata_file(source: str) -> None:
    log_skipped(source, "metadata file", level=logging.INFO)


def _is_metadata_directory(path: str, directories: set[str]) -> bool:
    parts = path.split("/")
    for depth, name in enumerate(parts):
        siblings = ("/".join([*parts[:depth], other]) for other in _METADATA_SIBLINGS.get(name, ()))
        if _METADATA_DIRECTORY.fullmatch(name) or not directories.isdisjoint(siblings):
            return True
    return False


def _is_empty(file: File) -> bool:
    return read_head(file) == b""


def read_head(file: File) -> bytes | None:
    """The first chunk of `file`, or None after an error, which a full read reports later."""
    try:
        with file.open() as stream:
            return bytes(stream.read(CHUNK_SIZE))
    except get_read_errors():
        return None
