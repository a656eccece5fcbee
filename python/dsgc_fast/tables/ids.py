"""The documents' ids, held compactly."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from .._native.edges import Ids

_BATCH = 2**16


class RowOf(Mapping[str, int]):
    """From each id to its row, in row order."""

    def __init__(self, ids: Iterable[str] = ()) -> None:
        self.ids = Ids()
        self.ids.extend(ids)

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, key: str) -> int:
        if (row := self.ids.find(key)) is None:
            raise KeyError(key)
        return row

    def get(self, key: str, default: Any = None) -> Any:
        return default if (row := self.ids.find(key)) is None else row

    def __iter__(self) -> Iterator[str]:
        for start in range(0, len(self), _BATCH):
            yield from self.ids.take(start, start + _BATCH)


class IdColumn(Sequence[str]):
    """From each row to its id."""

    def __init__(self, row_of: RowOf) -> None:
        self._ids = row_of.ids

    def __len__(self) -> int:
        return len(self._ids)

    def __getitem__(self, rows: Any) -> Any:
        if isinstance(at := range(len(self))[rows], range):
            return self._ids.take(at.start, at.stop) if at.step == 1 else [self[r] for r in at]
        return self._ids.take(at, at + 1)[0]
