"""``link_by``: links between the rows that share a value."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.sparse.csgraph import connected_components

from dsgc_fast import DSGCClassifier, link_by


@pytest.mark.parametrize("seed", range(20))
def test_small_groups_equal_a_comparison_of_all_pairs(seed):
    rng = np.random.default_rng(seed)
    old, new = rng.integers(8, size=(2, 40)), rng.integers(10, size=(2, 7))
    same = (old[:, :, None] == old[:, None]).any(axis=0) & ~np.eye(40, dtype=bool)
    np.testing.assert_array_equal(link_by(*old).toarray(), same)
    across = (new[:, :, None] == old[:, None]).any(axis=0)
    np.testing.assert_array_equal(link_by(*new, fitted=list(old)).toarray(), across)


@pytest.mark.parametrize("size", [21, 22, 23, 100_000])
def test_a_large_group_stays_connected_with_few_links_a_row(size):
    graph = link_by(["one"] * size + ["other"])
    assert np.diff(graph.indptr).max() <= 20
    assert not graph.diagonal().any()
    assert (graph != graph.T).nnz == 0
    assert connected_components(graph)[0] == 2
    assert link_by(["one"], fitted=[["one"] * size]).nnz == 20


@pytest.mark.parametrize("column", [list, pd.Series, pd.array, pd.Categorical, pl.Series, pa.array])
@pytest.mark.parametrize("values", [["a", None, "a", None, "", ""], [1, None, 1, None]])
def test_missing_values_link_nothing(column, values):
    assert np.argwhere(link_by(column(values)).toarray()).tolist() == [[0, 2], [2, 0]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: link_by(), "at least one column"),
        (lambda: link_by("thread"), "one value for each row"),
        (lambda: link_by([["a", "b"], ["a"]]), "one value for each row"),
        (lambda: link_by([1, 2], [1]), "one length"),
        (lambda: link_by([1], fitted=[1, 2]), "list of 1 column"),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_data_frame_gives_texts_labels_and_links(frame):
    table = frame(
        {
            "text": ["red wine", "red wine", None, "green tea", "green tea", None],
            "label": ["wine", None, None, "tea", None, None],
            "thread": [1, 1, 1, 2, 2, 2],
        }
    )
    model = DSGCClassifier().fit(table["text"], table["label"], adjacency=link_by(table["thread"]))
    assert model.transduction_.tolist() == ["wine"] * 3 + ["tea"] * 3
