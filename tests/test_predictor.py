import email
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from math import log
from multiprocessing import get_context

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from snapshots import get_counts

from naivebayes import (
    Message,
    NaiveBayesError,
    Predictor,
    Recipe,
    Tokenizer,
    Voter,
    make_classic_recipe,
    parse_message,
)
from naivebayes.mail.parsing.mime import MAX_DEPTH
from naivebayes.storage.learning import Changes

RECIPES = ["default", "classic"]
CASH, LUNCH = (
    Message(subject="Win", body="win cash now, claim your prize"),
    Message(subject="Hi", body="lunch now or later?"),
)

texts = st.lists(st.sampled_from(["win", "cash", "lunch", "now", "!"]), max_size=5).map(" ".join)
messages = st.builds(Message, subject=texts, body=texts)
examples = st.lists(st.tuples(messages, st.sampled_from(["ham", "spam", "news"])), max_size=8)


def extract_letters(message):
    return list(message.body)


@pytest.fixture(scope="module", params=RECIPES)
def predictor(request, sample):
    return Predictor(sample / "train/spam", sample / "train/ham", recipe=request.param)


def test_predict_gives_a_plain_bool_that_is_mostly_right(predictor, sample):
    files = list(sample.glob("test/*/*"))
    answers = [predictor.predict(str(file)) for file in files]
    assert {type(answer) for answer in answers} == {bool}
    assert sum(a == (f.parent.name == "spam") for a, f in zip(answers, files, strict=True)) >= 30


def test_every_form_of_a_message_gets_the_same_verdict(predictor, sample):
    for file in sample.glob("test/*/*"):
        raw = file.read_bytes()
        forms = [file, str(file), raw, email.message_from_bytes(raw), parse_message(raw)]
        assert len({predictor.classify(form).probability for form in forms}) == 1
        assert len({verdict.probability for verdict in predictor.classify_many(forms)}) == 1


def test_classify_many_is_lazy_in_order_and_names_each_message(predictor, sample):
    files = sorted(sample.glob("test/ham/*"))
    assert list(predictor.classify_many(sample / "test/ham")) == list(
        map(predictor.classify, files)
    )
    assert next(predictor.classify_many(iter(lambda: CASH, None))).source == "#1"


@pytest.mark.parametrize("raw", [b"", b"\n\n", b"Subject:\n\n"])
def test_an_empty_message_is_unsure_and_not_spam(predictor, raw):
    assert predictor.classify(raw).unsure
    assert predictor.predict(raw) is False


def test_a_blank_message_is_spam_only_to_a_model_that_was_taught_so():
    predictor = train_topics()
    predictor.learn(b"Subject:\n", "spam")
    assert predictor.predict(Message())


def test_unseen_words_are_no_evidence_even_when_most_mail_is_spam():
    predictor = Predictor()
    predictor.learn_many(
        [(LUNCH, "ham"), *((Message(body=f"win a lot {n}"), "spam") for n in range(9))]
    )
    verdict = predictor.classify(Message(body="zzyx qqkj vvbn xxcv"))
    assert (verdict.label, verdict.unsure, verdict.votes) == ("ham", True, {})


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("more", [[], ["spam"], ["ham", "ham"]])
def test_a_few_messages_are_enough_to_start(recipe, more):
    predictor = Predictor(recipe=recipe)
    predictor.learn(CASH, "Spam")
    predictor.learn(LUNCH, "ham")
    for n, label in enumerate(more):
        body = ["cheap cash offer", "see you at lunch", "notes for later"][n + (label == "ham")]
        predictor.learn(Message(body=body), label)
    assert predictor.predict(Message(body="claim cash prize"))
    assert not predictor.predict(Message(body="lunch later?"))


def test_a_pickle_predicts_elsewhere_with_the_training_mail_gone(predictor, sample, tmp_path):
    train = shutil.copytree(sample / "train", tmp_path / "train")
    fresh = Predictor(train / "spam", train / "ham", recipe=predictor.model.recipe)
    (tmp_path / "p.pickle").write_bytes(pickle.dumps(fresh))
    shutil.rmtree(train)
    message = min(sample.glob("test/spam/*"))
    code = "import pickle, sys; print(pickle.load(open('p.pickle', 'rb')).classify(sys.argv[1]))"
    said = subprocess.check_output([sys.executable, "-c", code, message], cwd=tmp_path, text=True)
    assert said.strip() == str(predictor.classify(message))


def test_a_message_counts_once_moves_and_is_forgotten():
    predictor = Predictor()
    assert predictor.learn(CASH, "ham") == Changes(new=1)
    assert predictor.learn(CASH, "HAM") == Changes(known=1)
    assert predictor.learn(CASH, "spam") == Changes(moved=1)
    assert predictor.model.messages == {"spam": 1}
    assert (predictor.forget(CASH), predictor.forget(CASH)) == (True, False)
    assert get_counts(predictor) == get_counts(Predictor())


def test_a_message_under_two_labels_in_one_run_is_left_as_it_was(caplog):
    predictor = Predictor()
    predictor.learn(LUNCH, "ham")
    run = [(CASH, "spam"), (LUNCH, "spam"), (CASH, "ham"), (LUNCH, "ham"), (CASH, "spam")]
    assert predictor.learn_many(run) == Changes(disputed=5)
    assert predictor.model.messages == {"ham": 1}
    assert "two labels: 2" in caplog.text


@given(examples, examples)
def test_learning_then_forgetting_restores_the_counts(kept, passing):
    predictor, expected = Predictor(), Predictor()
    for either in predictor, expected:
        either.learn_many(kept)
    passing = [
        (Message(subject=m.subject, body=m.body + " passing"), label) for m, label in passing
    ]
    for message, label in passing:
        predictor.learn(message, label)
    for message, _ in passing:
        predictor.forget(message)
    assert get_counts(predictor) == get_counts(expected)


@given(examples, messages)
def test_the_parts_of_an_explanation_add_up_to_the_verdict(learned, message):
    predictor = Predictor()
    predictor.learn_many([*learned, (CASH, "spam"), (LUNCH, "ham")])
    why = predictor.explain(message)
    assert why.verdict == predictor.classify(message)
    assert why.score == approx(
        log(why.verdict.probability / why.verdict.probabilities[why.rival]), abs=1e-9
    )
    for part in why.parts:
        if part.name in why.verdict.votes:
            assert sum(c.push for c in why.clues if c.voter == part.name) == approx(
                part.push, abs=1e-9
            )


def test_an_explanation_shows_counts_and_keeps_hostile_text_as_text():
    predictor, hostile = (
        Predictor(),
        Message(body="win", recipients=["<script>\x1b[2J@example.org"]),
    )
    ham = Message(body="lunch", recipients=["ana@example.org"])
    predictor.learn_many([(hostile, "spam"), (CASH, "spam"), (ham, "ham")])
    why = predictor.explain(hostile)
    assert next(c.counts for c in why.clues if c.token == "win") == {"spam": 2, "ham": 0}
    assert "<script>\\x1b[2J" in str(why)
    assert "&lt;script&gt;" in why._repr_html_()
    assert predictor.telling_tokens(1)["spam"] == ["win"]


def test_order_and_merging_change_neither_counts_nor_weights(predictor, sample, monkeypatch):
    monkeypatch.setattr("naivebayes.weighted.fitting.SAMPLE_SIZE", 20)
    recipe, spam, ham = predictor.model.recipe, sample / "train/spam", sample / "train/ham"
    whole, backwards = Predictor(spam, ham, recipe=recipe), Predictor(None, ham, recipe=recipe)
    backwards.learn_many((file, "spam") for file in sorted(spam.iterdir(), reverse=True))
    files, halves = sorted(sample.glob("train/*/*")), [Predictor(recipe=recipe) for _ in "12"]
    for start, half in enumerate(halves):
        half.learn_many((file, file.parent.name) for file in files[start::2])
    halves[0].merge(halves[1])
    for other in backwards, halves[0]:
        assert get_counts(other) == get_counts(whole)
        assert other.summarize_model() == whole.summarize_model()


@pytest.mark.parametrize(
    "pool", [ThreadPoolExecutor, lambda n: ProcessPoolExecutor(n, get_context("spawn"))]
)
def test_an_executor_gives_the_same_counts_and_verdicts(predictor, sample, pool, monkeypatch):
    monkeypatch.setattr("naivebayes.parallel.BATCH_BYTES", 3000)
    monkeypatch.setattr("naivebayes.storage.batches.SHARD_BYTES", 20_000)
    with pool(2) as executor:
        recipe = predictor.model.recipe
        shared = Predictor.from_corpus(sample / "train", recipe=recipe, executor=executor)
        verdicts = list(shared.classify_many(sample / "test", executor=executor))
    assert get_counts(shared) == get_counts(predictor)
    assert verdicts == list(predictor.classify_many(sample / "test"))


def test_a_recipe_of_ones_own_is_pickled_and_must_be_passed_to_load(tmp_path):
    recipe = Recipe("letters", (Voter("body", extract_letters),))
    predictor = Predictor(recipe=recipe)
    predictor.learn_many([(CASH, "spam"), (LUNCH, "ham")])
    predictor.save(tmp_path / "m")
    for copy in pickle.loads(pickle.dumps(predictor)), Predictor.load(tmp_path / "m", recipe):
        assert copy.classify(CASH) == predictor.classify(CASH)
    with pytest.raises(NaiveBayesError, match="recipe=yours"):
        Predictor.load(tmp_path / "m")
    with pytest.raises(NaiveBayesError, match="another version"):
        Predictor.load(tmp_path / "m", Recipe("letters", recipe.voters, version=2))


def test_a_classic_variant_is_stored_as_data(cli, sample, model):
    tokenizer = Tokenizer(stemmer="porter", stop_words={"The", "and"}, max_length=None)
    recipe = make_classic_recipe("mine", m=1.0, tokenizer=tokenizer, voters=("source", "subject"))
    predictor, file = (
        Predictor.from_corpus(sample / "train", recipe=recipe),
        min(sample.glob("test/*/*")),
    )
    predictor.save(model)
    for copy in Predictor.load(model), pickle.loads(pickle.dumps(predictor)):
        assert copy.model.recipe == recipe
        assert copy.explain(file) == predictor.explain(file)
    assert cli("explain", file).stdout == f"{predictor.explain(file)}\n"
    with pytest.raises(NaiveBayesError, match="other settings"):
        Predictor.load(model, make_classic_recipe("mine", m=1.0, voters=("source", "subject")))


def test_unpickling_without_the_recipes_function_names_the_cause(tmp_path):
    script = (
        "import pickle, sys; from naivebayes import *\n"
        "def split_body(message): return message.body.split()\n"
        "recipe = Recipe('mine', (Voter('body', split_body),))\n"
        "sys.stdout.buffer.write(pickle.dumps(Predictor(recipe=recipe)))"
    )
    with pytest.raises(NaiveBayesError, match=r"split_body.*into a module"):
        pickle.loads(subprocess.check_output([sys.executable, "-c", script]))


@pytest.mark.parametrize("labels", [["spam", "ham"], [1, 0], [True, False], ["1", "0"], [1.0, 0.0]])
@pytest.mark.parametrize("container", ["builtins.list", "numpy.array", "pandas.Series"])
def test_texts_and_labels_come_in_any_container(container, labels):
    module, name = container.split(".")
    convert = getattr(pytest.importorskip(module), name)
    texts = convert(["win cash now, claim your prize", "lunch today or later?"])
    verdicts = Predictor.from_texts(texts, convert(labels)).classify_texts(texts)
    assert [verdict.label for verdict in verdicts] == ["spam", "ham"]


def test_token_statistics_tokenize_the_word_and_match_the_formula():
    texts = ["business business offers", "lunch"]
    predictor = Predictor.from_texts(texts, ["spam", "ham"], recipe=make_classic_recipe("x", m=1))
    statistics = predictor.get_token_statistics("Business")
    assert statistics.keys() == {"body", "subject"}
    assert (statistics["body"].token, statistics["body"].counts) == (
        "busines",
        {"ham": 0, "spam": 2},
    )
    assert statistics["body"].probabilities == approx({"ham": 1 / (1 + 4), "spam": 3 / (3 + 4)})
    assert train_topics().get_token_statistics("Win Cash")["body"].token == "win cash"


def test_classify_many_reads_an_open_file_as_a_source(predictor, sample):
    file = min(sample.glob("test/spam/*"))
    with file.open("rb") as stream:
        [verdict] = predictor.classify_many(stream)
    assert verdict.probabilities == predictor.classify(file).probabilities


def test_a_message_past_a_limit_keeps_its_index_in_a_list(predictor, caplog):
    too_deep = b"Content-Type: message/rfc822\n\n" * (MAX_DEPTH + 2)
    verdicts = list(predictor.classify_many([CASH, too_deep, LUNCH]))
    assert [verdict.source for verdict in verdicts] == ["#1", "#2", "#3"]
    assert (verdicts[1].unsure, verdicts[1].votes) == (True, {})
    assert "MIME levels" in caplog.text


def train_topics(**settings):
    predictor = Predictor(**settings)
    predictor.learn_many([(CASH, "money"), (LUNCH, "food")])
    return predictor


@pytest.mark.parametrize(
    ("invalid_call", "fix"),
    [
        (lambda s, empty: Predictor(s / "nowhere", s / "train/ham"), "check the path"),
        (lambda s, empty: Predictor(empty, s / "train/ham"), "no mail found"),
        (lambda s, empty: Predictor.from_corpus(s), "train/ and test/"),
        (lambda s, empty: Predictor().classify(CASH), "two labels"),
        (lambda s, empty: Predictor(s / "train/spam").classify_many(s), "only 'spam'"),
        (lambda s, empty: Predictor(recipe="best"), "default or classic"),
        (
            lambda s, empty: Predictor(recipe=Recipe("default", (Voter("a", extract_letters),))),
            "reserved",
        ),
        (lambda s, empty: Predictor(false_positive_cost=0), "above zero"),
        (lambda s, empty: train_topics().predict(CASH), "spam and ham"),
        (lambda s, empty: train_topics(false_positive_cost=9).classify(CASH), "spam and ham"),
        (lambda s, empty: train_topics().classify("Win cash now"), r"Message\(body="),
        (lambda s, empty: Message(body=None), "holds text"),
        (lambda s, empty: Message(recipients="a@example.org"), "lists"),
        (lambda s, empty: train_topics().learn(CASH, "caf\udce9"), "not a label"),
        (lambda s, empty: bool(train_topics().classify(CASH)), "predict"),
        (lambda s, empty: train_topics().classify_many(CASH), "in a list"),
        (lambda s, empty: train_topics().classify_texts("win cash"), "a list"),
        (lambda s, empty: train_topics().classify_texts(["a", None]), "index 1"),
        (lambda s, empty: Predictor.from_texts(["a", "b"], ["ham", float("nan")]), "index 1"),
        (lambda s, empty: Predictor.from_texts(["a", "b"], ["ham"]), "1 for 2"),
        (lambda s, empty: Predictor.from_corpus([(CASH, "a"), (LUNCH, None)]), "index 1"),
        (lambda s, empty: train_topics(recipe="classic").get_token_statistics("at"), "drops"),
        (lambda s, empty: make_classic_recipe("x", voters=["footer"]), "footer"),
        (lambda s, empty: train_topics().merge(Predictor(recipe="classic")), "same recipe"),
    ],
)
def test_an_invalid_call_gets_one_line_with_the_fix(sample, tmp_path, invalid_call, fix):
    with pytest.raises(NaiveBayesError, match=fix) as caught:
        invalid_call(sample, tmp_path)
    assert "\n" not in str(caught.value)


def test_importing_loads_nothing_heavy():
    code = "import sys, naivebayes.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"nltk", "numpy", "matplotlib", "torch", "sklearn", "bs4"} & set(loaded)
