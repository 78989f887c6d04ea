import re

import pytest

from naivebayes.errors import UsageError
from naivebayes.grading.rubric import DEFAULT_RUBRIC_PATH, load_rubric

from .solutions import write_files


@pytest.fixture
def parse_rubric(tmp_path):
    return lambda text, **overrides: load_rubric(
        write_files(tmp_path, {"rubric.toml": text}) / "rubric.toml", **overrides
    )


def test_an_empty_rubric_is_the_default(parse_rubric):
    rubric = parse_rubric("")
    assert rubric == load_rubric()
    assert (len(rubric.checks), rubric.max_score, rubric.target, rubric.timeout) == (
        12,
        100,
        0.75,
        30,
    )


def test_the_default_rubric_may_be_copied_and_fits_gradescope(parse_rubric):
    rubric = parse_rubric(DEFAULT_RUBRIC_PATH.read_text())
    assert rubric.checks == load_rubric().checks
    assert rubric.total_timeout <= 600 - 60
    assert rubric.memory_limit <= 768 - 150


def test_a_rubric_selects_checks_and_inherits_what_it_omits(parse_rubric):
    rubric = parse_rubric(
        '\ufefftarget = 0.9\r\ntimeout = 5\r\nvisibility = "hidden"\r\n'
        '[interface]\r\nclass = "Filter"\r\nmethod = "classify"\r\n'
        '[checks.prior]\r\nhint = "See lecture 3."\r\n'
        '[checks.interface]\r\npoints = 2.5\r\nvisibility = "visible"\r\n',
        timeout=7,
    )
    assert [(check.name, check.points, check.visibility) for check in rubric.checks] == [
        ("interface", 2.5, "visible"),
        ("prior", 10, "hidden"),
    ]
    assert rubric.checks[1].hint == "See lecture 3."
    assert (rubric.target, rubric.timeout, rubric.interfaces) == (0.9, 7, {"Filter": "classify"})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("targett = 0.9", "key targett"),
        ("target = 90", "key target must be a fraction"),
        ("timeout = nan", "key timeout"),
        ('visibility = "later"', "key visibility must be one of visible"),
        ('requirements = "numpy"', "key requirements"),
        ('interface = "SpamFilter"', "key interface must be a table"),
        ('[interface]\nclass = "My Filter"', "key interface.class"),
        ("total_timeout = 0", "key total_timeout must be a number above zero"),
        ('nltk_data = "punkt_tab"', "key nltk_data must be a list"),
        ('tests = "absent.py"', "key tests must name a .py file"),
        ("interface.adapter = 1", "key interface.adapter must be a string"),
        ("interface.method = 1", "key interface.method"),
        ("[checks]", "key checks"),
        ("[checks]\nprior = 10", "key checks.prior must be a table"),
        ("[checks.priors]", "key checks.priors"),
        ("[checks.prior]\npoints = true", "key checks.prior.points"),
        ("[checks.prior]\npoints = -1", "key checks.prior.points"),
        ("[checks.prior]\ntarget = 0.9", "key checks.prior.target"),
        ("\ntarget = 0,9", "line 2"),
    ],
)
def test_a_mistake_names_its_key(text, expected, parse_rubric):
    with pytest.raises(UsageError, match=re.escape(expected)):
        parse_rubric(text)
