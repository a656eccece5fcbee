"""What tells a caller's documents apart: their ids, and their pandas index."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from ..errors import InputError
from ..graphs.named_edges import by_rows
from ..validation.documents import WithVectors
from ..validation.frames import Frame, Index, make_frame, read_index
from ..validation.graph_data import edges_of, is_data
from ..validation.ids import Id, Ids
from ..validation.order import check_same_order
from .inputs import Data, Graph


class Identities(NamedTuple):
    ids: tuple[Id, ...] | None
    pandas_index: Index

    @classmethod
    def read(cls, X: Data, ids: Iterable[Id] | None, adjacency: Graph) -> tuple[Self, Graph]:
        """Also returns ``adjacency``, with row numbers in place of any ids."""
        check_same_order(X, ids=ids)
        index = read_index(X.texts if isinstance(X, WithVectors) else X)
        if ids is None:
            return cls(None, index), edges_of(X, adjacency)
        known = Ids(ids)
        rows = adjacency if is_data(adjacency) else by_rows(adjacency, known)
        return cls(tuple(known.values), index), edges_of(X, rows)

    def check_count(self, n_rows: int) -> None:
        if self.ids is not None and len(self.ids) != n_rows:
            raise InputError(
                f"ids has {len(self.ids):,} values, but X has {n_rows:,} rows; give one for each"
            )

    def frame(self, columns: dict[str, np.ndarray], backend: str) -> Frame:
        """``columns``, after the ids."""
        self.check_count(len(next(iter(columns.values()))))
        first = {} if self.ids is None else {"id": _objects(self.ids)}
        return make_frame(first | columns, self.pandas_index, backend)


def _objects(values: Sequence[object]) -> np.ndarray:
    return np.fromiter(values, object, len(values))
