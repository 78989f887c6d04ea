"""Time a first `sync` of 10,000 messages and a run with nothing new, over Maildir and IMAP.

    python benchmarks/sync.py CORPUS [--attachment-kb N]

The corpus is repeated as needed, with a new Message-ID for each copy. It needs Dovecot and Linux.
"""

import os
import subprocess
import sys
import time
from itertools import cycle, islice
from pathlib import Path

import click

from naivebayes.formatting import format_table
from naivebayes.mail import read_corpus

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from mail_server import PASSWORD, MaildirAccount, run_dovecot, transfer_ownership

MESSAGE_COUNT = 10_000


def add_attachment(content, size_kb):
    """Wrap the message and a base64 attachment in one multipart message."""
    return (
        b'Content-Type: multipart/mixed; boundary="=outer"\n\n--=outer\n%b\n--=outer\n'
        b"Content-Type: application/pdf\nContent-Transfer-Encoding: base64\n\n%b--=outer--\n"
    ) % (content, (b"A" * 76 + b"\n") * (13 * size_kb))


def measure_sync(location, model):
    """Wall-clock seconds, CPU seconds and peak megabytes of one process."""
    command = [sys.executable, "-m", "naivebayes", "sync", location, "-m", model, "--workers", "1"]
    environment = os.environ | {"NAIVEBAYES_IMAP_PASSWORD": PASSWORD}
    start = time.perf_counter()
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise click.ClickException(f"sync failed with wait status {status}")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


@click.command(help=__doc__)
@click.argument("corpus")
@click.option("--attachment-kb", default=0, help="Add an attachment of this size to each message.")
def main(corpus, attachment_kb):
    rows = [["account", "run", "seconds", "CPU seconds", "peak MB"]]
    with run_dovecot() as server:
        account = server.add_account()
        account.client.logout()
        maildir = MaildirAccount(account.maildir)
        for index, (entry, label) in enumerate(islice(cycle(read_corpus(corpus)), MESSAGE_COUNT)):
            content = entry.content.split(b"\n", entry.content.startswith(b"From "))[-1]
            content = b"Message-ID: <%d@example.org>\n" % index + add_attachment(
                content, attachment_kb
            )
            maildir.add("Junk" if label == "spam" else "INBOX", content, "S")
        transfer_ownership(account.maildir)
        for name, location in ("Maildir", maildir.location), ("IMAP", account.location):
            for run in "first", "nothing new":
                figures = measure_sync(location, server.root / f"{name}.model")
                rows.append([name, run, *(f"{figure:.1f}" for figure in figures)])
    print(format_table(rows, 2))


if __name__ == "__main__":
    main()
