"""What the training set keeps of each message."""

from dataclasses import dataclass
from typing import Final
lazy from hashlib import blake2b

from naivebayes.recipes import Tokens

_VOTER_SEPARATOR: Final = b"\xff"  # never occurs in UTF-8


@dataclass(frozen=True, slots=True)
class TokenizedMessage:
    """A message after tokenization. `Predictor` accepts one wherever it accepts many messages."""

    source: str
    identity: bytes
    packed_tokens: bytes | None  # None if tokenization was skipped because the model has them
    is_explicit: bool = False  # see `Entry`
    # The tokens that format 1 would have extracted, if the model has records of that format.
    legacy_tokens: bytes | None = None


@dataclass(frozen=True, slots=True)
class Record:
    """One learned message. A model's counts are the sum over its records."""

    label: str
    packed_tokens: bytes | None  # None only in a legacy record: format 1 kept just a sample
    learned_at: float  # POSIX time
    copies: int = 1  # how many times it is counted
    is_explicit: bool = False  # the user gave this very message its label
    mailbox_label: str | None = None  # the label of the mailbox in which it was last seen
    is_legacy: bool = False  # from format 1, so its identity is `hash_tokens` of its tokens


def pack_tokens(tokens: Tokens, errors: str = "replace") -> bytes:
    """UTF-8, with a NUL after each token and the byte 0xFF between voters."""
    return _VOTER_SEPARATOR.join(["\0".join([*of, ""]).encode(errors=errors) for of in tokens])


def pack_exactly(tokens: Tokens) -> bytes | None:
    """None if a token has a NUL or a lone surrogate, which packing would alter."""
    try:
        packed_tokens = pack_tokens(tokens, errors="strict")
    except UnicodeEncodeError:
        return None
    return packed_tokens if packed_tokens.count(0) == sum(map(len, tokens)) else None


def unpack_tokens(packed_tokens: bytes) -> Tokens:
    return [part.decode().split("\0")[:-1] for part in packed_tokens.split(_VOTER_SEPARATOR)]


def hash_tokens(packed_tokens: bytes) -> bytes:
    return blake2b(packed_tokens, digest_size=16).digest()
