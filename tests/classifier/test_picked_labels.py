"""Labels of rows that were picked for their doubt are not typical of their classes."""

import numpy as np
import pytest

import dsgc_fast as dsgc
from dsgc_fast.classify.selection import are_picked


def two_classes(seed, n=6000):
    """The best boundary is X[:, 0] = 0, and gets 84% right."""
    rng, truth = np.random.default_rng(seed), np.arange(n) % 2
    X = rng.normal(size=(n, 5))
    X[:, 0] += 2 * truth - 1
    return rng, X, truth


@pytest.mark.parametrize("seed", range(5))
def test_margins_tell_picked_rows_from_random_ones(seed):
    logits = np.random.default_rng(seed).normal(size=(1000, 2))
    doubtful = logits[np.argsort(np.abs(logits[:, 0] - logits[:, 1]))[:400:10]]
    assert are_picked(doubtful, logits)
    assert not are_picked(logits[:40], logits[40:])
    assert not are_picked(np.zeros((40, 2)), np.zeros((1000, 2)))


@pytest.mark.parametrize("seed", range(3))
def test_rows_from_beside_the_boundary_do_not_tip_the_classes_shares(seed):
    rng, X, truth = two_classes(seed)
    picked = np.argsort(np.abs(X[:, 0] + 0.4) + rng.exponential(0.3, len(X)))[:1200]
    y = np.where(np.isin(range(len(X)), picked), truth, None)
    assert np.mean(dsgc.DSGCClassifier().fit(X, y).predict(X)) == pytest.approx(0.5, abs=0.05)
