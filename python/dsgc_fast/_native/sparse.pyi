from typing import TypeAlias, final

from numpy import ndarray

__all__ = ["Layout", "check", "row_sums", "scale", "spmm", "tile", "transpose"]

_Parts: TypeAlias = tuple[str, tuple[int, int], ndarray, ndarray, ndarray]

@final
class Layout: ...

def check(a: _Parts, n_threads: int | None) -> bool: ...
def row_sums(a: _Parts, out: ndarray, n_threads: int | None) -> None: ...
def scale(
    a: _Parts, left: ndarray | None, right: ndarray | None, out: ndarray, n_threads: int | None
) -> None: ...
def spmm(
    a: _Parts,
    transposed: bool,
    layout: Layout | None,
    b: ndarray,
    out: ndarray,
    n_threads: int | None,
) -> None: ...
def tile(a: _Parts, n_threads: int | None) -> Layout | None: ...
def transpose(a: _Parts, out: tuple[ndarray, ndarray, ndarray], n_threads: int | None) -> None: ...
