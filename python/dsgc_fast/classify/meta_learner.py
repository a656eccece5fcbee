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
from typing import Protocol, Self

import numpy as np
import scipy
from scipy.special import expit, logit, softmax

from .folds import Folds
from .recipe import Recipe

# The grid for the posterior of τ.
TAUS = np.geomspace(0.01, 6, 32, dtype=np.float32)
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
    """For ``Folds.scored``."""

    @classmethod
    def from_weights(
        cls, scores: np.ndarray, coefficients: np.ndarray, offsets: np.ndarray, parts: np.ndarray
    ) -> Self:
        logits = np.tensordot(coefficients.astype(np.float32), scores, 1)
        logits += offsets.astype(np.float32)
        return cls(coefficients, offsets, parts / (parts.sum() or 1), logits)


class MetaLearner(Protocol):
    """Made from the scores of the fits without each fold, which every combination learns from.

    They have the shape learners × folds × ``Folds.scored`` × classes.
    """

    def combine(
        self, scores: np.ndarray, mask: np.ndarray, expected: np.ndarray, used: np.ndarray
    ) -> Combination:
        """Stack the ``scores`` of the fit to the labels in ``mask``.

        ``expected`` is each learner's share before any label is seen. The mask ``used`` picks the
        held-out labels to learn from, of which there may be none.
        """


class SoftmaxLearner:
    """For one class a document. Its arrays are classes × rows, which makes the sums faster."""

    def __init__(self, scores: np.ndarray, folds: Folds, recipe: Recipe) -> None:
        self.folds, self.recipe = folds, recipe
        held = _centred(_held_out(scores, folds))
        self.held_squares = np.square(held).sum(axis=(1, 2))
        self.terms = np.concatenate([held, held])
        """Each learner's scaled s of the held-out labels, and then each one's scaled μ."""
        for fold in range(folds.n_folds):
            scales, means = self._moments(_centred(scores[:, fold]))
            in_fold = folds.fit_of == fold
            self.terms[: len(held), :, in_fold] *= scales[:, None, None]
            self.terms[len(held) :, :, in_fold] = (scales[:, None] * means)[..., None]

    def combine(
        self, scores: np.ndarray, mask: np.ndarray, expected: np.ndarray, used: np.ndarray
    ) -> Combination:
        recipe, likelihood = self.recipe, _Likelihood.from_folds(self.folds, used)
        terms, centred = self.terms.reshape(len(self.terms), -1), _centred(scores)
        scales, means = self._moments(centred)
        # A learner that scores all rows alike has only rounding error to offer.
        varies = (np.ptp(centred, axis=2).max(axis=1) > 1e-5) & (scales > 0)

        def blend(point: np.ndarray) -> np.ndarray:
            """A point is a, followed by β."""
            factors = np.concatenate([point[:-1], -point[-1] * point[:-1]], dtype=np.float32)
            return (factors @ terms).reshape(self.terms.shape[1:])

        def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
            value, slopes = likelihood(blend(point))
            by_score, by_mean = (terms @ slopes.ravel()).reshape(2, -1)
            return value, np.append(by_score - point[-1] * by_mean, -point[:-1] @ by_mean)

        # The share of a learner that has nothing to say goes to the others.
        expected = expected * varies / (expected @ varies or 1)
        counts = self.folds.labels.counts(mask)
        unevenness = 1 - 1 / (counts.mean() * (1 / counts).mean())
        beta, beta_spread = (unevenness, RECENTRING_SPREAD) if recipe.recentre else (0.0, 0.0)
        tau = likelihood.mean_tau(blend(np.append(expected, beta)))

        spreads = np.append(recipe.coefficient_spread * max(tau, LEAST_SCALE) * varies, beta_spread)
        bounds = 0.0, np.append(np.full(len(scores), np.inf), 1.0)
        point = posterior_mode(loss, np.append(tau * expected, beta), spreads, bounds)

        offsets = likelihood.best_offsets(blend(point), recipe.offset_spread * tau)
        coefficients = point[:-1] * scales
        offsets -= point[-1] * coefficients @ means
        return Combination.from_weights(scores, coefficients, offsets, point[:-1])

    def _moments(self, centred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each learner in one fit, the inverse of its spread, and μ."""
        reference = centred[..., : len(self.folds.reference)]
        means = reference.sum(axis=2) / np.float32(reference.shape[2] + MEAN_SHRINKAGE)
        squares = np.square(reference - means[..., None]).sum(axis=(1, 2)) + self.held_squares
        spreads = np.sqrt(squares / np.float32(centred[0].size))
        return np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > 1e-9), means


class SigmoidLearner:
    """For several classes a document: ``Σ a[e] s[e] + b₀ + b``, with a sigmoid for each class.

    Each s[e] is scaled to a mean of 0 and a spread of 1 over all classes together. a, b₀ and the
    classes' offsets b are the posterior mode.
    """

    def __init__(self, scores: np.ndarray, folds: Folds, recipe: Recipe) -> None:
        self.folds, self.recipe, self.held = folds, recipe, _held_out(scores, folds)
        # A fit that saw no label of a class says nothing of how well a fit that did will find it.
        seen = np.array([folds.labels.counts(mask) > 0 for mask in folds.masks])
        self.costs = (folds.held_weights[:, None] * seen[folds.fit_of]).astype(np.float32)

    def combine(
        self, scores: np.ndarray, mask: np.ndarray, expected: np.ndarray, used: np.ndarray
    ) -> Combination:
        folds, labels, n_learners = self.folds, self.folds.labels, len(scores)
        # A fit scores its own labels far more boldly, so the held-out scores stand in for those.
        typical = np.concatenate([scores[:, : len(folds.reference)], self.held], axis=1)
        means, spreads = typical.mean(axis=(1, 2)), typical.std(axis=(1, 2))
        scales = np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > 1e-6)
        standard = (self.held[:, used] - means[:, None, None]) * scales[:, None, None]
        wanted, costs = labels.indicators(folds.held[used]), self.costs[used]

        def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
            a, intercept, b = np.split(point.astype(np.float32), [n_learners, n_learners + 1])
            logits = np.tensordot(a, standard, 1) + intercept + b
            slopes = (expit(logits) - wanted) * costs
            softplus = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits)))
            value = (costs * (softplus - wanted * logits)).sum(dtype=np.float64)
            by_learner = np.tensordot(standard, slopes, 2)
            return float(value), np.r_[by_learner, slopes.sum(), slopes.sum(axis=0)]

        expected = expected * (scales > 0)
        sizes = [n_learners, 1, labels.n_classes]
        intercept = logit(labels.density(mask)) - SIGMOID_SCALE**2 / 2
        point = posterior_mode(
            loss,
            np.r_[SIGMOID_SCALE * expected / (expected.sum() or 1), intercept, np.zeros(sizes[2])],
            np.repeat([SIGMOID_SPREAD, INTERCEPT_SPREAD, self.recipe.offset_spread], sizes),
            (np.repeat([0, -np.inf, -np.inf], sizes), np.inf),
        )
        a, intercept, offsets = np.split(point, [n_learners, n_learners + 1])
        # A class that has no label at all is never given.
        offsets = np.where(labels.counts(mask) > 0, offsets + intercept - a * scales @ means, NEVER)
        return Combination.from_weights(scores, a * scales, offsets, a * (scales > 0))


def _held_out(scores: np.ndarray, folds: Folds) -> np.ndarray:
    """Learners × ``folds.held`` × classes, each from the fit that did not see that label."""
    return scores[:, folds.fit_of, np.arange(len(folds.reference), scores.shape[2])]


def _centred(scores: np.ndarray) -> np.ndarray:
    """Learners × rows × classes as learners × classes × rows, less each row's mean."""
    by_class = scores.swapaxes(1, 2).copy()
    by_class -= by_class.mean(axis=1, keepdims=True)
    return by_class


def log_probabilities(logits: np.ndarray) -> np.ndarray:
    """The log-softmax, in place, of ``logits`` whose last two axes are classes and rows."""
    logits -= logits.max(axis=-2, keepdims=True)
    logits -= np.log(np.exp(logits).sum(axis=-2, keepdims=True))
    return logits


@dataclass(frozen=True)
class _Likelihood:
    """The weighted cross-entropy of the held-out labels, given logits of shape classes × labels.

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
        return cls(targets, costs, np.log(np.maximum(totals, 1e-3)).astype(np.float32)[:, None])

    def __call__(self, logits: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss, and its gradient in the logits."""
        right = self.targets, np.arange(len(self.targets))
        logs = log_probabilities(logits + self.log_shares)
        slopes = np.exp(logs)
        slopes[right] -= 1
        return -float(self.costs @ logs[right].astype(np.float64)), slopes * self.costs

    def mean_tau(self, logits: np.ndarray) -> float:
        """The posterior mean of τ in ``softmax(τ · logits)``."""
        some = slice(None, None, 1 + len(self.targets) // MAX_TAU_LABELS)
        targets, tempered = self.targets[some], np.multiply.outer(TAUS, logits[:, some])
        logs = log_probabilities(tempered + self.log_shares)
        return float(softmax(logs[:, targets, np.arange(len(targets))] @ self.costs[some]) @ TAUS)

    def best_offsets(self, logits: np.ndarray, spread: float) -> np.ndarray:
        """The posterior mode of what to add to each class's logits."""

        def loss(offsets: np.ndarray) -> tuple[float, np.ndarray]:
            value, slopes = self(logits + offsets.astype(np.float32)[:, None])
            return value, slopes.sum(axis=1)

        zeros = np.zeros(len(logits))
        return posterior_mode(loss, zeros, zeros + spread, (-np.inf, np.inf))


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

    limits = scipy.optimize.Bounds(
        *((bound - mean) / np.maximum(spreads, 1e-9) for bound in bounds)
    )
    found = scipy.optimize.minimize(
        penalised, np.zeros(len(mean)), jac=True, bounds=limits, tol=1e-5
    )
    return np.clip(mean + spreads * found.x, *bounds)
