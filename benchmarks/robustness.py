"""What padding, quoted spam and nonsense words do to verdicts, and what mixed sources do.

python benchmarks/robustness.py CORPORA
"""

import email
import sys
from dataclasses import replace
from pathlib import Path
from random import Random
from statistics import fmean
from string import ascii_lowercase

from naivebayes import Message, Predictor, parse_message
from naivebayes.formatting import format_table
from naivebayes.weighted.terms import PADDING

CORPUS_NAMES = ("spamassassin", "enron", "sms")
MESSAGE_COUNT = 150  # for each kind of padding
NONSENSE_MESSAGE_COUNT = 1500
NONSENSE_WORD_COUNT = 500
STANDARD_PADDING = "spam, 300 words at either end"


def draw_files(directory: Path, count: int) -> list[Path]:
    files = sorted(file for file in directory.rglob("*") if file.is_file())
    return Random(0).sample(files, min(count, len(files)))


def replace_body(message: Message, text: str) -> Message:
    """The same header, with `text` as a plain-text body."""
    assert message.raw is not None
    fields = email.message_from_bytes(message.raw).raw_items()
    lines = [f"{key}: {value}" for key, value in fields if not key.lower().startswith("content-")]
    lines += "Content-Type: text/plain; charset=utf-8", "", text
    return parse_message("\n".join(lines).encode(errors="surrogateescape"))


def build_padded_cases(test: Path) -> dict[str, list[Message]]:
    """Each name starts with the true label. The padding is the reader's own unlearned ham."""
    random = Random(0)
    spam = [parse_message(file.read_bytes()) for file in draw_files(test / "spam", MESSAGE_COUNT)]
    ham = [parse_message(file.read_bytes()) for file in draw_files(test / "ham", 1000)]
    words = [word for message in ham for word in message.body.split()]

    def draw_words(count: int) -> str:
        return " ".join(random.choices(words, k=count))

    def draw_passage(count: int) -> str:
        start = random.randrange(len(words) - count)
        return " ".join(words[start : start + count])

    def pad(messages: list[Message], word_count: int, *layouts: str) -> list[Message]:
        return [
            replace_body(message, layout.format(body=message.body, padding=draw(word_count)))
            for message in messages[:MESSAGE_COUNT]
            for layout in layouts
            for draw in (draw_words, draw_passage)
        ]

    def interleave(message: Message) -> Message:
        own = message.body.split()[:1000]
        return replace_body(message, " ".join(f"{word} {draw_words(2)}" for word in own))

    after, before = "{body}\n{padding}", "{padding}\n{body}"
    pairs = list(zip(ham, spam, strict=False))
    return {
        "spam, unchanged": spam,
        STANDARD_PADDING: pad(spam, 300, after, before),
        "spam, 1,000 words after": pad(spam, 1000, after),
        "spam, 1,000 words before": pad(spam, 1000, before),
        "spam, 2 words after each word": list(map(interleave, spam)),
        "ham, 300 words after": pad(ham, 300, after),
        "ham, quoting 30 words of spam": [
            replace_body(own, f"{own.body[:2000]}\n> {' '.join(quoted.body.split()[:30])}")
            for own, quoted in pairs
        ],
        "ham, forwarding a whole spam": [
            replace_body(own, f"{own.body[:600]}\n{quoted.body}") for own, quoted in pairs
        ],
    }


def compute_error_rates(predictor: Predictor, messages: list[Message], label: str) -> list[float]:
    """With the second vote for padded spam and without it, and the share that is junked."""
    rows = []
    for vote in map(predictor.compute_vote, messages):
        margin = vote.scores["spam"] - vote.scores["ham"]
        padding = vote.terms.get(("body", PADDING))
        margins = margin, margin - padding.scores["spam"] if padding else margin
        errors = [(each > 0) != (label == "spam") for each in margins]
        rows.append([*errors, vote.decide_label() == ("spam", "")])
    return [fmean(column) for column in zip(*rows, strict=True)]


def measure_nonsense(predictor: Predictor, test: Path) -> float:
    """The fraction of labels that change when random strings are added to the body."""
    random, changes = Random(0), []
    for file in draw_files(test, NONSENSE_MESSAGE_COUNT):
        message = parse_message(file.read_bytes())
        lengths = random.choices(range(5, 11), k=NONSENSE_WORD_COUNT)
        nonsense = " ".join("".join(random.choices(ascii_lowercase, k=n)) for n in lengths)
        padded = replace(message, body=f"{message.body}\n{nonsense}")
        changes.append(predictor.predict(message) != predictor.predict(padded))
    return fmean(changes)


def count_mixed_source_errors(corpus: Path, keep_ham_headers: bool) -> int:
    """Of 200 raw ham, how many are sure spam after training on 300 ham and 300 raw spam."""
    ham = [parse_message(file.read_bytes()) for file in draw_files(corpus / "train/ham", 300)]
    if not keep_ham_headers:
        ham = [Message(body=message.body) for message in ham]
    spam = draw_files(corpus / "train/spam", 300)
    predictor = Predictor()
    predictor.learn_many([*((each, "ham") for each in ham), *((each, "spam") for each in spam)])
    verdicts = map(predictor.classify, draw_files(corpus / "test/ham", 200))
    return sum(verdict.label == "spam" and not verdict.unsure for verdict in verdicts)


def measure_corpus(predictor: Predictor, test: Path) -> dict[str, str]:
    cells = {}
    for case, messages in build_padded_cases(test).items():
        rates = compute_error_rates(predictor, messages, case.partition(",")[0])
        cells[case] = "{:.1%} ({:.1%}); {:.0%}".format(*rates)
    return cells | {"changed by nonsense": f"{measure_nonsense(predictor, test):.2%}"}


def main(root: Path) -> None:
    columns = [
        measure_corpus(Predictor.from_corpus(root / name / "train"), root / name / "test")
        for name in CORPUS_NAMES
    ]
    rows = [[case, *(column[case] for column in columns)] for case in columns[0]]
    print(
        format_table([["errors (without the second vote); junked", *CORPUS_NAMES], *rows]),
        end="\n\n",
    )
    for source, keep_headers in ("text-only", False), ("raw", True):
        count = count_mixed_source_errors(root / "spamassassin", keep_headers)
        print(f"sure spam among 200 raw ham, trained on {source} ham and raw spam: {count}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
