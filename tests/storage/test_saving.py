import pytest
from snapshots import get_counts, recount_records

from naivebayes import Message, NaiveBayesError, Predictor

NOTE = Message(subject="Note", body="a note that nobody else has")


def test_save_keeps_what_another_process_learned_since_load(cli, trained, sample):
    predictor, forgotten = Predictor.load(trained), min(sample.glob("train/spam/*"))
    cli("train", sample / "test")
    predictor.learn(NOTE, "ham")
    predictor.forget(forgotten)
    for _ in range(2):  # a second save must not undo the first
        predictor.save(trained)
        saved = Predictor.load(trained)
        assert saved.model.messages == {"ham": 58 + 20 + 1, "spam": 51 + 20 - 1}
        assert get_counts(saved) == recount_records(saved)


def test_save_keeps_what_was_learned_since_the_last_save(cli, model, sample, tmp_path):
    predictor = Predictor.from_corpus(sample / "train")
    predictor.save(model)
    cli("train", sample / "test")
    predictor.learn(NOTE, "ham")
    predictor.save(tmp_path / "backup")
    predictor.save(model)
    assert Predictor.load(model).model.messages == {"ham": 79, "spam": 71}


def test_two_loaded_copies_both_keep_their_changes(trained):
    first, second = Predictor.load(trained), Predictor.load(trained)
    first.learn(NOTE, "ham")
    second.learn(Message(body="win"), "spam")
    first.save(trained)
    second.save(trained)
    assert Predictor.load(trained).model.messages == {"ham": 59, "spam": 52}


def test_saving_a_pruned_copy_does_not_undo_another_process(cli, trained, sample):
    predictor, (moved, forgotten, *_) = Predictor.load(trained), sorted(sample.glob("train/spam/*"))
    cli("train", "--ham", moved)
    cli("forget", forgotten)
    predictor.prune()
    predictor.save(trained)
    saved = Predictor.load(trained)
    assert saved.model.messages == {"ham": 59, "spam": 49}
    assert get_counts(saved) == recount_records(saved)


@pytest.mark.parametrize("recipe", ["default", "classic"])
def test_save_replaces_an_unrelated_model(trained, sample, recipe):
    Predictor.from_corpus(sample / "test", recipe=recipe).save(trained)
    assert Predictor.load(trained).model.messages == {"ham": 20, "spam": 20}


def test_save_refuses_to_overwrite_a_model_that_replaced_the_loaded_one(cli, trained, sample):
    predictor = Predictor.load(trained)
    cli("train", "--replace", sample / "test", "-m", trained)
    replacement = trained.read_bytes()
    predictor.learn(NOTE, "ham")
    with pytest.raises(NaiveBayesError, match="has been replaced"):
        predictor.save(trained)
    assert trained.read_bytes() == replacement
    trained.unlink()
    predictor.save(trained)
    assert get_counts(Predictor.load(trained)) == get_counts(predictor)


def test_a_tilde_is_the_home_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("USERPROFILE", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    Predictor.from_corpus([(NOTE, "ham")]).save("~/x.model")
    assert [file.name for file in tmp_path.rglob("*")] == ["home", "x.model"]
    assert Predictor.load("~/x.model").model.messages == {"ham": 1}
