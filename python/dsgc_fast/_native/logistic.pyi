import numpy as np

from ..job import Job
from ..validation.matrices import CsrParts

__all__ = ["softmax", "solve"]

def softmax(logits: np.ndarray, factors: np.ndarray, out: np.ndarray) -> None: ...
def solve(
    rows: CsrParts,
    targets: np.ndarray,
    costs: np.ndarray,
    n_classes: int,
    offset: float | None,
    passes: int,
    job: Job,
) -> np.ndarray: ...
