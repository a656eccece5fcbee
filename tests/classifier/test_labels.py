import numpy as np
import pandas as pd
import pytest

from dsgc_fast.validation.labels import encode_labels


@pytest.mark.parametrize(
    "y",
    [
        ["b", -1, "a"],
        np.array(["b", -1, "a"]),
        ["b", None, "a"],
        ["b", float("nan"), "a"],
        ["b", "", "a"],
        pd.Series(["b", pd.NA, "a"], dtype="string"),
        pd.Series(["b", None, "a"], dtype="category", index=[7, 3, 5]),
        iter(["b", None, "a"]),
    ],
)
def test_every_kind_of_gap_means_unlabelled(y):
    classes, codes = encode_labels(y)
    assert classes.tolist() == ["a", "b"]
    assert codes.tolist() == [1, -1, 0]


def test_minus_one_is_a_class_when_nothing_marks_gaps():
    classes, codes = encode_labels([1, -1, None], unlabelled=None)
    assert classes.tolist() == [-1, 1]
    assert codes.tolist() == [1, 0, -1]


def test_huge_integers_stay_exact():
    assert encode_labels([2**63 + 1, 2**63 + 2, -2])[0].tolist() == [-2, 2**63 + 1, 2**63 + 2]


@pytest.mark.parametrize(
    ("y", "error", "message"),
    [
        (["a", "a", None], ValueError, "only one class, 'a'"),
        ([None, -1], ValueError, "no labels"),
        ([0.5, 1.0], ValueError, "continuous"),
        (["a", 3], TypeError, "unlabelled=3"),
        ("ab", TypeError, "sequence"),
        ([["a"], ["b"]], TypeError, "one string or number"),
        (np.eye(3), ValueError, "1d array"),
    ],
)
def test_bad_labels_are_refused(y, error, message):
    with pytest.raises(error, match=message):
        encode_labels(y)
