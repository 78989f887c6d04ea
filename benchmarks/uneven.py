"""Errors after small or uneven training, beside scikit-learn's classifiers.

python benchmarks/uneven.py CORPORA
"""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random
from statistics import fmean

import peers

from naivebayes import Message, Predictor, parse_message
from naivebayes.evaluation.metrics import measure
from naivebayes.formatting import format_table

SEEDS = range(3)
LABEL_COUNT, MIN_SIZE, MAX_SIZE = 14, 10, 600  # of an uneven subset of 20news
TEST_FRACTION = 0.6  # a label's test messages, as a fraction of its training messages
SIZES = ((5, 5), (20, 20), (100, 100), (1000, 50), (50, 1000))  # ham, spam


def draw_files(split: Path, sizes: dict[str, int], random: Random) -> list[Path]:
    pools = {label: sorted((split / label).iterdir()) for label in sizes}
    return [
        file
        for label, pool in pools.items()
        for file in random.sample(pool, min(sizes[label], len(pool)))
    ]


def read_subject(file: Path) -> str:
    return parse_message(file.read_bytes()).subject


def get_labels(files: list[Path]) -> list[str]:
    return [file.parent.name for file in files]


def predict_both(
    train: list[Path], test: list[Path], peer: str, read: Callable[[Path], str] | None = None
) -> tuple[list[str], list[str]]:
    """Our labels and the peer's. If `read` is given, both see only the text that it returns."""

    def to_message(file: Path) -> Path | Message:
        return Message(body=read(file)) if read else file

    predictor, read_for_peer = Predictor(), read or peers.read_text
    predictor.learn_many(zip(map(to_message, train), get_labels(train), strict=True))
    pipeline = peers.build_pipeline(peer).fit(map(read_for_peer, train), get_labels(train))
    ours = [predictor.classify(to_message(file)).label for file in test]
    return ours, pipeline.predict(map(read_for_peer, test)).tolist()


def measure_uneven_labels(corpus: Path) -> Iterator[list[str]]:
    """Label sizes form a geometric series. The counts are summed over the seeds."""
    all_labels = sorted(directory.name for directory in (corpus / "train").iterdir())
    for name, read in ("whole messages", None), ("subjects alone", read_subject):
        message_count, errors = 0, [0, 0]
        for random in map(Random, SEEDS):
            sizes = {
                label: round(MIN_SIZE * (MAX_SIZE / MIN_SIZE) ** (index / (LABEL_COUNT - 1)))
                for index, label in enumerate(random.sample(all_labels, LABEL_COUNT))
            }
            test_sizes = {label: round(TEST_FRACTION * size) for label, size in sizes.items()}
            train = draw_files(corpus / "train", sizes, random)
            test = draw_files(corpus / "test", test_sizes, random)
            message_count += len(test)
            for index, predictions in enumerate(predict_both(train, test, "tuned SVM", read)):
                errors[index] += measure(get_labels(test), predictions).errors
        yield [name, *map(str, [message_count, *errors]), f"{errors[0] / errors[1]:.2f}"]


def measure_small_training(corpus: Path) -> Iterator[list[str]]:
    """The mean of the error rates on 250 test ham and 250 test spam, over the seeds."""
    for ham_count, spam_count in SIZES:
        rates = []
        for random in map(Random, SEEDS):
            train = draw_files(corpus / "train", {"ham": ham_count, "spam": spam_count}, random)
            test = draw_files(corpus / "test", {"ham": 250, "spam": 250}, random)
            both = predict_both(train, test, "MultinomialNB")
            rates.append([1 - measure(get_labels(test), each).accuracy for each in both])
        means = [f"{fmean(column):.1%}" for column in zip(*rates, strict=True)]
        yield [corpus.name, str(ham_count), str(spam_count), *means]


def main(root: Path) -> None:
    header = ["20news subsets", "messages", "default", "tuned SVM", "ratio"]
    print(format_table([header, *measure_uneven_labels(root / "20news")]), end="\n\n", flush=True)
    rows = [
        row for name in ("spamassassin", "enron") for row in measure_small_training(root / name)
    ]
    print(format_table([["balanced error", "ham", "spam", "default", "MultinomialNB"], *rows]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
