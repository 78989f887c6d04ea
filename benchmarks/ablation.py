"""Remove each voter and each kind of token from the default recipe in turn.

python benchmarks/ablation.py CORPORA [NAME...]

Prints errors by 5-fold cross-validation inside train/, on the same folds for every row.
"""

import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

from accuracy import TWO_LABELS

from naivebayes import DEFAULT, Recipe, Voter, features
from naivebayes.evaluation import compare
from naivebayes.formatting import format_table

TEXT_VOTERS = ("body", "subject")
# For each kind of token: the voters that have it, and the predicate that selects it.
TOKEN_KINDS: dict[str, tuple[tuple[str, ...], Callable[[str], bool]]] = {
    "word pairs": (TEXT_VOTERS, lambda token: " " in token),
    "punctuation": (
        TEXT_VOTERS,
        lambda token: any(len(word) == 1 and not word.isalnum() for word in token.split()),
    ),
    "first words": (("body",), lambda token: token.startswith("^")),
    "sender's fields": (
        ("sender",),
        lambda token: token.partition(":")[0] in features.IDENTITY_HEADERS,
    ),
    "sender's header format": (("sender",), lambda token: " " in token),
    "sender's relays": (("sender",), lambda token: not set(token) & set(" :@")),
}
COMPONENTS = ("nothing", *(voter.name for voter in DEFAULT.voters), *TOKEN_KINDS)


def remove_component(component: str) -> Recipe:
    voter_names, is_removed = TOKEN_KINDS.get(component, ((), bool))

    def filter_tokens(voter: Voter) -> Voter:
        return replace(voter, tokens=lambda m: [t for t in voter.tokens(m) if not is_removed(t)])

    voters = [
        filter_tokens(voter) if voter.name in voter_names else voter
        for voter in DEFAULT.voters
        if voter.name != component
    ]
    return replace(DEFAULT, name=component, voters=tuple(voters))


def count_errors(corpus: Path) -> list[int]:
    comparison = compare(map(remove_component, COMPONENTS), corpus / "train")
    return [evaluation.metrics.errors for evaluation in comparison.values()]


def main(root: Path, corpora: Sequence[str]) -> None:
    with ProcessPoolExecutor() as pool:
        columns = list(pool.map(count_errors, [root / name for name in corpora]))
    rows = [
        [component, *map(str, [*counts, sum(counts)])]
        for component, *counts in zip(COMPONENTS, *columns, strict=True)
    ]
    print(format_table([["without", *corpora, "total"], *rows]))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or TWO_LABELS)
