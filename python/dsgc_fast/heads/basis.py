"""The leading directions of X or of X F: a short vector for each document."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ..convolution import convolve
from ..devices import is_tensor, namespace, to_device, to_numpy
from ..filters import Filter
from ..sparse import spmm
from ..validation.matrices import Matrix

RANK = 96
ROUNDS = 2
# The directions settle long before every document of a large collection has been seen.
MAX_DOCUMENTS = 50_000
CENTRE_DOCUMENTS = 5_000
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


def fit_bases(
    X: Matrix,
    attribute_filters: Sequence[Filter | None],
    *,
    rng: np.random.Generator,
    device: str | None,
    progress: Callable[[str, int, int], None],
) -> list[Basis]:
    """For each F, the leading subspace of the rows of ``X F``, or its columns if they are few.

    Ridge regression is the same in any rotation of a subspace, so a few rounds of subspace
    iteration do, at a third of the cost of singular vectors. Each F starts from the subspace of X.
    """
    if X.shape[0] > MAX_DOCUMENTS:
        X = X[sample_rows(X.shape[0], MAX_DOCUMENTS, rng)]
    if X.shape[1] < MIN_COLUMNS_FOR_ANGLES:
        return [_standardise(X, F) for F in attribute_filters]
    Z = convolve(X).to(device)
    # Directions of this length keep the products inside float32 at any scale of X.
    values = X if isinstance(X, np.ndarray) else X.data
    length = 1 / (max(float(values.max(initial=0)), -float(values.min(initial=0))) or 1)
    start = rng.random((X.shape[1], min(RANK, X.shape[1])), np.float32) - np.float32(0.5)
    plain = to_device(start * np.float32(length), device)
    for done in range(ROUNDS):
        progress("Finding topics", done, ROUNDS + len(attribute_filters))
        plain = _orthogonal(Z.T @ (Z @ plain), length)
    bases = []
    for done, F in enumerate(attribute_filters, ROUNDS):
        progress("Finding topics", done, ROUNDS + len(attribute_filters))
        directions = plain
        if F is not None:
            F = F.to(device)
            directions = F @ _orthogonal(F.T @ directions, length)
            directions = F @ _orthogonal(F.T @ (Z.T @ (Z @ directions)), length)
        directions = np.ascontiguousarray(to_numpy(directions), np.float32)
        vectors = multiply(X[sample_rows(X.shape[0], CENTRE_DOCUMENTS, rng)], directions)
        known = int(np.count_nonzero(normalize_rows(vectors)))
        bases.append(Basis(directions, vectors.sum(axis=0) / np.float32(max(known, 1)), True))
    return bases


def _orthogonal(block: Any, length: float) -> Any:
    """Orthogonal columns of one ``length`` that span ``block``, and zeros past its rank."""
    xp = namespace(block)
    double = xp.asarray(block, dtype=xp.float64)
    gram = to_numpy(double.T @ double)
    if not np.isfinite(gram).all():
        raise ValueError("the products with X are not finite; scale its values down")
    squares, rotation = np.linalg.eigh(gram)
    kept = squares > squares[-1] * 1e-13
    rotation *= np.where(kept, length, 0) / np.sqrt(np.where(kept, squares, 1))
    rotation = to_device(rotation, block.device if is_tensor(block) else None)
    return block @ xp.asarray(rotation, dtype=block.dtype)


def _standardise(X: Matrix, F: Filter | None) -> Basis:
    rows = convolve(X, attribute_filter=F).toarray().astype(np.float64)
    spread = rows.std(axis=0) * np.sqrt(X.shape[1])
    scales = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)
    directions = np.diag(scales) if F is None else F @ np.diag(scales)
    return Basis(
        directions.astype(np.float32), (rows.mean(axis=0) * scales).astype(np.float32), False
    )
