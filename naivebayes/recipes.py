"""Which voters there are, which tokens each one sees, and how they learn and vote."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Final

from naivebayes.bayes import NaiveBayes
from naivebayes.errors import UsageError
from naivebayes.mail import Message
from naivebayes.mail.parsing.charsets import decode_text
from naivebayes.mail.parsing.message import extract_unstripped_body
from naivebayes.tokenizer import Tokenizer
from naivebayes.voting import Classifiers, Majority, MajorityScorer, Scorer, Tokens, Weighted
lazy from naivebayes.variants import Variant
lazy from naivebayes.weighted.scorer import WeightedScorer

type OptionalVariant = Variant | None  # an alias, or `dataclass` would import the class at once


@dataclass(frozen=True, slots=True)
class Voter:
    name: str
    tokens: Callable[[Message], Iterable[str]]
    trust: float = 0.15  # its initial weight in a weighted vote
    supporting: bool = False  # it finds known tokens in any text, so it never votes alone


@dataclass(frozen=True, slots=True)
class Recipe:
    name: str
    voters: tuple[Voter, ...]
    rule: Majority | Weighted = field(default_factory=Weighted)
    m: float = 1 / 1000
    version: int = 1  # increase it when the tokens change, since older models then no longer match
    variant: OptionalVariant = None  # another textbook's model; see `make_classic_recipe`

    def extract_tokens(self, message: Message) -> Tokens:
        """Step 1: a message becomes one list of tokens for each voter."""
        # In a weighted vote and in a binary model, a repeated word is not twice the evidence.
        is_binary = self.is_weighted or (self.variant and self.variant.is_binary)
        token_lists = []
        for voter in self.voters:
            tokens = voter.tokens(message)
            if isinstance(tokens, str) or not isinstance(tokens, Iterable):
                raise UsageError(f"voter {voter.name!r} must return a list, got {tokens!r:.40}")
            token_lists.append(list(dict.fromkeys(tokens) if is_binary else tokens))
        return token_lists

    def extract_readings(self, message: Message) -> list[Tokens]:
        """The tokens to vote on: those displayed and, in a weighted vote, also those hidden."""
        full_reading = message.full_reading if self.is_weighted else None
        return [self.extract_tokens(each) for each in (message, full_reading) if each]

    def train_classifiers(self, examples: Iterable[tuple[Tokens, str]] = ()) -> Classifiers:
        """Step 2: each voter counts its own tokens of every labelled message."""
        classifiers = {voter.name: NaiveBayes(self.m) for voter in self.voters}
        for tokens, label in examples:
            for classifier, voter_tokens in zip(classifiers.values(), tokens, strict=True):
                classifier.learn(voter_tokens, label)
        return classifiers

    def create_scorer(
        self, classifiers: Classifiers, weights: dict[str, float], is_pruned: bool = False
    ) -> Scorer:
        """Step 3: the rule turns the trained voters' scores into a vote."""
        if self.is_weighted:
            supporting = {voter.name for voter in self.voters if voter.supporting}
            return WeightedScorer(classifiers, supporting, weights)
        if self.variant or is_pruned:
            variant = self.variant or Variant()
            classifiers = {
                name: variant.derive_classifier(classifier, is_pruned)
                for name, classifier in classifiers.items()
            }
        return MajorityScorer(classifiers)

    @property
    def is_weighted(self) -> bool:
        return isinstance(self.rule, Weighted)

    def __post_init__(self) -> None:
        names = [voter.name for voter in self.voters]
        if not names or len(set(names)) < len(names):
            raise UsageError(f"voters must have one or more distinct names, got {names}")
        if not isinstance(self.rule, Majority | Weighted):
            raise UsageError(f"rule must be Majority() or Weighted(), got {self.rule!r}")
        if self.variant and self.is_weighted:
            raise UsageError("a variant requires the rule Majority(), got Weighted()")

    def __setstate__(self, fields: list[Any]) -> None:
        Recipe.__init__(self, *fields)  # a field that an older pickle lacks gets its default


CLASSIC_PARTS: Final = ("body", "subject", "recipients", "source")


@dataclass(frozen=True, slots=True)
class PartTokenizer:
    """A classic voter's function: one part of a message, through a tokenizer."""

    part: str
    tokenizer: Callable[[str], Iterable[str]] = field(default_factory=Tokenizer)

    def __call__(self, message: Message) -> Iterable[str]:
        tokenizer = self.tokenizer
        # The parser has stripped the HTML from a body, and a subject has none.
        split_text = tokenizer.split_plain_text if isinstance(tokenizer, Tokenizer) else tokenizer
        match self.part:
            case "recipients":
                addresses = message.recipients
                return [*addresses, str(len(addresses))] if addresses else []
            case "subject":
                return split_text(message.subject) if message.subject else []
            case "source" if message.raw is not None:  # the whole file, with its header
                return tokenizer(decode_text(message.raw))
            case "source":
                return tokenizer(f"{message.subject}\n{message.body}")
            case "body" if isinstance(tokenizer, Tokenizer) and not tokenizer.strip_html:
                return tokenizer(extract_unstripped_body(message))
            case _:
                return tokenizer(message.body) if message.raw is None else split_text(message.body)


def make_classic_recipe(
    name: str,
    *,
    m: float = 1 / 1000,
    tokenizer: Callable[[str], Iterable[str]] | None = None,
    voters: Iterable[str] = ("body", "subject", "recipients"),
    **options: Any,
) -> Recipe:
    """The textbook assignment, or a variation of it: a majority vote among parts of a message.

    `options` are those of `variants.Variant`: `event_model`, `unknown`, `prior`, `min_count` and
    `max_features`.
    """
    parts = [voters] if isinstance(voters, str) else list(voters)
    if not set(parts) <= set(CLASSIC_PARTS):
        raise UsageError(f"voters must be among {CLASSIC_PARTS}, got {parts}")
    if tokenizer is not None and not callable(tokenizer):
        raise UsageError(f"tokenizer must be a function from text to tokens, got {tokenizer!r:.40}")
    functions = [PartTokenizer(part, tokenizer or Tokenizer()) for part in parts]
    variant = Variant(**options) if options and Variant(**options) != Variant() else None
    return Recipe(name, tuple(Voter(f.part, f) for f in functions), Majority(), m, variant=variant)


CLASSIC: Final = make_classic_recipe("classic")

# Released pickles refer to the classic voters' functions by these names.
classic_body, classic_subject, classic_recipients = (voter.tokens for voter in CLASSIC.voters)

RECIPE_NAMES: Final = ("default", "classic")  # the default recipe is in features.py
