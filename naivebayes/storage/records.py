"""What the training set keeps of each message."""

import sqlite3
from dataclasses import dataclass
from functools import cache
from typing import Final
lazy from compression import zstd
lazy from hashlib import blake2b

from naivebayes.errors import UsageError
from naivebayes.mail import Entry
from naivebayes.voting import Tokens

_VOTER_SEPARATOR: Final = b"\xff"  # never occurs in UTF-8


class InvalidRowsError(sqlite3.DatabaseError):
    """A model's tables or rows fail validation."""


@dataclass(frozen=True, slots=True)
class TokenizedMessage:
    """A message after tokenization. `Predictor` accepts one wherever it accepts many messages."""

    source: str
    identity: bytes
    packed_tokens: bytes | None  # None if tokenization was skipped because the model has them
    is_explicit: bool = False  # see `Entry`
    full_reading: bytes | None = None  # the packed tokens of `Message.full_reading`


type Item = Entry | TokenizedMessage


@dataclass(frozen=True, slots=True)
class Record:
    """One learned message. A model's counts are the sum over its records."""

    label: str
    learned_at: float  # POSIX time
    copies: int = 1  # how many times it is counted
    is_explicit: bool = False  # the user gave this very message its label
    mailbox_label: str | None = None  # the label of the mailbox in which it was last seen
    is_legacy: bool = False  # see format1.py
    packed_tokens: bytes | None = None  # only a legacy record can lack them

    def get_size(self) -> int:
        return len(self.packed_tokens or b"")

    def get_tokens(self, voter_index: int | None = None) -> Tokens:
        assert self.packed_tokens is not None
        return unpack_tokens(self.packed_tokens, voter_index)


def compress_tokens(encoded_tokens: bytes) -> bytes:
    return _get_compressor().compress(encoded_tokens, zstd.ZstdCompressor.FLUSH_FRAME)


@cache
def _get_compressor() -> zstd.ZstdCompressor:
    parameter = zstd.CompressionParameter
    return zstd.ZstdCompressor(options={parameter.compression_level: 1, parameter.checksum_flag: 1})


def pack_tokens(tokens: Tokens) -> tuple[bytes, Tokens]:
    """Compressed UTF-8, with a NUL after each token and the byte 0xFF between voters.

    Also the tokens as they will unpack, which differ if one has a NUL or a lone surrogate.
    """
    try:
        texts = ["\0".join([*voter_tokens, ""]) for voter_tokens in tokens]
    except TypeError as error:  # from a user's tokenizer, such as one that returns pairs as tuples
        raise UsageError(f"every token must be a str ({error}): join pairs with a space") from error
    parts = [text.encode(errors="replace") for text in texts]
    packed = compress_tokens(_VOTER_SEPARATOR.join(parts))
    is_exact = all(
        text.count("\0") == len(voter_tokens) and (text.isascii() or part.decode() == text)
        for voter_tokens, text, part in zip(tokens, texts, parts, strict=True)
    )
    return packed, tokens if is_exact else unpack_tokens(packed)


def unpack_tokens(packed_tokens: bytes, voter_index: int | None = None) -> Tokens:
    """With `voter_index`, only that voter's list."""
    try:
        parts = zstd.decompress(packed_tokens).split(_VOTER_SEPARATOR)
    except zstd.ZstdError as error:
        raise InvalidRowsError("a record's tokens cannot be decompressed") from error
    selected = parts if voter_index is None else [parts[voter_index]]
    return [part.decode().split("\0")[:-1] for part in selected]


def hash_tokens(packed_tokens: bytes) -> bytes:
    """The same for equal tokens, whichever version of Zstandard packed them."""
    return blake2b(zstd.decompress(packed_tokens), digest_size=16).digest()
