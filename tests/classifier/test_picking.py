"""The choice of documents to label, against a search of every candidate."""

import numpy as np
import pytest

from dsgc_fast.review.picking import NOISE, POOL, pick_uncertain


def doubt_left(points, doubt, known):
    covariance = np.linalg.inv(np.eye(points.shape[1]) + points[known].T @ points[known] / NOISE)
    return doubt @ np.einsum("ij,jk,ik->i", points, covariance, points)


@pytest.mark.parametrize("seed", range(3))
def test_each_pick_has_the_largest_gain(seed):
    rng = np.random.default_rng(seed)
    points = rng.standard_normal((60, 7))
    points -= points.mean(axis=0)
    points /= np.sqrt(np.square(points).sum(axis=1).mean())
    sure = rng.uniform(0.5, 1, 60)
    labelled = np.arange(60) < 5
    doubt = 2 * (1 - sure) * ~labelled

    known = list(range(5))
    for _ in range(12):
        rest = [row for row in range(60) if row not in known]
        left = np.array([doubt_left(points, doubt, [*known, row]) for row in rest])
        gains = (doubt_left(points, doubt, known) - left) * np.sqrt(doubt[rest])
        known.append(rest[gains.argmax()])
    picked = pick_uncertain(
        lambda rows: 3 * points[rows] + 9, np.c_[sure, 1 - sure], labelled, np.arange(60), 12, 0
    )
    assert picked.tolist() == known[5:]


def test_empty_documents_come_last():
    points = np.zeros((50, 4))
    points[:10] = np.random.default_rng(0).random((10, 4))
    picked = pick_uncertain(points.__getitem__, None, np.zeros(50, bool), np.arange(50), 50, 0)
    assert sorted(picked[:10]) == list(range(10))
    assert sorted(picked) == list(range(50))


def test_a_few_doubtful_documents_are_found_among_many_sure_ones():
    n = 50 * POOL
    points = np.zeros((n, 3))
    points[:, 0], points[:20, 1] = np.random.default_rng(0).standard_normal(n), 5
    sure = np.where(np.arange(n) < 20, 0.5, 1)
    picked = pick_uncertain(
        points.__getitem__, np.c_[sure, 1 - sure], np.zeros(n, bool), np.arange(n), 1, 0
    )
    assert picked[0] < 20
