import numpy as np
import pytest
from sklearn.cluster import SpectralClustering
from sklearn.datasets import make_blobs
from sklearn.manifold import TSNE
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsTransformer
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import dsgc_fast as dsgc

X, y = make_blobs(240, n_features=8, centers=3, random_state=0)
strict = pytest.mark.filterwarnings("error::sklearn.exceptions.EfficiencyWarning")


@parametrize_with_checks([dsgc.KNNTransformer()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("mode", ["distance", "connectivity"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("rows", [slice(200), slice(200, None)])
def test_rows_equal_those_of_scikit_learn(mode, metric, rows):
    ours, theirs = (
        kind(n_neighbors=7, mode=mode, metric=metric).fit(X[:200]).transform(X[rows])
        for kind in (dsgc.KNNTransformer, KNeighborsTransformer)
    )
    assert ours.shape == theirs.shape
    np.testing.assert_array_equal(ours.indptr, theirs.indptr)
    np.testing.assert_array_equal(ours.indices, theirs.indices)
    np.testing.assert_allclose(ours.data, theirs.data, atol=1e-6)


def test_a_fitted_vector_comes_before_its_copies():
    copies = np.tile(X[:3], (10, 1))
    graph = dsgc.KNNTransformer().fit(copies).transform(copies.copy())
    np.testing.assert_array_equal(graph.indices[graph.indptr[:-1]], np.arange(30))
    assert graph.nnz == 30 * 6


@strict
@pytest.mark.parametrize("method", ["exact", "approximate"])
def test_before_tsne(method):
    tsne = TSNE(metric="precomputed", init="random", perplexity=5, max_iter=300, random_state=0)
    graph = dsgc.KNNTransformer(n_neighbors=16, method=method)
    points = make_pipeline(graph, tsne).fit_transform(X)
    assert KNeighborsClassifier().fit(points[::2], y[::2]).score(points[1::2], y[1::2]) > 0.95


@strict
@pytest.mark.filterwarnings("ignore:Graph is not fully connected")
def test_before_spectral_clustering():
    options = {"n_clusters": 3, "n_neighbors": 10, "random_state": 0}
    ours = SpectralClustering(affinity="precomputed_nearest_neighbors", **options)
    labels = make_pipeline(dsgc.KNNTransformer(n_neighbors=10), ours).fit_predict(X)
    theirs = SpectralClustering(affinity="nearest_neighbors", **options).fit(X)
    assert (ours.affinity_matrix_ != theirs.affinity_matrix_).nnz == 0
    assert adjusted_rand_score(y, labels) == 1


@strict
def test_before_a_classifier_of_new_vectors():
    ours = make_pipeline(dsgc.KNNTransformer(), KNeighborsClassifier(metric="precomputed"))
    noisy = np.random.default_rng(0).permutation(y[:200])
    np.testing.assert_array_equal(
        ours.fit(X[:200], noisy).predict_proba(X[200:]),
        KNeighborsClassifier().fit(X[:200], noisy).predict_proba(X[200:]),
    )


def test_too_few_fitted_vectors():
    with pytest.raises(ValueError, match="n_neighbors=5 needs at least 6 fitted vectors"):
        dsgc.KNNTransformer().fit_transform(X[:5])
