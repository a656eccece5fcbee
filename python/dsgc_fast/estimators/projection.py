"""What clustering and embedding share: placing documents along Z's leading singular vectors."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from typing import Any, ClassVar, Self, TypeVar, cast

import numpy as np
from scipy import sparse
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from ..convolution import convolve
from ..devices import memory_errors, resolve_device
from ..filters import Filter, polynomial, random_walk
from ..filters.polynomials import read_coefficients
from ..filters.steps import MAX_ORDER
from ..graphs.nodes import link_matrix, node_graph
from ..heads.links import LinkEvidence
from ..heads.solver import Solver
from ..heads.spectral import unit_rows
from ..heads.topics import Head
from ..io.archive import State, write_archive
from ..progress import Progress
from ..validation.matrices import as_csr, check_finite
from ..validation.options import check_int
from .base import Collection, GraphEstimator, build_node_filter, is_auto

# The weights of 0, 1, 2... steps of the random walk that node_filter="auto" chooses between.
# The second leaves a document as it is, unless it has no words of its own.
FOLLOW_LINKS = np.array([0, 0.25, 0.25, 0.25, 0.25], np.float32)
FILL_GAPS = np.array([0.99, 0.01], np.float32)

# About how many products with X, G or F a fit takes, for each column of its result.
_PRODUCTS = 12

Fit = TypeVar("Fit", bound=Callable[..., Any])


@dataclass(frozen=True)
class Projection:
    """The map from documents to points: ``G X weights − offset``, at length 1 if ``unit``."""

    weights: np.ndarray
    """A row for each column of X. F is already applied."""
    offset: np.ndarray
    unit: bool
    walk: Any
    """``None``, an order, the weight of each order, a function, or "function" for a lost one."""
    graph: sparse.csr_array | None
    fitted: np.ndarray | None
    """``X @ weights`` for the fitted documents. A saved file may leave it out, with the graph."""

    def finish(self, smoothed: np.ndarray) -> np.ndarray:
        """The points for rows of ``G X weights``."""
        points = smoothed - self.offset
        return unit_rows(points, out=points) if self.unit else points


def walk_filter(walk: Any, graph: sparse.csr_array) -> Filter | None:
    """G for a ``Projection.walk``, or ``None`` for the identity."""
    if not isinstance(walk, np.ndarray):
        return build_node_filter(walk, graph)
    return polynomial(random_walk(graph, order=1), walk) if graph.nnz else None


def all_or_nothing(fit: Fit) -> Fit:
    """Make a fit that fails, or is interrupted, leave the estimator as it was."""

    @wraps(fit)
    def guarded(self: Any, *arguments: Any, **options: Any) -> Any:
        before = dict(vars(self))
        try:
            return fit(self, *arguments, **options)
        except BaseException:
            self.__dict__ = before
            raise

    return cast(Fit, guarded)


class ProjectionEstimator(GraphEstimator):
    """Fits a ``Projection``, applies it to new documents, and saves it."""

    _kind: ClassVar[str]
    device: Any
    random_state: Any
    _projection: Projection
    summary_: str

    @contextmanager
    def _solver(self, collection: Collection, width: int) -> Iterator[Solver]:
        """The solver for a fit whose products have about ``width`` columns."""
        rng = self.random_state
        if not isinstance(rng, np.random.Generator):
            rng = np.random.default_rng(check_random_state(rng).randint(2**31))
        work = collection.X.size + 2 * collection.graph.nnz + getattr(collection.F, "work", 0)
        n_threads = None if self.n_threads is None else check_int("n_threads", self.n_threads)
        device = resolve_device(self.device, work=work * width * _PRODUCTS, n_threads=n_threads)
        if str(device).startswith("mps"):  # It has neither sparse products nor float64.
            device = None
        with Progress(self.progress) as bar, memory_errors(), threadpool_limits(n_threads, "blas"):
            yield Solver(rng, device, n_threads, bar)

    def _choose_walk(
        self, collection: Collection, evidence: LinkEvidence | None
    ) -> tuple[Any, str]:
        """The walk for ``node_filter``, and a sentence about it. "auto" needs ``evidence``."""
        linked = collection.graph.nnz > 0
        if not is_auto(self.node_filter):
            used = linked and self.node_filter
            return self.node_filter, f"Links are {'used as asked' if used else 'not used'}."
        if evidence is None:
            return FILL_GAPS, "There are no links."
        finding = (
            f"Linked documents predict {evidence.explained:.0%} of a document's topic and its own "
            f"content {evidence.reliability:.0%}, so"
        )
        if not evidence.reliability:
            finding = "A document's own content says too little, so"
        if evidence.helpful:
            return FOLLOW_LINKS, f"{finding} each is averaged with those up to 4 links away."
        return FILL_GAPS, f"{finding} links are used only for documents that are empty."

    def _project(
        self, collection: Collection, solver: Solver, walk: Any, G: Filter | None, head: Head
    ) -> tuple[Projection, np.ndarray]:
        """The projection through ``head``, and the fitted documents' points."""
        weights = np.ascontiguousarray(head.weights)
        fitted = solver.convolve(collection.X) @ weights
        projection = Projection(weights, head.offset, head.unit, walk, collection.graph, fitted)
        return projection, projection.finish(solver.apply(G, fitted))

    def _smooth(self, points: np.ndarray, graph: sparse.csr_array) -> np.ndarray:
        option = self._projection.walk
        if isinstance(option, str):
            option = self.node_filter
            if not callable(option):
                raise ValueError(
                    "the model was fitted with a function as node_filter, which a file cannot "
                    "hold; give it back with set_params(node_filter=...) to use links"
                )
        G = walk_filter(option, graph)
        if G is None:
            return points
        return G.apply(points, n_threads=self.n_threads).astype(np.float32, copy=False)

    def _place(self, X: Any, adjacency: Any, links: Any) -> np.ndarray:
        """The points of new documents."""
        check_is_fitted(self)
        projection = self._projection
        points = convolve(self._read_new(X), n_threads=self.n_threads) @ projection.weights
        n_new = len(points)
        if adjacency is not None or links is not None:
            graph = node_graph(adjacency, n_new)
            if links is not None:
                if projection.fitted is None:
                    raise ValueError(
                        "links names fitted documents, but the model was saved without them; "
                        "leave links out, or save it with documents=True"
                    )
                links = link_matrix(links, n_new, len(projection.fitted))
                blocks = [[graph, links], [links.T.tocsr(), projection.graph]]
                graph = sparse.block_array(blocks, format="csr")
                points = np.concatenate([points, projection.fitted])
            points = self._smooth(points, graph)[:n_new]
        return projection.finish(points)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_projection")

    def save(self, path: str | os.PathLike[str], *, documents: bool = True) -> None:
        """Write the model to a file that :func:`dsgc_fast.load` reads.

        The file holds the vocabulary and the weights. Unless ``documents=False``, it also holds
        the fitted documents' links and a short vector for each, which ``links`` needs.
        """
        write_archive(path, self._kind, self._state(documents=documents))

    def _state(self, *, documents: bool = True) -> State:
        check_is_fitted(self)
        projection = self._projection
        documents = documents and projection.fitted is not None
        options = self.get_params(deep=False)
        return {
            "options": {
                name: value
                for name, value in options.items()
                if isinstance(value, str | int | np.integer | np.bool_ | None)
                and name not in ("device", "n_threads", "progress")
            },
            "inputs": self._inputs_state(),
            "weights": projection.weights,
            "offset": projection.offset,
            "walk": "function" if callable(projection.walk) else projection.walk,
            "summary": self.summary_,
            "unit": projection.unit,
            "graph": projection.graph if documents else None,
            "fitted": projection.fitted if documents else None,
        }

    @classmethod
    def _from_state(cls, state: State) -> Self:
        model = cls(**state["options"])
        weights = saved_array(state, "weights", model._restore_inputs(state["inputs"]), None)
        walk = state["walk"]
        if isinstance(walk, np.ndarray):
            read_coefficients(saved_array(state, "walk", None), "walk")
        elif walk not in ("function", None):
            check_int("walk", walk, minimum=0, maximum=MAX_ORDER)
        offset = saved_array(state, "offset", weights.shape[1])
        graph = fitted = None
        if state["fitted"] is not None:
            fitted = saved_array(state, "fitted", None, weights.shape[1])
            graph = node_graph(as_csr(state["graph"], "graph"), len(fitted))
        model._projection = Projection(weights, offset, bool(state["unit"]), walk, graph, fitted)
        model.summary_ = str(state["summary"])
        return model


def saved_array(state: State, name: str, *shape: int | None, dtype: str = "f4") -> np.ndarray:
    """A finite array of a saved file. ``None`` in ``shape`` stands for any length."""
    array = state[name]
    sizes = zip(array.shape, shape, strict=True)
    if (
        array.dtype != dtype
        or not array.size
        or any(size not in (found, None) for found, size in sizes)
    ):
        raise ValueError(f"{name} has the wrong shape or type")
    check_finite(array, name)
    return np.ascontiguousarray(array)


def check_flag(name: str, value: object) -> bool:
    """Return ``value`` if it is a Boolean."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False; got {value!r}")
    return bool(value)
