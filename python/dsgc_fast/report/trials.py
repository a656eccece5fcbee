"""Quick checks of what the links and the word graph are worth, made without the model."""

from typing import Any

import numpy as np
from scipy import linalg, sparse
from sklearn.preprocessing import normalize

N_PAIRS = 5_000
PENALTY = 0.1


def held_out_hits(rows: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Whether ridge regression on all the other rows gets each row's class right.

    A row that is alone in its class cannot be right, and is left out. The variance ratio is no
    substitute for this: links across classes can lower the ratio and the accuracy together.
    """
    rows = normalize(rows)
    inverse = linalg.inv(rows @ rows.T + PENALTY * np.eye(len(rows)))
    wanted = codes[:, None] == np.arange(codes.max() + 1)
    scores = wanted - inverse @ wanted / inverse.diagonal()[:, None]
    # A tie, as for a row that resembles no other, is a miss.
    hits = scores[wanted] > np.where(wanted, -np.inf, scores).max(1) + 1e-9
    return hits[np.bincount(codes)[codes] > 1]


def link_similarities(
    X: Any, graph: sparse.csr_array, rng: np.random.Generator
) -> tuple[float, float]:
    """The mean cosine of linked rows of X, and of the same rows paired at random."""
    entries = rng.integers(graph.nnz, size=N_PAIRS)
    ends = np.searchsorted(graph.indptr, entries, "right") - 1, graph.indices[entries]
    first, second = (sparse.csr_array(normalize(X[end])) for end in ends)
    linked, shuffled = first * second, first * second[rng.permutation(N_PAIRS)]
    return float(linked.sum() / N_PAIRS), float(shuffled.sum() / N_PAIRS)
