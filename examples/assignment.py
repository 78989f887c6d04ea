"""The classic assignment: train on two directories, then score on two others.

python examples/assignment.py TRAIN_SPAM TRAIN_HAM TEST_SPAM TEST_HAM
"""

import sys

from naivebayes import Predictor

if len(sys.argv) != 5:
    sys.exit(__doc__)
train_spam, train_ham, test_spam, test_ham = sys.argv[1:]

for recipe in "classic", "default":
    predictor = Predictor(train_spam, train_ham, recipe=recipe)
    for label, directory in ("ham", test_ham), ("spam", test_spam):
        is_correct = [verdict.label == label for verdict in predictor.classify_many(directory)]
        print(f"{recipe} {label}: {sum(is_correct)}/{len(is_correct)}")
