"""Classify one message, and see why.

python examples/classify_one.py SPAM_DIRECTORY HAM_DIRECTORY MESSAGE
"""

import sys

from naivebayes import Predictor

if len(sys.argv) != 4:
    sys.exit(__doc__)
spam_directory, ham_directory, message = sys.argv[1:]

predictor = Predictor(spam_directory, ham_directory)
print("Is it spam?", predictor.predict(message), end="\n\n")
print(predictor.explain(message))
