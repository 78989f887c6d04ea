"""Fit the vote's weights on held-out scores, which show how each voter does on new mail.

Each sampled message is scored without itself. That score still benefits from the sender's other
messages, and alone it would teach the vote that anything unfamiliar is spam. So the message is also
scored without its whole source, as if it were the first from that mailing list or domain.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import log
from typing import Final, NamedTuple, Protocol

from naivebayes.bayes import NaiveBayes
from naivebayes.parallel import Workers, map_parallel
from naivebayes.voting import SCORE, SPAM, TermKey, Tokens
from naivebayes.weighted import logistic
from naivebayes.weighted.odds import HoldOutScorer
from naivebayes.weighted.scorer import WeightedScorer
from naivebayes.weighted.terms import (
    BIAS,
    LENGTH,
    MAIN_VOTE,
    PADDED_VOTE,
    PRIOR,
    Inputs,
    Weights,
    name_weights,
)

# The weights are fitted on at most this many messages, divided equally among the labels.
SAMPLE_SIZE: Final = 5000
SAMPLE_SIZE_BY_SOURCE: Final = 1200  # fewer, because each is scored twice
PROBED_RECORD_COUNT: Final = 20

# Bounds the time and memory of a fit with many labels: sampled messages times labels.
MAX_SCORE_COUNT: Final = 100_000

# One sampled message in this many is also fitted on without its header. Otherwise the weights
# could come to depend on the header, and be biased for a message that has none.
TEXT_ONLY_INTERVAL: Final = 4

# How strongly each kind of weight is held to its initial value.
BIAS_L2_PENALTY: Final = 0.3
INPUT_L2_PENALTY: Final = 10  # for a length or a passage
VOTER_L2_PENALTY: Final = 30

# A voter's penalty doubles when some label has only this many messages, which could mislead it.
FEW_MESSAGES: Final = 100

# A voter keeps this fraction of its initial weight, for the message that it alone can read.
MIN_TRUST_FRACTION: Final = 0.1

type Example = tuple[Inputs, str]  # with its true label


class Record(Protocol):
    """What this module reads of a training message."""

    @property
    def label(self) -> str: ...
    def get_size(self) -> int: ...
    def get_tokens(self, voter_index: int | None = None) -> Tokens: ...


class _Group(NamedTuple):
    """The messages of one source, or one message whose source is unknown."""

    sampled: list[tuple[Record, bool]]  # with whether it gets a text-only copy
    unsampled: list[Record]
    is_source: bool


def fit_weights(
    scorer: WeightedScorer, trust: Mapping[str, float], records: Sequence[Record], workers: Workers
) -> dict[str, float]:
    """The weights, by name. `records` must be in random order."""
    scorer.build_indexes()
    groups = _group_by_source(scorer, records)
    sampled = Counter(record.label for group in groups for record, _ in group.sampled)
    label_counts = {label: sampled[label] or 1 for label in scorer.labels}

    examples: dict[str, list[Example]] = {MAIN_VOTE: [], PADDED_VOTE: []}
    # An executor would have to be sent the whole model, which takes longer than the scoring.
    process_count = workers if isinstance(workers, int) else 1
    score_group = _GroupScorer(scorer)
    for results in map_parallel(score_group, groups, _get_size, process_count):
        for label, *inputs_by_vote in results:
            for vote_examples, inputs in zip(examples.values(), inputs_by_vote, strict=True):
                if inputs:
                    vote_examples.append((inputs, label))

    initial: Weights = {(name, SCORE): weight for name, weight in trust.items()}
    fitted = {vote: _fit_vote(examples[vote], label_counts, initial) for vote in examples}
    unfitted = initial | {(name, LENGTH): 0.0 for name in trust} | {("", PRIOR): 1.0}
    fitted[MAIN_VOTE] = unfitted | fitted[MAIN_VOTE]
    names = name_weights(trust, scorer.labels)
    return {name: fitted[vote][key] for name, (vote, key) in names.items() if key in fitted[vote]}


def _group_by_source(scorer: WeightedScorer, records: Sequence[Record]) -> list[_Group]:
    """Draw the sample, and return the groups that have a message in it."""
    voters, label_count = list(scorer.classifiers), len(scorer.labels)
    sender_index = voters.index("sender") if "sender" in voters and SPAM in scorer.labels else None
    # Plain texts have no sources, which a few records show without unpacking them all.
    has_sources = sender_index is not None and any(
        find_source(*record.get_tokens(sender_index)) for record in records[:PROBED_RECORD_COUNT]
    )
    sample_size = SAMPLE_SIZE_BY_SOURCE if has_sources else SAMPLE_SIZE
    limit = min(sample_size // label_count or 1, MAX_SCORE_COUNT / label_count**2)
    taken: Counter[str] = Counter()
    groups: dict[str | int, _Group] = {}
    for index, record in enumerate(records):
        source = find_source(*record.get_tokens(sender_index)) if has_sources else ""
        group = groups.setdefault(source or index, _Group([], [], bool(source)))
        if taken[record.label] < limit:
            group.sampled.append((record, taken.total() % TEXT_ONLY_INTERVAL == 0))
            taken[record.label] += 1
        else:
            group.unsampled.append(record)
    return [group for group in groups.values() if group.sampled]


def find_source(sender_tokens: Sequence[str]) -> str:
    """From the tokens of `features.sender`: the mailing list, the sender's domain, or ""."""
    if list_ids := [token for token in sender_tokens if token.startswith("list-id:")]:
        return list_ids[-1]  # the words of the list's description come first
    _, at_sign, domain = "".join(sender_tokens[:1]).rpartition("@")
    return ".".join(domain.split(".")[-2:]) if at_sign else ""


def _get_size(group: _Group) -> int:
    return sum(record.get_size() for record, _ in group.sampled)


class _GroupScorer:
    def __init__(self, scorer: WeightedScorer) -> None:
        self.scorer = scorer
        self.voters = {name: HoldOutScorer(each) for name, each in scorer.odds_scorers.items()}

    def __reduce__(self) -> tuple[object, ...]:
        return _GroupScorer, (self.scorer,)  # without the caches

    def __call__(self, group: _Group) -> list[tuple[str, Inputs, Inputs]]:
        """For each example, its label and the inputs of both votes."""
        records = [*(record for record, _ in group.sampled), *group.unsampled]
        token_lists = [record.get_tokens() for record in records]
        source = {name: NaiveBayes() for name in self.voters}  # the counts of the whole group
        if len(records) > 1:
            for record, tokens in zip(records, token_lists, strict=True):
                for classifier, voter_tokens in zip(source.values(), tokens, strict=True):
                    classifier.learn(voter_tokens, record.label)

        text_voters, examples = {self.scorer.body, *self.scorer.supporting}, []
        for (record, has_text_copy), tokens in zip(group.sampled, token_lists, strict=False):
            without_message, without_source = {}, {}
            for (name, voter), voter_tokens in zip(self.voters.items(), tokens, strict=True):
                if postings := voter.scorer.find_postings(voter_tokens):
                    without_message[name] = voter.score_without_message(postings, record.label)
                    if counts := source[name].counts:
                        totals = source[name].totals
                        without_source[name] = voter.score_without_group(
                            postings, voter_tokens, counts, totals
                        )
            variants = [without_message]
            if group.is_source:  # a source's only message has the same score twice
                variants.append(without_source or without_message)
            for odds in variants:
                examples.append((record.label, *self.scorer.compute_inputs(odds)))
                if has_text_copy:
                    text_odds = {name: odds[name] for name in odds if name in text_voters}
                    examples.append((record.label, *self.scorer.compute_inputs(text_odds)))
        return examples


def _fit_vote(examples: list[Example], label_counts: Mapping[str, int], trust: Weights) -> Weights:
    """A weight for each input that occurs in `examples`, and a bias for each label."""
    if not examples:
        return {}
    labels = list(label_counts)
    occurrences = {label: Counter[TermKey]() for label in labels}
    for inputs, label in examples:
        occurrences[label].update(inputs.keys())
    keys = sorted(set().union(*occurrences.values()))

    def get_l2_penalty(key: TermKey) -> float:
        if key in trust:
            return VOTER_L2_PENALTY * (1 + FEW_MESSAGES / min(label_counts.values()))
        # If one label's source lacks a part, such as the header, that part's length would learn
        # to tell the sources apart. So the penalty grows with the imbalance.
        rates = [(occurrences[label][key] + 1) / (label_counts[label] + 1) for label in labels]
        return INPUT_L2_PENALTY * max(rates) / min(rates)

    absent, indexes = dict.fromkeys(labels, 0.0), {label: i for i, label in enumerate(labels)}

    def make_example(inputs: Inputs, label: str) -> logistic.Example:
        columns = [map(inputs.get(key, absent).__getitem__, labels) for key in keys]
        return logistic.Example(list(zip(*columns, strict=True)), indexes[label])

    weights, biases = logistic.fit_softmax(
        (make_example(*example) for example in examples),
        offsets=[log(count) for count in label_counts.values()],  # the sample's own prior
        initial_weights=[trust.get(key, 0.0) for key in keys],
        l2_penalties=[get_l2_penalty(key) for key in keys],
        bias_l2_penalty=BIAS_L2_PENALTY,
    )
    fitted = dict(zip(keys, weights, strict=True))
    for key in fitted.keys() & trust.keys():
        fitted[key] = max(fitted[key], MIN_TRUST_FRACTION * trust[key])
    return fitted | {(label, BIAS): bias for label, bias in zip(labels, biases, strict=True)}
