"""Choosing documents to label: those whose labels would settle the most doubt about the others."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from ..validation.options import check_int
from .basis import sample_rows

# Candidates, which also stand for all the unlabelled documents.
POOL = 2_000
# More labels than this leave the same directions unknown.
MAX_KNOWN = 30_000
# The variance of a label's noise, against 1 for a typical document's score.
NOISE = 1.0


def pick_uncertain(
    embed: Callable[[np.ndarray], np.ndarray],
    probabilities: np.ndarray | None,
    labelled: np.ndarray,
    n: int,
    random_state: Any,
) -> np.ndarray:
    """``n`` unlabelled rows, best first, by greedy A-optimal design.

    Each pick most lowers ``Σ doubt[i] · variance[i]``, the variance being that of row i's score
    under Bayesian ridge regression on ``embed(rows)``. Doubt is 1 less the margin between the two
    likeliest classes, or 1 everywhere with no ``probabilities``. A label that the model can guess
    teaches little, so a pick's gain is multiplied by the root of its own doubt.
    """
    free, known = np.flatnonzero(~labelled), np.flatnonzero(labelled)
    if check_int("n", n) > len(free):
        raise ValueError(f"n is {n}, but only {len(free):,} documents are unlabelled; lower it")
    is_generator = isinstance(random_state, np.random.Generator)
    seed = random_state if is_generator else check_random_state(random_state).randint(2**31)
    rng = np.random.default_rng([int(np.random.default_rng(seed).integers(2**31)), len(known)])
    doubt = np.ones(len(free))
    if probabilities is not None:
        second, first = np.partition(probabilities[free], -2, axis=1)[:, -2:].T
        doubt = 1 - first + second + 1e-6

    # Priority sampling: doubtful rows are drawn first, and the weights undo that bias.
    priority = doubt / (1 - rng.random(len(free)))
    order = np.argsort(-priority)
    pool = order[:POOL]
    weights = np.maximum(doubt[pool], priority[order[POOL]] if len(free) > POOL else 0)
    points = embed(np.r_[free[pool], known[sample_rows(len(known), MAX_KNOWN, rng)]])
    vectors = _unknown_parts(points, len(pool))
    picked = _settle(vectors, weights, np.sqrt(doubt[pool]), min(n, len(pool)))
    return free[np.r_[pool[picked], order[POOL:n]]]


def _unknown_parts(points: np.ndarray, n_free: int) -> np.ndarray:
    """Vectors for the first ``n_free`` points, whose dot products are the covariances of their
    scores once the other points' labels are known."""
    points = points.astype(np.float64)
    informed = points.any(axis=1)  # An empty document says nothing about any other.
    points[informed] -= points.sum(axis=0) / max(1, informed.sum())
    points /= np.sqrt(np.square(points).sum() / max(1, informed.sum())) or 1
    free, known = points[:n_free], points[n_free:]
    precision = np.eye(points.shape[1]) + known.T @ known / NOISE
    return free @ np.linalg.inv(np.linalg.cholesky(precision)).T


def _settle(vectors: np.ndarray, weights: np.ndarray, worth: np.ndarray, n: int) -> list[int]:
    """Greedy picks. Each shrinks ``vectors`` along its own, which is a change of rank one."""
    # For each row, the weighted sum of its squared covariances with all rows.
    reach = np.einsum("ij,ij->i", vectors @ ((vectors.T * weights) @ vectors), vectors)
    variances = np.einsum("ij,ij->i", vectors, vectors)
    picked = []
    for _ in range(n):
        best = int(np.argmax(worth * reach / (variances + NOISE)))
        picked.append(best)
        reach[best] = -np.inf
        spread = np.sqrt(variances[best] + NOISE)
        drop = vectors @ vectors[best] / spread
        reach += drop * (drop * (weights @ drop**2) - 2 * (vectors @ ((weights * drop) @ vectors)))
        variances -= drop**2
        vectors -= np.outer(drop, vectors[best] / (spread + np.sqrt(NOISE)))
    return picked
