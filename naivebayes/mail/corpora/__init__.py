"""Raw messages -> labels: directories, mailbox roles, Takeout and tables."""

from typing import NamedTuple


class Columns(NamedTuple):
    """The columns of a table that the user chose, each by name or by number counted from 1."""

    label: str | None = None
    text: str | None = None
