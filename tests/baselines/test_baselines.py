"""The contract of every reference classifier."""

import pickle
import random
import subprocess
import sys
from importlib.util import find_spec

import pytest

from naivebayes.baselines import NAMES, create, load_corpus
from naivebayes.errors import UsageError
from naivebayes.evaluation.metrics import measure
from naivebayes.mail import Message

EXTRAS = {name: "neural" if name in ("lstm", "mlp") else "baselines" for name in NAMES}
needs_torch = pytest.mark.skipif(not find_spec("torch"), reason="PyTorch is not installed")
MARKS = {"neural": [needs_torch, pytest.mark.slow], "baselines": []}
parametrize_names = pytest.mark.parametrize(
    "name", [pytest.param(name, marks=MARKS[extra]) for name, extra in EXTRAS.items()]
)
TOPICS = {
    "Offers": ["free", "money", "credit"],
    "Work": ["meeting", "project", "report"],
    "Lab": ["data", "table", "technology"],
}


def generate_messages(count, seed):
    """Messages of two words from their topic among three from none."""
    rng = random.Random(seed)
    labels = rng.choices(list(TOPICS), k=count)
    bodies = [
        rng.choices(TOPICS[label], k=2) + rng.choices(["today", "people", "email"], k=3)
        for label in labels
    ]
    return [Message(body=" ".join(rng.sample(body, 5))) for body in bodies], labels


@parametrize_names
def test_learns_three_topics_and_survives_pickling(name):
    classifier = create(name).fit(*generate_messages(400, seed=1))
    messages, labels = generate_messages(100, seed=2)
    predictions = classifier.predict(messages)
    assert measure(labels, predictions).accuracy >= 0.95
    assert {type(label) for label in predictions} == {str}
    assert pickle.loads(pickle.dumps(classifier)).predict(messages) == predictions
    assert [classifier.predict([message])[0] for message in messages] == predictions
    assert classifier.predict([]) == []
    # Unknown words carry no evidence: these get one label, and change no other prediction.
    unknown = [Message(), Message(body="未知 unheard")]
    empty_label, unknown_label, *others = classifier.predict(unknown + messages)
    assert (unknown_label, others) == (empty_label, predictions)
    assert classifier.predict([b"Subject: free\n\nmoney credit today email people"]) == ["Offers"]


@parametrize_names
def test_a_second_fit_forgets_the_first(name):
    messages = [Message(body="free " * 11), Message(body="meeting " * 11)]
    classifier = create(name).fit(*generate_messages(60, seed=1)).fit(messages, ["spam", "ham"])
    assert classifier.predict(messages) == ["spam", "ham"]


def test_svm_learns_the_sample_corpus(sample):
    classifier = create("svm").fit(*load_corpus(sample / "train"))
    messages, labels = load_corpus(sample / "test")
    assert measure(labels, classifier.predict(messages)).accuracy >= 0.8


@pytest.mark.parametrize(
    ("parts", "words"),
    [("subject", ["cheap"]), ("body", ["visit", "write"]), ("both", ["cheap", "visit", "write"])],
)
def test_svm_tokenizes_the_selected_parts(parts, words):
    body = "Visit HTTP://shop.example/deals or www.shop.example, or write to <sales@shop.example>"
    message = Message(subject="The cheap Rx, 100%", body=body)
    assert create("svm", parts=parts).model.extract_features(message) == words


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: create("forest"), "choose from svm, tree"),
        (lambda: create("svm", parts="footer"), "one of both"),
        (lambda: create("tree", reduction="lda"), "svd or pca"),
        (lambda: create("tree", reduction="pca", keep=25), "such as 0.25"),
        (lambda: create("svm").predict([Message()]), "call fit first"),
        (lambda: create("svm").fit([Message()], ["a", "b"]), "1 messages and 2 labels"),
        (lambda: create("svm").fit([Message()] * 2, ["a", "a"]), "at least 2 distinct"),
        (lambda: create("svm").fit([Message()] * 2, ["a", "b"]), "no word"),
        (lambda: create("tree").fit([Message(body="rare")] * 2, ["a", "b"]), "11 or more"),
    ],
)
def test_an_invalid_argument_is_named(call, cause):
    with pytest.raises(UsageError, match=cause):
        call()


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


def test_importing_the_package_loads_no_extra():
    run = run_python("import sys, naivebayes.baselines; print(*sys.modules)")
    assert "naivebayes.baselines" in run.stdout.split()
    assert not {"numpy", "sklearn", "torch"} & set(run.stdout.split())


@pytest.mark.parametrize(
    ("code", "extra"),
    [(f"create({name!r})", extra) for name, extra in EXTRAS.items()]
    + [("import naivebayes.baselines.estimator", "baselines")],
)
def test_a_missing_extra_gives_the_install_command(code, extra):
    run = run_python(
        "import sys; sys.modules.update(dict.fromkeys(['numpy', 'sklearn', 'torch']))\n"
        f"from naivebayes.baselines import create; {code}"
    )
    last = run.stderr.splitlines()[-1]
    assert "MissingExtraError" in last
    assert last.endswith(f'pip install ".[{extra}]"')
