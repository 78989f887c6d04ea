"""Files that a release wrote must open in every later one. Never regenerate them.

The mail that they learned is model-written, from corpora/sample.
"""

import json
import pickle
import pickletools
import shutil
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
from snapshots import get_counts, recount_records

from naivebayes import CLASSIC, Message, NaiveBayesError, Predictor
from naivebayes.mail import read_labelled, read_source
from naivebayes.storage.learning import Changes

RELEASED = Path(__file__).parents[1] / "released"
MAIL = RELEASED / "0.1.0"
FORMAT_1_FILES = sorted(
    str(file.relative_to(RELEASED))
    for pattern in ("0.1.0*/*.model", "0.1.0*/*.pickle")
    for file in RELEASED.glob(pattern)
)


@pytest.fixture
def released(tmp_path):
    return shutil.copytree(RELEASED, tmp_path / "released")


def load_predictor(file):
    return Predictor.load(file) if file.suffix == ".model" else pickle.loads(file.read_bytes())


def read_own_mail():
    return [pair for x in ("ham", "spam") for pair in read_labelled(MAIL / f"{x}.mbox", x)]


def read_format_1_counts(file):
    """(voter, label, token) -> count, read without the package."""
    data = file.read_bytes()
    if file.suffix == ".pickle":
        operations = pickletools.genops(data)
        data = next(value for _, value, _ in operations if isinstance(value, bytes))
    with closing(sqlite3.connect(":memory:")) as db:
        db.deserialize(data)
        rows = db.execute(
            "SELECT voter, label, token, count FROM counts JOIN tallies ON tally = id"
        )
        return {(voter, label, token): count for voter, label, token, count in rows}


@pytest.mark.parametrize("name", FORMAT_1_FILES)
def test_it_opens_with_every_count_and_survives_saving(released, name, model):
    predictor = load_predictor(released / name)
    counts = {
        (voter, label, token): count
        for voter, classifier in predictor.model.get_classifiers().items()
        for label, token_counts in classifier.counts.items()
        for token, count in token_counts.items()
    }
    assert counts == read_format_1_counts(released / name)
    distinct = {k: v.distinct_tokens for k, v in predictor.summarize_model().labels.items()}
    assert distinct == Counter(label for _, label, _ in counts)
    predictor.save(model)
    assert get_counts(Predictor.load(model, predictor.model.recipe)) == get_counts(predictor)


@pytest.mark.parametrize(
    "name", ["default.model", "default.pickle", "classic.model", "classic.pickle"]
)
def test_it_gives_the_same_labels(released, name):
    file = released / "0.1.0" / name
    expected = json.loads(file.with_suffix(".json").read_text())
    # The release read every alternative of a message, so only the others can be compared.
    messages = [entry.content for entry in read_source(MAIL / "new.mbox")]
    expected = [x for x, raw in zip(expected, messages, strict=True) if b"alternative" not in raw]
    verdicts = list(
        load_predictor(file).classify_many(m for m in messages if b"alternative" not in m)
    )
    assert len(verdicts) >= 5
    assert len(verdicts) == len(expected)
    for verdict, original in zip(verdicts, expected, strict=True):
        assert verdict.label == original["label"] or original["unsure"]


@pytest.mark.parametrize("name", FORMAT_1_FILES)
def test_it_recognizes_its_mail_and_then_equals_the_sum_of_its_records(released, name):
    predictor, examples = load_predictor(released / name), read_own_mail()
    predictor.forget(Message(subject="Later", body="Learned after pruning"))
    counts = get_counts(predictor)
    assert predictor.learn_many(examples) == Changes(known=len(examples))
    assert get_counts(predictor) == counts == recount_records(predictor)


def test_new_mail_is_parsed_once_when_no_legacy_record_remains(released, monkeypatch):
    predictor = Predictor.open(released / "0.1.0/default.model")
    predictor.learn_many(read_own_mail())
    monkeypatch.delattr("naivebayes.storage.format1.parse_format1_message")
    assert predictor.learn_many(read_labelled(MAIL / "new.mbox", "spam")).new == 8


@pytest.mark.parametrize("name", FORMAT_1_FILES)
def test_it_forgets_its_mail_and_nothing_else(released, name):
    predictor = load_predictor(released / name)
    predictor.forget(Message(subject="Later", body="Learned after pruning"))
    others = list(read_labelled(MAIL / "new.mbox", "spam"))
    predictor.learn_many(others)
    assert all(predictor.forget(entry.content) for entry, _ in read_own_mail())
    expected = Predictor.from_corpus(others, recipe=predictor.model.recipe)
    assert get_counts(predictor) == get_counts(expected)


@pytest.mark.parametrize("suffix", [".model", ".pickle"])
@pytest.mark.parametrize("recipe", ["default", "classic", "variant"])
@pytest.mark.parametrize("version", ["0.2.0", "0.3.0"])
def test_format_2_gives_the_same_verdicts_and_forgets_its_mail(released, version, recipe, suffix):
    file = released / version / f"{recipe}{suffix}"
    predictor, expected = load_predictor(file), json.loads(file.with_suffix(".json").read_text())
    for verdict, original in zip(predictor.classify_many(MAIL / "new.mbox"), expected, strict=True):
        assert verdict.probability == pytest.approx(original.pop("probability"), abs=1e-9)
        assert (verdict.label, verdict.votes) == (original["label"], original["votes"])
    assert all(predictor.forget(entry.content) for entry, _ in read_own_mail())
    assert get_counts(predictor) == get_counts(Predictor(recipe=predictor.model.recipe))


def test_a_users_recipe_and_cost_are_unpickled(released):
    weighted = load_predictor(released / "0.1.0-custom/weighted.pickle")
    recipe = weighted.model.recipe
    assert (recipe.name, recipe.m, recipe.version, recipe.voters[-1].trust) == (
        "mine",
        0.01,
        3,
        0.3,
    )
    assert weighted.false_positive_cost == 2
    majority = load_predictor(released / "0.1.0-custom/majority.pickle")
    assert majority.model.recipe.voters == CLASSIC.voters[1:]
    retrained = Predictor.from_corpus(read_own_mail(), recipe=majority.model.recipe)
    assert get_counts(majority) == get_counts(retrained)
    assert weighted.predict(next(read_source(MAIL / "spam.mbox")).content)


def test_reading_leaves_the_file_alone_and_the_first_change_migrates_it(cli, released):
    file, mail = released / "0.1.0/default.model", next(read_source(MAIL / "new.mbox")).content
    original, filtered = file.read_bytes(), cli("filter", "-m", file, stdin=mail).stdout
    assert json.loads(cli("info", "--json", "-m", file).stdout)["format"] == 1
    cli("classify", MAIL / "new.mbox", "-m", file)
    probability = Predictor.load(file).classify(mail).probabilities["spam"]
    assert f"probability={probability:.4f}" in filtered
    assert file.read_bytes() == original
    assert "0 new" in cli("train", "--spam", MAIL / "spam.mbox", "-m", file).stdout
    assert json.loads(cli("info", "--json", "-m", file).stdout)["format"] == 2
    assert get_counts(Predictor.load(file)) == get_counts(Predictor.load(MAIL / "default.model"))


def test_a_kill_during_migration_leaves_format_1(released):
    file = released / "0.1.0/default.model"
    script = (
        "import os, sys; from naivebayes import Predictor\n"
        "with Predictor.open(sys.argv[1]).model.transaction(): os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", script, file]).returncode == 9
    assert get_counts(Predictor.load(file)) == get_counts(Predictor.load(MAIL / "default.model"))
    assert file.read_bytes() == (MAIL / "default.model").read_bytes()


def test_records_without_tokens_can_be_merged_saved_and_expired(cli, released):
    file = released / "0.1.0-custom/partial-sample.model"
    partial, whole = Predictor.load(file), Predictor.load(MAIL / "default.model")
    with pytest.raises(NaiveBayesError, match="once more on its own mail"):
        partial.merge(Predictor.load(file))
    counts = get_counts(whole)
    whole.merge(partial)
    assert get_counts(whole) == counts

    cli("train", "--spam", MAIL / "new.mbox", "-m", file)
    assert all(partial.forget_many(MAIL / "ham.mbox"))
    partial.save(file)
    saved = Predictor.load(file)
    assert saved.model.messages.keys() == {"spam"}
    saved.prune(older_than=0)
    assert get_counts(saved) == get_counts(Predictor())
