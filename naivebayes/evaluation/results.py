"""The results of experiments, and the tables that display them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from statistics import fmean
from typing import Final

from naivebayes.evaluation.metrics import Metrics, compute_roc_auc, measure
from naivebayes.explanation import Explanation
from naivebayes.formatting import escape_unprintable, format_table
from naivebayes.mail import Entry
from naivebayes.voting import SPAM, Verdict

type Table = list[list[str]]  # the first row is the header

# With more labels than this, their names do not fit in a line of text.
MAX_NAMED_LABELS: Final = 4
WORST_MISTAKE_COUNT: Final = 10  # the number of mistakes that are explained and displayed


@dataclass(frozen=True, slots=True)
class CorpusSummary:
    name: str
    label_counts: dict[str, int]

    def __str__(self) -> str:
        counts = self.label_counts
        details = ", ".join(f"{count:,} {label}" for label, count in counts.items())
        if len(counts) > MAX_NAMED_LABELS:
            details = f"{len(counts)} labels"
        return f"{self.name} ({sum(counts.values()):,} messages: {details})"


@dataclass(frozen=True, slots=True)
class Outcome:
    """The result for one test message."""

    true_label: str
    verdict: Verdict
    in_training: bool  # the training set has a duplicate of this message

    @property
    def is_correct(self) -> bool:
        return self.verdict.label == self.true_label


@dataclass(frozen=True, slots=True)
class Mistake:
    true_label: str
    verdict: Verdict
    entry: Entry
    explanation: Explanation | None = None  # for the worst mistakes, with `explain_mistakes`

    @property
    def true_label_probability(self) -> float:
        return self.verdict.probabilities.get(self.true_label, 0.0)

    def __lt__(self, other: Mistake) -> bool:
        return self.true_label_probability < other.true_label_probability


class TableDisplay:
    """Displays a result as a caption and tables: as text, or as HTML in a notebook."""

    def format_caption(self) -> str:
        return "Precision, recall and F1 are means over the labels."

    def build_tables(self) -> list[Table]:
        raise NotImplementedError

    def __repr__(self) -> str:
        tables = map(format_table, self.build_tables())
        return "\n\n".join([escape_unprintable(self.format_caption()), *tables])

    def _repr_html_(self) -> str:
        html = _format_elements("p", [self.format_caption()])
        for header, *rows in self.build_tables():
            lines = [_format_elements("th", header), *(_format_elements("td", row) for row in rows)]
            html += f"<table><tr>{'</tr><tr>'.join(lines)}</tr></table>"
        # These classes stop a notebook from rendering a label with $ in it as a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'


@dataclass(frozen=True, repr=False)
class Evaluation(TableDisplay):
    """The results of one classifier on the test messages."""

    name: str
    train: CorpusSummary
    test: CorpusSummary
    outcomes: list[Outcome]  # in the order of the test messages
    mistakes: list[Mistake]  # the lowest probability of the true label first
    voter_names: tuple[str, ...]  # empty for a baseline, which has no probabilities either
    seconds: float = field(compare=False)
    folds: int | None = None  # None unless this is cross-validation
    top_tokens: dict[str, list[str]] = field(default_factory=dict)  # with `explain_mistakes`

    @cached_property
    def metrics(self) -> Metrics:
        outcomes = self.outcomes
        return measure([o.true_label for o in outcomes], [o.verdict.label for o in outcomes])

    @cached_property
    def voter_metrics(self) -> dict[str, Metrics]:
        """Each voter alone, on the messages where it voted. One that never did is omitted."""
        return {
            name: measure([o.true_label for o in voted], [o.verdict.votes[name] for o in voted])
            for name in self.voter_names
            if (voted := [o for o in self.outcomes if name in o.verdict.votes])
        }

    @cached_property
    def auc(self) -> float | None:
        """ROC AUC of spam against ham, or the mean of each label against the rest."""
        areas = (compute_roc_auc(*self.get_one_vs_rest(label)) for label in self.positive_labels)
        defined_areas = [area for area in areas if area is not None]
        return fmean(defined_areas) if defined_areas else None

    @property
    def in_training(self) -> int:
        return sum(outcome.in_training for outcome in self.outcomes)

    @property
    def positive_labels(self) -> list[str]:
        """The labels that have a ROC curve. With two, one curve determines the other."""
        labels = self.train.label_counts if self.voter_names else ()
        spam_last = sorted(labels, key=lambda label: (label == SPAM, label))
        return spam_last[1:] if len(spam_last) == 2 else spam_last

    def get_one_vs_rest(self, label: str) -> tuple[list[bool], list[float]]:
        """For each message, whether `label` is its true label, and its predicted probability."""
        return (
            [outcome.true_label == label for outcome in self.outcomes],
            [outcome.verdict.probabilities.get(label, 0.0) for outcome in self.outcomes],
        )

    def format_caption(self) -> str:
        metrics, (low, high) = self.metrics, self.metrics.interval
        method = f", by {self.folds}-fold cross-validation" if self.folds else ""
        auc = "" if self.auc is None else f" ROC AUC {self.auc:.4f}."
        return (
            f"{metrics.errors:,} wrong of {metrics.total:,} messages{method}. Accuracy "
            f"{metrics.accuracy:.2%} (95% interval {low:.2%} to {high:.2%}).{auc}"
        )

    def format_overlap_note(self) -> str:
        count = self.in_training
        return f"{count:,} test messages were also in training, which inflates the score."

    def build_tables(self) -> list[Table]:
        tables = [self.build_label_table()]
        if len(self.metrics.confusion) <= MAX_NAMED_LABELS:
            tables.append(self.build_confusion_table())
        return [*tables, self.build_voter_table()] if self.voter_names else tables

    def build_voter_table(self) -> Table:
        return _build_metrics_table("voter", {**self.voter_metrics, "(the vote)": self.metrics})

    def build_label_table(self) -> Table:
        metrics = self.metrics
        means = [("(mean)", metrics.macro), ("(weighted mean)", metrics.weighted)]
        return [["label", "precision", "recall", "F1", "messages"]] + [
            [label, f"{s.precision:.4f}", f"{s.recall:.4f}", f"{s.f1:.4f}", f"{s.support:,}"]
            for label, s in [*metrics.per_label.items(), *means]
        ]

    def build_confusion_table(self) -> Table:
        confusion = self.metrics.confusion
        row_names = column_names = list(confusion)
        if len(confusion) > MAX_NAMED_LABELS:
            column_names = [str(number) for number in range(1, len(confusion) + 1)]
            row_names = [f"{number} {label}" for number, label in enumerate(confusion, 1)]
        return [["true \\ predicted", *column_names]] + [
            [name, *map(str, row.values())]
            for name, row in zip(row_names, confusion.values(), strict=True)
        ]


class Comparison(TableDisplay, dict[str, Evaluation]):
    """Maps each classifier's name to its evaluation."""

    def build_tables(self) -> list[Table]:
        table = _build_metrics_table("classifier", {n: each.metrics for n, each in self.items()})
        seconds = ["seconds", *(f"{each.seconds:.1f}" for each in self.values())]
        return [[[*row, cell] for row, cell in zip(table, seconds, strict=True)]]


class LearningCurve(TableDisplay, dict[int, Evaluation]):
    """Maps each number of training messages to its evaluation."""

    def build_tables(self) -> list[Table]:
        metrics = {f"{size:,}": each.metrics for size, each in self.items()}
        return [_build_metrics_table("trained on", metrics)]


def _build_metrics_table(heading: str, metrics_by_name: Mapping[str, Metrics]) -> Table:
    table = [[heading, "tested on", "errors", "accuracy", "precision", "recall", "F1"]]
    for name, metrics in metrics_by_name.items():
        ratios = metrics.accuracy, metrics.macro.precision, metrics.macro.recall, metrics.macro.f1
        counts = f"{metrics.total:,}", f"{metrics.errors:,}"
        table.append([name, *counts, *(f"{ratio:.4f}" for ratio in ratios)])
    return table


def _format_elements(tag: str, texts: Iterable[str]) -> str:
    return "".join(f"<{tag}>{escape(escape_unprintable(text))}</{tag}>" for text in texts)
