import numpy as np
import pytest
from pytest import approx
from scipy.sparse import csr_matrix
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.naive_bayes import GaussianNB

from naivebayes.baselines import counts, create
from naivebayes.errors import UsageError
from naivebayes.mail import Message


def generate_counts(messages, features, seed=1):
    return csr_matrix(np.random.default_rng(seed).poisson(0.5, (messages, features)), dtype=float)


def test_keeps_alphabetic_words_seen_more_than_ten_times():
    message = Message(subject="Kept", body="kept, dropped; the 42 the 42 " * 10)
    assert counts.counter([counts.words(message)]).vocabulary == ["kept"]


@pytest.mark.parametrize("messages", [15, 60])
@pytest.mark.parametrize(
    ("method", "reference"),
    [("svd", TruncatedSVD(10, algorithm="arpack")), ("pca", PCA(10, svd_solver="full"))],
)
def test_reduction_agrees_with_scikit_learn_on_unseen_rows(method, reference, messages):
    train, test = generate_counts(messages, 40), generate_counts(7, 40, seed=2)
    actual = counts.Reduction(method, keep=0.25).fit(train).transform(test)
    assert actual == approx(reference.fit(train.toarray()).transform(test.toarray()), abs=1e-8)


@pytest.mark.parametrize(("method", "rank"), [("svd", 5), ("pca", 4)])
def test_reduction_keeps_no_more_components_than_the_rank(method, rank):
    assert counts.Reduction(method, keep=1).fit(generate_counts(5, 40)).components.shape == (
        40,
        rank,
    )


def test_reduction_limits_the_message_count():
    with pytest.raises(UsageError, match="at most 15,000"):
        counts.Reduction("svd", 0.5).fit(csr_matrix((15_001, 3)))


def test_gaussian_in_batches_agrees_with_one_dense_fit():
    rows = generate_counts(3 * counts.BATCH_SIZE + 1, 30)
    labels = sorted(np.random.default_rng(1).integers(3, size=rows.shape[0]).tolist())
    rows = rows.multiply((np.arange(30) != np.c_[labels]).astype(float)).tocsr()  # no variance
    actual, reference = counts.BatchedGaussianNB(), GaussianNB().fit(rows.toarray(), labels)
    actual.fit(rows, labels)
    assert actual.model.var_ == approx(reference.var_, rel=1e-9, abs=0)
    assert list(actual.predict(rows)) == list(reference.predict(rows.toarray()))


@pytest.mark.parametrize("name", ["tree", "gaussian"])
@pytest.mark.parametrize("reduction", ["svd", "pca"])
def test_a_reduced_model_learns(name, reduction):
    messages = [Message(body=text * n) for n in (4, 5, 6) for text in ("win cash ", "team lunch ")]
    classifier = create(name, reduction=reduction, keep=0.5).fit(messages, ["spam", "ham"] * 3)
    assert classifier.model.reduction.components.shape == (4, 2)
    assert classifier.predict(messages[:2]) == ["spam", "ham"]


@pytest.mark.parametrize("settings", [{}, {"reduction": "pca"}])
def test_identical_word_counts_are_rejected(settings):
    with pytest.raises(UsageError, match="same word counts"):
        create("gaussian", **settings).fit([Message(body="echo " * 11)] * 2, ["spam", "ham"])
