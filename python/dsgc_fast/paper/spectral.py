"""The spectral head: k-means on the leading left singular vectors of Z."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix


def clustering_scores(true: np.ndarray, found: np.ndarray) -> tuple[float, float]:
    """Accuracy under the best one-to-one matching of clusters to classes, and NMI."""
    table = contingency_matrix(true, found)
    matched = table[linear_sum_assignment(table, maximize=True)].sum()
    return float(matched / len(true)), float(normalized_mutual_info_score(true, found))
