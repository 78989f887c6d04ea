"""Why a message got its verdict."""

from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from typing import Final

from naivebayes.formatting import escape_unprintable, format_table
from naivebayes.voting import LITTLE_EVIDENCE, SCORE, SPAM, Scorer, Tokens, Verdict, select_vote
from naivebayes.weighted.terms import DESCRIPTIONS, format_term

CLUES_SHOWN: Final = 8  # in each direction
TOKEN_WIDTH: Final = 40


@dataclass(frozen=True, slots=True)
class ScoreTerm:
    """One input of the vote: a voter's score, or another `kind` of term."""

    name: str
    kind: str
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
    doubt: str  # why the verdict is unsure, or "" if it is sure
    includes_hidden_text: bool  # whether the vote read text that may not be displayed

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
        if self.includes_hidden_text:
            line += ", counting text that may be hidden"
        if verdict.votes and self.score < 0:
            line += (
                ", since spam is not probable enough to risk a false positive"
                if self.rival == SPAM
                else ", since a false positive has a low cost"
            )
        return f"{line}; unsure, as {self.doubt}" if self.doubt else line

    def _format_terms(self) -> str:
        rows = [
            [f"{self.verdict.label} (+) or {self.rival} (-)", "vote", "score", "weight", "push"]
        ]
        for part in self.parts:
            numbers = f"{part.score:+.2f}", f"{part.weight:.3f}", f"{part.push:+.2f}"
            rows.append([part.name, self.verdict.votes.get(part.name, ""), *numbers])
        return format_table([*rows, ["total (log odds)", "", "", "", f"{self.score:+.2f}"]], 2)

    def _format_legend(self) -> str:
        kinds = dict.fromkeys(part.kind for part in self.parts if part.kind != SCORE)
        return "\n".join(f"{kind}: {DESCRIPTIONS[kind]}" for kind in kinds)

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


def explain_readings(scorer: Scorer, readings: list[Tokens], cost: float) -> Explanation:
    vote, tokens = select_vote(scorer, readings, cost)
    label, doubt = vote.decide_label()
    rival = max(sorted(vote.scores.keys() - {label}), key=vote.scores.__getitem__)
    terms = []
    for key, (scores, weight) in vote.terms.items():
        name, kind = format_term(key), key[1]
        if kind != SCORE and name in scorer.classifiers:
            name = f"({name})"  # to tell it from the voter of that name
        terms.append(ScoreTerm(name, kind, scores[label] - scores[rival], weight))
    contributions = [
        TokenContribution(name, token, push, {k: voter.counts[k][token] for k in (label, rival)})
        for (name, voter), voter_tokens in zip(scorer.classifiers.items(), tokens, strict=True)
        if name in vote.votes
        for token, push in scorer.compute_contributions(name, voter_tokens, label, rival)
    ]
    contributions.sort(key=lambda contribution: -contribution.push)
    return Explanation(
        vote.make_verdict(),
        rival,
        tuple(terms),
        tuple(contributions),
        has_enough_evidence=vote.objection != LITTLE_EVIDENCE,
        doubt=doubt,
        includes_hidden_text=tokens is not readings[0],
    )
