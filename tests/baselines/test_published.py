"""The scripts beside the published results, on corpora small enough for every run."""

import runpy
import shutil
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run_example(monkeypatch, capsys):
    def run_example(name, corpus):
        script = str(EXAMPLES / f"published_{name}.py")
        monkeypatch.setattr(sys, "argv", [script, str(corpus)])
        runpy.run_path(script)
        return [line.split() for line in capsys.readouterr().out.splitlines()]

    return run_example


def test_svm(run_example, sample):
    rows = run_example("svm", sample)[2:]
    assert [row[0] for row in rows] == ["published", "svm,", "svm,", "svm,", "default"]
    assert float(rows[1][2].rstrip("%")) > 80


def test_reduction(run_example, sample, tmp_path):
    # In the sample alone, too few words occur the 11 times that a feature needs.
    for path in sample.glob("*/*/*.eml"):
        copy = tmp_path / "corpus" / path.relative_to(sample)
        copy.parent.mkdir(parents=True, exist_ok=True)
        for index in range(3):
            path.copy(copy.with_stem(f"{path.stem}-{index}"))
    rows = run_example("reduction", tmp_path / "corpus")[1:]
    assert [row[0] for row in rows] == 2 * ["shuffled"] + 2 * ["all"] + 8 * ["svd"] + 8 * ["pca"]
    assert all(float(row[-1]) > 0.7 for row in rows[:4])


def test_lstm_keeps_only_its_topics(run_example, sample, tmp_path):
    pytest.importorskip("torch")
    for part in ("train", "test"):
        for label, topic in [("ham", "sci.med"), ("spam", "comp.graphics"), ("ham", "other")]:
            shutil.copytree(sample / "test" / label, tmp_path / part / topic)
    rows = run_example("lstm", tmp_path)
    assert int(rows[0][0]) == len(list(sample.glob("test/*/*")))
    assert [row[0] for row in rows[2:]] == ["published", "lstm,", "default"]


def test_mlp(run_example, tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setattr("naivebayes.baselines.mlp.MAX_EPOCHS_WITHOUT_IMPROVEMENT", 100)
    (tmp_path / "table.csv").write_text(("5," * 57 + "1\n" + "0," * 57 + "0\n") * 4)
    assert run_example("mlp", tmp_path / "table.csv")[-2] == ["mean", "1.0000"]
