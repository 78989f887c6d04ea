import pickle
from dataclasses import replace
from math import exp
from random import Random

import pytest
from pytest import approx

from naivebayes import DEFAULT, Message, Predictor, Recipe, Voter
from naivebayes.weighted.terms import DESCRIPTIONS, describe_weights


def generate_text(random, label, word_count):
    """Half of the words are the label's own, and the rest are common to all labels."""
    prefixes = random.choices([label, "common"], k=word_count)
    return " ".join(f"{prefix}{random.randrange(60)}" for prefix in prefixes)


def generate_examples(sizes, word_count=30):
    random = Random(0)
    return [
        (Message(body=generate_text(random, label, word_count)), label)
        for label, size in sizes.items()
        for _ in range(size)
    ]


def train(examples, **options):
    predictor = Predictor(**options)
    predictor.learn_many(examples)
    return predictor


@pytest.fixture(scope="module", params=[("ham", "spam"), ("ham", "spam", "work"), ("spam", "work")])
def predictor(request):
    return train(generate_examples(dict.fromkeys(request.param, 100)))


def get_non_spam_label(predictor):
    return min(predictor.model.messages.keys() - {"spam"})


@pytest.mark.parametrize("layout", ["{spam} {padding}", "{padding} {spam}"])
def test_padded_spam_is_caught_by_the_padding_term(predictor, layout):
    random = Random(1)
    spam = generate_text(random, "spam", 30)
    padding = generate_text(random, get_non_spam_label(predictor), 300)
    explanation = predictor.explain(Message(body=layout.format(spam=spam, padding=padding)))
    assert explanation.verdict.label == "spam"
    assert explanation.verdict.votes["body"] != "spam"
    terms = {part.name: part.push for part in explanation.parts}
    assert terms["body padding"] > explanation.score > 0
    probabilities = explanation.verdict.probabilities
    assert exp(explanation.score) == approx(
        probabilities["spam"] / probabilities[explanation.rival]
    )
    for kind in "prior", "bias", "length", "padding":
        assert f"{kind}: {DESCRIPTIONS[kind]}" in str(explanation)


def test_long_ham_is_not_taken_for_padded_spam(predictor):
    label = get_non_spam_label(predictor)
    assert predictor.classify(Message(body=generate_text(Random(1), label, 500))).label == label


@pytest.mark.parametrize("body", ["spam1", "spam1 spam2 spam3 spam4 spam5 un deux trois quatre"])
def test_a_confident_score_from_few_known_tokens_is_unsure(predictor, body):
    explanation = predictor.explain(Message(body=body))
    assert explanation.verdict.unsure
    assert "knows too few" in str(explanation)


def test_a_short_message_is_not_sure_on_the_bias_alone(predictor):
    original = predictor.model.get_scorer()
    weights = original.weights | {"bias spam": 20.0}
    scorer = predictor.model.recipe.create_scorer(original.classifiers, weights)
    neutral, spammy = (
        scorer.compute_vote([[f"{prefix}{n}" for n in range(7)], *[[]] * 6]).make_verdict()
        for prefix in ("common", "spam")
    )
    assert neutral.probabilities["spam"] > 0.99
    assert neutral.unsure
    assert not spammy.unsure


def test_nonsense_words_leave_spam_sure(predictor):
    nonsense = " ".join(f"unseen{index}" for index in range(300))
    verdict = predictor.classify(Message(body=f"{generate_text(Random(1), 'spam', 30)} {nonsense}"))
    assert (verdict.label, verdict.unsure) == ("spam", False)


def test_every_weight_has_a_description(predictor):
    voters = [voter.name for voter in predictor.model.recipe.voters]
    descriptions = describe_weights(voters, predictor.model.messages)
    assert predictor.summarize_model().weights.keys() <= descriptions.keys()


@pytest.mark.parametrize(
    ("sizes", "label", "probability"),
    [
        ({"ham": 10, "spam": 30}, "ham", 0.5),
        ({"ham": 30, "spam": 10}, "ham", 0.75),
        ({"art": 5, "news": 10, "work": 25}, "work", 0.625),
    ],
)
def test_without_evidence_the_label_is_never_less_probable_than_another(sizes, label, probability):
    verdict = train(generate_examples(sizes)).classify(Message(body="unseen"))
    assert (verdict.label, verdict.probability, verdict.unsure) == (
        label,
        approx(probability),
        True,
    )


def test_a_header_that_only_the_spam_had_is_no_evidence():
    examples = generate_examples({"ham": 50, "spam": 50})
    header = b"From: ana@example.org\nTo: bo@example.org\nMessage-ID: <1@example.org>\n\n"
    predictor = train(
        (header + message.body.encode() if label == "spam" else message, label)
        for message, label in examples
    )
    body = generate_text(Random(1), "ham", 10)
    expected = predictor.classify(Message(body=body)).probabilities
    assert predictor.classify(header + body.encode()).probabilities == approx(expected)


def test_many_labels_get_the_same_weights_in_any_order_of_learning():
    examples = generate_examples({"ham": 40, "news": 5, "spam": 20, "work": 10}, word_count=4)
    weights = train(examples).summarize_model().weights
    assert train(examples[::-1]).summarize_model().weights == weights
    assert len({weights[f"bias {label}"] for label in ("ham", "news", "spam", "work")}) == 4


def test_a_users_voter_with_one_token_can_be_sure():
    recipe = Recipe("sender only", (Voter("address", lambda message: [message.sender]),))
    examples = [
        (Message(sender=f"{label}@example.org", body=str(index)), label)
        for label in ("ham", "spam")
        for index in range(50)
    ]
    verdict = train(examples, recipe=recipe).classify(Message(sender="spam@example.org"))
    assert (verdict.label, verdict.unsure) == ("spam", False)


@pytest.mark.parametrize("name", ["subject length", "padded subject", "prior", "bias spam"])
def test_a_voter_may_have_the_name_of_another_term(name, model):
    examples = [
        (replace(m, subject=m.body[:20]), k) for m, k in generate_examples({"ham": 30, "spam": 30})
    ]
    probabilities = []
    for voter_name in name, "other":
        recipe = Recipe("mine", (*DEFAULT.voters, Voter(voter_name, lambda m: m.body.split()[-3:])))
        train(examples, recipe=recipe).save(model)
        explanation = Predictor.load(model, recipe).explain(examples[0][0])
        assert len({part.name for part in explanation.parts}) == len(explanation.parts)
        probabilities.append(explanation.score)
    assert probabilities[0] == approx(probabilities[1])


def test_spam_with_strong_evidence_both_ways_is_unsure_and_explained(predictor):
    random, ham = Random(1), get_non_spam_label(predictor)
    body = f"{generate_text(random, 'spam', 200)} {generate_text(random, ham, 120)}"
    explanation = predictor.explain(Message(body=body))
    assert explanation.verdict.probabilities["spam"] > 0.95
    assert explanation.verdict.unsure
    assert "of the strong evidence points to ham" in str(explanation)


def test_hidden_text_counts_towards_spam_and_never_towards_ham(predictor):
    random, ham_label = Random(1), get_non_spam_label(predictor)
    spam, ham = generate_text(random, "spam", 40), generate_text(random, ham_label, 400)

    def make_mail(shown, hidden):
        return f"Content-Type: text/html\n\n<p>{shown}</p><div hidden>{hidden}</div>".encode()

    assert predictor.classify(make_mail(spam, ham)) == predictor.classify(make_mail(spam, ""))
    explanation = predictor.explain(make_mail("common1", spam))
    assert (explanation.verdict.label, explanation.verdict.unsure) == ("spam", False)
    assert "counting text that may be hidden" in str(explanation)


def test_a_used_scorer_can_be_sent_to_a_worker(predictor):
    scorer, tokens = predictor.model.get_scorer(), [["spam1", "common2"], *[[]] * 6]
    expected = scorer.compute_vote(tokens)
    assert pickle.loads(pickle.dumps(scorer)).compute_vote(tokens) == expected
