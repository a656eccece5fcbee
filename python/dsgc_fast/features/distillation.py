"""A linear map from X to an encoder's space: an attribute filter with the encoder's knowledge.

With V the vectors of the vocabulary's words, and E those of the documents whose rows are S,

    W = a V + argmin ‖S D − (E − a S V)‖² + λ ‖D‖²

where a is the best scale for V alone. A word that no such document has keeps its own vector.
"""

import numpy as np
from scipy import sparse

from ..linalg.rows import best_scale
from .run import Run

PENALTY = 0.5
ITERATIONS = 15


def distil(S: sparse.csr_array, E: np.ndarray, V: np.ndarray, run: Run) -> np.ndarray:
    """W. Single words share a direction that documents lack, so V is centred first."""
    V = V - np.average(V, axis=0, weights=S.sum(axis=0) + 1e-6).astype(np.float32)
    sums = run.multiply(S, V)
    scale = best_scale(sums, E)
    return scale * V + _ridge(S, E - scale * sums, run)


def _ridge(S: sparse.csr_array, wanted: np.ndarray, run: Run) -> np.ndarray:
    """Conjugate gradients on (S Sᵀ + λ I) A = wanted, a column at a time; the answer is Sᵀ A."""
    transposed = S.T.tocsr()
    dual, residual, direction = np.zeros_like(wanted), wanted.copy(), wanted.copy()
    squares = np.square(residual).sum(axis=0)
    for _ in range(ITERATIONS):
        image = run.multiply(S, run.multiply(transposed, direction)) + PENALTY * direction
        step = squares / np.maximum((direction * image).sum(axis=0), 1e-30)
        dual += step * direction
        residual -= step * image
        before, squares = squares, np.square(residual).sum(axis=0)
        direction = residual + squares / np.maximum(before, 1e-30) * direction
    return run.multiply(transposed, dual)
