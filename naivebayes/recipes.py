"""Which voters there are, which tokens each one sees, and how they vote."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Final

from naivebayes import features
from naivebayes.errors import UsageError
from naivebayes.mail import Message
from naivebayes.mail.parsing.charsets import decode_text
from naivebayes.mail.parsing.message import extract_unstripped_body
from naivebayes.tokenizer import Tokenizer
from naivebayes.voting import BIAS, PRIOR, Majority, Rule, Weighted

type Tokens = list[list[str]]  # one list for each voter, in the recipe's order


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
    rule: Rule = field(default_factory=Weighted)
    m: float = 1 / 1000
    version: int = 1  # increase it when the tokens change, since older models then no longer match

    def __post_init__(self) -> None:
        names = [voter.name for voter in self.voters]
        if not names or len(set(names) - {PRIOR, BIAS}) < len(names):
            raise UsageError(
                f"voters must have distinct names other than {PRIOR!r} and {BIAS!r}, got {names}"
            )

    def extract_tokens(self, message: Message) -> Tokens:
        token_lists = []
        for voter in self.voters:
            tokens = voter.tokens(message)
            if isinstance(tokens, str):
                raise UsageError(f"voter {voter.name!r} returned one string: return a list of them")
            token_lists.append(list(self.rule.select_tokens(tokens)))
        return token_lists


CLASSIC_PARTS: Final = ("body", "subject", "recipients", "source")


@dataclass(frozen=True, slots=True)
class PartTokenizer:
    """A classic voter's function: one part of a message, through a `Tokenizer`."""

    part: str
    tokenizer: Tokenizer = field(default_factory=Tokenizer)

    def __call__(self, message: Message) -> list[str]:
        match self.part:
            case "recipients":
                addresses = message.recipients
                return [*addresses, str(len(addresses))] if addresses else []
            case "subject":
                return self.tokenizer.split_plain_text(message.subject)
            case "source" if message.raw is not None:  # the whole file, with its header
                return self.tokenizer(decode_text(message.raw))
            case "source":
                return self.tokenizer(f"{message.subject}\n{message.body}")
            case "body" if self.tokenizer.strip_html and message.raw is not None:
                return self.tokenizer.split_plain_text(message.body)  # the parser stripped it
            case _:
                return self.tokenizer(extract_unstripped_body(message))


def make_classic_recipe(
    name: str,
    *,
    m: float = 1 / 1000,
    tokenizer: Tokenizer | None = None,
    voters: Iterable[str] = ("body", "subject", "recipients"),
) -> Recipe:
    """The textbook assignment, or a variation of it: a majority vote among parts of a message."""
    parts = [voters] if isinstance(voters, str) else list(voters)
    if not set(parts) <= set(CLASSIC_PARTS):
        raise UsageError(f"voters must be among {CLASSIC_PARTS}, got {parts}")
    if not isinstance(tokenizer, Tokenizer | None):
        raise UsageError("tokenizer must be a Tokenizer: for a function, use Recipe and Voter")
    functions = [PartTokenizer(part, tokenizer or Tokenizer()) for part in parts]
    return Recipe(name, tuple(Voter(each.part, each) for each in functions), Majority(), m)


CLASSIC: Final = make_classic_recipe("classic")

# Pickles of format 1 refer to the classic voters' functions by these names.
classic_body, classic_subject, classic_recipients = (voter.tokens for voter in CLASSIC.voters)

DEFAULT: Final = Recipe(
    "default",
    voters=(
        Voter("body", features.body, trust=0.2),
        Voter("subject", features.subject, trust=0.1),
        Voter("recipients", features.recipients, trust=0.1),
        Voter("sender", features.sender, trust=0.25),
        Voter("links", features.links, trust=0.1),
        Voter("spelling", features.spelling, trust=0.07, supporting=True),
        Voter("layout", features.layout, trust=0.07, supporting=True),
    ),
    rule=Weighted(),
)

RECIPES: Final = {recipe.name: recipe for recipe in (DEFAULT, CLASSIC)}


def as_recipe(recipe: str | Recipe) -> Recipe:
    if not isinstance(recipe, Recipe):
        if recipe not in RECIPES:
            raise UsageError(f"recipe must be {' or '.join(RECIPES)}, or a Recipe, got {recipe!r}")
        return RECIPES[recipe]
    if RECIPES.get(recipe.name, recipe) != recipe:  # its file would load with the wrong tokens
        raise UsageError(f"the recipe name {recipe.name!r} is reserved: choose another name")
    return recipe
