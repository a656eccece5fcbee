import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.sparse.linalg import svds

import dsgc_fast as dsgc
from dsgc_fast import filters
from dsgc_fast.filters import operator, steps
from dsgc_fast.filters.walks import word_filter
from tests.reference import filters as reference

N, M = 50, 37


def problem(*, lazy=False, dense=False, dtype=np.float64):
    """A lazy Z, and the dense matrix that it stands for."""
    A, words = reference.random_graph(N, 0, directed=True), reference.random_graph(M, 1)
    X = sparse.csr_array(sparse.random(N, M, density=0.2, random_state=2))
    G, F = reference.walk(reference.with_loops(A, True)), reference.symmetric(words.toarray())
    Z = dsgc.convolve(
        (X.toarray() if dense else X).astype(dtype),
        node_filter=filters.random_walk(A.astype(dtype)),
        attribute_filter=word_filter(words.astype(dtype), lazy=lazy),
    )
    return Z, G @ G @ X.toarray() @ ((np.eye(M) + F) / 2 if lazy else F)


@pytest.mark.parametrize("device", [None, "cpu:0"])
@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("lazy", [False, True])
def test_products_equal_the_dense_formula(lazy, dense, device):
    Z, expected = problem(lazy=lazy, dense=dense)
    Z = Z.to(device)
    rng = np.random.default_rng(0)
    W, H = rng.normal(size=(M, 5)), rng.normal(size=(N, 3))
    before = W.copy()
    assert_allclose(Z @ W, expected @ W)
    assert_allclose(Z @ W[::-1, 0], expected @ W[::-1, 0])
    assert_allclose(Z @ sparse.coo_array(W), expected @ W)
    assert_allclose(Z.T @ H, expected.T @ H)
    assert_allclose(H.T @ Z, H.T @ expected)
    assert_allclose(Z.rmatvec(H[:, 0]), expected.T @ H[:, 0])
    assert_allclose(Z[[4, 0]], expected[[4, 0]])
    assert_allclose(Z.row_norms(), np.linalg.norm(expected, axis=1))
    assert np.array_equal(W, before)


@pytest.mark.parametrize("penalty", [0, 10**9], ids=["sparse route", "dense route"])
@pytest.mark.parametrize(
    "rows", [3, -1, [], [7, 0, 7], slice(2, 30, 3), slice(None), np.arange(N) % 3 == 0, [[1], [2]]]
)
def test_rows_by_every_route(rows, penalty, monkeypatch):
    monkeypatch.setattr(steps, "SPARSE_PENALTY", penalty)
    monkeypatch.setattr(operator, "MAX_BLOCK_WIDTH", 8)
    Z, expected = problem()
    assert Z[rows].shape == expected[rows].shape
    assert_allclose(Z[rows], expected[rows], atol=1e-14)


def test_toarray_fills_a_memmap_in_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(operator, "MAX_BLOCK_WIDTH", 8)
    Z, expected = problem()
    out = np.lib.format.open_memmap(tmp_path / "Z.npy", "w+", np.float32, Z.shape)
    assert Z.toarray(out=out) is out
    assert_allclose(out, expected, rtol=1e-6)
    with pytest.raises(ValueError, match="out must"):
        Z.toarray(out=np.empty((M, N)))


def test_float32_stays_float32_and_is_the_same_on_any_thread_count():
    Z, expected = problem(lazy=True, dtype=np.float32)
    W = np.random.default_rng(0).random((M, 9), np.float32)
    assert {(Z @ W).dtype, Z[[1]].dtype, Z.toarray().dtype} == {np.dtype(np.float32)}
    assert_allclose(Z @ W, expected @ W, rtol=1e-5)
    assert Z.apply(W, n_threads=1).tobytes() == Z.apply(W, n_threads=2).tobytes()


def test_scipy_takes_it_as_an_operator():
    Z, expected = problem()
    values = svds(Z, 3, return_singular_vectors=False, random_state=0)
    assert_allclose(np.sort(values)[::-1], np.linalg.svd(expected, compute_uv=False)[:3])


def test_the_word_filter_shares_its_graph_and_keeps_isolated_words():
    words = reference.random_graph(M, 1)
    F = word_filter(words, lazy=False)
    assert np.shares_memory(F.T._step.operand.oriented().matrix.data, words.data)
    assert np.array_equal(F.toarray()[:2], np.eye(M)[:2])


def test_filters_compose_and_survive_saving_and_copying(tmp_path):
    G = filters.random_walk(reference.random_graph(M, 0, directed=True), order=1)
    F = word_filter(reference.random_graph(M, 1), lazy=True)
    both = (G**3 @ F).T
    expected = (np.linalg.matrix_power(G.toarray(), 3) @ F.toarray()).T
    both.save(tmp_path / "filter")
    for same in (both, dsgc.load(tmp_path / "filter"), copy.deepcopy(both)):
        assert isinstance(same, filters.Filter)
        assert_allclose(pickle.loads(pickle.dumps(same)).toarray(), expected)


def test_order_zero_returns_a_copy():
    signal = np.ones((N, 2))
    result = filters.random_walk(reference.random_graph(N, 0), order=0) @ signal
    assert np.array_equal(result, signal)
    assert not np.shares_memory(result, signal)


def test_bad_input_is_named():
    G = filters.random_walk(reference.random_graph(N, 0))
    with pytest.raises(ValueError, match=r"attribute_filter has shape .* 37 columns"):
        dsgc.convolve(np.ones((N, M)), attribute_filter=G)
    with pytest.raises(ValueError, match=r"X\[0, 1\] is nan"):
        dsgc.convolve([[1, np.nan]])
    with pytest.raises(TypeError, match="node_filter must be a matrix or a filter"):
        dsgc.convolve(np.ones((N, M)), node_filter=filters.random_walk)
    with pytest.raises(ValueError, match="with 50 rows"):
        G @ np.ones(M)
    with pytest.raises(IndexError):
        G[[N]]
