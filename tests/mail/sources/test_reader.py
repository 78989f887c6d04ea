import gzip
import io
import mailbox
import os
import plistlib
import random
import sys
import tracemalloc
import zipfile
from compression import zstd
from dataclasses import replace

import pytest
from builders import ENVELOPE, get_subjects, make_mail, make_mbox, make_tar, make_zip
from hypothesis import given
from hypothesis import strategies as st

from naivebayes.errors import SourceError, UsageError
from naivebayes.formatting import escape_unprintable
from naivebayes.mail import as_message, parse_message, read_path_list, read_source
from naivebayes.mail.sources import archives, files, mailboxes

MAIL = {
    "1": make_mail("one", "From here on\n>From there\n\nFrom me"),
    "2": make_mail("two", "<p>Köln</p>", "Content-Type: text/html; charset=utf-8\n"),
    "3": b"No header at all\n",
    "4": b"Subject: four\nno blank line",
}


def remove_headers(messages):
    return [replace(message, headers={}) for message in messages]


def make_emlx(raw, flags=1):
    properties = plistlib.dumps({"date-received": 1700000000, "flags": flags})
    return b"%-10d\n%b%b" % (len(raw), raw, properties)


@pytest.fixture
def python_mbox(tmp_path):
    box = mailbox.mbox(tmp_path / "written")
    for raw in MAIL.values():
        box.add(raw)
    box.close()
    return (tmp_path / "written").read_bytes()


CONTAINERS = {
    "directory": lambda box: {f"a/b/{name}": raw for name, raw in MAIL.items()},
    "mbox": lambda box: {"Inbox": box},
    "mbox with CRLF": lambda box: {"Inbox": box.replace(b"\n", b"\r\n")},
    "mbox with CR": lambda box: {"Inbox": box.replace(b"\n", b"\r")},
    "mbox with a byte-order mark": lambda box: {"Inbox": b"\xef\xbb\xbf" + box},
    "mbox in UTF-16": lambda box: {"Inbox": box.decode().encode("utf-16")},
    "gzipped mbox, misnamed": lambda box: {"a.eml": gzip.compress(box)},
    "maildir": lambda box: {f"cur/170000000{name}.host": raw for name, raw in MAIL.items()},
    "mbox in zstd": lambda box: {"Inbox": zstd.compress(box)},
    "maildir in zstd": lambda box: {
        f"cur/170000000{name}.host:2,S": zstd.compress(raw) for name, raw in MAIL.items()
    },
    "emlx": lambda box: {f"{name}.partial.emlx": make_emlx(raw) for name, raw in MAIL.items()},
    "emlx with CRLF": lambda box: {
        n: make_emlx(raw).replace(b"\n", b"\r\n") for n, raw in MAIL.items()
    },
    "zip": lambda box: {"a": make_zip(dict(reversed(MAIL.items())))},
    **{
        f"tar {method}": lambda box, method=method: {"a": make_tar(MAIL, method)}
        for method in ("", "gz", "bz2", "xz", "zst")
    },
    "tar compressed twice": lambda box: {"a": gzip.compress(make_tar(MAIL, "bz2"))},
    "nested archives": lambda box: {"a": make_tar({"b": make_zip({"c": gzip.compress(box)})})},
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_the_same_mail(container, python_mbox, tree, skipped):
    entries = list(read_source(tree(CONTAINERS[container](python_mbox))))
    assert remove_headers(as_message(e.content) for e in entries) == remove_headers(
        map(parse_message, MAIL.values())
    )
    assert len({entry.source for entry in entries}) == len(MAIL)
    assert skipped() == []


@pytest.mark.parametrize("compress", [bytes, gzip.compress, lambda box: make_zip({"a": box})])
def test_stdin(compress, monkeypatch):
    monkeypatch.setattr(
        sys,
        "stdin",
        io.TextIOWrapper(io.BytesIO(compress(make_mbox(make_mail("a"), make_mail("b"))))),
    )
    assert get_subjects(read_source("-")) == ["a", "b"]


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="no /dev/fd")  # noqa: PTH112
def test_an_archive_through_a_named_pipe():
    reader, writer = os.pipe()
    os.write(writer, gzip.compress(make_mail("a")))
    os.close(writer)
    assert get_subjects(read_source(f"/dev/fd/{reader}")) == ["a"]
    os.close(reader)


def test_sources_name_each_message(tree):
    root = tree(
        {
            "a": make_mbox(make_mail(1), make_mail(2)),
            "b": make_mbox(make_mail(3)),
            "c.zip": make_zip({"d/e": b""}),
        }
    )
    expected = [f"{root / 'a'}#1", f"{root / 'a'}#2", str(root / "b"), f"{root / 'c.zip'}/d/e"]
    assert [entry.source for entry in read_source(root)] == expected


@pytest.mark.parametrize(
    "line",
    [
        "From here on, we walk.",
        "From Bo\nNote: he is late",
        "From \nNote: he is late",
        "From \nhttp://a.example\nhttp://b.example",
        "From 9:00 until late in 2026\nAgenda: none",
        "From bo@example.org Mon Jan  5 09:00:00 2026\nwas its first line",
    ],
)
def test_an_unescaped_from_line_does_not_split(line, tree):
    entries = list(
        read_source(tree({"box": make_mbox(make_mail("a", f"x\n\n{line}"), make_mail("b"))}))
    )
    assert get_subjects(entries) == ["a", "b"]
    assert as_message(entries[0].content).body.endswith(line)


@pytest.mark.parametrize(
    "envelope",
    [
        b"From \r\n",
        b"From - Mon Jan 05 09:00:00 2026\n",
        b"From 1790000000000000000@xxx Mon Jan 05 09:00:00 +0000 2026\r\n",
        b"From bo at example.org  Mon Jan  5 09:00:00 2026\n",
        b"From bo@example.org Mon, 5 Jan 2026 09:00:00 +0100\n",
    ],
)
def test_envelopes(envelope, tree):
    box = envelope + make_mail("a") + envelope + make_mail("b")
    assert get_subjects(read_source(tree({"box": box}))) == ["a", "b"]


@given(st.lists(st.integers(-2200, 60) | st.integers(-files.CHUNK_SIZE, 9), min_size=1, max_size=4))
def test_mbox_splitting_is_independent_of_chunk_boundaries(offsets):
    messages = [make_mail("a", "x" * (files.CHUNK_SIZE + offset)) for offset in offsets]
    stream = io.BytesIO(make_mbox(*messages))
    entries = mailboxes.read_messages(
        files.File("box", "", "", io.BytesIO), stream, stream.read(files.CHUNK_SIZE)
    )
    assert [entry.content for entry in entries] == [raw + b"\n" for raw in messages]


def test_an_mbox_is_never_held_whole(tree):
    root = tree({"box": make_mbox(make_mail("a", "x" * 10_000)) * 2000})
    tracemalloc.start()
    count = sum(1 for _ in read_source(root))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 2000
    assert peak < 2**20


METADATA_FILES = [
    *(".DS_Store", "__MACOSX/a/b", "cmds", "Subscriptions.msf", "Trash.msf", ".git/objects/a"),
    *("box/dovecot.index.log", "box/dovecot-uidlist", "box/tmp/1", "x/Attachments/1/a.txt"),
]


@pytest.mark.parametrize(
    "compress", [dict, lambda f: {"a": make_zip(f)}, lambda f: {"a": make_tar(f)}]
)
def test_metadata_is_not_mail(compress, tree, skipped):
    real = ["Subscriptions", "box/new/1", "tmp/1", "x/Messages/1"]
    contents = dict.fromkeys(METADATA_FILES, make_mail("no")) | {
        name: make_mail(name) for name in real
    }
    assert get_subjects(read_source(tree(compress(contents | {"Trash": b""})))) == real
    assert skipped() == ["metadata file"] * (len(METADATA_FILES) + 1)


def test_thunderbird_deleted_mail(tree, skipped):
    box = make_mbox(
        make_mail("a", "X-Mozilla-Status: 0008", "X-Mozilla-Status: 8001\n"),
        make_mail("b", extra="X-Mozilla-Status: 0009\n"),
        make_mail("c", extra="X-Mozilla-Status: 0001\nX-Mozilla-Status2: 00200000\n"),
    )
    assert get_subjects(read_source(tree({"Inbox": box}))) == ["a"]
    assert skipped() == ["marked as deleted"] * 2


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.jpg", b"\xff\xd8\xff\xe0", "not mail"),
        ("a.pst", b"!BDN\0", "Outlook"),
        ("a.docx", make_zip({"[Content_Types].xml": b"<x/>"}), "office document"),
        ("a.zip", make_zip(MAIL)[:-30], "damaged archive"),
        ("a.gz", gzip.compress(make_mail("a"))[:-9], "damaged archive"),
    ],
)
def test_a_bad_file_is_skipped_in_a_directory_and_an_error_alone(
    name, content, reason, tree, skipped
):
    root = tree({name: content, "b": make_mail("b")})
    assert get_subjects(read_source(root)) == ["b"]
    assert [reason in each for each in skipped()] == [True]
    with pytest.raises(SourceError, match=reason):
        list(read_source(root / name))


def test_binary_data_gets_a_verdict_only_when_named(tree, skipped):
    root = tree({"a": b"\1\0\2", "empty": b""})
    assert [entry.content for entry in read_source(root)] == [b""]
    assert skipped() == ["not mail"]
    assert as_message(root / "a").body == "\1\0\2"


def test_a_truncated_tar_gives_its_complete_members(tree, skipped):
    noise = random.Random(0).randbytes(100_000).hex()
    archive = make_tar({name: make_mail(name, noise) for name in "abc"})
    assert get_subjects(read_source(tree({"a": archive[:-50_000]}))) == ["a", "b"]
    assert set(skipped()) == {"damaged archive"}


def test_a_zip_method_without_bound_is_refused(tree, skipped):
    root = tree({"a": make_zip({"a": make_mail("a")}, zipfile.ZIP_BZIP2), "b": make_mail("b")})
    assert get_subjects(read_source(root)) == ["b"]
    assert skipped() == ["zipped by a method other than deflate"]


@pytest.mark.skipif(os.name == "nt", reason="needs links and named pipes")
def test_links_and_pipes_end(tree, skipped):
    root = tree({"ham/z/a": make_mail("a"), "spam/b": make_mail("b")}) / "ham"
    for name, target in {"up": "..", "self": "self", "gone": "nowhere", "alias": "z"}.items():
        (root / name).symlink_to(target)
    os.mkfifo(root / "pipe")
    assert [entry.source for entry in read_source(root)] == [str(root / "z" / "a")]
    assert len(skipped()) == 5


def test_reading_goes_on_after_a_message_that_is_too_large(tree, skipped, monkeypatch):
    monkeypatch.setattr(mailboxes, "MAX_MESSAGE_BYTES", 100_000)
    large = make_mail("large", "x" * 300_000)
    root = tree(
        {"1": large, "2": make_mbox(make_mail("a"), large, make_mail("b")), "3": ENVELOPE + large}
    )
    assert get_subjects(read_source(root)) == ["a", "b"]
    assert skipped() == [mailboxes.TOO_LARGE] * 3


@pytest.mark.parametrize(
    "compress", [make_zip, make_tar, lambda f: gzip.compress(make_mbox(*f.values()))]
)
def test_expansion_limit(compress, tree, skipped, monkeypatch):
    monkeypatch.setattr(archives, "BASE_EXPANSION_BYTES", 0)
    root = tree({"a": compress({"a": make_mail("a", "x" * 5_000_000)}), "b": make_mail("b")})
    assert get_subjects(read_source(root)) == ["b"]
    assert set(skipped()) == {"archive expands past the limit"}


def test_nesting_limit(tree):
    raw = make_mail("a")
    for _ in range(archives.MAX_ARCHIVE_DEPTH):
        raw = gzip.compress(raw)
    root = tree({"a": raw, "b": gzip.compress(raw)})
    assert get_subjects(read_source(root / "a")) == ["a"]
    with pytest.raises(SourceError, match="nested past the limit"):
        list(read_source(root / "b"))


def test_missing_and_empty_sources(tree):
    root = tree({".DS_Store": b""})
    with pytest.raises(SourceError, match="no mail found"):
        list(read_source(root))
    with pytest.raises(SourceError, match="no file or directory"):
        read_source(root / "absent")


@pytest.mark.parametrize("envelope", [b"From \n", b"From \r\n", b"From ana@example.org\n"])
@pytest.mark.parametrize("field", ["Authentication-Results: mx;\n dkim=pass\n", "Thread-Topic:a\n"])
def test_an_undated_envelope_before_an_unknown_field(envelope, field, tree):
    box = b"".join(envelope + field.encode() + make_mail(subject) + b"\n" for subject in "abc")
    assert get_subjects(read_source(tree({"box": box}))) == ["a", "b", "c"]


def test_deleted_marks(tree, skipped):
    files = {
        "Inbox": make_mbox(
            make_mail("a", "X-Status: D", "X-Status: AF\n"),
            make_mail("deleted", extra="Status: RO\nX-Status: AD\n"),
            make_mail("deleted", extra="X-Evolution: 0000001a-0012\n"),
        ),
        "apple/1.emlx": make_emlx(make_mail("b"), flags=8590195713),
        "apple/2.emlx": make_emlx(make_mail("deleted"), flags=8590195715),
        "cur/1700000000.T:2,RS": make_mail("c"),
        "cur/1700000001.host,S=10:2,STa": make_mail("deleted"),
        "cur/1700000002.host!2,T": gzip.compress(make_mail("deleted")),
    }
    root = tree(files)
    assert get_subjects(read_source(root)) == ["a", "b", "c"]
    assert skipped() == ["marked as deleted"] * 5
    assert as_message(root / "apple" / "2.emlx").subject == "deleted"


ORIGINS = {
    "plain/new/a.eml": (make_mail("a"), None, "plain/new"),
    "plain/b.eml": (make_mbox(make_mail("a")), None, "plain"),
    "Maildir/.Junk/cur/1700000001.host:2,S": (make_mail("a"), 1700000001, "Maildir/.Junk"),
    "Maildir/cur/renamed": (make_mail("a"), 1600000000, "Maildir"),
    "Inbox.mbox/Data/Messages/1.emlx": (make_emlx(make_mail("a")), 1700000000, "Inbox.mbox"),
    "Junk": (make_mbox(make_mail("a")), 1767603600, "Junk"),
    "gmail.mbox": (
        b"From 1@x Mon Jan 05 10:00:00 +0100 2026\n" + make_mail("a"),
        1767603600,
        "gmail.mbox",
    ),
    "undated.mbox": (b"From \n" + make_mail("a"), None, "undated.mbox"),
}


@pytest.mark.parametrize("path", ORIGINS)
def test_delivery_time_and_mailbox(path, tree):
    content, expected_time, expected_mailbox = ORIGINS[path]
    root = tree({path: content})
    os.utime(root / path, (1600000000, 1600000000))
    [entry] = read_source(root)
    assert (entry.received_at, entry.mailbox) == (expected_time, str(root / expected_mailbox))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        *((name, True) for name in ("d/a.eml", "a.gz", "saved", "box#2", "a.zip/a", "a.csv#2")),
        *((name, False) for name in ("d", "box", "Junk", "one.mbox", "Work", "a.zip", "a.csv")),
    ],
)
def test_only_a_named_message_is_explicit(name, expected, tree):
    files = dict.fromkeys(
        ["saved", "Junk", "one.mbox", "Work", "Work.msf"], make_mbox(make_mail("a"))
    )
    files |= {
        "d/a.eml": make_mail("a"),
        "a.gz": gzip.compress(make_mail("a")),
        "box": make_mbox(make_mail(1), make_mail(2)),
    }
    root = tree(files | {"a.zip": make_zip({"a": make_mail("a")}), "a.csv": b"text\nhello\n"})
    assert {entry.is_explicit for entry in read_source(root / name)} == {expected}


@pytest.mark.parametrize("name", ["a\u3000b", "a\u200db", "a\tb", "a\x1b#1", "a\\n"])
def test_every_printed_name_is_a_source(name, tree):
    files = {name: make_mail("a"), f"{name}.mbox": make_mbox(make_mail("b"), make_mail("c"))}
    root = tree(files | {"z.zip": make_zip({name: make_mail("d")})})
    printed = [escape_unprintable(entry.source) for entry in read_source(root)]
    assert [as_message(source).subject for source in printed] == ["a", "b", "c", "d"]


def test_a_name_inside_standard_input(monkeypatch):
    monkeypatch.setattr(
        sys, "stdin", io.TextIOWrapper(io.BytesIO(make_mbox(make_mail("a"), make_mail("b"))))
    )
    assert as_message("-#2").subject == "b"


class ShortReads(io.RawIOBase):
    def __init__(self, content):
        self.content = io.BytesIO(content)

    def readable(self):
        return True

    def readinto(self, buffer):
        return self.content.readinto(memoryview(buffer)[:7])


@pytest.mark.parametrize("open_stream", [io.BytesIO, ShortReads])
@pytest.mark.parametrize("compress", [bytes, zstd.compress, lambda box: make_zip({"a": box})])
def test_an_open_binary_file(open_stream, compress):
    stream = open_stream(compress(make_mbox(make_mail("a"), make_mail("b"))))
    assert get_subjects(read_source(stream)) == ["a", "b"]
    assert not stream.closed
    assert as_message(open_stream(compress(make_mail("c")))).subject == "c"


def test_a_text_file_is_refused():
    with pytest.raises(UsageError, match='"rb"'):
        read_source(io.StringIO("hello"))


@pytest.mark.parametrize(
    "content",
    [b"a b\nc\xc3\xa9\n", b"a b\r\n\r\nc\xc3\xa9", b"a b\0c\xc3\xa9\0", "a b\ncé".encode("utf-16")],
)
def test_read_path_list(content, tree):
    assert read_path_list(tree({"list": content}) / "list") == ["a b", "cé"]


def test_mail_is_no_path_list():
    with pytest.raises(SourceError, match="is mail"):
        read_path_list(io.BytesIO(make_mail("a")))
