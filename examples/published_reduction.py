"""A decision tree and Gaussian naive Bayes on word counts, reduced by SVD and PCA.

    python examples/published_reduction.py CORPORA/20news

Each reduction is fitted on the training messages. The "refitted" column makes a deliberate
mistake, fitting it again on the test messages, to see whether that explains the published fall.
The "shuffled" rows use all features, and a random split in place of the corpus's own.
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.model_selection import train_test_split

from naivebayes.baselines import counts, load_corpus
from naivebayes.evaluation.metrics import measure

FRACTIONS = (0.5, 0.25, 0.1, 0.05)
PUBLISHED_UNREDUCED = {"tree": 0.63, "gaussian": 0.77}
PUBLISHED_REDUCED = {"tree": 0.31, "gaussian": 0.14}

if len(sys.argv) != 2:
    sys.exit(__doc__)
train, train_labels = load_corpus(Path(sys.argv[1], "train"))
test, test_labels = load_corpus(Path(sys.argv[1], "test"))


def count_words(train, test):
    documents = [counts.words(message) for message in train]
    counter = counts.counter(documents)
    return counter.transform(documents), counter.transform(map(counts.words, test))


def print_accuracies(title, published, labels, train_rows, *test_rows):
    train_labels, test_labels = labels
    for name, published_accuracy in published.items():
        classifier = counts.classifier(name)
        classifier.fit(train_rows, train_labels)
        accuracies = [measure(test_labels, classifier.predict(rows)).accuracy for rows in test_rows]
        cells = "".join(f"{accuracy:10.3f}" for accuracy in accuracies)
        print(
            f"{title:8}{train_rows.shape[1]:9,}  {name:9}{published_accuracy:10.2f}{cells}",
            flush=True,
        )


print(f"{'':8}{'features':>9}  {'model':9}{'published':>10}{'ours':>10}{'refitted':>10}")
shuffled_train, shuffled_test, *shuffled_labels = train_test_split(
    train + test, train_labels + test_labels, test_size=len(test), random_state=1
)
print_accuracies(
    "shuffled", PUBLISHED_UNREDUCED, shuffled_labels, *count_words(shuffled_train, shuffled_test)
)

train_counts, test_counts = count_words(train, test)
labels, features = (train_labels, test_labels), train_counts.shape[1]
print_accuracies("all", PUBLISHED_UNREDUCED, labels, train_counts, test_counts)
for method in ("svd", "pca"):
    # Components are sorted by variance, so a smaller fraction is a prefix of the columns.
    reduction = counts.Reduction(method, max(FRACTIONS)).fit(train_counts)
    tables = [reduction.transform(train_counts), reduction.transform(test_counts)]
    refitted = reduction.fit(test_counts).transform(test_counts)
    # Fewer messages span fewer components, and lie at 0 on any others.
    tables.append(np.pad(refitted, [(0, 0), (0, max(0, tables[0].shape[1] - refitted.shape[1]))]))
    for fraction in FRACTIONS:
        component_count = min(max(1, int(fraction * features)), tables[0].shape[1])
        truncated = (table[:, :component_count] for table in tables)
        print_accuracies(f"{method} {fraction:.0%}", PUBLISHED_REDUCED, labels, *truncated)
