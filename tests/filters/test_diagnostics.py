import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import dsgc_fast as dsgc
from dsgc_fast import diagnostics, filters
from dsgc_fast.filters import operator
from tests.reference import filters as reference

N, M = 120, 300
RNG = np.random.default_rng(0)
Y = RNG.choice(3, N, p=[0.5, 0.3, 0.2])
X = RNG.normal(size=(3, M))[Y] / 2 + RNG.normal(size=(N, M))
A = reference.block_model(Y, 0.06, 0.005, RNG)
G = filters.random_walk(A)


@pytest.mark.parametrize("in_blocks", [False, True])
def test_class_variance_is_equation_6_on_the_labelled_rows(in_blocks, monkeypatch):
    if in_blocks:
        monkeypatch.setattr(diagnostics, "BLOCK_ENTRIES", 0)
        monkeypatch.setattr(operator, "MAX_BLOCK_WIDTH", 64)
    known = np.arange(N) % 4 > 0
    y = ["abc"[label] if given else None for label, given in zip(Y, known, strict=True)]
    result = diagnostics.class_variance(dsgc.convolve(X, node_filter=G), y)
    rows = (G @ X)[known]
    assert_allclose(result, reference.class_variance(rows, Y[known]))
    assert_allclose(result.intra + result.inter, rows.var(0).sum())


def test_a_large_common_offset_does_not_drown_the_variance():
    result = diagnostics.class_variance((X + 1e4).astype(np.float32), Y)
    assert_allclose(result, reference.class_variance(X, Y), rtol=1e-3)


def test_probes_estimate_it():
    assert_allclose(
        diagnostics.class_variance(X, Y, n_probes=256), reference.class_variance(X, Y), rtol=0.15
    )


def test_five_labels_a_class_need_the_unbiased_form():
    rng = np.random.default_rng(1)
    y, means = np.repeat(np.arange(8), 5), rng.normal(size=(8, 4000)) / 4
    Z, truth = means[y] + rng.normal(size=(40, 4000)), 4000 / means.var(0).sum()
    assert diagnostics.class_variance(Z, y).ratio < truth / 4
    assert diagnostics.class_variance(Z, y, unbiased=True).ratio == pytest.approx(truth, rel=0.1)


def test_z_is_never_formed(monkeypatch):
    monkeypatch.setattr(operator, "MAX_BLOCK_WIDTH", 32)
    monkeypatch.setattr(diagnostics, "BLOCK_ENTRIES", 2**16)
    identity, y = sparse.eye_array(3000, format="csr"), np.arange(3000) % 2
    tracemalloc.start()
    result = diagnostics.class_variance(dsgc.convolve(identity, node_filter=identity), y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.intra == pytest.approx(1 - 1 / 1500)
    assert peak < 3000 * 3000 * 8 / 10


def test_same_class_edges_counts_each_labelled_edge_once():
    edges = [[0, 1, 1, 2, 3, 0], [1, 0, 2, 3, 4, 0]]
    assert diagnostics.same_class_edges(edges, ["a", "a", "b", "b", None]) == (2 / 3, 0.5, 3)
    assert diagnostics.same_class_edges(edges, [None] * 5) == (None, None, 0)


def test_components_are_numbered_from_the_largest():
    found = diagnostics.connected_components([[0, 3, 4], [1, 4, 5]], n_nodes=7)
    assert found.tolist() == [1, 1, 2, 0, 0, 0, 3]


def test_the_real_graph_has_its_documented_share(real_graph):
    graph = real_graph("cora_ml")
    share, _, n_edges = diagnostics.same_class_edges(graph.adjacency, graph.labels)
    assert (round(share, 3), n_edges) == (0.789, 8158)


def test_the_curve_is_the_distance_to_the_limit():
    looped = reference.with_loops(A, True)
    P, orders = reference.walk(looped), [0, 1, 3, 50]
    smoothed = [np.linalg.matrix_power(P, k) @ X for k in orders]
    limit = np.linalg.matrix_power(P, 2**20) @ X
    distances = np.array([looped.sum(1) @ np.square(Z - limit).sum(1) for Z in smoothed])
    exact = diagnostics.oversmoothing_curve(X, A, Y, orders=orders[::-1], n_probes=None)
    assert exact.orders.tolist() == orders
    assert_allclose(exact.remaining, distances / distances[0])
    assert_allclose(exact.ratios, [np.divide(*reference.class_variance(Z, Y)) for Z in smoothed])
    sketched = diagnostics.oversmoothing_curve(X, A, orders=orders[1:])
    assert sketched.ratios is None
    assert_allclose(sketched.remaining, exact.remaining[1:], rtol=0.2)


def test_without_links_nothing_is_left_to_smooth():
    assert diagnostics.oversmoothing_curve(X, None, orders=[0, 2]).remaining.tolist() == [0, 0]


def test_refusals():
    with pytest.raises(ValueError, match="119 labels for 120 rows"):
        diagnostics.class_variance(X, Y[1:])
    with pytest.raises(ValueError, match="two labels"):
        diagnostics.class_variance(X[:2], [0, 1], unbiased=True)
    with pytest.raises(TypeError, match="n_nodes"):
        diagnostics.connected_components([[0], [1]])


@pytest.mark.filterwarnings("error")
def test_a_few_unlabelled_rows_bring_no_warning_of_a_class_minus_one():
    ring = sparse.csr_array(np.roll(np.eye(6), 1, axis=1))
    curve = diagnostics.oversmoothing_curve(np.eye(6), ring, y=["a", "a", "a", "b", "b", None])
    assert np.isfinite(curve[2][0])
