import subprocess
import sys

import pytest
from matplotlib.figure import Figure

from naivebayes import Message
from naivebayes.errors import UsageError
from naivebayes.evaluation import compare, compute_learning_curve, evaluate, plots
from naivebayes.evaluation.metrics import compute_calibration_curve, compute_roc_curve


def get_points(figure, line_index):
    assert isinstance(figure, Figure)
    return list(map(tuple, figure.axes[0].lines[line_index].get_xydata().tolist()))


def test_each_plot_draws_the_results(sample):
    curve = compute_learning_curve(sample / "train", sample / "test", sizes=[4, 109])
    evaluation = curve[109]
    spam_scores = evaluation.get_one_vs_rest("spam")
    assert get_points(plots.plot_learning_curve(curve), 0) == [
        (size, curve[size].metrics.accuracy) for size in (4, 109)
    ]
    assert get_points(plots.plot_roc_curve(evaluation), 0) == compute_roc_curve(*spam_scores)
    assert get_points(plots.plot_calibration_curve(evaluation), 1) == [
        (each.predicted, each.observed) for each in compute_calibration_curve(*spam_scores)
    ]
    legend = plots.plot_label_counts(evaluation).axes[0].get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["ham (20)", "spam (20)"]


@pytest.mark.parametrize(
    "plot", [plots.plot_roc_curve, plots.plot_calibration_curve, plots.plot_label_counts]
)
def test_a_label_is_not_parsed_as_a_formula(plot):
    pairs = [(Message(body="cash"), r"z $\frac{$ \$^\$"), (Message(body="lunch"), "$^$")]
    assert plot(evaluate(pairs, pairs))._repr_png_().startswith(b"\x89PNG")


def test_a_baseline_has_no_roc_curve(sample):
    with pytest.raises(UsageError, match="'svm' predicts no probabilities"):
        plots.plot_roc_curve(compare(["svm"], sample / "test", sample / "test")["svm"])


@pytest.mark.parametrize("module", ["plots", "report"])
def test_only_plotting_needs_the_extra(module):
    code = (
        "import sys; sys.modules.update(dict.fromkeys(['matplotlib', 'jinja2', 'numpy']))\n"
        f"from naivebayes.evaluation import *\nimport naivebayes.evaluation.{module}"
    )
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert process.stderr.splitlines()[-1].endswith('pip install ".[report]"')
