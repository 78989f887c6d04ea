"""Count what `sync` moves in untidy Maildirs, beside a clean one.

    python benchmarks/accounts.py CORPUS [--seed N] [--minimum]

Each account starts with 800 read ham in the inbox and 200 spam in Junk. After its own history,
it receives 300 spam and 1,000 ham. With --minimum, the accounts are clean and small instead.
"""

import gzip
import itertools
import os
import random
import tempfile
import time
from collections import Counter
from compression import zstd
from pathlib import Path
from unittest.mock import patch

import click
from click.testing import CliRunner

from naivebayes.cli import main as naivebayes
from naivebayes.formatting import format_table
from naivebayes.mail import read_corpus

NEW_COUNTS = {"spam": 300, "ham": 1000}
MONTH_SECONDS = 30 * 24 * 3600
SMALL_ACCOUNTS = list(itertools.product([10, 30, 200], [100, 200, 400, 800]))


class Account:
    def __init__(self, root, messages):
        self.root, self.messages = root, {label: iter(each) for label, each in messages.items()}
        self.numbers, self.compress = itertools.count(), bytes

    def add(self, mailbox, label, count, flags="", age=0):
        directory = self.root / "Maildir" / mailbox / "cur"
        directory.mkdir(parents=True, exist_ok=True)
        files, received_at = [], int(time.time() - age)
        for content in itertools.islice(self.messages[label], count):
            files.append(directory / f"{received_at}.M{next(self.numbers)}.host:2,{flags}")
            files[-1].write_bytes(self.compress(content))
            os.utime(files[-1], (received_at, received_at))
        if len(files) < count:
            raise click.ClickException(f"the corpus has too little {label}")
        return files

    def run(self, *arguments):
        command = [*map(str, arguments), "-m", str(self.root / "model")]
        result = CliRunner().invoke(naivebayes, command, catch_exceptions=False)
        if result.exit_code:
            raise click.ClickException(result.output)

    def sync(self, *options):
        self.run("sync", self.root / "Maildir", "--workers", 1, *options)


def measure_account(messages, history, spam_count=200, ham_count=800):
    """The percentage of new spam that is moved, and the number of new ham."""
    with tempfile.TemporaryDirectory() as directory:
        account = Account(Path(directory), messages)
        if "compressed" in history:
            account.compress = lambda raw: (gzip if len(raw) % 2 else zstd).compress(raw)
        # They are drawn first, so that every account receives the same ones.
        new = {
            key: list(itertools.islice(account.messages[key], n)) for key, n in NEW_COUNTS.items()
        }
        account.add("", "ham", ham_count, "S", MONTH_SECONDS)
        account.add(".Junk", "spam", spam_count, "", MONTH_SECONDS)
        options = replay_history(account, history)
        account.messages = {label: iter(contents) for label, contents in new.items()}
        files = [account.add("", label, count) for label, count in NEW_COUNTS.items()]
        account.sync(*options)
        spam, ham = (sum(not file.exists() for file in each) for each in files)
        return f"{spam / NEW_COUNTS['spam']:.0%}", str(ham)


def replay_history(account, history):
    """Returns the options of the last run."""
    maildir = account.root / "Maildir"
    if history == "400 old, unread spam in the inbox":
        account.add("", "spam", 400, "", MONTH_SECONDS)
    if "Quarantine" in history:
        account.add(".Quarantine", "spam", 300, "", MONTH_SECONDS)
    if "train" in history:
        account.run("train", "--spam", maildir / ".Junk", "--ham", maildir, "--workers", 1)
    account.sync()
    if history == "150 new spam marked as read":
        account.add("", "spam", 150, "S")
        for _ in range(3):
            account.sync()
    if history == "pruned":
        account.run("prune", "--older-than", 0)
    if history == "Junk renamed":
        (maildir / ".Junk").rename(maildir / ".Old")
        account.add(".Junk", "spam", 0)
        account.sync()
    return ["--junk", "Quarantine"] if "--junk" in history else []


@click.command(help=__doc__)
@click.argument("corpus")
@click.option("--seed", default=0, help="Decides the order of the messages.")
@click.option("--minimum", is_flag=True, help="Measure small accounts, with no minimum size.")
def main(corpus, seed, minimum):
    examples = list(read_corpus(corpus))
    random.Random(seed).shuffle(examples)
    messages = {
        key: [each.content for each, label in examples if label == key] for key in NEW_COUNTS
    }
    rows = [["account", "spam moved", "ham moved"]]
    if minimum:
        with patch("naivebayes.filtering.sync.MIN_COUNTS_TO_MOVE", Counter()):
            for spam, ham in SMALL_ACCOUNTS:
                rows.append([f"{spam} spam, {ham} ham", *measure_account(messages, "", spam, ham)])
    else:
        for history in (
            "clean",
            "400 old, unread spam in the inbox",
            "300 spam in Quarantine",
            "300 spam in Quarantine, then --junk",
            "150 new spam marked as read",
            "pruned",
            "compressed",
            "compressed, after train",
            "Junk renamed",
        ):
            rows.append([history, *measure_account(messages, history)])
    print(format_table(rows))


if __name__ == "__main__":
    main()
