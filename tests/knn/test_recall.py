import numpy as np
import pytest

import dsgc_fast as dsgc
from tests.reference import knn as reference

X = np.random.default_rng(0).standard_normal((300, 6))


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "inner_product"])
@pytest.mark.parametrize("queries", [None, X[:40] + 0.5])
def test_a_known_share_of_wrong_neighbours(metric, queries):
    ranked = reference.neighbours(reference.distances(X, queries, metric), 12)
    assert dsgc.knn_recall(X, ranked[:, :10], queries=queries, metric=metric) == 1
    assert dsgc.knn_recall(X, ranked[:, 2:], queries=queries, metric=metric) == 0.8


def test_every_form_of_one_result_gives_one_figure():
    vectors = np.random.default_rng(0).standard_normal((2000, 10))
    options = {"method": "approximate", "recall": 0.6}
    indices, _ = dsgc.knn_search(vectors, 5, include_self=False, **options)
    expected = reference.recall(reference.distances(vectors), indices)
    assert expected < 0.9
    for result in (
        indices,
        dsgc.knn_search(vectors, 6, **options),
        dsgc.knn_graph(vectors, 5, mode="distance", symmetric=False, **options),
        dsgc.KNNTransformer(n_neighbors=5, **options).fit_transform(vectors),
    ):
        assert dsgc.knn_recall(vectors, result, sample_size=2000) == pytest.approx(expected)
    assert dsgc.knn_recall(vectors, indices, sample_size=300) == pytest.approx(expected, abs=0.05)


def test_a_symmetric_graph_does_not_count_above_one():
    assert dsgc.knn_recall(X, dsgc.knn_graph(X, 5), k=5) == 1


def test_any_copy_is_right_but_a_repeat_or_a_gap_is_not():
    copies = np.ones((10, 2))
    following = (np.arange(10)[:, None] + [1, 2]) % 10
    assert dsgc.knn_recall(copies, following) == 1
    assert dsgc.knn_recall(copies, following[:, [0, 0]]) == 0.5
    assert dsgc.knn_recall(copies, np.where([True, False], following, -1)) == 0.5


@pytest.mark.parametrize(
    ("neighbors", "message"),
    [
        (np.zeros((300, 3)), "whole-number indices"),
        (np.zeros((5, 3), int), r"shape \(300, k\)"),
        (np.full((300, 3), 300), "vectors has 300 rows"),
    ],
)
def test_bad_neighbors(neighbors, message):
    with pytest.raises((ValueError, TypeError), match=message):
        dsgc.knn_recall(X, neighbors)
