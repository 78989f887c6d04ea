"""The errors of reading a file, and their descriptions. Imported only after an error."""

import lzma
import tarfile
import zipfile
import zlib
from compression.zstd import ZstdError

from naivebayes.errors import SourceError


def get_read_errors() -> tuple[type[Exception], ...]:
    """What reading a damaged file raises."""
    format_errors = lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, zlib.error, ZstdError
    return SourceError, OSError, EOFError, NotImplementedError, UnicodeError, *format_errors


def describe_read_error(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    return str(error) if isinstance(error, SourceError) else "damaged archive"


def make_read_error(source: str, error: Exception) -> SourceError:
    return SourceError(f"cannot read {source!r}: {describe_read_error(error)}")
