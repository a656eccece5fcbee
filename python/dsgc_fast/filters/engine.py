"""Where the products of a filter run: by default, on the Rust kernel."""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

if TYPE_CHECKING:
    from .steps import Product

# One multiply-add between two sparse matrices in SciPy costs about this many in the kernel.
SPARSE_PENALTY = 100


class Engine:
    """Multiplies NumPy arrays. ``tensors.TorchEngine`` is its twin for tensors.

    A signal may start sparse, as a few columns of the identity do, and it stays sparse for as
    long as that is the cheaper product.
    """

    def __init__(self, n_threads: int | None = None) -> None:
        self.n_threads = n_threads

    def multiply(self, step: "Product", signal: Any) -> Any:
        """The step's matrix times ``signal``."""
        if isinstance(step.source, np.ndarray):
            return step.oriented() @ signal
        if sparse.issparse(signal):
            rows, matrix = signal.T.tocsr(), step.T.oriented(self.n_threads).matrix
            reached = (matrix.indptr[rows.indices + 1] - matrix.indptr[rows.indices]).sum()
            if int(reached) * SPARSE_PENALTY <= step.work * signal.shape[1]:
                return (rows @ matrix).T
        return step.oriented(self.n_threads).matmul(self.dense(signal), n_threads=self.n_threads)

    def dense(self, signal: Any) -> Any:
        """``signal`` as a dense array."""
        return signal.toarray(order="C") if sparse.issparse(signal) else signal

    def column_dots(self, left: Any, right: Any) -> Any:
        """The inner product of each column of ``left`` with the same column of ``right``."""
        return np.einsum("ij,ij->j", left, right)

    def constant(self, array: np.ndarray, like: Any) -> Any:
        """``array`` in a form that combines with the dense signal ``like``."""
        return array.astype(like.dtype, copy=False) if array.dtype.kind == "f" else array
