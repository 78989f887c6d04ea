import json
import os
import shutil
import subprocess
import sys
import time

import pytest

from naivebayes import Predictor


def parse_json_lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_train_says_what_was_new_known_moved_and_skipped(cli, sample, tmp_path):
    spam = shutil.copytree(sample / "train/spam", tmp_path / "spam")
    (spam / ".DS_Store").write_bytes(b"\0")
    first = cli("train", "--spam", spam)
    assert first.stdout.startswith("51 new, 0 known, 0 moved, 1 skipped")
    assert "1 metadata file" in first.stderr
    assert cli("train", sample / "train").stdout.startswith("58 new, 51 known, 0 moved")
    one = min(spam.glob("*.eml"))
    assert cli("train", "--ham", "-", stdin=one.read_bytes()).stdout.startswith(
        "0 new, 0 known, 1 moved"
    )
    assert cli("forget", one, one).stdout.startswith("1 forgotten, 1 not in the model")


@pytest.mark.parametrize("recipe", ["default", "classic"])
@pytest.mark.parametrize("threshold", [0, 2**30])
def test_classify_agrees_with_the_library_with_or_without_workers(
    cli, sample, recipe, threshold, monkeypatch
):
    monkeypatch.setattr("naivebayes.parallel.MIN_PARALLEL_BYTES", threshold)
    cli("train", sample / "train", "--recipe", recipe)
    expected = Predictor.from_corpus(sample / "train", recipe=recipe).classify_many(sample / "test")
    got = parse_json_lines(cli("classify", sample / "test", "--json", "--workers", 2))
    assert [(v["source"], v["label"], v["probability"]) for v in got] == [
        (v.source, v.label, v.probability) for v in expected
    ]


def test_text_and_the_false_positive_cost(cli, trained):
    text = "--text", "Guaranteed cash! Order now, for free!"
    assert cli("classify", *text).stdout.startswith("spam\t")
    assert cli("classify", *text, "--false-positive-cost", 1e9).stdout.startswith("ham\t")
    assert '"free"' in cli("explain", "--text", "free").stdout


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no such file name")
def test_a_hostile_file_name_stays_text(cli, trained, tmp_path):
    (tmp_path / "a\x1b]0;x\x07\n.eml").write_text("Subject: hi\n\nlunch")
    [line] = cli("classify", *tmp_path.glob("*.eml")).stdout.splitlines()
    assert line.endswith(r"a\x1b]0;x\x07\n.eml")


def test_info_prune_merge_and_replace(cli, trained, sample, tmp_path):
    info = cli("info").stdout
    assert all(fact in info for fact in (str(trained), "default", "not yet", " 58 ", "sender"))
    size = trained.stat().st_size
    cli("prune")
    assert trained.stat().st_size < 0.8 * size

    other, both = tmp_path / "other", tmp_path / "both"
    cli("train", sample / "test", "-m", other)
    assert "40 new, 40 known" in cli("merge", other, other, "-m", both).stdout
    assert "78 ham, 71 spam" in cli("merge", trained, other, "-m", both).stdout
    assert "78 ham, 71 spam" in cli("merge", other).stdout
    replaced = cli("train", sample / "test", "--replace", "-m", trained, "--recipe", "classic")
    assert "20 ham, 20 spam" in replaced.stdout


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train", "nothing to learn"),
        ("train {sample}", "train/ and test/"),
        ("train {sample}/test --replace", "-m"),
        ("train {sample}/test --recipe classic", "made with the recipe 'default'"),
        ("train --spam {sample}/test/spam --ham nowhere", "nowhere"),
        ("train --replace -m {model} --spam {sample}/test/spam --ham nowhere", "nowhere"),
        ("train --spam a.eml b.eml c.eml", "repeat them"),
        ("explain hello", "--text"),
        ("prune --older-than -1", "--older-than must"),
        ("classify", "nothing to classify"),
        ("classify --text hi -m nowhere", "no model at"),
        ("classify --text hi -m {sample}", "not a file"),
        ("classify --text hi --false-positive-cost nan", "--false-positive-cost must"),
        ("forget {sample} -m nowhere", "no model at"),
        ("prune -m nowhere", "no model at"),
        ("explain {sample}", "is a directory"),
        ("evaluate {sample}/train --folds 1", "2 or more"),
        ("evaluate {sample}/train --report {model}", "overwritten"),
        ("compare {sample}/train --with magic", "choose from"),
        ("corpus fetch nothing", "choose from"),
    ],
)
def test_an_invalid_command_gets_one_line_and_changes_nothing(cli, trained, sample, command, cause):
    before = trained.read_bytes()
    args = [word.format(sample=sample, model=trained) for word in command.split()]
    done = subprocess.run(
        [sys.executable, "-m", "naivebayes", *args],
        capture_output=True,
        text=True,
        cwd=trained.parent,
    )
    [line] = [line for line in done.stderr.splitlines() if not line.startswith("skipped")]
    assert done.returncode != 0
    assert cause in line
    assert trained.read_bytes() == before
    assert list(trained.parent.iterdir()) == [trained]


def test_a_wrong_source_leaves_the_model_unchanged(cli, trained, sample, tmp_path):
    before, spam = trained.read_bytes(), sample / "train/spam"
    assert "0 moved, 58 skipped" in cli("train", "--spam", sample / "train").stdout
    cli("train", "--replace", "-m", trained, "--spam", spam, "--ham", spam, code=2)
    (tmp_path / "Junk").touch()
    assert "no mail found" in cli("train", "--spam", tmp_path / "Junk", code=1).stderr
    for label, name in ("spam", "Junk"), ("ham", "Inbox"):
        shutil.copytree(sample / "train" / label, tmp_path / "account" / name)
    assert "not labels" in cli("train", tmp_path / "account", code=1).stderr
    assert trained.read_bytes() == before


def test_the_name_that_a_verdict_gives_finds_its_message_again(cli, trained, sample, tmp_path):
    archive = shutil.make_archive(tmp_path / "mail", "zip", sample / "test")
    (tmp_path / "box").write_text(
        "".join(
            f"From - Mon Jan  4 10:00:00 2021\nSubject: {word}\n\n{word}\n\n"
            for word in ("free", "meeting")
        )
    )
    for source in archive, tmp_path / "box":
        verdict = parse_json_lines(cli("classify", source, "--json"))[-1]
        assert parse_json_lines(cli("classify", verdict["source"], "--json")) == [verdict]
        assert f"{verdict['probability']:.4f}" in cli("explain", verdict["source"]).stdout
        assert cli("train", "--ham", verdict["source"]).stdout.startswith("1 new")


def test_a_table_can_be_learned_and_forgotten(cli, tmp_path):
    (tmp_path / "t.csv").write_text("label,text\nspam,win cash now\nham,lunch at noon\n")
    cli("train", tmp_path / "t.csv")
    assert cli("forget", tmp_path / "t.csv").stdout.startswith("2 forgotten")


def test_an_accent_typed_either_way_is_one_label(cli, tmp_path):
    rows = "label,text\ncaf\xe9,one tea\ncafe\u0301,two teas\nbar,one beer\nbar,two beers\n"
    (tmp_path / "t.csv").write_text(rows, encoding="utf-8")
    assert "2 bar, 2 caf\xe9" in cli("train", tmp_path / "t.csv").stdout


def test_info_as_json_matches_the_library(cli, trained):
    [info] = parse_json_lines(cli("info", "--json", "--tokens", 3))
    assert (info["format"], info["size"]) == (2, trained.stat().st_size)
    assert {label: of["messages"] for label, of in info["labels"].items()} == {
        "ham": 58,
        "spam": 51,
    }
    assert (
        info["labels"]["spam"]["telling_tokens"]
        == Predictor.load(trained).telling_tokens(3)["spam"]
    )


def test_prune_older_than_forgets_only_old_mail_and_keeps_rare_tokens(cli, trained, monkeypatch):
    later = time.time() + 10 * 24 * 60 * 60
    monkeypatch.setattr(time, "time", lambda: later)
    cli("train", "--ham", "-", stdin=b"Subject: hi\n\nrecent")
    assert "59 ham, 51 spam" in cli("prune", "--older-than", 11).stdout
    assert "holds 1 ham." in cli("prune", "--older-than", 9).stdout
    assert Predictor.load(trained).get_token_statistics("recent")["body"].counts == {"ham": 1}


def test_help_lists_every_command_and_a_typo_gets_a_suggestion(cli):
    listed = cli("--help").stdout.partition("Commands:")[2].splitlines()
    assert len([line for line in listed if line.strip()]) == 14
    assert "'train'" in cli("trian", code=2).stderr


def test_corpus_list(cli):
    assert "spamassassin" in cli("corpus", "list").stdout


def test_progress_shows_on_a_terminal_only(sample):
    pty, termios = pytest.importorskip("pty"), pytest.importorskip("termios")
    command = [sys.executable, "-m", "naivebayes", "train", sample / "test"]
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    subprocess.run(command, stderr=terminal, check=True)
    os.write(terminal, b"end")
    assert b"messages" in os.read(screen, 9999)
    os.close(screen)
    os.close(terminal)
    assert subprocess.run(command, capture_output=True).stderr == b""
