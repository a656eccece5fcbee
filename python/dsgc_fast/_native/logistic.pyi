import numpy as np

from ..job import Job
from ..validation.matrices import CsrParts

__all__ = ["solve"]

def solve(
    rows: CsrParts,
    targets: np.ndarray,
    costs: np.ndarray,
    n_classes: int,
    offset: float | None,
    passes: int,
    job: Job,
) -> np.ndarray: ...
