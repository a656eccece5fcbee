"""Choosing documents to label: those that stand for the most doubt that no label covers yet."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from ..validation.options import check_int
from .basis import normalize_rows

# Candidates, and the documents that they are to stand for.
POOL = 3_000
SHARPNESS = 2


def pick_uncertain(
    points: np.ndarray,
    probabilities: np.ndarray | None,
    labelled: np.ndarray,
    n: int,
    random_state: Any,
) -> np.ndarray:
    """``n`` unlabelled rows, best first, by greedy facility location.

    Each pick most raises ``Σ doubt[i] · max similarity(i, picked or labelled)``. Doubt is 1 less
    the margin between the two likeliest classes, or 1 everywhere with no ``probabilities``.
    """
    free = np.flatnonzero(~labelled)
    if check_int("n", n) > len(free):
        raise ValueError(f"n is {n}, but only {len(free):,} documents are unlabelled; lower it")
    is_generator = isinstance(random_state, np.random.Generator)
    seed = random_state if is_generator else check_random_state(random_state).randint(2**31)
    rng = np.random.default_rng([np.random.default_rng(seed).integers(2**31), labelled.sum()])
    doubt = np.ones(len(free), np.float32)
    if probabilities is not None:
        second, first = np.partition(probabilities[free], -2, axis=1)[:, -2:].T
        doubt = (1 - first + second).astype(np.float32) + np.float32(1e-6)
    # A draw in proportion to doubt; an empty document says nothing about any other.
    chances = doubt * np.where(points[free].any(axis=1), 1, 1e-9)
    order = np.argsort(rng.exponential(size=len(free)) / chances)
    pool = order[:POOL]
    vectors = points[free[pool]]
    centre = points.mean(axis=0)
    known = points[rng.permutation(np.flatnonzero(labelled))[:POOL]]
    for block in (vectors, known):
        block[block.any(axis=1)] -= centre
        normalize_rows(block)
    similar = np.maximum(vectors @ vectors.T, 0) ** SHARPNESS
    covered = (vectors @ known.T).max(axis=1, initial=0) ** SHARPNESS
    picked = _cover(similar, covered, doubt[pool], min(n, len(pool)))
    return free[np.r_[pool[picked], order[POOL:n]]]


def _cover(similar: np.ndarray, covered: np.ndarray, doubt: np.ndarray, n: int) -> list[int]:
    """Greedy picks. A pick changes the gains only through the rows that it covers better."""
    gains = doubt @ np.maximum(similar - covered[:, None], 0)
    picked = []
    for _ in range(n):
        best = int(np.argmax(gains * doubt))
        picked.append(best)
        gains[best] = -np.inf
        better = np.flatnonzero(similar[best] > covered)
        low, high = covered[better, None], similar[best, better, None]
        gains -= doubt[better] @ (np.clip(similar[better], low, high) - low)
        covered[better] = high[:, 0]
    return picked
