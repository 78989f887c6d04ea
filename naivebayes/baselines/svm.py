"""`svm`: TF-IDF of the preprocessed subject and body into a linear support vector machine."""

from typing import Any, Final

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from naivebayes.baselines import preprocessing
from naivebayes.errors import UsageError
from naivebayes.mail import MessageLike, as_message

PARTS: Final = {"both": ("subject", "body"), "subject": ("subject",), "body": ("body",)}
MIN_WORD_LENGTH: Final = 3  # the published method drops very short words


class Svm:
    def __init__(self, parts: str = "both") -> None:
        if parts not in PARTS:
            raise UsageError(f"parts must be one of {', '.join(PARTS)}, got {parts!r}")
        self.parts = PARTS[parts]

    def extract_features(self, message: MessageLike) -> list[str]:
        message = as_message(message)
        text = " ".join(getattr(message, part) for part in self.parts)
        text = preprocessing.EMAIL_ADDRESS.sub(" ", preprocessing.URL.sub(" ", text))
        words = preprocessing.extract_content_words(text)
        return [word for word in words if len(word) >= MIN_WORD_LENGTH]

    def fit(self, documents: list[list[str]], labels: list[int]) -> None:
        vocabulary = preprocessing.build_vocabulary(documents)
        vectorizer = TfidfVectorizer(analyzer=list, vocabulary=vocabulary, sublinear_tf=True)
        self.pipeline = make_pipeline(vectorizer, LinearSVC(random_state=1)).fit(documents, labels)

    def predict(self, documents: list[list[str]]) -> Any:
        return self.pipeline.predict(documents)
