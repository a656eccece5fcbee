"""Stacking (Wolpert, 1992): the experts' weights, from their scores of held-out labels.

Each expert's scores s[e] are scaled to a spread of 1, and μ[e] is their mean on unlabelled rows:

    logits = Σ a[e] (s[e] − β μ[e]) + b,    a ≥ 0

A class's scores rise with its number of labels, so β is the labels' unevenness: 1 less the ratio of
the harmonic mean of their counts to the mean. A few labels cannot settle the rest at once, so it is
found in three steps, each with a prior.

1. The sharpness τ of the expected blend: its posterior mean, under a log-uniform prior.
2. a: its posterior mode, expected near τ times each expert's share.
3. b: its posterior mode, expected near 0.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import optimize
from scipy.special import log_softmax, softmax

from .folds import Folds
from .recipe import Recipe

SHARPNESSES = np.geomspace(0.01, 6, 32, dtype=np.float32)
# So many labels settle τ.
MAX_SHARPNESS_LABELS = 400
# The spread of a is in units of τ, or of this, so that one expert can speak where the blend cannot.
LEAST_SCALE = 0.4
# μ is drawn toward 0 by the weight of this many rows.
MEAN_SHRINKAGE = 20

Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]


@dataclass(frozen=True)
class Combination:
    """``Σ coefficients[e] · expert[e] + offsets`` gives logits; a softmax's take the classes to be
    equally common."""

    coefficients: np.ndarray
    offsets: np.ndarray
    shares: np.ndarray
    """Each expert's part of the decision."""
    logits: np.ndarray
    """The last fit's, for ``Folds.scored``."""

    @classmethod
    def of(
        cls, experts: np.ndarray, coefficients: np.ndarray, offsets: np.ndarray, parts: np.ndarray
    ) -> Self:
        logits = np.tensordot(coefficients.astype(np.float32), experts[:, -1], 1)
        logits += offsets.astype(np.float32)
        return cls(coefficients, offsets, parts / (parts.sum() or 1), logits)


def combine(
    experts: np.ndarray, folds: Folds, expected: np.ndarray, used: np.ndarray, recipe: Recipe
) -> Combination:
    """Stack ``experts``, of shape experts × fits × ``folds.scored`` × classes.

    ``expected`` is each one's share before any label is seen. The mask ``used`` picks the held-out
    labels to learn from, of which there may be none.
    """
    scales, means, held = _standardise(experts, folds)
    n_classes, likelihood = folds.labels.n_classes, _Likelihood.of(folds, used)
    unevenness = 1 - 1 / (folds.counts.mean() * (1 / folds.counts).mean())
    means *= unevenness if recipe.recentre else 0
    held = (held - means[:, folds.fit_of]) * scales[:, folds.fit_of, None]

    def blend(weights: np.ndarray) -> np.ndarray:
        return np.tensordot(weights.astype(np.float32), held, 1)

    def weights_loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        value, slopes = likelihood(blend(weights))
        return value, np.tensordot(held, slopes, 2)

    def offsets_loss(offsets: np.ndarray) -> tuple[float, np.ndarray]:
        value, slopes = likelihood(logits + offsets.astype(np.float32))
        return value, slopes.sum(axis=0)

    # The share of an expert that has nothing to say goes to the others.
    varies = scales[:, -1] > 0
    expected = expected * varies / (expected @ varies or 1)
    sharpness = float(likelihood.sharpnesses(blend(expected)) @ SHARPNESSES)
    spreads = np.full(len(held), recipe.coefficient_spread * max(sharpness, LEAST_SCALE))
    weights = posterior_mode(weights_loss, sharpness * expected, spreads, (0.0, np.inf))
    logits, spreads = blend(weights), np.full(n_classes, recipe.offset_spread * sharpness)
    offsets = posterior_mode(offsets_loss, np.zeros(n_classes), spreads, (-np.inf, np.inf))
    coefficients = weights * scales[:, -1]
    offsets -= coefficients @ means[:, -1]
    return Combination.of(experts, coefficients, offsets, weights * varies)


def _standardise(experts: np.ndarray, folds: Folds) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each expert and fit, the inverse of its spread and μ; and the held-out scores."""
    n_reference, n_rows = len(folds.reference), experts.shape[2]
    experts = experts - experts.mean(axis=3, keepdims=True)
    reference = experts[:, :, :n_reference]
    held = experts[:, folds.fit_of, np.arange(n_reference, n_rows)]
    means = reference.sum(axis=2) / np.float32(n_reference + MEAN_SHRINKAGE)
    squares = np.square(reference - means[:, :, None]).sum(axis=(2, 3))
    squares += np.square(held).sum(axis=(1, 2))[:, None]
    spreads = np.sqrt(squares / np.float32(n_rows * experts.shape[3]))
    # An expert that scores all rows alike has only rounding error to offer.
    varies = (np.ptp(experts[:, -1], axis=1).max(axis=1)[:, None] > 1e-5) & (spreads > 1e-9)
    return np.divide(1, spreads, out=np.zeros_like(spreads), where=varies), means, held


@dataclass(frozen=True)
class _Likelihood:
    """The weighted cross-entropy of the held-out labels.

    Their classes' shares enter as an offset, so that the logits themselves assume equal ones.
    """

    targets: np.ndarray
    costs: np.ndarray
    log_shares: np.ndarray

    @classmethod
    def of(cls, folds: Folds, used: np.ndarray) -> Self:
        labels, costs = folds.labels, np.zeros(len(used), np.float32)
        if used.any():
            mask = np.zeros(len(labels.rows), bool)
            mask[folds.held[used]] = True
            costs = labels.costs(mask)[folds.held]
        totals = np.bincount(targets := labels.targets[folds.held], costs, labels.n_classes)
        return cls(targets, costs, np.log(np.maximum(totals, 1e-3)).astype(np.float32))

    def __call__(self, logits: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss, and its gradient in the logits."""
        right = np.arange(len(logits)), self.targets
        logs = log_softmax(logits + self.log_shares, axis=1)
        slopes = np.exp(logs)
        slopes[right] -= 1
        return -float(self.costs @ logs[right].astype(np.float64)), slopes * self.costs[:, None]

    def sharpnesses(self, logits: np.ndarray) -> np.ndarray:
        """The posterior of τ in ``softmax(τ · logits)``, over ``SHARPNESSES``."""
        rows = np.arange(0, len(logits), 1 + len(logits) // MAX_SHARPNESS_LABELS)
        logs = log_softmax(SHARPNESSES[:, None, None] * logits[rows] + self.log_shares, axis=2)
        evidence = logs[:, np.arange(len(rows)), self.targets[rows]] @ self.costs[rows]
        return softmax(evidence)


def posterior_mode(
    loss: Loss,
    mean: np.ndarray,
    spreads: np.ndarray,
    bounds: tuple[float | np.ndarray, float | np.ndarray],
) -> np.ndarray:
    """Minimise ``loss(x) + ½ ‖(x − mean) / spreads‖²``. A spread of 0 holds its x at the mean."""

    def penalised(distance: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = loss(mean + spreads * distance)
        return value + distance @ distance / 2, spreads * gradient + distance

    limits = optimize.Bounds(*((bound - mean) / np.maximum(spreads, 1e-9) for bound in bounds))
    found = optimize.minimize(penalised, np.zeros(len(mean)), jac=True, bounds=limits, tol=1e-5)
    return np.clip(mean + spreads * found.x, *bounds)
