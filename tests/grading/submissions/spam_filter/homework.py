"""A correct solution with the SpamFilter interface: the body alone, and a vocabulary per label."""

import email
import math
import os
from collections import Counter


def load_tokens(path):
    with open(path, errors="replace") as file:  # noqa: PTH123
        parts = email.message_from_file(file).walk()
    return [
        word for part in parts if not part.is_multipart() for word in part.get_payload().split()
    ]


class SpamFilter:
    def __init__(self, spam_dir, ham_dir, smoothing):
        self.smoothing = smoothing
        self.models = []
        for directory in (spam_dir, ham_dir):
            paths = [entry.path for entry in os.scandir(directory)]
            counts = Counter(token for path in paths for token in load_tokens(path))
            self.models.append((len(paths), counts))

    def is_spam(self, email_path):
        tokens = load_tokens(email_path)
        message_total = sum(message_count for message_count, _ in self.models)
        scores = []
        for message_count, counts in self.models:
            denominator = counts.total() + self.smoothing * (len(counts) + 1)
            score = math.log(message_count / message_total)
            for token in tokens:
                score += math.log((counts[token] + self.smoothing) / denominator)
            scores.append(score)
        return scores[0] > scores[1]
