"""When a weighted vote's stored weights are fitted again."""

import sqlite3
from collections import Counter
from typing import Final

from naivebayes.recipes import Recipe
from naivebayes.storage.schema import read_records, read_state, write_state
from naivebayes.voting import Scorer
lazy from naivebayes.parallel import Workers
lazy from naivebayes.weighted.fitting import fit_weights
lazy from naivebayes.weighted.scorer import WeightedScorer

# Weights move slowly, so they are refitted only when this fraction of the messages has changed.
REFIT_FRACTION: Final = 0.1
# Weights that another version of the method fitted are refitted by the next change.
FIT_VERSION: Final = 2


def are_stale(db: sqlite3.Connection, messages: Counter[str]) -> bool:
    has_drifted = read_state(db, "unfitted", 0) > REFIT_FRACTION * messages.total()
    return len(messages) > 1 and (has_drifted or read_state(db, "fit_version") != FIT_VERSION)


def refit_weights(db: sqlite3.Connection, recipe: Recipe, scorer: Scorer, workers: Workers) -> None:
    assert isinstance(scorer, WeightedScorer)
    # Identities are hashes, so this order is random, and no order of learning changes it.
    records = [each for _, each in sorted(read_records(db, None).items()) if each.packed_tokens]
    trust = {voter.name: voter.trust for voter in recipe.voters}
    scorer.set_weights(fit_weights(scorer, trust, records, workers))
    write_state(db, "weights", scorer.weights)
    write_state(db, "fit_version", FIT_VERSION)
    write_state(db, "unfitted", 0)
