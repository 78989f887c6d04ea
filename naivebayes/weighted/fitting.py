"""Fit the vote's weights on leave-one-out scores, which show how each voter does on new mail."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from math import log
from typing import Final

from naivebayes.parallel import Workers, map_parallel
from naivebayes.storage.records import Record, unpack_tokens
from naivebayes.voting import BIAS, LENGTH, Inputs, Weights
from naivebayes.weighted import logistic
from naivebayes.weighted.padding import PADDED
from naivebayes.weighted.scorer import Ensemble, VoterResult, join_inputs, select_padded_inputs

# One sampled message in this many is also fitted on without its header. Otherwise the weights
# could come to depend on the header, and be biased for a message that has none.
TEXT_ONLY_INTERVAL: Final = 4

# Bounds the time and memory of a fit with many labels: sampled messages times labels.
MAX_SCORE_COUNT: Final = 100_000

# How strongly each kind of weight is held to its initial value.
BIAS_L2_PENALTY: Final = 0.3
INPUT_L2_PENALTY: Final = 10  # for a length or a passage
VOTER_L2_PENALTY: Final = 30

# A voter's penalty doubles when some label has only this many messages, which could mislead it.
FEW_MESSAGES: Final = 100

# A voter keeps this fraction of its initial weight, for the message that it alone can read.
MIN_TRUST_FRACTION: Final = 0.1

type Example = tuple[Inputs, str]  # with its true label


def fit_weights(
    ensemble: Ensemble,
    draw_sample: Callable[[], Sequence[Record]],
    workers: Workers,
) -> Weights:
    recipe = ensemble.recipe
    trust = {voter.name: voter.trust for voter in recipe.voters}
    weights = recipe.rule.get_initial_weights(trust)
    if not recipe.rule.fits_weights:
        return weights

    ensemble.build_indexes()
    sample = list(_limit_sample(draw_sample(), len(ensemble.messages)))
    sampled = Counter(record.label for record in sample)
    label_counts = {label: sampled[label] or 1 for label in sorted(ensemble.messages)}
    first, *others = recipe.voters
    text_voters = [first, *(voter for voter in others if voter.supporting)]
    # An executor would have to be sent the whole model, which takes longer than the scoring.
    process_count = workers if isinstance(workers, int) else 1
    scored = map_parallel(partial(_score_record, ensemble), sample, _get_size, process_count)

    examples: list[Example] = []
    padded_examples: list[Example] = []
    for index, (record, results) in enumerate(zip(sample, scored, strict=True)):
        has_text_copy = index % TEXT_ONLY_INTERVAL == 0
        for voters in [recipe.voters, text_voters] if has_text_copy else [recipe.voters]:
            if inputs := join_inputs(results, voters):
                examples.append((inputs, record.label))
            if inputs := select_padded_inputs(results, voters):
                padded_examples.append((inputs, record.label))

    weights |= {f"{name} {LENGTH}": 0.0 for name in trust}
    weights |= _fit_vote(examples, label_counts, trust)
    padded_weights = _fit_vote(padded_examples, label_counts, trust)
    return weights | {f"{PADDED} {name}": weight for name, weight in padded_weights.items()}


def _limit_sample(sample: Sequence[Record], label_count: int) -> Iterator[Record]:
    taken: Counter[str] = Counter()
    for record in sample:
        if taken[record.label] * label_count**2 < MAX_SCORE_COUNT:
            taken[record.label] += 1
            yield record


def _score_record(ensemble: Ensemble, record: Record) -> dict[str, VoterResult]:
    assert record.packed_tokens is not None
    return ensemble.score_voters(unpack_tokens(record.packed_tokens), held_out=record.label)


def _get_size(record: Record) -> int:
    return len(record.packed_tokens or b"")


def _fit_vote(examples: list[Example], label_counts: Mapping[str, int], trust: Weights) -> Weights:
    """A weight for each input that occurs in `examples`, and a bias for each label."""
    if not examples:
        return {}
    labels = list(label_counts)
    occurrences = {label: Counter[str]() for label in labels}  # label -> input's name -> count
    for inputs, label in examples:
        occurrences[label].update(inputs.keys())
    names = sorted(set().union(*occurrences.values()))

    def get_l2_penalty(name: str) -> float:
        if name in trust:
            return VOTER_L2_PENALTY * (1 + FEW_MESSAGES / min(label_counts.values()))
        # If one label's source lacks a part, such as the header, that part's length would learn
        # to tell the sources apart. So the penalty grows with the imbalance.
        rates = [(occurrences[label][name] + 1) / (label_counts[label] + 1) for label in labels]
        return INPUT_L2_PENALTY * max(rates) / min(rates)

    absent, indexes = dict.fromkeys(labels, 0.0), {label: i for i, label in enumerate(labels)}

    def make_example(inputs: Inputs, label: str) -> logistic.Example:
        columns = [map(inputs.get(name, absent).__getitem__, labels) for name in names]
        return logistic.Example(list(zip(*columns, strict=True)), indexes[label])

    weights, biases = logistic.fit_softmax(
        (make_example(*example) for example in examples),
        offsets=[log(count) for count in label_counts.values()],  # the sample's own prior
        initial_weights=[trust.get(name, 0.0) for name in names],
        l2_penalties=[get_l2_penalty(name) for name in names],
        bias_l2_penalty=BIAS_L2_PENALTY,
    )
    fitted = dict(zip(names, weights, strict=True))
    for name in fitted.keys() & trust.keys():
        fitted[name] = max(fitted[name], MIN_TRUST_FRACTION * trust[name])
    return fitted | {f"{BIAS} {label}": bias for label, bias in zip(labels, biases, strict=True)}
