"""``Anchors``: averaging a document's vector with those of the fitted documents nearest to it.

With N the mean over the ten nearest, two steps of the lazy walk (I + N) / 2 give

    v / 4 + N (v / 4 + (v + N v) / 4)

The part in brackets is kept for each anchor, so a new document needs one search and no graph.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from ..linalg.rows import normalize_rows, sample_rows
from .neighbours import MIN_ROWS, NEIGHBOURS, find_nearest
from .run import Run

# The neighbours of a larger collection's documents are looked for in a sample.
MAX_ANCHORS = 20_000
RECALL = 0.9
_BATCH = 100_000


@dataclass(frozen=True)
class Anchors:
    points: np.ndarray
    pulls: np.ndarray

    @classmethod
    def fit(cls, vectors: np.ndarray, first: np.ndarray, run: Run) -> Self | None:
        """The anchors, if there are enough, with ``vectors`` smoothed in place.

        ``first`` has each row's first copy.
        """
        distinct = np.flatnonzero((first == np.arange(len(first))) & vectors.any(axis=1))
        if len(distinct) < MIN_ROWS:
            return None
        rows = sample_rows(distinct, MAX_ANCHORS, run.rng)
        points = vectors[rows]
        mean = _mean_of_nearest(points, None, run)
        anchors = cls(points, points / 2 + run.multiply(mean, points) / 4)
        vectors[rows] = anchors._pulled(points, mean, run)
        anchors.smooth(vectors, run, np.setdiff1d(distinct, rows))
        copies = np.flatnonzero(first != np.arange(len(first)))
        vectors[copies] = vectors[first[copies]]
        return anchors

    def smooth(self, vectors: np.ndarray, run: Run, rows: np.ndarray | None = None) -> None:
        """Smooth, in place, the ``rows`` that are not anchors; by default all but the empty."""
        rows = np.flatnonzero(vectors.any(axis=1)) if rows is None else rows
        for start in range(0, len(rows), _BATCH):
            run.progress("Finding similar documents", start, len(rows))
            own = vectors[part := rows[start : start + _BATCH]]
            vectors[part] = self._pulled(own, _mean_of_nearest(self.points, own, run), run)

    def _pulled(self, own: np.ndarray, mean: sparse.csr_array, run: Run) -> np.ndarray:
        """Each keeps its length, since a mean is shorter where the neighbours disagree."""
        pulled = own / 4 + run.multiply(mean, self.pulls)
        normalize_rows(pulled)
        return pulled * np.linalg.norm(own, axis=1, keepdims=True)


def _mean_of_nearest(points: np.ndarray, queries: np.ndarray | None, run: Run) -> sparse.csr_array:
    """N, for ``queries`` or else the points."""
    found = find_nearest(points, queries, NEIGHBOURS, run, recall=RECALL)
    shares = np.full(found.size, 1 / NEIGHBOURS, np.float32)
    starts = np.arange(0, found.size + 1, NEIGHBOURS, dtype=found.dtype)
    return sparse.csr_array((shares, found.ravel(), starts), (len(found), len(points)))
