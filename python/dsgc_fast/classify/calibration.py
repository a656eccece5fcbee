"""The confidence: temperature scaling (Guo et al., 2017), with an offset for each class.

The probability that the class c is right is ``softmax(τ · scores + b)[c]``, where the scores are
the logits at a spread of 1. τ and b are each the mode of a posterior, so held-out labels move them
away from a prior only as far as those labels are many. Neither changes a predicted class.
"""

from typing import NamedTuple

import numpy as np
import scipy
from scipy.special import log_softmax, softmax

from ..linalg.kmeans import means
from ..linalg.rows import sample_rows
from .meta_learner import exponentiate, posterior_mode
from .outputs import OneClass

# The fewest rows that show the spread of a fit's logits.
LEAST_ROWS = 100
# The prior on τ is Student's t with this scale, around this times the classes' ``separation``.
TAU_SCALE, SEPARATED_TAU = 0.35, 2.2
# The prior probability that τ is 0 instead: that the classes follow nothing in the documents.
NO_SIGNAL = 1 / 3
# Two labels that are alike by chance each vouch for the other, so held-out scores vary this many
# times as much as independent ones. Random labels give 1.4 to 1.9.
DEPENDENCE = 1.5
# The texts that spell out a class's name count for this many labels in all. This share of them
# mention it in passing, and say nothing of their class.
MENTIONS_WEIGHT, STRAY_MENTIONS = 10.0, 0.05
# The prior deviation of an offset, for a class that seems to have almost no rows.
MAX_OFFSET_DEVIATION = 3.0
# How far an offset may rise over that of the largest class. With many classes, the likelihood has
# a false mode in which one of them takes all the probability.
MAX_OFFSET = 1.0
# N labels cannot rule out mistakes at a rate of 2 / N. This many more are added to that N.
PRIOR_LABELS = 50
# Logits that barely vary are stretched by at most this factor.
MAX_FACTOR = 4.0
# Subsample to this many documents for a mean over the collection, and labels for τ.
MAX_ROWS, MAX_LABELS = 2_000, 1_000
# A τ of 0 would leave the rows with no order.
TAUS = np.linspace(0.02, 5, 32)


class HeldOut(NamedTuple):
    """The held-out labels of a fit with one class a document."""

    scores: np.ndarray
    """Their logits, each over the spread of the fit that gave them, so that the fits compare."""
    means: np.ndarray
    """For each, the mean scores of typical documents in that fit."""
    targets: np.ndarray
    weights: np.ndarray
    log_shares: np.ndarray
    """Of the classes among the labels. The ``weights`` keep those shares."""


class Examples(NamedTuple):
    """Documents whose class is known, with their scores in a fit that was not told it."""

    scores: np.ndarray
    """Classes × documents."""
    targets: np.ndarray
    weights: np.ndarray
    log_shares: np.ndarray | float = 0.0
    """Of the classes among these documents."""
    noise: float = 1e-9
    """The share of the ``targets`` that are random."""

    def loss(self, tau: float) -> float:
        logits = np.float32(tau) * self.scores + self.log_shares
        right = np.exp(exponentiate(logits, self.targets)[0])
        return -self.weights @ np.log((1 - self.noise) * right + self.noise / len(logits))


def fit_calibrator(
    typical: np.ndarray,
    held: HeldOut,
    mentions: tuple[np.ndarray, np.ndarray] | None,
    shares: np.ndarray,
    shift: np.ndarray,
) -> OneClass:
    """The output function for ``logits + shift``, where the logits take the classes to be equal.

    ``typical`` has the logits of a sample of the documents, and ``mentions`` those of the texts
    that spell out a name, with its class. ``shares`` are what the classes are expected to have.
    """
    rng = np.random.default_rng(0)
    typical = typical[sample_rows(np.arange(len(typical)), MAX_ROWS, rng)]
    scale, some = spread(typical), sample_rows(np.arange(len(held.targets)), MAX_LABELS, rng)
    scores, weights = held.scores[some].T.copy(), held.weights[some] / DEPENDENCE
    examples = [Examples(scores, held.targets[some], weights, held.log_shares[:, None])]
    if mentions is not None and (n := len(mentions[1])):
        scores, weights = mentions[0].T / scale, np.full(n, MENTIONS_WEIGHT / n)
        examples.append(Examples(scores, mentions[1], weights, noise=STRAY_MENTIONS))
    tau = min(_fit_tau(examples, SEPARATED_TAU * separation(typical)), MAX_FACTOR * scale)
    offsets = _fit_offsets(tau, typical / scale, held, shares)
    factors = np.full(len(shares), tau / scale, np.float32)
    least_doubt = 2 / (float(held.weights.sum()) + PRIOR_LABELS)
    return OneClass(factors, (offsets - factors * shift).astype(np.float32), least_doubt)


def spread(logits: np.ndarray) -> float:
    """How widely logits vary, apart from each class's mean and each row's."""
    centred = logits - logits.mean(axis=0)
    return float((centred - centred.mean(axis=1, keepdims=True)).std()) + 1e-9


def separation(logits: np.ndarray) -> float:
    """From 0 to 1, how clearly the rows form a cluster for each class. It needs no labels.

    It compares the variance within the predicted classes with that of Gaussian noise.
    """

    def within(points: np.ndarray) -> float:
        points = points - points.mean(axis=0)
        points -= points.mean(axis=1, keepdims=True)
        _, classes = np.unique(points.argmax(axis=1), return_inverse=True)
        left = np.square(points - means(points, classes)[classes]).sum()
        total = np.square(points).sum()
        return float((left + 1e-9) / (total + 1e-9))

    noise = np.random.default_rng(0).standard_normal(logits.shape, np.float32)
    return max(0.0, 1 - within(logits) / within(noise))


def _fit_tau(examples: list[Examples], expected: float) -> float:
    """The posterior mode, times the posterior probability that there is any signal."""

    def loss(tau: float) -> float:
        return sum(each.loss(tau) for each in examples)

    def penalty(tau: np.ndarray) -> np.ndarray:
        return 2 * np.log1p(np.square((tau - expected) / TAU_SCALE) / 3)  # 3 degrees of freedom.

    mode = scipy.optimize.minimize_scalar(lambda t: loss(t) + penalty(t), bounds=TAUS[[0, -1]]).x
    prior = np.r_[np.log(NO_SIGNAL), np.log1p(-NO_SIGNAL) + log_softmax(-penalty(TAUS))]
    no_signal = softmax(prior - [loss(tau) for tau in (0, *TAUS)])[0]
    return float(max(mode * (1 - no_signal), TAUS[0]))


def _fit_offsets(tau: float, typical: np.ndarray, held: HeldOut, shares: np.ndarray) -> np.ndarray:
    """b, from the likelihood of the held-out labels' scores given their class.

    People label class by class, so the labels' counts do not show how common a class is. But
    p(scores | c) ∝ p(c | scores) / π[c], where π is the mean probability over ``typical`` rows.
    If the labels of the other classes score as high for c as those rows do, c must be rare.
    """
    expected = np.log(shares / shares.max())
    if len(typical) < LEAST_ROWS or not len(held.targets):
        return expected
    centred = held.scores - held.means + typical.mean(axis=0)
    rows, labels = (softmax(tau * each.astype(np.float64), axis=1) for each in (typical, centred))
    counts = np.bincount(held.targets, held.weights, len(shares))

    def loss(offsets: np.ndarray) -> tuple[float, np.ndarray]:
        odds = np.exp(offsets - offsets.max())
        by_row, by_label = 1 / (rows @ odds), 1 / (labels @ odds)
        found = by_row @ rows / len(rows)
        value = counts @ np.log(found) - held.weights @ np.log(by_label)
        of_rows = (rows @ (counts / found) * by_row**2) @ rows / len(rows)
        return float(value), odds * ((held.weights * by_label) @ labels - of_rows)

    # The smaller a class, the less its logarithm is known.
    deviations = np.minimum(shares.mean() / shares, MAX_OFFSET_DEVIATION)
    return posterior_mode(loss, expected, deviations, (-40.0, MAX_OFFSET))
