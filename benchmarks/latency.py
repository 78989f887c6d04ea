"""Time the everyday commands against each other, and `filter` while `train` is writing.

python benchmarks/latency.py CORPORA [NAME]
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import NAIVEBAYES, run_command, run_in_turns

from naivebayes.formatting import format_table

LIBRARIES = "import bs4, click, lxml.etree, sqlite3, email.parser"
LOAD = "import sys, naivebayes; naivebayes.Predictor.load(sys.argv[1]).predict(sys.argv[2])"
RATIOS = [
    ("train with nothing new", "first train"),
    ("five-fold cross-validation", "first train"),
    ("filter", "import of its libraries"),
    ("info", "filter"),
    ("load and one predict", "filter"),
    ("slowest filter during train", "filter"),
]


def main(corpus: Path, scratch: Path) -> None:
    train, model = corpus / "train", scratch / "model"
    message = min((corpus / "test" / "ham").iterdir())
    bulk_commands = {
        "first train": [*NAIVEBAYES, "train", train, "--replace", "-m", model],
        "train with nothing new": [*NAIVEBAYES, "train", train, "-m", model],
        "five-fold cross-validation": [*NAIVEBAYES, "evaluate", train],
    }
    quick_commands = {
        "import of its libraries": [sys.executable, "-c", LIBRARIES],
        "filter": [*NAIVEBAYES, "filter", "-m", model],
        "info": [*NAIVEBAYES, "info", "-m", model],
        "load and one predict": [sys.executable, "-c", LOAD, model, message],
    }
    runs = run_in_turns(bulk_commands, 3) | run_in_turns(quick_commands, 15, message)

    busy_model, busy_runs = shutil.copy(model, scratch / "busy"), []
    writer = [*NAIVEBAYES, "train", corpus / "test", "-m", busy_model]
    with subprocess.Popen(writer, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            busy_runs.append(run_command([*NAIVEBAYES, "filter", "-m", busy_model], message))
    runs["slowest filter during train"] = max(busy_runs)

    rows = [["job", "over", "ratio", "seconds"]]
    for job, base in RATIOS:
        seconds = runs[job].seconds, runs[base].seconds
        rows.append(
            [job, base, f"{seconds[0] / seconds[1]:.2f}", "{:.2f} / {:.2f}".format(*seconds)]
        )
    print(format_table(rows, left=2))
    print(f"train peaks at {runs['first train'].peak_megabytes:.0f} MB", end=", ")
    print(f"and the model has {model.stat().st_size / 1e6:.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        main(Path(sys.argv[1], *sys.argv[2:3] or ["enron"]), Path(directory))
