"""The three iterations of the original assignment, beside its published scores.

python examples/tokenizer_iterations.py TRAIN_SPAM TRAIN_HAM TEST_SPAM TEST_HAM

The published scores are for the assignment's own split, with 200 test messages of each label.
"""

import sys

from naivebayes import NaiveBayesError, Tokenizer, make_classic_recipe
from naivebayes.evaluation import compare
from naivebayes.mail import read_labelled

# With every step turned off, what remains is NLTK's word tokenizer.
NLTK_TOKENIZER = Tokenizer(
    strip_html=False,
    strip_urls=False,
    strip_punctuation=False,
    lowercase=False,
    min_length=1,
    max_length=None,
    stemmer=None,
)
# The "source" voter reads the whole file, header included.
RECIPES = [
    make_classic_recipe(
        "1. NLTK's tokenizer, whole file", tokenizer=NLTK_TOKENIZER, voters=["source"]
    ),
    make_classic_recipe("2. Stripping tokenizer, whole file", voters=["source"]),
    make_classic_recipe("3. Header removed, three voters"),
]
PUBLISHED_SCORES = ["none", "196/200 ham, 186/200 spam", "199/200 ham, 187/200 spam"]

if len(sys.argv) != 5:
    sys.exit(__doc__)
train_spam, train_ham, test_spam, test_ham = sys.argv[1:]

try:
    train = [*read_labelled(train_spam, "spam"), *read_labelled(train_ham, "ham")]
    test = [*read_labelled(test_spam, "spam"), *read_labelled(test_ham, "ham")]
    comparison = compare(RECIPES, train, test)
except NaiveBayesError as error:
    sys.exit(str(error))

print(f"{'iteration':37}{'ours':30}published")
for (name, evaluation), published in zip(comparison.items(), PUBLISHED_SCORES, strict=True):
    rows = evaluation.metrics.confusion.items()
    scores = ", ".join(f"{row[label]}/{sum(row.values())} {label}" for label, row in rows)
    print(f"{name:37}{scores:30}{published}")
