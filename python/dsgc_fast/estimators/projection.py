"""What clustering and embedding share: placing documents along Z's leading singular vectors."""

import os
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from ..convolution import convolve
from ..devices import memory_errors, resolve_device
from ..filters import Filter
from ..graphs.nodes import link_matrix, node_graph
from ..heads.spectral import unit_rows
from ..io.archive import State, write_archive
from ..progress import Progress
from ..svd import OVERSAMPLING, SVD, truncated_svd
from ..validation.matrices import as_csr, check_finite
from ..validation.options import check_int
from .base import Collection, GraphEstimator, Matrix, build_node_filter, check_node_filter

# Products with Z or its transpose in a usual run of the SVD.
_PRODUCTS = 12


@dataclass(frozen=True)
class Projection:
    """The map from documents to points, ``G X weights``, with rows of length 1 if ``unit``."""

    weights: np.ndarray
    """A row for each column of X. F is already applied."""
    node_filter: Any
    unit: bool
    graph: sparse.csr_array | None
    fitted: np.ndarray | None
    """``X @ weights`` for the fitted documents. A saved file may leave it out, with the graph."""


class ProjectionEstimator(GraphEstimator):
    """Fits a ``Projection``, applies it to new documents, and saves it."""

    _kind: ClassVar[str]
    device: Any
    random_state: Any

    def _generator(self) -> np.random.Generator:
        if isinstance(self.random_state, np.random.Generator):
            return self.random_state
        return np.random.default_rng(check_random_state(self.random_state).randint(2**31))

    def _svd(self, Z: Any, k: int, rng: np.random.Generator, **options: Any) -> SVD:
        work = Z.work * (k + OVERSAMPLING) * _PRODUCTS
        device = resolve_device(self.device, work=work, n_threads=self.n_threads)
        if str(device).startswith("mps"):  # It has neither sparse products nor float64.
            device = None
        with Progress(self.progress) as bar, memory_errors():
            return truncated_svd(
                Z.to(device), k, random_state=rng, device=device, progress=bar, **options
            )

    def _convolve(self, X: Matrix, G: Filter | None = None, F: Filter | None = None) -> Any:
        return convolve(X, node_filter=G, attribute_filter=F, n_threads=self.n_threads)

    def _project(
        self, collection: Collection, directions: np.ndarray, node_filter: Any, *, unit: bool
    ) -> np.ndarray:
        """Keep the projection on ``directions``, and return the fitted documents' points."""
        X, F = collection.X, collection.F
        weights = directions if F is None else F.apply(directions, n_threads=self.n_threads)
        weights = weights.astype(np.float32, copy=False)
        fitted = self._convolve(X) @ weights
        self._projection = Projection(weights, node_filter, unit, collection.graph, fitted)
        points = self._smooth(fitted, collection.graph)
        return unit_rows(points) if unit else points

    def _smooth(self, points: np.ndarray, graph: sparse.csr_array) -> np.ndarray:
        option = self._projection.node_filter
        if isinstance(option, str):
            option = self.node_filter
            if not callable(option):
                raise ValueError(
                    "the model was fitted with a function as node_filter, which a file cannot "
                    "hold; give it back with set_params(node_filter=...) to use links"
                )
        G = build_node_filter(option, graph)
        if G is None:
            return points.copy()
        return G.apply(points, n_threads=self.n_threads).astype(np.float32, copy=False)

    def _place(self, X: Any, adjacency: Any, links: Any) -> np.ndarray:
        """The points of new documents."""
        check_is_fitted(self, "_projection")
        projection = self._projection
        points = self._convolve(self._read_new(X)) @ projection.weights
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
            points = self._smooth(points, graph)[:n_new].copy()
        return unit_rows(points) if projection.unit else points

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
            "walk": "function" if callable(projection.node_filter) else projection.node_filter,
            "unit": projection.unit,
            "graph": projection.graph if documents else None,
            "fitted": projection.fitted if documents else None,
        }

    @classmethod
    def _from_state(cls, state: State) -> Self:
        model = cls(**state["options"])
        weights = saved_array(state, "weights", model._restore_inputs(state["inputs"]), None)
        walk = state["walk"]
        if walk not in ("function", None):
            check_node_filter(check_int("walk", walk, minimum=0))
        graph = fitted = None
        if state["fitted"] is not None:
            fitted = saved_array(state, "fitted", None, weights.shape[1])
            graph = node_graph(as_csr(state["graph"], "graph"), len(fitted))
        model._projection = Projection(weights, walk, bool(state["unit"]), graph, fitted)
        return model


def saved_array(state: State, name: str, *shape: int | None) -> np.ndarray:
    """A finite float32 array of a saved file. ``None`` in ``shape`` stands for any length."""
    array = state[name]
    sizes = zip(array.shape, shape, strict=True)
    if array.dtype != np.float32 or any(size not in (found, None) for found, size in sizes):
        raise ValueError(f"{name} has the wrong shape or type")
    check_finite(array, name)
    return np.ascontiguousarray(array)


def check_flag(name: str, value: object) -> bool:
    """Return ``value`` if it is a Boolean."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False; got {value!r}")
    return bool(value)
