import gzip
from compression import zstd

import pytest
from builders import make_mail

from naivebayes.errors import SourceError
from naivebayes.mail.sources import maildir

MAIL = make_mail("a")


@pytest.mark.parametrize("separator", ":;!\uf022")
def test_flags_follow_any_separator(separator):
    assert maildir.split_file_name(f"1.host,S=9{separator}2,RSab") == ("1.host,S=9", "RSab")


def test_deleted_and_hidden_files_are_not_listed(tree):
    root = tree(dict.fromkeys(["new/1", "cur/2:2,S", "cur/3:2,ST", "cur/.4", "tmp/5"], MAIL))
    expected = {"1": str(root / "new/1"), "2": str(root / "cur/2:2,S")}
    assert maildir.list_message_paths(root) == expected


def test_keywords(tree):
    root = tree({"dovecot-keywords": b"0 $Junk\n2 NonJunk\n"})
    assert maildir.read_keywords(root) == {"a": "$Junk", "c": "NonJunk"}
    assert maildir.read_keywords(root / "absent") == {}


@pytest.mark.parametrize("compress", [bytes, gzip.compress, zstd.compress])
def test_a_message_file_is_decompressed(compress, tree):
    assert maildir.read_message_file(str(tree({"1": compress(MAIL)}) / "1")) == MAIL


@pytest.mark.parametrize("name", ["absent", "truncated"])
def test_an_unreadable_message_file_raises(name, tree):
    root = tree({"truncated": gzip.compress(MAIL)[:-9]})
    with pytest.raises(SourceError, match=r"no file|damaged"):
        maildir.read_message_file(str(root / name))
