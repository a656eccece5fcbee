"""How much to trust each view: first from the links alone, then from the labels."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from .basis import normalize_rows, sample_rows

SAMPLED_LINKS = 4_000
# Linked documents whose vectors have this mean cosine are as alike as links usually get.
FULL_AGREEMENT = 0.25
# The weight of the label-free guess, in degrees of freedom of the labels.
PRIOR_STRENGTH = 0.5
ITERATIONS = 12
MAX_LABELS = 200


def link_agreement(vectors: np.ndarray, graph: sparse.csr_array, rng: np.random.Generator) -> float:
    """The mean cosine between linked documents' centred vectors: 0 for random links."""
    entries = sample_rows(graph.nnz, SAMPLED_LINKS, rng)
    first = vectors[np.searchsorted(graph.indptr, entries, "right") - 1]
    second = vectors[graph.indices[entries]]
    known = (normalize_rows(first) > 0) & (normalize_rows(second) > 0)
    return float(np.vdot(first, second) / max(1, known.sum()))


def prior_weights(n_bases: int, n_depths: int, agreement: float) -> np.ndarray:
    """Each view's share before any label is seen. Links get more as their ends agree more."""
    depths = np.ones(n_depths)
    if n_depths > 1:
        links = np.clip(agreement / FULL_AGREEMENT, 0.01, 1) * 2 / 3
        depths[0], depths[1:] = 1 - links, links / (n_depths - 1)
    return np.tile(depths / n_bases, n_bases)


def rank_in_class(targets: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Number the rows of each class from 0, in a random order."""
    order = np.lexsort((rng.random(len(targets)), targets))
    counts = np.bincount(targets)
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - np.repeat(np.cumsum(counts) - counts, counts)
    return ranks


def view_weights(
    views: Sequence[np.ndarray],
    rows: np.ndarray,
    targets: np.ndarray,
    ranks: np.ndarray,
    prior: np.ndarray,
) -> np.ndarray:
    """The shares ``w`` under which the labels are likeliest, drawn toward ``prior``.

    The class indicators are modelled as a Gaussian process with the covariance
    ``Σ w[v] H[v] H[v]ᵀ + σ² I``, and MacKay's fixed point raises its marginal likelihood. That
    scores every pair of labels, so it is far steadier than counting the right answers among a few.
    """
    counts = np.bincount(targets)
    if len(views) == 1 or counts.max() < 2:
        return prior
    quota = max(4, MAX_LABELS // np.count_nonzero(counts))
    chosen = np.flatnonzero(ranks < quota)
    chosen = chosen[np.lexsort((targets[chosen], -counts[targets[chosen]]))][:MAX_LABELS]
    indicators = (targets[chosen, None] == np.unique(targets[chosen])).astype(np.float32)
    indicators -= indicators.mean(axis=0)
    outputs = indicators.shape[1] - 1
    indicators *= np.sqrt(len(chosen) * outputs / np.vdot(indicators, indicators))

    blocks = (view[rows[chosen]] for view in views)
    kernels = [block @ block.T for block in (block - block.mean(axis=0) for block in blocks)]
    flat = np.array([*kernels, np.eye(len(chosen), dtype=np.float32)]).reshape(len(views) + 1, -1)
    start = np.append(prior, 0.5).astype(np.float32)
    weights = start
    for _ in range(ITERATIONS):
        inverse = np.linalg.inv((weights @ flat).reshape(len(chosen), -1))
        dual = inverse @ indicators
        fit = weights**2 * (flat @ (dual @ dual.T).ravel())
        freedom = weights * outputs * (flat @ inverse.ravel())
        weights = (fit + PRIOR_STRENGTH * start) / (freedom + PRIOR_STRENGTH)
        weights[-1] = max(weights[-1], 0.01)
    return weights[:-1] / weights[:-1].sum()
