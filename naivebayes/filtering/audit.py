"""Verdicts on messages that the model has learned, from models that have not learned them."""

from collections import Counter
from collections.abc import Collection
from random import Random
from typing import Final

from naivebayes.predictor import Predictor
from naivebayes.storage.records import TokenizedMessage
from naivebayes.storage.training_set import TrainingSet
from naivebayes.voting import SPAM, Verdict

HAM: Final = "ham"

# A message is clearly ham below this P(spam). Nearly all missed spam is above it, and little ham.
HAM_THRESHOLD: Final = 0.01
# With fewer messages, a model cannot tell clear ham from spam.
MIN_MESSAGE_COUNTS: Final = frozendict({SPAM: 10, HAM: 20})

SAMPLE_SIZE: Final = 2000  # for each label, which bounds the time that a fold takes to train
MAX_ROUND_COUNT: Final = 6
CONVERGED_FRACTION: Final = 0.05  # the change in the accepted messages from one round to the next


def has_enough_mail(counts: Counter[str]) -> bool:
    return all(counts[label] >= minimum for label, minimum in MIN_MESSAGE_COUNTS.items())


def is_clear_ham(verdict: Verdict | None) -> bool:
    return verdict is not None and verdict.probabilities[SPAM] < HAM_THRESHOLD


def audit_records(model: TrainingSet, identities: Collection[bytes]) -> dict[bytes, Verdict]:
    """Cross-validate `identities` in two folds. Empty if too little mail remains to train on.

    Spam that was learned as ham makes the spam in the other fold look like ham. So each round
    trains only on those of `identities` that the previous round found to be clearly ham.
    """
    records = {key: record for key, record in model.get_records().items() if record.packed_tokens}
    items = {key: TokenizedMessage("", key, each.packed_tokens) for key, each in records.items()}
    order, audited = sorted(records), records.keys() & identities
    trusted = {key: record.label for key, record in records.items() if key not in audited}
    accepted = {key for key in audited if records[key].label == HAM}
    if not has_enough_mail(Counter(trusted.values()) + Counter({HAM: len(accepted)})):
        return {}
    shortfall = max(MIN_MESSAGE_COUNTS[HAM] - Counter(trusted.values())[HAM], 0)
    verdicts: dict[bytes, Verdict] = {}
    for round_index in range(MAX_ROUND_COUNT):
        Random(round_index).shuffle(order)
        labels = trusted | dict.fromkeys(accepted, HAM)
        shuffled = sorted((key for key in order if key in audited), key=accepted.__contains__)
        for fold in filter(None, [shuffled[::2], shuffled[1::2]]):
            predictor, training = Predictor(recipe=model.recipe), labels.keys() - fold
            predictor.learn_many(
                (items[key], label)
                for label in (HAM, SPAM)
                for key in [k for k in order if k in training and labels[k] == label][:SAMPLE_SIZE]
            )
            verdicts |= zip(fold, predictor.classify_many([items[k] for k in fold]), strict=True)
        # Where spam dominates, nothing may be clearly ham yet. The likeliest ham is then a start.
        ranking = sorted(shuffled, key=lambda key: verdicts[key].probabilities[SPAM])
        clear = {key for key in audited if is_clear_ham(verdicts[key])}
        previous, accepted = accepted, clear.union(ranking[:shortfall])
        if len(accepted ^ previous) <= CONVERGED_FRACTION * len(accepted):
            break
    return verdicts if len(clear) >= shortfall else {}
