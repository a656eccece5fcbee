"""The leading directions of X or of X F: a short vector for each document.

This is latent semantic analysis (Deerwester et al., 1990), with F multiplied into the directions.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import starmap
from typing import Self

import numpy as np
from scipy import sparse

from ..devices import Array, namespace, to_numpy
from ..filters import Filter
from ..linalg.rows import best_scale, normalize_rows, sample_rows, take_rows
from ..validation.matrices import Matrix
from .collection import X_SOURCE, Collection, Kind
from .run import Run

# The directions settle long before every document of a large collection has been seen.
MAX_DOCUMENTS = 50_000
AXIS_DOCUMENTS = 5_000
PASSES = 2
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
    source: str = X_SOURCE
    """Any other source has its vectors ready, and x V only stands in for them in explanations."""

    @classmethod
    def uncentred(cls, directions: np.ndarray, *, angular: bool) -> Self:
        """With no centre and no scales."""
        zeros = np.zeros(directions.shape[1], np.float32)
        return cls(directions, zeros, zeros + 1, angular)

    @property
    def rank(self) -> int:
        return len(self.centre)

    def vectors(
        self, collection: Collection, run: Run, rows: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """:meth:`embed` for a collection's documents, or for some ``rows`` of it."""
        terms = collection.sources[self.source].terms
        terms = terms if rows is None else terms[rows]
        if self.source == X_SOURCE:
            return self.embed(terms, run)
        return np.asarray(terms), np.ones(terms.shape[0], np.float32)

    def embed(self, X: Matrix, run: Run) -> tuple[np.ndarray, np.ndarray]:
        """The rows' vectors, and the factor that each has on ``x V ⊙ scales``."""
        vectors, factors = self.project(X, run)
        return to_numpy(vectors), to_numpy(factors)

    def project(self, X: Matrix, run: Run) -> tuple[Array, Array]:
        """:meth:`embed`, left on the run's device."""
        vectors = run.multiply(X, run.put(self.directions))
        factors = self.rescale(vectors)
        vectors -= run.put(self.centre)
        vectors *= run.put(self.scales)
        if self.angular:
            vectors[factors == 0] = 0
        return vectors, factors * self.rescale(vectors)

    def rescale(self, vectors: Array) -> Array:
        """Give the rows unit length in place if ``angular``, and return the factors."""
        if self.angular:
            return normalize_rows(vectors)
        xp = namespace(vectors)
        return xp.ones_like(vectors[:, 0], dtype=xp.float32)

    def column_weights(self, weights: np.ndarray) -> np.ndarray:
        """The weights on the columns of X that ``weights`` on the vectors amount to."""
        return self.directions @ (self.scales[:, None] * weights)


def fit_bases(
    collection: Collection,
    plans: Sequence[tuple[Filter | None, int]],
    run: Run,
    emphasis: float = 0.0,
) -> list[Basis]:
    """For each F and its rank, the basis of the rows of ``X F``, with each text counted once.

    A linear model needs only the span of the leading directions, so a few passes of subspace
    iteration do. Each F starts from the subspace of X, and takes one more.

    Each principal axis of counts is scaled by its variance to the power ``emphasis``. Broad topics
    then count for more than narrow ones, which a few labels cannot tell from chance.
    """
    X = take_rows(collection.X, sample_rows(collection.distinct, MAX_DOCUMENTS, run.rng))
    if X.shape[1] < MIN_COLUMNS_FOR_ANGLES and collection.kind is not Kind.COUNTS:
        return [_standardise(X, F, run) for F, _ in plans]
    run.progress("Finding topics", 0, 2)
    width = min(max(rank for _, rank in plans), X.shape[1])
    Z = run.convolve(X)
    of_x = run.iterate(Z, run.rng.random((X.shape[1], width), np.float32) - 0.5, PASSES)
    sample = take_rows(X, sample_rows(np.arange(X.shape[0]), AXIS_DOCUMENTS, run.rng))

    def fit(F: Filter | None, rank: int) -> Basis:
        if F is None:
            directions = of_x.copy()
        else:
            directions = run.apply(F, run.iterate(run.convolve(Z, None, F), of_x, 1))
        directions[collection.rare] = 0
        return _principal(sample, directions, rank, emphasis, collection.kind, run)

    run.progress("Finding topics", 1, 2)
    *others, last = plans
    with run.aside(lambda: list(starmap(fit, others))) as wait:
        basis = fit(*last)
        return [*wait(), basis]


def ready_basis(collection: Collection, source: str, run: Run) -> Basis:
    """The basis of a source of vectors. A word's direction is the mean of its documents'."""
    rows = sample_rows(collection.distinct, MAX_DOCUMENTS, run.rng)
    X = sparse.csr_array(take_rows(collection.X, rows))
    vectors = np.asarray(take_rows(collection.sources[source].terms, rows))
    # The 1 keeps a word of one document from taking that whole document's vector.
    directions = run.multiply(X.T, vectors) / (1 + X.power(2).sum(axis=0))[:, None]
    directions *= best_scale(run.multiply(X, directions), vectors)
    return replace(Basis.uncentred(directions, angular=True), source=source)


def _principal(
    X: Matrix, directions: np.ndarray, rank: int, emphasis: float, kind: Kind, run: Run
) -> Basis:
    """The basis on the principal axes of the rows of ``X @ directions``, at unit length."""
    vectors = run.multiply(X, directions)
    vectors = vectors[normalize_rows(vectors) > 0]
    if rank < directions.shape[1]:
        leading = np.linalg.eigh(vectors.T @ vectors)[1][:, -rank:]
        directions, vectors = directions @ leading, vectors @ leading
        vectors = vectors[normalize_rows(vectors) > 0]
    centre = vectors.sum(axis=0) / np.float32(max(len(vectors), 1))
    if kind is not Kind.COUNTS:
        return Basis(directions, centre, np.ones_like(centre), True)
    if np.allclose(vectors, centre, atol=1e-5):
        centre[:] = 0  # As where texts share just one word. Centring would leave rounding error.
    vectors -= centre
    variances, axes = np.linalg.eigh(vectors.T @ vectors)
    scales = (variances.clip(0) / max(variances[-1], 1e-6)) ** emphasis
    return Basis(directions @ axes, centre @ axes, scales.astype(np.float32), True)


def leading_directions(
    X: Matrix, G: Filter | None, F: Filter | None, rank: int, run: Run, *, passes: int
) -> np.ndarray:
    """F times up to ``rank`` leading right singular vectors of G X F, over its largest value.

    Products with them have a size near 1 at any scale of X, so their squares stay inside float32.
    """
    Z = run.convolve(X, G, F)
    values, right = run.svd(Z, min(rank, *Z.shape), max_passes=passes, tol=0)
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
