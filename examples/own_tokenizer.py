"""Plug in your own tokenizer, and see whether it helps.

python examples/own_tokenizer.py TRAIN_SPAM TRAIN_HAM TEST_SPAM TEST_HAM
"""

import sys

from naivebayes import CLASSIC, Majority, Message, Predictor, Recipe, Voter


def split_keeping_case(message: Message) -> list[str]:
    """Perhaps "FREE!" says more than "free" does."""
    return message.body.split()


if len(sys.argv) != 5:
    sys.exit(__doc__)
train_spam, train_ham, test_spam, test_ham = sys.argv[1:]

_, subject, recipients = CLASSIC.voters
custom_recipe = Recipe(
    "keep-case", (Voter("body", split_keeping_case), subject, recipients), rule=Majority()
)

for recipe in CLASSIC, custom_recipe:
    predictor = Predictor(train_spam, train_ham, recipe=recipe)
    false_negatives = sum(verdict.label != "spam" for verdict in predictor.classify_many(test_spam))
    false_positives = sum(verdict.label != "ham" for verdict in predictor.classify_many(test_ham))
    print(f"{recipe.name}: {false_negatives} spam missed, {false_positives} ham lost")
