"""``Centres``: the mean direction of each class's labels, and the usual distance from it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..classify.supervision import Supervision
from ..features.collection import X_SOURCE
from ..features.views import Views
from ..linalg.rows import normalize_rows, unit_rows

MAX_LABELS = 5_000
# The unlabelled documents' distances count as this many labels, since a few misjudge the spread.
PRIOR_LABELS = 50
LEAST_SPREAD = 0.01
# A constant column makes the cosine a measure of distance, where a row's length matters.
LIFT = 2.0
_BATCH = 8_192


def directions(
    views: Views, rows: np.ndarray, scales: np.ndarray | None, *, alone: bool = False
) -> np.ndarray:
    """The views of ``rows`` times ``scales``, at unit length; with none, their vectors of X."""
    if scales is None:
        by_basis = zip(views.unsmoothed, views.bases, strict=True)
        points = np.hstack([view[rows] for view, basis in by_basis if basis.source == X_SOURCE])
    else:
        points = views.gather(rows, scales, unlinked=alone)
    if not views.bases[-1].angular:
        points = np.pad(points, ((0, 0), (0, 1)), constant_values=LIFT)
    normalize_rows(points)
    return points


def nearest_cosines(
    views: Views, rows: np.ndarray, scales: np.ndarray | None, centres: np.ndarray
) -> np.ndarray:
    """The cosine between each of the ``directions`` and the nearest of ``centres``."""
    parts = np.array_split(rows, 1 + len(rows) // _BATCH)
    return np.concatenate([(centres @ directions(views, p, scales).T).max(axis=0) for p in parts])


@dataclass(frozen=True)
class Centres:
    scales: np.ndarray
    """Of the views."""
    points: np.ndarray
    """A unit vector for each class."""
    usual: np.ndarray
    """The mean and the spread of a held-out label's cosine with the nearest of them: a row for
    documents without links, and a row for those with them."""

    @classmethod
    def fit(cls, views: Views, labels: Supervision, scales: np.ndarray, sample: np.ndarray) -> Self:
        """``sample`` has some rows of the collection, to go by where labels are few."""
        entries = np.flatnonzero(labels.at_most(MAX_LABELS, 2))
        rows, members = labels.rows[entries], labels.indicators(entries)
        members *= labels.weights[entries, None]
        points = directions(views, rows, scales)
        sums = members.T @ points
        # The length of each class's sum, once a label is taken out of it.
        squares = np.square(sums).sum(axis=1) + members * (members - 2 * points @ sums.T)
        testable = labels.given[entries] & ((squares > 1e-4) | (members == 0)).all(axis=1)
        testable &= views.has_content(rows)
        usual = []
        for alone in (True, False):
            placed = directions(views, rows, scales, alone=alone)
            dots = placed @ sums.T - members * np.einsum("ij,ij->i", placed, points)[:, None]
            held = (dots / np.sqrt(squares.clip(1e-4))).max(axis=1)
            held = held[testable & (alone | views.linked[rows])]
            rest = (directions(views, sample, scales, alone=alone) @ unit_rows(sums).T).max(axis=1)
            weights = np.r_[np.ones(len(held)), np.full(len(rest), PRIOR_LABELS / len(rest))]
            mean = np.average(every := np.r_[held, rest], weights=weights)
            variance = np.average(np.square(every - mean), weights=weights)
            usual.append([mean, max(np.sqrt(variance), LEAST_SPREAD)])
        return cls(scales, unit_rows(sums), np.array(usual, np.float32))

    def misfit(self, views: Views, rows: np.ndarray) -> np.ndarray:
        """By how many spreads ``rows`` are further from every class than a held-out label is."""
        mean, spread = self.usual[views.linked[rows].astype(np.intp)].T
        return (mean - nearest_cosines(views, rows, self.scales, self.points)) / spread

    def all_misfits(self, views: Views) -> np.ndarray:
        """The same for every document, without putting the views side by side."""
        ends = np.cumsum([view.shape[1] for view in views.all])
        *blocks, lifted = np.split(self.points.T, ends)
        cosines = np.empty(n := len(views.collection), np.float32)
        for start in range(0, n, 8 * _BATCH):
            span = slice(start, stop := min(start + 8 * _BATCH, n))
            dots = np.tile(LIFT * lifted.sum(axis=0), (stop - start, 1))
            squares = np.full(stop - start, LIFT**2 * len(lifted), np.float32)
            for at in views.noticeable(self.scales**2):
                view, scale = views.all[at], float(self.scales[at])
                views.add_product(dots, view, blocks[at] * scale, span)
                squares += views.squared_lengths(view, span) * scale**2
            cosines[span] = dots.max(axis=1) / np.sqrt(squares.clip(1e-30))
        mean, spread = self.usual[views.linked.astype(np.intp)].T
        return (mean - cosines) / spread
