"""A file that does not start as mail does: a table, plain text, or an unsupported format."""

import re
from typing import Final

from naivebayes.errors import SourceError
from naivebayes.mail.entry import TableOptions
from naivebayes.mail.sources import formats
from naivebayes.mail.sources.files import File
lazy from naivebayes.mail.tables.reader import is_table_head

_TABLE_NAME: Final = re.compile(r"(?i)\.(?:csv|tsv|jsonl|ndjson)(?:\.(?:gz|bz2|xz|zst))?\Z")
_UNSUPPORTED_FORMATS: Final = {
    rb"!BDN|\xd0\xcf\x11\xe0": "an Outlook or Office file (export mail as mbox, or a table as CSV)",
    rb"(?i)(?:\xef\xbb\xbf|\s|%.*\n)*+@relation\s": "an ARFF file (save a table as CSV)",
    rb"PAR1\x15|ARROW1|\x80[\2-\5]|\x93NUMPY|\x89HDF|SQLite f": "binary data (save a table as CSV)",
    rb"%PDF-|\x89PNG|\xff\xd8\xff|GIF8|7z\xbc|Rar!|\x04\x22\x4d\x18|Dovecot-LZ4": "not mail",
}


def is_table(file: File, head: bytes, options: TableOptions) -> bool:
    validate_format(head := formats.convert_utf16(head))
    if _TABLE_NAME.search(file.source):
        return True
    if not head or formats.KNOWN_FIELD.match(head) or formats.is_binary(head):
        return False
    return bool(options.label_column or options.text_column) or is_table_head(head)


def validate_format(head: bytes) -> None:
    for pattern, description in _UNSUPPORTED_FORMATS.items():
        if re.match(pattern, head):
            raise SourceError(description)


def validate_message(file: File, head: bytes) -> None:
    """Raise SourceError unless `file` can be read as a message's plain text."""
    validate_format(head)
    name = file.source.lower()
    if _TABLE_NAME.search(name):
        raise SourceError("a table among other files (pass it as a source of its own)")
    if name.endswith(".json"):
        raise SourceError("JSON, not mail (save a table as JSON Lines or CSV)")
    # Binary data gets a verdict only if the user or its suffix presents it as a message.
    if not (file.is_named or name.endswith(".eml")) and formats.is_binary(head):
        raise SourceError("not mail")
