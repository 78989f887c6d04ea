"""A common spam assignment: split at spaces, keep frequent words, and list the most indicative.

python examples/spam_assignment.py corpora/sample/train corpora/sample/test
"""

import sys

from naivebayes import Predictor, make_classic_recipe
from naivebayes.evaluation import evaluate

if len(sys.argv) != 3:
    sys.exit(__doc__)
train, test = sys.argv[1:]


def split_words(text: str) -> list[str]:
    return text.lower().split()


recipe = make_classic_recipe("homework", m=1, voters=["body"], tokenizer=split_words, min_count=5)
predictor = Predictor.from_corpus(train, recipe=recipe)
model = predictor.get_classifier("body")

print(f"vocabulary: {model.vocabulary_size} words")
print(f"accuracy: {evaluate(predictor, test).metrics.accuracy:.3f}")
for word, score in model.rank_tokens("spam", measure="log_ratio")[:5]:
    print(f"{score:.2f} {word!r}")
