"""The command that filters an account in place: sync."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

import click
lazy from tqdm import tqdm

from naivebayes.cli import options
from naivebayes.cli.output import describe_contents, print_note
from naivebayes.formatting import escape_unprintable
lazy from naivebayes.filtering.session import open_account, open_model
lazy from naivebayes.filtering.sync import SyncRun
lazy from naivebayes.inspection import MIN_RECOMMENDED_MESSAGES

# Without a terminal, a line of progress is printed after every this many messages.
PROGRESS_INTERVAL: Final = 1000


@click.command()
@click.argument("mailbox")
@click.option("--dry-run", is_flag=True, help="Show what would be moved, and change nothing.")
@click.option("--junk", metavar="NAME", help="The mailbox for spam. Default: the account's Junk.")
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
    junk: str | None,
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

    def print_progress(fetched_count: int, total_count: int) -> None:
        bar.total = total_count
        bar.update()
        if bar.disable and fetched_count % PROGRESS_INTERVAL == 0:
            print_note(f"fetched {fetched_count:,} of {total_count:,} messages")

    tqdm.monitor_interval = 0  # no thread of its own, since workers may be forked
    with (
        _report_termination(),
        open_model(path, false_positive_cost=cost, dry_run=dry_run) as predictor,
        open_account(mailbox, password_command, oauth2=oauth2, timeout=timeout) as account,
        tqdm(unit=" messages", leave=False, disable=not sys.stderr.isatty()) as bar,
    ):
        run = SyncRun(predictor, account, junk, executor=workers, on_fetch=print_progress)
        run.resume_move(dry_run)
        report = run.learn_mailboxes()
        bar.close()
        moved_count = 0
        for move in report.moves if dry_run else run.move_spam(report.moves):
            cells = verb, f"{move.probability:.4f}", move.key, move.sender, move.subject
            click.echo("\t".join(map(escape_unprintable, cells)))
            moved_count += 1

    for name, count in report.fetched_counts.items():
        click.echo(escape_unprintable(f"{count:7,} fetched from {name}"))
    contents = "Nothing was changed." if dry_run else describe_contents(path, predictor)
    click.echo(
        f"{report.learned_count} learned, {report.relabelled_count} relabelled, "
        f"{report.deferred_count} deferred, {moved_count} {'to move' if dry_run else 'moved'} to "
        f"{escape_unprintable(run.junk)}. {contents}"
    )
    if not report.has_enough_mail:
        click.echo(
            f"No mail is moved until the model has {MIN_RECOMMENDED_MESSAGES} messages each "
            "of spam and ham."
        )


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


COMMANDS = (sync,)
