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


def predict_with_bogofilter(train: Path, files: list[Path]) -> list[str]:
    with tempfile.TemporaryDirectory() as database:
        run_bogofilter(database, "-s", sorted((train / "spam").iterdir()))
        run_bogofilter(database, "-n", sorted((train / "ham").iterdir()))
        lines = run_bogofilter(database, "-TT", files).splitlines()
    scores = dict(line.rsplit(" ", 1) for line in lines)
    return ["spam" if float(scores[str(file)]) > 0.5 else "ham" for file in files]


def count_errors(name: str, train: Path, test: Path) -> int:
    files, true_labels = list_labelled_files(test)
    if name == "bogofilter":
        predictions = predict_with_bogofilter(train, files)
    else:
        training_files, labels = list_labelled_files(train)
        model = build_pipeline(name).fit(map(read_text, training_files), labels)
        predictions = model.predict(map(read_text, files))
    return sum(predicted != true for predicted, true in zip(predictions, true_labels, strict=True))


if __name__ == "__main__":
    error_count = count_errors(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
    print(json.dumps({"errors": int(error_count)}))
