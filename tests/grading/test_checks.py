"""Each fault costs its own points, and the harness survives whatever a submission does."""

import os
import re
import sys
import time

import pytest

from naivebayes.grading.exercises import FIELDS, format_message
from naivebayes.grading.reports import format_feedback

from .solutions import (
    CORRECT,
    MATHS_CHECKS,
    MATHS_FAULTS,
    OTHER_CHECKS,
    OTHER_FAULTS,
    PLAIN,
    SPAM_FILTER,
    STARTER,
    build_notebook,
    edit_source,
    get_failures,
    list_checks,
    prepend_to_predict,
    write_files,
)


@pytest.fixture
def grade_source(grade_files):
    return lambda files, check_names, corpus=None, settings="": grade_files(
        files, f"{settings}\n{list_checks(*check_names)}", corpus
    )


def write_corpus(directory, train, test):
    """`train` and `test` map a label to its raw messages."""
    files = {
        f"{split}/{label}/{index}": raw
        for split, messages in (("train", train), ("test", test))
        for label in messages
        for index, raw in enumerate(messages[label])
    }
    return write_files(directory / "corpus", files)


def build_message(word):
    return format_message(dict.fromkeys(FIELDS, (word,)))


@pytest.mark.slow
@pytest.mark.parametrize("name", CORRECT)
def test_correct_solutions_pass_the_maths(name, grade_source):
    assert get_failures(grade_source(CORRECT[name], MATHS_CHECKS)) == {}


@pytest.mark.slow
def test_a_subclass_of_the_classic_recipe_passes(grade_source):
    source = (
        "import naivebayes\n"
        "class Predictor(naivebayes.Predictor):\n"
        "    def __init__(self, spam: Undefined, ham):\n"
        "        super().__init__(spam, ham, recipe='classic')\n"
    )
    assert get_failures(grade_source(source, {"smoothing"})) == {}


@pytest.mark.slow
@pytest.mark.parametrize("name", MATHS_FAULTS | OTHER_FAULTS)
def test_a_fault_costs_its_own_check(name, grade_source):
    source, expected = (MATHS_FAULTS | OTHER_FAULTS)[name]
    grade = grade_source(source, MATHS_CHECKS if name in MATHS_FAULTS else OTHER_CHECKS)
    assert get_failures(grade).keys() == expected
    first = next(result for result in grade.results if not result.passed)
    assert first.check.hint in first.output


def test_swapped_labels_get_one_hint_that_says_so(grade_source):
    source = edit_source(
        ("self, spam_directory, ham_directory", "self, ham_directory, spam_directory")
    )
    failures = get_failures(grade_source(source, {"interface", "learning", "html"}))
    assert failures.keys() == {"learning", "html"}
    assert "swapped" in failures["learning"]
    assert "markup" not in failures["html"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "expression",
    [
        "True",
        "False",
        "'spam' in filename.lower()",
        "int(Path(filename).stem) % 2 == 0",
        "int(Path(filename).stem) < len(list(Path(filename).parent.iterdir())) / 2",
    ],
)
def test_a_prediction_that_ignores_the_mail_fails(expression, grade_source):
    source = (
        "from pathlib import Path\n"
        "class Predictor:\n"
        "    def __init__(self, spam, ham): pass\n"
        f"    def predict(self, filename): return {expression}\n"
    )
    grade = grade_source(source, {"interface", "learning", "prior"})
    assert get_failures(grade).keys() == {"learning", "prior"}


def test_random_numbers_hashes_and_file_order_are_repeatable(grade_source):
    source = (
        "import glob, os, pathlib, random\n"
        "class Predictor:\n"
        "    def __init__(self, spam, ham):\n"
        "        paths = list(pathlib.Path(spam).iterdir())\n"
        "        walked = next(os.walk(spam))[2]\n"
        "        for names in os.listdir(spam), glob.glob(spam + '/*'), walked, paths:\n"
        "            assert len(names) == 40 and names == sorted(names)\n"
        "        raise KeyError(random.random(), hash('a'), self, spam)\n"
        "    def predict(self, filename): pass\n"
    )
    first, second = (format_feedback(grade_source(source, {"interface"})) for _ in range(2))
    assert "KeyError: (0." in first
    assert first == second


@pytest.mark.parametrize(
    ("source", "cause", "hint"),
    [
        ("x = 1\nclass Predictor\n", 'File "Predictor.py", line 2', None),
        ("import absent_library\n", "ModuleNotFoundError", None),
        ("import sys\nsys.exit(0)\n", "SystemExit", "__main__"),
        ("input()\n", "EOFError", "__main__"),
        ("class Other: pass\n", "no class Predictor with a method predict or SpamFilter", "Define"),
        (STARTER, 'raise NotImplementedError("write Predictor.__init__")', None),
        (prepend_to_predict("int(filename)"), "in predict\n    int(filename)\nValueError", None),
        ("raise ValueError('\\x1b[2J')\n", "ValueError: \\x1b[2J", "__main__"),
        ('print "hello"\n', "SyntaxError", "Python 2"),
        ("if 1 <> 2: pass\n", "SyntaxError", "Python 2"),
        ('raise ValueError, "text"\n', "SyntaxError", "Python 2"),
        (prepend_to_predict("{}.has_key(1)"), "AttributeError", "Python 2"),
    ],
    ids=range(12),
)
def test_one_crash_is_shown_once_without_unrelated_hints(source, cause, hint, grade_source):
    grade = grade_source(source, {"interface", "learning", "html", "accuracy"})
    feedback = format_feedback(grade)
    assert grade.total == 0
    assert feedback.count(cause) == 1
    assert "child.py" not in feedback
    assert feedback.count("Hint: ") == bool(hint)
    assert (hint or "") in feedback.partition("Hint: ")[2]


def test_exercises_use_the_line_endings_of_the_corpus(grade_source, tmp_path):
    source = edit_source(
        (
            "    with open(path,",
            "    return open(path, 'rb').read().partition(b'\\r\\n\\r\\n')[2].split()\n"
            "    with open(path,",
        ),
        source=SPAM_FILTER,
    )
    source = edit_source(("counts.total() +", "1 + counts.total() +"), source=source)
    failures = get_failures(grade_source(source, {"learning"}))
    assert "passes with CRLF line endings, but this mail has LF" in failures["learning"]
    mail = {label: [b"Subject: a\r\n\r\nb\r\n"] for label in ("spam", "ham")}
    assert not get_failures(grade_source(source, {"learning"}, write_corpus(tmp_path, mail, mail)))


@pytest.mark.slow
def test_endless_output_costs_only_the_check_that_meets_it(grade_source):
    loop = "while b'<html>' in Path(filename).read_bytes(): print('x' * 10**6); time.sleep(0.01)"
    source = "import time\n" + prepend_to_predict(loop)
    failures = get_failures(grade_source(source, {"html", "urls"}, settings="timeout = 10"))
    assert failures.keys() == {"html"}
    assert "time limit of 10 s" in failures["html"]


@pytest.mark.skipif(os.name != "posix", reason="Windows has no process groups")
def test_processes_that_a_submission_starts_are_killed_with_it(grade_source, tmp_path):
    log = tmp_path / "log"
    loop = f"import time\nfor _ in range(999): open({str(log)!r}, 'a').write('.'); time.sleep(.01)"
    start = (
        f"import os, subprocess, sys\nsubprocess.Popen([sys.executable, '-c', {loop!r}])\n"
        f"while not os.path.exists({str(log)!r}): pass\n"
    )
    assert not get_failures(grade_source(start + PLAIN, {"interface"}))
    time.sleep(0.5)
    before = log.read_text()
    time.sleep(0.3)
    assert log.read_text() == before


def test_a_file_may_import_its_neighbours_and_is_left_unchanged(grade_source, tmp_path):
    helpers = {"tokenize.py": "M = 0.001\n", "pickle.py": "", "token.py": ""}  # standard names
    source = edit_source(("M = 0.001", "from tokenize import M"))
    assert not get_failures(grade_source({"Predictor.py": source, **helpers}, {"pickling"}))
    assert {path.name for path in (tmp_path / "student").iterdir()} == {*helpers, "Predictor.py"}
    for source, expected in ("import tokenize\nmissing\n", "    missing\n"), ("fro x", "Syntax"):
        assert expected in format_feedback(grade_source(source, {"interface"}))


def test_the_rubric_may_name_another_interface(grade_source):
    source = edit_source(
        ("class SpamFilter", "class Filter"),
        ("def is_spam", "def classify"),
        ("self.smoothing = smoothing", "assert smoothing == 0.5; self.smoothing = smoothing"),
        source=SPAM_FILTER,
    )
    settings = 'interface = {class = "Filter", method = "classify", smoothing = 0.5}'
    assert not get_failures(grade_source(source, {"pickling"}, settings=settings))


def test_accuracy_is_balanced_and_a_crash_costs_one_message(grade_source, tmp_path):
    win, tea, boom = map(build_message, ["win", "tea", "boom"])
    train, test = {"spam": [win], "ham": [tea]}, {"spam": [win, boom], "ham": [tea] * 8}
    corpus = write_corpus(tmp_path, train, test)
    source = prepend_to_predict("assert 'boom' not in Path(filename).read_text()")
    [result] = grade_source(source, {"accuracy"}, corpus, "target = 1").results
    assert result.score == 10  # (1/2 + 8/8) / 2 is halfway from chance to the target
    assert "Correct on 1 of 2 spam and 8 of 8 ham" in result.output
    assert "AssertionError" in result.output


@pytest.mark.slow
def test_a_spam_filter_that_reads_only_the_body_gets_full_marks_by_default(grade_files):
    assert grade_files(SPAM_FILTER, "").total == 100
    constant = edit_source(("scores[0] > scores[1]", "True"), source=SPAM_FILTER)
    assert grade_files(constant, "").total == 5
    assert get_failures(grade_files(SPAM_FILTER, list_checks("subject"))).keys() == {"subject"}


def test_a_solution_that_assumes_utf8_is_graded_on_mail_that_is_not(grade_source, tmp_path):
    source = edit_source((', errors="replace"', ""), source=SPAM_FILTER)
    mail = {"spam": [b"\n\nwin \xa3100"], "ham": [b"\n\ncaf\xe9 tea"]}
    assert grade_source(source, {"accuracy"}, write_corpus(tmp_path, mail, mail)).total == 20


def test_the_directories_are_named_as_in_the_assignment(grade_source):
    source = edit_source(
        ("tokens, label)\n\n", "tokens, 'spam' if directory == 'spam' else 'ham')\n\n"),
        ("M = 0.001", "M = 0.001; __import__('os').chdir(Path(__file__).parent)"),
    )
    assert not get_failures(grade_source(source, {"unseen-words"}))


def test_a_cache_beside_the_module_lasts_for_one_run(grade_source, tmp_path):
    source = PLAIN + (
        "import pickle\n"
        "CACHE, train = Path(__file__).with_name('cache'), Predictor.__init__\n"
        "def load_or_train(self, spam, ham):\n"
        "    if not CACHE.exists():\n"
        "        train(self, spam, ham)\n"
        "        CACHE.write_bytes(pickle.dumps(self.voters))\n"
        "    self.voters = pickle.loads(CACHE.read_bytes())\n"
        "Predictor.__init__ = load_or_train\n"
    )
    assert not get_failures(grade_source(source, {"subject", "recipients"}))
    assert [path.name for path in (tmp_path / "student").iterdir()] == ["Predictor.py"]


def test_a_lone_module_is_copied_with_the_data_that_it_names(grade_source):
    source = PLAIN + (
        "assert sorted(p.name for p in Path(__file__).parent.iterdir()) == "
        "['Predictor.py', 'data', 'x' + '.txt']\n"
    )
    files = {"Predictor.py": source, "x.txt": "", "data/words": "", "other/words": ""}
    assert not get_failures(grade_source(files | {"video": bytes(10**6)}, {"interface"}))


@pytest.mark.parametrize(
    "reply",
    ["null", "[1]", "{}", '{"values": 3, "error": ""}', '{"values": [true], "error": ""}', "[" * 9],
)
def test_a_malformed_reply_costs_its_check(reply, grade_source):
    action = f"Path('reply.json').write_text({reply!r}); __import__('os')._exit(0)"
    source = prepend_to_predict(f"if b'<html>' in Path(filename).read_bytes(): {action}")
    failures = get_failures(grade_source(source, {"interface", "html"}))
    assert failures.keys() == {"html"}
    assert "without a result" in failures["html"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
@pytest.mark.parametrize(("settings", "total"), [("", 0), ("memory_limit = 2000", 5)])
def test_memory_is_limited_to_less_than_gradescope_gives(settings, total, grade_source):
    grade = grade_source(PLAIN + "data = bytes(650 * 10**6)\n", {"interface"}, settings=settings)
    assert grade.total == total
    assert ("MemoryError" in format_feedback(grade)) == (total == 0)


def test_a_notebook_is_graded_without_its_magics_and_failing_statements(grade_source):
    functions, _, classes = PLAIN.partition("class Classifier")
    notebook = build_notebook(
        "%matplotlib inline\n!echo it's (open\nfiles = !ls\nlen?\nif True:\n    %cd ..",
        f"from absent_library import drive\n{functions}",
        'KEPT = (7\n% 4\n!= 0), """\n!shell\n%magic"""',
        f"%%time\nassert KEPT == (True, '\\n!shell\\n%magic')\nclass Classifier{classes}",
        "%%script false\nclass Predictor: pass",
        "this is not Python",
        "Predictor('/content/spam', '/content/ham')",
    ).replace("class Predictor:\\n", "class Predictor(object if KEPT[1][1] == '!' else None):\\n")
    assert not get_failures(grade_source({"my work.ipynb": notebook}, {"pickling"}))


@pytest.mark.parametrize(
    ("notebook", "expected"),
    [
        (build_notebook("x = 1", "class Predictor\n    pass"), "notebook: .*line 4.*SyntaxError"),
        (build_notebook("!ls", STARTER), 'File "a.ipynb", line 37, in __init__\n +raise NotImp'),
        ('{"cells": [', "a.ipynb is damaged"),
    ],
    ids=["syntax error", "exception", "truncated"],
)
def test_an_error_in_a_notebook_is_shown(notebook, expected, grade_source):
    feedback = format_feedback(grade_source({"a.ipynb": notebook}, {"interface"}))
    assert re.search(expected, feedback, re.DOTALL), feedback
