"""Two ways to sharpen clusters once they are found. Each gives the head that then places them."""

from dataclasses import dataclass

import numpy as np

from ..devices import fetch_rows
from ..features.collection import Collection
from ..features.run import Run
from ..filters import Filter
from ..linalg.kmeans import lloyd, means, members
from ..linalg.rows import unit_rows

ROUNDS, STEPS = 3, 2
# The share of a cluster's words that are taken to come from the whole collection.
BACKGROUND = 0.5
# The length of the words' scores, against 1 for the point. Saved heads depend on it.
SCORES = 1.3
# What is added to each variance within the clusters, as a share of their mean.
SHRINKAGE = 0.5


@dataclass(frozen=True)
class Head:
    """A document's cluster is that of the centre nearest to its :meth:`view`."""

    axes: np.ndarray | None
    """They read the leading columns of a point. ``None`` leaves the point as it is."""
    centres: np.ndarray

    def view(self, points: np.ndarray) -> np.ndarray:
        """The direction along the axes, beside that of any columns that they do not read."""
        if self.axes is None:
            return points
        leading, scores = np.hsplit(points, [len(self.axes)])
        return np.hstack([unit_rows(leading @ self.axes), SCORES * unit_rows(scores)])


def by_whitening(points: np.ndarray, n_axes: int, labels: np.ndarray) -> Head:
    """Shrink the directions in which a cluster's documents vary, as Fisher's discriminant does."""
    leading = view = unit_rows(points[:, :n_axes])
    for _ in range(ROUNDS):
        residuals = leading - means(leading, labels)[labels]
        variances, axes = np.linalg.eigh((residuals.T @ residuals).astype(np.float64))
        shares = variances / (variances.mean() + 1e-9)
        axes = (axes / np.sqrt(shares + SHRINKAGE)).astype(np.float32)
        view = unit_rows(leading @ axes)
        labels = lloyd(view, labels, STEPS)
    return Head(np.pad(axes, ((0, points.shape[1] - n_axes), (0, 0))), means(view, labels))


def by_words(
    points: np.ndarray,
    n_axes: int,
    labels: np.ndarray,
    collection: Collection,
    rows: np.ndarray,
    G: Filter | None,
    run: Run,
) -> tuple[Head, np.ndarray]:
    """Fit each cluster a distribution of words, and set the documents' scores beside their points.

    The scores are those of a mixture of multinomials (Meilă and Heckerman, 2001), and see the words
    that the bases are too short for. Also returns W, for which they are G X W.
    """
    leading = unit_rows(points[:, :n_axes])
    sample = run.convolve(collection.X[rows])
    Z = sample if G is None else run.convolve(collection.X, G)
    for done in range(ROUNDS):
        run.progress("Refining", done, ROUNDS)
        counts = sample.T @ members(labels, labels.max() + 1).T.toarray(order="C")
        if collection.F is not None:
            counts = counts + run.apply(collection.F, counts)
        counts[collection.rare] = 0
        weights = _log_odds(counts.clip(0))
        scores = Z @ weights if G is None else fetch_rows(Z @ run.put(weights), rows)
        view = np.hstack([leading, SCORES * unit_rows(scores)])
        labels = lloyd(view, labels, STEPS)
    return Head(np.eye(points.shape[1], n_axes, dtype=np.float32), means(view, labels)), weights


def _log_odds(counts: np.ndarray) -> np.ndarray:
    """How much likelier each word is in each cluster than at large, centred across clusters."""
    counts = counts / (counts.max() or 1)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0) / (counts.sum() or 1))
    lift = np.divide(counts, expected, out=np.ones_like(counts), where=expected > 0)
    weights = np.log(BACKGROUND + (1 - BACKGROUND) * lift)
    return weights - weights.mean(axis=1, keepdims=True)
