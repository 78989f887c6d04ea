"""A readable, accurate naive Bayes classifier for email. Start reading at bayes.py."""

from naivebayes.bayes import UNKNOWN, NaiveBayes
from naivebayes.errors import NaiveBayesError
from naivebayes.mail import Message, parse_message
from naivebayes.predictor import Predictor
from naivebayes.recipes import CLASSIC, Recipe, Voter, make_classic_recipe
from naivebayes.tokenizer import Tokenizer, tokenize
from naivebayes.voting import Majority, Verdict, Weighted
lazy from naivebayes.bernoulli import BernoulliNaiveBayes
lazy from naivebayes.explanation import Explanation
lazy from naivebayes.features import DEFAULT

__all__ = [
    "CLASSIC",
    "DEFAULT",
    "UNKNOWN",
    "BernoulliNaiveBayes",
    "Explanation",
    "Majority",
    "Message",
    "NaiveBayes",
    "NaiveBayesError",
    "Predictor",
    "Recipe",
    "Tokenizer",
    "Verdict",
    "Voter",
    "Weighted",
    "make_classic_recipe",
    "parse_message",
    "tokenize",
]
