"""``LabelledTexts``: a copy of a labelled text gets that label."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import softmax

from ..model.collection import Collection

# The weight of the model's opinion, against 1 for each labelled copy. Each further class among the
# copies adds 1, as in the smoothing of Witten and Bell (1991).
DOUBT = 0.15


@dataclass(frozen=True)
class LabelledTexts:
    fingerprints: np.ndarray
    """In rising order."""
    counts: sparse.csr_array
    """Texts × classes: how many copies have each label."""

    @classmethod
    def of(cls, collection: Collection, codes: np.ndarray, n_classes: int) -> Self:
        rows = np.flatnonzero((codes >= 0) & (collection.fingerprints != 0))
        fingerprints, texts = np.unique(collection.fingerprints[rows], return_inverse=True)
        entries = np.ones(len(rows), np.float32), (texts, codes[rows])
        return cls(fingerprints, sparse.csr_array(entries, (len(fingerprints), n_classes)))

    def find(self, collection: Collection) -> tuple[np.ndarray, np.ndarray]:
        """The rows that are copies of a labelled text, and its counts for each."""
        rows = np.flatnonzero(np.isin(collection.fingerprints, self.fingerprints))
        texts = np.searchsorted(self.fingerprints, collection.fingerprints[rows])
        return rows, self.counts[texts].toarray()


def copy_logits(counts: np.ndarray, logits: np.ndarray, alone: np.ndarray) -> np.ndarray:
    """The logits of copies, which the model gives ``logits``, and ``alone`` without their links.

    The labels' ``counts`` take the place of what the model makes of the text, and the model only
    settles a close vote. What the links add, ``logits − alone``, still counts in full.
    """
    opinion = (softmax(alone, axis=1) + 1 / counts.shape[1]) / 2
    doubt = DOUBT + np.count_nonzero(counts, axis=1, keepdims=True) - 1
    return np.log(counts + doubt * opinion) + logits - alone
