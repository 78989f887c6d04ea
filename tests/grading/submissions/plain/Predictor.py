"""A correct solution such as a student might write, on the standard library alone."""

import email
import re
from collections import Counter
from math import log
from pathlib import Path

M = 0.001


def extract_words(text):
    text = re.sub(r"(?is)<(style|script).*?</\1>", " ", text)
    text = re.sub(r"<[^>]*>", " ", text)
    text = re.sub(r"https?://\S+", " ", text)
    return re.findall(r"[a-z]{3,}", text.lower())


def read_fields(filename):
    message = email.message_from_bytes(Path(filename).read_bytes())
    parts = [part for part in message.walk() if part.get_content_maintype() == "text"]
    body = b" ".join(part.get_payload(decode=True) for part in parts).decode("latin-1")
    recipients = re.findall(r"[\w.+-]+@[\w.-]+", str(message["To"]).lower())
    return {
        "body": extract_words(body),
        "subject": extract_words(str(message["Subject"])),
        "to": recipients,
    }


class Classifier:
    def __init__(self):
        self.counts = {"spam": Counter(), "ham": Counter()}
        self.messages = Counter()
        self.vocabulary = set()

    def learn(self, tokens, label):
        self.counts[label].update(tokens)
        self.messages[label] += 1
        self.vocabulary.update(tokens)

    def compute_score(self, tokens, label):
        counts = self.counts[label]
        denominator = counts.total() + M * (len(self.vocabulary) + 1)
        prior = self.messages[label] / self.messages.total()
        likelihoods = [(counts[token] + M) / denominator for token in tokens]
        return log(prior) + sum(map(log, likelihoods))

    def is_spam(self, tokens):
        return self.compute_score(tokens, "spam") > self.compute_score(tokens, "ham")


class Predictor:
    def __init__(self, spam_directory, ham_directory):
        self.voters = {field: Classifier() for field in ("body", "subject", "to")}
        for label, directory in (("spam", spam_directory), ("ham", ham_directory)):
            for path in Path(directory).iterdir():
                for field, tokens in read_fields(path).items():
                    self.voters[field].learn(tokens, label)

    def predict(self, filename):
        votes = [
            self.voters[field].is_spam(tokens) for field, tokens in read_fields(filename).items()
        ]
        return sum(votes) >= 2
