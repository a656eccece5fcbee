"""The views of a large collection, in 8-bit integers. They take a third of the memory of floats."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat
from typing import Self

import numpy as np

from .._native import packed as native
from ..job import Job
from ..text.streamed import Streamed
from ..validation.matrices import csr_parts
from .basis import Basis
from .collection import Collection
from .run import Run
from .views import Views
from .walk import Powers, Walk

_CACHE_LINE = 64
# The widest signal that goes along the links in one piece, which leaves room for its scale.
MAX_SPREAD = native.MAX_WIDTH - np.float32().itemsize


@dataclass(frozen=True)
class Packed:
    """A dense matrix. Each value is within 0.4% of the largest in its row."""

    rows: np.ndarray
    """Bytes: a row's integers, padding, and its scale."""
    width: int

    @classmethod
    def empty(cls, n_rows: int, width: int) -> Self:
        size = n_rows * (stride := native.stride(width))
        buffer = np.empty(size + _CACHE_LINE, np.uint8)
        start = -buffer.ctypes.data % _CACHE_LINE
        return cls(buffer[start : start + size].reshape(n_rows, stride), width)

    @classmethod
    def from_vectors(cls, vectors: np.ndarray, job: Job) -> Self:
        packed = cls.empty(*vectors.shape)
        packed.fill(slice(None), vectors, job)
        return packed

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), self.width

    @property
    def size(self) -> int:
        return len(self.rows) * self.width

    @property
    def scales(self) -> np.ndarray:
        return self.rows.view(np.float32)[:, -1]

    def __getitem__(self, rows: np.ndarray | slice) -> np.ndarray:
        """Some rows, in float32."""
        some = replace(self, rows=self.rows[rows])
        return some.rows.view(np.int8)[:, : self.width] * some.scales[:, None]

    def fill(self, span: slice, vectors: np.ndarray, job: Job) -> None:
        native.pack(np.ascontiguousarray(vectors, np.float32), self.width, self.rows[span], job)


class PackedViews(Views):
    """For a collection whose X is ``Streamed``, and a walk of ``Powers``."""

    precision = 0.5 / 127

    @cached_property
    def unsmoothed(self) -> list[Packed]:  # type: ignore[override]
        X, n = self.collection.X, len(self.collection)
        assert isinstance(X, Streamed)
        unsmoothed = [Packed.empty(n, basis.rank) for basis in self.bases]
        for span, rows in X.batches():
            self.run.progress("Placing documents", span.start, n)
            for basis, packed in zip(self.bases, unsmoothed, strict=True):
                terms = self.collection.sources[basis.source].terms
                vectors = basis.embed(rows, self.run)[0] if terms is X else terms[span]
                packed.fill(span, vectors, self._job)
        return unsmoothed

    def _depths(self, basis: Basis, vectors: Packed) -> list[Packed]:  # type: ignore[override]
        depths = list(self._walk(vectors))
        for view in depths:
            if view is not vectors:
                lengths = np.sqrt(self.squared_lengths(view))
                np.divide(view.scales, lengths, out=view.scales, where=lengths > 0)
        return depths

    def smooth(self, signal: np.ndarray) -> Iterator[np.ndarray]:
        if not any(self.moves) or signal.shape[1] > native.MAX_WIDTH:
            yield from super().smooth(signal)
            return
        yield from (view[:] for view in self._walk(Packed.from_vectors(signal, self._job)))

    def spread(
        self, rows: np.ndarray, values: np.ndarray, at: np.ndarray | slice
    ) -> Iterator[np.ndarray]:
        if (width := values.shape[1]) > MAX_SPREAD:
            parts = np.array_split(values, -(-width // MAX_SPREAD), axis=1)
            each = [list(self.spread(rows, part, at)) for part in parts]
            yield from map(np.hstack, zip(*each, strict=True))
            return
        signal = Packed.empty(len(self.collection), width)
        signal.rows[:] = 0
        signal.rows[rows] = Packed.from_vectors(values, self._job).rows
        # A step matters only near enough to the signal, and near enough to where it is read.
        n_steps = sum(order * moves for order, moves in self._orders)
        masks = self._within(rows, n_steps + 1)[1:]
        if not isinstance(at, slice):
            masks = list(map(_both, masks, self._within(at, n_steps)[::-1]))
        depths = self._walk(signal, masks)
        del signal
        yield from map(lambda view: view[at], depths)  # noqa: C417

    def add_product(  # type: ignore[override]
        self, out: np.ndarray, view: Packed, weights: np.ndarray, span: slice = slice(None)
    ) -> None:
        weights = np.ascontiguousarray(weights, np.float32)
        native.add_product(view.rows[span], view.width, weights, out, self._job)

    def squared_lengths(  # type: ignore[override]
        self, view: Packed, span: slice = slice(None)
    ) -> np.ndarray:
        return native.squared_lengths(view.rows[span], view.width, self._job)

    def _within(self, rows: np.ndarray, count: int) -> list[np.ndarray | None]:
        """Masks of the documents within 0, 1, 2, … links of ``rows``; ``None`` once many."""
        graph, masks = self.collection.graph, list[np.ndarray | None]()
        reached = np.zeros(len(self.collection), bool)
        reached[rows] = True
        degrees = np.diff(graph.indptr)
        while len(masks) < count:
            masks.append(reached)
            if degrees[reached].sum() > len(reached):
                break
            reached = reached.copy()
            reached[graph[np.flatnonzero(reached)].indices] = True
        return masks + [None] * (count - len(masks))

    @property
    def _orders(self) -> Iterator[tuple[int, bool]]:
        assert isinstance(self.walk, Powers)
        return zip(self.walk.orders, self.moves, strict=True)

    def _walk(self, signal: Packed, masks: Sequence[np.ndarray | None] = ()) -> Iterator[Packed]:
        """``signal`` at each depth. ``masks`` has the rows that each step needs to average."""
        graph = csr_parts(self.collection.graph, "graph")
        wanted = iter(masks or repeat(None))
        for order, moves in self._orders:
            spare = None
            for step in range(order * moves):
                out = spare or Packed.empty(*signal.shape)
                native.step(graph, signal.rows, signal.width, next(wanted), out.rows, self._job)
                if step:  # The first step's input is the depth before, which is still in use.
                    spare = signal
                signal = out
            spare = None
            yield signal

    @cached_property
    def _job(self) -> Job:
        return self.run.quiet_job()


def _both(first: np.ndarray | None, second: np.ndarray | None) -> np.ndarray | None:
    """The rows that are in two masks, where ``None`` has every row."""
    if first is None:
        return second
    return first if second is None else first & second


def views_of(collection: Collection, bases: Sequence[Basis], walk: Walk, run: Run) -> Views:
    """The views, packed if the collection is large. A card would not make those any sooner."""
    packs = isinstance(collection.X, Streamed) and isinstance(walk, Powers)
    packs &= all(basis.angular and basis.rank <= native.MAX_WIDTH for basis in bases)
    packs &= collection.graph.indices.dtype == np.int32
    if packs:
        return PackedViews(collection, bases, walk, replace(run, device=None))
    return Views(collection, bases, walk, run)
