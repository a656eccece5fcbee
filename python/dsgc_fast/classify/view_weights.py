"""How much to trust each view: first from the links alone, then from the labels."""

from collections.abc import Sequence

import numpy as np

from ..features.links import LinkEvidence
from ..linalg.svd import positive_inverse
from .supervision import Supervision

# The weight of the label-free guess, in degrees of freedom of the labels.
PRIOR_STRENGTH = 0.5
# Neither a document nor its links are ruled out before the labels have spoken.
LINK_SHARES = (0.01, 0.9)
ITERATIONS = 12
MAX_LABELS = 200


def prior_shares(n_bases: int, n_depths: int, evidence: LinkEvidence | None) -> np.ndarray:
    """Each view's share before any label is seen: bases × depths."""
    depths = np.ones(n_depths)
    if n_depths > 1:
        links = np.clip(0.0 if evidence is None else evidence.share, *LINK_SHARES)
        depths[0], depths[1:] = 1 - links, links / (n_depths - 1)
    return np.tile(depths / n_bases, (n_bases, 1))


def view_shares(views: Sequence[np.ndarray], labels: Supervision, prior: np.ndarray) -> np.ndarray:
    """The shares ``w`` under which the labels are likeliest, drawn toward ``prior``.

    The class indicators Y, of k columns, are modelled as a Gaussian process with the covariance
    K = Σ w[v] K[v] + σ² I, where K[v] holds the dot products in view v. The fixed point of MacKay
    (1992) raises their marginal likelihood:

        w[v] ← w[v]² tr(Yᵀ K⁻¹ K[v] K⁻¹ Y) / (k w[v] tr(K⁻¹ K[v]))

    That scores every pair of labels, so it is far steadier than counting right answers among a few.
    """
    rows, targets = labels.rows, labels.targets
    counts = np.bincount(targets)
    if len(views) == 1 or np.count_nonzero(counts) < 2 or counts.max() < 2:
        return prior
    chosen = np.flatnonzero(labels.ranks < max(4, MAX_LABELS // len(counts)))
    chosen = chosen[np.lexsort((targets[chosen], -counts[targets[chosen]]))][:MAX_LABELS]
    indicators = (targets[chosen, None] == np.unique(targets[chosen])).astype(np.float64)
    indicators -= indicators.mean(axis=0)
    outputs = indicators.shape[1] - 1
    indicators *= np.sqrt(len(chosen) * outputs / np.vdot(indicators, indicators))

    # In float32, rounding could leave K indefinite where one row is an outlier.
    blocks = (view[rows[chosen]].astype(np.float64) for view in views)
    kernels = [block @ block.T for block in (block - block.mean(axis=0) for block in blocks)]
    flat = np.array([*kernels, np.eye(len(chosen))]).reshape(len(views) + 1, -1)
    weights = start = np.append(prior, 0.5)
    for _ in range(ITERATIONS):
        inverse = positive_inverse((weights @ flat).reshape(len(chosen), -1))
        dual = inverse @ indicators
        fit = weights**2 * (flat @ (dual @ dual.T).ravel())
        freedom = weights * outputs * (flat @ inverse.ravel())
        weights = (fit + PRIOR_STRENGTH * start) / (freedom + PRIOR_STRENGTH)
        weights[-1] = max(weights[-1], 0.01)
    return (weights[:-1] / weights[:-1].sum()).reshape(prior.shape)
