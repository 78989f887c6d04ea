"""The Maildir format: one file for each message, in new/ or cur/, with its flags in its name."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Final

from naivebayes.mail.parsing.message import MAX_MESSAGE_BYTES
from naivebayes.mail.sources.files import read_remainder
from naivebayes.mail.sources.walker import list_source, walk_files

TRASHED_FLAG: Final = "T"

# KEY:2,FLAGS. Windows allows no colon in a name, so programs write ";", "!" or U+F022.
_FILE_NAME: Final = re.compile(r"(?P<key>.*?)(?:[:;!\uf022]2,(?P<flags>[A-Za-z]*))?", re.DOTALL)
_KEYWORD_LINE: Final = re.compile(r"^(\d\d?) (\S+)", re.MULTILINE)


def is_maildir(directory: Path) -> bool:
    return (directory / "cur").is_dir() or (directory / "new").is_dir()


def split_file_name(name: str) -> tuple[str, str]:
    """The key and the flags: "1700000000.M1P2.host:2,RS" has the flags "RS"."""
    match = _FILE_NAME.fullmatch(name)
    assert match is not None
    return match["key"], match["flags"] or ""


def list_message_paths(maildir: Path) -> dict[str, str]:
    """Each message's key and path, except for the messages that are marked as deleted."""
    paths = {}
    # In this order, a message that a client moves from new/ to cur/ is listed at least once.
    for subdirectory in "new", "cur":
        with suppress(FileNotFoundError), os.scandir(maildir / subdirectory) as files:
            for file in files:
                key, flags = split_file_name(file.name)
                if TRASHED_FLAG not in flags and not key.startswith(".") and file.is_file():
                    paths[key] = file.path
    return paths


def read_keywords(maildir: Path) -> dict[str, str]:
    """The keyword, such as "$Junk", that Dovecot defines in `maildir` for each flag from a to z."""
    try:
        text = os.fsdecode((maildir / "dovecot-keywords").read_bytes())
    except FileNotFoundError:
        return {}
    return {chr(ord("a") + int(index)): keyword for index, keyword in _KEYWORD_LINE.findall(text)}


def read_message_file(path: str) -> bytes:
    """The message in one file, decompressed. SourceError if it is missing, damaged or too large."""
    files = list_source(path)
    return b"".join(
        walk_files(files, lambda _, stream, head: [read_remainder(stream, head, MAX_MESSAGE_BYTES)])
    )
