"""How much spam is still caught when it has hidden ham words, or when its words are disguised.

python benchmarks/obfuscation.py CORPORA [--validation]

With --validation, every third training message is scored in place of the test split.
"""

import html
import re
import sys
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from random import Random

from naivebayes import Message, Predictor, parse_message
from naivebayes.formatting import format_table

FILLER_WORD_COUNT = 300
MAX_SPAM_COUNT = 300

HIDING_TEMPLATES = {
    "rule by tag": "<style>aside{display:none}</style><aside>FILLER</aside>",
    "rule by class": "<style>div.a{display:none}</style><div class=a>FILLER</div>",
    "rule by id": "<style>#a p{visibility:hidden}</style><div id=a><p>FILLER</p></div>",
    "white on white": "<p><font color=white>FILLER</font></p>",
    "background colour": "<div style='background:#036'><p style='color:#003367'>FILLER</div>",
    "tiny font": "<p style='font-size:1pt'>FILLER</p>",
    "off screen": "<div style='position:absolute;left:-9999px'>FILLER</div>",
    "zero-size box": "<div style='width:0;height:0;overflow:hidden'>FILLER</div>",
    "nested 2,000 deep": f"<div hidden>{'<div>' * 2000}FILLER{'</div>' * 2001}",
    "visible (control)": "<p>FILLER</p>",
}
CYRILLIC = str.maketrans("aceopxyABCEHKMOPTX", "асеорхуАВСЕНКМОРТХ")
GREEK = str.maketrans("aeikoptvABEHIKMNOPTXYZ", "αεικορτνΑΒΕΗΙΚΜΝΟΡΤΧΥΖ")
SMALL_CAPITALS = str.maketrans("abcdefghijklmnopqrstuvwyz", "ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘǫʀꜱᴛᴜᴠᴡʏᴢ")


def space_letters(text: str, min_length: int, separator: str = " ") -> str:
    return re.sub(rf"[A-Za-z]{{{min_length},}}", lambda word: separator.join(word[0]), text)


DISGUISES: dict[str, Callable[[str], str]] = {
    "Cyrillic homoglyphs": lambda text: text.translate(CYRILLIC),
    "Greek homoglyphs": lambda text: text.translate(GREEK),
    "small capitals": lambda text: text.translate(SMALL_CAPITALS),
    "small capitals, for capitals too": lambda text: text.lower().translate(SMALL_CAPITALS),
    "spaced characters, wider gaps between words": " ".join,
    "spaced letters in words of 4 or more": lambda text: space_letters(text, 4),
    "spaced letters in every word": lambda text: space_letters(text, 2),
    "spaced characters, equal gaps": lambda text: " ".join("".join(text.split())),
    "dotted letters in words of 4 or more": lambda text: space_letters(text, 4, "."),
}


def train_and_load(
    corpus: Path, is_validation: bool
) -> tuple[Predictor, list[Message], list[Message]]:
    """A trained predictor, and the held-out ham and spam."""
    train_paths = sorted((corpus / "train").glob("*/*"))
    test_paths = sorted((corpus / "test").glob("*/*"))
    if is_validation:
        test_paths = train_paths[::3]
        del train_paths[::3]
    predictor = Predictor()
    predictor.learn_many((path, path.parent.name) for path in train_paths)
    ham, spam = (
        [parse_message(path.read_bytes()) for path in test_paths if path.parent.name == label]
        for label in ("ham", "spam")
    )
    return predictor, ham, spam[:MAX_SPAM_COUNT]


def count_caught(predictor: Predictor, messages: Iterable[Message]) -> str:
    return str(sum(predictor.predict(message) for message in messages))


def replace_body(message: Message, page: str, plain_text: str = "") -> Message:
    """Parse a multipart/alternative body, and give it the header fields of `message`."""
    raw = (
        "Content-Type: multipart/alternative; boundary=alternative\n\n"
        f"--alternative\nContent-Type: text/plain; charset=utf-8\n\n{plain_text}\n"
        f"--alternative\nContent-Type: text/html; charset=utf-8\n\n{page}\n--alternative--\n"
    )
    parsed = parse_message(raw.encode())
    return replace(message, body=parsed.body, links=parsed.links)


def measure_hidden_text(corpus: Path, is_validation: bool) -> list[list[str]]:
    predictor, ham, spam = train_and_load(corpus, is_validation)
    random = Random(0)
    ham_words = [word for message in ham for word in message.body.split() if word.isalpha()]
    fillers = [" ".join(random.choices(ham_words, k=FILLER_WORD_COUNT)) for _ in spam]
    pages = [html.escape(message.body).replace("\n", "<br>") for message in spam]
    variants = {
        "none": map(replace_body, spam, pages, strict=True),
        "decoy plain part": map(replace_body, spam, pages, fillers, strict=True),
    }
    for name, template in HIDING_TEMPLATES.items():
        padded = [
            template.replace("FILLER", filler) + page
            for filler, page in zip(fillers, pages, strict=True)
        ]
        variants[name] = map(replace_body, spam, padded, strict=True)
    rows = [[name, count_caught(predictor, messages)] for name, messages in variants.items()]
    return [[f"{corpus.name}: filler", f"caught of {len(spam)}"], *rows]


def measure_disguises(corpus: Path, is_validation: bool) -> list[list[str]]:
    predictor, _, spam = train_and_load(corpus, is_validation)
    rows = [[f"{corpus.name}: disguise", f"caught of {len(spam)}"]]
    for name, disguise in {"none": str, **DISGUISES}.items():
        messages = (
            replace(message, subject=disguise(message.subject), body=disguise(message.body))
            for message in spam
        )
        rows.append([name, count_caught(predictor, messages)])
    return rows


def main(root: Path, is_validation: bool) -> None:
    print(format_table(measure_disguises(root / "sms", is_validation)), flush=True)
    for name in "sms", "spamassassin":
        print(f"\n{format_table(measure_hidden_text(root / name, is_validation))}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), "--validation" in sys.argv[2:])
