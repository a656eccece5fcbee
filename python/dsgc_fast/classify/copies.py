"""``LabelledTexts``: a copy of a labelled text gets that label."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from ..features.collection import Collection
from ..text.repeats import rows_among


@dataclass(frozen=True)
class LabelledTexts:
    fingerprints: np.ndarray
    """In rising order."""
    counts: sparse.csr_array
    """Texts × codes: how many copies have each label."""

    @classmethod
    def of(cls, collection: Collection, codes: np.ndarray, n_codes: int) -> Self:
        rows = np.flatnonzero((codes >= 0) & (collection.fingerprints != 0))
        fingerprints, texts = np.unique(collection.fingerprints[rows], return_inverse=True)
        entries = np.ones(len(rows), np.float32), (texts, codes[rows])
        return cls(fingerprints, sparse.csr_array(entries, (len(fingerprints), n_codes)))

    def find(self, collection: Collection) -> tuple[np.ndarray, np.ndarray]:
        """The rows that are copies of a labelled text, and its counts for each."""
        rows = rows_among(collection.fingerprints, self.fingerprints)
        texts = np.searchsorted(self.fingerprints, collection.fingerprints[rows])
        return rows, self.counts[texts].toarray()
