"""Why a message got its verdict."""

from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from typing import Final

from naivebayes.formatting import escape_unprintable, format_table
from naivebayes.recipes import Tokens
from naivebayes.voting import BIAS, LENGTH, PRIOR, Verdict
from naivebayes.weighted.padding import PADDED, PADDING, PASSAGE
from naivebayes.weighted.scorer import Ensemble

CLUES_SHOWN: Final = 8  # in each direction
TOKEN_WIDTH: Final = 40

INPUT_DESCRIPTIONS: Final = {
    PRIOR: "how common each label is in the training mail",
    BIAS: "a fitted constant for each label, the same for every message",
    LENGTH: "square root of the voter's number of known tokens",
    PADDING: "added when ordinary text hides a passage of spam",
    PASSAGE: "the most spam-like run of tokens",
}


@dataclass(frozen=True, slots=True)
class ScoreTerm:
    """One input of the vote: a voter's score, or one of `INPUT_DESCRIPTIONS`."""

    name: str
    score: float  # how far it favours the winner over the rival
    weight: float

    @property
    def push(self) -> float:
        return self.score * self.weight


@dataclass(frozen=True, slots=True)
class TokenContribution:
    """How far one token pushed towards the winner, or when negative towards the rival.

    In a weighted vote, a voter's clues add up to its part. Under a majority, a voter has one vote
    however sure it is, so a clue is the log likelihood ratio that swayed that voter.
    """

    voter: str
    token: str
    push: float
    counts: dict[str, int]  # times seen in training, under the winner and the rival


@dataclass(frozen=True, slots=True)
class Explanation:
    verdict: Verdict
    rival: str  # the most probable other label
    parts: tuple[ScoreTerm, ...]
    clues: tuple[TokenContribution, ...]  # in descending order of `push`
    has_enough_evidence: bool  # False if the model knows too few of the message's tokens

    @property
    def score(self) -> float:
        """The sum of the parts, which is log(P(winner) / P(rival))."""
        return sum(part.push for part in self.parts)

    def __str__(self) -> str:
        sections = [self._format_headline(), self._format_terms(), self._format_legend()]
        return "\n\n".join(filter(None, [*sections, *self._format_clues()]))

    def _repr_html_(self) -> str:
        """A notebook calls this. In <pre>, its maths renderer leaves a token's $ alone."""
        return f"<pre>{escape(str(self))}</pre>"

    def _format_headline(self) -> str:
        verdict = self.verdict
        line = escape_unprintable(f"{verdict.label}, with probability {verdict.probability:.4f}")
        if not verdict.votes:
            return f"{line}; unsure, as no voter knows anything in this message"
        if self.score < 0:
            line += ", since spam is not probable enough to risk a false positive"
        if not self.has_enough_evidence:
            return f"{line}; unsure, as the model knows too few of this message's tokens"
        return f"{line}; unsure, as it is a close call" if verdict.unsure else line

    def _format_terms(self) -> str:
        rows = [
            [f"{self.verdict.label} (+) or {self.rival} (-)", "vote", "score", "weight", "push"]
        ]
        for part in self.parts:
            numbers = f"{part.score:+.2f}", f"{part.weight:.3f}", f"{part.push:+.2f}"
            rows.append([part.name, self.verdict.votes.get(part.name, ""), *numbers])
        return format_table([*rows, ["total (log odds)", "", "", "", f"{self.score:+.2f}"]], 2)

    def _format_legend(self) -> str:
        names = (part.name for part in self.parts if part.name not in self.verdict.votes)
        kinds = dict.fromkeys(name.rpartition(" ")[2] for name in names)
        return "\n".join(f"{kind}: {INPUT_DESCRIPTIONS[kind]}" for kind in kinds)

    def _format_clues(self) -> Iterator[str]:
        label, rival = self.verdict.label, self.rival
        for side, clues in (
            (label, [clue for clue in self.clues if clue.push > 0]),
            (rival, [clue for clue in reversed(self.clues) if clue.push < 0]),
        ):
            rows = [[f"towards {side}", "voter", "push", f"in {label}", f"in {rival}"]]
            for clue in clues[:CLUES_SHOWN]:
                token, counts = f'"{clue.token[:TOKEN_WIDTH]}"', map(str, clue.counts.values())
                rows.append([token, clue.voter, f"{clue.push:+.2f}", *counts])
            if clues:
                yield format_table(rows, 2)


def explain_tokens(ensemble: Ensemble, tokens: Tokens, cost: float) -> Explanation:
    vote = ensemble.compute_vote(tokens)
    verdict = ensemble.make_verdict(vote, cost)
    label = verdict.label
    rival = max(sorted(vote.scores.keys() - {label}), key=vote.scores.__getitem__)
    terms = [
        ScoreTerm(name, by_label[label] - by_label[rival], ensemble.weights.get(name, 1.0))
        for name, by_label in vote.inputs.items()
    ]
    contributions = [
        TokenContribution(name, token, push, {k: voter.counts[k][token] for k in (label, rival)})
        for (name, voter), voter_tokens in zip(ensemble.classifiers.items(), tokens, strict=True)
        if name in verdict.votes
        for token, push in ensemble.recipe.rule.compute_contributions(
            voter, voter_tokens, label, rival, ensemble.weights[name]
        )
    ]
    contributions.sort(key=lambda contribution: -contribution.push)
    return Explanation(verdict, rival, tuple(terms), tuple(contributions), vote.has_enough_evidence)


def describe_input(name: str) -> str:
    """What the weight called `name` applies to, or "" for a voter's own score."""
    first_word, _, rest = name.partition(" ")
    if first_word == PADDED and rest:
        return f"in the vote for padded spam: {describe_input(rest) or "this voter's score"}"
    if first_word in (PRIOR, BIAS):  # a bias is followed by its label
        return INPUT_DESCRIPTIONS[first_word]
    return INPUT_DESCRIPTIONS.get(name.rpartition(" ")[2], "") if rest else ""
