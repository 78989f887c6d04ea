from random import Random

import pytest

from naivebayes import Predictor


@pytest.mark.parametrize("count", [0, 3, 50, 5000])
def test_telling_tokens_equal_a_ranking_of_every_token(count, model, monkeypatch):
    random, words = Random(0), [f"w{n}" for n in range(200)]
    texts = [" ".join(random.choices(words, k=3)) for _ in range(900)]
    predictor = Predictor.from_texts(texts, ["a", "b"] * 450)
    counts = predictor.model.get_classifiers()["body"].counts
    ratios = [(n / (counts["b"][token] + 1), token) for token, n in counts["a"].items()]
    expected = [token for _, token in sorted(ratios, reverse=True)[:count]]
    monkeypatch.setattr("naivebayes.storage.schema.MIN_INDEXED_COUNT", 3)
    predictor.save(model)
    for each in predictor, Predictor.open(model):
        assert each.telling_tokens(count)["a"] == expected
