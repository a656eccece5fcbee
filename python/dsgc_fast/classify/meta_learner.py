"""The meta-learner of stacking (Wolpert, 1992): a weight for each base learner's scores.

The weights are fitted to held-out labels. Each learner's scores s[e] are scaled to a spread of 1,
and μ[e] is their mean on unlabelled rows. With one class a document,

    logits = Σ a[e] (s[e] − β μ[e]) + b,    a ≥ 0,  0 ≤ β ≤ 1

A few labels cannot settle all of that at once, so it is found in three steps, each with a prior.

1. The inverse temperature τ of the expected blend: its posterior mean, under a log-uniform prior.
2. a and β: their posterior mode, with a expected near τ times each learner's share. β is expected
   near the unevenness of the labels, since a class's scores rise with its number of labels.
3. b: its posterior mode, expected near 0.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import optimize
from scipy.special import expit, log_softmax, logit, softmax

from .folds import Folds
from .recipe import Recipe

# The grid for the posterior of τ.
INVERSE_TEMPERATURES = np.geomspace(0.01, 6, 32, dtype=np.float32)
# Subsample to this many labels when fitting τ.
MAX_TAU_LABELS = 400
# A floor on the prior scale of a, so that one good learner can gain weight when the blend is weak.
LEAST_SCALE = 0.4
# The prior deviation of β. Held at its mean, β halves the recall of a rare class.
RECENTRING_SPREAD = 0.3
# μ is drawn toward 0 by the weight of this many rows.
MEAN_SHRINKAGE = 20
# With sigmoids: the prior mean of the sum of a, and the prior deviations of each a and of b₀.
SIGMOID_SCALE, SIGMOID_SPREAD, INTERCEPT_SPREAD = 1.5, 0.4, 2.0
# The logit of a class that has no label.
NEVER = -20.0

Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]


@dataclass(frozen=True)
class Combination:
    """``Σ coefficients[e] · scores[e] + offsets`` gives logits; a softmax's take the classes to be
    equally common."""

    coefficients: np.ndarray
    offsets: np.ndarray
    shares: np.ndarray
    """Each learner's part of the decision."""
    logits: np.ndarray
    """The last fit's, for ``Folds.scored``."""

    @classmethod
    def from_weights(
        cls, scores: np.ndarray, coefficients: np.ndarray, offsets: np.ndarray, parts: np.ndarray
    ) -> Self:
        logits = np.tensordot(coefficients.astype(np.float32), scores[:, -1], 1)
        logits += offsets.astype(np.float32)
        return cls(coefficients, offsets, parts / (parts.sum() or 1), logits)


def combine_softmax(
    scores: np.ndarray, folds: Folds, expected: np.ndarray, used: np.ndarray, recipe: Recipe
) -> Combination:
    """Stack ``scores``, of shape learners × fits × ``folds.scored`` × classes.

    ``expected`` is each one's share before any label is seen. The mask ``used`` picks the held-out
    labels to learn from, of which there may be none.
    """
    scales, means, held = _standardise(scores, folds)
    n_classes, likelihood = folds.labels.n_classes, _Likelihood.from_folds(folds, used)
    held = held * scales[:, folds.fit_of, None]
    held_means = (means * scales[..., None])[:, folds.fit_of]

    def blend(point: np.ndarray) -> np.ndarray:
        """A point is a, followed by β."""
        a, beta = point[:-1].astype(np.float32), np.float32(point[-1])
        return np.tensordot(a, held, 1) - np.tensordot(beta * a, held_means, 1)

    def point_loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        value, slopes = likelihood(blend(point))
        by_score, by_mean = np.tensordot(held, slopes, 2), np.tensordot(held_means, slopes, 2)
        return value, np.append(by_score - point[-1] * by_mean, -point[:-1] @ by_mean)

    def offsets_loss(offsets: np.ndarray) -> tuple[float, np.ndarray]:
        value, slopes = likelihood(logits + offsets.astype(np.float32))
        return value, slopes.sum(axis=0)

    # The share of a learner that has nothing to say goes to the others.
    varies = scales[:, -1] > 0
    expected = expected * varies / (expected @ varies or 1)
    unevenness = 1 - 1 / (folds.counts.mean() * (1 / folds.counts).mean())
    beta, beta_spread = (unevenness, RECENTRING_SPREAD) if recipe.recentre else (0.0, 0.0)
    tau = float(likelihood.tau_posterior(blend(np.append(expected, beta))) @ INVERSE_TEMPERATURES)

    sizes = len(held), 1
    spreads = np.repeat([recipe.coefficient_spread * max(tau, LEAST_SCALE), beta_spread], sizes)
    bounds = 0.0, np.repeat([np.inf, 1.0], sizes)
    point = posterior_mode(point_loss, np.append(tau * expected, beta), spreads, bounds)

    logits, spreads = blend(point), np.full(n_classes, recipe.offset_spread * tau)
    offsets = posterior_mode(offsets_loss, np.zeros(n_classes), spreads, (-np.inf, np.inf))
    coefficients = point[:-1] * scales[:, -1]
    offsets -= point[-1] * coefficients @ means[:, -1]
    return Combination.from_weights(scores, coefficients, offsets, point[:-1] * varies)


def combine_sigmoids(
    scores: np.ndarray, folds: Folds, expected: np.ndarray, used: np.ndarray, recipe: Recipe
) -> Combination:
    """For several classes a document: ``Σ a[e] s[e] + b₀ + b``, with a sigmoid for each class.

    Each s[e] is scaled to a mean of 0 and a spread of 1 over all classes together. a, b₀ and the
    classes' offsets b are the posterior mode. The arguments are those of ``combine_softmax``.
    """
    labels, n_learners, n_reference = folds.labels, len(scores), len(folds.reference)
    held = scores[:, folds.fit_of, np.arange(n_reference, scores.shape[2])]
    # A fit scores its own labels far more boldly, so the held-out scores stand in for those.
    typical = np.concatenate([scores[:, -1, :n_reference], held], axis=1)
    means, spreads = typical.mean(axis=(1, 2)), typical.std(axis=(1, 2))
    scales = np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > 1e-6)
    standard = (held[:, used] - means[:, None, None]) * scales[:, None, None]
    wanted, costs = labels.indicators(folds.held[used]), folds.held_weights[used, None]
    # A fit that saw no label of a class says nothing of how well a fit that did will find it.
    seen = np.array([labels.counts(mask) > 0 for mask in folds.masks])
    costs = (costs * seen[folds.fit_of[used]]).astype(np.float32)

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        a, intercept, b = np.split(point.astype(np.float32), [n_learners, n_learners + 1])
        logits = np.tensordot(a, standard, 1) + intercept + b
        slopes = (expit(logits) - wanted) * costs
        softplus = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits)))
        value = (costs * (softplus - wanted * logits)).sum(dtype=np.float64)
        return float(value), np.r_[np.tensordot(standard, slopes, 2), slopes.sum(), slopes.sum(0)]

    expected = expected * (scales > 0)
    sizes = [n_learners, 1, labels.n_classes]
    intercept = logit(labels.density(folds.masks[-1])) - SIGMOID_SCALE**2 / 2
    point = posterior_mode(
        loss,
        np.r_[SIGMOID_SCALE * expected / (expected.sum() or 1), intercept, np.zeros(sizes[2])],
        np.repeat([SIGMOID_SPREAD, INTERCEPT_SPREAD, recipe.offset_spread], sizes),
        (np.repeat([0, -np.inf, -np.inf], sizes), np.inf),
    )
    a, intercept, offsets = np.split(point, [n_learners, n_learners + 1])
    # A class that has no label at all is never given.
    offsets = np.where(seen[-1], offsets + intercept - a * scales @ means, NEVER)
    return Combination.from_weights(scores, a * scales, offsets, a * (scales > 0))


def _standardise(scores: np.ndarray, folds: Folds) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each learner and fit, the inverse of its spread and μ; and the held-out scores."""
    n_reference, n_rows = len(folds.reference), scores.shape[2]
    scores = scores - scores.mean(axis=3, keepdims=True)
    reference = scores[:, :, :n_reference]
    held = scores[:, folds.fit_of, np.arange(n_reference, n_rows)]
    means = reference.sum(axis=2) / np.float32(n_reference + MEAN_SHRINKAGE)
    squares = np.square(reference - means[:, :, None]).sum(axis=(2, 3))
    squares += np.square(held).sum(axis=(1, 2))[:, None]
    spreads = np.sqrt(squares / np.float32(n_rows * scores.shape[3]))
    # A learner that scores all rows alike has only rounding error to offer.
    varies = (np.ptp(scores[:, -1], axis=1).max(axis=1)[:, None] > 1e-5) & (spreads > 1e-9)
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
    def from_folds(cls, folds: Folds, used: np.ndarray) -> Self:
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

    def tau_posterior(self, logits: np.ndarray) -> np.ndarray:
        """The posterior of τ in ``softmax(τ · logits)``, over ``INVERSE_TEMPERATURES``."""
        rows = np.arange(0, len(logits), 1 + len(logits) // MAX_TAU_LABELS)
        logs = log_softmax(
            INVERSE_TEMPERATURES[:, None, None] * logits[rows] + self.log_shares, axis=2
        )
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
