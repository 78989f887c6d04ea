"""Plots of results. Each function returns a matplotlib figure, for a notebook or `savefig`."""

from collections.abc import Iterable, Mapping
from io import BytesIO
from typing import Final

from naivebayes.errors import UsageError, require_extra
from naivebayes.evaluation.metrics import (
    compute_calibration_curve,
    compute_calibration_error,
    compute_roc_curve,
)
from naivebayes.evaluation.results import MAX_NAMED_LABELS, Evaluation
from naivebayes.formatting import escape_unprintable

with require_extra("report"):
    from matplotlib import colormaps
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

MAX_LABEL_LENGTH: Final = 30
# The palette alternates dark and light shades of ten hues. Use the dark ones first.
COLORS: Final = [colormaps["tab20"](i) for i in (*range(0, 20, 2), *range(1, 20, 2))]


class NotebookFigure(Figure):
    """A notebook shows a plain `Figure` only once pyplot has started, and this one always."""

    def _repr_png_(self) -> bytes:
        image = BytesIO()
        self.savefig(image, format="png", bbox_inches="tight")
        return image.getvalue()


def plot_learning_curve(curve: Mapping[int, Evaluation]) -> Figure:
    """Accuracy and its 95% interval against the number of training messages."""
    figure, axes = _create_figure()
    metrics = [evaluation.metrics for evaluation in curve.values()]
    sizes = list(curve)
    axes.plot(sizes, [each.accuracy for each in metrics], "o-", label="accuracy", clip_on=False)
    lows, highs = zip(*(each.interval for each in metrics), strict=True)
    axes.fill_between(sizes, lows, highs, alpha=0.2, linewidth=0, label="95% interval")
    axes.set(xscale="log", xlabel="training messages", ylabel="accuracy on the test messages")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_major_formatter(PercentFormatter(xmax=1))
    axes.set_ylim(top=min(1, axes.get_ylim()[1]))
    axes.legend(loc="lower right", frameon=False)
    return figure


def plot_roc_curve(evaluation: Evaluation) -> Figure:
    """True against false positive rate: for spam, or for each label against the rest."""
    _check_probabilities(evaluation)
    figure, axes = _create_figure()
    names = []
    for label in evaluation.positive_labels:
        if curve := compute_roc_curve(*evaluation.get_one_vs_rest(label)):
            axes.plot(*zip(*curve, strict=True), linewidth=1.4, clip_on=False)
            names.append(_format_label(label))
    _add_legend(axes, axes.lines, names)
    # A useful filter operates at a small false positive rate, which a logarithmic scale expands.
    axes.set_xscale("symlog", linthresh=0.001, linscale=0.5)
    axes.set_xticks([0, 0.001, 0.01, 0.1, 1], ["0", "0.1%", "1%", "10%", "100%"])
    axes.yaxis.set_major_formatter(PercentFormatter(xmax=1))
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="false positive rate", ylabel="true positive rate")
    return figure


def plot_calibration_curve(evaluation: Evaluation) -> Figure:
    """Observed frequency against predicted probability, with the message count of each bin."""
    _check_probabilities(evaluation)
    figure, axes = _create_figure()
    if len(evaluation.positive_labels) == 1:
        [label] = evaluation.positive_labels
        event, (occurred, probabilities) = _format_label(label), evaluation.get_one_vs_rest(label)
    else:
        event, occurred = "correct", [outcome.is_correct for outcome in evaluation.outcomes]
        probabilities = [outcome.verdict.probability for outcome in evaluation.outcomes]
    bins = compute_calibration_curve(occurred, probabilities)
    axes.plot([0, 1], [0, 1], color="silver", linestyle="--")
    axes.plot([b.predicted for b in bins], [b.observed for b in bins], "o-", clip_on=False)
    for each in bins:
        axes.annotate(
            f"{each.count:,}",
            (each.predicted, each.observed),
            xytext=(0, 6),
            textcoords="offset points",
            horizontalalignment="right" if each.predicted > 0.1 else "left",
            fontsize=8,
        )
    error = compute_calibration_error(occurred, probabilities)
    axes.set_title(f"calibration error {error:.4f}", fontsize=10, pad=16)
    axes.set(xlim=(0, 1), ylim=(0, 1))
    axes.set(xlabel=f"predicted P({event})", ylabel=f"fraction that was {event}")
    return figure


def plot_label_counts(evaluation: Evaluation) -> Figure:
    """A pie chart of the test messages by true label."""
    figure, axes = _create_figure()
    counts = evaluation.test.label_counts
    axes.pie(list(counts.values()), startangle=90, counterclock=False, wedgeprops={"ec": "white"})
    names = [f"{_format_label(label)} ({count:,})" for label, count in counts.items()]
    _add_legend(axes, axes.patches, names)
    return figure


def _create_figure() -> tuple[Figure, Axes]:
    figure = NotebookFigure(figsize=(5.2, 3.8), layout="constrained")
    axes = figure.subplots()
    axes.set_prop_cycle(color=COLORS)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _add_legend(axes: Axes, handles: Iterable[Artist], names: list[str]) -> None:
    """Beside the axes, where it covers no data."""
    size = "medium" if len(names) <= MAX_NAMED_LABELS else "x-small"
    axes.legend(
        handles, names, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, fontsize=size
    )


def _format_label(label: str) -> str:
    """Matplotlib would parse the text between two unescaped dollar signs as a formula."""
    return escape_unprintable(label)[:MAX_LABEL_LENGTH].replace("$", r"\$")


def _check_probabilities(evaluation: Evaluation) -> None:
    if not evaluation.positive_labels:
        raise UsageError(f"{evaluation.name!r} predicts no probabilities, which this plot needs")
