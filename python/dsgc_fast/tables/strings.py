"""``Strings``: a column of texts in one buffer, which Rust and Arrow read without a copy."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._native import records as native

_ROWS_PER_READ = 1024


class Strings(Sequence[str]):
    """Row ``i`` is the UTF-8 text ``data[offsets[i] : offsets[i + 1]]``, as in Arrow.

    A slice shares ``data``, so the offsets need not start at 0 or end at its length.
    """

    def __init__(self, data: np.ndarray, offsets: np.ndarray) -> None:
        self.data, self.offsets = data, offsets
        """Contiguous arrays of uint8, and of int64 with one more entry than there are rows."""

    @staticmethod
    def from_list(texts: Iterable[str]) -> "Strings":
        """Half a surrogate pair, which UTF-8 cannot hold, is spelt out with a backslash."""
        return texts if isinstance(texts, Strings) else Strings(*native.from_list(texts))

    @staticmethod
    def from_arrow(array: Any) -> "Strings":
        """From an Arrow array of strings, whose bytes it shares. A null is an empty text."""
        import pyarrow as pa

        if isinstance(array, pa.ChunkedArray):
            return Strings.concatenate(map(Strings.from_arrow, array.chunks))
        array = array.cast(pa.large_string())
        if array.null_count:
            array = array.fill_null("")
        if not len(array):
            return Strings.from_list([])
        _, offsets, data = array.buffers()
        bounds = np.frombuffer(offsets, np.int64, len(array) + 1, 8 * array.offset)
        return Strings(np.frombuffer(data or b"", np.uint8), bounds)

    @staticmethod
    def repeat(text: str, n_rows: int) -> "Strings":
        data = np.frombuffer(text.encode(), np.uint8)
        return Strings(np.tile(data, n_rows), len(data) * np.arange(n_rows + 1, dtype=np.int64))

    @staticmethod
    def concatenate(parts: Iterable["Strings"]) -> "Strings":
        parts = list(parts) or [Strings.from_list([])]
        if len(parts) == 1:
            return parts[0]
        sizes = np.concatenate([part.sizes for part in parts])
        return Strings(np.concatenate([part._used for part in parts]), _offsets(sizes))

    @property
    def sizes(self) -> np.ndarray:
        """Each text's length in bytes."""
        return np.diff(self.offsets)

    @property
    def _used(self) -> np.ndarray:
        return self.data[self.offsets[0] : self.offsets[-1]]

    def take(self, rows: ArrayLike) -> "Strings":
        """A copy of some rows, by their numbers or a mask."""
        at = np.asarray(rows)
        at = at if at.dtype == bool else at.astype(np.int64)
        return Strings(*native.gather((self.data, self.offsets[:-1][at], self.offsets[1:][at])))

    def isin(self, others: Iterable[str]) -> np.ndarray:
        """Whether each text is among ``others``."""
        return native.is_in(self, Strings.from_list(others))

    def factorize(self) -> tuple["Strings", np.ndarray]:
        """The distinct texts in the order of their first rows, and which of them each row has."""
        values, codes = native.factorize(self)
        return Strings(*values), codes

    def to_list(self) -> list[str]:
        return native.to_list(self)

    def to_arrow(self) -> Any:
        """An Arrow array of large strings, on the same bytes."""
        import pyarrow as pa

        buffers = [None, pa.py_buffer(self.offsets), pa.py_buffer(self.data)]
        return pa.Array.from_buffers(pa.large_string(), len(self), buffers)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, rows: Any) -> Any:
        """A text, or ``Strings`` for a slice."""
        if not isinstance(at := range(len(self))[rows], range):
            return str(self.data.data[self.offsets[at] : self.offsets[at + 1]], "utf-8")
        if at.step != 1:
            return self.take(np.arange(at.start, at.stop, at.step))
        return Strings(self.data, self.offsets[at.start : at.start + len(at) + 1])

    def __iter__(self) -> Iterator[str]:
        starts = range(0, len(self), _ROWS_PER_READ)
        return chain.from_iterable(self[at : at + _ROWS_PER_READ].to_list() for at in starts)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Strings | list):
            return NotImplemented
        return self.to_list() == list(other)

    def __reduce__(self) -> tuple[Any, ...]:
        return Strings, (self._used, self.offsets - self.offsets[0])

    def __repr__(self) -> str:
        return f"<{len(self):,} strings, which begin {self[:3].to_list()!r:.80}>"


def _offsets(sizes: np.ndarray) -> np.ndarray:
    return np.concatenate([np.zeros(1, np.int64), np.cumsum(sizes, dtype=np.int64)])
