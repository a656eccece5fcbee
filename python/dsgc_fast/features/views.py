"""``Views``: a collection's documents in each basis, averaged over links to each depth."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from array_api_compat import device as device_of
from array_api_compat import is_torch_array

from ..devices import Array, fetch_rows, namespace, to_numpy
from ..linalg.rows import unit_rows
from .basis import Basis
from .collection import X_SOURCE, Collection
from .run import Run
from .walk import STILL, Powers, Steps, Walk


@dataclass(frozen=True)
class OnDevice:
    """A view that stays on the run's device. Its rows are read as NumPy arrays."""

    tensor: Array

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.tensor.shape)

    @property
    def size(self) -> int:
        return self.tensor.numel()

    def __getitem__(self, rows: np.ndarray | slice) -> np.ndarray:
        return fetch_rows(self.tensor, rows)


def _view(array: Array) -> Array:
    return OnDevice(array) if is_torch_array(array) else array


def _array(view: Array) -> Array:
    return view.tensor if isinstance(view, OnDevice) else view


@dataclass(frozen=True)
class Views:
    """The view of basis b at depth d is ``rescale(G_d · b.embed(X))``. Each is made on first use.

    The views are numbered by basis, and within a basis by depth. A view may be ``OnDevice`` or
    ``Packed``, so read its rows, or use the methods here.
    """

    collection: Collection
    bases: Sequence[Basis]
    walk: Walk
    run: Run
    precision: ClassVar[float] = 0.0
    """The share of a row's largest value that is lost to rounding."""

    @cached_property
    def steps(self) -> Steps:
        return self.walk.steps(self.collection.graph)

    @cached_property
    def linked(self) -> np.ndarray:
        """Whether each document has a link that the walk follows."""
        return self.collection.has_links & any(self.moves)

    @cached_property
    def moves(self) -> list[bool]:
        """Whether each depth differs from the one before."""
        if isinstance(self.walk, Powers):
            return [bool(order and self.collection.graph.nnz) for order in self.walk.orders]
        return [step is not None for step in self.steps]

    @cached_property
    def unsmoothed(self) -> list[np.ndarray]:
        """For each basis, the documents' vectors before any step."""
        return [_view(self._vectors(basis)) for basis in self.bases]

    def _vectors(self, basis: Basis) -> Array:
        if basis.source == X_SOURCE:
            return basis.project(self.collection.X, self.run)[0]
        return self.run.put(basis.vectors(self.collection, self.run)[0])

    @cached_property
    def all(self) -> list[np.ndarray]:
        views: list[np.ndarray] = []
        # The last basis is the widest and needs the most memory, so it goes while least is held.
        for done, (basis, vectors) in enumerate(
            zip(self.bases[::-1], self.unsmoothed[::-1], strict=True)
        ):
            self.run.progress("Averaging over links", done, len(self.bases))
            views = self._depths(basis, vectors) + views
        return views

    def _depths(self, basis: Basis, vectors: np.ndarray) -> list[np.ndarray]:
        # Each depth comes from the one before it, so none is rescaled until all are made.
        depths = list(self._each_depth(_array(vectors)))
        for view in depths:
            if view is not _array(vectors):
                basis.rescale(view)
        return list(map(_view, depths))

    def _each_depth(self, signal: Array) -> Iterator[Array]:
        """From its first step on, the signal stays on the device."""
        for step in self.steps:
            signal = self.run.apply(step, signal if step is None else self.run.put(signal))
            yield signal

    def smooth(self, signal: np.ndarray) -> Iterator[np.ndarray]:
        """``signal`` at each depth. It is the same array wherever a step is the identity."""
        return map(to_numpy, self._each_depth(signal))

    def spread(
        self, rows: np.ndarray, values: np.ndarray, at: np.ndarray | slice
    ) -> Iterator[np.ndarray]:
        """At each depth, the rows ``at`` of a signal that has ``values`` in ``rows``, and zeros."""
        moved = self.run.put(values.astype(np.float32, copy=False))
        shape = len(self.collection), values.shape[1]
        signal = namespace(moved).zeros(shape, dtype=moved.dtype, device=device_of(moved))
        signal[self.run.put(rows)] = moved
        return (fetch_rows(smoothed, at) for smoothed in self._each_depth(signal))

    def noticeable(self, parts: np.ndarray) -> np.ndarray:
        """The views whose ``parts`` in a sum are not lost in the rounding of the largest."""
        return np.flatnonzero(~(parts < self.precision * parts.max()))

    def add_product(
        self, out: np.ndarray, view: np.ndarray, weights: np.ndarray, span: slice = slice(None)
    ) -> None:
        """Add ``view[span] @ weights`` to ``out``, for one of ``unsmoothed`` or ``all``."""
        out += to_numpy(_array(view)[span] @ self.run.put(weights.astype(np.float32, copy=False)))

    def squared_lengths(self, view: np.ndarray, span: slice = slice(None)) -> np.ndarray:
        rows = _array(view)[span]
        return to_numpy(namespace(rows).einsum("ij,ij->i", rows, rows))

    def reach(self, row: int) -> np.ndarray:
        """The share that each document has in ``row``: depths × documents."""
        shares = np.zeros((len(self.steps), len(self.collection)), np.float32)
        shares[:, row] = 1
        for depth in range(len(self.steps)):
            for step in reversed(self.steps[: depth + 1]):
                shares[depth] = shares[depth] if step is None else step.T @ shares[depth]
        return shares

    def gather(
        self, rows: np.ndarray, scales: np.ndarray | None = None, *, unlinked: bool = False
    ) -> np.ndarray:
        """The scaled views of ``rows`` side by side; as if they had no links if ``unlinked``."""
        views = (
            [vectors for vectors in self.unsmoothed for _ in self.moves] if unlinked else self.all
        )
        if scales is None:
            return np.hstack([view[rows] for view in views])
        scaled = zip(views, scales.astype(np.float32), strict=True)
        return np.hstack([view[rows] * scale for view, scale in scaled])

    def side_by_side(self, span: slice) -> Array:
        """The views of a ``span`` of rows, left on the run's device."""
        parts = [_array(view)[span] for view in self.all]
        return namespace(parts[0]).concat(parts, axis=1)

    def has_content(self, rows: np.ndarray) -> np.ndarray:
        """Whether each of ``rows`` has a vector, or a link."""
        return (
            np.any([vectors[rows].any(axis=1) for vectors in self.unsmoothed], axis=0)
            | self.linked[rows]
        )

    def by_column(self, values: np.ndarray) -> np.ndarray:
        """A value for each view, repeated for each of its columns in :meth:`gather`."""
        widths = np.repeat([basis.rank for basis in self.bases], len(self.moves))
        return np.repeat(values, widths).astype(np.float32)

    def cosines(self, row: int, others: Collection, rows: np.ndarray) -> np.ndarray:
        """How like ``row`` the ``rows`` of ``others`` are, without links: the mean over bases."""
        cosines = np.zeros(len(rows))
        for basis in self.bases:
            vectors = basis.vectors(self.collection, self.run, np.array([row]))[0]
            cosines += unit_rows(basis.vectors(others, self.run, rows)[0]) @ unit_rows(vectors)[0]
        return cosines / len(self.bases)

    def without_links(self, rows: np.ndarray) -> "Views":
        """The views that ``rows`` would have without their links."""
        walk = STILL if self.walk.n_depths == 1 else self.walk
        return Views(self.collection.take(rows), self.bases, walk, self.run)
