"""What a large collection changes: streamed sources, packed views, and the limit on memory."""

import pickle

import numpy as np
import pytest
from scipy import sparse

import dsgc_fast as dsgc
from benches.synthetic import Planted
from dsgc_fast._native import packed, simd
from dsgc_fast.features import texts as text_sources
from dsgc_fast.features.collection import matrix_collection
from dsgc_fast.features.packed import Packed, PackedViews
from dsgc_fast.features.run import Run
from dsgc_fast.features.views import Views
from dsgc_fast.features.walk import Powers
from dsgc_fast.review.evaluation import protocol_splits
from dsgc_fast.tables.graph import node_graph
from dsgc_fast.text import streamed

TEXTS, CLASSES, LINKS = Planted(1500, 70, 2000, 3, classes=5).graph()
TEXTS[7] = ""
Y = next(protocol_splits(CLASSES, 5, 1))


@pytest.fixture
def everything_is_large(monkeypatch):
    monkeypatch.setattr(text_sources, "LARGE", 0)
    monkeypatch.setattr(streamed, "BATCH_ENTRIES", 20_000)


@pytest.fixture(params=simd.available())
def each_instruction_set(request):
    before = simd.selected()
    simd.select(request.param)
    yield
    simd.select(before)


@pytest.mark.usefixtures("each_instruction_set")
@pytest.mark.parametrize("width", [1, 20, 28, 29, 48, 61, 96, 124, 128, 200])
def test_packed_rows_follow_the_floats(width):
    rng = np.random.default_rng(width)
    signal = rng.normal(size=(301, width)).astype(np.float32) * rng.random((301, 1), np.float32)
    signal[5] = 0
    edges = rng.integers(10, 301, (2, 900))
    collection = matrix_collection(signal, node_graph((edges, rng.random(900) * 3), 301))
    exact, rough = (kind(collection, (), Powers((0, 2, 6)), Run()) for kind in (Views, PackedViews))
    every = np.arange(301)
    for wanted, found in zip(exact.smooth(signal), rough.spread(every, signal, every), strict=True):
        assert np.linalg.norm(found - wanted) < 0.02 * np.linalg.norm(wanted)
        assert not found[5].any()
    if width <= packed.MAX_WIDTH:
        view, weights = Packed.from_vectors(signal, Run().quiet_job()), rng.normal(size=(width, 35))
        assert (abs(view[:] - signal).max(axis=1) <= 0.004 * abs(signal).max(axis=1)).all()
        rough.add_product(total := np.ones((301, 35), np.float32), view, weights)
        np.testing.assert_allclose(total, 1 + view[:] @ weights, atol=1e-4)
        np.testing.assert_allclose(rough.squared_lengths(view), (view[:] ** 2).sum(1), rtol=1e-5)


@pytest.mark.parametrize(
    "options",
    [{}, {"node_filter": 2}, {"node_filter": dsgc.filters.lazy_walk}, {"multilabel": True}],
)
def test_a_large_collection_gets_the_same_labels(options, request):
    y = [[label] if label >= 0 else None for label in Y] if "multilabel" in options else Y
    small = dsgc.DSGCClassifier(**options).fit(TEXTS, y, LINKS)
    request.getfixturevalue("everything_is_large")
    large = dsgc.DSGCClassifier(**options).fit(TEXTS, y, LINKS)
    assert isinstance(large.model_.fitted.collection.X, streamed.Streamed)
    assert (large.transduction_ == small.transduction_).mean() > 0.97
    assert abs(large.label_distributions_ - small.label_distributions_).mean() < 0.02
    assert abs(large.novelty_ - small.novelty_).mean() < 0.03


@pytest.mark.usefixtures("everything_is_large")
@pytest.mark.parametrize("vectors", [False, True])
def test_a_large_fit_explains_suggests_predicts_and_saves(vectors, tmp_path):
    def documents(rows):
        given = np.eye(40)[CLASSES] + np.random.default_rng(0).normal(size=(len(TEXTS), 40))
        return dsgc.WithVectors(TEXTS[rows], given[rows]) if vectors else TEXTS[rows]

    model = dsgc.DSGCClassifier().fit(documents(slice(None)), Y, LINKS)
    model.save(tmp_path / "large.dsgc")
    links, new = sparse.csr_array(LINKS[:3]), documents(slice(3))
    for other in dsgc.load(tmp_path / "large.dsgc"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_allclose(
            other.predict_proba(new, links=links), model.predict_proba(new, links=links), atol=1e-5
        )
        assert other.explain(20).words[0][0] == model.explain(20).words[0][0]
    assert len(set(model.suggest(5)) & set(np.flatnonzero(Y < 0))) == 5
    assert set(model.suspect_labels(3)) <= set(np.flatnonzero(Y >= 0))


@pytest.mark.parametrize("kind", [dsgc.DSGCClassifier, dsgc.DSGCClustering, dsgc.DSGCEmbedding])
def test_a_fit_past_the_limit_is_refused_before_it_reads_a_text(kind):
    def never(_):
        raise AssertionError

    model = kind(memory_limit="1GB", features=dsgc.TextFeatures(tokenizer=never))
    with pytest.raises(MemoryError, match=r"300,000 documents needs about .* sample"):
        model.fit(["word " * 2_000] * 300_000, np.arange(300_000) % 2)


def test_a_limit_that_is_met_changes_nothing():
    free, held = (dsgc.DSGCClassifier(memory_limit=m).fit(TEXTS, Y) for m in (None, "1GB"))
    np.testing.assert_array_equal(free.label_distributions_, held.label_distributions_)
    with pytest.raises(ValueError, match="memory_limit must be"):
        dsgc.DSGCClassifier(memory_limit="much").fit(TEXTS, Y)


@pytest.mark.parametrize("n_edges", [0, 1, 5_000])
def test_a_list_of_edges_gives_the_graph_that_scipy_does(n_edges):
    ends = np.random.default_rng(0).integers(0, 101, (2, n_edges))
    matrix = sparse.coo_array((np.ones(n_edges), ends), (101, 101))
    found, wanted = node_graph(ends, 101), node_graph(matrix, 101)
    for part in "indptr", "indices", "data":
        np.testing.assert_array_equal(getattr(found, part), getattr(wanted, part))


def test_votes_from_a_few_rows_reach_the_rows_asked_for():
    """Steps skip the documents that are too far from either."""
    rng = np.random.default_rng(0)
    chain = np.array([np.arange(599), np.arange(1, 600)])
    collection = matrix_collection(np.ones((600, 1), np.float32), node_graph(chain, 600))
    exact, rough = (kind(collection, (), Powers((0, 2, 6)), Run()) for kind in (Views, PackedViews))
    rows, values = np.array([100, 300]), rng.random((2, 5), np.float32)
    for at in np.array([92, 98, 100, 307, 500]), slice(None):
        pairs = zip(exact.spread(rows, values, at), rough.spread(rows, values, at), strict=True)
        for wanted, found in pairs:
            assert (abs(found - wanted) <= 0.03 * wanted.max(axis=1, keepdims=True)).all()
