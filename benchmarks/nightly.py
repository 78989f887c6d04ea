"""Replay a mailbox night by night, and count the errors of `filter` under three habits of the user.

    python benchmarks/nightly.py CORPUS [--seed N] [--historical]

Each day, mail is delivered to a Maildir's inbox or Junk by the current model. Each night, `train`
runs. The next day, the user moves false positives to the inbox, and either moves the missed spam to
Junk or deletes it. A user who "corrects nothing" reads all mail, and leaves it where it is.
"""

import random
import tempfile
import time
from pathlib import Path

import click

from naivebayes import Predictor
from naivebayes.filtering.training import train_on_sources
from naivebayes.formatting import format_table
from naivebayes.mail import read_corpus

INITIAL_COUNT, DAY_COUNT, DAILY_COUNT = 400, 32, 100
DAY_SECONDS = 24 * 3600


def replay_nights(examples, root, habit, is_historical):
    """The numbers of missed spams and of false positives."""
    inbox, junk = root / "cur", root / ".Junk/cur"
    junk.mkdir(parents=True)
    inbox.mkdir()
    predictor = Predictor()
    missed, false_positives = [], []
    missed_count = false_positive_count = 0
    for day in range(DAY_COUNT + 1):
        if habit == "corrects nothing":
            missed, false_positives = [], []
        for file in false_positives:
            file.rename(inbox / file.name)
        for file in missed:
            file.rename(junk / file.name) if habit == "moves" else file.unlink()
        missed, false_positives = [], []
        stop = INITIAL_COUNT + day * DAILY_COUNT
        received_at = 10**9 + day * DAY_SECONDS if is_historical else int(time.time())
        for index, (entry, label) in list(enumerate(examples))[
            stop - DAILY_COUNT if day else 0 : stop
        ]:
            verdict = predictor.classify(entry.content) if day else None
            is_flagged = verdict.label == "spam" and not verdict.unsure if day else label == "spam"
            file = (junk if is_flagged else inbox) / f"{received_at}.M{index}.host:2,S"
            file.write_bytes(entry.content)
            if is_flagged != (label == "spam"):
                (false_positives if is_flagged else missed).append(file)
        missed_count += len(missed)
        false_positive_count += len(false_positives)
        train_on_sources(predictor, spam=[str(junk.parent)], ham=[str(root)])
    return missed_count, false_positive_count


@click.command(help=__doc__)
@click.argument("corpus")
@click.option("--seed", default=0, help="Decides the order of the messages.")
@click.option("--historical", is_flag=True, help="Date the messages years ago, a day apart.")
def main(corpus, seed, historical):
    examples = list(read_corpus(corpus))
    random.Random(seed).shuffle(examples)
    delivered = examples[INITIAL_COUNT : INITIAL_COUNT + DAY_COUNT * DAILY_COUNT]
    spam_count = sum(label == "spam" for _, label in delivered)
    rows = [["the user", "missed spam", "false positives", "spam caught"]]
    for habit in "moves", "deletes", "corrects nothing":
        with tempfile.TemporaryDirectory() as directory:
            counts = replay_nights(examples, Path(directory), habit, historical)
        rows.append([habit, *map(str, counts), f"{1 - counts[0] / spam_count:.0%}"])
    print(format_table(rows))


if __name__ == "__main__":
    main()
