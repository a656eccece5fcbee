"""``Tree``: the levels of clusters, and the rule that takes any document to a leaf of them."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ..features.basis import MAX_DOCUMENTS
from ..linalg.kmeans import groups_of, margins, nearest_centre
from ..linalg.rows import squared_lengths, unit_rows
from .apart import TightGroups
from .refinement import Head


class Placed(NamedTuple):
    leaves: np.ndarray
    margins: np.ndarray
    distances: np.ndarray
    """From the centre of the leaf; infinite with nothing to go by."""
    strengths: np.ndarray
    """The lengths of the points. What a text shares with no topic adds nothing to its length."""


class Results(NamedTuple):
    """What a clustering says of each document."""

    leaves: np.ndarray
    levels: np.ndarray
    """Levels × documents: the clusters, from the coarsest level to the finest."""
    labels: np.ndarray
    """The clusters of the main level."""
    margins: np.ndarray
    outliers: np.ndarray
    uninformed: np.ndarray
    """Whether it has no link and nothing that the axes measure."""


@dataclass(frozen=True)
class Tree:
    """The head picks a document's topic, and the nearest of that topic's ``centres`` its leaf.

    The tight groups and then the stock answers are further leaves, which take precedence.
    """

    head: Head
    centres: np.ndarray
    hosts: np.ndarray
    """The topic of each centre, among the head's."""
    tight: TightGroups
    stock: np.ndarray
    """Sorted fingerprints."""
    paths: np.ndarray
    """Levels × leaves: each leaf's cluster, from the coarsest level to the finest."""
    main: int = 0
    """The level that the labels are from."""
    fence: float | None = None
    """A document that is further than this from its leaf's centre is an outlier."""
    floor: float | None = None
    """So is one whose strength is below this."""

    @classmethod
    def flat(
        cls, head: Head, tight: TightGroups | None = None, stock: np.ndarray | None = None
    ) -> Self:
        """One level, with a leaf for each of the head's clusters and each group set apart."""
        k, centres = len(head.centres), head.centres
        if head.axes is not None:
            centres = np.zeros((k, len(head.axes)), np.float32)
        tight = tight or TightGroups.none(centres.shape[1])
        stock = np.zeros(0, np.uint64) if stock is None else stock
        paths = np.arange(k + len(tight.limits) + len(stock))[None]
        return cls(head, centres, np.arange(k), tight, stock, paths)

    @property
    def n_clusters(self) -> int:
        """In the main level."""
        return int(self.paths[self.main].max()) + 1

    @property
    def first_stock(self) -> int:
        return len(self.centres) + len(self.tight.limits)

    def wide(self, points: np.ndarray) -> np.ndarray:
        """The points as the leaves see them."""
        axes = self.head.axes
        return points if axes is None else unit_rows(points[:, : len(axes)])

    def place(self, points: np.ndarray, fingerprints: np.ndarray) -> Placed:
        starts = range(0, max(len(points), 1), MAX_DOCUMENTS)
        batches = (slice(start, start + MAX_DOCUMENTS) for start in starts)
        placed = [self._place(points[batch], fingerprints[batch]) for batch in batches]
        return Placed(*map(np.concatenate, zip(*placed, strict=True)))

    def outliers(self, placed: Placed) -> np.ndarray:
        """Far, weak or empty documents, and the stock answers that had to join a topic."""
        topics = self.paths[self.main]
        lodged = np.isin(topics, topics[: self.first_stock])
        lodged[: self.first_stock] = False
        fence = np.finfo(np.float64).max if self.fence is None else self.fence
        weak = placed.strengths < (-np.inf if self.floor is None else self.floor)
        return (placed.distances > fence) | weak | lodged[placed.leaves]

    def results(
        self, leaves: np.ndarray, margins: np.ndarray, outliers: np.ndarray, uninformed: np.ndarray
    ) -> Results:
        levels = self.paths[:, leaves]
        return Results(leaves, levels, levels[self.main], margins, outliers, uninformed)

    def among_topics(self, points: np.ndarray) -> Placed:
        """The places that the points would have if no group were set apart."""
        view, wide = self.head.view(points), self.wide(points)
        topics, gaps = nearest_centre(view, self.head.centres), margins(view, self.head.centres)
        empty = ~view.any(axis=1) & (self.head.axes is not None)
        topics[empty], gaps[empty] = 0, 0
        leaves = np.zeros(len(points), np.int64)
        for topic, rows in groups_of(topics):
            children = np.flatnonzero(self.hosts == topic)
            leaves[rows] = children[nearest_centre(wide[rows], self.centres[children])]
        distances = np.sqrt(squared_lengths(wide - self.centres[leaves]))
        distances[empty] = np.inf
        strengths = np.sqrt(squared_lengths(points[:, : wide.shape[1]]))
        return Placed(leaves, gaps, distances, strengths)

    def _place(self, points: np.ndarray, fingerprints: np.ndarray) -> Placed:
        leaves, gaps, distances, strengths = self.among_topics(points)
        wide = self.wide(points)
        rows, groups = self.tight.assign(wide)
        leaves[rows] = len(self.centres) + groups
        to_group = np.sqrt(squared_lengths(wide[rows] - self.tight.centres[groups]))
        clusters = self.paths[self.main]
        apart = ~np.isin(clusters[leaves[rows]], clusters[: len(self.centres)])
        gaps[rows[apart]] = (1 - to_group / np.maximum(distances[rows], 1e-9)).clip(0)[apart]
        distances[rows], strengths[rows] = 0, np.inf

        rows = np.flatnonzero(np.isin(fingerprints, self.stock))
        leaves[rows] = self.first_stock + np.searchsorted(self.stock, fingerprints[rows])
        apart = ~np.isin(clusters[leaves[rows]], clusters[: self.first_stock])
        gaps[rows[apart]], distances[rows], strengths[rows] = 1, 0, np.inf
        return Placed(leaves, gaps, distances, strengths)
