from collections import Counter
from compression import zstd
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from naivebayes import Message, Predictor, Recipe, Tokenizer, Voter, make_classic_recipe
from naivebayes.errors import UsageError
from naivebayes.evaluation import Corpus, compare, compute_learning_curve, evaluate
from naivebayes.evaluation.folds import shuffle_stratified
from naivebayes.mail import Entry, read_corpus

TEXTS = ["win cash prizes", "claim cash prizes", "team lunch today", "lunch meeting today"]
LABELS = ["spam", "spam", "ham", "ham"]
PAIRS = [(Message(body=text), label) for text, label in zip(TEXTS, LABELS, strict=True)]


@pytest.fixture(scope="module")
def train(sample):
    """The sample, with copies: exact, relayed by another host, and under the other label."""
    pairs = list(read_corpus(sample / "train"))
    copies = [(entry.content, label) for entry, label in pairs[::9]]
    copies += [
        (b"Received: from relay.example.org\n" + e.content, label) for e, label in pairs[::7]
    ]
    copies += [(entry.content, "spam") for entry, label in pairs[:3] if label == "ham"]
    return pairs + [(Entry(f"copy {n}", raw), label) for n, (raw, label) in enumerate(copies)]


@pytest.fixture(scope="module")
def test(sample):
    return list(read_corpus(sample / "test"))


def get_verdicts(evaluation):
    return [outcome.verdict for outcome in evaluation.outcomes]


def train_and_classify(recipe, train, test):
    return list(Predictor.from_corpus(train, recipe=recipe).classify_many(e for e, _ in test))


def test_paths_pairs_and_a_predictor_give_the_predictors_own_verdicts(sample, test):
    expected = train_and_classify("default", sample / "train", test)
    assert get_verdicts(evaluate(str(sample / "train"), sample / "test")) == expected
    assert get_verdicts(evaluate(read_corpus(sample / "train"), iter(test))) == expected
    assert get_verdicts(evaluate(Predictor.from_corpus(sample / "train"), test)) == expected
    with ThreadPoolExecutor(2) as executor:
        assert get_verdicts(evaluate(sample / "train", test, workers=executor)) == expected
    files = [(str(path), path.parent.name) for path in sorted(sample.glob("test/*/*"))]
    assert get_verdicts(evaluate(sample / "train", files)) == expected


@pytest.mark.parametrize("recipe", ["default", "classic"])
def test_each_fold_equals_training_from_scratch(train, recipe):
    fold_sources = []

    def record_folds(splits):
        fold_sources.extend({example.entry.source for example in test} for _, test in splits)
        return splits

    evaluation = evaluate(train, recipe=recipe, folds=3, progress=record_folds)
    expected = []
    for sources in fold_sources:
        held_out = [pair for pair in train if pair[0].source in sources]
        expected += train_and_classify(recipe, [p for p in train if p not in held_out], held_out)
    assert get_verdicts(evaluation) == expected
    assert (evaluation.metrics.total, evaluation.folds) == (len(train), 3)
    assert evaluation.in_training == 0
    assert evaluation.train.label_counts == Counter(label for _, label in train)


def test_messages_with_equal_tokens_are_never_tested_on_each_other():
    # Each word occurs in two messages that differ only in punctuation, which `classic` drops.
    pairs = [
        (Message(body=letter * 4 + punctuation), "spam" if letter < "k" else "ham")
        for letter in "abcdefghijklmnopqrt"
        for punctuation in "!?"
    ]
    confusion = evaluate(pairs, recipe="classic").metrics.confusion
    assert confusion["spam"]["spam"] + confusion["ham"]["ham"] < 0.6 * len(pairs)


@pytest.mark.parametrize("recipe", ["default", "classic"])
def test_each_point_of_the_curve_equals_training_from_scratch(train, test, recipe):
    sizes = [2, 60, 63, len(train)]
    curve = compute_learning_curve(train, test, sizes=np.array(sizes[::-1]), recipe=recipe, seed=3)
    assert list(curve) == sizes
    order = shuffle_stratified([label for _, label in train], seed=3)
    for size, evaluation in curve.items():
        subset = [train[index] for index in sorted(order[:size])]
        assert get_verdicts(evaluation) == train_and_classify(recipe, subset, test)
        assert evaluation.train.label_counts == Counter(label for _, label in subset)


def test_a_seed_gives_the_same_folds_with_any_compression_options(sample, monkeypatch):
    expected = evaluate(sample / "test", recipe="classic").outcomes
    monkeypatch.setattr("naivebayes.storage.records.compress_tokens", zstd.compress)
    assert evaluate(sample / "test", recipe="classic").outcomes == expected


def test_without_test_the_curve_holds_out_a_fifth(sample):
    curve = compute_learning_curve(sample / "train", recipe="classic")
    assert list(curve) == [10, 30, 87]
    assert {(each.metrics.total, each.in_training) for each in curve.values()} == {(22, 0)}


@pytest.mark.parametrize("experiment", [evaluate, compute_learning_curve])
def test_each_message_is_tokenized_once(sample, experiment):
    bodies = []

    def split_body(message):
        bodies.append(message.body)
        return message.body.split()

    experiment(sample / "train", recipe=Recipe("counting", (Voter("body", split_body),)))
    assert len(bodies) == 109


def test_a_recipe_may_hold_a_lambda(sample):
    recipe = Recipe("own", (Voter("body", lambda message: message.body.split()),))
    paths = sample / "train", sample / "test"
    expected = evaluate(*paths, recipe=recipe, explain_mistakes=True, workers=2)
    assert expected.metrics.accuracy > 0.7
    assert compare([recipe], *paths)["own"].outcomes == expected.outcomes
    assert compute_learning_curve(*paths, recipe=recipe)[109].outcomes == expected.outcomes
    assert compare([recipe], paths[0])["own"].metrics.total == 109
    with ThreadPoolExecutor(2) as executor:
        assert evaluate(paths[0], recipe=recipe, workers=executor).metrics.total == 109


def test_a_misspelled_keyword_is_an_error():
    with pytest.raises(TypeError, match="recipie"):
        evaluate(PAIRS, PAIRS, recipie="classic")


def test_voter_metrics_are_those_of_each_voter_alone(sample):
    paths = sample / "train", sample / "test"
    voter_metrics = evaluate(*paths, recipe="classic").voter_metrics
    assert list(voter_metrics) == ["body", "subject", "recipients"]
    for name, metrics in voter_metrics.items():
        alone = evaluate(*paths, recipe=make_classic_recipe("alone", voters=[name]))
        voted = [outcome for outcome in alone.outcomes if outcome.verdict.votes]
        assert (metrics.total, metrics.errors) == (len(voted), sum(not o.is_correct for o in voted))
    assert list(evaluate(PAIRS, PAIRS, recipe="classic").voter_metrics) == ["body"]


def test_compare_gives_each_recipe_its_own_evaluation(sample):
    paths = sample / "train", sample / "test"
    recipe = make_classic_recipe("short", tokenizer=Tokenizer(max_length=3))
    comparison = compare(["classic", recipe, "svm"], *map(read_corpus, paths))
    assert list(comparison) == ["classic", "short", "svm"]
    assert comparison["short"].outcomes == evaluate(*paths, recipe=recipe).outcomes
    assert comparison["short"].outcomes != comparison["classic"].outcomes
    assert (comparison["svm"].auc, comparison["svm"].voter_metrics) == (None, {})


def test_compare_uses_the_same_folds_for_every_classifier(train):
    comparison = compare(["classic", "svm", "default"], train, folds=2)
    orders = {tuple(v.source for v in get_verdicts(each)) for each in comparison.values()}
    assert len(orders) == 1
    assert comparison["default"] == evaluate(train, folds=2)


@pytest.mark.parametrize("labels", [LABELS, [1, 1, 0, 0], [True, True, False, False]])
def test_the_columns_of_a_dataframe(labels):
    frame = pd.DataFrame({"text": TEXTS, "label": labels}, index=[9, 7, 5, 3])
    corpus = Corpus.from_texts(frame.text, frame.label)
    evaluation = evaluate(corpus, corpus)
    assert evaluation.metrics.confusion == {
        "ham": {"ham": 2, "spam": 0},
        "spam": {"ham": 0, "spam": 2},
    }
    assert evaluation.in_training == 4
    assert Predictor.from_corpus(corpus).classify_texts(["cash prizes"])[0].label == "spam"


def test_an_oversized_message_keeps_the_results_aligned(monkeypatch):
    monkeypatch.setattr("naivebayes.mail.parsing.message.MAX_MESSAGE_BYTES", 100)
    test = [(b"Subject: long\n\n" + b"cash " * 100, "spam"), *PAIRS]
    for evaluation in compare(["default", "svm"], PAIRS, test, explain_mistakes=True).values():
        assert [verdict.label for verdict in get_verdicts(evaluation)[1:]] == LABELS


def test_results_display_as_short_tables_in_which_labels_stay_text():
    pairs = [(message, f"<b>{label}\x1b") for message, label in PAIRS * 500]
    comparison = compare(["classic"], pairs, pairs)
    evaluation = comparison["classic"]
    for result in evaluation, comparison, compute_learning_curve(PAIRS, PAIRS * 500):
        assert len(repr(result)) < 1000
        assert len(result._repr_html_()) < 2000
        assert "<td>1.0000</td>" in result._repr_html_()
    assert repr(evaluation).startswith("0 wrong of 2,000 messages.")
    assert r"<td>&lt;b&gt;spam\x1b</td>" in evaluation._repr_html_()
    assert "\x1b" not in repr(evaluation)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: evaluate(zip(TEXTS, LABELS, strict=True)), r"Corpus\.from_texts\(texts, labels\)"),
        (lambda: evaluate(PAIRS, [("cash", "spam")]), "a str in test is a path"),
        (lambda: evaluate(TEXTS, LABELS), r"train must be a path or \(message, label\) pairs"),
        (lambda: evaluate(pd.DataFrame({"text": TEXTS})), "got DataFrame"),
        (lambda: evaluate(PAIRS, iter([])), "test has no messages"),
        (lambda: evaluate(PAIRS, [(Message(body="win"), "other")]), "same labels"),
        (lambda: evaluate(PAIRS[1:]), "'spam' has only one"),
        (lambda: evaluate(PAIRS[:2]), "two labels"),
        (lambda: evaluate(PAIRS, folds=1), "2 or more"),
        (lambda: evaluate(Predictor.from_corpus(PAIRS)), "pass a test corpus"),
        (lambda: evaluate(Predictor.from_corpus(PAIRS), PAIRS, recipe="classic"), "own recipe"),
        (lambda: Corpus.from_texts(pd.Series(["a", None]), [0, 1]), "index 1"),
        (lambda: compare(["magic"], PAIRS), "choose from default, classic, svm"),
        (lambda: compare(["classic"], Predictor.from_corpus(PAIRS), PAIRS), "got Predictor"),
        (lambda: compare([], PAIRS), "one or more"),
        (lambda: compare([make_classic_recipe("a", m=m) for m in (1, 2)], PAIRS), "distinct names"),
        (lambda: compute_learning_curve(PAIRS, PAIRS, sizes=[5]), "from 2 .* to 4"),
        (lambda: compute_learning_curve(PAIRS, PAIRS, sizes=[0.5]), "whole numbers"),
    ],
)
def test_an_invalid_argument_is_named(call, cause):
    with pytest.raises(UsageError, match=cause):
        call()
