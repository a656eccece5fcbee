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

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np
import scipy
from scipy.special import expit, logit, softmax

from .folds import Folds
from .recipe import Recipe
from .selection import are_picked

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
    picked: bool = False
    """Whether the scores show that the labelled rows were picked for being doubtful."""

    @classmethod
    def from_weights(
        cls, scores: np.ndarray, coefficients: np.ndarray, offsets: np.ndarray, parts: np.ndarray
    ) -> Self:
        logits = np.tensordot(coefficients.astype(np.float32), scores, 1)
        logits += offsets.astype(np.float32)
        return cls(coefficients, offsets, parts / (parts.sum() or 1), logits)


class MetaLearner(Protocol):
    """Made from the scores of the fits without each fold, which every combination learns from.

    Each learner's have the shape folds × ``Folds.scored`` × classes.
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

    def __init__(self, scores: Sequence[np.ndarray], folds: Folds, recipe: Recipe) -> None:
        self.folds, self.recipe = folds, recipe
        self.held = held = _centred(_held_out(scores, folds))
        """Each learner's scaled s of the held-out labels."""
        self.held_squares = np.einsum("eci,eci->e", held, held, dtype=np.float64)
        self.means = np.empty((*held.shape[:2], folds.n_folds), np.float32)
        """Each learner's scaled μ in each fold's fit."""
        self.in_fold = (folds.fit_of == np.arange(folds.n_folds)[:, None]).astype(np.float32)
        by_fold = np.empty((len(held), folds.n_folds), np.float32)
        for fold in range(folds.n_folds):
            reference = np.array([each[fold, : len(folds.reference)] for each in scores])
            by_fold[:, fold], means = self._moments(_centred(reference))
            self.means[..., fold] = by_fold[:, fold, None] * means
        held *= by_fold[:, None, folds.fit_of]

    def combine(
        self, scores: np.ndarray, mask: np.ndarray, expected: np.ndarray, used: np.ndarray
    ) -> Combination:
        recipe, likelihood = self.recipe, _Likelihood.from_folds(self.folds, used)
        held, centred = self.held.reshape(len(self.held), -1), _centred(scores)
        scales, means = self._moments(centred[..., : len(self.folds.reference)])
        # A learner that scores all rows alike has only rounding error to offer.
        varies = (np.ptp(centred, axis=2).max(axis=1) > 1e-5) & (scales > 0)
        del centred

        def blend(point: np.ndarray) -> np.ndarray:
            """A point is a, followed by β."""
            a, beta = point[:-1].astype(np.float32), np.float32(point[-1])
            logits = (a @ held).reshape(self.held.shape[1:])
            logits -= np.tensordot(beta * a, self.means, 1) @ self.in_fold
            return logits

        def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
            value, slopes = likelihood(blend(point))
            by_score = held @ slopes.ravel()
            by_mean = np.tensordot(self.means, slopes @ self.in_fold.T, 2)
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

        offsets = likelihood.best_offsets(of_held := blend(point), recipe.offset_spread * tau)
        of_used, coefficients = of_held[:, used].T + offsets, point[:-1] * scales
        offsets -= point[-1] * coefficients @ means
        found = Combination.from_weights(scores, coefficients, offsets, point[:-1])
        return replace(found, picked=are_picked(of_used, found.logits[: len(self.folds.reference)]))

    def _moments(self, reference: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From one fit's centred scores of the reference: each learner's inverse spread, and μ."""
        means = reference.sum(axis=2) / np.float32(reference.shape[2] + MEAN_SHRINKAGE)
        squares = np.square(reference - means[..., None]).sum(axis=(1, 2)) + self.held_squares
        spreads = np.sqrt(squares / (reference[0].size + self.held[0].size), dtype=np.float32)
        return np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > 1e-9), means


class SigmoidLearner:
    """For several classes a document: ``Σ a[e] s[e] + b₀ + b``, with a sigmoid for each class.

    Each s[e] is scaled to a mean of 0 and a spread of 1 over all classes together. a, b₀ and the
    classes' offsets b are the posterior mode.
    """

    def __init__(self, scores: Sequence[np.ndarray], folds: Folds, recipe: Recipe) -> None:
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


def _held_out(scores: Sequence[np.ndarray], folds: Folds) -> np.ndarray:
    """Learners × ``folds.held`` × classes, each from the fit that did not see that label."""
    rows = np.arange(len(folds.reference), len(folds.scored))
    return np.array([each[folds.fit_of, rows] for each in scores])


def _centred(scores: np.ndarray) -> np.ndarray:
    """Learners × rows × classes as learners × classes × rows, less each row's mean."""
    by_class = scores.swapaxes(1, 2).copy()
    by_class -= by_class.mean(axis=1, keepdims=True)
    return by_class


def exponentiate(logits: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Turn ``logits``, of shape classes × rows, into odds, in place.

    Returns the log-probability of each row's target, and the sum of each row's odds.
    """
    logits -= logits.max(axis=0)
    right = logits[targets, np.arange(len(targets))].astype(np.float64)
    totals = np.exp(logits, out=logits).sum(axis=0)
    return right - np.log(totals), totals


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
        """The loss, and its gradient in the ``logits``, which takes their place."""
        logits += self.log_shares
        right, totals = exponentiate(logits, self.targets)
        logits *= self.costs / totals
        logits[self.targets, np.arange(len(self.targets))] -= self.costs
        return -float(self.costs @ right), logits

    def mean_tau(self, logits: np.ndarray) -> float:
        """The posterior mean of τ in ``softmax(τ · logits)``."""
        some = slice(None, None, 1 + len(self.targets) // MAX_TAU_LABELS)
        targets, logits = self.targets[some], np.ascontiguousarray(logits[:, some])
        logs = [exponentiate(tau * logits + self.log_shares, targets)[0] for tau in TAUS]
        return float(softmax(np.array(logs) @ self.costs[some]) @ TAUS)

    def best_offsets(self, logits: np.ndarray, spread: float) -> np.ndarray:
        """The posterior mode of what to add to each class's logits."""
        odds = logits + self.log_shares
        right, totals = exponentiate(odds, self.targets)
        start, counts = -self.costs @ right, np.bincount(self.targets, self.costs, len(odds))

        def loss(offsets: np.ndarray) -> tuple[float, np.ndarray]:
            """An offset multiplies its class's odds, so no logit is exponentiated again."""
            offsets = (offsets - offsets.max()).clip(-40)
            factors = np.exp(offsets, dtype=np.float32)
            moved = factors @ odds
            value = start + self.costs @ np.log(moved / totals, dtype=np.float64) - counts @ offsets
            return value, factors * (odds @ (self.costs / moved)) - counts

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
