"""The examples, the notebook and the Python blocks of the docs run, and give the right results."""

import ast
import doctest
import re
import subprocess
import sys
from pathlib import Path

import pytest

from naivebayes import Predictor, make_classic_recipe
from naivebayes.evaluation import evaluate

ROOT = Path(__file__).parent.parent
TRAIN, TEST = ROOT / "corpora/sample/train", ROOT / "corpora/sample/test"
DIRECTORIES = [TRAIN / "spam", TRAIN / "ham", TEST / "spam", TEST / "ham"]


def run_python(*args):
    return subprocess.check_output([sys.executable, *args], cwd=ROOT, text=True)


def read_python_blocks(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def count_correct(recipe):
    """Of the sample's 20 test ham and 20 test spam. Chance would get 10 of each."""
    confusion = evaluate(TRAIN, TEST, recipe=recipe).metrics.confusion
    ham_count, spam_count = confusion["ham"]["ham"], confusion["spam"]["spam"]
    assert ham_count + spam_count >= 32
    return ham_count, spam_count


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    """Has the sample corpus where the docs expect it, and receives the files that they write."""
    (tmp_path / "corpora").symlink_to(ROOT / "corpora")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_assignment():
    assert run_python("examples/assignment.py", *DIRECTORIES).splitlines() == [
        f"{recipe} {label}: {count}/20"
        for recipe in ("classic", "default")
        for label, count in zip(("ham", "spam"), count_correct(recipe), strict=True)
    ]


def test_classify_one():
    message = TEST / "spam/designer-watches-90-off.eml"
    output = run_python("examples/classify_one.py", *DIRECTORIES[:2], message)
    assert output == f"Is it spam? True\n\n{Predictor(*DIRECTORIES[:2]).explain(message)}\n"


def test_own_tokenizer():
    classic, custom = run_python("examples/own_tokenizer.py", *DIRECTORIES).splitlines()
    ham_count, spam_count = count_correct("classic")
    assert classic == f"classic: {20 - spam_count} spam missed, {20 - ham_count} ham lost"
    errors = re.fullmatch(r"keep-case: (\d+) spam missed, (\d+) ham lost", custom).groups()
    assert sum(map(int, errors)) <= 8


def test_tokenizer_iterations():
    _, *lines = run_python("examples/tokenizer_iterations.py", *DIRECTORIES).splitlines()
    scores = [tuple(map(int, re.findall(r"(\d+)/20 ", line))) for line in lines]
    assert sum(scores[0]) >= 30
    whole_file = make_classic_recipe("whole file", voters=["source"])
    assert scores[1:] == [count_correct(whole_file), count_correct("classic")]


def test_spam_assignment():
    _, accuracy, *ranking = run_python("examples/spam_assignment.py", TRAIN, TEST).splitlines()
    assert float(accuracy.removeprefix("accuracy: ")) >= 0.8
    scores = [float(line.split()[0]) for line in ranking]
    assert scores == sorted(scores, reverse=True)
    assert scores[4] > 0


def test_sentiment_assignment():
    output = run_python("examples/sentiment_assignment.py", "examples/reviews.csv")
    assert all(name in output for name in ("multinomial", "binary", "bernoulli"))
    assert ast.literal_eval(output.splitlines()[-1])["negative"] > 0.9


@pytest.mark.slow
def test_dask_cluster():
    pytest.importorskip("distributed")
    lines = run_python("examples/dask_cluster.py", *DIRECTORIES[:2], TEST).splitlines()
    ham_count, spam_count = count_correct("default")
    expected = [("ham", 20 + ham_count - spam_count), ("spam", 20 + spam_count - ham_count)]
    assert [line.partition("; ")[2] for line in lines] == [str(expected)] * 3


@pytest.mark.slow
def test_notebook():
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    notebook = nbformat.read(ROOT / "examples/tour.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=str(ROOT / "examples"), extra_arguments=[])
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert {output.output_type for output in outputs} == {"execute_result"}
    assert sum("image/png" in output.data for output in outputs) == 1
    html = [output.data.get("text/html", "") for output in outputs]
    assert sum("<table>" in each for each in html) == 3
    assert max(map(len, html)) < 5000
    assert any(f"{40 - sum(count_correct('classic'))} wrong of 40" in each for each in html)
    assert "towards spam" in html[-1]


def test_the_homework(working_directory):
    homework, _ = read_python_blocks("docs/coursework.md")
    assert len(homework.splitlines()) < 25
    exec(homework, variables := {})
    errors = 40 - sum(count_correct("classic"))
    assert variables["results"]["classic"].metrics.errors == errors
    assert variables["curve"][109].metrics.errors == errors
    assert variables["predictor"].get_token_statistics("business")["body"].token == "busines"
    assert (working_directory / "learning-curve.png").read_bytes().startswith(b"\x89PNG")


def test_the_homework_on_a_dataframe(working_directory):
    rows = (f"spam,Win £{n} cash\nham,Business lunch at {n}\n" for n in range(25))
    (working_directory / "spam.csv").write_text("v1,v2\n" + "".join(rows), encoding="latin-1")
    homework, replacement = read_python_blocks("docs/coursework.md")
    code = re.sub(r"(?m)^train, test = .*\n", replacement, homework)
    assert len(code.splitlines()) < 25
    exec(code, variables := {})
    metrics = variables["results"]["classic"].metrics
    assert (metrics.total, metrics.errors) == (10, 0)
    assert list(variables["curve"]) == [10, 30, 40]


def test_the_evaluation_page(working_directory, capsys):
    for block in read_python_blocks("docs/evaluation.md"):
        exec(block, {})
    assert f"{40 - sum(count_correct('default'))} wrong of 40" in capsys.readouterr().out
    assert (working_directory / "roc.pdf").read_bytes().startswith(b"%PDF")
    assert "Top tokens" in (working_directory / "report.html").read_text("utf-8")


def test_the_baselines_page(working_directory, capsys):
    for block in read_python_blocks("docs/baselines.md"):
        exec(block, {})
    assert capsys.readouterr().out == "['spam']\n{'recipe': 'default'}\n"


def test_tutorial(monkeypatch):
    monkeypatch.chdir(ROOT)
    result = doctest.testfile("docs/tutorial.md", module_relative=False, encoding="utf-8")
    assert result.attempted
    assert not result.failed


def test_readme():
    [code] = read_python_blocks("README.md")
    assert run_python("-c", code).startswith("True\nham, ")
