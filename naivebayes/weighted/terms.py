"""The kinds of term in the weighted vote, and the names under which their weights are stored."""

from collections.abc import Collection, Iterable
from typing import Final

from naivebayes.bayes import Scores
from naivebayes.voting import SCORE, TermKey

type Inputs = dict[TermKey, Scores]  # terms without their weights
type Weights = dict[TermKey, float]  # a bias has the key (label, BIAS)

PRIOR: Final = "prior"
BIAS: Final = "bias"
LENGTH: Final = "length"
PADDING: Final = "padding"
PASSAGE: Final = "passage"

DESCRIPTIONS: Final = {
    SCORE: "this voter's score",
    PRIOR: "how common each label is in the training mail",
    BIAS: "a fitted constant for each label, the same for every message",
    LENGTH: "square root of the voter's number of known tokens",
    PADDING: "added when ordinary text hides a passage of spam",
    PASSAGE: "the most spam-like run of tokens",
}

# The prefixes of the two votes' weights. See padding.py for the second.
MAIN_VOTE: Final = ""
PADDED_VOTE: Final = "padded "


def format_term(key: TermKey) -> str:
    owner, kind = key
    words = {SCORE: [owner], BIAS: [kind, owner]}.get(kind, [owner, kind])
    return " ".join(filter(None, words))


def name_weights(voters: Collection[str], labels: Iterable[str]) -> dict[str, tuple[str, TermKey]]:
    """Name -> (vote, key). A name that a voter already has is put in parentheses."""
    keys = [(voter, kind) for kind in (SCORE, LENGTH, PASSAGE) for voter in voters]
    keys += [("", PRIOR), *((label, BIAS) for label in sorted(labels))]
    names: dict[str, tuple[str, TermKey]] = {}
    for vote in MAIN_VOTE, PADDED_VOTE:
        for key in keys:
            name = vote + format_term(key)
            while name in names:
                name = f"({name})"
            names[name] = vote, key
    return names


def describe_weights(voters: Collection[str], labels: Iterable[str]) -> dict[str, str]:
    return {
        name: ("in the vote for padded spam: " if vote else "") + DESCRIPTIONS[kind]
        for name, (vote, (_, kind)) in name_weights(voters, labels).items()
    }
