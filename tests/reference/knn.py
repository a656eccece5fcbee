"""Nearest neighbours by sorting every distance, in float64."""

import numpy as np
from scipy.spatial.distance import cdist


def distances(vectors, queries=None, metric="euclidean"):
    """Every query against every vector. Without queries, a row is infinitely far from itself."""
    X = np.asarray(vectors, np.float64)
    Q = X if queries is None else np.asarray(queries, np.float64)
    D = -Q @ X.T if metric == "inner_product" else cdist(Q, X, metric)
    if metric == "cosine":
        D[~Q.any(axis=1)] = D[:, ~X.any(axis=1)] = 1
    if queries is None:
        np.fill_diagonal(D, np.inf)
    return D


def neighbours(D, k):
    return np.argsort(D, axis=1, kind="stable")[:, :k]


def recall(D, indices):
    """The share of the listed neighbours that are no farther than the true k-th."""
    k = indices.shape[1]
    reach = np.partition(D, k - 1, axis=1)[:, [k - 1]]
    return (np.take_along_axis(D, indices, axis=1) <= reach).mean()


def embedding_filter(vectors, k):
    """(I + D^-½ A D^-½) / 2 for the union of both directions of the kNN graph."""
    A = np.zeros((len(vectors),) * 2)
    np.put_along_axis(A, neighbours(distances(vectors), k), 1, axis=1)
    A = np.maximum(A, A.T)
    scale = A.sum(axis=1) ** -0.5
    return (np.eye(len(A)) + scale[:, None] * A * scale) / 2
