"""Errors on each corpus's test split, beside the peers. Needs bogofilter.

python benchmarks/accuracy.py CORPORA [NAME...]     where CORPORA holds NAME/{train,test}/LABEL/
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import peers

from naivebayes.evaluation import Evaluation, evaluate
from naivebayes.evaluation.metrics import compute_calibration_error
from naivebayes.formatting import format_table

TWO_LABELS = ("course", "spamassassin", "enron", "chinese", "sms")
PEERS = ("MultinomialNB", "linear SVM", "tuned SVM", "bogofilter")


def summarize_decisions(evaluation: Evaluation) -> list[str]:
    is_spam, probabilities = evaluation.get_one_vs_rest("spam")
    counts = [sum(outcome.verdict.unsure for outcome in evaluation.outcomes)]
    for cost in 1, 9:
        pairs = [(a, p > cost / (1 + cost)) for a, p in zip(is_spam, probabilities, strict=True)]
        counts += pairs.count((False, True)), pairs.count((True, False))
    return [f"{compute_calibration_error(is_spam, probabilities):.4f}", *map(str, counts)]


def main(root: Path, names: Sequence[str]) -> None:
    errors = [["corpus", "messages", "default", "classic", *PEERS]]
    decisions = [["corpus", "calibration", "unsure", "FP", "FN", "FP, cost 9", "FN, cost 9"]]
    for name in names:
        splits = root / name / "train", root / name / "test"
        default, classic = evaluate(*splits), evaluate(*splits, recipe="classic")
        is_spam_corpus = default.metrics.confusion.keys() == {"ham", "spam"}
        counts = [default.metrics.total, default.metrics.errors, classic.metrics.errors]
        peer_counts = [
            peers.count_errors(peer, *splits) if is_spam_corpus or peer != "bogofilter" else ""
            for peer in PEERS
        ]
        errors.append([name, *map(str, [*counts, *peer_counts])])
        if is_spam_corpus:
            decisions.append([name, *summarize_decisions(default)])
    print(format_table(errors), format_table(decisions), sep="\n\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or [*TWO_LABELS, "20news"])
