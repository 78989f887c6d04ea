import sqlite3
from contextlib import closing
from random import Random

import pytest

from naivebayes import Message, Predictor, features
from naivebayes.weighted.fitting import find_source


@pytest.mark.parametrize(
    ("message", "source"),
    [
        (Message(sender="ana@mail.example.org"), "example.org"),
        (
            Message(sender="ana@example.org", headers={"list-id": "Talk <t.example>"}),
            "list-id:t.example",
        ),
        (Message(headers={"x-mailer": "pine"}), ""),
        (Message(body="text"), ""),
    ],
)
def test_a_source_is_the_mailing_list_or_the_senders_domain(message, source):
    assert find_source(features.sender(message)) == source


def generate_mail(random, domain, is_spam):
    """Ham has its source's own words. Both labels have common words, and a few of their own."""
    prefixes = ["common"] * 6 + (["spam"] if is_spam else ["ham", domain, domain, domain])
    words = [f"{random.choice(prefixes)}{random.randrange(300)}" for _ in range(40)]
    return Message(sender=f"ana@{domain}.example", body=" ".join(words))


def test_fitting_by_source_makes_ham_from_a_new_source_less_spam_like(monkeypatch):
    random = Random(0)
    examples = [(generate_mail(random, f"friend{n % 4}", False), "ham") for n in range(200)]
    examples += [(generate_mail(random, f"seller{n}", True), "spam") for n in range(200)]
    new_ham = [generate_mail(random, f"new{n}", False) for n in range(50)]

    def sum_spam_probabilities():
        verdicts = Predictor.from_corpus(examples).classify_many(new_ham)
        return sum(verdict.probabilities["spam"] for verdict in verdicts)

    by_source = sum_spam_probabilities()
    monkeypatch.setattr("naivebayes.weighted.fitting.find_source", lambda tokens: "")
    assert by_source < sum_spam_probabilities() / 2


def test_weights_of_an_earlier_method_are_refitted_by_the_next_change(trained):
    predictor = Predictor.open(trained)
    weights = predictor.summarize_model().weights
    with closing(sqlite3.connect(trained)) as db, db:
        db.execute("DELETE FROM state WHERE key = 'fit_version'")
        db.execute("""UPDATE state SET value = '{"body": 1}' WHERE key = 'weights'""")
    predictor = Predictor.open(trained)
    assert predictor.summarize_model().weights == {"body": 1}
    predictor.learn_many([])
    assert predictor.summarize_model().weights == weights
