import os
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from snapshots import get_counts, recount_records, take_snapshot

from naivebayes import Message, NaiveBayesError, Predictor
from naivebayes.mail import Entry

COMMAND = [sys.executable, "-m", "naivebayes"]
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions and signals")


def test_a_saved_model_loads_whole(sample, model):
    predictor = Predictor.from_corpus(sample / "train")
    predictor.learn(Message(body='"\\ é 💰 \udcff', recipients=["\x01'\0;--"]), "it's odd")
    predictor.save(model)
    assert take_snapshot(Predictor.load(model)) == take_snapshot(predictor)


MESSAGES = [Message(subject=f"s{n % 3}", body=f"w{n % 5} w{n % 7} u{n}") for n in range(36)]
operations = st.one_of(
    st.tuples(st.just("learn"), st.sampled_from(MESSAGES), st.sampled_from(["ham", "spam", "x"])),
    st.tuples(st.just("forget"), st.sampled_from(MESSAGES)),
    st.tuples(st.just("prune"), st.integers(1, 3)),
)


@settings(max_examples=20)
@given(st.lists(operations, max_size=8))
def test_a_file_a_loaded_copy_and_memory_change_alike_and_stay_the_sum_of_their_records(steps):
    expected = Predictor.from_corpus(zip(MESSAGES[:30], ["ham", "spam"] * 15, strict=True))
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "model")
        expected.save(path)
        loaded = Predictor.load(path)
        for method, *arguments in steps:
            for predictor in expected, loaded, Predictor.open(path):
                getattr(predictor, method)(*arguments)
            assert take_snapshot(Predictor.load(path)) == take_snapshot(expected)
            assert Predictor.open(path).summarize_model() == expected.summarize_model()
        assert take_snapshot(loaded) == take_snapshot(expected)
        assert get_counts(expected) == recount_records(expected)


def test_scoring_from_a_few_rows_equals_scoring_from_the_whole_model(trained, sample):
    whole = Predictor.from_corpus(sample / "train")
    for file in sample.glob("test/*/*"):
        assert Predictor.open(trained).explain(file) == whole.explain(file)


def test_an_open_predictor_sees_another_writers_change(cli, trained):
    predictor = Predictor.open(trained)
    predictor.model.get_scorer()  # caches every count
    cli("train", "--ham", "-", stdin=b"Subject: hi\n\nzebra")
    assert predictor.get_token_statistics("zebra")["body"].counts == {"ham": 1, "spam": 0}


def test_a_failed_transaction_leaves_neither_rows_nor_cached_counts(trained):
    predictor, before = Predictor.open(trained), take_snapshot(Predictor.load(trained))
    predictor.model.get_scorer()
    with pytest.raises(KeyboardInterrupt), predictor.model.transaction():
        predictor.learn(MESSAGES[0], "ham")
        raise KeyboardInterrupt
    assert take_snapshot(predictor) == before


def test_learning_one_message_keeps_the_weights(cli, trained):
    weights = Predictor.load(trained).summarize_model().weights
    cli("train", "--ham", "-", stdin=b"Subject: hi\n\nlunch")
    assert Predictor.load(trained).summarize_model().weights == weights


def test_filter_answers_from_the_last_commit_while_a_large_change_is_pending(trained):
    def run_filter():
        return subprocess.check_output([*COMMAND, "filter"], input=b"\nw1 lunch", timeout=60)

    before, writer = run_filter(), Predictor.open(trained)
    bodies = (" ".join(f"w{n}x{k}" for k in range(400)) + " w1 lunch" for n in range(300))
    with writer.model.transaction():  # far more pages than SQLite's cache holds
        writer.learn_many((Entry("", Message(body=body)), "spam") for body in bodies)
        assert run_filter() == before
    assert run_filter() != before


def test_prune_shrinks_the_file_even_if_it_empties_no_page(model):
    texts = [" ".join(f"w{n}x{k}" for n in (m, m + 1) for k in range(300)) for m in range(60)]
    Predictor.from_texts(texts, ["a", "b"] * 30).save(model)
    predictor = Predictor.open(model)
    predictor.prune()
    with closing(sqlite3.connect(model)) as db:
        size = model.stat().st_size
        db.execute("VACUUM")
    assert model.stat().st_size == size


def test_what_is_forgotten_leaves_the_file(cli, trained):
    secret = b"Subject: hi\n\nmy password is swordfishery"
    cli("train", "--ham", "-", stdin=secret)
    assert b"swordfishery" in trained.read_bytes()
    cli("forget", "-", stdin=secret)
    assert b"swordfishery" not in trained.read_bytes()


@posix
def test_a_new_model_is_private(trained):
    assert trained.stat().st_mode & 0o777 == 0o600


def make_sql_edit(statement):
    def corrupt(path):
        with closing(sqlite3.connect(path)) as db, db:
            db.execute(statement)

    return corrupt


@pytest.mark.parametrize(
    ("corrupt", "cause"),
    [
        (lambda path: path.write_text("my diary\n" * 99), "not a naivebayes model"),
        (lambda path: path.write_text("x"), "not a naivebayes model"),
        (make_sql_edit("PRAGMA application_id = 0"), "not a naivebayes model"),
        (make_sql_edit("PRAGMA user_version = 3"), "upgrade"),
        (lambda path: os.truncate(path, path.stat().st_size // 2), "damaged"),
        (lambda path: os.truncate(path, path.stat().st_size - 100), "damaged"),
        (make_sql_edit("DROP TABLE counts"), "damaged"),
        (make_sql_edit("DELETE FROM state"), "damaged"),
    ],
)
def test_a_file_that_is_no_sound_model_is_refused_and_left_alone(
    cli, trained, sample, corrupt, cause
):
    corrupt(trained)
    before = trained.read_bytes()
    with pytest.raises(NaiveBayesError, match=cause):
        Predictor.load(trained)
    for command in ["train", sample / "test"], ["prune"], ["classify", "--text", "free lunch"]:
        assert cause in cli(*command, code=1).stderr
    if cause != "damaged":
        with pytest.raises(NaiveBayesError, match=cause):
            Predictor().save(trained)
    assert trained.read_bytes() == before


@pytest.mark.parametrize(
    "statement", ["UPDATE counts SET count = -1", "UPDATE records SET tokens = x'00ff'"]
)
def test_invalid_rows_are_reported_when_they_are_read(cli, trained, statement):
    make_sql_edit(statement)(trained)
    assert "damaged" in cli("prune", code=1).stderr


def test_a_path_with_uri_syntax_opens(sample, tmp_path):
    path = tmp_path / "file:a%20b?mode=ro#c"
    Predictor.from_corpus(sample / "test").save(f"/{path}")  # two slashes, as in a UNC path
    assert Predictor.load(f"/{path}").model.messages == {"ham": 20, "spam": 20}


@posix
def test_running_out_of_space_changes_nothing(trained, sample):
    import resource

    before = take_snapshot(Predictor.load(trained))
    size_limit = trained.stat().st_size + 20_000
    done = subprocess.run(
        [*COMMAND, "train", sample / "test"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size_limit, size_limit)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "space" in done.stderr
    assert take_snapshot(Predictor.load(trained)) == before


@posix
def test_a_read_only_directory_can_be_read_but_not_changed(cli, sample):
    with tempfile.TemporaryDirectory() as directory:
        path, user = Path(directory, "model"), os.geteuid()
        cli("train", sample / "train", "-m", path)
        before = path.read_bytes()
        spam = Message(body="Guaranteed cash! Order now, for free!")
        Predictor.load(path).classify(spam)  # imports all that is needed while that is permitted
        path.chmod(0o666)
        path.parent.chmod(0o555)
        os.seteuid(user or 65534)  # root may write anywhere
        try:
            assert Predictor.open(path).predict(spam)
            predictor = Predictor.load(path)
            for target in path, path.with_name("new"):
                with pytest.raises(NaiveBayesError, match="directory"):
                    predictor.save(target)
        finally:
            os.seteuid(user)
        assert path.read_bytes() == before


@posix
@pytest.mark.slow
def test_fifty_kills_leave_the_old_model_or_the_new(trained, sample):
    command, journal = [*COMMAND, "train", sample / "test"], Path(f"{trained}-journal")
    old_bytes, old = trained.read_bytes(), take_snapshot(Predictor.load(trained))
    subprocess.run(command, check=True)
    new, random, mid_write = take_snapshot(Predictor.load(trained)), Random(0), 0
    for attempt in range(50):
        journal.unlink(missing_ok=True)
        trained.write_bytes(old_bytes)
        with subprocess.Popen(command) as process:
            # Most are aimed at the writing, which is a small part of the run.
            while attempt % 5 and not journal.exists() and process.poll() is None:
                time.sleep(0.0005)
            time.sleep(random.uniform(0, 0.05 if attempt % 5 else 0.3))
            process.kill()
        mid_write += journal.exists()
        assert take_snapshot(Predictor.load(trained)) in (old, new)
    assert mid_write


@pytest.mark.slow
def test_eight_writers_and_eight_readers_lose_nothing(trained):
    def run_writer(writer):
        for n in range(3):
            mail = f"Subject: note\n\nwriter{writer} note{n} shared".encode()
            subprocess.run([*COMMAND, "train", "--ham", "-"], input=mail, check=True)

    def run_reader(_):
        for _ in range(3):
            filtered = subprocess.check_output([*COMMAND, "filter"], input=b"Subject: hi\n\nlunch")
            assert filtered.startswith(b"X-Spam-Flag: ")

    before = Predictor.load(trained).model.get_classifiers()["body"].counts["ham"]["shared"]
    with ThreadPoolExecutor(16) as pool:
        for job in [pool.submit(task, n) for n in range(8) for task in (run_writer, run_reader)]:
            job.result()
    after = Predictor.load(trained).model
    assert after.messages["ham"] == 58 + 24
    assert after.get_classifiers()["body"].counts["ham"]["shared"] == before + 24


@pytest.mark.parametrize("error", [TypeError("a bug"), sqlite3.OperationalError("an odd failure")])
def test_only_corruption_is_reported_as_damage(trained, monkeypatch, error):
    def fail(*args, **kwargs):
        raise error

    monkeypatch.setattr("naivebayes.storage.files._connect_file", fail)
    with pytest.raises((TypeError, NaiveBayesError), match=str(error)) as caught:
        Predictor.load(trained)
    assert not {"damaged", "delete"} & set(str(caught.value).split())


@posix
def test_ctrl_c_ends_the_wait_for_the_lock(trained):
    script = (
        "import sys; from naivebayes import Predictor\n"
        "model = Predictor.open(sys.argv[1]).model; print(flush=True); model.set_state('key', 1)"
    )
    with (
        Predictor.open(trained).model.transaction(),
        subprocess.Popen([sys.executable, "-c", script, trained], stdout=subprocess.PIPE) as waiter,
    ):
        waiter.stdout.readline()
        time.sleep(0.5)
        waiter.send_signal(signal.SIGINT)
        try:
            assert waiter.wait(timeout=30) == -signal.SIGINT
        finally:
            waiter.kill()
