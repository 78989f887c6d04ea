"""How much ham and spam each filter junks under its default settings. Needs bogofilter.

python benchmarks/junking.py CORPORA [PICTURE]     PICTURE is a file to draw the totals in

Ours junks a verdict of sure spam, as `sync` and `filter` do, and bogofilter its verdict S. The
classifiers of scikit-learn have no unsure verdict.
"""

import email
import sys
from collections import Counter
from email.utils import parseaddr
from hashlib import sha256
from pathlib import Path

import peers

from naivebayes import Predictor
from naivebayes.formatting import format_table

FILTERS = ("naivebayes", "bogofilter", "tuned SVM", "MultinomialNB")
FOLD_COUNT = 3
BOGOFILTER_SPAM_CUTOFF = 0.99  # its default, as `bogofilter -C -Q` shows

type Split = tuple[list[Path], list[Path]]  # train, test


def find_source(file: Path) -> str:
    """The mailing list, or else the last two labels of the sender's domain."""
    message = email.message_from_bytes(file.read_bytes())
    for name in "List-Id", "Mailing-List", "X-BeenThere":
        if message[name]:
            return str(message[name]).strip().lower()
    domain = parseaddr(str(message["From"]))[1].rpartition("@")[2].lower()
    return ".".join(domain.split(".")[-2:])


def build_splits(corpus: Path) -> dict[str, list[Split]]:
    train, test = (sorted(corpus.glob(f"{part}/*/*")) for part in ("train", "test"))
    files = train + test
    folds = {
        f: sha256(find_source(f).encode(errors="replace")).digest()[0] % FOLD_COUNT for f in files
    }
    newsletters = [file for file in files if file.name.startswith("hard-ham")]
    test_spam = [file for file in test if file.parent.name == "spam"]
    return {
        "ordinary": [(train, test)],
        "new sources": [
            ([f for f in files if folds[f] != fold], [f for f in files if folds[f] == fold])
            for fold in range(FOLD_COUNT)
        ],
        "no newsletters": [(sorted({*train} - {*newsletters}), newsletters + test_spam)],
    }


def count_junked(name: str, splits: list[Split]) -> Counter[tuple[str, bool]]:
    """(true label, whether it was junked) -> number of messages."""
    counts: Counter[tuple[str, bool]] = Counter()
    for train, test in splits:
        if name == "naivebayes":
            examples = ((file.read_bytes(), file.parent.name) for file in train)
            verdicts = Predictor.from_corpus(examples).classify_many(map(Path.read_bytes, test))
            is_junked = [verdict.label == "spam" and not verdict.unsure for verdict in verdicts]
        elif name == "bogofilter":
            scores = peers.score_with_bogofilter(train, test)
            is_junked = [score >= BOGOFILTER_SPAM_CUTOFF for score in scores]
        else:
            is_junked = [
                label == "spam" for label in peers.predict_with_pipeline(name, train, test)
            ]
        counts.update(zip((file.parent.name for file in test), is_junked, strict=True))
    return counts


def summarize_counts(counts: Counter[tuple[str, bool]]) -> tuple[int, float]:
    """The ham junked, and the share of spam junked."""
    return counts["ham", True], counts["spam", True] / (
        counts["spam", True] + counts["spam", False]
    )


def draw_picture(totals: dict[str, Counter[tuple[str, bool]]], file: str) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    figure = Figure(figsize=(6.4, 2.8), dpi=110, layout="constrained")
    axes = figure.subplots()
    for name, counts in totals.items():
        point, color = summarize_counts(counts), "C0" if name == "naivebayes" else "dimgray"
        axes.scatter(*point, color=color)
        label = f"{name}: {point[0]}, {point[1]:.0%}"
        axes.annotate(label, point, (7, -3), textcoords="offset points", color=color)
    ham_count = counts["ham", True] + counts["ham", False]
    axes.set(
        xlabel=f"Good messages junked, of {ham_count:,} (fewer is better)", ylabel="Spam caught"
    )
    axes.set(xlim=(0, 1.4 * axes.get_xlim()[1]), ylim=(0.7, 1))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(file)


def main(root: Path, picture: str | None = None) -> None:
    tests, totals = build_splits(root / "spamassassin"), {}
    rows = [["ham junked; spam junked", *tests, "total"]]
    for name in FILTERS:
        results = [count_junked(name, splits) for splits in tests.values()]
        totals[name] = sum(results, Counter())
        cells = map(summarize_counts, [*results, totals[name]])
        rows.append([name, *(f"{ham}; {spam:.1%}" for ham, spam in cells)])
    print(format_table(rows))
    if picture:
        draw_picture(totals, picture)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
