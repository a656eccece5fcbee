"""The leading directions of X or of X F: a short vector for each document.

This is latent semantic analysis (Deerwester et al., 1990), with F multiplied into the directions.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from ..filters import Filter
from ..linalg.rows import normalize_rows, sample_rows, take_rows
from ..validation.matrices import Matrix
from .collection import Collection, Kind
from .run import Run

# The directions settle long before every document of a large collection has been seen.
MAX_DOCUMENTS = 50_000
AXIS_DOCUMENTS = 5_000
# With fewer columns than this, a row's length says as much as its direction.
MIN_COLUMNS_FOR_ANGLES = 16


@dataclass(frozen=True)
class Basis:
    """Maps a row x to ``unit((unit(x V) − centre) ⊙ scales)``; without ``unit`` if not angular.

    A row of zeros stays zero if ``angular``.
    """

    directions: np.ndarray
    """V: columns of X × rank."""
    centre: np.ndarray
    scales: np.ndarray
    angular: bool

    @classmethod
    def plain(cls, directions: np.ndarray, *, angular: bool) -> Self:
        """With no centre and no scales."""
        zeros = np.zeros(directions.shape[1], np.float32)
        return cls(directions, zeros, zeros + 1, angular)

    @property
    def rank(self) -> int:
        return len(self.centre)

    def embed(self, X: Matrix, run: Run) -> tuple[np.ndarray, np.ndarray]:
        """The rows' vectors, and the factor that each has on ``x V ⊙ scales``."""
        vectors = run.multiply(X, self.directions)
        factors = self.rescale(vectors)
        vectors -= self.centre
        vectors *= self.scales
        if self.angular:
            vectors[factors == 0] = 0
        return vectors, factors * self.rescale(vectors)

    def rescale(self, vectors: np.ndarray) -> np.ndarray:
        """Give the rows unit length in place if ``angular``, and return the factors."""
        return normalize_rows(vectors) if self.angular else np.ones(len(vectors), np.float32)

    def column_weights(self, weights: np.ndarray) -> np.ndarray:
        """The weights on the columns of X that ``weights`` on the vectors amount to."""
        return self.directions @ (self.scales[:, None] * weights)


@dataclass(frozen=True)
class BasisPlan:
    rank: int
    passes: int
    """Of subspace iteration. A linear model needs only the span, so a few do."""
    emphasis: float
    """Each principal axis of counts is scaled by its variance to this power. Broad topics then
    count for more than narrow ones, which a few labels cannot tell from chance."""

    def fit(self, collection: Collection, F: Filter | None, run: Run) -> Basis:
        """The basis of the rows of ``X F``, each text counted once."""
        X = take_rows(collection.X, sample_rows(collection.distinct, MAX_DOCUMENTS, run.rng))
        counts = collection.kind is Kind.COUNTS
        if X.shape[1] < MIN_COLUMNS_FOR_ANGLES and not counts:
            return _standardise(X, F, run)
        directions = leading_directions(X, None, F, self.rank, run, passes=0, warm_up=self.passes)
        directions[collection.rare] = 0
        rows = sample_rows(np.arange(X.shape[0]), AXIS_DOCUMENTS, run.rng)
        vectors = run.multiply(take_rows(X, rows), directions)
        vectors = vectors[normalize_rows(vectors) > 0]
        centre = vectors.sum(axis=0) / np.float32(max(len(vectors), 1))
        if not counts:
            return Basis(directions, centre, np.ones_like(centre), True)
        variances, axes = np.linalg.eigh((vectors - centre).T @ (vectors - centre))
        scales = (variances.clip(0) / max(variances[-1], 1e-6)) ** self.emphasis
        return Basis(directions @ axes, centre @ axes, scales.astype(np.float32), True)


def leading_directions(
    X: Matrix,
    G: Filter | None,
    F: Filter | None,
    rank: int,
    run: Run,
    *,
    passes: int,
    warm_up: int = 0,
) -> np.ndarray:
    """F times up to ``rank`` leading right singular vectors of G X F, over its largest value.

    Products with them have a size near 1 at any scale of X, so their squares stay inside float32.
    """
    Z = run.convolve(X, G, F)
    values, right = run.svd(Z, min(rank, *Z.shape), max_passes=passes, tol=0, warm_up=warm_up)[1:]
    kept = right[:, : max(1, np.count_nonzero(values))] / (values[0] or 1)
    return np.ascontiguousarray(run.apply(F, kept))


def centred_directions(X: Matrix, F: Filter | None, rank: int, run: Run) -> np.ndarray:
    """Up to ``rank`` directions that hold the main variation of a sample of the rows of X F."""
    X = take_rows(X, sample_rows(np.arange(X.shape[0]), MAX_DOCUMENTS, run.rng))
    if not sparse.issparse(X):
        X = X - X.mean(axis=0, dtype=np.float64).astype(np.float32)
    if X.shape[1] <= rank:
        return run.apply(F, np.eye(X.shape[1], dtype=np.float32) / (abs(X).max() or 1))
    return leading_directions(X, None, F, rank, run, passes=3)


def _standardise(X: Matrix, F: Filter | None, run: Run) -> Basis:
    rows = run.convolve(X, None, F).toarray().astype(np.float64)
    spread = rows.std(axis=0) * np.sqrt(X.shape[1])
    scales = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)
    directions = np.diag(scales) if F is None else F @ np.diag(scales)
    centre = (rows.mean(axis=0) * scales).astype(np.float32)
    return Basis(directions.astype(np.float32), centre, np.ones_like(centre), False)
