"""Stacking for several classes a document: ``logits = Σ a[e] s[e] + b₀ + b``, through a sigmoid.

Each expert's scores s[e] are scaled to a mean of 0 and a spread of 1 over all classes together.
a, b₀ and the classes' offsets b are the posterior mode, given the held-out labels.
"""

import numpy as np
from scipy.special import expit, logit

from .combiner import Combination, posterior_mode
from .folds import Folds
from .recipe import Recipe

# The expected sum of a, and the spreads of each a and of b₀.
SHARPNESS, COEFFICIENT_SPREAD, INTERCEPT_SPREAD = 1.5, 0.4, 2.0
NEVER = -20.0


def combine_sigmoids(
    experts: np.ndarray, folds: Folds, expected: np.ndarray, used: np.ndarray, recipe: Recipe
) -> Combination:
    """As ``combine``."""
    labels, n_experts, n_reference = folds.labels, len(experts), len(folds.reference)
    held = experts[:, folds.fit_of, np.arange(n_reference, experts.shape[2])]
    # A fit scores its own labels far more boldly, so the held-out scores stand in for those.
    typical = np.concatenate([experts[:, -1, :n_reference], held], axis=1)
    means, spreads = typical.mean(axis=(1, 2)), typical.std(axis=(1, 2))
    scales = np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > 1e-6)
    scores = (held[:, used] - means[:, None, None]) * scales[:, None, None]
    wanted, costs = labels.indicators(folds.held[used]), folds.held_weights[used, None]
    # A fit that saw no label of a class says nothing of how well a fit that did will find it.
    seen = np.array([labels.counts(mask) > 0 for mask in folds.masks])
    costs = (costs * seen[folds.fit_of[used]]).astype(np.float32)

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        a, intercept, b = np.split(point.astype(np.float32), [n_experts, n_experts + 1])
        logits = np.tensordot(a, scores, 1) + intercept + b
        slopes = (expit(logits) - wanted) * costs
        softplus = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits)))
        value = (costs * (softplus - wanted * logits)).sum(dtype=np.float64)
        return float(value), np.r_[np.tensordot(scores, slopes, 2), slopes.sum(), slopes.sum(0)]

    expected = expected * (scales > 0)
    sizes = [n_experts, 1, labels.n_classes]
    intercept = logit(labels.density(folds.masks[-1])) - SHARPNESS**2 / 2
    point = posterior_mode(
        loss,
        np.r_[SHARPNESS * expected / (expected.sum() or 1), intercept, np.zeros(sizes[2])],
        np.repeat([COEFFICIENT_SPREAD, INTERCEPT_SPREAD, recipe.offset_spread], sizes),
        (np.repeat([0, -np.inf, -np.inf], sizes), np.inf),
    )
    a, intercept, offsets = np.split(point, [n_experts, n_experts + 1])
    # A class that has no label at all is never given.
    offsets = np.where(seen[-1], offsets + intercept - a * scales @ means, NEVER)
    return Combination.of(experts, a * scales, offsets, a * (scales > 0))
