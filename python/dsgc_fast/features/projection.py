"""``Projection``: documents as points on a few axes of Z, which clusters and embeddings share."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from ..filters import Filter
from ..linalg.rows import unit_rows
from .collection import Collection, join_graphs
from .joined import Joined
from .links import LinkEvidence
from .run import Run
from .walk import STILL, Polynomial, Walk, node_filter

# The walks that node_filter="auto" chooses between. The second leaves a document as it is, unless
# it has no words of its own.
FOLLOW_LINKS = Polynomial(np.array([0, 0.25, 0.25, 0.25, 0.25], np.float32))
FILL_GAPS = Polynomial(np.array([0.99, 0.01], np.float32))
_COLUMNS = 64


@dataclass(frozen=True)
class Axes:
    """Documents become the points ``G X weights − offset``, at length 1 if ``unit``."""

    weights: np.ndarray
    """A row for each column of X, or of a joined matrix. F is already applied."""
    offset: np.ndarray
    unit: bool
    direct: np.ndarray | None = None
    """Where ``weights`` read a joined matrix, these read X itself, and give further columns."""

    @classmethod
    def through_origin(cls, weights: np.ndarray, *, unit: bool) -> Self:
        return cls(np.ascontiguousarray(weights), np.zeros(weights.shape[1], np.float32), unit)

    def finish(self, smoothed: np.ndarray) -> np.ndarray:
        """The points for rows of ``G X weights``."""
        points = smoothed - self.offset
        return unit_rows(points, out=points) if self.unit else points


@dataclass(frozen=True)
class Projection:
    axes: Axes
    walk: Walk
    graph: sparse.csr_array | None
    fitted: np.ndarray | None
    """The fitted documents before G. A saved file may leave them out, with the graph."""
    joined: Joined | None = None
    """What the axes read, if not X itself."""

    @classmethod
    def fit(
        cls, collection: Collection, joined: Joined | None, axes: Axes, walk: Walk, run: Run
    ) -> Self:
        return cls(axes, walk, collection.graph, _own(collection, joined, axes, run), joined)

    def points(self, G: Filter | None, run: Run) -> np.ndarray:
        """The fitted documents' points. ``G`` is the walk's filter."""
        assert self.fitted is not None
        return self.axes.finish(smooth_columns(G, self.fitted, run))

    def place(
        self, new: Collection, links: sparse.csr_array | None, run: Run, *, alone: bool
    ) -> np.ndarray:
        """The points of new documents, with ``links`` to the fitted ones, or ``alone``."""
        points, graph = _own(new, self.joined, self.axes, run), new.graph
        if links is not None and self.graph is not None and self.fitted is not None:
            graph, points = join_graphs(self.graph, graph, links), np.vstack([self.fitted, points])
        if not alone:
            points = smooth_columns(node_filter(self.walk, graph), points, run)
        return self.axes.finish(points[len(points) - len(new) :])


def _own(collection: Collection, joined: Joined | None, axes: Axes, run: Run) -> np.ndarray:
    if joined is None:
        return run.convolve(collection.X) @ axes.weights
    points = joined.times(collection, axes.weights, run)
    if axes.direct is None:
        return points
    return np.hstack([points, run.convolve(collection.X) @ axes.direct])


def smooth_columns(G: Filter | None, signal: np.ndarray, run: Run) -> np.ndarray:
    """``G @ signal``, a few columns at a time, since a filter holds several copies of them."""
    if G is None:
        return signal
    smoothed = np.empty_like(signal)
    for start in range(0, signal.shape[1], _COLUMNS):
        part = slice(start, start + _COLUMNS)
        smoothed[:, part] = run.apply(G, np.ascontiguousarray(signal[:, part]))
    return smoothed


def choose_walk(
    asked: Walk | None, collection: Collection, evidence: LinkEvidence | None
) -> tuple[Walk, str]:
    """The walk that was ``asked`` for, or else that the ``evidence`` favours, and a sentence."""
    if asked is not None:
        used = collection.graph.nnz and asked != STILL
        return asked, f"Links are {'used as asked' if used else 'not used'}."
    if evidence is None:
        return FILL_GAPS, "There are no links."
    if evidence.helpful:
        return FOLLOW_LINKS, f"{evidence}, so each is averaged with those up to 4 links away."
    return FILL_GAPS, f"{evidence}, so links are used only for documents that are empty."


def follows_links(walk: Walk) -> bool:
    """Whether ``walk`` moves a document that has words of its own."""
    if isinstance(walk, Polynomial):
        return not np.array_equal(walk.coefficients, FILL_GAPS.coefficients)
    return walk != STILL
