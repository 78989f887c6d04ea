"""What commands print beside their results: progress, and the library's log on stderr."""

import logging
import sys
from collections import Counter
from collections.abc import Iterable
from typing import Final, Self

import click
lazy from tqdm import tqdm

from naivebayes.formatting import escape_unprintable
from naivebayes.mail.entry import logger
from naivebayes.predictor import Predictor

MAX_WARNINGS_PRINTED: Final = 10


class LogPrinter(logging.Handler):
    """Prints what the library logs, and ends the run with a count of what was skipped."""

    def __enter__(self) -> Self:
        self.skipped: Counter[str] = Counter()
        self.warning_count = 0
        self.original_level = logger.level
        logger.setLevel(logging.INFO)
        logger.addHandler(self)
        return self

    def emit(self, record: logging.LogRecord) -> None:
        if reason := getattr(record, "skipped", None):
            self.skipped[reason] += 1
            self.warning_count += record.levelno >= logging.WARNING
            if record.levelno < logging.WARNING or self.warning_count > MAX_WARNINGS_PRINTED:
                return
        print_note(record.getMessage())

    def __exit__(self, *_: object) -> None:
        logger.removeHandler(self)
        logger.setLevel(self.original_level)
        if self.skipped:
            reasons = "; ".join(f"{count} {reason}" for reason, count in self.skipped.most_common())
            print_note(f"skipped {self.skipped.total()} in all: {reasons}")


def print_note(text: str) -> None:
    click.echo(escape_unprintable(text), err=True)


def show_progress[Item](items: Iterable[Item], unit: str = "messages") -> Iterable[Item]:
    if not sys.stderr.isatty():
        return items
    tqdm.monitor_interval = 0  # no thread of its own, since workers may be forked
    return iter(tqdm(items, unit=f" {unit}", leave=False))


def describe_contents(path: str, predictor: Predictor) -> str:
    messages = sorted(predictor.model.messages.items())
    counts = ", ".join(f"{count:,} {label}" for label, count in messages)
    return escape_unprintable(f"{path} holds {counts or 'nothing'}.")
