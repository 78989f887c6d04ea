"""Sources -> raw bytes -> Message."""

from naivebayes.mail.entry import Entry, convert_text, log_skipped, normalize_label
from naivebayes.mail.parsing.message import Message, parse_message
lazy from naivebayes.mail.corpora.labelled import read_labelled
lazy from naivebayes.mail.corpora.reader import read_corpus
lazy from naivebayes.mail.labels import normalize_labels
lazy from naivebayes.mail.parsing.identity import compute_identity
lazy from naivebayes.mail.sources.paths import read_path_list
lazy from naivebayes.mail.sources.reader import MessageLike, as_message, read_source
lazy from naivebayes.mail.sources.walker import Source

__all__ = [
    "Entry",
    "Message",
    "MessageLike",
    "Source",
    "as_message",
    "compute_identity",
    "convert_text",
    "log_skipped",
    "normalize_label",
    "normalize_labels",
    "parse_message",
    "read_corpus",
    "read_labelled",
    "read_path_list",
    "read_source",
]
