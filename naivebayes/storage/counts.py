"""Classifiers <-> the rows of the tables `totals` and `counts`."""

import json
import sqlite3
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Final

from naivebayes.bayes import NaiveBayes
from naivebayes.recipes import Recipe
from naivebayes.storage import schema
from naivebayes.storage.delta import Delta
from naivebayes.storage.records import InvalidRowsError
from naivebayes.voting import Classifiers

type Scope = Sequence[Collection[str]] | None  # by voter, the tokens needed; None for all

# Counts cross as one JSON text for each voter and label, several times as fast as row by row.
_IN_JSON_LIST: Final = " AND token IN (SELECT value FROM json_each(?))"


class _ScopedNaiveBayes(NaiveBayes):
    """The counts of only some tokens, with the totals and |V| of the whole model."""

    unloaded_token_count = 0

    @property
    def vocabulary_size(self) -> int:
        return len(self.vocabulary) + self.unloaded_token_count


def read_classifiers(db: sqlite3.Connection, recipe: Recipe, scope: Scope) -> Classifiers:
    classifiers = {}
    sizes = schema.read_state(db, "vocabulary_sizes", {})
    for index, voter in enumerate(recipe.voters):
        classifier = classifiers[voter.name] = _ScopedNaiveBayes(recipe.m)
        query = "SELECT json_group_object(token, count) FROM counts WHERE total_id = ?"
        parameters = [] if scope is None else [json.dumps(sorted(scope[index]))]
        totals = "SELECT id, label, messages, total FROM totals WHERE voter = ? ORDER BY label"
        for total_id, label, message_count, total in db.execute(totals, (voter.name,)).fetchall():
            [(text,)] = db.execute(query + _IN_JSON_LIST * len(parameters), (total_id, *parameters))
            counts = classifier.counts[label] = Counter(schema.parse_json(text))
            classifier.messages[label], classifier.totals[label] = message_count, total
            if min(counts.values(), default=1) < 1 or (scope is None and counts.total() != total):
                raise InvalidRowsError(
                    f"the counts of the voter {voter.name!r} differ from `total`"
                )
        classifier.unloaded_token_count = sizes.get(voter.name, 1) - len(classifier.vocabulary)
    return classifiers


def list_changed_tokens(delta: Delta) -> Scope:
    return [
        set[str]().union(*added.counts.values(), *removed.counts.values())
        for added, removed in zip(delta.added.values(), delta.removed.values(), strict=True)
    ]


def write_counts(db: sqlite3.Connection, classifiers: Classifiers, delta: Delta | None) -> None:
    """Write the rows that `delta` has changed or, without one, all rows into empty tables."""
    for name, classifier in classifiers.items():
        changed = [delta.added[name].counts, delta.removed[name].counts] if delta else []
        for label in sorted(set().union(*changed or [classifier.counts])):
            [(total_id, row_count)] = db.execute(
                "INSERT INTO totals VALUES (NULL, ?, ?, ?, ?, 0) ON CONFLICT (voter, label)"
                " DO UPDATE SET messages = excluded.messages, total = excluded.total"
                " RETURNING id, distinct_tokens",
                (name, label, classifier.messages[label], classifier.totals[label]),
            )
            counts: dict[str, int] = classifier.counts.get(label, {})
            if delta:
                tokens = list(set().union(*(each.get(label, ()) for each in changed)))
                query = "DELETE FROM counts WHERE total_id = ?" + _IN_JSON_LIST
                row_count -= db.execute(query, (total_id, json.dumps(tokens))).rowcount
                counts = {token: counts[token] for token in tokens if token in counts}
            row_count += db.execute(
                "INSERT INTO counts SELECT ?, key, value FROM json_each(?) ORDER BY key",
                (total_id, json.dumps(counts, ensure_ascii=False)),
            ).rowcount
            db.execute("UPDATE totals SET distinct_tokens = ? WHERE id = ?", (row_count, total_id))
    db.execute("DELETE FROM totals WHERE messages = 0")
    sizes = {name: classifier.vocabulary_size for name, classifier in classifiers.items()}
    schema.write_state(db, "vocabulary_sizes", sizes)


def find_frequent_tokens(db: sqlite3.Connection, voter: str, min_count: int) -> set[str]:
    """The tokens that have at least `min_count` under some label."""
    query = (
        "SELECT token FROM counts WHERE count >= ?"
        " AND total_id IN (SELECT id FROM totals WHERE voter = ?)"
    )
    if min_count >= schema.MIN_INDEXED_COUNT:  # SQLite needs the index's own condition
        query += f" AND count >= {schema.MIN_INDEXED_COUNT}"
    return {token for (token,) in db.execute(query, (min_count, voter))}


def count_distinct_tokens(db: sqlite3.Connection) -> dict[str, int]:
    """For each label, summed over the voters."""
    return dict(db.execute("SELECT label, sum(distinct_tokens) FROM totals GROUP BY label"))
