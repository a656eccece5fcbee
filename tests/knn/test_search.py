import _thread
import threading
import time

import numpy as np
import pytest
from scipy import sparse

import dsgc_fast as dsgc
from benches.vectors import clustered, glove
from dsgc_fast.graphs import knn
from tests.reference import knn as reference

metrics = pytest.mark.parametrize("metric", knn.METRICS)
methods = pytest.mark.parametrize("method", ["exact", "approximate"])


def normal(n, dim, dtype=np.float32, seed=0):
    return np.random.default_rng(seed).standard_normal((n, dim)).astype(dtype)


def others(vectors, k, **options):
    return dsgc.knn_search(vectors, k, include_self=False, **options)


@metrics
@pytest.mark.parametrize(("n", "dim", "k"), [(2, 1, 1), (37, 3, 36), (700, 50, 20), (300, 600, 5)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_exact_search_equals_brute_force(instruction_set, metric, n, dim, k, dtype):
    X = normal(n, dim, dtype)
    for queries in (None, normal(13, dim, dtype, seed=1)):
        D = reference.distances(X, queries, metric)
        indices, distances = others(X, k, queries=queries, metric=metric, method="exact")
        close = {"rtol": 1e-5, "atol": 1e-5}
        np.testing.assert_allclose(distances, np.sort(D, axis=1)[:, :k], **close)
        np.testing.assert_allclose(distances, np.take_along_axis(D, indices, axis=1), **close)
        assert np.diff(np.sort(indices, axis=1)).all()


def test_ties_go_to_the_lower_row():
    X = np.random.default_rng(0).integers(3, size=(900, 4))
    expected = reference.neighbours(reference.distances(X), 25)
    np.testing.assert_array_equal(others(X, 25, method="exact")[0], expected)


@metrics
@pytest.mark.parametrize("target", [0.7, 0.95])
@pytest.mark.parametrize("new", [False, True])
def test_approximate_search_stops_at_the_recall_asked_for(metric, target, new):
    X, queries = np.split(clustered(4500, 10, clusters=5), [4000])
    queries = queries if new else None
    found, _ = others(X, 10, queries=queries, metric=metric, method="approximate", recall=target)
    reached = reference.recall(reference.distances(X, queries, metric), found)
    assert target - 0.01 <= reached < 1


def test_data_without_structure_still_reaches_the_recall(instruction_set):
    X = normal(1500, 200)
    assert reference.recall(reference.distances(X), others(X, 10, method="approximate")[0]) >= 0.95


def test_default_recall_on_glove(data_dir):
    X = glove()
    graph = dsgc.knn_graph(X, symmetric=False)
    assert 0.95 <= dsgc.knn_recall(X, graph, sample_size=3000) < 0.99


def test_auto_picks_by_size_and_dimension():
    def exact(n, dim, n_queries=None):
        queries = n_queries and np.broadcast_to(0, (n_queries, dim))
        return knn._exact_is_quick(np.broadcast_to(0, (n, dim)), queries)

    assert exact(12_000, 50)
    assert exact(5_000, 4_000)
    assert exact(10**6, 128, n_queries=100)
    assert not exact(12_000, 768)
    assert not exact(100_000, 50)


@methods
@metrics
def test_a_seed_gives_the_same_bytes_at_any_thread_count(method, metric):
    X = clustered(6000, 12, clusters=4).round(1)
    options = {"method": method, "metric": metric, "mode": "distance", "recall": 0.8}
    first, *rest = (dsgc.knn_graph(X, 8, n_threads=count, **options) for count in (1, 2, 5))
    for graph in rest:
        for part in ("indptr", "indices", "data"):
            assert getattr(graph, part).tobytes() == getattr(first, part).tobytes()


def test_another_seed_gives_another_partition():
    X = normal(5000, 10)
    a, b = (others(X, 8, method="approximate", recall=0.7, random_state=s)[0] for s in (0, 1))
    assert (a != b).any()


@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize("mode", knn.MODES)
def test_graph_forms(symmetric, mode):
    X = normal(200, 5)
    D = reference.distances(X)
    edges = np.zeros(D.shape, bool)
    np.put_along_axis(edges, reference.neighbours(D, 4), True, axis=1)
    edges |= symmetric & edges.T
    graph = dsgc.knn_graph(X, 4, mode=mode, symmetric=symmetric)
    assert isinstance(graph, sparse.csr_array)
    assert (graph.dtype, graph.indices.dtype, graph.nnz) == (np.float32, np.int32, edges.sum())
    assert graph.has_canonical_format
    expected = np.where(edges, D if mode == "distance" else 1, 0)
    np.testing.assert_allclose(graph.toarray(), expected, rtol=1e-6)


def test_indices_widen_when_the_entries_do_not_fit(monkeypatch):
    X = normal(50, 3)
    narrow = dsgc.knn_graph(X, 4)
    monkeypatch.setattr(knn, "MAX_INT32", 100)
    wide = dsgc.knn_graph(X, 4)
    assert wide.indices.dtype == wide.indptr.dtype == np.int64
    assert (wide != narrow).nnz == 0


@metrics
@pytest.mark.parametrize(("n", "k"), [(1, 1), (9, 1), (9, 4), (9, 9)])
def test_each_row_comes_first_even_among_copies(metric, n, k):
    indices, distances = dsgc.knn_search(np.full((n, 2), 3.0), k, metric=metric)
    assert indices.shape == distances.shape == (n, k)
    assert (indices.dtype, distances.dtype) == (np.int32, np.float32)
    np.testing.assert_array_equal(indices[:, 0], np.arange(n))
    np.testing.assert_array_equal(distances, -18 if metric == "inner_product" else 0)
    assert np.diff(np.sort(indices, axis=1)).all()


@methods
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("copies", [100, 2000])
def test_copies_are_each_others_neighbours(method, metric, copies):
    X = np.tile(normal(5, 8), (copies, 1))
    graph = dsgc.knn_graph(X, 20, metric=metric, method=method, mode="distance").tocoo()
    assert np.bincount(graph.row).min() >= 20
    assert (graph.row % 5 == graph.col % 5).all()
    assert (graph.row != graph.col).all()
    assert not graph.data.any()


@methods
@pytest.mark.parametrize("zeros", [[2], [0, 2, 3], [0, 1, 2, 3, 4]])
def test_a_zero_vector_is_at_cosine_distance_one(method, zeros):
    X = np.array([[1, 0], [1, 0.1], [5, 5], [-1, 0.2], [-1, -3]])
    X[zeros] = 0
    for queries in (None, [[0, 0], [2, 1]]):
        D = reference.distances(X, queries, "cosine")
        indices, distances = others(X, 3, queries=queries, metric="cosine", method=method)
        np.testing.assert_array_equal(indices, reference.neighbours(D, 3))
        np.testing.assert_allclose(distances, np.sort(D, axis=1)[:, :3], rtol=1e-6)


@methods
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("offsets", [[1e4], [1e4, 0, -1e4]])
def test_small_gaps_between_large_values(instruction_set, method, dtype, offsets):
    X = (0.01 * normal(900, 6, np.float64) + np.resize(offsets, (900, 1))).astype(dtype)
    D = reference.distances(X)
    indices, distances = others(X, 5, method=method)
    assert reference.recall(D, indices) >= (1 if method == "exact" else 0.95)
    np.testing.assert_allclose(distances, np.take_along_axis(D, indices, axis=1), rtol=1e-6)


def test_a_search_that_meets_too_few_points_fills_its_rows_exactly():
    # So low a target is met in the home cells, some of which have fewer than k members.
    X = normal(3000, 4)
    indices, distances = others(X, 40, method="approximate", recall=0.05)
    D = reference.distances(X)
    assert reference.recall(D, indices) < 0.95
    np.testing.assert_allclose(distances, np.take_along_axis(D, indices, axis=1), rtol=1e-5)
    assert indices.min() >= 0
    assert np.diff(np.sort(indices, axis=1)).all()


def memory_mapped(X, folder):
    np.save(folder / "x.npy", X)
    return np.load(folder / "x.npy", mmap_mode="r")


@pytest.mark.parametrize(
    "convert",
    [
        lambda X, _: np.asfortranarray(X),
        lambda X, _: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X, _: X[:, :1],
        lambda X, _: X.astype(">f8"),
        lambda X, _: X.astype(np.float16),
        lambda X, _: X.astype(np.int64),
        lambda X, _: X > 0,
        lambda X, _: X.tolist(),
        memory_mapped,
    ],
)
def test_array_layouts(convert, tmp_path):
    X = convert((4 * normal(60, 7)).round(), tmp_path)
    before = np.array(X)
    expected = reference.neighbours(reference.distances(before), 3)
    np.testing.assert_array_equal(others(X, 3)[0], expected)
    np.testing.assert_array_equal(X, before)


def test_no_queries_give_no_rows():
    assert dsgc.knn_search(normal(9, 2), 3, queries=np.empty((0, 2)))[0].shape == (0, 3)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_values_that_are_not_finite_are_named(value):
    X = normal(9, 4)
    X[7, 2] = value
    with pytest.raises(ValueError, match=r"vectors\[7, 2\] is .*finite"):
        dsgc.knn_graph(X, 2)
    with pytest.raises(ValueError, match=r"queries\[7, 2\] is .*finite"):
        dsgc.knn_search(normal(9, 4), 2, queries=X)


@pytest.mark.parametrize(
    ("vectors", "options", "message"),
    [
        (normal(5, 2), {"k": 5}, "k=5 needs at least 6 vectors, but there are 5"),
        (np.empty((0, 2)), {}, "there are 0"),
        (normal(5, 2), {"k": 0}, "k must be at least 1"),
        (normal(5, 2), {"k": 2.0}, "k must be a whole number"),
        (normal(5, 2), {"metric": "manhattan"}, "metric must be one of"),
        (normal(5, 2), {"method": "fast"}, "method must be one of"),
        (normal(5, 2), {"mode": "weights"}, "mode must be one of"),
        (normal(5, 2), {"recall": 95}, "recall must be"),
        (normal(5, 2), {"recall": 0}, "recall must be above 0"),
        (normal(5, 2), {"random_state": -1}, "random_state must be at least 0"),
        (np.ones(5), {}, "a vector in each row"),
        (np.ones((5, 0)), {}, "0 columns"),
        (np.ones((3, 2**16 + 1), np.float32), {}, "from 1 to 65536"),
        (sparse.eye_array(5), {}, "must be dense"),
        (1e200 * normal(5, 2, np.float64), {}, "rescale"),
        (1e-30 * normal(5, 2), {}, "rescale"),
    ],
)
def test_bad_input(vectors, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        dsgc.knn_graph(vectors, **{"k": 2, **options})


def test_queries_must_have_the_same_dimension():
    with pytest.raises(ValueError, match="queries has 3 columns, but vectors has 2"):
        dsgc.knn_search(normal(5, 2), 2, queries=normal(4, 3))


@methods
def test_ctrl_c_stops_a_long_search(method, ctrl_c):
    X = np.random.default_rng(0).random((300_000, 64), dtype=np.float32)
    timer = threading.Timer(0.2, _thread.interrupt_main)
    start = time.process_time()
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        dsgc.knn_graph(X, method=method, n_threads=1)
    assert time.process_time() - start < 3
