"""The spectral head: k-means on the leading left singular vectors of Z."""

import warnings

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix
from threadpoolctl import threadpool_limits

from ..cluster.centres import nearest_centre

RESTARTS = 10
# The restarts see this many rows for each cluster; only the best is refined on all of them.
SAMPLE_PER_CLUSTER = 250


def k_means(points: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    """The centres of ``k`` clusters, largest first; fewer if there are fewer distinct rows."""
    seed = int(rng.integers(2**31))
    size = max(SAMPLE_PER_CLUSTER * k, 5_000)
    sample = points if len(points) <= size else points[rng.choice(len(points), size, replace=False)]
    # scikit-learn's threads add their sums in the order they finish, which is not repeatable.
    with threadpool_limits(1, "openmp"), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        model = KMeans(k, n_init=RESTARTS, random_state=seed).fit(sample)
        if sample is not points:
            model = KMeans(k, init=model.cluster_centers_, n_init=1, max_iter=50).fit(points)
    centres = model.cluster_centers_
    sizes = np.bincount(nearest_centre(points, centres), minlength=k)
    return centres[np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]]


def clustering_scores(true: np.ndarray, found: np.ndarray) -> tuple[float, float]:
    """Accuracy under the best one-to-one matching of clusters to classes, and NMI."""
    table = contingency_matrix(true, found)
    matched = table[linear_sum_assignment(table, maximize=True)].sum()
    return float(matched / len(true)), float(normalized_mutual_info_score(true, found))
