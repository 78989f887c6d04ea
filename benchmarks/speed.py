"""Train and classify as whole processes, taking turns with the peers. Needs bogofilter.

python benchmarks/speed.py CORPORA [NAME...]

The corpus "html" is the messages of spamassassin that have an HTML part.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from timing import NAIVEBAYES, run_in_turns

from naivebayes.formatting import format_table

ROUND_COUNT = 3
PEER = [sys.executable, Path(__file__).with_name("peers.py")]
SYSTEMS = {
    "naivebayes": [*NAIVEBAYES, "evaluate", "--json"],
    "naivebayes, one worker": [*NAIVEBAYES, "evaluate", "--json", "--workers", "1"],
    "tuned SVM": [*PEER, "tuned SVM"],
    "MultinomialNB": [*PEER, "MultinomialNB"],
    "bogofilter": [*PEER, "bogofilter"],
}


def copy_html_messages(corpus: Path, output_directory: Path) -> Path:
    for file in corpus.glob("*/*/*"):
        if b"text/html" in file.read_bytes().lower():
            (target := output_directory / file.relative_to(corpus)).parent.mkdir(
                parents=True, exist_ok=True
            )
            shutil.copy(file, target)
    return output_directory


def compare_systems(name: str, corpus: Path) -> str:
    has_spam = (corpus / "train" / "spam").exists()
    commands = {
        system: [*command, corpus / "train", corpus / "test"]
        for system, command in SYSTEMS.items()
        if has_spam or system != "bogofilter"
    }
    runs = run_in_turns(commands, ROUND_COUNT)
    ours = [runs[system].seconds for system in list(SYSTEMS)[:2]]
    rows = [[name, "errors", "seconds", "ours over theirs", "with one worker", "peak MB"]]
    for system, run in runs.items():
        ratios = [f"{seconds / run.seconds:.2f}" for seconds in ours]
        errors = str(json.loads(run.output)["errors"])
        rows.append([system, errors, f"{run.seconds:.1f}", *ratios, f"{run.peak_megabytes:.0f}"])
    return format_table(rows)


def main(root: Path, names: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for name in names:
            corpus = root / name
            if name == "html":
                corpus = copy_html_messages(root / "spamassassin", Path(scratch))
            print(compare_systems(name, corpus), end="\n\n", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ["spamassassin", "enron", "html", "20news"])
