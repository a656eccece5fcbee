"""Several classes a document: the thresholds, and the confidence that held-out labels suggest.

The labels are taken to show how common each class is, so there is no prior shift.
"""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from ..features.views import Views
from .estimate import Tested
from .experts import Experts
from .held_out import LEAST_ROWS, replay
from .outputs import SeveralClasses
from .recipe import Recipe

# A class that the scores cannot find is not given to every row on the off chance.
LEAST_THRESHOLD = 0.05
POWERS = np.geomspace(0.1, 10, 60)


def fit_label_sets(
    views: Views,
    experts: Experts,
    logits: np.ndarray,
    sample: np.ndarray,
    class_weights: np.ndarray | None,
    recipe: Recipe,
) -> tuple[np.ndarray, np.ndarray, SeveralClasses, Tested | None]:
    """The prior, the shift of the logits, the output function, and the held-out labels' results."""
    folds, labels = experts.folds, experts.folds.labels
    assert labels.sets is not None
    prior = folds.counts / labels.weights.sum()
    shift = np.zeros(len(prior), np.float32)
    if class_weights is not None:
        shift += np.log(np.maximum(class_weights, 1e-30))
    typical = logits[sample if len(sample) >= LEAST_ROWS else np.r_[sample, folds.scored]]
    output = SeveralClasses(labels.sets, best_thresholds(expit(typical)))
    if not experts.replays:
        return prior, shift, output, None

    right, claimed = np.zeros((2, len(folds.held)))
    for fold, (_, scored) in enumerate(replay(experts, views, recipe)):
        own = np.flatnonzero(folds.fit_of == fold)
        without = replace(output, thresholds=best_thresholds(expit(scored)))
        held = output.probabilities(scored[len(folds.reference) + own] + shift)
        right[own] = (without.decide(held) == labels.indicators(folds.held[own])).all(axis=1)
        claimed[own] = without.confidence(held)
    weights = folds.held_weights / folds.held_weights.sum()
    # A label that is all that its class has could not be held out, and would have been missed.
    lone = labels.given & (folds.counts[labels.targets] <= labels.weights)
    found = (weights @ right * len(right) + 0.5) / (len(right) + 1)
    found *= 1 - labels.weights @ lone / (labels.weights @ labels.given)
    power = POWERS[np.abs(claimed ** POWERS[:, None] @ weights - found).argmin()]
    return prior, shift, replace(output, power=float(power)), Tested(right, weights)


def best_thresholds(probabilities: np.ndarray) -> np.ndarray:
    """For each class, half of its highest expected F1, which attains it (Lipton et al., 2014)."""
    found = np.cumsum(-np.sort(-probabilities, axis=0), axis=0, dtype=np.float64)
    halves = found / (np.arange(1, len(found) + 1)[:, None] + found[-1])
    return np.maximum(halves.max(axis=0), LEAST_THRESHOLD).astype(np.float32)
