"""Indicators, values that may mark a gap, and long labels."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dsgc_fast as dsgc
from dsgc_fast.validation.cells import read_indicators
from dsgc_fast.validation.label_sets import read_labels
from tests.reference.classifier import planted

pytestmark = pytest.mark.filterwarnings("error")

TEXTS = planted(90, on_topic=0.9).texts
TRUTH = np.arange(90) % 3
ONE_HOT = np.eye(3, dtype=int)[TRUTH]
NAMES = ["sea", "art", "law"]


def read(y, **options):
    """The label of each row."""
    found = read_labels(y, **{"multilabel": False, "unlabelled": -1} | options)
    return [[*found.classes.tolist(), None][code] for code in found.codes]


def few(labels, gap=None):
    return [*list(labels)[:30], *[gap] * 60]


@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize(
    "y",
    [
        [[0, 1, 0], None, [1, 0, 0]],
        ["[0, 1, 0]", "", "[1, 0, 0]"],
        ["[0. 1. 0.]", "nan", "[1. 0. 0.]"],
        pl.Series([[False, True, False], None, [True, False, False]]),
        pd.DataFrame([[0, 1, 0], [np.nan] * 3, [1, 0, 0]]),
    ],
    ids=range(5),
)
def test_indicators_mark_a_place(y, multilabel):
    assert read(y, multilabel=multilabel) == [1, None, 0]


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.lists(st.booleans(), min_size=30, max_size=30), min_size=1, max_size=4),
    st.integers(2, 30),
    st.sampled_from([bool, int, float]),
    st.sampled_from([np.array, list, tuple]),
)
def test_printed_indicators_are_read_back(rows, width, kind, container):
    printed = {str(container(list(map(kind, row[:width])))): tuple(row[:width]) for row in rows}
    assert read_indicators(printed, ()) == printed


def test_a_frame_of_one_hot_columns_names_its_classes():
    y = pd.DataFrame(ONE_HOT, columns=NAMES).iloc[:30].reindex(range(90))
    model = dsgc.DSGCClassifier().fit(TEXTS, y)
    assert model.transduction_.tolist() == [NAMES[code] for code in TRUTH]


def test_score_reads_indicators_in_the_order_of_the_fit():
    y = np.array(few(ONE_HOT, [np.nan] * 3))
    model = dsgc.DSGCClassifier(multilabel=True, classes=NAMES).fit(TEXTS, y)
    assert model.score(TEXTS, ONE_HOT) == 1


def test_zeros_beside_empty_rows_have_no_class(tmp_path):
    two = ONE_HOT[:, :2]
    model = dsgc.DSGCClassifier(multilabel=True).fit(TEXTS, few(two))
    assert model.labelled_.sum() == 30
    np.testing.assert_array_equal(model.transduction_, two)
    model.save(tmp_path / "model")
    assert dsgc.load(tmp_path / "model").score(TEXTS, two) == 1
    assert model.audit(np.arange(30, 90), two[30:]).accuracy == 1
    result = dsgc.evaluate(TEXTS, few(two), multilabel=True, n_splits=2)
    assert "of 30 labels" in result.protocol


def test_zeros_alone_are_unlabelled_in_a_fit_and_count_in_a_score():
    two = ONE_HOT[:, :2]
    with pytest.warns(UserWarning, match="no 1 are read as unlabelled: 30"):
        model = dsgc.DSGCClassifier(multilabel=True).fit(TEXTS, two)
    assert model.score(TEXTS, two) == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    "y",
    [np.array(["b", np.nan, "a"]), ["b", str(pd.NA), "a"], np.array(["b", -1.0, "a"])],
)
def test_a_gap_that_became_a_string_is_no_class(y):
    assert read(y) == ["b", None, "a"]


def test_a_printed_gap_is_a_class_where_that_is_said_or_shown():
    y = ["Low", "None", "High"]
    with pytest.warns(UserWarning, match="pass unlabelled=None"):
        assert read([*y, "None", "None"]) == ["Low", None, "High", None, None]
    with pytest.warns(UserWarning, match="read as no label"):
        assert read([*y, "nan"]) == ["Low", None, "High", None]
    with pytest.warns(UserWarning, match="read as a class; pass unlabelled='None'"):
        assert read(y) == y
    assert read(y, unlabelled="None") == ["Low", None, "High"]
    assert read(y, unlabelled=None) == y
    assert read([*y, None]) == [*y, None]
    names = np.array(["cmn", "nan"])
    assert read(["cmn", "nan"], classes=names) == ["cmn", "nan"]


@pytest.mark.parametrize("y", [TRUTH - 1, few(TRUTH - 1), few(TRUTH - 2), (TRUTH - 1).astype(str)])
def test_a_minus_one_that_could_be_a_class_is_not_passed_over(y):
    with pytest.warns(UserWarning, match="fit with unlabelled=None"):
        model = dsgc.DSGCClassifier().fit(TEXTS, y)
    with pytest.raises(ValueError, match="fit with unlabelled=None"):
        model.score(TEXTS, y)
    model.set_params(unlabelled=None).fit(TEXTS, y)
    assert (len(model.classes_), model.score(TEXTS, y)) == (3, 1)


def test_minus_one_on_most_rows_is_scikit_learns_marker():
    y = np.array(few(TRUTH == 0, -1))
    model = dsgc.DSGCClassifier().fit(TEXTS, y)
    assert (model.classes_.tolist(), model.score(TEXTS, y)) == ([0, 1], 1)


def test_minus_one_and_one_alone_get_the_advice():
    with pytest.raises(ValueError, match="if -1 is a class, pass unlabelled=None"):
        read([-1, 1])


def test_a_listed_class_keeps_its_comma():
    names = ["bills, fees", "login"]
    y = ["login, bills, fees"]
    found = read_labels(y, multilabel=True, unlabelled=-1, classes=names)
    assert found.sets[found.codes].tolist() == [[True, True]]


def test_one_long_label_takes_no_room_in_other_rows(tmp_path):
    y = ["see the note " * 400, *few(np.array(NAMES)[TRUTH])[1:]]
    model = dsgc.DSGCClassifier().fit(TEXTS, y)
    model.save(tmp_path / "model")
    for labels in model.transduction_, dsgc.load(tmp_path / "model").predict(TEXTS):
        assert labels[0] == y[0]
        assert labels.nbytes == 8 * len(TEXTS)


def test_rows_of_several_texts_with_no_spaces_are_no_tokens():
    rows = [["我的银行卡丢了应该怎么办", "请问如何重新设置登录密码"]] * 4
    with pytest.raises(ValueError, match="lists of whole texts"):
        dsgc.DSGCClassifier().fit(rows, [0, 1, 0, 1])
    assert len(dsgc.ppmi_graph([["中华人民共和国", "银行卡"]]).vocabulary) == 2
