"""A naive Bayes spam filter. handout.md specifies each function. Keep their names."""


def read_tokens(path):
    """Return the lower-case words of the body of the message in the file."""
    raise NotImplementedError("write read_tokens")


def estimate_log_likelihoods(counts, vocabulary, m):
    """Map each token of `vocabulary` to log((count + m) / (total + m * |V|))."""
    raise NotImplementedError("write estimate_log_likelihoods")


class NaiveBayes:
    def __init__(self, m=1):
        self.m = m

    def fit(self, hams, spams):
        """Learn from two lists of token lists, and return self."""
        raise NotImplementedError("write NaiveBayes.fit")

    def compute_spam_probability(self, tokens):
        """Return P(spam | tokens)."""
        raise NotImplementedError("write NaiveBayes.compute_spam_probability")

    def predict(self, tokens):
        """Return "spam" or "ham"."""
        raise NotImplementedError("write NaiveBayes.predict")

    def rank_tokens(self, count):
        """Return the `count` tokens that favour spam the most."""
        raise NotImplementedError("write NaiveBayes.rank_tokens")
