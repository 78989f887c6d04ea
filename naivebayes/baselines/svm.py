"""`svm`: TF-IDF of the preprocessed subject and body into a linear support vector machine."""

from collections.abc import Callable
from functools import partial
from typing import Any, Final

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from naivebayes.baselines.preprocessing import (
    EMAIL_ADDRESS,
    URL,
    build_vocabulary,
    extract_content_words,
)
from naivebayes.errors import UsageError
from naivebayes.mail import MessageLike, as_message

PARTS: Final = {"both": ("subject", "body"), "subject": ("subject",), "body": ("body",)}
MIN_WORD_LENGTH: Final = 3  # the published method drops very short words


def tokenize_text(text: str) -> list[str]:
    words = extract_content_words(EMAIL_ADDRESS.sub(" ", URL.sub(" ", text)))
    return [word for word in words if len(word) >= MIN_WORD_LENGTH]


def extract_words(parts: str, message: MessageLike) -> list[str]:
    message = as_message(message)
    return [word for part in PARTS[parts] for word in tokenize_text(getattr(message, part))]


def make_word_extractor(parts: str = "both") -> Callable[[MessageLike], list[str]]:
    if parts not in PARTS:
        raise UsageError(f"parts must be one of {', '.join(PARTS)}, got {parts!r}")
    return partial(extract_words, parts)


class Svm:
    def fit(self, documents: list[list[str]], labels: list[int]) -> None:
        self.pipeline = make_pipeline(
            TfidfVectorizer(
                analyzer=list, vocabulary=build_vocabulary(documents), sublinear_tf=True
            ),
            LinearSVC(random_state=1),
        ).fit(documents, labels)

    def predict(self, documents: list[list[str]]) -> Any:
        return self.pipeline.predict(documents)
