"""A directory -> the files in it that may contain mail."""

import io
import logging
import math
import os
import re
from collections.abc import Callable, Collection, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import PurePath
from typing import IO, Any, Final

from naivebayes.errors import SourceError
from naivebayes.mail.entry import Entry, log_skipped
from naivebayes.mail.parsing.message import TOO_LARGE
lazy from naivebayes.mail.sources import read_errors

CHUNK_SIZE: Final = 2**16
# In a directory with this file, train/ and test/ are copies of the messages beside them.
SPLITS_MARKER: Final = ".naivebayes-splits"

_METADATA_FILE: Final = re.compile(
    r"""\..* | cmds | thumbs\.db | desktop\.ini | summary\.txt | (readme|licen[cs]e)(\.md|\.txt)?
    | table_of_contents | archive_browser\.html | .*\.(msf|emlxpart|plist)
    | (msgfilterrules|popstate|rules)\.dat | (filter|junk)log\.html
    | dovecot[.-].* | courier(imap|pop3).* | subscriptions | maildir(folder|size)""",
    re.VERBOSE | re.IGNORECASE,
)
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
    decompression_limit: Any = None  # which `archives` shares among the members of an archive

    def make_entry(self, raw: bytes) -> Entry:
        """The entry for a file that is one message, in no mailbox but its directory."""
        mailbox = None if self.is_named else self.directory
        return Entry(self.source, raw, self.is_named, None, mailbox)


def read_remainder(stream: IO[bytes], head: bytes, max_size: float = math.inf) -> bytes:
    """The whole content of a file whose first chunk, `head`, has been read."""
    chunks, size = [head], len(head)
    while size >= CHUNK_SIZE and (chunk := stream.read(CHUNK_SIZE)):
        chunks.append(chunk)
        if (size := size + len(chunk)) > max_size:
            raise SourceError(TOO_LARGE)
    return b"".join(chunks)


def list_directory(root: str, exclude: Collection[str] = ()) -> list[File]:
    """The files below `root` in order of name, except those in the resolved paths `exclude`."""
    files: list[File] = []
    directories: set[str] = set()
    # A link to a directory above `root` would loop.
    visited = set(map(str, PurePath(os.path.realpath(root)).parents))
    pending = [(root, "")]
    symlinks: list[tuple[str, str]] = []  # read last, so that a directory keeps its own name
    while pending or symlinks:
        path, prefix = pending.pop() if pending else symlinks.pop(0)
        if (real_path := os.path.realpath(path)) in visited:
            log_skipped(path, "link that loops, or to a directory already read")
            continue
        visited.add(real_path)
        try:
            children = _list_children(path, real_path, exclude)
        except OSError as error:
            if not prefix:
                raise read_errors.make_read_error(root, error) from error
            log_skipped(path, read_errors.describe_read_error(error))
            continue
        directory = path.rstrip(os.sep) or path
        subdirectories: list[tuple[str, str]] = []
        for child in children:
            # For a link that loops, `is_file` raises and `os.path.isfile` returns False.
            if os.path.isfile(child) if child.is_symlink() else child.is_file():  # noqa: PTH113
                open_child = partial(io.FileIO, child.path)  # a buffer would only add a copy
                files.append(File(child.path, directory, prefix + child.name, open_child))
            elif os.path.isdir(child):  # noqa: PTH112
                directories.add(prefix + child.name)
                queue = symlinks if child.is_symlink() else subdirectories
                queue.append((child.path, f"{prefix}{child.name}/"))
            else:
                log_skipped(child.path, "broken link or special file")
        pending += reversed(subdirectories)
    return remove_metadata_files(files, directories)


def _list_children(path: str, real_path: str, exclude: Collection[str]) -> list[os.DirEntry[str]]:
    children = {child.name: child for child in os.scandir(path)}
    omitted = {name for parent, name in map(os.path.split, exclude) if parent == real_path}
    links = (child for child in children.values() if exclude and child.is_symlink())
    omitted |= {link.name for link in links if os.path.realpath(link) in exclude}
    if SPLITS_MARKER in children:
        omitted |= {SPLITS_MARKER, "train", "test"}
    return [children[name] for name in sorted(children.keys() - omitted)]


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
        is_metadata = read_head(file) == b"" if file.has_index else _METADATA_FILE.fullmatch(name)
        if is_metadata or directory in omitted:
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


def read_head(file: File) -> bytes | None:
    """The first chunk of `file`, or None after an error, which a full read reports later."""
    try:
        with file.open() as stream:
            return bytes(stream.read(CHUNK_SIZE))
    except read_errors.get_read_errors():
        return None
