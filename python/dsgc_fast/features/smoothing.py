"""``Anchors``: averaging a document's vector with those of the fitted documents nearest to it.

With N the mean over the ten nearest, two steps of the lazy walk (I + N) / 2 give

    v / 4 + N (v / 4 + (v + N v) / 4)

The part in brackets is kept for each anchor, so a new document needs one search and no graph.
The same search gives its isolation: the mean cosine distance to the two nearest, before smoothing.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from ..linalg.rows import normalize_rows, sample_rows, squared_lengths, unit_rows
from .neighbours import MIN_ROWS, NEIGHBOURS, find_nearest
from .run import Run

# The neighbours of a larger collection's documents are looked for in a sample.
MAX_ANCHORS = 20_000
RECALL = 0.9
# The two nearest by their original vectors are looked for among so many.
CANDIDATES = 4
_BATCH = 100_000


@dataclass(frozen=True)
class Anchors:
    points: np.ndarray
    neighbour_terms: np.ndarray
    """For each point, the part in brackets above."""
    originals: np.ndarray | None = None
    """Their vectors before the basis, at unit length and in half precision. What is new about a
    document is often outside the fitted ones' leading axes."""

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
        found = find_nearest(points, None, NEIGHBOURS, run, recall=RECALL)
        mean = _mean_over(found, len(points))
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
            vectors[part] = self._smoothed(unsmoothed, _mean_over(found, len(self.points)), run)
        return isolation

    def _isolation(
        self, unsmoothed: np.ndarray, originals: np.ndarray | None, found: np.ndarray
    ) -> np.ndarray:
        points, found = self.points, found[:, :CANDIDATES]
        if originals is not None and self.originals is not None:
            unsmoothed, points = unit_rows(originals), self.originals
        distances = [squared_lengths(unsmoothed - points[rows]) / 2 for rows in found.T]
        return np.sort(distances, axis=0)[:2].mean(axis=0)

    def _smoothed(self, unsmoothed: np.ndarray, mean: sparse.csr_array, run: Run) -> np.ndarray:
        """Each keeps its length, since a mean is shorter where the neighbours disagree."""
        smoothed = unsmoothed / 4 + run.multiply(mean, self.neighbour_terms)
        normalize_rows(smoothed)
        return smoothed * np.linalg.norm(unsmoothed, axis=1, keepdims=True)


def _mean_over(found: np.ndarray, n_points: int) -> sparse.csr_array:
    """N, from each row's nearest points."""
    shares = np.full(found.size, 1 / NEIGHBOURS, np.float32)
    starts = np.arange(0, found.size + 1, NEIGHBOURS, dtype=found.dtype)
    return sparse.csr_array((shares, found.ravel(), starts), (len(found), n_points))
