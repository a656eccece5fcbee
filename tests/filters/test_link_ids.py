"""``link_ids``: edges that name the documents by id."""

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from dsgc_fast import link_ids

IDS = ["c", "007", "7", "a"]
EDGES = {"source": ["a", "007", "c"], "target": ["c", "7", "a"]}
FRAMES = [pd.DataFrame, pl.DataFrame, pa.table]


def pairs(graph):
    return {(int(a), int(b)): float(graph[a, b]) for a, b in zip(*graph.nonzero(), strict=True)}


@pytest.mark.parametrize(
    "edges",
    [
        *(frame(EDGES) for frame in FRAMES),
        pd.DataFrame(EDGES).astype("category").set_axis(["citing", "cited"], axis=1),
        pd.DataFrame(EDGES).set_axis([0, 1], axis=1),
        pd.DataFrame({"year": 2020, "Target": EDGES["target"], "Source": EDGES["source"]}),
        *(kind(zip(*EDGES.values(), strict=True)) for kind in (nx.Graph, nx.MultiDiGraph)),
    ],
)
def test_each_form_gives_one_graph(edges):
    assert pairs(link_ids(edges, pd.Series(IDS))) == dict.fromkeys(
        [(0, 3), (3, 0), (1, 2), (2, 1)], 1
    )


@pytest.mark.parametrize(
    "form",
    [
        *FRAMES,
        lambda e: nx.from_pandas_edgelist(pd.DataFrame(e), edge_attr=True, create_using=nx.DiGraph),
    ],
)
def test_weights_count(form):
    graph = link_ids(form(EDGES | {"weight": [2.0, 0.5, 3.0]}), IDS)
    assert pairs(graph) == {(0, 3): 3, (3, 0): 3, (1, 2): 0.5, (2, 1): 0.5}


def test_numbers_are_ids_and_not_rows():
    big = 2**53 + 1
    edges = pd.DataFrame({"source": [0.0, 2.0], "target": [big, big - 1]})
    graph = link_ids(edges, np.array([big, 2, big - 1, 0]))
    assert set(pairs(graph)) == {(0, 3), (3, 0), (1, 2), (2, 1)}
    assert link_ids(nx.Graph([(1, 0)]), ["5", "0", "1"])[1, 2] == 1
    assert link_ids(edges[:0], [1, 2]).nnz == 0


def test_new_documents_link_to_fitted_ones_in_either_direction():
    edges = pd.DataFrame({"source": ["n", "c"], "target": ["a", "m"]})
    assert pairs(link_ids(edges, ["m", "n"], fitted=IDS)) == {(0, 0): 1, (1, 3): 1}


@pytest.mark.parametrize(
    ("edges", "ids", "options", "message"),
    [
        (EDGES, IDS[:3], {}, "names 'a', which is not among the ids"),
        (EDGES, [*IDS, "c"], {}, "'c' for rows 0 and 4"),
        (EDGES, [*IDS, np.nan], {}, "no id for row 4"),
        (EDGES, "id", {}, r"such as table\['id'\]"),
        ({"source": ["a"], "target": [None]}, IDS, {}, "a missing end"),
        (EDGES | {"weight": [1, -2, 1]}, IDS, {}, "-2"),
        ({"a": [1], "b": [2], "c": [3]}, IDS, {}, "name its two ends source and target"),
        (EDGES, ["new"], {"fitted": IDS}, "must join a new document to a fitted one"),
    ],
)
def test_a_mistake_is_named(edges, ids, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        link_ids(pd.DataFrame(edges), ids, **options)


def test_a_missing_weight_names_its_edge():
    edges = pd.DataFrame({"source": ["a", "b"], "target": ["b", "c"], "weight": [1, np.nan]})
    with pytest.raises(ValueError, match="no weight for the edge from 'b' to 'c'"):
        link_ids(edges, ["a", "b", "c"])
