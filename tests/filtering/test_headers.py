import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from naivebayes import Predictor
from naivebayes.filtering.headers import set_headers

FLAG = {"X-Spam-Flag": "NO"}
LINE_ENDS = [b"\n", b"\r\n", b"\r", b"\r\r\n"]


@pytest.mark.parametrize("line_end", LINE_ENDS)
@pytest.mark.parametrize(
    ("mail", "expected"),
    [
        (b"To: a\n\nhi", b"X-Spam-Flag: NO\nTo: a\n\nhi"),
        (b"From a Mon\nTo: a\n\nhi\n", b"From a Mon\nX-Spam-Flag: NO\nTo: a\n\nhi\n"),
        (
            b"x-spam-flag : YES\n\tmore\nTo: a\n b\n\n hi",
            b"X-Spam-Flag: NO\nx-spam-Prev-flag : YES\n\tmore\nTo: a\n b\n\n hi",
        ),
        (b"To: a\nodd\nX-Spam-Flag: YES", b"X-Spam-Flag: NO\nTo: a\nodd\nX-Spam-Prev-Flag: YES"),
        (b"To: a\n\nX-Spam-Flag: YES\n", b"X-Spam-Flag: NO\nTo: a\n\nX-Spam-Flag: YES\n"),
        (b"\nX-Spam-Flag: YES\n", b"X-Spam-Flag: NO\n\nX-Spam-Flag: YES\n"),
        (b" odd\nTo: a\n\n", b" odd\nX-Spam-Flag: NO\nTo: a\n\n"),
    ],
)
def test_only_the_verdict_headers_change(mail, expected, line_end):
    assert set_headers(mail.replace(b"\n", line_end), FLAG) == expected.replace(b"\n", line_end)


def test_a_forged_header_cannot_hide_below_a_line_that_only_looks_blank():
    assert b"X-Spam-Flag: YES" not in set_headers(b"To: a\n\r\nX-Spam-Flag: YES\n\nhi", FLAG)


@given(st.lists(st.sampled_from([b"\n", b"\r", b" ", b"From ", b"To: a", b"\xff\0"])).map(b"".join))
def test_removing_our_header_restores_the_original_bytes(mail):
    filtered = set_headers(mail, FLAG)
    assert mail in {filtered.replace(b"X-Spam-Flag: NO" + line_end, b"") for line_end in LINE_ENDS}


def test_filter_agrees_with_the_library_and_its_output_is_the_same_message(cli, trained, sample):
    predictor = Predictor.load(trained)
    for file in sample.glob("test/*/*"):
        verdict, filtered = (
            predictor.classify(file),
            cli("filter", stdin=file.read_bytes()).stdout_bytes,
        )
        assert (b"X-Spam-Flag: YES" in filtered) == (verdict.label == "spam" and not verdict.unsure)
        assert f"probability={verdict.probabilities['spam']:.4f}".encode() in filtered
        assert predictor.classify(filtered).probabilities == verdict.probabilities


def test_unsure_spam_is_not_flagged(cli, trained, sample):
    file = min(sample.glob("test/spam/*"))
    verdict = Predictor.load(trained).classify(file)
    cost = verdict.probabilities["spam"] / verdict.probabilities["ham"] / 2
    filtered = cli("filter", "--false-positive-cost", cost, stdin=file.read_bytes()).stdout
    assert re.match(r"X-Spam-Flag: NO\nX-Spam-Status: No, .* verdict=unsure", filtered)


@pytest.mark.parametrize(
    "args", [["-m", "nowhere"], ["-m", __file__], ["--no-such"], ["--false-positive-cost", "0"]]
)
def test_on_any_failure_the_mail_passes_unchanged(cli, trained, args):
    mail = b"X-Spam-Flag: YES\r\n\r\n\xff hi"
    result = cli("filter", *args, stdin=mail, code=75)
    assert result.stdout_bytes == mail
    assert result.stderr.count("\n") == 1


def test_filter_keeps_the_verdict_of_the_server_even_when_run_twice(cli, trained, sample):
    verdict = b"X-Spam-Flag: YES\nX-Spam-Status: Yes, score=9.1\n\ttests=URIBL\n"
    mail = min(sample.glob("train/ham/*")).read_bytes()
    filtered = cli("filter", stdin=verdict + mail).stdout_bytes
    flag, status, rest = filtered.split(b"\n", 2)
    assert (flag, status[:18]) == (b"X-Spam-Flag: NO", b"X-Spam-Status: No,")
    assert rest == verdict.replace(b"X-Spam-", b"X-Spam-Prev-") + mail
    assert cli("filter", stdin=filtered).stdout_bytes == filtered


def test_filter_keeps_the_header_whole_with_cr_cr_lf_and_an_envelope(cli, trained):
    envelope, mail = b"From a Mon Jan  5 09:00:00 2026\r\r\n", b"Subject: hi\r\r\n\r\r\ntext\r\r\n"
    filtered = cli("filter", stdin=envelope + mail).stdout_bytes
    fields = rb"X-Spam-Flag: \w+\r\r\nX-Spam-Status: [^\r\n]+\r\r\n"
    assert re.fullmatch(re.escape(envelope) + fields + re.escape(mail), filtered)
