"""Lets the built-in checks train and call this assignment's classifier."""

from pathlib import Path


def train_classifier(submission, spam_directory, ham_directory):
    def read_messages(directory):
        return [submission.read_tokens(str(path)) for path in Path(directory).iterdir()]

    model = submission.NaiveBayes().fit(read_messages(ham_directory), read_messages(spam_directory))
    return model, submission.read_tokens


def is_spam(classifier, path):
    model, read_tokens = classifier
    return model.predict(read_tokens(path)) == "spam"
