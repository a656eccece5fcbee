"""The default clustering head: where k-means starts, and how counts of words then refine it."""

from typing import NamedTuple

import numpy as np

from ..filters import Filter
from ..validation.matrices import Matrix
from .solver import FEW_COLUMNS, Solver
from .spectral import k_means, nearest_centre, unit_rows

RANK, FAINT_RANK, MAX_RANK = 120, 56, 504
AXES_PER_CLUSTER = 2
REFINEMENTS = 8
# The share of a cluster's words that are taken to come from the whole collection.
BACKGROUND = 0.5
_COLUMNS_AT_ONCE = 64


class Head(NamedTuple):
    """Documents become the points ``G X weights − offset``, at length 1 if ``unit``."""

    weights: np.ndarray
    offset: np.ndarray
    unit: bool
    centres: np.ndarray | None = None
    """``None`` leaves them to k-means."""

    @classmethod
    def through_origin(cls, weights: np.ndarray, *, unit: bool) -> "Head":
        return cls(weights, np.zeros(weights.shape[1], np.float32), unit)


class Space:
    """The smoothed documents as short vectors, with their principal axes.

    Counts are seen both as X and as X F, since each finds topics that the other misses, and every
    document has length 1 before and after G, so that neither long nor lonely ones dominate. Other
    numbers stay linear: the vectors are ``G X weights``.

    Where the topics are ``faint``, they stand out only after G, so it also guides the directions.
    """

    def __init__(
        self,
        X: Matrix,
        G: Filter | None,
        F: Filter | None,
        k: int,
        solver: Solver,
        *,
        counts: bool,
        faint: bool = False,
    ) -> None:
        views = [None, F] if counts and F is not None else [F]
        rank = min(max(RANK, AXES_PER_CLUSTER * k), MAX_RANK)
        parts = [solver.directions(X, view, rank) for view in views[faint:]]
        if faint:
            # G needs every row, so this saves on vectors and passes in place of documents.
            Z = solver.convolve(X, G, views[0])
            parts.insert(0, solver.leading(Z, views[0], min(rank, max(FAINT_RANK, k)), 2))
        self.weights, self.counts = np.hstack(parts), counts
        self.angular = X.shape[1] >= FEW_COLUMNS
        self.vectors = vectors = solver.convolve(X) @ self.weights
        if counts:
            for view in np.hsplit(vectors, [parts[0].shape[1]]):
                unit_rows(view, out=view)
        for start in range(0, vectors.shape[1] if G is not None else 0, _COLUMNS_AT_ONCE):
            solver.progress("Smoothing", start, vectors.shape[1])
            block = vectors[:, start : start + _COLUMNS_AT_ONCE]
            block[:] = solver.apply(G, np.ascontiguousarray(block))
        if counts:
            unit_rows(vectors, out=vectors)
        known = vectors.any(axis=1) | (not counts)
        sample = vectors[np.flatnonzero(known)[solver.sample(int(known.sum()))]]
        self.centre = (sample.sum(axis=0, dtype=np.float64) / max(1, len(sample))).astype("f4")
        sample -= self.centre
        variances, axes = np.linalg.eigh((sample.T @ sample).astype(np.float64))
        kept = max(1, np.count_nonzero(variances > variances[-1] * 1e-6))
        self._variances, self._axes = variances[::-1][:kept], axes[:, ::-1][:, :kept]
        self.known = known

    def axes(self, k: int | None) -> np.ndarray:
        """The axes on which to find ``k`` clusters; all of them for an unknown number."""
        if k is None or not self.angular or self._variances[0] <= 0:
            return self._axes.astype(np.float32)
        # Halfway to whitening: small topics get a say, and noise does not take over.
        count = AXES_PER_CLUSTER * k
        shares = self._variances[:count] / self._variances[0]
        return (self._axes[:, :count] / shares**0.25).astype(np.float32)

    def points(self, k: int | None, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The documents on those axes, leaving out any that have nothing to go by."""
        axes = self.axes(k)
        points = (self.vectors[rows] @ axes)[self.known[rows]]
        points -= self.centre @ axes
        return unit_rows(points, out=points) if self.angular else points


def default_head(
    space: Space, X: Matrix, G: Filter | None, F: Filter | None, k: int, solver: Solver
) -> Head:
    """A distribution of words for each cluster where X holds counts, or else the space's axes."""
    if space.counts:
        points = space.points(k)
        if 1 < k <= len(points) and len(centres := k_means(points, k, solver.rng)) == k:
            labels = np.full(X.shape[0], -1)
            labels[space.known] = nearest_centre(points, centres)
            if (weights := refine(X, G, F, labels, solver)) is not None:
                # The nearest of these corners is the largest score. The first stands a little
                # closer to the origin, so that it takes the documents with no score.
                corners = unit_rows(np.eye(k, dtype=np.float32) - 1 / k)
                corners[0] *= 0.9999
                return Head.through_origin(weights, unit=True)._replace(centres=corners)
        space = Space(X, G, F, k, solver, counts=False)
    axes = space.axes(k)
    return Head(space.weights @ axes, space.centre @ axes, space.angular)


def refine(
    X: Matrix, G: Filter | None, F: Filter | None, labels: np.ndarray, solver: Solver
) -> np.ndarray | None:
    """Fit each cluster a distribution of words, move documents to the likeliest, and repeat.

    ``labels`` is -1 for a document with nothing to go by. Returns the weights W for which the
    largest entry in each row of G X W is its cluster, largest first, or ``None`` if the first move
    would empty a cluster.
    """
    Z, k, known = solver.convolve(X, G), int(labels.max()) + 1, labels >= 0
    best = None
    for done in range(REFINEMENTS):
        solver.progress("Refining", done, REFINEMENTS)
        counts = Z.T @ (labels[:, None] == np.arange(k)).astype(np.float32)
        if F is not None:
            counts = counts + solver.apply(F, counts)
        weights = _log_odds(counts.astype(np.float64).clip(0))
        moved = np.where(known, (Z @ weights).argmax(axis=1), -1)
        sizes = np.bincount(moved[known], minlength=k)
        if not sizes.all():
            break
        best = weights[:, np.argsort(-sizes, kind="stable")]
        settled, labels = np.mean(moved != labels) < 1e-3, moved
        if settled:
            break
    return best


def _log_odds(counts: np.ndarray) -> np.ndarray:
    """How much likelier each word is in each cluster than at large, centred across clusters."""
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / (counts.sum() or 1)
    lift = np.divide(counts, expected, out=np.ones_like(counts), where=expected > 0)
    weights = np.log(BACKGROUND + (1 - BACKGROUND) * lift)
    return (weights - weights.mean(axis=1, keepdims=True)).astype(np.float32)
