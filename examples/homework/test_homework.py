"""The assignment's unit tests. `submission` is the student's module, and a docstring is a hint."""

from math import log

import pytest

# V is {cash, lunch, tea, win}. With m = 1, the denominator is 4 + 4 for ham and 6 + 4 for spam.
HAMS = [["lunch", "tea"], ["tea"], ["cash"]]
SPAMS = [["win", "win", "win", "win", "cash", "cash"]]


@pytest.fixture
def model(submission):
    return submission.NaiveBayes(m=1).fit(HAMS, SPAMS)


@pytest.mark.points(5)
@pytest.mark.parametrize(
    "raw",
    [
        pytest.param(b"Subject: hello\n\nWin \xa3100, WIN now!\n", id="latin-1"),
        pytest.param(b"Content-Transfer-Encoding: base64\n\nd2luIHdpbiBub3c=\n", id="base64"),
    ],
)
def test_read_tokens(submission, tmp_path, raw):
    """Leave out the headers. Use get_payload(decode=True), then decode with errors="replace"."""
    path = tmp_path / "message.eml"
    path.write_bytes(raw)
    assert submission.read_tokens(str(path)) == ["win", "win", "now"]


@pytest.mark.points(15)
def test_log_likelihoods(submission):
    """Every token of the vocabulary gets m added to its count, even if that count is zero."""
    actual = submission.estimate_log_likelihoods({"win": 3}, {"win", "tea"}, 0.5)
    assert actual == pytest.approx({"win": log(3.5 / 4), "tea": log(0.5 / 4)})


@pytest.mark.points(10)
def test_spam_probability(model):
    """Count each repeat of a token, skip unknown tokens, and include the prior."""
    spam, ham = 1 / 4 * (5 / 10) ** 2, 3 / 4 * (1 / 8) ** 2
    actual = model.compute_spam_probability(["win", "unknown", "win"])
    assert actual == pytest.approx(spam / (spam + ham))


@pytest.mark.points(5)
def test_spam_probability_of_a_long_message(model):
    """Subtract the larger score from both scores before you call exp."""
    assert model.compute_spam_probability(["tea"] * 2000) == pytest.approx(0)


@pytest.mark.points(10)
def test_rank_tokens(submission):
    """Sort by the difference of the two log likelihoods, highest first, and then by the token."""
    model = submission.NaiveBayes(m=1).fit([["the"] * 9], [["win", "cash", "the", "the", "the"]])
    assert model.rank_tokens(2) == ["cash", "win"]
