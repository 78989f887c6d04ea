"""The command that filters an account in place: sync."""

import os
import signal
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

import click
lazy from tqdm import tqdm

from naivebayes.cli import options
from naivebayes.cli.output import describe_contents, print_note
from naivebayes.formatting import escape_unprintable
lazy from naivebayes.filtering.session import open_account, open_model
lazy from naivebayes.filtering.sync import MIN_COUNTS_TO_MOVE, SyncRun

# Without a terminal, a line of progress is printed after every this many messages.
PROGRESS_INTERVAL: Final = 1000


@click.command()
@click.argument("mailbox")
@click.option("--dry-run", is_flag=True, help="Show what would be moved, and change nothing.")
@click.option("--junk", metavar="NAME", multiple=True, help="A mailbox of spam. Repeatable.")
@click.option("--exclude", metavar="NAME", multiple=True, help="A mailbox to ignore. Repeatable.")
@click.option("--unsure", metavar="NAME", help="Move probable spam that is not sure here.")
@click.option(
    "--password-command",
    metavar="COMMAND",
    help="A shell command that prints the password. Default: $NAIVEBAYES_IMAP_PASSWORD.",
)
@click.option("--oauth2", is_flag=True, help="The password is an OAuth2 access token.")
@click.option(
    "--timeout",
    type=click.FloatRange(min=0, max=86400, min_open=True),
    metavar="SECONDS",
    default=60,
    show_default=True,
    help="How long to wait for the server.",
)
@options.model
@options.cost
@options.workers
def sync(
    mailbox: str,
    dry_run: bool,
    junk: tuple[str, ...],
    exclude: tuple[str, ...],
    unsure: str | None,
    password_command: str | None,
    oauth2: bool,
    timeout: float,
    path: str,
    cost: float,
    workers: int,
) -> None:
    """Learn from how mail is filed, then move new spam from the inbox to Junk.

    MAILBOX is a Maildir, imaps://USER@HOST[:PORT], or imap://USER@HOST[:PORT] for STARTTLS.
    """
    verb = "would move" if dry_run else "moved"

    def print_progress(name: str, count: int, total_count: int) -> None:
        bar.update()
        if bar.disable and count % PROGRESS_INTERVAL == 0:
            print_note(f"fetched {count:,} of {total_count:,} messages from {name}")

    tqdm.monitor_interval = 0  # no thread of its own, since workers may be forked
    with (
        _report_termination(),
        open_model(path, false_positive_cost=cost, dry_run=dry_run) as predictor,
        open_account(mailbox, password_command, oauth2=oauth2, timeout=timeout) as account,
        tqdm(unit=" messages", leave=False, disable=not sys.stderr.isatty()) as bar,
    ):
        run = SyncRun(predictor, account, junk, exclude, unsure, print_progress)
        moved_counts = Counter([] if dry_run else [run.resume_move()])
        run.learn_mailboxes(workers)
        bar.close()
        for move in run.find_moves():
            if dry_run or run.apply_move(move):
                key, _, probability, message = move
                cells = verb, f"{probability:.4f}", key, message.sender, message.subject
                click.echo("\t".join(map(escape_unprintable, cells)))
                moved_counts[move.destination] += 1

    if dry_run or run.evidence.is_first_run:
        for name, marks in reversed(run.marks.items()):
            role = "mostly spam" if name in run.evidence.spam_mailboxes else run.roles[name]
            click.echo(escape_unprintable(f"{len(marks):7,} in {name} ({role})"))
    for name, count in run.fetched_counts.items():
        click.echo(escape_unprintable(f"{count:7,} fetched from {name}"))
    moves = ", ".join(
        f"{moved_counts[name]} {'to move' if dry_run else 'moved'} to {escape_unprintable(name)}"
        for name in filter(None, [run.junk, unsure])
    )
    contents = "Nothing was changed." if dry_run else describe_contents(path, predictor)
    click.echo(
        f"{run.learned_count} learned, {run.relabelled_count} relabelled, "
        f"{run.deferred_count} deferred, {moves}. {contents}"
    )
    if not run.can_filter():
        minimum = " and ".join(f"{count} {label}" for label, count in MIN_COUNTS_TO_MOVE.items())
        print_note(f"No mail is moved until the model has {minimum}.")


@contextmanager
def _report_termination() -> Iterator[None]:
    """Turn SIGTERM into an error message. A forked worker inherits the handler, and just exits."""
    main_pid = os.getpid()

    def handle_signal(*_: object) -> None:
        if os.getpid() != main_pid:
            os._exit(1)
        raise click.ClickException("sync was terminated: the next run will continue")

    original_handler = signal.signal(signal.SIGTERM, handle_signal)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, original_handler)
