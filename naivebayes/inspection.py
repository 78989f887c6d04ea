"""What a model has learned: about one token, and as a whole."""

from collections import Counter
from dataclasses import dataclass
from heapq import nlargest
from math import exp
from typing import Final
lazy import pickle

from naivebayes.bayes import UNKNOWN, NaiveBayes
from naivebayes.errors import UsageError
from naivebayes.mail import Message
from naivebayes.recipes import Recipe
from naivebayes.storage.counts import count_distinct_tokens, find_frequent_tokens
from naivebayes.storage.training_set import TrainingSet

# With fewer messages than this under some label, errors are common.
MIN_RECOMMENDED_MESSAGES: Final = 200


@dataclass(frozen=True, slots=True)
class TokenStatistics:
    token: str  # as the voter stores it
    counts: dict[str, int]  # by label
    probabilities: dict[str, float]  # P(token | label); for an unseen token, that of UNKNOWN, or 0


@dataclass(frozen=True, slots=True)
class LabelSummary:
    messages: int
    tokens: int  # occurrences, summed over the voters
    distinct_tokens: int
    telling_tokens: list[str]


@dataclass(frozen=True, slots=True)
class ModelSummary:
    recipe: str
    recipe_version: int
    vocabulary_size: int  # summed over the voters, without UNKNOWN
    has_enough_mail: bool
    labels: dict[str, LabelSummary]
    weights: dict[str, float]


def copy_classifier(model: TrainingSet, voter: str) -> NaiveBayes:
    with model.snapshot():
        classifiers = model.get_scorer().classifiers
        if voter not in classifiers:
            raise UsageError(f"voter must be one of {list(classifiers)}, got {voter!r}")
        copy: NaiveBayes = pickle.loads(pickle.dumps(classifiers[voter]))  # faster than `deepcopy`
    return copy


def compute_token_statistics(model: TrainingSet, word: str) -> dict[str, TokenStatistics]:
    tokens = _tokenize_word(model.recipe, word)
    if not tokens:
        raise UsageError(f"every voter's tokenizer drops {word!r}, so the model has no such token")
    scope = [[tokens.get(voter.name, UNKNOWN)] for voter in model.recipe.voters]
    statistics = {}
    with model.snapshot():
        classifiers = model.get_scorer(scope).classifiers
        for name, token in tokens.items():
            voter, labels = classifiers[name], sorted(classifiers[name].messages)
            counts = {label: voter.counts[label][token] for label in labels}
            probabilities = dict.fromkeys(labels, 0.0)
            if token in voter.vocabulary or voter.unknown == "smooth":
                probabilities = {label: exp(voter.log_likelihood(token, label)) for label in labels}
            statistics[name] = TokenStatistics(token, counts, probabilities)
    return statistics


def _tokenize_word(recipe: Recipe, word: str) -> dict[str, str]:
    """For each voter that reads whole words, the token that it makes of `word`."""
    if word == UNKNOWN:
        return {voter.name: UNKNOWN for voter in recipe.voters}
    address = word.lower() if "@" in word else ""
    message = Message(
        subject=word, body=word, sender=address, recipients=[address] * bool(address), links=[word]
    )
    letters, chosen = "".join(word.casefold().split()), {}
    for voter, tokens in zip(recipe.voters, recipe.extract_tokens(message), strict=True):
        if word.strip() and tokens and not voter.supporting:
            # "$500" is split in two, but a voter that reads pairs also has the token "$ 500".
            whole = (token for token in tokens if token.casefold().replace(" ", "") == letters)
            chosen[voter.name] = next(whole, tokens[0])
    return chosen


def find_telling_tokens(model: TrainingSet, count: int) -> dict[str, list[str]]:
    """For each label, the body's tokens with the highest count / (count elsewhere + 1).

    A recipe without a voter named "body" uses its first.
    """
    names = [voter.name for voter in model.recipe.voters]
    body = "body" if "body" in names else names[0]
    with model.snapshot() as db:
        # A token's ratio is at most its count, so rare tokens are read only if they could rank.
        min_count = max(min(model.messages.values(), default=0) // 100, 1)
        while True:
            if model.all_counts is None:
                tokens = find_frequent_tokens(db, body, min_count)
            else:
                columns = model.all_counts[body].counts.values()
                tokens = {token for each in columns for token, n in each.items() if n >= min_count}
            scope = [tokens if name == body else () for name in names]
            counters = model.get_classifiers(scope)[body].counts
            ranked = _rank_tokens(counters, tokens, count)
            lowest = [
                top[-1][0] if len(top) == count > 0 else 0 for top in ranked.values() if count > 0
            ]
            if min_count == 1 or min(lowest, default=min_count) >= min_count:
                return {label: [token for _, token in top] for label, top in ranked.items()}
            min_count = max(int(min(lowest)), 1)


def _rank_tokens(
    counters: dict[str, Counter[str]], tokens: set[str], count: int
) -> dict[str, list[tuple[float, str]]]:
    present = {label: tokens & counts.keys() for label, counts in counters.items()}
    pooled: Counter[str] = Counter()
    for label, counts in counters.items():
        pooled.update({token: counts[token] for token in present[label]})
    # Adding 1 instead of m keeps a token that was seen only once from looking decisive.
    return {
        label: nlargest(count, ((own[t] / (pooled[t] - own[t] + 1), t) for t in present[label]))
        for label, own in sorted(counters.items())
    }


def summarize_model(model: TrainingSet, token_count: int) -> ModelSummary:
    with model.snapshot() as db:
        voters, messages = model.get_totals().values(), model.messages
        distinct = count_distinct_tokens(db) or {
            label: sum(len(voter.counts[label]) for voter in voters) for label in messages
        }
        labels = {
            label: LabelSummary(
                messages[label], sum(v.totals[label] for v in voters), distinct[label], telling
            )
            for label, telling in find_telling_tokens(model, token_count).items()
        }
        return ModelSummary(
            model.recipe.name,
            model.recipe.version,
            count_vocabulary(model),
            len(messages) > 1 and min(messages.values()) >= MIN_RECOMMENDED_MESSAGES,
            labels,
            dict(sorted(model.get_scorer([[] for _ in voters]).weights.items())),
        )


def count_vocabulary(model: TrainingSet) -> int:
    """The distinct tokens of each voter, without UNKNOWN, summed."""
    return sum(classifier.vocabulary_size - 1 for classifier in model.get_totals().values())
