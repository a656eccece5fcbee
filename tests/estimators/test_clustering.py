import numpy as np
import pytest
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

import dsgc_fast as dsgc
from benches.synthetic import Planted
from benches.topics.matching import clustering_scores

HEADS = ["auto", "spectral", "normalized_spectral"]
PAPER = {"node_filter": 2, "attribute_filter": "ppmi", "head": "spectral"}


@pytest.fixture(scope="module")
def planted():
    return Planted(600, 30, 400, 4, classes=4, topical_words=0.25).graph()


def cliques(count, size):
    return sparse.block_diag([np.ones((size, size))] * count, format="csr")


def test_scores_use_the_best_matching():
    accuracy, nmi = clustering_scores(np.array([0, 0, 1, 1, 2, 2]), np.array([2, 2, 0, 0, 1, 0]))
    assert accuracy == pytest.approx(5 / 6)
    assert 0.7 < nmi < 0.8


def test_the_papers_method_is_k_means_on_the_left_singular_vectors(planted):
    texts, labels, A = planted
    model = dsgc.DSGCClustering(4, **PAPER).fit(texts, adjacency=A)
    X = model.features_.transform(texts).toarray()
    F = dsgc.ppmi_graph(texts, vocabulary=model.features_.vocabulary_).filter().toarray()
    walk = A.toarray() + np.eye(len(texts))
    walk /= walk.sum(axis=1, keepdims=True)
    left = np.linalg.svd(walk @ walk @ X @ F, full_matrices=False).U[:, :4]
    expected = KMeans(4, n_init=10, random_state=0).fit_predict(left)
    assert adjusted_rand_score(expected, model.labels_) > 0.99
    assert clustering_scores(labels, model.labels_)[0] > 0.95


@pytest.mark.parametrize("options", [PAPER, {}])
def test_repeats_exactly_and_on_tensors(planted, options):
    texts, _, A = planted
    first, again, on_tensors = (
        dsgc.DSGCClustering(4, device=device, **options).fit_predict(texts, adjacency=A)
        for device in ("cpu", "cpu", "cpu:0")
    )
    np.testing.assert_array_equal(first, again)
    assert adjusted_rand_score(first, on_tensors) > 0.99


@pytest.mark.parametrize("head", HEADS)
def test_ten_equal_cliques_make_three_clusters_of_whole_cliques(head):
    A = cliques(10, 8)
    model = dsgc.DSGCClustering(3, node_filter=2, head=head).fit(sparse.eye_array(80), adjacency=A)
    assert set(model.labels_) == {0, 1, 2}
    assert (model.labels_.reshape(10, 8) == model.labels_[::8, None]).all()
    assert np.isfinite(model.margins_).all()


@pytest.mark.parametrize("head", HEADS)
@pytest.mark.parametrize("distinct", [1, 2])
def test_a_rank_below_the_number_of_clusters_warns(distinct, head):
    X = np.repeat(np.eye(6)[:distinct], 20, axis=0)
    with pytest.warns(ConvergenceWarning, match=f"only {distinct} of"):
        found = dsgc.DSGCClustering(4, head=head).fit_predict(X)
    assert adjusted_rand_score(X.argmax(axis=1), found) == 1


def test_a_zero_matrix_is_one_cluster():
    with pytest.warns(ConvergenceWarning, match="only 1 of"):
        assert not dsgc.DSGCClustering(2).fit_predict(sparse.csr_array((9, 4))).any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": 0}, "n_clusters must be at least 1"),
        ({"n_clusters": 7}, "n_clusters=7 is more than"),
        ({"n_clusters": 2.5}, "n_clusters must be"),
        ({"head": False}, "head must be"),
        ({"node_filter": "deep"}, "node_filter must be"),
        ({"device": "abacus"}, "device must be"),
    ],
)
def test_refuses_bad_options(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        dsgc.DSGCClustering(**{"n_clusters": 2} | options).fit(np.eye(6))


def test_reaches_the_papers_scores_on_20ng(real_graph):
    texts, labels, A = real_graph("20ng")
    features = dsgc.TextFeatures.paper(max_features=11_697)
    found = dsgc.DSGCClustering(20, features=features, **PAPER).fit_predict(texts, adjacency=A)
    accuracy, nmi = clustering_scores(labels, found)
    assert accuracy >= 0.523
    assert nmi >= 0.613
