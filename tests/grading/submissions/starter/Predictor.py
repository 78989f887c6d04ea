"""A naive Bayes spam filter. Keep the names of this file, the class and its two methods.

Try it with: python Predictor.py SPAM_DIRECTORY HAM_DIRECTORY MESSAGE_FILE
"""

import email
import sys
from email.utils import getaddresses
from pathlib import Path


def read_message(filename):
    """The subject, the recipients' addresses and the body, which may hold HTML and URLs."""
    message = email.message_from_bytes(Path(filename).read_bytes())
    headers = [str(value) for name in ("To", "Cc", "Bcc") for value in message.get_all(name, [])]
    recipients = [address.lower() for _, address in getaddresses(headers) if address]
    body = "\n".join(
        part.get_payload(decode=True).decode("utf-8", errors="replace")
        for part in message.walk()
        if part.get_content_maintype() == "text"
    )
    return str(message.get("Subject", "")), recipients, body


class Predictor:
    def __init__(self, spam_directory, ham_directory):
        """Learn from every file in the two directories; each file is one message.

        1. Turn the body and the subject into words, leaving out HTML and URLs.
        2. For each label, count the messages and how often each word occurs. Keep separate
           counts for the body, the subject and the recipients.
        3. Keep the counts on self: a pickled Predictor must work without the directories.
        """
        raise NotImplementedError("write Predictor.__init__")

    def predict(self, filename):
        """Return True if the message in the file is spam, and False if it is not.

        1. A label's score is log P(label) plus, for each word, log P(word | label).
        2. P(word | label) = (count + m) / (total + m * vocabulary size), with m = 1/1000.
           The vocabulary has one extra word, UNKNOWN, for all that training never saw.
        3. The body, the subject and the recipients each vote for the label that scores higher.
        """
        raise NotImplementedError("write Predictor.predict")


if __name__ == "__main__":
    spam_directory, ham_directory, filename = sys.argv[1:]
    print("spam" if Predictor(spam_directory, ham_directory).predict(filename) else "ham")
