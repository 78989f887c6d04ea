"""Experiments that measure a classifier. `plots` and `report` need the `report` extra."""

from naivebayes.evaluation.corpus import Corpus
from naivebayes.evaluation.experiments import compare, compute_learning_curve, evaluate
from naivebayes.evaluation.metrics import Metrics
from naivebayes.evaluation.results import Comparison, Evaluation, LearningCurve

__all__ = [
    "Comparison",
    "Corpus",
    "Evaluation",
    "LearningCurve",
    "Metrics",
    "compare",
    "compute_learning_curve",
    "evaluate",
]
