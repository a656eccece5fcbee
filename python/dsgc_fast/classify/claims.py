"""``Claims``: how many documents a class may take while it has a name and no label.

A classifier gives each class about an equal part of a collection. That is wrong for a catch-all,
which may have most of the documents or none, and for a class that no document has. So such a class
gets an offset on its logit: the one that best agrees with the other evidence, summed over rows.
"""

from dataclasses import dataclass

import numpy as np

from ..features.views import Views
from ..linalg.rows import unit_rows
from .supervision import Supervision

# A name is further from its class's rows than their labels are, so a row that seems to belong to a
# labelled class counts only this much against the name.
LOSS_WEIGHT = 0.5
# The chance that an ordinary class is taken for an absent one.
RISK = 0.05
# How near to its rows a name must be, against the usual best name, for its class to be present.
WEAK = 0.5
# A class's peak is the mean of this many of its highest scores, and its core has this share of it.
PEAK_ROWS, CORE = 5, 0.4
THRESHOLD_ROUNDS = 15
# The standard deviations by which a difference counts as sure.
SURE = 3
# With this share of the rows surely outside every class, some topic has no name.
UNNAMED_SHARE = 0.1
# The share of the labels that a threshold taken from them leaves outside.
LABELS_OUTSIDE = 0.05


@dataclass(frozen=True)
class Meaning:
    """The space in which names are compared with documents: one basis, blended over depths."""

    basis: int
    depths: np.ndarray

    def vectors(self, views: Views, rows: np.ndarray) -> np.ndarray:
        at_depths = views.all[self.basis * len(self.depths) : (self.basis + 1) * len(self.depths)]
        return np.tensordot(self.depths.astype(np.float32), [view[rows] for view in at_depths], 1)


@dataclass(frozen=True)
class Claims:
    meaning: Meaning
    rows: np.ndarray
    """A sample of the documents."""
    cosines: np.ndarray
    """Those rows × the classes' names."""
    centres: np.ndarray
    """For each class, the direction of the documents that its name fits best, or zeros."""
    largest_shares: np.ndarray
    """The share of the documents that each class may take."""
    catch_all: int | None

    def offsets(
        self, views: Views, labels: Supervision, logits: np.ndarray, shift: np.ndarray
    ) -> np.ndarray:
        """What to add to the documents' ``logits + shift``. A class with a label gets 0."""
        offsets, labelled = np.zeros(labels.n_classes, np.float32), labels.counts(labels.given) > 0
        if labelled.all():
            return offsets
        given, logits = np.flatnonzero(labels.given), logits[self.rows] + shift
        vectors = self.meaning.vectors(views, self.rows)
        examples = self.meaning.vectors(views, labels.rows[given])
        topics = np.arange(len(offsets)) != self.catch_all
        if topics.sum() > 1:
            rivals = labelled & topics & _would_have_label(labelled[topics], len(given))
            gains = self._gains(vectors, labels.indicators(given).T @ examples, rivals)
            among_topics = np.where(topics, logits, -np.inf)
            winners = among_topics.argmax(axis=1)
            for code in np.flatnonzero(~labelled & topics).tolist():
                won = np.flatnonzero(winners == code)
                margins = _margins(among_topics[won] + offsets, code)
                most = int(self.largest_shares[code] * len(logits))
                if (taken := _best_count(margins, gains[won, code], most)) < len(won):
                    offsets[code] = _offset_for(margins, taken)
                    winners[won] = (among_topics[won] + offsets).argmax(axis=1)
        if (rest := self.catch_all) is not None and not labelled[rest]:
            outside = fit_nothing(vectors, self.centres, examples, labels.targets[given])
            margins = _margins(logits + offsets, rest)
            taken = _best_count(margins, np.where(outside, 1, -1), len(margins))
            offsets[rest] = _offset_for(margins, taken)
        return offsets

    def _gains(self, vectors: np.ndarray, sums: np.ndarray, rivals: np.ndarray) -> np.ndarray:
        """How much better each name fits each row than the names and labels of the ``rivals``."""
        if not rivals.any():
            return np.ones_like(self.cosines)
        theirs = np.maximum(self.cosines[:, rivals], vectors @ unit_rows(sums[rivals]).T)
        gains = self.cosines - theirs.max(axis=1, keepdims=True)
        return np.maximum(gains, LOSS_WEIGHT * gains)


def _would_have_label(labelled: np.ndarray, n_labels: int) -> bool:
    """Whether a class of the usual size would have a label by now. Until then, none is suspect."""
    return labelled.mean() > 0.5 and (1 - 1 / len(labelled)) ** n_labels < RISK


def largest_shares(cosines: np.ndarray) -> np.ndarray:
    """From the uncentred ``cosines`` of rows and names: 1 for each name that fits an equal part.

    If the rows of that part are under ``WEAK`` times as near to it as a row usually is to its best
    name, the class is rare or absent, and may take only the rows that are nearest to its name.
    """
    n_rows, n_classes = cosines.shape
    best = cosines.max(axis=1, keepdims=True)
    part = np.sort(cosines, axis=0)[-n_rows // n_classes :].mean(axis=0)
    nearest = np.mean((cosines == best) & (cosines > 0), axis=0)
    return np.where(part < WEAK * best.mean(), nearest, 1.0)


def core_centres(vectors: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """For each class, the direction of the rows where its score is the best and near its peak."""
    best = np.where(scores == scores.max(axis=1, keepdims=True), scores, 0)
    core = (best > 0) & (best >= CORE * _peaks(best))
    return unit_rows(core.T.astype(np.float32) @ vectors)


def fit_nothing(
    vectors: np.ndarray, centres: np.ndarray, examples: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """Whether each of ``vectors`` is too far from all ``centres``, and so belongs to a catch-all.

    Some centres may be zero. ``examples`` are the vectors of any labels, and ``targets`` their
    classes. They move the centres, and show how far from its centre a member may lie.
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


def _margins(logits: np.ndarray, code: int) -> np.ndarray:
    """By how much the class ``code`` exceeds the best other class in each row."""
    return logits[:, code] - np.delete(logits, code, axis=1).max(axis=1)


def _best_count(margins: np.ndarray, gains: np.ndarray, most: int) -> int:
    """How many rows, up to ``most`` and by falling margin, have the highest sum of ``gains``."""
    order = np.argsort(-margins, kind="stable")[:most]
    return int(np.r_[0, np.cumsum(gains[order])].argmax())


def _offset_for(margins: np.ndarray, count: int) -> float:
    """The offset that leaves ``count`` of the ``margins`` above 0."""
    edges = np.r_[margins.max() + 1, -np.sort(-margins), margins.min() - 1]
    return -float(edges[count : count + 2].mean())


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
