from collections.abc import Callable, Iterator, Sequence
from typing import Protocol, TypeAlias

from numpy import ndarray

__all__ = ["graph", "read_vectors", "search"]

_Progress: TypeAlias = Callable[[str, int, int], object]

class _Request(Protocol):
    vectors: ndarray
    queries: ndarray | None
    k: int
    metric: str
    recall: float
    seed: int
    n_threads: int | None

def search(request: _Request, progress: _Progress) -> tuple[ndarray, ndarray]: ...
def graph(
    request: _Request, symmetric: bool, progress: _Progress
) -> tuple[ndarray, ndarray, ndarray]: ...
def read_vectors(
    name: str, chunks: Iterator[bytes], wanted: Sequence[str] | None
) -> tuple[list[str], ndarray, int]: ...
