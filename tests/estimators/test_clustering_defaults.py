from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

import dsgc_fast as dsgc
from benches.synthetic import Planted
from benches.topics.matching import clustering_scores

CLEAR = Planted(600, 40, 400, 4, classes=4, topical_words=0.4)
NOISY = replace(CLEAR, words_per_document=12, topical_words=0.25, same_class_edges=0.9)


def accuracy(labels, model):
    return clustering_scores(labels, model.labels_)[0]


def test_links_are_followed_where_the_words_are_too_few():
    texts, labels, A = NOISY.graph()
    alone = dsgc.DSGCClustering(4).fit(texts)
    linked = dsgc.DSGCClustering(4).fit(texts, adjacency=A)
    assert "no links" in alone.summary_
    assert "up to 4 links away" in linked.summary_
    assert accuracy(labels, linked) > max(0.97, accuracy(labels, alone) + 0.1)


@pytest.mark.parametrize("kind", ["random", "opposite"])
def test_misleading_links_are_left_aside(kind):
    texts, labels, _ = CLEAR.graph()
    edges = replace(CLEAR, same_class_edges=0).edges()
    if kind == "opposite":
        edges = edges[:, labels[edges[0]] == labels[edges[1]] ^ 1]
    model = dsgc.DSGCClustering(4).fit(texts, adjacency=edges)
    assert "only for documents that are empty" in model.summary_
    assert accuracy(labels, model) > 0.99


@pytest.mark.parametrize("columns", [6, 64])
@pytest.mark.parametrize("same_class_edges", [0.0, 0.9])
def test_links_are_judged_for_numbers_too(columns, same_class_edges):
    _, labels, A = replace(CLEAR, same_class_edges=same_class_edges).graph()
    rng = np.random.default_rng(0)
    centres = np.linalg.qr(rng.normal(size=(columns, 4)))[0].T * 2.5
    X = centres[labels] + rng.normal(size=(600, columns))
    alone, linked = (
        accuracy(labels, dsgc.DSGCClustering(4).fit(X, adjacency=links)) for links in (None, A)
    )
    assert linked > (alone + 0.05 if same_class_edges else alone - 0.02)


def test_links_for_a_few_documents_help_those_and_leave_the_rest():
    texts, labels, _ = CLEAR.graph()
    twins = [np.flatnonzero(labels == labels[row])[-1] for row in range(10)]
    model = dsgc.DSGCClustering(4).fit([""] * 11 + texts[11:], adjacency=[range(10), twins])
    np.testing.assert_array_equal(model.labels_[:10], model.labels_[twins])
    assert adjusted_rand_score(labels[11:], model.labels_[11:]) > 0.98
    assert np.flatnonzero(model.uninformed_).tolist() == [10]
    assert (model.labels_[10], model.margins_[10]) == (0, pytest.approx(0, abs=1e-3))
    assert model.margins_[11:].mean() > 0.5


def test_features_that_say_nothing_leave_it_to_the_links():
    _, labels, A = replace(NOISY, edges_per_document=8).graph()
    assert accuracy(labels, dsgc.DSGCClustering(4).fit(sparse.eye_array(600), adjacency=A)) > 0.95


@pytest.mark.parametrize("columns", [2, 40, 200])
@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1, 1e4), (1e-25, 0), (1e25, 0)])
def test_numbers_cluster_at_any_scale_and_position(columns, scale, shift):
    centres = np.outer([1, 2, 3], np.full(columns, 12 / np.sqrt(columns)))  # on one ray
    centres[1, ::2] *= 1 if columns == 2 else 0.5
    X, labels = make_blobs([80, 60, 40], centers=centres, random_state=0)
    found = dsgc.DSGCClustering(3).fit_predict(X * scale + shift)
    np.testing.assert_array_equal(found, labels)


def test_dense_and_sparse_counts_give_the_same_clusters():
    texts, _, A = NOISY.graph()
    X = dsgc.TextFeatures().fit_transform(texts)
    first, second = (dsgc.DSGCClustering(4).fit_predict(M, adjacency=A) for M in (X, X.toarray()))
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("classes", [2, 5, 12])
def test_auto_finds_the_planted_number(classes):
    planted = replace(CLEAR, documents=100 * classes, vocabulary=100 * classes, classes=classes)
    texts, labels, A = planted.graph()
    model = dsgc.DSGCClustering("auto").fit(texts, adjacency=A)
    assert model.n_clusters_ == classes
    assert accuracy(labels, model) > 0.97


@pytest.mark.parametrize("head", ["auto", "spectral"])
def test_auto_counts_blobs_and_copies(head):
    X, _ = make_blobs(300, n_features=8, centers=6, random_state=0)
    model = dsgc.DSGCClustering("auto", head=head)
    assert model.fit(X).n_clusters_ == 6
    assert "stands out" in model.summary_
    assert model.fit(np.ones((20, 3))).n_clusters_ == 1
    assert model.fit(X[:1]).n_clusters_ == 1


@pytest.mark.parametrize("seed", range(3))
def test_auto_counts_groups_that_hold_little_of_the_variance(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(1500, 200)) + 7 * np.eye(200)[np.arange(1500) % 20]
    model = dsgc.DSGCClustering("auto").fit(points)
    assert model.n_clusters_ == 20
    assert "stands out" in model.summary_
    assert "shade into each other" in model.fit(rng.normal(size=(500, 200))).summary_


def test_auto_counts_topics_that_show_only_after_smoothing():
    texts, labels, A = Planted(4000, 30, 4000, classes=8, topical_words=0.08).graph()
    model = dsgc.DSGCClustering("auto").fit(texts, adjacency=A)
    assert "says too little" in model.summary_
    assert model.n_clusters_ == 8
    assert accuracy(labels, model) > 0.99


def test_top_words_and_typical_documents():
    texts = ["goal match team", "goal team", "goal team vote", "goal match", "vote law", "law vote"]
    model = dsgc.DSGCClustering(2).fit(texts)
    assert model.labels_.tolist() == [0, 0, 0, 0, 1, 1]
    assert [set(words) for words in model.top_words()] == [
        {"goal", "match", "team"},
        {"law", "vote"},
    ]
    assert model.top_words(1) == [["goal"], ["law"]]
    typical = model.typical_documents(9)
    assert [sorted(rows) for rows in typical] == [[0, 1, 2, 3], [4, 5]]
    assert typical[0][0] == 0


def test_the_typical_number_is_the_nearest_to_the_mean():
    model = dsgc.DSGCClustering(2).fit(np.array([[0.0], [1], [2], [3], [4], [50], [51], [53]]))
    assert [rows.tolist() for rows in model.typical_documents(1)] == [[2], [6]]


@pytest.mark.parametrize("head", ["auto", "spectral", "normalized_spectral"])
def test_new_documents_gain_from_their_links(head):
    texts, labels, A = NOISY.graph()
    model = dsgc.DSGCClustering(4, head=head).fit(texts[:500], adjacency=A[:500, :500])
    again = model.predict(texts[:500], adjacency=A[:500, :500])
    np.testing.assert_array_equal(again, model.labels_)
    alone, linked = (
        clustering_scores(labels, np.append(model.labels_, model.predict(texts[500:], **links)))[0]
        for links in ({}, {"adjacency": A[500:, 500:], "links": A[500:, :500]})
    )
    assert linked > max(0.95, alone)
    assert model.predict([]).shape == (0,)


@pytest.mark.parametrize(
    ("name", "floor"),
    [("20ng", 0.68), ("wiki", 0.40), ("lcora", 0.337), ("cora_ml", 0.52), ("webkb", 0.28)],
)
def test_nmi_on_real_graphs(real_graph, name, floor):
    texts, labels, A = real_graph(name)
    found = dsgc.DSGCClustering(labels.max() + 1).fit_predict(texts, adjacency=A)
    assert clustering_scores(labels, found)[1] >= floor


def test_auto_finds_the_number_in_a_large_collection_whose_words_alone_say_too_little():
    texts, labels, A = Planted(100_000).graph()
    model = dsgc.DSGCClustering("auto", features=dsgc.TextFeatures.paper(max_features=50_000))
    assert accuracy(labels, model.fit(texts, adjacency=A)) > 0.99
