import pytest

from naivebayes.errors import UsageError
from naivebayes.mail import normalize_labels

np = pytest.importorskip("numpy")
pd = pytest.importorskip("pandas")


@pytest.mark.parametrize(
    "values",
    [
        [" Spam", "HAM"],
        [1, 0],
        [1.0, -0.0],
        [True, False],
        ["1", "0.0"],
        ["spam", 0],
        iter(["yes", "no"]),
        *(np.array([1, 0], dtype=dtype) for dtype in ("int8", "float32", "bool", "str")),
        *(
            pd.Series([1, 0], index=[7, 3], dtype=dtype)
            for dtype in ("Int64", "boolean", "category")
        ),
    ],
)
def test_spam_and_ham(values):
    labels = normalize_labels(values)
    assert labels == ["spam", "ham"]
    assert {type(label) for label in labels} == {str}


def test_other_classes_become_text():
    assert normalize_labels([0, 1.0, np.int64(2), 3.0, "Work"]) == ["0", "1", "2", "3", "work"]


@pytest.mark.parametrize("missing", [None, float("nan"), np.float32("nan"), pd.NA, pd.NaT, " ", []])
def test_a_missing_label_names_its_index(missing):
    with pytest.raises(UsageError, match="index 2 is missing"):
        normalize_labels(["spam", "ham", missing])


@pytest.mark.parametrize("values", ["spam", 1, pd.DataFrame({"label": [1, 0]}), {"a": "spam"}])
def test_labels_must_be_a_sequence(values):
    with pytest.raises(UsageError, match="one-dimensional sequence"):
        normalize_labels(values)
