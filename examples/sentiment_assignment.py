"""A common sentiment assignment: compare three event models by cross-validation.

python examples/sentiment_assignment.py examples/reviews.csv

The reviews in that table are model-written. A directory with one subdirectory for each label works
as well.
"""

import sys

from naivebayes import Predictor, make_classic_recipe
from naivebayes.evaluation import compare
from naivebayes.tokenizer import words

if len(sys.argv) != 2:
    sys.exit(__doc__)
corpus = sys.argv[1]

recipes = [
    make_classic_recipe(
        name, m=1, voters=["body"], tokenizer=words, event_model=name, unknown="ignore"
    )
    for name in ("multinomial", "binary", "bernoulli")
]
print(compare(recipes, corpus))

model = Predictor.from_corpus(corpus, recipe=recipes[-1]).get_classifier("body")
ranking = model.rank_tokens(min(model.messages), measure="mutual_information")
print("highest information gain:", [word for word, _ in ranking[:5]])
print(model.compute_posteriors(words("A dull plot, and far too long")))
