"""Fits on a card, which a strict torch mode plays: what moves, and what happens when it fills."""

import pickle

import numpy as np
import pytest
import torch
from sklearn.metrics import adjusted_rand_score

import dsgc_fast as dsgc
from dsgc_fast import devices
from dsgc_fast.features import run, texts
from dsgc_fast.features.packed import views_of
from tests.card import CARD, Card
from tests.reference.classifier import planted

# No other length in a fit is this one, so it marks an array with a row for each document.
N = 411
DATA = planted(N)
COUNTS = dsgc.TextFeatures().fit_transform(DATA.texts)
NUMBERS = np.random.default_rng(0).normal(size=(N, 40)) + 2 * np.eye(40)[np.arange(N) % 3]
INPUTS = {
    "texts": (DATA.texts, DATA.adjacency),
    "texts with no links": (DATA.texts, None),
    "counts": (COUNTS, DATA.adjacency),
    "numbers": (NUMBERS, DATA.adjacency),
    "a few numbers with no links": (NUMBERS[:, :5], None),
}


def classify(X, A, **options):
    return dsgc.DSGCClassifier(n_threads=1, **options).fit(X, DATA.y, A)


def cluster(X, A, **options):
    return dsgc.DSGCClustering(3, n_threads=1, **options).fit(X, adjacency=A).labels_


def embed(X, A, **options):
    model = dsgc.DSGCEmbedding(n_components=3, n_threads=1, **options)
    return model.fit_transform(X, adjacency=A)


def widths(shapes):
    """Of the matrices that have a row for each document."""
    return [shape[1] for shape in shapes if len(shape) == 2 and shape[0] == N]


def test_the_mode_refuses_what_a_card_refuses():
    with Card() as card:
        here, there = torch.ones(3), torch.ones(3).to(CARD) * 2
        for mixed in (lambda: here + there, lambda: there[np.arange(2)]):
            with pytest.raises(RuntimeError, match="on the card and in main memory"):
                mixed()
        with pytest.raises(TypeError, match="NumPy"):
            np.asarray(there[:2])
        assert devices.to_numpy(there[:2]).tolist() == [2, 2]
    assert (card.uploads, card.downloads) == ([(3,)], [(2,)])


@pytest.mark.parametrize("kind", INPUTS)
def test_every_estimator_gives_on_a_card_what_it_gives_on_the_cpu(kind):
    given = INPUTS[kind]
    with Card() as card:
        model, clusters, vectors = (fit(*given, device=CARD) for fit in (classify, cluster, embed))
    assert card.uploads
    assert b"torch" not in pickle.dumps(model)
    expected = classify(*given).label_distributions_
    np.testing.assert_allclose(model.label_distributions_, expected, atol=0.01)
    assert adjusted_rand_score(clusters, cluster(*given)) > 0.95
    np.testing.assert_allclose(vectors, embed(*given), atol=1e-3 * abs(vectors).max())


@pytest.mark.parametrize("node_filter", ["auto", dsgc.filters.random_walk])
def test_a_streamed_collection_fits_beside_a_card(node_filter, monkeypatch):
    monkeypatch.setattr(texts, "LARGE", 0)
    with Card():
        model = classify(*INPUTS["texts"], device=CARD, node_filter=node_filter)
    expected = classify(*INPUTS["texts"], node_filter=node_filter).label_distributions_
    np.testing.assert_allclose(model.label_distributions_, expected, atol=0.02)


def test_the_views_stay_on_the_card():
    with Card() as card:
        model = classify(DATA.texts, DATA.adjacency, device=CARD)
    assert DATA.accuracy(model.transduction_) > 0.95
    # Only scores go up. Samples of the views come down, and here those hold every row.
    fitted = model.model_
    assert max(widths(card.uploads)) < min(basis.rank for basis in fitted.bases)
    with Card() as card:
        views = views_of(fitted.fitted.collection, fitted.bases, fitted.walk, run.Run(device=CARD))
        assert len(views.all) > len(fitted.bases)
        assert not widths(card.uploads) + card.downloads
        list(views.spread(np.arange(2), np.ones((2, 3)), np.arange(5)))
    assert set(card.downloads) == {(5, 3)}


@pytest.mark.parametrize("fit", [classify, embed])
def test_x_goes_to_the_card_once(fit):
    with Card() as card:
        fit(NUMBERS, DATA.adjacency, device=CARD, node_filter=2)
    assert card.uploads.count(NUMBERS.shape) == 1


@pytest.mark.parametrize("fit", [lambda *a, **k: classify(*a, **k).transduction_, cluster, embed])
def test_auto_starts_again_on_the_cpu_when_the_card_fills(fit, monkeypatch):
    monkeypatch.setattr(run, "resolve_device", lambda name, **_: None if name == "cpu" else CARD)
    once, given = iter(DATA.texts), INPUTS["texts"]
    with Card(room=20), pytest.warns(UserWarning, match="ran out of memory, so the CPU"):
        found = fit(once, DATA.adjacency)
    np.testing.assert_array_equal(found, fit(*given, device="cpu"))
    with Card(room=20), pytest.raises(MemoryError, match="use device 'cpu'"):
        fit(*given, device=CARD)
