"""Synthetic mail that isolates one behaviour of a classifier, and a corpus in the same form.

The words are made up, so a list of spam keywords is no help. Only the fault under test may decide a
prediction: unless an exercise says otherwise, messages are short, both labels have the same amount
of text, and every word of a test message was seen under both labels.
"""

import random
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from pathlib import Path
from typing import Final

from naivebayes.errors import SourceError

type Example = tuple[bytes, bool]  # a raw message, and whether it is spam

SPAM: Final = True
HAM: Final = False
LABELS: Final = (SPAM, HAM)
LABEL_NAMES: Final = frozendict({SPAM: "spam", HAM: "ham"})
FIELDS: Final = ("subject", "recipients", "body")
# Every prediction must be correct, so guessing passes a check once in 2 ** 12 attempts.
TEST_MESSAGES_PER_LABEL: Final = 6
# In the repository this is a symbolic link to corpora/sample. A wheel holds the files.
SAMPLE_CORPUS_DIRECTORY: Final = Path(__file__).parent / "data" / "sample"


@dataclass(frozen=True, slots=True, eq=False)
class Exercise:
    train: Sequence[Example]
    test: Sequence[Example]

    def convert_to_crlf(self) -> Exercise:
        def convert_examples(examples: Sequence[Example]) -> list[Example]:
            return [(raw.replace(b"\n", b"\r\n"), label) for raw, label in examples]

        return Exercise(convert_examples(self.train), convert_examples(self.test))

    def uses_crlf(self) -> bool:
        """Whether most lines of the training messages end in CRLF."""
        return sum(2 * raw.count(b"\r\n") - raw.count(b"\n") for raw, _ in self.train) > 0


def load_corpus(directory: Path | None = None) -> Exercise:
    """Read {train,test}/{spam,ham} byte for byte, from `directory` or from the sample corpus."""

    def read_examples(split: str, label: bool) -> list[Example]:
        parent = (directory or SAMPLE_CORPUS_DIRECTORY) / split / LABEL_NAMES[label]
        paths = sorted(path for path in parent.glob("[!.]*") if path.is_file())
        if not paths:
            raise SourceError(
                f"no messages in {parent}: `corpus` must be a directory with train/spam, "
                "train/ham, test/spam and test/ham, one message a file"
            )
        return [(path.read_bytes(), label) for path in paths]

    return Exercise(
        train=read_examples("train", SPAM) + read_examples("train", HAM),
        test=read_examples("test", SPAM) + read_examples("test", HAM),
    )


def format_message(fields: Mapping[str, Sequence[str]], content_type: str = "text/plain") -> bytes:
    """Build a raw message with LF line endings from the words of each of FIELDS."""
    addresses = ", ".join(f"{name}@example.org" for name in fields["recipients"])
    body = textwrap.fill(" ".join(fields["body"]), break_long_words=False, break_on_hyphens=False)
    return (
        f"From: sender@example.net\nTo: {addresses}\nSubject: {' '.join(fields['subject'])}\n"
        f"MIME-Version: 1.0\nContent-Type: {content_type}; charset=us-ascii\n\n{body}\n"
    ).encode()


class MailGenerator:
    """Generates messages in which only `informative_fields` determine the label.

    Each other field holds one weak word, which slightly favours a label. In a test message two
    such fields favour opposite labels, so the informative field decides, whether a submission
    takes a majority vote, weights its voters or pools all words.
    """

    def __init__(self, informative_fields: Sequence[str] = ("body",), words_per_label: int = 20):
        self.informative_fields = informative_fields
        self.random = random.Random(0)
        # Five letters, with an ending that stemmers leave alone.
        self.unused_words = list(map("".join, product("bdfgkvz", "aiou", "lmnr", "aiou", "bkpz")))
        self.random.shuffle(self.unused_words)
        self.strong_words = {label: self.create_words(words_per_label) for label in LABELS}
        self.weak_words = {
            field: dict(zip(LABELS, self.create_words(2), strict=True)) for field in FIELDS
        }
        self.neutral_words = self.create_words(40)
        # One pair makes each training message unique, since a submission may drop duplicates.
        self.unique_pairs = list(combinations(self.create_words(33), 2))
        self.random.shuffle(self.unique_pairs)

    def create_words(self, count: int) -> list[str]:
        return [self.unused_words.pop() for _ in range(count)]

    def sample_strong_words(self, label: bool, count: int = 11) -> list[str]:
        return self.random.sample(self.strong_words[label], count)

    def generate_train(
        self,
        label: bool,
        count: int = 40,
        *,
        weak_word_rate: float = 0.6,
        rare_words: Sequence[str] = (),
        body_repeats: int = 1,
    ) -> list[Example]:
        """Generate `count` messages, of which only the first has `rare_words`.

        `weak_word_rate` is the fraction whose weak word favours `label`, in each field.
        """
        favoured = [label if i < round(weak_word_rate * count) else not label for i in range(count)]
        shuffled = {field: self.random.sample(favoured, count) for field in FIELDS}
        examples = []
        for index in range(count):
            fields = {field: [self.weak_words[field][shuffled[field][index]]] for field in FIELDS}
            for field in self.informative_fields:
                fields[field] = self._rotate_strong_words(label, index)
            if index == 0:
                fields["body"] += rare_words
            fields["body"] += [*self.neutral_words, *self.unique_pairs.pop()]
            fields["body"] *= body_repeats
            examples.append((format_message(fields), label))
        return examples

    def generate_balanced_train(self) -> list[Example]:
        return self.generate_train(SPAM) + self.generate_train(HAM)

    def generate_test(
        self, generate_words: Callable[[bool], list[str]], content_type: str = "text/plain"
    ) -> list[Example]:
        """Generate messages whose informative fields hold `generate_words(label)`."""
        other_fields = [field for field in FIELDS if field not in self.informative_fields]
        weak = {f: [self.weak_words[f][to]] for f, to in zip(other_fields, LABELS, strict=False)}
        examples = []
        for label in LABELS * TEST_MESSAGES_PER_LABEL:
            fields = weak | dict.fromkeys(self.informative_fields, generate_words(label))
            examples.append((format_message(fields, content_type), label))
        return examples

    def _rotate_strong_words(self, label: bool, index: int) -> list[str]:
        """Over 20 messages, each word is exactly ten times as frequent under its own label."""
        size = len(self.strong_words[label])
        step = size // 20
        words = [self.strong_words[label][(index * step + i) % size] for i in range(10 * step)]
        words += [self.strong_words[not label][(index * step + i) % size] for i in range(step)]
        return self.random.sample(words, len(words))


def build_field_exercise(field: str) -> Exercise:
    generator = MailGenerator([field])
    train = generator.generate_balanced_train()
    return Exercise(train, generator.generate_test(generator.sample_strong_words))


def build_normalization_exercise() -> Exercise:
    """Ham has 12 times the text, so even a spam word has a higher raw count under ham."""
    generator = MailGenerator(FIELDS)
    train = generator.generate_train(SPAM, 20) + generator.generate_train(HAM, 240)
    return Exercise(train, generator.generate_test(generator.sample_strong_words))


def build_unseen_words_exercise() -> Exercise:
    generator = MailGenerator()
    test = generator.generate_test(
        lambda label: generator.create_words(3) + generator.sample_strong_words(label)
    )
    return Exercise(generator.generate_balanced_train(), test)


def build_zero_count_exercise(*, is_misleading: bool) -> Exercise:
    """Test messages hold words that were seen once, under one label.

    If `is_misleading`, that is the wrong label, which wins if a zero count excludes the other.
    Otherwise it is the true label, which loses if a zero count is skipped as probability 1.
    """
    generator = MailGenerator()
    rare = {label: generator.create_words(1 if is_misleading else 10) for label in LABELS}

    def generate_words(label: bool) -> list[str]:
        if is_misleading:
            return rare[not label] + generator.sample_strong_words(label, 20)
        return rare[label] + generator.sample_strong_words(label, 5)

    spam, ham = (generator.generate_train(label, rare_words=rare[label]) for label in LABELS)
    return Exercise(spam + ham, generator.generate_test(generate_words))


def build_long_messages_exercise() -> Exercise:
    # Enough distinct words to underflow even if each counts once.
    generator = MailGenerator(words_per_label=300)
    test = generator.generate_test(lambda label: generator.sample_strong_words(label, 300) * 4)
    return Exercise(generator.generate_balanced_train(), test)


def build_prior_exercise(majority: bool) -> Exercise:
    """The log prior outweighs the words, and the words outweigh a prior without its logarithm.

    The log prior favours `majority` by log(99) = 4.6, and the raw prior by 0.99 - 0.01 = 0.98.
    Each field favours the other label by log(0.8 / 0.23) = 1.25, and all three pooled by 3.7.
    """
    generator = MailGenerator(informative_fields=())
    train = generator.generate_train(majority, 495, weak_word_rate=1 - 0.23)
    train += generator.generate_train(not majority, 5, weak_word_rate=0.8)
    raw = format_message({field: [generator.weak_words[field][not majority]] for field in FIELDS})
    return Exercise(train, [(raw, majority)] * TEST_MESSAGES_PER_LABEL)


def build_html_exercise() -> Exercise:
    generator = MailGenerator()

    def generate_page(label: bool) -> list[str]:
        hidden = generator.sample_strong_words(not label, 20)
        return [
            f"<html><head><style> {' , '.join(hidden)} {{ color: red }} </style>",
            f"<script> var {' , '.join(hidden)} ; </script></head>",
            f'<body><p class=" {" ".join(hidden)} ">',
            *generator.sample_strong_words(label, 8),
            "</p></body></html>",
        ]

    train = generator.generate_balanced_train()
    return Exercise(train, generator.generate_test(generate_page, "text/html"))


def build_url_exercise() -> Exercise:
    """Ham has four times the text, so each URL segment that is scored as UNKNOWN favours spam."""
    generator = MailGenerator()

    def generate_words(label: bool) -> list[str]:
        url = "http://example.com/" + "/".join(generator.create_words(60))
        return [*generator.sample_strong_words(label), url]

    train = generator.generate_train(SPAM) + generator.generate_train(HAM, body_repeats=4)
    return Exercise(train, generator.generate_test(generate_words))


def build_exercises() -> dict[str, list[Exercise]]:
    """Map the name of each check but `accuracy` to the exercises that it requires."""
    basic = build_field_exercise("body")
    return {
        "interface": [basic],
        "learning": [basic, build_normalization_exercise()],
        "unseen-words": [build_unseen_words_exercise()],
        "smoothing": [build_zero_count_exercise(is_misleading=value) for value in (True, False)],
        "long-messages": [build_long_messages_exercise()],
        "prior": [build_prior_exercise(majority) for majority in LABELS],
        "html": [build_html_exercise()],
        "urls": [build_url_exercise()],
        "subject": [build_field_exercise("subject")],
        "recipients": [build_field_exercise("recipients")],
        "pickling": [basic],
    }
