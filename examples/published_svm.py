"""TF-IDF and a linear SVM on Enron-Spam, beside the published result and naive Bayes.

python examples/published_svm.py CORPORA/enron
"""

import sys
from pathlib import Path

from naivebayes.baselines import create, load_corpus
from naivebayes.baselines.estimator import NaiveBayesClassifier
from naivebayes.evaluation.metrics import measure

if len(sys.argv) != 2:
    sys.exit(__doc__)
train, train_labels = load_corpus(Path(sys.argv[1], "train"))
test, test_labels = load_corpus(Path(sys.argv[1], "test"))
classifiers = {f"svm, {parts}": create("svm", parts=parts) for parts in ("both", "body", "subject")}

print(f"{len(train):,} training and {len(test):,} test messages")
print(f"{'':14}{'accuracy':>9}{'spam F1':>9}{'errors':>8}")
print(f"{'published':14}{0.9895:9.2%}{0.9897:9.2%}")
for name, classifier in {**classifiers, "default": NaiveBayesClassifier()}.items():
    metrics = measure(test_labels, classifier.fit(train, train_labels).predict(test))
    print(f"{name:14}{metrics.accuracy:9.2%}{metrics.per_label['spam'].f1:9.2%}{metrics.errors:8}")
