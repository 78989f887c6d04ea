import csv
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest

from naivebayes import Message, Predictor
from naivebayes.errors import UsageError
from naivebayes.inputs import convert_examples, pair_texts
from naivebayes.mail import convert_text, read_corpus

TEXTS = ["lunch at noon", " win at www.prize.example \r\nnow ", "the build failed"]


def write_table(path, texts, labels, encoding="utf-8"):
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file).writerows([("text", "label"), *zip(texts, labels, strict=True)])
    return path


@pytest.fixture(params=["pairs", "texts", "table"])
def make_examples(request, tmp_path):
    def make_examples(values):
        texts = [f"text number {index}" for index in range(len(values))]
        if request.param == "table":
            return read_corpus(write_table(tmp_path / "a.csv", texts, values))
        if request.param == "texts":
            return pair_texts(texts, values)
        return zip(map(convert_text, texts), values, strict=True)

    return make_examples


@pytest.mark.parametrize(
    ("known_labels", "values", "expected"),
    [
        ([], [0, 1], ["ham", "spam"]),
        ([], [0, 1, 2], ["0", "1", "2"]),
        (["0", "1", "2"], [0, 1], ["0", "1"]),
        (["0", "1", "2"], ["1.0", "2.0"], ["1", "2"]),
        (["0", "1", "2"], ["spam", "ham"], ["spam", "ham"]),
        (["2", "3"], [0, 1], ["0", "1"]),
        (["yes", "no", "maybe"], ["Yes", "no"], ["yes", "no"]),
        (["ham", "spam"], [0, 1, 2], ["ham", "spam", "2"]),
        (["ham", "spam"], ["work", "1", "work"], ["work", "spam", "work"]),
        (["ham", "spam", "work"], [True, False], ["spam", "ham"]),
    ],
)
def test_a_label_has_one_meaning_for_a_model(known_labels, values, expected, make_examples):
    labels = [label for _, label in convert_examples(make_examples(values), known_labels)]
    assert labels == expected
    assert {type(label) for label in labels} == {str}


def test_learn_uses_the_labels_of_the_model():
    predictor = Predictor.from_texts(TEXTS, [0, 1, 2])
    predictor.learn(Message(body="cash"), 1)
    assert dict(predictor.model.messages) == {"0": 1, "1": 2, "2": 1}


def test_two_tables_in_one_call_agree():
    examples = pair_texts(TEXTS, [0, 1, 2]) + pair_texts(TEXTS[:2], [0, 1])
    assert [label for _, label in convert_examples(examples)] == ["0", "1", "2", "0", "1"]


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "cp1251", "utf-16-le"])
def test_a_text_is_the_same_message_in_a_list_and_in_a_table(encoding, tmp_path):
    texts = [*TEXTS, "привет"]
    path = write_table(tmp_path / "a.csv", texts, [0, 1, 0, 1], encoding)
    rows = [(entry.content, label) for entry, label in read_corpus(path, encoding=encoding)]
    assert rows == pair_texts(texts, [0, 1, 0, 1])
    assert rows[1][0].links == ["www.prize.example"]


def test_too_many_labels_are_refused_before_the_rest_is_read():
    examples = ((Message(body="a"), f"label {number}") for number in count())
    with pytest.raises(UsageError, match="at most 200 distinct labels"):
        Predictor().learn_many(examples)
    with pytest.raises(UsageError, match="got at least 2,000"):
        Predictor.from_texts(["a"] * 2000, range(2000))


def test_the_label_limit_counts_the_labels_of_the_model():
    known_labels = list(map(str, range(200)))
    assert len(list(convert_examples([(Message(), 7)], known_labels))) == 1
    with pytest.raises(UsageError, match="at most 200"):
        list(convert_examples([(Message(), "work")], known_labels))


def test_two_directories_of_messages_import_no_other_reader():
    code = (
        "import sys, glob, naivebayes\n"
        "paths = [sys.argv[1] + '/train/spam', sys.argv[1] + '/train/ham']\n"
        "naivebayes.Predictor(*paths, recipe='classic').predict(glob.glob(paths[0] + '/*')[0])\n"
        "print(*sys.modules)"
    )
    sample = Path(__file__).parents[1] / "corpora" / "sample"
    modules = subprocess.check_output([sys.executable, "-c", code, sample], text=True).split()
    names = {name.rpartition(".")[2] for name in modules if name.startswith("naivebayes.mail")}
    assert "mailboxes" in names
    assert names.isdisjoint({"archives", "clients", "labels", "roles", "tables", "takeout"})
