"""A bidirectional LSTM on four of the 20 Newsgroups, beside the published result and naive Bayes.

python examples/published_lstm.py CORPORA/20news [glove.6B.100d.txt]
"""

import sys
from pathlib import Path

from naivebayes.baselines import create, load_corpus
from naivebayes.baselines.estimator import NaiveBayesClassifier
from naivebayes.evaluation.metrics import measure

# The published mail is not public. In its place, one group from each of four hierarchies.
TOPICS = ("comp.graphics", "rec.sport.baseball", "sci.med", "talk.politics.guns")


def load_topics(split):
    pairs = zip(*load_corpus(Path(sys.argv[1], split)), strict=True)
    pairs = [(message, label) for message, label in pairs if label in TOPICS]
    return [message for message, _ in pairs], [label for _, label in pairs]


if len(sys.argv) not in (2, 3):
    sys.exit(__doc__)
glove = sys.argv[2] if len(sys.argv) == 3 else None
classifiers = {
    "lstm, GloVe" if glove else "lstm, no GloVe": create("lstm", glove=glove),
    "default": NaiveBayesClassifier(),
}
train, train_labels = load_topics("train")
test, test_labels = load_topics("test")

print(f"{len(train):,} training and {len(test):,} test messages")
print(f"{'':16}{'accuracy':>9}{'errors':>8}")
print(f"{'published':16}{0.94:9.0%}")
for name, classifier in classifiers.items():
    metrics = measure(test_labels, classifier.fit(train, train_labels).predict(test))
    print(f"{name:16}{metrics.accuracy:9.2%}{metrics.errors:8}")
