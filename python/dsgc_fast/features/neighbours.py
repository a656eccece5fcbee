"""Each row's nearest rows: as links, where a collection lacks them, and to smooth its vector."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from ..graphs.knn import knn_search
from ..linalg.rows import normalize_rows, sample_rows, squared_lengths, unit_rows
from ..validation.matrices import Matrix
from .basis import Basis
from .collection import Collection
from .run import Run

NEIGHBOURS = 10
# In a smaller collection, a row's neighbours would reach across whole classes.
MIN_ROWS = 20 * NEIGHBOURS
# The neighbours of a larger collection's documents are looked for in a sample.
MAX_ANCHORS = 20_000
# The recall that is enough where the neighbours are only averaged.
ROUGH_RECALL = 0.9
# The two nearest by their original vectors are looked for among so many.
CANDIDATES = 4
_BATCH = 100_000


def wants_neighbours(collection: Collection) -> bool:
    """Whether X is dense, and most rows have no link. On words, such links add nothing to F."""
    X, linked = collection.X, int(np.count_nonzero(collection.has_links))
    return isinstance(X, np.ndarray) and len(X) >= max(MIN_ROWS, 2 * linked + 1)


def nearest_links(
    basis: Basis, X: Matrix, new: Matrix | None, k: int, run: Run
) -> sparse.csr_array:
    """Links from each row of ``new``, or of X itself, to the ``k`` rows of X nearest in ``basis``.

    Empty rows take no part.
    """
    vectors, factors = basis.embed(X, run)
    sources = targets = np.flatnonzero(factors)
    queries = None
    if new is not None:
        queries, factors = basis.embed(new, run)
        sources = np.flatnonzero(factors)
        queries = queries[sources]
    shape = len(factors), len(vectors)
    if len(targets) <= k or not len(sources):
        return sparse.csr_array(shape, dtype=np.float32)
    found = find_nearest(vectors[targets], queries, k, run)
    ends = np.array([np.repeat(sources, k), targets[found.ravel()]], np.int32)
    return sparse.csr_array((np.ones(found.size, np.float32), ends), shape=shape)


def find_nearest(
    points: np.ndarray, queries: np.ndarray | None, k: int, run: Run, *, recall: float = 0.95
) -> np.ndarray:
    """The ``k`` nearest ``points`` to each query, or with none, the other points nearest each.

    The search is exact for queries, so that no batch sways another.
    """
    return knn_search(
        points,
        k,
        queries=queries,
        include_self=False,
        method="auto" if queries is None else "exact",
        recall=recall,
        n_threads=run.n_threads,
        progress=False,
    )[0]


def neighbour_graph(nearest: np.ndarray, n_points: int, weight: float = 1) -> sparse.csr_array:
    """Row i has ``weight`` for each of the points ``nearest[i]``."""
    starts = np.arange(len(nearest) + 1, dtype=nearest.dtype) * nearest.shape[1]
    weights = np.full(nearest.size, weight, np.float32)
    return sparse.csr_array((weights, nearest.flatten(), starts), (len(nearest), n_points))


@dataclass(frozen=True)
class Anchors:
    """Averages a document's vector with those of the fitted documents nearest to it.

    With N the mean over the ten nearest, two steps of the lazy walk (I + N) / 2 give

        v / 4 + N (v / 4 + (v + N v) / 4)

    The part in brackets is kept for each anchor, so a new document needs one search and no graph.
    The same search gives its isolation: the mean cosine distance to the two nearest, unsmoothed.
    """

    points: np.ndarray
    neighbour_terms: np.ndarray
    """For each point, the part in brackets above."""
    originals: np.ndarray | None = None
    """Their vectors before the basis, or the first columns of those, at unit length and in half
    precision. What is new about a document is often outside the fitted ones' leading axes."""

    @classmethod
    def fit(
        cls, vectors: np.ndarray, first: np.ndarray, run: Run, originals: np.ndarray | None = None
    ) -> tuple[Self, np.ndarray] | tuple[None, None]:
        """The anchors, if there are enough, and each row's isolation. It smooths ``vectors``.

        ``first`` has each row's first copy.
        """
        distinct = np.flatnonzero((first == np.arange(len(first))) & vectors.any(axis=1))
        if len(distinct) < MIN_ROWS:
            return None, None
        rows = sample_rows(distinct, MAX_ANCHORS, run.rng)
        points, kept = vectors[rows], None if originals is None else originals[rows]
        found = find_nearest(points, None, NEIGHBOURS, run, recall=ROUGH_RECALL)
        mean = neighbour_graph(found, len(points), 1 / NEIGHBOURS)
        neighbour_terms = points / 2 + run.multiply(mean, points) / 4
        anchors = cls(
            points, neighbour_terms, None if kept is None else unit_rows(kept).astype(np.float16)
        )
        vectors[rows] = anchors._smoothed(points, mean, run)
        isolation = anchors.smooth(vectors, run, np.setdiff1d(distinct, rows), originals)
        isolation[rows] = anchors._isolation(points, kept, found)
        copies = np.flatnonzero(first != np.arange(len(first)))
        vectors[copies] = vectors[first[copies]]
        return anchors, isolation[first]

    def smooth(
        self,
        vectors: np.ndarray,
        run: Run,
        rows: np.ndarray | None = None,
        originals: np.ndarray | None = None,
    ) -> np.ndarray:
        """Smooth, in place, the ``rows`` that are not anchors; by default all but the empty.

        Returns each one's isolation, and 1 for the others.
        """
        rows = np.flatnonzero(vectors.any(axis=1)) if rows is None else rows
        isolation = np.ones(len(vectors), np.float32)
        for start in range(0, len(rows), _BATCH):
            run.progress("Finding similar documents", start, len(rows))
            unsmoothed = vectors[part := rows[start : start + _BATCH]]
            found = find_nearest(self.points, unsmoothed, NEIGHBOURS, run)
            isolation[part] = self._isolation(
                unsmoothed, None if originals is None else originals[part], found
            )
            mean = neighbour_graph(found, len(self.points), 1 / NEIGHBOURS)
            vectors[part] = self._smoothed(unsmoothed, mean, run)
        return isolation

    def _isolation(
        self, unsmoothed: np.ndarray, originals: np.ndarray | None, found: np.ndarray
    ) -> np.ndarray:
        points, found = self.points, found[:, :CANDIDATES]
        if originals is not None and self.originals is not None:
            unsmoothed, points = unit_rows(originals[:, : self.originals.shape[1]]), self.originals
        distances = [squared_lengths(unsmoothed - points[rows]) / 2 for rows in found.T]
        return np.sort(distances, axis=0)[:2].mean(axis=0)

    def _smoothed(self, unsmoothed: np.ndarray, mean: sparse.csr_array, run: Run) -> np.ndarray:
        """Each keeps its length, since a mean is shorter where the neighbours disagree."""
        smoothed = unsmoothed / 4 + run.multiply(mean, self.neighbour_terms)
        normalize_rows(smoothed)
        return smoothed * np.linalg.norm(unsmoothed, axis=1, keepdims=True)
