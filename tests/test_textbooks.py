"""The textbooks' worked examples, and agreement with scikit-learn, for every variant."""

import pickle
from collections import Counter
from math import exp, log

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from snapshots import get_counts

from naivebayes import (
    BernoulliNaiveBayes,
    Message,
    NaiveBayes,
    NaiveBayesError,
    Predictor,
    make_classic_recipe,
)
from naivebayes.evaluation import Corpus, compare, evaluate

# Jurafsky and Martin, Speech and Language Processing, "Naive Bayes", the worked example.
REVIEWS = {
    "just plain boring": "negative",
    "entirely predictable and lacks energy": "negative",
    "no surprises and very few laughs": "negative",
    "very powerful": "positive",
    "the most fun film of the summer": "positive",
}
# Manning, Raghavan and Schütze, Introduction to Information Retrieval, examples 13.1 and 13.2.
CHINA = {
    "Chinese Beijing Chinese": "china",
    "Chinese Chinese Shanghai": "china",
    "Chinese Macao": "china",
    "Tokyo Japan Chinese": "other",
}
CHINA_QUERY = ["Chinese", "Chinese", "Chinese", "Tokyo", "Japan"]

VARIANTS = [
    {},
    {"unknown": "ignore"},
    {"event_model": "binary"},
    {"event_model": "bernoulli", "max_features": 50},
    {"prior": {"Ham": 0.8, "spam": 0.2}, "min_count": 3},
]

token_lists = st.lists(st.sampled_from("abcdefgh"), max_size=8)
corpora = st.lists(st.tuples(token_lists, st.sampled_from("xyz")), max_size=10).map(
    lambda examples: [(["a"], "x"), (["b", "b"], "y"), *examples]
)


def make_recipe(**options):
    options = {"m": 1, "voters": ["body"], "tokenizer": str.split} | options
    return make_classic_recipe("homework", **options)


def train_predictor(labels_by_text, **options):
    return Predictor.from_texts(
        labels_by_text, [*labels_by_text.values()], recipe=make_recipe(**options)
    )


def train_model(model, examples):
    for tokens, label in examples:
        model.learn(tokens, label)
    return model


def compute_joint_probabilities(model, tokens):
    return {label: exp(score) for label, score in model.log_scores(tokens).items()}


def test_the_five_reviews():
    predictor = train_predictor(REVIEWS, unknown="ignore")
    model, text = predictor.get_classifier("body"), "predictable with no fun"
    scores = compute_joint_probabilities(model, text.split())
    assert model.vocabulary_size == 20
    assert scores == approx({"negative": 3 / 5 * 2 * 2 / 34**3, "positive": 2 / 5 * 2 / 29**3})
    # The book truncates 3.28e-5.
    assert scores == approx({"negative": 6.1e-5, "positive": 3.2e-5}, abs=1e-6)
    [verdict] = predictor.classify_texts([text])
    assert verdict.label == "negative"
    assert verdict.probability == approx(scores["negative"] / sum(scores.values()))


def test_the_china_example_with_the_multinomial_model():
    model = train_predictor(CHINA, unknown="ignore").get_classifier()
    assert exp(model.log_likelihood("Chinese", "china")) == approx(3 / 7)
    scores = compute_joint_probabilities(model, CHINA_QUERY)
    assert (round(scores["china"], 4), round(scores["other"], 4)) == (0.0003, 0.0001)


def test_the_china_example_with_the_bernoulli_model():
    direct = train_model(BernoulliNaiveBayes(m=1), ((k.split(), v) for k, v in CHINA.items()))
    for model in direct, train_predictor(CHINA, event_model="bernoulli").get_classifier():
        assert exp(model.log_likelihood("Chinese", "china")) == approx(4 / 5)
        scores = compute_joint_probabilities(model, CHINA_QUERY)
        assert (round(scores["china"], 3), round(scores["other"], 3)) == (0.005, 0.022)


@pytest.mark.parametrize("event_model", ["multinomial", "binary", "bernoulli"])
@given(
    corpora,
    st.lists(st.sampled_from("abcdq")),
    st.sampled_from([0.001, 1]),
    st.integers(1, 2),
    st.booleans(),
)
def test_posteriors_equal_scikit_learns(event_model, examples, query, m, min_count, has_prior):
    naive_bayes = pytest.importorskip("sklearn.naive_bayes")
    labels_by_text = {" ".join(tokens): label for tokens, label in reversed(examples)}
    labels = sorted(set(labels_by_text.values()))
    prior = {k: 2 * (i + 1) / len(labels) / (len(labels) + 1) for i, k in enumerate(labels)}

    def count_tokens(tokens):
        return Counter(tokens if event_model == "multinomial" else set(tokens))

    counters = [count_tokens(text.split()) for text in labels_by_text]
    columns = [token for token, count in sum(counters, Counter()).items() if count >= min_count]
    if not columns:
        return
    peer_class = (
        naive_bayes.BernoulliNB if event_model == "bernoulli" else naive_bayes.MultinomialNB
    )
    peer = peer_class(alpha=m, class_prior=[*prior.values()] if has_prior else None)
    peer.fit([[each[t] for t in columns] for each in counters], [*labels_by_text.values()])
    [row] = peer.predict_proba([[count_tokens(query)[t] for t in columns]])
    expected = approx(dict(zip(labels, row, strict=True)), abs=1e-9)

    options = {"m": m, "min_count": min_count, "prior": prior if has_prior else None}
    predictor = train_predictor(
        labels_by_text, event_model=event_model, unknown="ignore", **options
    )
    assert predictor.get_classifier().compute_posteriors(query) == expected
    assert predictor.classify_texts([" ".join(query)])[0].probabilities == expected


@given(corpora, token_lists)
def test_a_bernoulli_model_can_go_on_learning(examples, query):
    model = train_model(BernoulliNaiveBayes(), examples[:2])
    model.log_scores(query)
    expected = train_model(BernoulliNaiveBayes(), examples).log_scores(query)
    assert train_model(model, examples[2:]).log_scores(query) == approx(expected)


def test_bernoulli_log_odds_count_absent_tokens():
    model = train_predictor(CHINA, event_model="bernoulli").get_classifier()
    scores = model.log_scores(CHINA_QUERY)
    expected = scores["china"] - scores["other"] - log(3)
    assert model.log_odds(CHINA_QUERY, ["china"]) == ({"china": approx(expected)}, 3)


@pytest.mark.parametrize("model_class", [NaiveBayes, BernoulliNaiveBayes])
@given(corpora)
def test_rankings_equal_their_formulas(model_class, examples):
    metrics = pytest.importorskip("sklearn.metrics")
    model = train_model(model_class(1), examples)
    pooled = train_model(model_class(1), ((t, "x" if k == "x" else "rest") for t, k in examples))
    trials = examples if model.is_binary else [([t], k) for tokens, k in examples for t in tokens]

    def compute_pmi(token):
        joint = (model.log_likelihood(token, k) + model.log_prior(k) for k in model.messages)
        return model.log_likelihood(token, "x") - log(sum(map(exp, joint)))

    def compute_mutual_information(token):
        table = Counter((token in tokens, label == "x") for tokens, label in trials)
        rows = pytest.importorskip("numpy").array([[table[a, b] for a in (0, 1)] for b in (0, 1)])
        return metrics.mutual_info_score(None, None, contingency=rows)

    formulas = {
        "log_ratio": lambda t: pooled.log_likelihood(t, "x") - pooled.log_likelihood(t, "rest"),
        "pmi": compute_pmi,
        "mutual_information": compute_mutual_information,
    }
    for measure, formula in formulas.items():
        ranking = model.rank_tokens("x", measure=measure)
        assert dict(ranking) == approx({t: formula(t) for tokens, _ in examples for t in tokens})
        assert ranking == sorted(ranking, key=lambda pair: (-pair[1], pair[0]))


def test_max_features_keeps_the_most_informative_tokens_and_every_stored_count():
    predictor = train_predictor(CHINA, event_model="bernoulli", max_features=2)
    assert predictor.get_classifier().vocabulary == {"Japan", "Tokyo"}
    assert get_counts(predictor) == get_counts(train_predictor(CHINA, event_model="bernoulli"))
    assert predictor.get_token_statistics("Macao")["body"].probabilities == {"china": 0, "other": 0}


def test_the_vocabulary_is_selected_inside_each_fold():
    # Each pair shares a word that, within a fold's training set, occurs once or belongs to others.
    texts, labels = [f"pair{n // 2} own{n}" for n in range(20)], ["a", "a", "b", "b"] * 5
    corpus = Corpus.from_texts(texts, labels)
    assert evaluate(corpus, recipe=make_recipe(unknown="ignore")).metrics.accuracy > 0.7
    outcomes = evaluate(corpus, recipe=make_recipe(min_count=2)).outcomes
    assert {round(outcome.verdict.probability, 9) for outcome in outcomes} == {0.5}


def test_changing_a_returned_classifier_leaves_the_predictor_alone():
    predictor = train_predictor(REVIEWS)
    predictor.get_classifier().learn(["fun"], "negative")
    assert get_counts(predictor) == get_counts(train_predictor(REVIEWS))


@pytest.mark.parametrize("options", VARIANTS, ids=str)
def test_a_variant_is_saved_explained_and_compared(options, sample, model, cli):
    recipe, file = make_recipe(**options), min(sample.glob("test/spam/*"))
    predictor = Predictor.from_corpus(sample / "train", recipe=recipe)
    explanation = predictor.explain(file)
    predictor.save(model)
    for copy in Predictor.load(model), Predictor.open(model), pickle.loads(pickle.dumps(predictor)):
        assert copy.explain(file) == explanation
    assert cli("explain", file).stdout == f"{explanation}\n"

    empty = predictor.get_classifier().log_scores([])
    constant = empty[explanation.verdict.label] - empty[explanation.rival]
    assert constant + sum(clue.push for clue in explanation.clues) == approx(explanation.score)
    results = compare([recipe], sample / "train", sample / "test")
    assert results["homework"].metrics == evaluate(predictor, sample / "test").metrics


def test_a_students_own_function_is_passed_again_with_the_same_options(model):
    options = {"tokenizer": lambda text: (word[:4] for word in text.split()), "min_count": 2}
    predictor = train_predictor(REVIEWS, **options)
    predictor.save(model)
    assert Predictor.load(model, make_recipe(**options)).get_classifier().vocabulary == {
        "and",
        "the",
        "very",
    }
    with pytest.raises(NaiveBayesError, match="recipe=yours"):
        Predictor.load(model)
    with pytest.raises(NaiveBayesError, match="other settings"):
        Predictor.load(model, make_recipe(**options | {"min_count": 3}))


@pytest.mark.parametrize("voters", [["body"], ["body", "subject"]])
@pytest.mark.parametrize(("cost", "label"), [(1, "spam"), (2.9, "spam"), (3.1, "ham"), (11, "ham")])
def test_the_cost_applies_to_each_voters_posterior(voters, cost, label):
    examples = [
        (Message(subject=text, body=text), key) for text, key in [("a a", "spam"), ("b b", "ham")]
    ]
    recipe = make_recipe(voters=voters)
    predictor = Predictor.from_corpus(examples, recipe=recipe, false_positive_cost=cost)
    verdict = predictor.classify(Message(subject="a", body="a"))  # 3 to 1 for each voter
    assert (verdict.label, set(verdict.votes.values())) == (label, {label})
    assert predictor.predict(Message(subject="a a a", body="a a a"))  # 27 to 1


def test_pruning_a_majority_model_ignores_the_dropped_tokens(model):
    texts = {"win win": "spam", "lunch " * 20 + "rare words": "ham"}
    predictor = train_predictor(texts)
    predictor.prune()
    predictor.save(model)
    query = ["lunch rare words"]
    expected = train_predictor(texts, min_count=2).classify_texts(query)
    assert (
        predictor.classify_texts(query) == Predictor.open(model).classify_texts(query) == expected
    )
    assert expected[0].label == "ham"


def test_telling_tokens_come_from_the_body_wherever_it_is_listed():
    examples = [(Message(subject="hello", body="win"), "spam"), (Message(body="lunch"), "ham")]
    predictor = Predictor.from_corpus(examples, recipe=make_recipe(voters=["subject", "body"]))
    assert predictor.telling_tokens(1) == {"ham": ["lunch"], "spam": ["win"]}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"tokenizer": "split"}, "a function"),
        ({"tokenizer": str.lower}, "must return a list"),
        ({"tokenizer": print}, "must return a list"),
        ({"tokenizer": lambda text: [("a", "b")]}, "must be a str"),
        ({"tokenizer": lambda text: ["a", ("a", "b")]}, "must be a str"),
        ({"event_model": "gaussian"}, "event_model"),
        ({"unknown": "drop"}, "unknown"),
        ({"min_count": 0}, "min_count"),
        ({"max_features": 2.5}, "max_features"),
        ({"prior": {"negative": 0.5, "positive": 0.6}}, "sum to 1"),
        ({"prior": {"ham": 0.5, "spam": 0.5}}, "label 'negative'"),
    ],
)
def test_an_invalid_option_is_named(options, cause):
    with pytest.raises(NaiveBayesError, match=cause):
        train_predictor(REVIEWS, **options).classify_texts(["fun"])
