"""The filters that we measure ourselves against. None of them uses any code of ours.

python benchmarks/peers.py NAME TRAIN TEST     prints {"errors": ...}
"""

import email
import json
import subprocess
import sys
import tempfile
from email.errors import HeaderParseError
from email.header import decode_header
from pathlib import Path
from typing import Any

CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"


def list_labelled_files(directory: Path) -> tuple[list[Path], list[str]]:
    files = sorted(directory.glob("*/*"))
    return files, [file.parent.name for file in files]


def read_text(file: Path) -> str:
    """The decoded headers and text parts."""
    message = email.message_from_bytes(file.read_bytes())
    pieces: list[tuple[Any, str | None]] = []
    for value in message.values():
        try:
            pieces += decode_header(value)
        except HeaderParseError:
            pieces.append((str(value), None))
    for part in message.walk():
        if part.get_content_maintype() == "text":
            pieces.append((part.get_payload(decode=True) or b"", part.get_content_charset()))
    return "\n".join(_decode(*piece) for piece in pieces)


def _decode(piece: str | bytes, charset: str | None) -> str:
    if isinstance(piece, str):
        return piece
    try:
        return piece.decode(charset or "utf-8", "replace")
    except LookupError:
        return piece.decode("latin-1")


def build_pipeline(name: str) -> Any:
    from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
    from sklearn.naive_bayes import MultinomialNB
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    if name == "MultinomialNB":
        return make_pipeline(CountVectorizer(), MultinomialNB())
    if name == "linear SVM":
        return make_pipeline(TfidfVectorizer(sublinear_tf=True), LinearSVC(random_state=0))
    tuned = TfidfVectorizer(
        preprocessor=lambda text: text[:20_000].lower(),
        token_pattern=rf"[^\W{CJK}]+|\S",
        ngram_range=(1, 2),
        binary=True,
    )
    return {"tuned SVM": make_pipeline(tuned, LinearSVC(C=3, random_state=0))}[name]


def run_bogofilter(database: str, flags: str, files: list[Path]) -> str:
    command = ["bogofilter", "-C", "-d", database, "-b", flags]
    names = "".join(f"{file}\n" for file in files)
    return subprocess.run(command, input=names, text=True, capture_output=True).stdout


def score_with_bogofilter(train: list[Path], test: list[Path]) -> list[float]:
    with tempfile.TemporaryDirectory() as database:
        for flag, label in ("-s", "spam"), ("-n", "ham"):
            run_bogofilter(database, flag, [file for file in train if file.parent.name == label])
        lines = run_bogofilter(database, "-TT", test).splitlines()
    scores = dict(line.rsplit(" ", 1) for line in lines)
    return [float(scores[str(file)]) for file in test]


def predict_with_pipeline(name: str, train: list[Path], test: list[Path]) -> list[str]:
    model = build_pipeline(name).fit(map(read_text, train), [file.parent.name for file in train])
    return list(model.predict(map(read_text, test)))


def count_errors(name: str, train: Path, test: Path) -> int:
    (training_files, _), (files, true_labels) = map(list_labelled_files, (train, test))
    if name == "bogofilter":
        scores = score_with_bogofilter(training_files, files)
        predictions = ["spam" if score > 0.5 else "ham" for score in scores]
    else:
        predictions = predict_with_pipeline(name, training_files, files)
    return sum(predicted != true for predicted, true in zip(predictions, true_labels, strict=True))


if __name__ == "__main__":
    error_count = count_errors(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
    print(json.dumps({"errors": int(error_count)}))
