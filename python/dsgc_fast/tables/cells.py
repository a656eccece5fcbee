"""Columns that need no Python object for a row, beside ``Strings`` and arrays."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .strings import Strings


class Categories(Sequence[Any]):
    """Row ``i`` is ``values[codes[i]]``, or ``None`` where the code is -1."""

    def __init__(self, values: ArrayLike, codes: ArrayLike) -> None:
        is_array = isinstance(values, np.ndarray)
        self.values = np.asarray(values) if is_array else np.array(values, object)
        self.codes = np.ascontiguousarray(codes, np.int64)

    def blanked(self, mask: ArrayLike) -> "Categories":
        """With no value in the rows of ``mask``."""
        return Categories(self.values, np.where(mask, -1, self.codes))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> Any:
        if isinstance(rows, slice):
            return Categories(self.values, self.codes[rows])
        return None if self.codes[rows] < 0 else self.values.item(self.codes[rows])

    def __iter__(self) -> Iterator[Any]:
        return iter(np.asarray(self).tolist())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        values = self.values
        if (self.codes < 0).any():
            values = np.append(values.astype(object), np.array([None]))
        return np.asarray(values[self.codes], dtype)


class JsonValues(Sequence[Any]):
    """Values of any type, each held as its JSON source, so that it can be copied as it is."""

    def __init__(self, sources: Strings) -> None:
        self.sources = sources

    def take(self, rows: ArrayLike) -> "JsonValues":
        return JsonValues(self.sources.take(rows))

    def __len__(self) -> int:
        return len(self.sources)

    def __getitem__(self, rows: Any) -> Any:
        found = self.sources[rows]
        return JsonValues(found) if isinstance(rows, slice) else json.loads(found)

    def __iter__(self) -> Iterator[Any]:
        return iter(json.loads(f"[{','.join(self.sources)}]"))


class LazyCells(Mapping[Any, Strings]):
    """Columns of text, each of which is made when it is first asked for."""

    def __init__(self, keys: Iterable[Any], make: Callable[[Any], Strings]) -> None:
        self._made: dict[Any, Strings | None] = dict.fromkeys(keys)
        self._make = make

    def __getitem__(self, key: Any) -> Strings:
        if (cells := self._made[key]) is None:
            cells = self._made[key] = self._make(key)
        return cells

    def __iter__(self) -> Iterator[Any]:
        return iter(self._made)

    def __len__(self) -> int:
        return len(self._made)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def as_arrow(column: Any, kind: Any = None) -> Any:
    """A column as an Arrow array, of the type ``kind`` if that is given. NaN in NumPy is a null."""
    import pyarrow as pa

    if isinstance(column, pa.Array | pa.ChunkedArray):
        return column
    if isinstance(column, Strings):
        return column.to_arrow().cast(pa.string())
    if isinstance(column, Categories):
        codes = pa.array(column.codes, mask=column.codes < 0)
        return pa.array(column.values.tolist(), kind).take(codes)
    return pa.array(column, kind, from_pandas=isinstance(column, np.ndarray))
