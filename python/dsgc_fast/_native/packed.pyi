import numpy as np

from ..job import Job
from ..validation.matrices import CsrParts

__all__ = ["MAX_WIDTH", "add_product", "pack", "squared_lengths", "step", "stride"]

MAX_WIDTH: int

def stride(width: int) -> int: ...
def pack(vectors: np.ndarray, width: int, out: np.ndarray, job: Job) -> None: ...
def squared_lengths(rows: np.ndarray, width: int, job: Job) -> np.ndarray: ...
def step(
    graph: CsrParts,
    rows: np.ndarray,
    width: int,
    mask: np.ndarray | None,
    out: np.ndarray,
    job: Job,
) -> None: ...
def add_product(
    rows: np.ndarray, width: int, weights: np.ndarray, out: np.ndarray, job: Job
) -> None: ...
