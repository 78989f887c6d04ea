"""What a reader of the source can rely on."""

import ast
import graphlib
import subprocess
import sys
from pathlib import Path

import pytest

from naivebayes import NaiveBayes, Predictor

PACKAGE = Path(__file__).parents[1] / "naivebayes"


def get_module_name(file):
    return ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(
        ".__init__"
    )


def test_no_modules_import_each_other_even_lazily():
    files = {get_module_name(file): file for file in PACKAGE.rglob("*.py")}
    graph = {name: set() for name in files}
    for name, file in files.items():
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.module in files:
                for alias in node.names:
                    submodule = f"{node.module}.{alias.name}"
                    graph[name].add(submodule if submodule in files else node.module)
    order = list(graphlib.TopologicalSorter(graph).static_order())  # raises on a cycle
    assert order.index("naivebayes.bayes") < order.index("naivebayes.predictor")


def test_the_classic_assignment_loads_only_what_it_needs(sample):
    script = (
        "import sys; from naivebayes import Predictor\n"
        "Predictor(sys.argv[1], sys.argv[2], recipe='classic').predict(sys.argv[3])\n"
        "print(*sys.modules)"
    )
    arguments = sample / "train/spam", sample / "train/ham", min(sample.glob("test/spam/*"))
    loaded = subprocess.check_output([sys.executable, "-c", script, *arguments], text=True).split()
    files = [file for file in PACKAGE.rglob("*.py") if get_module_name(file) in loaded]
    assert not {"naivebayes.weighted", "naivebayes.storage.format1", "nltk"} & set(loaded)
    assert sum(len(file.read_bytes().splitlines()) for file in files) <= 4000


@pytest.mark.parametrize("method", ["learn", "log_scores"])
def test_the_methods_that_the_tutorial_teaches_are_the_ones_that_run(method, monkeypatch):
    monkeypatch.delattr(NaiveBayes, method)
    with pytest.raises(AttributeError, match=method):
        Predictor.from_texts(["win", "lunch"], [1, 0], recipe="classic").classify_texts(["win"])
