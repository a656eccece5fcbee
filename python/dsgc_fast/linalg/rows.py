"""Scaling, hashing and sampling the rows of a matrix."""

import numpy as np
from scipy import sparse

from ..devices import Array, namespace
from ..validation.matrices import Matrix


def normalize_rows(vectors: Array) -> Array:
    """Scale each row that is not zero to unit length, in place, and return the factors."""
    xp = namespace(vectors)
    lengths = xp.sqrt(xp.einsum("ij,ij->i", vectors, vectors))
    factors = 1 / xp.where(lengths > 1e-18, lengths, np.inf)
    vectors *= factors[:, None]
    return factors


def top_two(scores: np.ndarray) -> np.ndarray:
    """Each row's second highest score, and then its highest: 2 × rows."""
    return np.partition(scores, -2, axis=1)[:, -2:].T


def unit_rows(points: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """``points`` with each row scaled to length 1, at any scale. A zero row stays zero."""
    lengths = np.sqrt(squared_lengths(points))
    return np.divide(points, np.where(lengths > 0, lengths, 1).astype(points.dtype)[:, None], out)


def squared_lengths(X: Matrix) -> np.ndarray:
    """The squared length of each row, in float64."""
    if isinstance(X, np.ndarray):
        return np.einsum("ij,ij->i", X, X, dtype=np.float64)
    squares = sparse.csr_array((np.square(X.data, dtype=np.float64), X.indices, X.indptr), X.shape)
    return squares.sum(axis=1)


def row_hashes(X: Matrix) -> np.ndarray:
    """A number that equal float32 rows share, dense or sparse. It is 0 for a row of zeros."""
    # Saved files hold these, and NumPy promises never to change a bit generator's raw stream.
    odd = np.random.PCG64(0).random_raw(X.shape[1]) | np.uint64(1)
    if isinstance(X, np.ndarray):
        return np.einsum("ij,j->i", X.view(np.uint32), odd, dtype=np.uint64)
    bits = X.data.view(np.uint32).astype(np.uint64)
    return sparse.csr_array((bits, X.indices, X.indptr), X.shape) @ odd


def best_scale(guesses: np.ndarray, wanted: np.ndarray) -> float:
    """The factor that brings ``guesses`` nearest to ``wanted``, by least squares."""
    return float(np.vdot(guesses, wanted) / max(np.vdot(guesses, guesses), 1e-12))


def sample_rows(rows: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """At most ``size`` of ``rows``, in their order."""
    return rows[np.sort(rng.choice(len(rows), size, replace=False))] if len(rows) > size else rows


def take_rows(X: Matrix, rows: np.ndarray) -> Matrix:
    """``X[rows]`` for distinct ``rows`` in order, with no copy if they are all."""
    held = isinstance(X, np.ndarray) or sparse.issparse(X)
    return X if held and len(rows) == X.shape[0] else X[rows]
