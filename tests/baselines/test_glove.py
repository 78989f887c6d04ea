import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from naivebayes.baselines.glove import read_glove
from naivebayes.errors import SourceError

CLEAN = "the 0.5 -1e-2\ncafé 3 4\n"
number = st.floats(allow_nan=False, allow_infinity=False)
word = st.text(st.characters(categories=["L", "N", "P"]), min_size=1)


def write_and_read(directory, content):
    path = directory / "glove.txt"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return list(read_glove(path))


@settings(max_examples=40)
@given(st.lists(st.tuples(word, st.lists(number, min_size=3, max_size=3)), min_size=1))
def test_reads_back_what_was_written(tmp_path_factory, vectors):
    text = "".join(f"{word} {' '.join(map(str, vector))}\n" for word, vector in vectors)
    assert write_and_read(tmp_path_factory.mktemp("glove"), text) == vectors


@pytest.mark.parametrize(
    "text",
    [CLEAN, "\ufeff" + CLEAN, "2 2\n" + CLEAN, CLEAN.replace("\n", " \r\n\r\n"), CLEAN.strip()],
)
def test_reads_the_file_as_people_save_it(tmp_path, text):
    assert write_and_read(tmp_path, text) == [("the", [0.5, -0.01]), ("café", [3, 4])]


@pytest.mark.parametrize("unusual_word", [". . .", "\x85", "\xa0"])
def test_a_word_may_contain_spaces(tmp_path, unusual_word):
    assert write_and_read(tmp_path, f"{CLEAN}{unusual_word} 5 6\n")[-1] == (unusual_word, [5, 6])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no vectors"),
        (CLEAN + "cut 1", "line 3"),
        (CLEAN + "bad 1 nan", "line 3"),
        ("the,0.5,1\n", "line 1"),
        (b"PK\x03\x04 \xff\xfe", "unzipped"),
    ],
)
def test_an_invalid_file_names_its_cause(tmp_path, content, cause):
    with pytest.raises(SourceError, match=cause):
        write_and_read(tmp_path, content)
