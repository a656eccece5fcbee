"""Fitting the default head: stack the base learners, allow for prior shift, and calibrate."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from ..linalg.rows import sample_rows
from .base_learners import BaseLearners
from .calibration import LEAST_ROWS, HeldOut, fit_calibrator, spread
from .estimate import Tested
from .folds import Folds
from .names import Seeds
from .outputs import OneClass, SeveralClasses, best_thresholds
from .ridge import ViewScorer
from .stack import Stack

# Subsample to this many unlabelled documents to estimate the classes' shares and thresholds.
SHARE_SAMPLE = 6_000
# The labels' counts to these powers run from "chosen class by class" to "drawn at random".
COUNT_POWERS = np.linspace(0, 1, 5)
# The signal at which that power, and EM's change, count for half.
HALF_POWER, HALF_CHANGE = 0.3, 0.15
# The candidates for ``SeveralClasses.power``.
POWERS = np.geomspace(0.1, 10, 60)


class Calibrated(NamedTuple):
    """How the stack's logits become probabilities."""

    prior: np.ndarray
    """The classes' shares, as the labels suggest them."""
    shift: np.ndarray
    """What to add to the logits."""
    output: OneClass | SeveralClasses
    tested: Tested | None


@dataclass(frozen=True)
class Stacked:
    """The fitted stack, and what was learned on the way."""

    stack: Stack
    logits: np.ndarray
    calibrated: Calibrated
    scorer_shares: dict[str, float]
    """The part of the decision that each kind of scorer makes."""


def fit_stack(
    learners: BaseLearners,
    seeds: Seeds | None,
    class_weights: np.ndarray | None,
    rng: np.random.Generator,
) -> Stacked:
    """``class_weights`` multiply the classes' odds, and ``None`` makes them equally common."""
    views, folds, labels = learners.views, learners.folds, learners.folds.labels
    unlinked, linked = both = learners.combine()
    ridge, *others = (fit.scorer for fit in learners.fits.values())
    assert isinstance(ridge, ViewScorer)
    # A learner that counts for less than the views' rounding is not worth a pass over them.
    coefficients = [each.coefficients * (each.shares >= views.precision) for each in both]
    offsets = [each.offsets for each in both]
    stack = Stack(ridge, others, np.array(coefficients, np.float32), np.array(offsets, np.float32))
    with views.run.aside(learners.out_of_fold) as wait:
        logits, by_fold = stack.logits(views, labels.codes), wait()

    sample = sample_rows(folds.unlabelled, SHARE_SAMPLE, rng)
    typical = linked if 2 * views.linked.sum() > len(logits) else unlinked
    if labels.sets is None:
        picked = labels.picked or typical.picked
        calibrated = _one_class(learners, seeds, logits, by_fold, sample, class_weights, picked)
    else:
        calibrated = _several_classes(folds, logits, by_fold, sample, class_weights)
    logits += calibrated.shift
    stack = replace(stack, offsets=stack.offsets + calibrated.shift)
    shares = {kind: float(typical.shares[learners.kinds == kind].sum()) for kind in learners.fits}
    return Stacked(stack, logits, calibrated, shares)


def class_shares(
    logits: np.ndarray, n_unlabelled: int, counts: np.ndarray, rounds: int, picked: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The shares that the labels' ``counts`` suggest, and the estimate for the whole collection.

    ``logits`` score a sample of the unlabelled documents as if the classes were equally common.
    With p their probabilities, shares π have the likelihood Π (p[i] · π). The likeliest power of
    the counts starts the EM of Saerens, Latinne and Decaestecker (2002), whose round is
    π ← π ⊙ mean(p[i] / (p[i] · π)).

    Scores that barely separate the classes lean to one of them by chance, and uneven shares would
    then give it every document. So both steps are damped by the signal s: the share of the classes'
    variance that p explains, times the labels in a class. The power is scaled by s² / (s² + c²),
    with the counts' harmonic mean, and EM's change in ln π by s / (s + c), with their mean.

    Labels that were ``picked`` by their scores are not typical of their classes, as all that
    assumes. The power is then 1, which just undoes the fit's balancing, and there is no EM.
    """
    if not len(logits):
        return counts / counts.sum(), counts / counts.sum()
    probabilities = softmax(logits.astype(np.float64), axis=1)
    mean = probabilities.mean(axis=0)
    explained = probabilities.var(axis=0).sum() / max(1 - mean @ mean, 1e-12)

    candidates = softmax(np.outer(np.log(counts), COUNT_POWERS), axis=0)
    power = 1 if picked else COUNT_POWERS[np.log(probabilities @ candidates).sum(axis=0).argmax()]
    signal = explained / (1 / counts).mean()
    shares = start = softmax(np.log(counts) * power * signal**2 / (signal**2 + HALF_POWER**2))

    for _ in range(0 if picked else rounds):
        shares = shares * (1 / (probabilities @ shares) @ probabilities) / len(logits)
    signal = explained * counts.mean()
    shares = start * (shares / start) ** (signal / (signal + HALF_CHANGE))
    shares /= shares.sum()
    return start, (n_unlabelled * shares + counts.sum() * start) / (n_unlabelled + counts.sum())


def class_shift(shares: np.ndarray, class_weights: np.ndarray | None) -> np.ndarray:
    """What to add to the logits. ``class_weights=None`` leaves the classes equally common."""
    if class_weights is None:
        return np.zeros(len(shares), np.float32)
    return np.log(np.maximum(shares * class_weights, 1e-30)).astype(np.float32)


def _one_class(
    learners: BaseLearners,
    seeds: Seeds | None,
    logits: np.ndarray,
    by_fold: list[np.ndarray],
    sample: np.ndarray,
    class_weights: np.ndarray | None,
    picked: bool,
) -> Calibrated:
    views, folds, recipe = learners.views, learners.folds, learners.recipe
    labels = folds.labels
    # With no label to check them, the scores are too rough to say how common the classes are.
    rounds = recipe.share_rounds if labels.given.any() else 0
    prior, shares = class_shares(
        logits[sample], len(folds.unlabelled), folds.counts, rounds, picked
    )
    shift, claimed = class_shift(shares, class_weights), np.zeros(len(shares), np.float32)
    if seeds is not None:
        claimed = seeds.claims.offsets(views, labels, logits, np.log(shares))
    if not recipe.calibrate:
        return Calibrated(prior, shift + claimed, OneClass(), None)

    held, right = _held_out(folds, by_fold, class_weights, recipe.share_rounds, picked=picked)
    rows = sample[views.has_content(sample)]
    if len(rows) < LEAST_ROWS:
        rows = np.r_[sample, folds.scored]
    mentions = None if seeds is None else (logits[seeds.mentions] + claimed, seeds.mentioned)
    # ``prior`` discounts the labels' counts, so that a class with few labels is still predicted.
    # The confidence takes them in full: a class with few labels among many is most often rare.
    expected = shares * folds.counts / prior
    output = fit_calibrator(logits[rows] + claimed, held, mentions, expected, shift)
    return Calibrated(prior, shift + claimed, output, Tested(right, held.weights))


def _held_out(
    folds: Folds,
    by_fold: list[np.ndarray],
    class_weights: np.ndarray | None,
    rounds: int,
    *,
    picked: bool,
) -> tuple[HeldOut, np.ndarray]:
    """The labels' out-of-fold scores, and whether each comes out right after the prior shift."""
    n_reference = len(folds.reference)
    scores, means = np.zeros((2, len(folds.held), folds.labels.n_classes), np.float32)
    guesses = np.zeros(len(folds.held), np.intp)
    for fold, logits in enumerate(by_fold):
        in_fold, typical = folds.fit_of == fold, logits[: max(n_reference, LEAST_ROWS)]
        counts = folds.labels.draws(folds.masks[fold])
        _, shares = class_shares(
            logits[:n_reference], len(folds.unlabelled), counts, rounds, picked
        )
        held, scale = logits[n_reference:][in_fold], spread(typical)
        scores[in_fold], means[in_fold] = held / scale, typical.mean(axis=0) / scale
        guesses[in_fold] = (held + class_shift(shares, class_weights)).argmax(axis=1)
    targets, log_shares = folds.labels.targets[folds.held], np.log(folds.counts, dtype="f4")
    return HeldOut(scores, means, targets, folds.held_weights, log_shares), guesses == targets


def _several_classes(
    folds: Folds,
    logits: np.ndarray,
    by_fold: list[np.ndarray],
    sample: np.ndarray,
    class_weights: np.ndarray | None,
) -> Calibrated:
    """The labels are taken to show how common each class is, so there is no prior shift."""
    labels = folds.labels
    assert labels.sets is not None
    prior = folds.counts / labels.weights.sum()
    shift = class_shift(np.ones(len(prior)), class_weights)
    typical = logits[sample if len(sample) >= LEAST_ROWS else np.r_[sample, folds.scored]]
    output = SeveralClasses(labels.sets, best_thresholds(expit(typical)))
    if not by_fold:
        return Calibrated(prior, shift, output, None)

    right, confidence = np.zeros((2, len(folds.held)))
    for fold, scored in enumerate(by_fold):
        in_fold = np.flatnonzero(folds.fit_of == fold)
        without = replace(output, thresholds=best_thresholds(expit(scored)))
        held = output.probabilities(scored[len(folds.reference) + in_fold] + shift)
        right[in_fold] = (without.decide(held) == labels.indicators(folds.held[in_fold])).all(1)
        confidence[in_fold] = without.confidence(held)
    weights = folds.held_weights / folds.held_weights.sum()
    # A label that is all that its class has could not be held out, and would have been missed.
    lone = labels.given & (folds.counts[labels.targets] <= labels.weights)
    accuracy = (weights @ right * len(right) + 0.5) / (len(right) + 1)
    accuracy *= 1 - labels.weights @ lone / (labels.weights @ labels.given)
    power = POWERS[np.abs(confidence ** POWERS[:, None] @ weights - accuracy).argmin()]
    return Calibrated(prior, shift, replace(output, power=float(power)), Tested(right, weights))
