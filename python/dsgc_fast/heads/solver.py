"""Products and singular vectors for one unsupervised fit, on one device."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ..convolution import convolve
from ..filters import Filter
from ..svd import SVD, truncated_svd
from ..validation.matrices import Matrix

# Leading directions settle long before every document of a large collection has been seen.
MAX_DOCUMENTS = 50_000
PASSES = 3
# With fewer columns, a row is a point on a map and not a direction among topics.
FEW_COLUMNS = 32


@dataclass(frozen=True)
class Solver:
    """The seed, the device and the progress bar that the steps of a fit share."""

    rng: np.random.Generator
    device: str | None
    n_threads: int | None
    progress: Callable[[str, int, int], None]

    def convolve(self, X: Any, G: Filter | None = None, F: Filter | None = None) -> Any:
        """The lazy G X F, whose products run on the device."""
        Z = convolve(X, node_filter=G, attribute_filter=F, n_threads=self.n_threads)
        return Z.to(self.device)

    def apply(self, step: Filter | None, signal: np.ndarray) -> np.ndarray:
        """``step @ signal`` in float32, where ``None`` is the identity."""
        if step is not None:
            signal = step.to(self.device).apply(signal, n_threads=self.n_threads)
        return signal.astype(np.float32, copy=False)

    def svd(self, Z: Any, k: int, **options: Any) -> SVD:
        """The ``k`` leading singular triplets of a result of ``convolve``."""
        return truncated_svd(
            Z, k, random_state=self.rng, device=self.device, progress=self.progress, **options
        )

    def sample(self, n_rows: int, size: int = MAX_DOCUMENTS) -> slice | np.ndarray:
        """An index of at most ``size`` rows, in order."""
        if n_rows <= size:
            return slice(None)
        return np.sort(self.rng.choice(n_rows, size, replace=False))

    def directions(self, X: Matrix, F: Filter | None, rank: int) -> np.ndarray:
        """W, with up to ``rank`` columns, such that ``X @ W`` holds the main variation of X F.

        The products have a size near 1 at any scale of X, so their squares stay inside float32.
        """
        rows = X[self.sample(X.shape[0])]
        if not sparse.issparse(rows):
            rows = rows - rows.mean(axis=0, dtype=np.float64).astype(np.float32)
        if X.shape[1] <= rank:
            largest = abs(rows).max() or 1
            return self.apply(F, np.eye(X.shape[1], dtype=np.float32) / largest)
        return self.leading(self.convolve(rows, None, F), F, rank, PASSES)

    def leading(self, Z: Any, F: Filter | None, rank: int, passes: int) -> np.ndarray:
        """F times up to ``rank`` leading right singular vectors of Z, over its largest value."""
        values, right = self.svd(Z, min(rank, *Z.shape), max_passes=passes, tol=0)[1:]
        return self.apply(F, right[:, : max(1, np.count_nonzero(values))] / (values[0] or 1))


def counts_or_none(X: Matrix) -> sparse.csr_array | None:
    """X as a sparse matrix if it looks like counts of words: mostly zeros, and nothing negative."""
    values = X if isinstance(X, np.ndarray) else X.data
    mostly_zeros = 0 < np.count_nonzero(values) <= X.shape[0] * X.shape[1] / 2
    if X.shape[1] < FEW_COLUMNS or not mostly_zeros or values.min() < 0:
        return None
    return X if sparse.issparse(X) else sparse.csr_array(X)
