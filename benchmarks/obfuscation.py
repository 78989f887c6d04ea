"""How much spam is still caught when it has hidden ham words, or obfuscated words.

python benchmarks/obfuscation.py CORPORA [--validation]

With --validation, every third training message is scored in place of the test split.
"""

import html
import re
import sys
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import cycle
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
# A browser displays the text that the parser takes for hidden here.
MISREAD_TEMPLATES = {
    "misread": "<td hidden>TEXT",
    "misread, after a greeting": "<p>Hi Sam, how are you?</p><td hidden>TEXT",
    "misread, after visible filler": "<p>FILLER</p><td hidden>TEXT",
    "misread, after hidden filler": "<div hidden>FILLER</div><td hidden>TEXT",
}
PREHEADER = "<div hidden>Save 20% on your next order, with free delivery this week only.</div>"
CYRILLIC = str.maketrans("aceopxyABCEHKMOPTX", "асеорхуАВСЕНКМОРТХ")
GREEK = str.maketrans("aeikoptvABEHIKMNOPTXYZ", "αεικορτνΑΒΕΗΙΚΜΝΟΡΤΧΥΖ")
SMALL_CAPITALS = str.maketrans("abcdefghijklmnopqrstuvwyz", "ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘǫʀꜱᴛᴜᴠᴡʏᴢ")


def space_letters(text: str, min_length: int, separator: str = " ") -> str:
    return re.sub(rf"[A-Za-z]{{{min_length},}}", lambda word: separator.join(word[0]), text)


OBFUSCATIONS: dict[str, Callable[[str], str]] = {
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
    """Parse a multipart/alternative body under the header of `message`."""
    fields = [
        f"{name}: {line}\n"
        for name, value in message.headers.items()
        for line in value.split("\n")
        if not name.startswith("content-")
    ]
    raw = (
        f"{''.join(fields)}Content-Type: multipart/alternative; boundary=alternative\n\n"
        f"--alternative\nContent-Type: text/plain; charset=utf-8\n\n{plain_text}\n"
        f"--alternative\nContent-Type: text/html; charset=utf-8\n\n{page}\n--alternative--\n"
    )
    return parse_message(raw.encode())


def measure_hidden_text(corpus: Path, is_validation: bool) -> list[list[str]]:
    predictor, ham, spam = train_and_load(corpus, is_validation)
    random = Random(0)
    ham_words = [word for message in ham for word in message.body.split() if word.isalpha()]
    fillers = [" ".join(random.choices(ham_words, k=FILLER_WORD_COUNT)) for _ in spam]

    def count_template(messages: list[Message], template: str, has_decoy: bool = False) -> str:
        variants = []
        for message, filler in zip(messages, cycle(fillers)):
            text = html.escape(message.body).replace("\n", "<br>")
            page = template.replace("FILLER", filler).replace("TEXT", text)
            variants.append(replace_body(message, page, filler if has_decoy else ""))
        return f"{count_caught(predictor, variants)} of {len(messages)}"

    templates = {name: f"{template}TEXT" for name, template in HIDING_TEMPLATES.items()}
    return [
        [corpus.name, "classified as spam"],
        ["spam", count_template(spam, "TEXT")],
        ["decoy plain part", count_template(spam, "TEXT", has_decoy=True)],
        *([f"filler: {name}", count_template(spam, page)] for name, page in templates.items()),
        *([name, count_template(spam, page)] for name, page in MISREAD_TEMPLATES.items()),
        ["ham", count_template(ham, "TEXT")],
        ["ham with a preheader", count_template(ham, f"{PREHEADER}TEXT")],
    ]


def measure_obfuscations(corpus: Path, is_validation: bool) -> list[list[str]]:
    predictor, _, spam = train_and_load(corpus, is_validation)
    rows = [[f"{corpus.name}: obfuscation", f"caught of {len(spam)}"]]
    for name, obfuscate in {"none": str, **OBFUSCATIONS}.items():
        messages = (
            replace(message, subject=obfuscate(message.subject), body=obfuscate(message.body))
            for message in spam
        )
        rows.append([name, count_caught(predictor, messages)])
    return rows


def main(root: Path, is_validation: bool) -> None:
    print(format_table(measure_obfuscations(root / "sms", is_validation)), flush=True)
    for name in "sms", "spamassassin":
        print(f"\n{format_table(measure_hidden_text(root / name, is_validation))}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), "--validation" in sys.argv[2:])
