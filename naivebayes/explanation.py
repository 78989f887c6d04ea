"""Why a message got its verdict, and which tokens a model finds most telling."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from heapq import nlargest
from html import escape
from math import sqrt
from typing import Final

from naivebayes.formatting import escape_unprintable, format_table
from naivebayes.model import Model
from naivebayes.recipes import Reading
from naivebayes.voting import Verdict, Weighted

CLUES_SHOWN: Final = 8  # in each direction
TOKEN_WIDTH: Final = 40


@dataclass(frozen=True, slots=True)
class Part:
    """One input of the vote: a voter, the length of what it read, the prior or the bias."""

    name: str
    score: float  # how far it favours the winner over the rival
    weight: float

    @property
    def push(self) -> float:
        return self.score * self.weight


@dataclass(frozen=True, slots=True)
class Clue:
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
    parts: tuple[Part, ...]
    clues: tuple[Clue, ...]  # from the strongest for the winner to the strongest for the rival

    @property
    def score(self) -> float:
        """The sum of the parts, which is log(P(winner) / P(rival))."""
        return sum(part.push for part in self.parts)

    def __str__(self) -> str:
        tables = (format_table(rows, left) for rows, left in self._tables())
        return "\n\n".join([self._headline(), *tables])

    def _repr_html_(self) -> str:
        """A notebook calls this. In <pre>, its maths renderer leaves a token's $ alone."""
        return f"<pre>{escape(str(self))}</pre>"

    def _headline(self) -> str:
        verdict = self.verdict
        line = escape_unprintable(f"{verdict.label}, with probability {verdict.probability:.4f}")
        if not verdict.votes:
            return f"{line}; unsure, as no voter knows anything in this message"
        if self.score < 0:
            line += ", since spam is not probable enough to risk a false positive"
        return f"{line}; unsure, as it is a close call" if verdict.unsure else line

    def _tables(self) -> Iterator[tuple[list[list[str]], int]]:
        label, rival = self.verdict.label, self.rival
        rows = [[f"{label} (+) or {rival} (-)", "vote", "score", "weight", "push"]]
        for part in self.parts:
            numbers = f"{part.score:+.2f}", f"{part.weight:.3f}", f"{part.push:+.2f}"
            rows.append([part.name, self.verdict.votes.get(part.name, ""), *numbers])
        yield [*rows, ["total (log odds)", "", "", "", f"{self.score:+.2f}"]], 2
        for side, clues in (
            (label, [clue for clue in self.clues if clue.push > 0]),
            (rival, [clue for clue in reversed(self.clues) if clue.push < 0]),
        ):
            rows = [[f"towards {side}", "voter", "push", f"in {label}", f"in {rival}"]]
            for clue in clues[:CLUES_SHOWN]:
                token, counts = f'"{clue.token[:TOKEN_WIDTH]}"', map(str, clue.counts.values())
                rows.append([token, clue.voter, f"{clue.push:+.2f}", *counts])
            if clues:
                yield rows, 2


def explain(model: Model, reading: Reading, cost: float) -> Explanation:
    inputs = model.inputs(reading)
    verdict = model.verdict(inputs, cost)
    label, scores = verdict.label, model.scores(inputs)
    rival = max(sorted(scores.keys() - {label}), key=scores.__getitem__)
    parts = [
        Part(name, by_label[label] - by_label[rival], model.weights.get(name, 0.0))
        for name, by_label in inputs.items()
    ]
    clues = [
        clue
        for name, tokens in zip(model.voters, reading.tokens(), strict=True)
        if name in verdict.votes
        for clue in _clues(model, name, tokens, label, rival)
    ]
    clues.sort(key=lambda clue: -clue.push)
    return Explanation(verdict, rival, tuple(parts), tuple(clues))


def _clues(model: Model, name: str, tokens: list[str], label: str, rival: str) -> Iterator[Clue]:
    voter, rule = model.voters[name], model.recipe.rule
    _, known = voter.log_odds(tokens, labels=[])
    for token, times in Counter(tokens).items():
        if not isinstance(rule, Weighted):
            push = times * (voter.log_likelihood(token, label) - voter.log_likelihood(token, rival))
        elif alone := rule.poll(name, voter, [token], None).get(name):
            push = model.weights[name] * (alone[label] - alone[rival]) / sqrt(known)
        else:
            continue
        counts = {side: voter.counts[side][token] for side in (label, rival)}
        yield Clue(name, token, push, counts)


def telling_tokens(model: Model, count: int) -> dict[str, list[str]]:
    """For each label, the first voter's tokens that are most common there and rare elsewhere."""
    voter = next(iter(model.voters.values()))
    seen = voter.seen()

    def top(label: str) -> list[str]:
        here = voter.counts[label]
        # Adding 1 instead of m keeps a token that was seen only once from looking decisive.
        return nlargest(count, here, key=lambda t: (here[t] / (seen[t] - here[t] + 1), t))

    return {label: top(label) for label in sorted(voter.counts)}
