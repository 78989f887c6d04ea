"""python tests/grading DIRECTORY: `naivebayes grade --class DIRECTORY`, in a clone."""

import sys
from pathlib import Path

from naivebayes.cli import main

if __name__ == "__main__":
    corpus = str(Path(__file__).resolve().parents[2] / "corpora" / "sample")
    main(["grade", "--class", "--corpus", corpus, *sys.argv[1:]], prog_name="naivebayes")
