from collections.abc import Iterable, Sequence
from typing import Self, TypeAlias, final

import numpy as np

from ..tables.strings import Strings

__all__ = [
    "Cutter",
    "checksums",
    "factorize",
    "from_list",
    "gather",
    "is_formula",
    "is_in",
    "join_lines",
    "numbered",
    "parse_delimited",
    "parse_json",
    "stripped",
    "to_list",
    "write_delimited",
    "write_json",
]

_Buffers: TypeAlias = tuple[np.ndarray, np.ndarray]
_Pieces: TypeAlias = tuple[np.ndarray, np.ndarray, np.ndarray]
_Column: TypeAlias = np.ndarray | tuple[Strings, np.ndarray | None, bool]

@final
class Cutter:
    def __new__(
        cls,
        line: int,
        separator: str | None = None,
        quotes: bool = True,
        comments: Sequence[str] = ...,
    ) -> Self: ...
    @property
    def line(self) -> int: ...
    def cut(
        self, data: np.ndarray, is_last: bool, max_rows: int, max_bytes: int
    ) -> tuple[np.ndarray, int]: ...
    def doubt(self) -> tuple[list[int], bool] | None: ...

def parse_delimited(
    records: _Pieces, separator: str, quotes: bool, positions: Sequence[int]
) -> tuple[list[_Buffers], list[int]]: ...
def parse_json(
    records: _Pieces,
    fields: Sequence[tuple[str, Sequence[str], bool]],
    marks: Sequence[tuple[str, str]],
    depth: int,
) -> tuple[list[tuple[_Buffers, _Buffers | None, bool]], list[int], list[list[str]]]: ...
def from_list(texts: Iterable[str]) -> _Buffers: ...
def to_list(texts: Strings) -> list[str]: ...
def gather(pieces: _Pieces) -> _Buffers: ...
def stripped(texts: Strings) -> tuple[_Buffers | None, list[int]]: ...
def join_lines(columns: Sequence[Strings]) -> _Buffers: ...
def numbered(prefix: str, numbers: np.ndarray) -> _Buffers: ...
def factorize(texts: Strings) -> tuple[_Buffers, np.ndarray]: ...
def is_in(texts: Strings, others: Strings) -> np.ndarray: ...
def checksums(texts: Strings) -> np.ndarray: ...
def write_delimited(columns: Sequence[_Column], separator: int) -> np.ndarray: ...
def write_json(columns: Sequence[_Column], names: Sequence[str], end: str) -> np.ndarray: ...
def is_formula(cell: str) -> bool: ...
