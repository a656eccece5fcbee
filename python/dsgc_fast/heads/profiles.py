"""What each cluster is about: its words, and its typical documents."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..validation.matrices import Matrix
from .solver import Solver


class Profiles(NamedTuple):
    contrasts: np.ndarray
    """For each column of X and each cluster, the cluster's mean less the collection's."""
    typicality: np.ndarray
    """For each document, how well its own row of X, without its links, fits its cluster."""
    empty: np.ndarray
    """Whether each document's row is all zeros."""


def describe(X: Matrix, labels: np.ndarray, k: int, solver: Solver, *, counts: bool) -> Profiles:
    """Typical counts point along their cluster's contrast; other numbers lie near its mean."""
    n, sizes = len(labels), np.bincount(labels, minlength=k)
    members = sparse.csr_array(
        (1 / sizes[labels], (labels.astype(np.int32), np.arange(n, dtype=np.int32))),
        shape=(k, n),
        dtype=np.float32,
    )
    means = members @ X
    means = (means.toarray() if sparse.issparse(means) else means).T
    contrasts = means - (means @ (sizes / n)).astype(np.float32)[:, None]
    targets = contrasts if counts else means
    largest = float(abs(targets).max()) or 1.0
    overlaps = (solver.convolve(X) @ (targets / largest))[np.arange(n), labels].astype(np.float64)
    squares = _squared_lengths(X)
    if counts:
        typicality = overlaps / np.sqrt(np.where(squares > 0, squares, 1))
    else:
        typicality = 2 * largest * overlaps - squares
    ranks = np.empty(n, np.float32)
    ranks[np.argsort(-typicality, kind="stable")] = np.linspace(1, 0, n)
    return Profiles(contrasts, ranks, squares == 0)


def _squared_lengths(X: Matrix) -> np.ndarray:
    if isinstance(X, np.ndarray):
        return np.einsum("ij,ij->i", X, X, dtype=np.float64)
    squares = sparse.csr_array((np.square(X.data, dtype=np.float64), X.indices, X.indptr), X.shape)
    return squares.sum(axis=1)
