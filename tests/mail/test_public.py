import hashlib
import shutil
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from builders import get_labels_by_subject, make_mail, make_tar, make_zip

from naivebayes.errors import SourceError, UsageError
from naivebayes.mail import public, read_corpus, read_source

pytest.importorskip("pooch")


@pytest.fixture
def serve(tree, monkeypatch):
    """Call it to point a corpus at archives on a loopback server. No real URL remains."""
    root = tree({}, "served")
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=root))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    real = public.CORPORA
    monkeypatch.setattr(public, "CORPORA", {})
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def redirect(name, *archives):
        downloads = {}
        for number, content in enumerate(archives):
            (root / str(number)).write_bytes(content)
            sha256 = hashlib.sha256(content).hexdigest()
            downloads[f"http://127.0.0.1:{server.server_port}/{number}"] = sha256
        public.CORPORA[name] = replace(real[name], downloads=downloads)
        return root

    yield redirect
    server.shutdown()
    server.server_close()


HAM, SPAM = make_mail("h"), make_mail("s")
ARCHIVES = {
    "spamassassin": [
        make_tar({"easy_ham_2/1.a": HAM, "easy_ham_2/cmds": b"mv a b"}, "bz2"),
        make_tar({"spam_2/1.a": SPAM}, "bz2"),
    ],
    "enron": [make_tar({"enron1/ham/1": HAM, "enron1/spam/1": SPAM, "enron1/Summary.txt": b"2"})],
    "20news": [
        make_tar(
            {
                "20news-bydate-train/ham/1": HAM,
                "20news-bydate-train/spam/1": SPAM,
                "20news-bydate-test/ham/1": make_mail("test"),
            }
        )
    ],
    "sms": [make_zip({"SMSSpamCollection": b"subject\tlabel\nh\tham\ns\tspam\n", "readme": b"x"})],
}


@pytest.mark.parametrize("name", ["spamassassin", "enron", "20news"])
def test_a_corpus_is_laid_out_and_cached(name, serve, tmp_path):
    served = serve(name, *ARCHIVES[name])
    path = public.fetch(name, tmp_path / "cache")
    assert get_labels_by_subject(read_corpus(path)) == {"h": "ham", "s": "spam"}
    assert [child.name for child in (tmp_path / "cache").iterdir()] == [name]
    (served / "0").unlink()
    assert public.fetch(name, tmp_path / "cache") == path


def test_a_table_is_fetched(serve, tmp_path):
    serve("sms", *ARCHIVES["sms"])
    path = public.fetch("sms", tmp_path, progress=True)
    assert [label for _, label in read_corpus(path)] == ["ham", "spam"]


def test_spambase_is_extracted_without_splits(serve, tmp_path):
    serve("spambase", make_zip({"spambase.data": b"0,1\n", "spambase.names": b"x"}))
    assert public.fetch("spambase", tmp_path).read_bytes() == b"0,1\n"
    assert not (tmp_path / "spambase" / "train").exists()


def test_a_wrong_hash_leaves_nothing(serve, tmp_path):
    (serve("enron", *ARCHIVES["enron"]) / "0").write_bytes(make_tar({"enron1/ham/1": SPAM}))
    with pytest.raises(SourceError, match="not the published corpus"):
        public.fetch("enron", tmp_path / "cache")
    assert list((tmp_path / "cache").iterdir()) == []


def test_a_failed_fetch_resumes(serve, tmp_path):
    served = serve("spamassassin", *ARCHIVES["spamassassin"])
    (served / "1").rename(served / "away")
    with pytest.raises(SourceError, match="answered 404"):
        public.fetch("spamassassin", tmp_path)
    (served / "away").rename(served / "1")
    (served / "0").unlink()
    assert len(list(read_corpus(public.fetch("spamassassin", tmp_path)))) == 2


def test_a_member_cannot_lead_out_of_the_directory(serve, tmp_path):
    serve("20news", make_tar({"a-../../b": HAM, "a-train/ham/1": HAM}))
    with pytest.raises(SourceError, match="not the published corpus"):
        public.fetch("20news", tmp_path / "cache")
    assert list((tmp_path / "cache").iterdir()) == []


def test_invalid_name_and_directory(serve, tree):
    serve("sms", *ARCHIVES["sms"])
    with pytest.raises(UsageError, match="choose from sms"):
        public.fetch("mms")
    with pytest.raises(SourceError, match="not a fetched corpus"):
        public.fetch("sms", tree({"sms/mine": b""}))


def read_splits(directory):
    return {
        split: sorted((label, entry.content) for entry, label in read_corpus(directory / split))
        for split in ("train", "test")
    }


TEXTS = [("ham", f"Lunch at {n}?") for n in range(20)] + [("spam", f"Win {n}") for n in range(10)]
SPLIT_ARCHIVES = {
    "spamassassin": make_tar({f"{label}/{text}": text.encode() for label, text in TEXTS}),
    "enron": make_tar({f"enron1/{label}/{text}": text.encode() for label, text in TEXTS}),
    "sms": make_zip({"SMSSpamCollection": "\n".join(map("\t".join, TEXTS))}),
}


@pytest.mark.parametrize("name", SPLIT_ARCHIVES)
def test_splits_are_seeded_and_stratified(name, serve, tmp_path):
    served = serve(name, SPLIT_ARCHIVES[name])
    path = public.fetch(name, tmp_path)
    splits = read_splits(tmp_path / name)
    assert [label for label, _ in splits["test"]] == ["ham"] * 6 + ["spam"] * 3
    expected = sorted((label, text.encode()) for label, text in TEXTS)
    assert sorted(splits["train"] + splits["test"]) == expected
    assert len(list(read_corpus(path))) == len(list(read_source(path))) == len(TEXTS)

    (served / "0").unlink()  # a cached corpus without splits gets the same ones, offline
    for split in splits:
        shutil.rmtree(tmp_path / name / split)
    assert public.fetch(name, tmp_path) == path
    assert read_splits(tmp_path / name) == splits
