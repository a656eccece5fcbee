"""``Projection``: documents as points on a few axes of Z, which clusters and embeddings share."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from ..filters import Filter
from ..linalg.rows import unit_rows
from .basis import Basis
from .collection import Collection, join_graphs
from .joined import joined
from .links import LinkEvidence
from .run import Run
from .walk import STILL, Polynomial, Walk, node_filter

# The walks that node_filter="auto" chooses between. The second leaves a document as it is, unless
# it has no words of its own.
FOLLOW_LINKS = Polynomial(np.array([0, 0.25, 0.25, 0.25, 0.25], np.float32))
FILL_GAPS = Polynomial(np.array([0.99, 0.01], np.float32))


@dataclass(frozen=True)
class Axes:
    """Documents become the points ``G X weights − offset``, at length 1 if ``unit``."""

    weights: np.ndarray
    """A row for each column of X. F is already applied."""
    offset: np.ndarray
    unit: bool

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
    """``X @ weights`` for the fitted documents. A saved file may leave it out, with the graph."""
    words: Basis | None = None
    """With embeddings, X is :func:`joined` from them and from the words in this basis."""

    @classmethod
    def fit(
        cls,
        collection: Collection,
        words: Basis | None,
        axes: Axes,
        walk: Walk,
        G: Filter | None,
        run: Run,
    ) -> tuple[Self, np.ndarray]:
        """The projection, and the fitted documents' points.

        ``collection`` is already joined with ``words``, and ``G`` is the walk's filter.
        """
        fitted = run.convolve(collection.X) @ axes.weights
        return cls(axes, walk, collection.graph, fitted, words), axes.finish(run.apply(G, fitted))

    def place(
        self, new: Collection, links: sparse.csr_array | None, run: Run, *, alone: bool
    ) -> np.ndarray:
        """The points of new documents, with ``links`` to the fitted ones, or ``alone``."""
        new = joined(new, self.words, run)
        points, graph = run.convolve(new.X) @ self.axes.weights, new.graph
        if links is not None and self.graph is not None and self.fitted is not None:
            graph, points = join_graphs(self.graph, graph, links), np.vstack([self.fitted, points])
        if not alone:
            points = run.apply(node_filter(self.walk, graph), points)
        return self.axes.finish(points[len(points) - len(new) :])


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
