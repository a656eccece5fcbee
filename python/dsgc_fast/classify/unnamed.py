"""The documents that fit none of the named topics, and so belong to a catch-all class."""

import numpy as np

from ..linalg.rows import unit_rows

# A class's peak is the mean of this many of its highest scores, and its core has this share of it.
PEAK_ROWS, CORE = 5, 0.4
THRESHOLD_ROUNDS = 15
# The standard deviations by which a difference counts as sure.
SURE = 3
# With this share of the rows surely outside every class, some topic has no name.
UNNAMED_SHARE = 0.1
# The share of the labels that a threshold taken from them leaves outside.
LABELS_OUTSIDE = 0.05


def core_centres(vectors: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """For each class, the direction of the rows where its score is the best and near its peak."""
    best = np.where(scores == scores.max(axis=1, keepdims=True), scores, 0)
    core = (best > 0) & (best >= CORE * _peaks(best))
    return unit_rows(core.T.astype(np.float32) @ vectors)


def fit_nothing(
    vectors: np.ndarray, centres: np.ndarray, examples: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """Whether each of ``vectors`` is too far from all ``centres``, of which some may be zero.

    ``examples`` are the vectors of any labels, and ``targets`` their classes. They move the
    centres, and show how far from its centre a member may lie.
    """
    centres = centres.copy()
    np.add.at(centres, targets, examples)
    known = np.count_nonzero(centres, axis=1) > 0
    if not known.any():
        return np.zeros(len(vectors), bool)
    cosines = vectors @ unit_rows(centres[known]).T
    peaks = _peaks(cosines).clip(1e-9)
    thresholds = _thresholds(cosines, peaks / 2)
    excess = ((cosines - thresholds) / peaks).max(axis=1)
    # Beside a single topic, the catch-all is half of the question and sure to have rows.
    if known.sum() == 1 or not (usable := known[targets]).any():
        return excess < 0
    examples, targets = examples[usable], targets[usable]
    held_out = np.einsum("ij,ij->i", examples, unit_rows(centres[targets] - examples))
    columns = np.searchsorted(np.flatnonzero(known), targets)
    least = np.quantile((held_out - thresholds[columns]) / peaks[columns], LABELS_OUTSIDE)
    by_chance = LABELS_OUTSIDE + SURE * np.sqrt(LABELS_OUTSIDE / len(targets))
    # The labels may always lower the thresholds, but raise them only if that surely finds rows.
    raises = np.mean((excess >= 0) & (excess < least)) > by_chance
    return excess < (least if raises else min(least, 0))


def _thresholds(cosines: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """Each class's, halfway between the means on either side of it (Ridler and Calvard, 1978).

    That cuts the fringe off a broad class. So it is lowered, unless some topic surely has no name.
    """
    best = cosines == cosines.max(axis=1, keepdims=True)
    for _ in range(THRESHOLD_ROUNDS):
        below = cosines <= thresholds
        inside = best & ~below
        high, low, claims = _means(cosines, inside), _means(cosines, below), inside.any(axis=0)
        thresholds = np.where(claims, (high + low) / 2, thresholds)
    spreads = np.sqrt(_means(np.square(cosines - low), below))
    lowered = np.where(claims, np.minimum(thresholds, high - SURE * spreads), thresholds)
    return thresholds if np.mean((cosines < lowered).all(axis=1)) >= UNNAMED_SHARE else lowered


def _peaks(scores: np.ndarray) -> np.ndarray:
    return np.sort(scores, axis=0)[-PEAK_ROWS:].mean(axis=0)


def _means(values: np.ndarray, mask: np.ndarray) -> np.ndarray:
    return (values * mask).sum(axis=0) / mask.sum(axis=0).clip(1)
