"""GloVe's text format: on each line, a word and then the numbers of its vector."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from math import isfinite
from os import PathLike
from pathlib import Path

from naivebayes.errors import SourceError

_FIX = "pass an unzipped GloVe text file such as glove.6B.100d.txt"


def read_glove(path: str | PathLike[str]) -> Iterator[tuple[str, list[float]]]:
    """Each word and its vector, lazily: the published files take up to 5 GB."""
    dimension = 0
    try:
        with Path(path).open("rb") as file:
            for line_number, line in enumerate(file, 1):
                # Split as bytes, since some words are Unicode spaces.
                fields = line.removeprefix(BOM_UTF8).split()
                # word2vec's files start with a header line of two integers.
                is_header = not dimension and len(fields) == 2 and fields[0].isdigit()
                if fields and not is_header:
                    dimension = dimension or len(fields) - 1
                    vector = _parse_vector(fields, dimension, f"{path}, line {line_number}")
                    # A few words, such as ". . .", have spaces inside.
                    yield b" ".join(fields[:-dimension]).decode(errors="replace"), vector
    except OSError as error:
        raise SourceError(f"cannot read {path}: {error.strerror}; {_FIX}") from error
    if not dimension:
        raise SourceError(f"{path} contains no vectors: {_FIX}")


def _parse_vector(fields: list[bytes], dimension: int, location: str) -> list[float]:
    try:
        vector = list(map(float, fields[1:][-dimension:]))
    except ValueError:
        vector = []
    if not vector or len(vector) != dimension or not all(map(isfinite, vector)):
        raise SourceError(f"{location} is not a word and a vector, separated by spaces: {_FIX}")
    return vector
