"""A solution to the assignment in handout.md."""

import email
import re
from collections import Counter
from itertools import chain
from math import exp, log
from pathlib import Path


def read_tokens(path):
    message = email.message_from_bytes(Path(path).read_bytes())
    parts = [part for part in message.walk() if part.get_content_maintype() == "text"]
    body = b" ".join(part.get_payload(decode=True) for part in parts)
    return re.findall("[a-z]+", body.decode(errors="replace").lower())


def estimate_log_likelihoods(counts, vocabulary, m):
    denominator = sum(counts.values()) + m * len(vocabulary)
    return {token: log((counts.get(token, 0) + m) / denominator) for token in vocabulary}


class NaiveBayes:
    def __init__(self, m=1):
        self.m = m

    def fit(self, hams, spams):
        self.vocabulary = set(chain(*hams, *spams))
        self.log_priors, self.log_likelihoods = {}, {}
        for label, messages in ("ham", hams), ("spam", spams):
            counts = Counter(chain(*messages))
            self.log_priors[label] = log(len(messages) / (len(hams) + len(spams)))
            self.log_likelihoods[label] = estimate_log_likelihoods(counts, self.vocabulary, self.m)
        return self

    def compute_score(self, tokens, label):
        known = [token for token in tokens if token in self.vocabulary]
        return self.log_priors[label] + sum(self.log_likelihoods[label][token] for token in known)

    def compute_spam_probability(self, tokens):
        spam, ham = self.compute_score(tokens, "spam"), self.compute_score(tokens, "ham")
        largest = max(spam, ham)
        return exp(spam - largest) / (exp(spam - largest) + exp(ham - largest))

    def predict(self, tokens):
        return "spam" if self.compute_spam_probability(tokens) > 0.5 else "ham"

    def rank_tokens(self, count):
        spam, ham = self.log_likelihoods["spam"], self.log_likelihoods["ham"]
        return sorted(self.vocabulary, key=lambda token: (ham[token] - spam[token], token))[:count]
