from math import inf

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from naivebayes.baselines.spambase import (
    CHARACTERS,
    COLUMNS,
    WORDS,
    extract_features,
    read_mail_or_table,
    read_spambase,
)
from naivebayes.errors import SourceError, UsageError
from naivebayes.mail import Message

NAMES = [f"word_freq_{word}" for word in WORDS] + [f"char_freq_{each}" for each in CHARACTERS]
NAMES += [f"capital_run_length_{kind}" for kind in ("average", "longest", "total")]
HEADER = ",".join([*NAMES, "class"]) + "\n"
CLEAN = "0.5," * 55 + "3,9,1\n" + "2," * 57 + "0\n"


def write_and_read(directory, text):
    (directory / "table.csv").write_bytes(text.encode())
    return read_spambase(directory / "table.csv")


def test_features_match_the_hand_calculation():
    # 5 words in 25 characters, counting the line break after the subject.
    row = extract_features(Message(subject="FREE!", body="Free $1,000 freedom"))
    assert {name: value for name, value in zip(NAMES, row, strict=True) if value} == approx(
        {
            "word_freq_free": 40,
            "word_freq_000": 20,
            "char_freq_!": 4,
            "char_freq_$": 4,
            "capital_run_length_average": 2.5,
            "capital_run_length_longest": 4,
            "capital_run_length_total": 5,
        }
    )


@given(st.text(), st.text())
def test_any_text_gives_a_row_within_the_tables_ranges(subject, body):
    row = extract_features(Message(subject=subject, body=body))
    assert len(row) == 57
    assert all(0 <= percentage <= 100 for percentage in row[:54])
    assert 1 <= row[54] <= row[55] <= row[56]


@pytest.mark.parametrize("row", [[1.0] * 56, [-1.0] * 57, [inf] * 57, ["1"] * 57])
def test_an_invalid_row_is_refused(row):
    with pytest.raises(UsageError, match="57 numbers"):
        extract_features(row)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        HEADER + CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "Spambase, 1999\n\n" + HEADER + CLEAN + ",,,\n",
        CLEAN.replace(",", ";").replace(".", ","),
        (HEADER + CLEAN).replace(",", "\t"),
        "".join(",".join(line.split(",")[::-1]) + "\n" for line in (HEADER + CLEAN).split()),
        "".join(f"id,{line}\n" for line in (HEADER + CLEAN).split()),
        CLEAN.replace("1\n", "Spam,\n").replace("0\n", '"ham",\n'),
    ],
)
def test_reads_the_table_as_people_save_it(tmp_path, text):
    assert write_and_read(tmp_path, text) == ([[0.5] * 55 + [3, 9], [2] * 57], ["spam", "ham"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "table.csv"),
        (HEADER, "no rows"),
        (CLEAN + "1,2,3\n", "row 3"),
        (CLEAN.replace("0.5", "?", 1), r"row 1: '\?' is not a number"),
        (CLEAN.replace(",9,", ',"1,028",'), "row 1: .* thousands separator"),
        (CLEAN.replace("0.5,", "0.5,0.5,", 1), "row 1: expected 57"),
        (CLEAN.replace("0\n", "7\n"), "row 2: its label is '7'"),
    ],
)
def test_an_invalid_table_names_its_cause(tmp_path, text, cause):
    with pytest.raises(SourceError, match=cause):
        write_and_read(tmp_path, text)


def test_a_missing_table_is_named(tmp_path):
    with pytest.raises(SourceError, match=r"absent\.csv"):
        read_spambase(tmp_path / "absent.csv")


@pytest.mark.slow
def test_the_public_table_reads_alike_with_and_without_its_header(corpora):
    with_header = corpora / "tables" / "spambase-with-header.csv"
    rows, labels = read_spambase(corpora / "tables" / "spambase.data")
    assert (len(rows), labels.count("spam")) == (4601, 1813)
    assert read_spambase(with_header) == (rows, labels)
    assert with_header.read_text().split(",")[:57] == NAMES


def test_a_column_of_notes_does_not_make_the_table_mail(tmp_path):
    table = tmp_path / "table.csv"
    table.write_text(",".join([*COLUMNS, "spam", "text"]) + "\n" + "1," * 58 + "a note on this\n")
    [(entry, label)] = read_mail_or_table(str(table))
    assert (extract_features(entry.content), label) == ([1] * 57, "spam")


def test_a_table_of_texts_is_still_mail(tmp_path):
    table = tmp_path / "table.csv"
    table.write_text("label,text\nspam,Call 0800 123 456 now\nham,See you at lunch\n")
    assert [entry.content.body for entry, _ in read_mail_or_table(str(table))] == [
        "Call 0800 123 456 now",
        "See you at lunch",
    ]
