"""An input that another thread changes gives some result or a ``ValueError``, never a panic."""

import threading
from contextlib import contextmanager, suppress

import numpy as np
import pytest
from scipy import sparse

import dsgc_fast as dsgc
from benches.vectors import clustered
from dsgc_fast.sparse import row_sums


@contextmanager
def flickering(array, wrong):
    """Some values are ``wrong`` for part of the time."""
    done, part = threading.Event(), array.reshape(-1)[5::37]

    def flicker(right):
        while not done.wait(2e-4):
            part[:] = wrong
            done.wait(2e-4)
            part[:] = right

    thread = threading.Thread(target=flicker, args=[part.copy()])
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def survives(call, array, wrong):
    before = call()
    with flickering(array, wrong):
        for _ in range(15):
            with suppress(ValueError):
                call()
    assert (call() != before).sum() == 0


@pytest.mark.parametrize("part", ["indices", "indptr"])
@pytest.mark.parametrize("wrong", [-1, 0, 2**30])
def test_sparse_kernels(part, wrong):
    A = sparse.random_array((1500, 1500), density=0.05, format="csr", dtype=np.float32, rng=0)
    B, transposed = np.ones((1500, 130), np.float32), A.T
    for call in (
        lambda: dsgc.spmm(A, B[:, :2]),
        lambda: dsgc.spmm(A, B),
        lambda: dsgc.spmm(transposed, B[:, :20]),
        lambda: dsgc.spmm(transposed, B),
        lambda: row_sums(A),
    ):
        survives(call, getattr(A, part), wrong)


@pytest.mark.parametrize("method", ["exact", "approximate"])
@pytest.mark.parametrize("dim", [4, 130])
@pytest.mark.parametrize("wrong", [np.nan, 1e30])
def test_neighbours(method, dim, wrong):
    X = clustered(900, dim, clusters=5)
    survives(lambda: dsgc.knn_graph(X, 5, method=method), X, wrong)


@pytest.mark.parametrize("part", ["indices", "indptr"])
@pytest.mark.parametrize("wrong", [-1, 2**30])
def test_weighing_counts(part, wrong):
    words = np.random.default_rng(0).integers(400, size=(300, 60)).astype(str)
    counts = dsgc.cooccurrence(words.tolist())
    survives(lambda: counts.ppmi(top_k=9).adjacency, getattr(counts.counts, part), wrong)
