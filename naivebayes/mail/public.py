"""Public corpora: their URLs, their credits, and their layout on disk."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import IO, Final

lazy import pooch

from naivebayes.errors import SourceError, UsageError, require_extra
from naivebayes.mail.corpora.reader import read_corpus
from naivebayes.mail.sources.files import SPLITS_MARKER, File, read_remainder
from naivebayes.mail.sources.walker import list_source, walk_files

TEST_FRACTION: Final = 0.3
SPLIT_SEED: Final = 0

_CREDIT_FILE: Final = "README.txt"  # it also marks a directory as one that `fetch` created


@dataclass(frozen=True, slots=True)
class PublicCorpus:
    description: str
    credit: str
    downloads: dict[str, str]  # URL -> SHA-256
    member_pattern: str  # matches the path of each archive member to extract
    path_template: str  # that member's path in the corpus, in terms of the pattern's groups
    path: str = ""  # what to pass to `train`, if that is not the whole directory
    needs_splits: bool = True  # false if it is published with splits, or contains no text


_APACHE: Final = "https://spamassassin.apache.org/old/publiccorpus/"
_APACHE_HASHES: Final = {
    "20030228_easy_ham": "2b7b65904bcfcc31d2b5f51946f2d261370b257402cbbd62930b46ab83367438",
    "20030228_easy_ham_2": "b4bd3dc5ae5b40f38e99a0e41ad7d16b428b56e818e3a6ffa07330d62004dd38",
    "20030228_hard_ham": "ce2ce67880643dbde65ea7f85bffbfe4417349c4bd80b6b0de56262ae6b0a9c9",
    "20030228_spam": "c08debc32413804949a866be45ef78195cec2cbafd1da744ed76cdb860589743",
    "20050311_spam_2": "44280a0e28bf7645b2279e8e42659271ad82c6f40bf8d364dbda7f1df344a765",
}
_AUEB: Final = "https://www2.aueb.gr/users/ion/data/enron-spam/preprocessed/"
_AUEB_HASHES: Final = {
    "enron1": "3d6a1fcced6c30b1701a3fd04c6b912d7046208f6ef6f4fdcf022f64bdc6c32f",
    "enron2": "9b5bf5c4844eb4ecead52de8c676ff8761c2d7037fdc175851c88ef52c827315",
    "enron3": "9321ca1c195b45b6f0fb795963a8020ff317e7ebac2c102205272f0b91a1ac0b",
    "enron4": "61be71c59d7e9fdf99df63b814ddbeb18e0c9e8a69ce691d8e4e8127ed3588aa",
    "enron5": "d7b839c2a7071b6d52f1d76be8d05e66733d872614475fad7522740d7c60540d",
    "enron6": "283f70c45a7d819e0b988536fbb8e21cc17c17a22998403c2255d2c38cbfc5a0",
}
_UCI: Final = "https://archive.ics.uci.edu/static/public/"
_SMS_HASH: Final = "1587ea43e58e82b14ff1f5425c88e17f8496bfcdb67a583dbff9eefaf9963ce3"
_SPAMBASE_HASH: Final = "813ac1df8effac70463c09c9c4b11e8803eefcab54771af66150852bcdcd1636"
_20NEWS_HASH: Final = "8f1b2514ca22a5ade8fbb9cfa5727df95fa587f4c87b786e15c759fa66d95610"

CORPORA: Final = {
    "spamassassin": PublicCorpus(
        "6,046 raw messages, spam and ham, with all their headers",
        "The Apache SpamAssassin public corpus",
        {f"{_APACHE}{name}.tar.bz2": digest for name, digest in _APACHE_HASHES.items()},
        r"(?:.*/)?([^/]*(ham|spam)[^/]*)/([^/]+)",
        r"\2/\1.\3",
    ),
    "enron": PublicCorpus(
        "33,716 messages, spam and ham, cut to subject and body",
        "Enron-Spam, by Metsis, Androutsopoulos and Paliouras",
        {f"{_AUEB}{name}.tar.gz": digest for name, digest in _AUEB_HASHES.items()},
        r"([^/]+)/(ham|spam)/([^/]+)",
        r"\2/\1.\3",
    ),
    "20news": PublicCorpus(
        "18,846 posts under 20 labels, split by date into train/ and test/",
        "20 Newsgroups, collected by Lang and split by Rennie",
        {"https://ndownloader.figshare.com/files/5975967": _20NEWS_HASH},
        r"[^/]*-([^/]+/.+)",
        r"\1",
        "train",
        needs_splits=False,
    ),
    "sms": PublicCorpus(
        "5,574 text messages, spam and ham, in one table",
        "The SMS Spam Collection, by Almeida and Gómez Hidalgo",
        {_UCI + "228/sms+spam+collection.zip": _SMS_HASH},
        r"(?:.*/)?(SMSSpamCollection)",
        r"\1",
        "SMSSpamCollection",
    ),
    "spambase": PublicCorpus(
        "4,601 rows of 57 numbers and no text, for the mlp baseline only",
        "UCI Spambase, by Hopkins, Reeber, Forman and Suermondt",
        {_UCI + "94/spambase.zip": _SPAMBASE_HASH},
        r"(?:.*/)?(spambase\.data)",
        r"\1",
        "spambase.data",
        needs_splits=False,
    ),
}


def fetch(name: str, parent: str | os.PathLike[str] | None = None, progress: bool = False) -> Path:
    """Download a corpus into `parent`/`name`, once, and return the path to pass to `train`.

    `parent` defaults to the user's cache. A corpus of text also gets `train/` and `test/` splits.
    """
    if name not in CORPORA:
        raise UsageError(f"no public corpus is named {name!r}: choose from {', '.join(CORPORA)}")
    with require_extra("fetch"):
        pooch.get_logger().setLevel("WARNING")
    corpus = CORPORA[name]
    root = Path(pooch.os_cache("naivebayes") if parent is None else parent).expanduser()
    directory = root / name
    if directory.exists() and not (directory / _CREDIT_FILE).exists():
        raise SourceError(
            f"{str(directory)!r} exists and is not a fetched corpus: "
            "move it, or choose another directory"
        )
    try:
        if not directory.exists():
            _download_corpus(corpus, directory, progress)
        if corpus.needs_splits and not (directory / "train").exists():
            _write_splits(directory / corpus.path, directory)
    except OSError as error:  # every error of `requests` is one too
        cause = error.strerror or _describe_http_error(error)
        raise SourceError(
            f"cannot fetch {name} into {str(root)!r}: {cause}; check the network and the directory"
        ) from error
    return directory / corpus.path


def _download_corpus(corpus: PublicCorpus, directory: Path, progress: bool) -> None:
    """Create `directory` atomically. After a network error, a retry reuses finished downloads."""
    downloads = directory.with_name(f".{directory.name}-downloads")
    downloads.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(dir=downloads) as temporary_directory:
            staged = Path(temporary_directory, directory.name)
            for url, expected_hash in corpus.downloads.items():
                downloader = pooch.HTTPDownloader(progressbar=progress)
                archive = pooch.retrieve(url, expected_hash, path=downloads, downloader=downloader)
                _extract_archive(archive, corpus, staged)
            if not (staged / corpus.path).exists():
                raise ValueError("unexpected content")
            (staged / _CREDIT_FILE).write_text(corpus.credit + "\n", encoding="utf-8")
            staged.rename(directory)
    except (ValueError, SourceError) as error:
        shutil.rmtree(downloads)
        raise SourceError(
            f"the download of {directory.name} is not the published corpus: try again later"
        ) from error
    shutil.rmtree(downloads)


def _describe_http_error(error: OSError) -> str:
    response, request = getattr(error, "response", None), getattr(error, "request", None)
    if response is not None:
        return f"{response.url} answered {response.status_code}"
    return f"no response from {request.url}" if request is not None else "the connection closed"


def _extract_archive(archive: str, corpus: PublicCorpus, directory: Path) -> None:
    def read_member(file: File, stream: IO[bytes], head: bytes) -> Iterator[tuple[str, bytes]]:
        if match := re.fullmatch(corpus.member_pattern, file.relative_path):
            yield match.expand(corpus.path_template), read_remainder(stream, head)

    for path, content in walk_files(list_source(archive), read_member):
        output_path = directory / path
        if not output_path.resolve().is_relative_to(directory.resolve()):
            raise ValueError(f"member {path!r} is outside the directory")
        output_path.parent.mkdir(parents=True, exist_ok=True)
        output_path.write_bytes(content)


def _write_splits(corpus: Path, directory: Path) -> None:
    """Copy each label's messages into `directory`/train and `directory`/test, at random."""
    contents: dict[str, dict[str, bytes]] = {}  # by label, then by file name
    (directory / SPLITS_MARKER).touch()
    for entry, label in read_corpus(corpus):
        if isinstance(entry.content, bytes):
            name, content = Path(entry.source).name, Path(entry.source).read_bytes()
        else:  # a row of a table
            name = f"{entry.source.rpartition('#')[2]:0>4}.txt"
            content = entry.content.body.encode()
        contents.setdefault(label, {})[name] = content
    # Beside the corpus, so that an interrupted run leaves no partial split inside it.
    with tempfile.TemporaryDirectory(prefix=".", dir=directory.parent) as staged:
        for split in "train", "test":
            Path(staged, split).mkdir()
        for label, files in contents.items():
            # Sorting by a hash is a shuffle that every version of Python repeats exactly.
            names = sorted(files, key=lambda name: sha256(f"{SPLIT_SEED}/{name}".encode()).digest())
            test_count = round(TEST_FRACTION * len(names))
            for index, name in enumerate(names):
                path = Path(staged, "test" if index < test_count else "train", label, name)
                path.parent.mkdir(exist_ok=True)
                path.write_bytes(files[name])
        if not (directory / "test").exists():
            Path(staged, "test").rename(directory / "test")
        Path(staged, "train").rename(directory / "train")  # last, since `fetch` checks for it
