"""Searches that run on 8-bit integers: rounded floats, and narrow input."""

import numpy as np
import pytest

import dsgc_fast as dsgc
from benches.vectors import clustered
from dsgc_fast.graphs.knn import METRICS
from tests.reference import knn as reference


def check(X, queries=None, metric="euclidean"):
    """The recall is met, and each distance is the vectors' own."""
    options = {"queries": queries, "metric": metric, "include_self": False}
    indices, distances = dsgc.knn_search(X, 10, method="approximate", **options)
    assert dsgc.knn_recall(X, indices, queries=queries, metric=metric, sample_size=len(X)) > 0.94
    asked = (X if queries is None else queries)[:20].astype(float)
    true = np.take_along_axis(reference.distances(X.astype(float), asked, metric), indices[:20], 1)
    np.testing.assert_allclose(distances[:20], true, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("dim", [17, 130])
def test_rounding_keeps_the_recall(instruction_set, metric, dim):
    X, queries = np.split(clustered(1700, dim, clusters=12), [1500])
    check(X, None, metric)
    check(X, queries, metric)


def test_following_neighbours_gives_the_same_bytes_on_any_threads():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((20_000, 12), np.float32) @ rng.standard_normal((12, 256), np.float32)
    options = {"method": "approximate", "recall": 0.99}
    one, two = (dsgc.knn_search(X, 16, n_threads=n, **options) for n in (1, 2))
    np.testing.assert_array_equal(one, two)
    assert np.diff(np.sort(one[0], axis=1)).all()
    assert 0.98 < dsgc.knn_recall(X, one) < 1


@pytest.mark.parametrize("dim", [20, 130])
@pytest.mark.parametrize("fault", ["outlier", "one wide column", "a few tight", "all tight"])
def test_neighbours_finer_than_a_byte_are_still_found(dim, fault):
    X = clustered(2000, dim, clusters=8)
    if fault == "outlier":
        X[7] *= 1e4
    elif fault == "one wide column":
        X[:, 0] += 1e3 * (np.arange(2000) % 2)
    else:
        tight = slice(150 if fault == "a few tight" else None)
        X[tight] = X[np.arange(2000)[tight] % 3] + 1e-3 * X[tight]
    check(X)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("dtype", [np.int8, np.float16])
def test_narrow_input_gives_the_distances_of_its_floats(instruction_set, metric, dtype):
    X = (clustered(600, 35, clusters=4) * 40).clip(-128, 127).astype(dtype)
    found, wanted = (dsgc.knn_search(rows, 8, metric=metric)[1] for rows in (X, X.astype(float)))
    np.testing.assert_allclose(found, wanted, rtol=1e-5, atol=1e-6)
    check(X, None, metric)
