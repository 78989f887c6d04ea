"""`tree` and `gaussian`: a decision tree or Gaussian naive Bayes on word counts, reduced or not."""

from typing import Any, Final, Self

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import issparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import KernelCenterer, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import gen_batches
from sklearn.utils.extmath import svd_flip

from naivebayes.baselines.preprocessing import build_vocabulary, extract_content_words
from naivebayes.errors import UsageError
from naivebayes.mail import MessageLike, as_message

MIN_COUNT: Final = 11  # the published method drops words that occur 10 times or fewer
# A reduction holds three square matrices with a row per message: 5.4 GB at this size.
MAX_REDUCED_MESSAGES: Final = 15_000
BATCH_SIZE: Final = 100  # rows in each dense batch


def words(message: MessageLike) -> list[str]:
    message = as_message(message)
    return extract_content_words(f"{message.subject} {message.body}")


def counter(documents: list[list[str]]) -> CountVectorizer:
    vocabulary = build_vocabulary(documents, MIN_COUNT)
    return CountVectorizer(analyzer=list, vocabulary=vocabulary, dtype=float)


def classifier(name: str) -> Any:
    return DecisionTreeClassifier(random_state=1) if name == "tree" else BatchedGaussianNB()


class CountModel:
    """`reduction` is "svd" or "pca", and `keep` is the fraction of the features that remains."""

    extract_features = staticmethod(words)

    def __init__(self, name: str, reduction: str | None = None, keep: float = 0.5) -> None:
        self.classifier = classifier(name)
        self.reduction = None if reduction is None else Reduction(reduction, keep)

    def fit(self, documents: list[list[str]], labels: list[int]) -> None:
        self.vectorizer = counter(documents)
        rows = self.vectorizer.transform(documents)
        if (rows.max(axis=0) != rows.min(axis=0)).nnz == 0:
            raise UsageError("every message has the same word counts: train on more messages")
        if self.reduction:
            rows = self.reduction.fit(rows).transform(rows)
        self.classifier.fit(rows, labels)

    def predict(self, documents: list[list[str]]) -> Any:
        rows = self.vectorizer.transform(documents)
        return self.classifier.predict(self.reduction.transform(rows) if self.reduction else rows)


class Reduction:
    """Project counts on their top components. PCA subtracts the mean first; SVD does not.

    The result equals that of scikit-learn's `TruncatedSVD` and `PCA`, whose solvers are slow for
    thousands of components. If X = U S V', then X X' = U S² U' and V = X' U / S, so X stays sparse.
    """

    def __init__(self, method: str, keep: float) -> None:
        if method not in ("svd", "pca"):
            raise UsageError(f"reduction must be svd or pca, got {method!r}")
        if not 0 < keep <= 1:
            raise UsageError(f"keep must be a fraction in (0, 1], such as 0.25, got {keep}")
        self.method, self.keep = method, keep

    def fit(self, counts: Any) -> Self:
        message_count, feature_count = counts.shape
        if message_count > MAX_REDUCED_MESSAGES:
            raise UsageError(
                f"{message_count:,} messages are too many to reduce: "
                f"train on at most {MAX_REDUCED_MESSAGES:,}, or on all features"
            )
        gram_matrix = (counts @ counts.T).toarray()
        if self.method == "pca":
            gram_matrix = KernelCenterer().fit(gram_matrix).transform(gram_matrix, copy=False)
        eigenvalues, u = eigh(gram_matrix.T, overwrite_a=True, driver="evd")
        # Components beyond the rank of the counts are rounding noise.
        rank = np.count_nonzero(eigenvalues > eigenvalues[-1] * message_count * np.finfo(float).eps)
        top_indices = np.argsort(-eigenvalues)[: min(rank, max(1, int(self.keep * feature_count)))]
        components = counts.T @ u[:, top_indices] / np.sqrt(eigenvalues[top_indices])
        self.components = svd_flip(components, None)[0]
        mean = np.asarray(counts.mean(axis=0)).ravel()
        self.projected_mean = mean @ self.components if self.method == "pca" else 0.0
        return self

    def transform(self, counts: Any) -> Any:
        return counts @ self.components - self.projected_mean


class BatchedGaussianNB:
    """`GaussianNB` in batches: it takes only dense rows, and a dense corpus fills gigabytes."""

    def fit(self, rows: Any, labels: list[int]) -> None:
        # partial_fit would smooth by each batch's variance, so smooth as fit does, at the end.
        self.model = GaussianNB(var_smoothing=0)
        classes = np.unique(labels)
        for batch in gen_batches(rows.shape[0], BATCH_SIZE):
            self.model.partial_fit(_make_dense(rows[batch]), labels[batch], classes)
        variances = StandardScaler(with_mean=False).fit(rows).var_
        self.model.var_ += GaussianNB().var_smoothing * variances.max()

    def predict(self, rows: Any) -> Any:
        batches = gen_batches(rows.shape[0], BATCH_SIZE)
        return np.concatenate([self.model.predict(_make_dense(rows[batch])) for batch in batches])


def _make_dense(rows: Any) -> Any:
    return rows.toarray() if issparse(rows) else rows
