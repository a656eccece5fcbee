"""The neighbour searches beside their peers. ``python -m benches.plot_knn`` gives the ratios."""

import json
import subprocess
import sys
from functools import cache

import numpy as np
import pytest

import dsgc_fast as dsgc
from benches import knn_cases as cases
from benches.embeddings import english_embeddings
from benches.vectors import GLOVE, glove

needs_data = pytest.mark.skipif(not GLOVE.exists(), reason="set DSGC_DATA to the real data")


@cache
def vectors(name):
    """The vectors, a sample of their rows, and the distance from each to its K-th neighbour."""
    X = glove() if name == "glove" else english_embeddings()
    rows = np.random.default_rng(0).choice(len(X), 3000, replace=False)
    distances = dsgc.knn_search(X, cases.K + 1, queries=X[rows], method="exact")[1]
    return X, rows, distances[:, -1]


@needs_data
@pytest.mark.parametrize(("library", "setting"), cases.CASES)
@pytest.mark.parametrize("name", ["glove", "english"])
def test_time_against_recall(benchmark, name, library, setting):
    X, rows, reach = vectors(name)
    if name == "glove" and "int8" in setting:
        pytest.skip("on the large sphere, bytes cannot tell these vectors apart")
    search = cases.CASES[library, setting]
    # The first call imports and compiles. The median drops whatever pynndescent compiles later.
    search(X[:5000])
    benchmark.group = f"knn: {name}"
    is_quick = library.startswith(("dsgc-fast", "pynndescent"))
    found = benchmark.pedantic(search, (X,), rounds=3 if is_quick else 1)
    recall = cases.recall(X, found, rows, reach)
    benchmark.extra_info.update(vectors=name, library=library, setting=setting, recall=recall)
    if (library, setting) == ("dsgc-fast", "defaults"):
        assert recall >= 0.95


@needs_data
@pytest.mark.parametrize("library", ["dsgc-fast", "faiss flat"])
@pytest.mark.parametrize("n", [12_000, 100_000])
def test_exact(benchmark, n, library):
    X = vectors("glove")[0][:n]
    search = cases.faiss_flat if library == "faiss flat" else lambda X: cases.ours(X, recall=1)
    search(X[:2000])
    benchmark.group = f"knn: exact, {n:,} vectors"
    found = benchmark.pedantic(search, (X,), rounds=5 if n < 20_000 else 1)
    wide = X.astype(np.float64)
    for row in range(0, n, n // 100):
        distances = np.linalg.norm(wide - wide[row], axis=1)
        nearest = np.sort(np.partition(distances, cases.K)[: cases.K + 1])
        np.testing.assert_allclose(distances[found[row]], nearest, rtol=1e-5)


@needs_data
@pytest.mark.parametrize("n_threads", [1, 2])
@pytest.mark.parametrize(("method", "n"), [("exact", 40_000), ("approximate", 100_000)])
def test_threads(benchmark, method, n, n_threads):
    X = vectors("glove")[0][:n]
    benchmark.group = f"knn: threads, {method} graph of {n:,} vectors"
    options = {"method": method, "n_threads": n_threads}
    graph = benchmark.pedantic(dsgc.knn_graph, (X,), options, rounds=3)
    assert np.diff(graph.indptr).min() >= cases.K


@pytest.mark.skipif(sys.platform != "linux", reason="the peak memory comes from /proc")
def test_a_million_vectors():
    """In a process of its own, so that the peak memory is the search's."""
    command = [sys.executable, "-m", "benches.vectors"]
    figures = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    print(figures)
    assert figures["recall"] >= 0.9
    assert 0 < figures["gigabytes beyond the input"] < 2
