import numpy as np

from ..graphs.counts import Weights, Window
from ..job import Job
from ..validation.matrices import Arrays, Borrowed
from .text import Stream

__all__ = [
    "always_fits",
    "check_prefix",
    "counts",
    "ppmi",
    "row_sums",
    "symmetrize",
    "text_gcn_edges",
    "weigh",
]

def counts(stream: Stream, window: Window, job: Job) -> Arrays: ...
def ppmi(stream: Stream, window: Window, weights: Weights, job: Job) -> Arrays: ...
def always_fits(n_words: int, weights: Weights | None, memory_limit: int) -> bool: ...
def check_prefix(stream: Stream, window: Window, weights: Weights | None, job: Job) -> None: ...
def row_sums(counts: Borrowed, job: Job) -> np.ndarray: ...
def weigh(
    counts: Borrowed, first_row: int, row_sums: np.ndarray, weights: Weights, job: Job
) -> Arrays: ...
def symmetrize(kept: Borrowed, job: Job) -> Arrays: ...
def text_gcn_edges(stream: Stream, width: int, job: Job) -> Arrays: ...
