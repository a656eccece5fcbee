import networkx as nx
import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal
from scipy import sparse

from dsgc_fast import filters
from dsgc_fast.tables.graph import link_matrix, node_graph

# 0 -> 1 twice, 1 -> 0, 0 -> 0 and 2 -> 1; node 3 is isolated.
EDGES = np.array([[0, 0, 1, 0, 2], [1, 1, 0, 0, 1]])
WEIGHTS = np.array([2.0, 5.0, 3.0, 9.0, 0.5])


def path_graph(first, second):
    return np.diag([first, second, 0], 1) + np.diag([first, second, 0], -1)


@pytest.mark.parametrize(
    "adjacency",
    [
        EDGES,
        EDGES.tolist(),
        EDGES.astype(np.uint8),
        (EDGES, None),
        torch.tensor(EDGES),
        sparse.coo_array((np.ones(5), EDGES), shape=(4, 4)),
        sparse.csc_matrix((np.ones(5, bool), EDGES), shape=(4, 4)),
        nx.MultiDiGraph(EDGES.T.tolist()),
    ],
)
def test_directed_repeated_and_self_edges_become_one_undirected_edge(adjacency):
    graph = node_graph(adjacency, 4)
    assert isinstance(graph, sparse.csr_array)
    assert (graph.dtype, graph.nnz) == (np.float32, 4)
    assert_array_equal(graph.toarray(), path_graph(1, 1))


@pytest.mark.parametrize(
    "adjacency",
    [
        (EDGES, WEIGHTS),
        (torch.tensor(EDGES), torch.tensor(WEIGHTS, requires_grad=True)),
        sparse.csr_array((WEIGHTS[1:], EDGES[:, 1:]), shape=(4, 4)),
        nx.MultiDiGraph([(a, b, {"weight": w}) for a, b, w in zip(*EDGES, WEIGHTS, strict=True)]),
    ],
)
def test_the_largest_weight_wins(adjacency):
    assert_array_equal(node_graph(adjacency, 4).toarray(), path_graph(5, 0.5))


@pytest.mark.parametrize("adjacency", [None, [[], []], nx.Graph(), sparse.csr_array((3, 3))])
def test_isolated_nodes_keep_their_features(adjacency):
    assert_array_equal(filters.random_walk(node_graph(adjacency, 3)).toarray(), np.eye(3))


def test_the_input_is_unchanged():
    A = sparse.csr_array((np.float32([1, 1, 1]), [1, 1, 0], [0, 3, 3]), shape=(2, 2))
    assert_array_equal(node_graph(A, 2).toarray(), [[0, 1], [1, 0]])
    assert (A.data.tolist(), A.indices.tolist()) == ([1, 1, 1], [1, 1, 0])


@pytest.mark.parametrize("weight", [-2, np.nan, np.inf])
def test_a_bad_weight_is_named(weight):
    edges = np.array([[0, 2], [1, 1]]), np.array([1, weight])
    matrix = sparse.csr_array(edges[::-1], shape=(3, 3))
    for call in (
        lambda: node_graph(edges, 3),
        lambda: node_graph(matrix, 3),
        lambda: filters.random_walk(matrix),
    ):
        with pytest.raises(ValueError, match=rf"adjacency\[2, 1\] is {weight}"):
            call()


@pytest.mark.parametrize(
    ("adjacency", "message"),
    [
        ([[0], [4]], "4 is not a row number"),
        ([[-1], [0]], "-1 is not a row number"),
        (EDGES.T, "Transpose"),
        (np.eye(4), "scipy.sparse.csr_array"),
        ([[0, 1], [1]], "different lengths"),
        ((EDGES, [1.0]), "5 edges"),
        ((EDGES, WEIGHTS * 1e300), "float32"),
        (sparse.eye_array(3), r"need \(4, 4\)"),
        (nx.Graph([("a", "b")]), "node 'a'"),
        ("edges.csv", "got str"),
    ],
)
def test_other_mistakes_name_the_fix(adjacency, message):
    with pytest.raises((ValueError, TypeError), match=message):
        node_graph(adjacency, 4)


def test_links_stay_directed_and_keep_their_diagonal():
    assert_array_equal(link_matrix([[0, 0, 1], [0, 0, 2]], 2, 3).toarray(), [[1, 0, 0], [0, 0, 1]])
    with pytest.raises(ValueError, match="links has the edge"):
        link_matrix([[2], [0]], 2, 3)
