"""Choosing documents to label: those whose labels would settle the most doubt about the others."""

from collections.abc import Callable

import numpy as np

from ..classify.model import Model
from ..errors import InputError
from ..features.options import RandomState, generator
from ..features.views import Views
from ..linalg.rows import sample_rows, top_two
from ..validation.options import check_int

# Candidates, which also stand for all the unlabelled documents.
POOL = 2_000
# More labels than this leave the same directions unknown.
MAX_KNOWN = 30_000
# The variance of a label's noise, against 1 for a typical document's score.
NOISE = 1.0


def pick_next(
    model: Model, n: int, *, views: Views | None = None, done: np.ndarray | None = None
) -> np.ndarray:
    """The ``n`` rows whose labels would help ``model`` most, outside the mask ``done``.

    ``views`` are the fit's, if they are at hand.
    """
    fitted, embed = model.require_fitted("suggest"), model.embedder(views)
    probabilities = fitted.predictions.probabilities
    done = fitted.codes >= 0 if done is None else done
    if model.output.sets is not None:
        # Two likely classes are no cause for doubt, so the rivals are right and wrong.
        sure = model.output.confidence(probabilities)
        probabilities = np.c_[1 + sure, 1 - sure] / 2
    first, random_state = fitted.collection.first, model.options.random_state
    return pick_uncertain(embed, probabilities, done, first, n, random_state)


def pick_uncertain(
    embed: Callable[[np.ndarray], np.ndarray],
    probabilities: np.ndarray | None,
    labelled: np.ndarray,
    first: np.ndarray,
    n: int,
    random_state: RandomState,
) -> np.ndarray:
    """``n`` unlabelled rows, best first, by greedy A-optimal design.

    Each pick most lowers ``Σ doubt[i] · variance[i]``, the variance being that of row i's score
    under Bayesian ridge regression on ``embed(rows)``. Doubt is 1 less the margin between the two
    likeliest classes, or 1 everywhere with no ``probabilities``. A label that the model can guess
    teaches little, so a pick's gain is multiplied by the root of its own doubt.

    ``first`` has each row's first copy. A text is picked once, and not if a copy has a label;
    only when there is no other text left do the copies follow.
    """
    if check_int("n", n) > (most := np.count_nonzero(~labelled)):
        raise InputError(f"n is {n}, but only {most:,} documents are unlabelled; lower it")
    unlabelled = np.flatnonzero(~labelled)
    known = np.unique(first[labelled])
    free = np.setdiff1d(first, known)
    if not len(free):
        return unlabelled[:n]
    rng = np.random.default_rng([int(generator(random_state).integers(2**31)), len(known)])
    doubt = np.ones(len(free))
    if probabilities is not None:
        second, best = top_two(probabilities[free])
        doubt = 1 - best + second + 1e-6

    # Priority sampling: doubtful rows are drawn first, and the weights undo that bias.
    priority = doubt / (1 - rng.random(len(free)))
    order = np.argsort(-priority)
    pool = order[:POOL]
    weights = np.maximum(doubt[pool], priority[order[POOL]] if len(free) > POOL else 0)
    points = embed(np.r_[free[pool], sample_rows(known, MAX_KNOWN, rng)])
    vectors = _unknown_parts(points, len(pool))
    picked = _settle(vectors, weights, np.sqrt(doubt[pool]), min(n, len(pool)))
    return np.r_[free[pool[picked]], free[order[POOL:n]], np.setdiff1d(unlabelled, free)][:n]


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
