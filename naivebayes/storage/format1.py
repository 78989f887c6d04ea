"""Model format 1: its tables, its legacy records, and how it read a message.

Format 1 identified a message by the hash of its tokens, and kept the tokens of a sample only. A
migrated record stays a legacy record until its message is seen again. Recognizing that message
depends on the exact reading at the end of this file, which must never change.
"""

import re
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any, Final, NamedTuple, Protocol, cast, override

from naivebayes.errors import SourceError
from naivebayes.mail import Entry, as_message, compute_identity
from naivebayes.mail.parsing.display import RenderedPart
from naivebayes.mail.parsing.links import find_urls
from naivebayes.mail.parsing.message import Message, build_message, split_message
from naivebayes.mail.parsing.mime import ENCODED_MESSAGE, Part, parse_body
from naivebayes.mail.parsing.normalization import normalize_characters
from naivebayes.recipes import Recipe
from naivebayes.storage import schema
from naivebayes.storage.counts import read_classifiers
from naivebayes.storage.delta import Delta, count_records, merge_counts, subtract_counts
from naivebayes.storage.files import validate_tables
from naivebayes.storage.records import (
    InvalidRowsError,
    Item,
    Record,
    TokenizedMessage,
    compress_tokens,
    hash_tokens,
    pack_tokens,
    unpack_tokens,
)
from naivebayes.voting import Classifiers, Tokens
lazy from naivebayes.markup.extraction import extract_text

_UNRENDERED_TAGS: Final = frozenset({"iframe", "noframes", "script", "style", "template", "title"})
_DECLARATION: Final = re.compile(r"(?:^|;)\s*+([a-z-]++)\s*+:\s*+([^;!]*)")
_ZERO: Final = re.compile(r"(?:0++\.?|0*+\.0++)[a-z%]*")
_RELATIVE_SIZE: Final = re.compile(r"[\d.]+(?:em|ex|%)|inherit|larger|smaller")


class Model(Protocol):
    """What this module uses of a `TrainingSet`."""

    recipe: Recipe

    def transaction(self) -> AbstractContextManager[object]: ...
    def get_records(self, identities: Iterable[bytes] | None = None) -> dict[bytes, Record]: ...
    def get_identities(self) -> set[bytes]: ...
    def get_classifiers(self) -> Classifiers: ...
    def apply_delta(self, delta: Delta) -> None: ...


# The file


def read_description(db: sqlite3.Connection) -> dict[str, Any]:
    validate_tables(db, ("about", "tallies", "counts", "messages", "sample"))
    rows = db.execute("SELECT recipe, version, m, vocabularies FROM about").fetchall()
    if len(rows) != 1:
        raise InvalidRowsError("the table 'about' must have 1 row")
    [(name, version, m, sizes_json)] = rows
    sizes = schema.parse_json(sizes_json)  # voter -> |V|
    return {"name": name, "version": version, "m": m, "voters": list(sizes), "sizes": sizes}


def migrate_database(db: sqlite3.Connection, recipe: Recipe) -> None:
    """Keep every count. The weights are left out, so that they are refitted on the sample."""
    sizes, now = read_description(db)["sizes"], time.time()
    rows = db.execute("SELECT digest, label, tokens FROM messages LEFT JOIN sample USING (digest)")
    records = {
        digest: Record(label, now, is_legacy=True, packed_tokens=tokens and compress_tokens(tokens))
        for digest, label, tokens in rows
    }
    for table in "about", "messages", "sample":
        db.execute(f"DROP TABLE {table}")
    db.execute("ALTER TABLE tallies RENAME TO totals")
    db.execute("ALTER TABLE counts RENAME COLUMN tally TO total_id")
    db.execute("ALTER TABLE totals ADD COLUMN distinct_tokens INT DEFAULT 0")
    db.execute(
        "UPDATE totals SET distinct_tokens = (SELECT count(*) FROM counts WHERE total_id = id)"
    )
    schema.create_tables(db)
    schema.write_state(db, "vocabulary_sizes", sizes)
    schema.write_state(db, "has_legacy_records", bool(records))

    # Format 1 pruned the counts but not the sample, and a record may hold only counted tokens.
    unattributed = read_classifiers(db, recipe, None)
    for digest, record in records.items():
        if record.packed_tokens is not None:
            records[digest] = _attribute_tokens(unattributed, record, record.get_tokens())
            if records[digest] != record:
                schema.write_state(db, "is_pruned", True)
    schema.write_records(db, records)


# Legacy records


def update_legacy_flag(db: sqlite3.Connection) -> bool:
    """Store and return whether a legacy record remains."""
    remains = bool(db.execute("SELECT 1 FROM records WHERE is_legacy LIMIT 1").fetchall())
    schema.write_state(db, "has_legacy_records", remains)
    return remains


def identify_item(recipe: Recipe, item: Item) -> tuple[bytes, bytes]:
    """The identity and the packed tokens that format 1 gave a message, or two empty values."""
    if isinstance(item, TokenizedMessage):
        return b"", b""
    raw = item.content if isinstance(item.content, bytes) else item.content.raw
    try:
        message = as_message(item.content) if raw is None else parse_format1_message(raw)
    except SourceError:
        return b"", b""
    packed_tokens, _ = pack_tokens(recipe.extract_tokens(message))
    return hash_tokens(packed_tokens), packed_tokens


def migrate_records(
    model: Model, examples: Iterable[tuple[Item, str]]
) -> Iterator[tuple[Item, str]]:
    """Pass `examples` on, and at the end give their legacy records real identities and tokens."""
    known = model.get_identities()
    matches: dict[bytes, tuple[bytes, bytes]] = {}  # legacy identity -> identity, packed tokens
    for item, label in examples:
        if isinstance(item, Entry) and (identity := compute_identity(item.content)) not in known:
            digest, packed_tokens = identify_item(model.recipe, item)
            if digest in known and digest not in matches:
                matches[digest] = identity, packed_tokens
                known.add(identity)
                item = TokenizedMessage(item.source, identity, None, item.is_explicit)
        yield item, label
    if not matches:
        return
    with model.transaction():
        delta, unattributed = Delta(model.recipe), None
        taken = model.get_records(identity for identity, _ in matches.values())
        for digest, record in model.get_records(matches).items():
            identity, packed_tokens = matches[digest]
            if record.packed_tokens is None:
                unattributed = unattributed or _count_unattributed(model)
                record = _attribute_tokens(unattributed, record, unpack_tokens(packed_tokens))
            delta.replace_record(digest, record, None)
            delta.replace_record(identity, taken.get(identity), replace(record, is_legacy=False))
        model.apply_delta(delta)


def find_duplicate_records(
    own: dict[bytes, Record], others: dict[bytes, Record]
) -> dict[bytes, Record]:
    """For each of `others` that is also in `own`, under either kind of identity, our record."""
    by_digest = own | {_hash_record(record): record for record in own.values()}
    by_digest.pop(b"", None)
    duplicates = {
        identity: by_digest.get(identity) or own.get(_hash_record(record))
        for identity, record in others.items()
    }
    return {identity: record for identity, record in duplicates.items() if record}


def expire_records(model: Model, delta: Delta, cutoff: float) -> None:
    """Only the sum of their counts is known, so the records without tokens expire together."""
    records = {key: each for key, each in model.get_records().items() if not each.get_size()}
    if records and all(record.learned_at < cutoff for record in records.values()):
        delta.removed = _count_unattributed(model)
        for identity, record in records.items():
            delta.write_record(identity, record, None)


def _hash_record(record: Record) -> bytes:
    return hash_tokens(record.packed_tokens) if record.packed_tokens else b""


def _count_unattributed(model: Model) -> Classifiers:
    """The counts of the records that have no tokens: all counts, less the other records'."""
    counts = model.recipe.train_classifiers()
    merge_counts(counts, model.get_classifiers())
    subtract_counts(counts, count_records(model.recipe, model.get_records().values()))
    return counts


def _attribute_tokens(unattributed: Classifiers, record: Record, tokens: Tokens) -> Record:
    """Move to `record` those of `tokens` that have a count left, which after pruning is not all."""
    kept: Tokens = []
    for classifier, voter_tokens in zip(unattributed.values(), tokens, strict=True):
        counts = classifier.counts[record.label]
        kept.append([])
        for token in voter_tokens:
            if counts[token]:
                counts[token] -= 1
                kept[-1].append(token)
    return replace(record, packed_tokens=pack_tokens(kept)[0])


# The frozen reading


def parse_format1_message(raw: bytes) -> Message:
    """Parse as format 1 did, so that its token hashes still identify the mail that it learned."""
    fields, body = split_message(raw)
    return build_message(raw, fields, _render_all_parts(fields, body), _Format1Message)


class _Format1Message(Message):
    @staticmethod
    @override
    def normalize_text(text: str, limit: int) -> str:
        """Format 1 kept homoglyphs and spaced letters."""
        return normalize_characters(text, limit)


def _render_all_parts(
    fields: dict[str, str], body: bytes, is_attached: bool = False
) -> list[RenderedPart]:
    """Format 1 read every inline text part or, if those were empty, every text part."""
    leaves = [
        part
        for part in cast(Iterable[Part], parse_body(fields, body).walk())
        if not part.is_multipart() and part.get_content_maintype() in ("text", "multipart")
    ]
    inline = [part for part in leaves if not part.is_attached_file()]
    rendered = []
    for part in inline if any(part.decode_payload().strip() for part in inline) else leaves:
        source, content_type = part.decode_content(), part.get_content_type()
        if content_type == "text/html":
            rendered.append(RenderedPart(source, *extract_text(source, _InlineStyle())))
        elif content_type != ENCODED_MESSAGE:
            rendered.append(RenderedPart(source, source.strip(), find_urls(source)))
        elif not is_attached:
            rendered += _render_all_parts(*split_message(part.decode_payload()), is_attached=True)
    return rendered


class _InlineStyle(NamedTuple):
    """Format 1 detected hidden text from an element's own attributes only."""

    is_removed: bool = False
    is_invisible: bool = False
    has_zero_font: bool = False
    separates_words: bool = False
    is_reversed: bool = False

    @property
    def is_visible(self) -> bool:
        return not any(self)

    def create_child(self, tag: str, attributes: Mapping[str, str]) -> _InlineStyle:
        is_removed, is_invisible, has_zero_font, *_ = self
        declarations = _DECLARATION.findall(attributes.get("style", "").lower())
        css = {name: value.strip() for name, value in declarations}
        height = css.get("max-height") or css.get("height", "")
        if (
            tag in _UNRENDERED_TAGS
            or "hidden" in attributes
            or css.get("display") == "none"
            or _ZERO.fullmatch(css.get("opacity", ""))
            or (css.get("overflow") == "hidden" and _ZERO.fullmatch(height))
        ):
            is_removed = True
        if "visibility" in css:
            is_invisible = css["visibility"] in ("hidden", "collapse")
        if size := css.get("font-size"):
            inherits_zero = has_zero_font and _RELATIVE_SIZE.fullmatch(size)
            has_zero_font = bool(_ZERO.fullmatch(size) or inherits_zero)
        elif "font" in css:
            has_zero_font = any(_ZERO.fullmatch(word.split("/")[0]) for word in css["font"].split())
        elif tag == "font" and "size" in attributes and "style" not in attributes:
            has_zero_font = False
        return _InlineStyle(is_removed, is_invisible, has_zero_font)
