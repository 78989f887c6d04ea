import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest

from naivebayes.baselines import create, load_corpus
from naivebayes.evaluation import evaluate


@pytest.fixture
def run_json(cli):
    return lambda *args: json.loads(cli(*args, "--json").stdout)


def get_mistakes(result):
    return [(each["source"], each["true"], each["predicted"]) for each in result["mistakes"]]


def test_evaluate_prints_the_librarys_results_and_creates_no_model(cli, run_json, sample, model):
    arguments = "evaluate", sample / "train", sample / "test", "--recipe", "classic"
    result, expected = run_json(*arguments), evaluate(*arguments[1:3], recipe="classic")
    expected_fields = asdict(expected.metrics) | {
        "auc": expected.auc,
        "folds": None,
        "in_training": 0,
        "voter_metrics": {name: asdict(each) for name, each in expected.voter_metrics.items()},
    }
    assert {key: result[key] for key in expected_fields} == json.loads(json.dumps(expected_fields))
    assert len(result["mistakes"]) == result["errors"] > 0
    assert get_mistakes(result) == [
        (each.entry.source, each.true_label, each.verdict.label) for each in expected.mistakes
    ]
    rows = [line.split()[:3] for line in cli(*arguments).stdout.splitlines()]
    for name, metrics in expected.voter_metrics.items():
        assert [name, str(metrics.total), str(metrics.errors)] in rows
    assert not model.exists()


def test_evaluate_counts_the_overlap(cli, sample):
    assert "40 test messages were also" in cli("evaluate", sample / "test", sample / "test").stderr


def test_spam_and_ham_cross_validate_as_a_corpus_does(run_json, sample):
    flags = "--spam", sample / "train/spam", "--ham", sample / "train/ham"
    result = run_json("evaluate", *flags)
    assert (result["total"], result["folds"]) == (109, 5)
    assert result == run_json("evaluate", sample / "train")


def test_a_spam_directory_inside_ham_is_not_ham(run_json, sample, tmp_path):
    inbox = shutil.copytree(sample / "test/ham", tmp_path / "mail")
    spam = shutil.copytree(sample / "test/spam", inbox / "unwanted")
    scores = run_json("evaluate", "--spam", spam, "--ham", inbox)["per_label"]
    assert (scores["ham"]["support"], scores["spam"]["support"]) == (20, 20)


def test_only_an_explicit_model_is_scored(run_json, trained, sample):
    content = trained.read_bytes()
    expected = run_json("evaluate", sample / "train", sample / "test")
    assert run_json("evaluate", "-m", trained, sample / "test") == expected
    flags = "--ham", sample / "test/ham", "--spam", sample / "test/spam"
    assert run_json("evaluate", "-m", trained, *flags)["confusion"] == expected["confusion"]
    assert run_json("evaluate", "-m", trained, sample / "train")["in_training"] == 109
    assert run_json("evaluate", sample / "test")["folds"] == 5  # $NAIVEBAYES_MODEL is `trained`
    assert trained.read_bytes() == content


def test_the_overlap_is_counted_for_a_released_model(run_json, tmp_path):
    released = Path(__file__).parents[1] / "released/0.1.0"
    model = shutil.copy(released / "default.model", tmp_path)
    result = run_json("evaluate", "-m", model, "--spam", released / "spam.mbox")
    assert result["in_training"] == result["total"] > 0
    assert run_json("evaluate", "-m", model, "--ham", released / "new.mbox")["in_training"] == 0


def test_the_cost_applies_to_a_saved_model(run_json, trained, sample):
    flags = "--spam", sample / "test/spam", "--false-positive-cost", 1e300
    assert run_json("evaluate", "-m", trained, *flags)["errors"] == 20


def test_compare_gives_the_baselines_own_predictions(run_json, sample):
    messages, labels = load_corpus(sample / "test")
    predictions = create("tree").fit(*load_corpus(sample / "train")).predict(messages)
    rows = zip(map(str, sorted(sample.glob("test/*/*"))), labels, predictions, strict=True)
    result = run_json("compare", sample / "train", sample / "test", "--with", "tree")["tree"]
    assert get_mistakes(result) == [row for row in rows if row[1] != row[2]] != []


def test_compare_gives_what_evaluate_gives_with_worker_processes(run_json, sample, monkeypatch):
    expected = run_json("compare", sample / "train", "--folds", 2, "--workers", 1)["default"]
    assert expected.pop("seconds") > 0
    monkeypatch.setattr("naivebayes.parallel.MIN_PARALLEL_BYTES", 50_000)
    assert run_json("evaluate", sample / "train", "--folds", 2, "--workers", 2) == expected


@pytest.mark.parametrize(
    ("command", "code", "cause"),
    [
        ("evaluate", 2, "nothing to evaluate"),
        ("evaluate -m {model}", 2, "nothing to evaluate"),
        ("evaluate --spam {test}/spam", 2, "both --spam and --ham"),
        ("evaluate --spam a.eml b.eml --ham c.eml", 2, "one SOURCE each"),
        ("evaluate -m {model} {test} {test}", 2, "got 2 corpora"),
        ("evaluate -m {model}.absent {test}", 1, "no model at"),
        ("evaluate -m {model} {test} --recipe classic", 1, "'default'"),
        ("evaluate {test} --folds 1", 1, "--folds must be 2 or more"),
        ("evaluate {test} --report {model}", 1, "overwritten"),
        ("compare {test} --report {model}.absent/report.html", 1, "does not exist"),
        ("compare {test} --with magic", 1, "choose from"),
    ],
)
def test_an_invalid_command_gets_one_line_and_changes_nothing(
    cli, trained, sample, command, code, cause
):
    content = trained.read_bytes()
    arguments = [word.format(test=sample / "test", model=trained) for word in command.split()]
    [line] = cli(*arguments, code=code).stderr.splitlines()
    assert cause in line
    assert trained.read_bytes() == content
