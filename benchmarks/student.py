"""The call that every student makes, as a whole process, in turns with scikit-learn's equivalent.

python benchmarks/student.py CORPORA [NAME...]
"""

import sys
from pathlib import Path

from timing import run_in_turns

from naivebayes.formatting import format_table

ROUND_COUNT = 5
PEER = [sys.executable, Path(__file__).with_name("peers.py"), "MultinomialNB"]
ASSIGNMENT = """
import pathlib, sys
from naivebayes import Predictor
train, test = map(pathlib.Path, sys.argv[1:])
predictor = Predictor(train / "spam", train / "ham", recipe="classic")
print(sum(predictor.predict(file) != (file.parent.name == "spam") for file in test.glob("*/*")))
"""


def main(root: Path, names: list[str]) -> None:
    rows = [["corpus", "errors", "seconds", "MultinomialNB's seconds", "ratio"]]
    for name in names:
        splits = root / name / "train", root / name / "test"
        commands = {"ours": [sys.executable, "-c", ASSIGNMENT, *splits], "peer": [*PEER, *splits]}
        ours, peer = run_in_turns(commands, ROUND_COUNT).values()
        figures = ours.seconds, peer.seconds, ours.seconds / peer.seconds
        rows.append([name, ours.output.decode().strip(), *(f"{each:.2f}" for each in figures)])
    print(format_table(rows))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ["course", "enron"])
