"""Labelled texts that nearly repeat each other, as a mail and its forward do."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..features.collection import Collection, Kind
from ..linalg.rows import sample_rows, squared_lengths
from .supervision import Supervision

# The cosine from which two rows of X are near copies.
NEAR = 0.7
# They mislead where this share of the labels has one, and that is so many times the rest's share.
MIN_SHARE, MIN_EXCESS = 0.3, 3
# The texts on which each share is measured, and the most labels that are compared.
PROBES, MAX_LABELS = 100, 2_000


def fold_groups(collection: Collection, labels: Supervision) -> np.ndarray:
    """For each entry, a row that it shares with all those that must be held out together.

    A held-out label stands for an unlabelled document. So its near copies stay among the training
    labels, unless the unlabelled documents have far fewer such.
    """
    groups, rng = labels.groups, np.random.default_rng(0)
    texts, places = np.unique(groups[labels.given], return_inverse=True)
    if collection.kind is not Kind.COUNTS or not 1 < len(texts) <= MAX_LABELS:
        return groups
    labelled = _directions(collection, texts).T.tocsr()

    def near(rows: np.ndarray) -> sparse.csr_array:
        return _directions(collection, rows) @ labelled >= NEAR

    share = np.mean(near(sample_rows(texts, PROBES, rng)).sum(axis=1) > 1)
    if share < MIN_SHARE or not len(others := sample_rows(labels.unlabelled, PROBES, rng)):
        return groups
    if share >= MIN_EXCESS * np.mean(near(others).sum(axis=1) > 0):
        groups[labels.given] = texts[connected_components(near(texts), directed=False)[1][places]]
    return groups


def _directions(collection: Collection, rows: np.ndarray) -> sparse.csr_array:
    X = sparse.csr_array(collection.X[rows])
    return sparse.diags_array(1 / np.sqrt(squared_lengths(X)).clip(1e-30)) @ X
