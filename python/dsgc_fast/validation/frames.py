"""Data frames of pandas, Polars or Arrow. Narwhals is loaded only once there is a frame."""

from collections.abc import Hashable, Sequence
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from ..errors import InputError
from .extras import require
from .options import check_choice

Frame: TypeAlias = Any
"""A data frame of any of the three."""
Index: TypeAlias = Sequence[tuple[Hashable, np.ndarray]]
"""The name and the values of each level of a pandas index, in a form that needs no pandas."""


def frame_columns(value: Any) -> dict[Any, Any] | None:
    """Each column by its name, or ``None`` if ``value`` is not a data frame in memory."""
    if not hasattr(value, "columns"):
        return None
    import narwhals.stable.v2 as nw

    frame = nw.from_native(value, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        return None
    return {column.name: column.to_native() for column in frame.iter_columns()}


def first_column(matrix: Any) -> Any:
    """Of a data frame, a ``Dataset`` or an array."""
    if is_dataset(matrix):
        return np.fromiter(matrix.with_format(None)[matrix.column_names[0]], object)
    columns = frame_columns(matrix)
    return np.asarray(matrix)[:, 0] if columns is None else next(iter(columns.values()))


def read_index(X: Any) -> Index:
    """The index of a pandas series or frame, unless it is the row numbers."""
    if not is_pandas(X):
        return []
    if X.index.names == [None] and X.index.equals(require("pandas").RangeIndex(len(X))):
        return []
    levels = map(X.index.get_level_values, range(X.index.nlevels))
    return [(level.name, level.to_numpy(copy=True)) for level in levels]


def stack_vectors(value: Any, name: str) -> Any:
    """A column with a list of numbers in each row, or a frame of one, as a matrix.

    Anything else is unchanged.
    """
    if sparse.issparse(value) or (isinstance(value, np.ndarray) and value.dtype != object):
        return value
    column = first_column(value) if getattr(value, "shape", ())[1:] == (1,) else value
    is_column = len(getattr(column, "shape", ())) == 1 or hasattr(column, "to_pylist")
    if not is_column or hasattr(column, "columns"):
        return value
    rows = np.asarray(column)
    if rows.ndim == 2:  # Polars' arrays of a fixed size.
        return rows
    first = next(filter(np.shape, rows), None) if rows.dtype == object else None
    if first is None:
        return value
    for at, row in enumerate(rows):
        if not hasattr(row, "__len__") or len(row) != len(first):
            raise InputError(
                f"row {at} of {name} is no vector of {len(first):,} numbers, as others are; "
                "fill it in, or drop the row"
            )
    return np.array(rows.tolist())


def is_dataset(value: Any) -> bool:
    """Whether ``value`` is a ``Dataset`` of the library ``datasets``."""
    return hasattr(value, "column_names") and hasattr(value, "with_format")


def is_pandas(value: Any) -> bool:
    return hasattr(value, "iloc") and not hasattr(value, "__dask_graph__")


def make_frame(columns: dict[str, Any], index: Index, backend: str) -> Frame:
    """A frame of the library ``backend``. Only pandas has a place for ``index``."""
    import narwhals.stable.v2 as nw

    library = require(check_choice("backend", backend, ("pandas", "polars", "pyarrow")))
    # Polars would keep an array of objects opaque, and a view would change with the model.
    copies = {
        name: values.tolist() if values.dtype == object else values.copy()
        for name, values in columns.items()
    }
    frame = nw.from_dict(copies, backend=library).to_native()
    if index and backend == "pandas":
        return frame.set_index([library.Index(values, name=name) for name, values in index])
    return frame
