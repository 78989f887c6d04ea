"""Synthetic mail that isolates one behaviour of a classifier, and a corpus in the same form.

The words are made up, so a list of spam keywords is no help. Only the fault under test may decide a
prediction: unless an exercise says otherwise, messages are short, both labels have the same amount
of text, and every word of a test message was seen under both labels.
"""

import random
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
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

    def convert_messages(self, convert: Callable[[bytes], bytes]) -> Exercise:
        splits = self.train, self.test
        return Exercise(*([(convert(raw), label) for raw, label in split] for split in splits))


def load_corpus(directory: Path | None = None) -> Exercise:
    """Read {train,test}/{spam,ham} byte for byte, from `directory` or from the sample corpus."""

    def read_examples(split: str, label: bool) -> list[Example]:
        parent = (directory or SAMPLE_CORPUS_DIRECTORY) / split / LABEL_NAMES[label]
        paths = sorted(filter(Path.is_file, parent.glob("[!.]*")), key=str)
        if not paths:
            raise SourceError(
                f"no messages in {parent}: `corpus` must be a directory with train/spam, "
                "train/ham, test/spam and test/ham, one message a file"
            )
        return [(path.read_bytes(), label) for path in paths]

    return Exercise(*(read_examples(s, SPAM) + read_examples(s, HAM) for s in ("train", "test")))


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
        self.weak_words = {f: {label: self.unused_words.pop() for label in LABELS} for f in FIELDS}
        self.neutral_words = self.create_words(40)
        # One pair makes each training message unique, since a submission may drop duplicates.
        self.unique_pairs = list(combinations(self.create_words(33), 2))
        self.random.shuffle(self.unique_pairs)

    def create_words(self, count: int) -> list[str]:
        return [self.unused_words.pop() for _ in range(count)]

    def sample_strong_words(self, label: bool, count: int) -> list[str]:
        return self.random.sample(self.strong_words[label], count)

    def generate_train(
        self,
        label: bool,
        count: int = 40,
        *,
        weak_word_rate: float = 0.6,
        rare_words: Sequence[str] = (),
        common_words: Sequence[str] = (),
    ) -> list[Example]:
        """Generate `count` messages, which all have `common_words`. The first has `rare_words`.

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
            fields["body"] += [*common_words, *self.neutral_words, *self.unique_pairs.pop()]
            examples.append((format_message(fields), label))
        return examples

    def build_exercise(
        self,
        generate_words: Callable[[bool], list[str]] = lambda _: [],
        strong_word_count: int = 11,
        train: Sequence[Example] = (),
        content_type: str = "text/plain",
    ) -> Exercise:
        """The informative fields of each test message hold strong words and generated ones."""
        train = train or self.generate_train(SPAM) + self.generate_train(HAM)
        other_fields = [field for field in FIELDS if field not in self.informative_fields]
        weak = {f: [self.weak_words[f][to]] for f, to in zip(other_fields, LABELS, strict=False)}
        examples = []
        for label in LABELS * TEST_MESSAGES_PER_LABEL:
            words = self.sample_strong_words(label, strong_word_count) + generate_words(label)
            fields = weak | dict.fromkeys(self.informative_fields, words)
            examples.append((format_message(fields, content_type), label))
        return Exercise(train, examples)

    def _rotate_strong_words(self, label: bool, index: int) -> list[str]:
        """Over 20 messages, each word is exactly ten times as frequent under its own label."""
        size = len(self.strong_words[label])
        step = size // 20
        words = [self.strong_words[label][(index * step + i) % size] for i in range(10 * step)]
        words += [self.strong_words[not label][(index * step + i) % size] for i in range(step)]
        return self.random.sample(words, len(words))


def build_normalization_exercise(generator: MailGenerator) -> Exercise:
    """Ham has 12 times the text, so even a spam word has a higher raw count under ham."""
    train = generator.generate_train(SPAM, 20) + generator.generate_train(HAM, 240)
    return generator.build_exercise(train=train)


def build_zero_count_exercise(generator: MailGenerator, is_misleading: bool) -> Exercise:
    """Test messages hold words that were seen once, under one label.

    If `is_misleading`, that is the wrong label, which wins if a zero count excludes the other.
    Otherwise it is the true label, which loses if a zero count is skipped as probability 1.
    """
    rare_count, strong_count = (1, 20) if is_misleading else (10, 5)
    rare = {label: generator.create_words(rare_count) for label in LABELS}
    spam, ham = (generator.generate_train(label, rare_words=rare[label]) for label in LABELS)
    extra = {label: rare[label != is_misleading] for label in LABELS}
    return generator.build_exercise(extra.__getitem__, strong_count, spam + ham)


def build_denominator_exercise(generator: MailGenerator) -> Exercise:
    """Ham has twice the text, so a zero count is half as probable under ham as under spam.

    Whatever m is, a spam-only and a ham-only word together favour spam by 2 log(2), or by log(2)
    if both labels give a zero count one probability. The ham words weigh between the two sums.
    """
    spam_only, ham_only, padding = map(generator.create_words, (30, 30, 83))
    train = generator.generate_train(SPAM, common_words=spam_only)
    train += generator.generate_train(HAM, common_words=ham_only + padding)
    words = {SPAM: spam_only + ham_only + generator.strong_words[HAM], HAM: padding}
    return generator.build_exercise(words.__getitem__, 0, train)


def build_prior_exercise(generator: MailGenerator, majority: bool) -> Exercise:
    """The log prior outweighs the words, and the words outweigh a prior without its logarithm.

    The log prior favours `majority` by log(99) = 4.6, and the raw prior by 0.99 - 0.01 = 0.98.
    Each field favours the other label by log(0.8 / 0.23) = 1.25, and all three pooled by 3.7.
    """
    train = generator.generate_train(majority, 495, weak_word_rate=1 - 0.23)
    train += generator.generate_train(not majority, 5, weak_word_rate=0.8)
    raw = format_message({field: [generator.weak_words[field][not majority]] for field in FIELDS})
    return Exercise(train, [(raw, majority)] * TEST_MESSAGES_PER_LABEL)


def build_html_exercise(generator: MailGenerator) -> Exercise:
    def generate_page(label: bool) -> list[str]:
        hidden = generator.sample_strong_words(not label, 20)
        return [
            f"<html><head><style> {' , '.join(hidden)} {{ color: red }} </style>",
            f"<script> var {' , '.join(hidden)} ; </script></head>",
            f'<body><p class=" {" ".join(hidden)} ">',
            *generator.sample_strong_words(label, 8),
            "</p></body></html>",
        ]

    return generator.build_exercise(generate_page, 0, content_type="text/html")


def build_url_exercise(generator: MailGenerator) -> Exercise:
    """Ham has four times the text, so each URL segment that is scored as UNKNOWN favours spam."""
    train = generator.generate_train(SPAM)
    train += generator.generate_train(HAM, common_words=generator.neutral_words * 4)
    url = "http://example.com/" + "/".join(generator.create_words(60))
    return generator.build_exercise(lambda _: [url], train=train)


@cache
def build_exercises() -> dict[str, list[Exercise]]:
    """Map the name of each check but `accuracy` to the exercises that it requires."""
    body = MailGenerator()
    basic = body.build_exercise()
    long = MailGenerator(words_per_label=300)  # enough to underflow even if each word counts once
    zero_counts = [build_zero_count_exercise(MailGenerator(), value) for value in (True, False)]
    return {
        "interface": [basic],
        "learning": [basic, build_normalization_exercise(MailGenerator(FIELDS))],
        "unseen-words": [body.build_exercise(lambda _: body.create_words(3), train=basic.train)],
        "smoothing": [*zero_counts, build_denominator_exercise(MailGenerator())],
        "long-messages": [long.build_exercise(lambda y: long.sample_strong_words(y, 300) * 3, 300)],
        "prior": [build_prior_exercise(MailGenerator([]), majority) for majority in LABELS],
        "html": [build_html_exercise(MailGenerator())],
        "urls": [build_url_exercise(MailGenerator())],
        "subject": [MailGenerator(["subject"]).build_exercise()],
        "recipients": [MailGenerator(["recipients"]).build_exercise()],
        "pickling": [basic],
    }
