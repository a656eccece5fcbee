"""The leading directions of X or of X F: a short vector for each document."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ..convolution import convolve
from ..filters import Filter
from ..sparse import spmm
from ..svd import truncated_svd

Matrix = np.ndarray | sparse.csr_array

RANK = 96
PASSES = 2
# The directions settle long before every document of a large collection has been seen.
MAX_DOCUMENTS = 50_000
# With fewer columns than this, a row's length says as much as its direction.
MIN_COLUMNS_FOR_ANGLES = 16


@dataclass(frozen=True)
class Basis:
    """Maps a row x to ``unit(unit(x V) − centre)``, or to ``x V − centre`` if not ``angular``.

    F, where there is one, is already multiplied into V. A row of zeros stays zero if ``angular``.
    """

    directions: np.ndarray
    centre: np.ndarray
    angular: bool

    def embed(self, X: Matrix, n_threads: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The rows' vectors, and the factor by which each row's ``x V`` was scaled."""
        vectors = multiply(X, self.directions, n_threads)
        factors = self.rescale(vectors)
        vectors -= self.centre
        if self.angular:
            vectors[factors == 0] = 0
        return vectors, factors * self.rescale(vectors)

    def rescale(self, vectors: np.ndarray) -> np.ndarray:
        """Give the rows unit length in place if ``angular``, and return the factors."""
        return normalize_rows(vectors) if self.angular else np.ones(len(vectors), np.float32)


def multiply(X: Matrix, weights: np.ndarray, n_threads: int | None = None) -> np.ndarray:
    """``X @ weights``, on the kernel if X is sparse."""
    return spmm(X, weights, n_threads=n_threads) if sparse.issparse(X) else X @ weights


def normalize_rows(vectors: np.ndarray) -> np.ndarray:
    """Scale each row that is not zero to unit length, in place, and return the factors."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    factors = np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 1e-18)
    vectors *= factors[:, None]
    return factors


def sample_rows(n_rows: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """At most ``size`` row numbers, in order."""
    return np.sort(rng.choice(n_rows, size, replace=False)) if n_rows > size else np.arange(n_rows)


def fit_basis(
    X: Matrix,
    F: Filter | None,
    *,
    rng: np.random.Generator,
    device: str | None,
    progress: Callable[[str, int, int], None],
) -> Basis:
    """The leading right singular vectors of ``X F``, or its columns, standardised, if few."""
    if X.shape[0] > MAX_DOCUMENTS:
        X = X[sample_rows(X.shape[0], MAX_DOCUMENTS, rng)]
    Z: Any = convolve(X, attribute_filter=F)
    angular = X.shape[1] >= MIN_COLUMNS_FOR_ANGLES
    if angular:
        left, values, directions = truncated_svd(
            Z.to(device),
            min(RANK, X.shape[1]),
            max_passes=PASSES,
            tol=0,
            random_state=rng,
            device=device,
            progress=progress,
        )
        # With the largest value at 1, squared lengths stay inside float32 at any scale of X.
        largest = values[0] or 1
        vectors, directions = left * (values / largest), directions / largest
        centre = vectors[normalize_rows(vectors) > 0].sum(axis=0) / max(1, vectors.any(1).sum())
    else:
        rows = Z.toarray().astype(np.float64)
        spread = rows.std(axis=0) * np.sqrt(X.shape[1])
        directions = np.diag(np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0))
        centre = rows.mean(axis=0) @ directions
    directions = np.ascontiguousarray(directions, np.float32)
    if F is not None:
        directions = (F.to(device) @ directions).astype(np.float32, copy=False)
    return Basis(directions, centre.astype(np.float32), angular)
