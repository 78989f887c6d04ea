"""`lstm`: word embeddings into two bidirectional LSTM layers."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import count
from os import PathLike
from statistics import mode
from typing import Any, Final

import torch
from nltk.stem import PorterStemmer
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from naivebayes.baselines.glove import read_glove
from naivebayes.baselines.preprocessing import URL, build_vocabulary, extract_content_words
from naivebayes.baselines.training import train_network, use_fixed_seed
from naivebayes.mail import MessageLike, as_message

EMBEDDING_DIMENSION: Final = 100
LAYERS: Final = 2
HIDDEN_UNITS: Final = 25
BATCH_SIZE: Final = 25
EPOCHS: Final = 10
# The published method does not specify these.
MAX_WORDS: Final = 200  # time is linear in the length, and the first words indicate the topic
MAX_VOCABULARY: Final = 20_000  # Adam updates every embedding at every step
EMBEDDING_STD: Final = 0.1  # ten epochs do not overcome PyTorch's default of 1
VALIDATION_INTERVAL: Final = 10  # every tenth message is held out
PADDING_INDEX: Final = 0

stem_word = lru_cache(maxsize=100_000)(PorterStemmer().stem)


class Network(nn.Module):  # type: ignore[misc, unused-ignore]
    def __init__(self, embeddings: Tensor, label_count: int) -> None:
        super().__init__()
        word_count, dimension = embeddings.shape
        self.embedding = nn.Embedding(word_count, dimension, PADDING_INDEX, _weight=embeddings)
        self.lstm = nn.LSTM(dimension, HIDDEN_UNITS, LAYERS, bidirectional=True, batch_first=True)
        self.output = nn.Linear(2 * HIDDEN_UNITS, label_count)

    def forward(self, words: Tensor) -> Any:
        states, _ = self.lstm(self.embedding(words))
        return self.output(states.amax(dim=1))


class Lstm:
    def __init__(self, glove: str | PathLike[str] | None = None) -> None:
        self.glove = glove
        # Reading one line reports a wrong file before any training starts.
        self.dimension = EMBEDDING_DIMENSION if glove is None else len(next(read_glove(glove))[1])

    def extract_features(self, message: MessageLike) -> list[str]:
        """The first stems of the body, or of the subject if preprocessing leaves no body."""
        message = as_message(message)
        body = extract_content_words(URL.sub(" ", message.body))
        words = body or extract_content_words(URL.sub(" ", message.subject))
        return list(map(stem_word, words[:MAX_WORDS]))

    def fit(self, documents: list[list[str]], labels: list[int]) -> None:
        vocabulary = build_vocabulary(documents)[:MAX_VOCABULARY]
        self.word_indices = dict(zip(vocabulary, count(PADDING_INDEX + 1)))
        self.sequence_length = max(map(len, documents))
        self.majority_label = mode(labels)
        words = self._encode(documents)
        has_words = words[:, 0] != PADDING_INDEX
        words, targets = words[has_words], torch.tensor(labels)[has_words]
        with use_fixed_seed():
            self.network = Network(self._initialize_embeddings(), max(labels) + 1)
            training, validation = _split_validation_rows(targets)

            def compute_losses(epoch: int) -> Iterator[Tensor]:
                for batch in torch.split(training[torch.randperm(len(training))], BATCH_SIZE):
                    yield cross_entropy(self.network(words[batch]), targets[batch])

            def compute_error(epoch: int) -> float:
                logits = self._compute_logits(words[validation])
                return float(cross_entropy(logits, targets[validation]))

            self.history = train_network(self.network, compute_losses, compute_error, EPOCHS)

    def predict(self, documents: list[list[str]]) -> Tensor:
        words = self._encode(documents)
        predictions = self._compute_logits(words).argmax(dim=1)
        return predictions.where(words[:, 0] != PADDING_INDEX, self.majority_label)

    def _compute_logits(self, words: Tensor) -> Tensor:
        with torch.no_grad():
            return torch.cat([self.network(batch) for batch in torch.split(words, BATCH_SIZE)])

    def _encode(self, documents: list[list[str]]) -> Tensor:
        """Rows of one length, so that a message's label never depends on the rest of its batch."""
        rows = torch.full((len(documents), self.sequence_length), PADDING_INDEX)
        for row, words in zip(rows, documents, strict=True):
            indices = [self.word_indices[word] for word in words if word in self.word_indices]
            row[: len(indices)] = torch.tensor(indices[: len(row)])
        return rows

    def _initialize_embeddings(self) -> Tensor:
        embeddings = EMBEDDING_STD * torch.randn(len(self.word_indices) + 1, self.dimension)
        embeddings[PADDING_INDEX] = 0
        # GloVe lists words, most frequent first. Each stem takes the vector of its first word.
        missing = dict(self.word_indices)
        for word, vector in () if self.glove is None else read_glove(self.glove):
            if index := missing.pop(stem_word(word), None):
                embeddings[index] = torch.tensor(vector)
        return embeddings


def _split_validation_rows(labels: Tensor) -> tuple[Tensor, Tensor]:
    """Indices of the training rows and the validation rows, stratified by label."""
    rows = torch.randperm(len(labels))
    rows = rows[labels[rows].argsort(stable=True)]
    is_validation = torch.arange(1, len(rows) + 1) % VALIDATION_INTERVAL == 0
    # With too few rows to hold one out, validate on the training rows.
    return rows[~is_validation], rows[is_validation] if is_validation.any() else rows
