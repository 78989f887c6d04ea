"""Time each feature as users call it, on 10 messages and on a whole corpus.

python benchmarks/interfaces.py CORPORA [NAME]
"""

import mailbox
import pickle
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from time import perf_counter

from timing import NAIVEBAYES, run_command

from naivebayes import Predictor, make_classic_recipe
from naivebayes.baselines import load_corpus
from naivebayes.evaluation import compare, compute_learning_curve, evaluate
from naivebayes.formatting import format_table
from naivebayes.mail import read_source

BASELINE = "from_corpus"
SUBMISSION = Path(__file__).parents[1] / "tests/grading/submissions/ours"
HOMEWORK = Path(__file__).parents[1] / "examples/homework"
VARIANTS = {
    "multinomial": {},
    "binary": {"event_model": "binary"},
    "bernoulli": {"event_model": "bernoulli"},
    "max_features": {"max_features": 1000},
}

type Jobs = Iterator[tuple[str, Callable[[], object]]]


def list_library_jobs(train: Path, test: Path, scratch: Path) -> Jobs:
    message = min(test.glob("*/*"))
    (messages, labels), predictor = load_corpus(train), Predictor.from_corpus(train)
    texts = [each.body for each in messages]
    yield BASELINE, lambda: Predictor.from_corpus(train)
    yield "from_texts", lambda: Predictor.from_texts(texts, labels)
    yield "classify_texts", lambda: predictor.classify_texts(texts)
    yield "predict", lambda: predictor.predict(message)
    yield "explain", lambda: str(predictor.explain(message))
    yield "learn", lambda: predictor.learn(message, "spam")
    yield "forget", lambda: predictor.forget(message)
    yield "save", lambda: predictor.save(scratch / "saved")
    yield "load", lambda: Predictor.load(scratch / "saved")
    yield "pickle and unpickle", lambda: pickle.loads(pickle.dumps(predictor))
    yield "compare, default and classic", lambda: compare(["default", "classic"], train, test)
    yield "compute_learning_curve", lambda: compute_learning_curve(train, test)

    box = mailbox.mbox(scratch / "mbox")
    for file in test.glob("*/*"):
        box.add(file.read_bytes())
    box.close()
    archives = {kind: shutil.make_archive(scratch / "a", kind, test) for kind in ("zip", "gztar")}
    for kind, source in {"directory": test, "mbox": scratch / "mbox", **archives}.items():
        yield f"read_source, {kind}", lambda source=source: list(read_source(source))


def list_variant_jobs(train: Path, test: Path, scratch: Path) -> Jobs:
    for name, options in VARIANTS.items():
        recipe = make_classic_recipe(name, **options)
        yield f"evaluate, {name}", partial(evaluate, train, test, recipe=recipe)
        predictor, model = Predictor.from_corpus(train, recipe=recipe), scratch / name
        predictor.save(model)
        command = [*NAIVEBAYES, "explain", min(test.glob("*/*")), "-m", model]
        yield f"$ explain, {name}", partial(run_command, command)
    classifier = Predictor.load(scratch / "multinomial").get_classifier("body")
    yield "rank_tokens", partial(classifier.rank_tokens, "spam", "mutual_information")


def list_command_jobs(train: Path, test: Path, scratch: Path) -> Jobs:
    model, message = ("-m", scratch / "model"), min(test.glob("*/*"))
    for name, arguments in {
        "train": ("train", train, *model),
        "classify": ("classify", test, *model),
        "explain": ("explain", message, *model),
        "train, one message": ("train", "--spam", message, *model),
        "forget, one message": ("forget", message, *model),
        "merge": ("merge", scratch / "model", "-m", scratch / "merged"),
        "prune": ("prune", *model),
        "evaluate --report": ("evaluate", train, test, "--report", scratch / "report.html"),
        "grade": ("grade", SUBMISSION, "--corpus", train.parent, "--time-limit", "300"),
        "grade, the instructor's tests": (
            *("grade", HOMEWORK / "solution.py", "--rubric", HOMEWORK / "rubric.toml"),
            *("--corpus", train.parent, "--time-limit", "300"),
        ),
    }.items():
        yield f"$ {name}", partial(run_command, [*NAIVEBAYES, *arguments])


def time_features(corpus: Path) -> dict[str, float]:
    seconds = {}
    with tempfile.TemporaryDirectory() as scratch:
        for list_jobs in list_library_jobs, list_variant_jobs, list_command_jobs:
            for name, job in list_jobs(corpus / "train", corpus / "test", Path(scratch)):
                start_time = perf_counter()
                job()
                seconds[name] = perf_counter() - start_time
    return seconds


def main(corpus: Path) -> None:
    with tempfile.TemporaryDirectory() as small_corpus:
        for source in corpus.glob("*/*/"):
            (target := small_corpus / source.relative_to(corpus)).mkdir(parents=True)
            for file in sorted(source.iterdir())[:5]:
                shutil.copy(file, target)
        small, large = time_features(Path(small_corpus)), time_features(corpus)
    rows = [["", "10 messages, seconds", f"{corpus.name}, seconds", f"over {BASELINE}"]]
    for name, seconds in large.items():
        figures = small[name], seconds, seconds / large[BASELINE]
        rows.append([name, *(f"{figure:.3f}" for figure in figures)])
    print(format_table(rows))


if __name__ == "__main__":
    main(Path(sys.argv[1], *sys.argv[2:3] or ["enron"]))
