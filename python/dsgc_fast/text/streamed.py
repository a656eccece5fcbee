"""``Streamed``: a sparse matrix whose rows are made from the tokens whenever they are needed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from ..job import Job
from ..validation.matrices import Arrays, to_csr

# A batch has about this many entries.
BATCH_ENTRIES = 1_000_000


@dataclass(frozen=True)
class Streamed:
    """A token takes 4 bytes, where its entries in X and the other sources would take about 16."""

    make: Callable[[np.ndarray, Job], Arrays]
    """The kernel that gives some rows."""
    shape: tuple[int, int]
    job: Job

    def __getitem__(self, rows: np.ndarray | slice) -> csr_array:
        if isinstance(rows, slice):
            rows = np.arange(*rows.indices(self.shape[0]))
        return to_csr(self.make(rows.astype(np.uintp), self.job), self.shape[1])

    @property
    def size(self) -> int:
        """About how many entries there are."""
        sample = self[:: 1 + self.shape[0] // 2_000]
        return sample.nnz * self.shape[0] // max(sample.shape[0], 1)

    def batches(self) -> Iterator[tuple[slice, csr_array]]:
        step = max(1, BATCH_ENTRIES * self.shape[0] // (self.size + self.shape[0] + 1))
        for start in range(0, self.shape[0], step):
            yield slice(start, start + step), self[start : start + step]

    def __reduce__(self) -> tuple[type[csr_array], tuple[csr_array]]:
        return csr_array, (self[:],)
