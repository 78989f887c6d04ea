"""Replay mail in date order: classify each message, then learn it. Needs bogofilter.

python benchmarks/replay.py CORPORA     replays both splits of spamassassin

Scoring starts once both labels have been learned. A message whose Date field is missing or outside
the corpus's years is left out, since spam often forges it.
"""

import email
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from pathlib import Path

from naivebayes import Predictor
from naivebayes.evaluation.metrics import compute_roc_auc
from naivebayes.formatting import format_table

YEARS = range(2001, 2004)


def read_date(file: Path) -> datetime | None:
    try:
        date = parsedate_to_datetime(str(email.message_from_bytes(file.read_bytes())["Date"]))
    except ValueError:
        return None
    return date.replace(tzinfo=date.tzinfo or UTC) if date.year in YEARS else None


def replay_default(files: list[Path], start: int) -> Iterator[float]:
    predictor = Predictor()
    for index, file in enumerate(files):
        if index >= start:
            yield predictor.classify(file).probabilities["spam"]
        predictor.learn(file, file.parent.name)


def replay_bogofilter(files: list[Path], start: int) -> Iterator[float]:
    with tempfile.TemporaryDirectory() as database:
        for index, file in enumerate(files):
            command = ["bogofilter", "-C", "-d", database, "-I", str(file)]
            if index >= start:  # its exit code is the verdict
                yield float(subprocess.run([*command, "-TT"], capture_output=True).stdout)
            subprocess.run([*command, "-s" if file.parent.name == "spam" else "-n"], check=True)


def main(corpus: Path) -> None:
    dates = {file: date for file in corpus.glob("*/*/*") if (date := read_date(file))}
    files = sorted(dates, key=lambda file: (dates[file], file.name))
    labels = [file.parent.name for file in files]
    start = max(labels.index("ham"), labels.index("spam")) + 1
    is_spam = [label == "spam" for label in labels[start:]]
    rows = [[f"{len(is_spam)} messages", "ham lost", "spam missed", "1 - AUC"]]
    for name, replay in ("default", replay_default), ("bogofilter", replay_bogofilter):
        probabilities = list(replay(files, start))
        pairs = [(actual, p > 0.5) for actual, p in zip(is_spam, probabilities, strict=True)]
        auc = compute_roc_auc(is_spam, probabilities)
        assert auc is not None
        counts = pairs.count((False, True)), pairs.count((True, False))
        rows.append([name, *map(str, counts), f"{1 - auc:.3%}"])
    print(format_table(rows))


if __name__ == "__main__":
    main(Path(sys.argv[1]) / "spamassassin")
