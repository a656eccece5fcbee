"""Self-training: moving each class to the cluster of unlabelled documents that lies nearest it.

It is soft spherical k-means on whitened views (Banerjee et al., 2005), started from a classifier.
With S the centred sample, Σ its covariance and P the soft labels, a round is

    m[c] = the mean of S under P[:, c]
    w[c] = Σ⁻¹ m[c] / √(m[c]ᵀ Σ⁻¹ m[c])
    P = softmax(τ · S W / spread(S W) + ln mean(P))
"""

from collections.abc import Sequence

import numpy as np

from ..linalg.rows import squared_lengths
from ..linalg.svd import positive_inverse
from .ridge import Linear

MAX_SAMPLE = 2_500
ROUNDS = 4
# The inverse temperature τ, for the first soft labels and for the later ones.
START_TAU, TAU = 2.0, 3.5
# The penalty on the covariance, as a share of its trace.
SHRINKAGE = 0.003


class CentredRows:
    """Unlabelled rows, centred."""

    def __init__(self, rows: np.ndarray) -> None:
        self.centre = rows.mean(axis=0)
        self.rows = rows - self.centre
        self.covariance = self.rows.T @ self.rows / len(rows)


class SelfTrainer:
    """Holds what every start shares. The covariance is shrunk with its columns times ``scales``."""

    def __init__(self, sample: CentredRows, scales: np.ndarray) -> None:
        self.centre, self.sample, factors = sample.centre, sample.rows, np.outer(scales, scales)
        covariance = sample.covariance * factors
        covariance[np.diag_indices_from(covariance)] += SHRINKAGE * np.trace(covariance) + 1e-9
        self.precision = positive_inverse(covariance) * factors

    def refine(self, starts: Sequence[np.ndarray]) -> list[Linear]:
        """The clusters' scores, from each of the classifiers with these weights."""
        weights, by_start = np.hstack(starts).T, (len(starts), -1, len(self.sample))
        members = _soften((weights @ self.sample.T).reshape(by_start), START_TAU, 0.0)
        for left in reversed(range(ROUNDS)):
            sizes = members.sum(axis=2, keepdims=True) + 1e-6
            means = members.reshape(len(weights), -1) @ self.sample / sizes.reshape(-1, 1)
            weights = means @ self.precision
            weights /= np.sqrt(np.abs((weights * means).sum(axis=1, keepdims=True))) + 1e-12
            if left:
                scores = (weights @ self.sample.T).reshape(by_start)
                members = _soften(scores, TAU, np.log(sizes))
        return [(each.T, -each @ self.centre) for each in np.split(weights, len(starts))]

    def agreement(
        self, weights: np.ndarray, rows: np.ndarray, indicators: np.ndarray, costs: np.ndarray
    ) -> float:
        """From 0 to 1, how far the labelled ``rows`` bear out that the clusters are the classes.

        If they are, a class's labels are a random draw from its cluster, and their mean misses the
        cluster's by sampling error alone. This is that error over the squared miss: the inverse of
        the F statistic, by which James and Stein would shrink the one mean to the other.
        """
        n_rows, n_classes = indicators.shape
        if n_rows == n_classes:
            return 0.5**0.5
        # The means are taken in the views, since among the scores they would cost classes² a row.
        members = _soften(weights.T @ self.sample.T, TAU, 0.0)
        centres = members @ self.sample / (members.sum(axis=1, keepdims=True) + 1e-6)
        means = indicators.T @ rows / indicators.sum(axis=0)[:, None]
        within = np.square((rows - indicators @ means) @ weights).sum() / (n_rows - n_classes)
        misses = squared_lengths((means - self.centre - centres) @ weights)
        between = costs @ indicators @ misses / n_classes
        return float(within / max(between, within, 1e-12))


def _soften(scores: np.ndarray, tau: float, log_sizes: np.ndarray | float) -> np.ndarray:
    """Soft labels, in the place of ``scores``, whose last two axes are classes and rows."""
    scores -= scores.mean(axis=-2, keepdims=True)
    squares = np.einsum("...ci,...ci->...", scores, scores)[..., None, None]
    scores *= tau / (np.sqrt(squares / (scores.shape[-2] * scores.shape[-1])) + 1e-12)
    scores += log_sizes
    scores -= scores.max(axis=-2, keepdims=True)
    np.exp(scores, out=scores)
    scores /= scores.sum(axis=-2, keepdims=True)
    return scores
