"""Exceptions. Each message is one line that names the cause and the fix."""

from collections.abc import Iterator
from contextlib import contextmanager


class NaiveBayesError(Exception):
    """The base class of every error that this package raises on purpose."""


class UsageError(NaiveBayesError, ValueError):
    """An argument is invalid, or the model has not learned enough to do what was asked."""


class SourceError(NaiveBayesError):
    """A message, source or corpus cannot be found or read."""


class EmptySourceError(SourceError):
    """A source exists but has no mail to read, as after Junk is emptied."""


class ModelError(NaiveBayesError):
    """A model file cannot be read or written."""


class MissingExtraError(NaiveBayesError, ImportError):
    """A feature needs a library that is not installed."""


@contextmanager
def require_extra(extra: str) -> Iterator[None]:
    """Turn a failed import inside the block into the command that installs `extra`."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f'{error.name} is not installed: in a clone of naivebayes, run pip install ".[{extra}]"'
        ) from error
