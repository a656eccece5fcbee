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
        (lambda: link_by([[["a"]], ["a"]]), "one value for each row"),
        (lambda: link_by(["a"], separator=""), "separator must be"),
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


AUTHORS = [["Ng", "Li"], ["Li"], [], ["Ito", "Ng", "Ng"], None, ["Roy"]]


@pytest.mark.parametrize(
    ("column", "separator"),
    [
        *((kind(AUTHORS), None) for kind in (list, pd.Series, pl.Series, pa.array)),
        (pa.array(AUTHORS).to_pandas(), "auto"),
        ([set(cell or ()) for cell in AUTHORS], "auto"),
        (["Ng; Li", " Li ;", ";", "Ito;Ng;Ng", None, "Roy"], "auto"),
        *(([mark.join(cell or []) for cell in AUTHORS], "auto") for mark in ";|"),
        ([" and ".join(cell or []) for cell in AUTHORS], " and "),
        ([str(cell or []) for cell in AUTHORS], "auto"),
    ],
)
def test_each_value_of_a_list_links(column, separator):
    graph = link_by(column, separator=separator)
    assert np.argwhere(graph.toarray()).tolist() == [[0, 1], [0, 3], [1, 0], [3, 0]]
    assert set(graph.data) == {1}
    links = link_by([["Roy", "Li", "Wu"], "Ito"], fitted=[column], separator=separator)
    assert np.argwhere(links.toarray()).tolist() == [[0, 0], [0, 1], [0, 5], [1, 3]]


@pytest.mark.parametrize(
    ("one", "other", "separator"),
    [
        (("a", 1), ("a", 2), "auto"),
        ("shop;1", "shop;2", "auto"),
        ("oauth|1", "oauth|2", "auto"),
        ("Ng, A", "Ng, B", "auto"),
        ("[bug] a", "[bug] b", "auto"),
        ("Ng; Li", "Li", None),
    ],
)
def test_a_key_of_several_parts_is_one_value(one, other, separator):
    assert link_by([one, other, one], separator=separator).nonzero()[0].tolist() == [0, 2]


def test_an_html_entity_does_not_make_a_list():
    assert link_by(["AT&amp;T", "P&amp;T", "acme", "globex"]).nnz == 0
