"""The phases of a fit that run side by side give the same numbers as one after another."""

from types import SimpleNamespace

import numpy as np
import pytest
from threadpoolctl import threadpool_info

import dsgc_fast as dsgc
from dsgc_fast.linalg.svd import SLICE_ROWS, positive_inverse
from tests.reference.classifier import planted


@pytest.mark.parametrize("size", [1, 301])
def test_the_inverse_holds_for_an_ill_conditioned_matrix(size):
    rows = np.random.default_rng(0).normal(size=(size, 5))
    matrix = rows @ rows.T + 0.01 * np.eye(size)
    np.testing.assert_allclose(positive_inverse(matrix) @ matrix, np.eye(size), atol=1e-6)


def test_a_fit_with_several_slices_of_words_is_the_same_on_any_number_of_threads():
    rng, truth = np.random.default_rng(0), np.arange(400) % 4
    words = rng.integers(2 * SLICE_ROWS, size=(400, 30)) + 200 * truth[:, None]
    texts = [" ".join(f"w{word}" for word in row) for row in words]
    links = np.array([np.arange(396), np.arange(4, 400)])
    y = np.where(np.arange(400) < 60, truth, -1)
    one, three = (dsgc.DSGCClassifier(n_threads=n).fit(texts, y, links) for n in (1, 3))
    np.testing.assert_array_equal(one.label_distributions_, three.label_distributions_)
    assert one.accuracy_interval_ == three.accuracy_interval_


@pytest.mark.parametrize("kind", [dsgc.DSGCClassifier, dsgc.DSGCClustering, dsgc.DSGCEmbedding])
def test_a_fit_on_texts_holds_blas_to_one_thread(kind):
    """On some processors BLAS rounds by its number of threads, and a resumed run is refused."""
    data, seen = planted(300), []

    def watching(result):
        seen.append({lib["num_threads"] for lib in threadpool_info() if lib["user_api"] == "blas"})
        return result

    def encode(texts):
        return watching(np.random.default_rng(0).normal(size=(len(texts), 64)))

    def node_filter(graph):
        return watching(dsgc.filters.random_walk(graph))

    model = kind(encoder=SimpleNamespace(encode=encode), node_filter=node_filter, n_threads=2)
    model.fit(data.texts, data.y, adjacency=np.array([np.arange(299), np.arange(1, 300)]))
    assert len(seen) > 1
    assert all(threads == {1} for threads in seen)
