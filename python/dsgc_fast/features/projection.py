"""``Projection``: documents as points on a few axes of Z, which clusters and embeddings share."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from ..devices import Array, namespace, to_numpy
from ..errors import InputError
from ..filters import Filter
from ..linalg.rows import unit_rows
from ..tables.documents import Documents, Graph
from ..tables.graph import link_matrix
from .basis import MAX_DOCUMENTS, Basis
from .collection import EMBEDDINGS, Collection, join_graphs
from .links import LinkEvidence
from .memory import Size, check_memory, projection_bytes
from .options import FeatureOptions
from .run import Run
from .space import FeatureSpace, fit_features
from .texts import FeaturePlan, Remarks
from .walk import STILL, Polynomial, Walk, node_filter

# The walks that node_filter="auto" chooses between. The second leaves a document as it is, unless
# it has no words of its own.
FOLLOW_LINKS = Polynomial(np.array([0, 0.25, 0.25, 0.25, 0.25], np.float32))
FILL_GAPS = Polynomial(np.array([0.99, 0.01], np.float32))
# How many columns go through G at once.
_COLUMNS = 64
# About how many products with X, G or F a fit takes, for each column of its result.
_PRODUCTS = 12


@dataclass(frozen=True)
class Joined:
    """One matrix of a collection's embeddings, if it has them, and its rows of X in each basis."""

    bases: tuple[Basis, ...]
    lengths: tuple[float, ...]

    def rows(self, collection: Collection, rows: slice | np.ndarray, run: Run) -> Array:
        """Some rows of the matrix, on the run's device."""
        X = collection.X if isinstance(rows, slice) and rows == slice(None) else collection.X[rows]
        parts = [a * b.project(X, run)[0] for a, b in zip(self.lengths, self.bases, strict=True)]
        if EMBEDDINGS in collection.sources:
            parts.insert(0, run.put(collection.sources[EMBEDDINGS].terms[rows]))
        return namespace(parts[0]).concat(parts, axis=1)

    def times(self, collection: Collection, weights: np.ndarray, run: Run) -> Array:
        """The matrix times ``weights``, on the run's device; or without all of it in memory."""
        if run.device:
            return self.rows(collection, slice(None), run) @ run.put(weights)
        product = np.empty((len(collection), weights.shape[1]), np.float32)
        for start in range(0, len(collection), MAX_DOCUMENTS):
            batch = slice(start, start + MAX_DOCUMENTS)
            product[batch] = self.rows(collection, batch, run) @ weights
        return product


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
        return cls(
            axes, walk, collection.graph, _before_walk(collection, joined, axes, run), joined
        )

    def points(self, G: Filter | None, run: Run) -> np.ndarray:
        """The fitted documents' points. ``G`` is the walk's filter."""
        assert self.fitted is not None
        return self.axes.finish(smooth_columns(G, self.fitted, run))


def start_fit(
    documents: Documents,
    options: FeatureOptions,
    run: Run,
    plan: FeaturePlan,
    width: int,
    n_clusters: int = 0,
) -> tuple[FeatureSpace, Collection, Remarks]:
    """Fit the features, if the memory allows points of about ``width`` columns."""

    def check_size(size: Size) -> None:
        remedy = "fit on a sample, and place the rest in parts"
        check_memory(projection_bytes(size, width, n_clusters), size, options.memory_limit, remedy)

    return fit_features(documents, options, run, plan, check_size=check_size)[:3]


def place_run(run: Run, collection: Collection, width: int) -> Run:
    """``run`` on the device that suits a fit whose products have about ``width`` columns."""
    return run.placed(collection.work * width * _PRODUCTS, collection.X)


def place_documents(
    space: FeatureSpace,
    projection: Projection,
    options: FeatureOptions,
    documents: Documents,
    links: Graph,
) -> tuple[np.ndarray, Collection, np.ndarray]:
    """The points of new documents, their collection, and whether each has a link."""
    links = documents.links if links is None else links
    with options.run(fitting=False) as run:
        new = space.read(documents, run, options.encoder)
        points, graph = _before_walk(new, projection.joined, projection.axes, run), new.graph
        if links is not None:
            if projection.fitted is None:
                raise InputError(
                    "links names fitted documents, but the model was saved without them; "
                    "leave links out, or save it with documents=True"
                )
            to_fitted = link_matrix(links, len(new), len(projection.fitted))
            graph = join_graphs(projection.graph, graph, to_fitted)
            points = np.vstack([projection.fitted, points])
        if links is not None or documents.adjacency is not None:
            G = node_filter(options.restore(projection.walk), graph)
            points = smooth_columns(G, points, run)
    first = len(points) - len(new)
    return projection.axes.finish(points[first:]), new, np.diff(graph.indptr[first:]) > 0


def _before_walk(collection: Collection, joined: Joined | None, axes: Axes, run: Run) -> np.ndarray:
    if joined is None:
        return run.convolve(collection.X) @ axes.weights
    points = to_numpy(joined.times(collection, axes.weights, run))
    if axes.direct is None:
        return points
    return np.hstack([points, run.convolve(collection.X) @ axes.direct])


def smooth_columns(G: Filter | None, signal: Array, run: Run) -> Array:
    """``G @ signal``; in main memory a few columns at a time, since a filter holds copies."""
    if G is None:
        return signal
    if run.device:
        return run.apply(G, signal)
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
