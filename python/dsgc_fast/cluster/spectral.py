"""The spectral head: k-means on the leading left singular vectors of Z."""

import math
import warnings
from collections.abc import Iterator

import numpy as np
from scipy.cluster.hierarchy import ward
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix
from threadpoolctl import threadpool_limits

RESTARTS = 10
# The restarts see this many rows for each cluster; only the best is refined on all of them.
SAMPLE_PER_CLUSTER = 250
_BATCH = 65_536

MOST_CLUSTERS = 60
# A split must explain this share of the variance, or less if the next ones are far behind it.
MIN_SHARE = 0.0125
MIN_CLEAR_SHARE, CLEAR_FALL = 0.002, 3.0


def k_means(
    points: np.ndarray, k: int, rng: np.random.Generator, *, restarts: int = RESTARTS
) -> np.ndarray:
    """The centres of ``k`` clusters, largest first; fewer if there are fewer distinct rows."""
    seed = int(rng.integers(2**31))
    size = max(SAMPLE_PER_CLUSTER * k, 5_000)
    sample = points if len(points) <= size else points[rng.choice(len(points), size, replace=False)]
    # scikit-learn's threads add their sums in the order they finish, which is not repeatable.
    with threadpool_limits(1, "openmp"), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        model = KMeans(k, n_init=restarts, random_state=seed).fit(sample)
        if sample is not points:
            model = KMeans(k, init=model.cluster_centers_, n_init=1, max_iter=50).fit(points)
    centres = model.cluster_centers_
    sizes = np.bincount(nearest_centre(points, centres), minlength=k)
    return centres[np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]]


def nearest_centre(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """For each row, the number of the closest centre."""
    return np.concatenate(
        [np.zeros(0, np.int64), *(d.argmin(1) for d in _squares(points, centres))]
    )


def margins(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """For each row, 1 less the ratio of its distances to the nearest centre and to the next."""
    if len(centres) == 1:
        return np.ones(len(points), np.float32)
    closest = [np.partition(batch, 1, axis=1)[:, :2].copy() for batch in _squares(points, centres)]
    first, second = np.concatenate(closest).clip(0).T
    return 1 - np.sqrt(np.divide(first, second, out=np.ones_like(first), where=second > 0))


def _squares(points: np.ndarray, centres: np.ndarray) -> Iterator[np.ndarray]:
    """The squared distances from each batch of rows to the centres."""
    origin = centres.mean(axis=0)
    centres = centres - origin
    for start in range(0, len(points), _BATCH):
        rows = points[start : start + _BATCH] - origin
        squares = rows @ (-2 * centres.T)
        squares += np.einsum("ij,ij->i", centres, centres)
        squares += np.einsum("ij,ij->i", rows, rows)[:, None]
        yield squares


def count_clusters(points: np.ndarray) -> tuple[int, bool]:
    """A number of clusters for a few thousand rows, and whether the rows single it out.

    Ward's tree gives the variance that each further split explains. A sharp fall in it marks
    separate groups. Topics usually nest and show none; then each worthwhile split is made.
    """
    gains = ward(points)[::-1, 2] ** 2 if len(points) > 1 else np.zeros(0)
    if not gains.any():
        return 1, True
    # In a tiny collection the last splits are between single documents, and fall by chance.
    most = min(MOST_CLUSTERS, max(2, math.isqrt(2 * len(points))))
    padded = np.append(gains, [0, 0])[: most + 1] / gains.sum() + 1e-12
    # Against the next two splits, since strays between groups make one split of middling worth.
    shares, falls = padded[:-2], padded[:-2] / np.sqrt(padded[1:-1] * padded[2:])
    peaks = (falls > CLEAR_FALL) & (shares > MIN_CLEAR_SHARE)
    peaks[1:] &= ~(peaks[:-1] & (falls[:-1] > falls[1:]))
    if peaks.any():
        return int(np.flatnonzero(peaks)[-1]) + 2, True
    return max(2, 1 + int(np.count_nonzero(shares > MIN_SHARE))), False


def clustering_scores(true: np.ndarray, found: np.ndarray) -> tuple[float, float]:
    """Accuracy under the best one-to-one matching of clusters to classes, and NMI."""
    table = contingency_matrix(true, found)
    matched = table[linear_sum_assignment(table, maximize=True)].sum()
    return float(matched / len(true)), float(normalized_mutual_info_score(true, found))
