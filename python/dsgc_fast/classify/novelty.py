"""``Novelty``: from 0 to 1, how clearly a document belongs to none of the classes.

A fitted document is novel if it is far from every class's labels. A new one is novel if it is far
from all the fitted documents, and the model is unsure of it: it may be about something that the
views have no direction for. They do not see unknown words, so the share of those adds to the
distance. Each measure is standardised, and its normal distribution function is the score, so about
one ordinary document in 20 is above 0.95.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import entr, ndtr

from ..features.collection import X_SOURCE
from ..features.views import Views
from ..linalg.kmeans import lloyd, means, nearest_centre
from ..linalg.rows import normalize_rows, unit_rows
from ..tables.predictions import Predictions
from .supervision import Supervision

MAX_LABELS = 5_000
# The unlabelled documents' distances count as this many labels, since a few misjudge the spread.
PRIOR_LABELS = 50
LEAST_SPREAD = 0.01
# A constant column makes the cosine a measure of distance, where a row's length matters.
LIFT = 2.0
_BATCH = 8_192
# Without anchors, isolation is the distance to the nearest of some k-means centres.
MAX_PROTOTYPES, ROWS_PER_PROTOTYPE, STEPS = 400, 10, 1
# What the entropy of the probabilities counts for, against 1 for isolation.
ENTROPY_WEIGHT = 0.4
# In nats. Where the fit is sure of every document, a trace of doubt must not pass for novelty.
LEAST_ENTROPY_SPREAD = 0.2
# New documents look unlike the fitted ones if this share more are above that novelty, or if that
# share must change class to restore the mix. Sampling error comes on top of each.
HIGH, MAX_EXCESS, MAX_SHIFT = 0.95, 0.08, 0.15
MIN_ROWS = 20


def directions(
    views: Views, rows: np.ndarray, scales: np.ndarray | None, *, unlinked: bool = False
) -> np.ndarray:
    """The views of ``rows`` times ``scales``, at unit length; with none, their vectors of X."""
    if scales is None:
        by_basis = zip(views.unsmoothed, views.bases, strict=True)
        points = np.hstack([view[rows] for view, basis in by_basis if basis.source == X_SOURCE])
    else:
        points = views.gather(rows, scales, unlinked=unlinked)
    if not views.bases[-1].angular:
        points = np.pad(points, ((0, 0), (0, 1)), constant_values=LIFT)
    normalize_rows(points)
    return points


def _isolation(views: Views, rows: np.ndarray, prototypes: np.ndarray) -> np.ndarray:
    """The cosine distance from each of ``rows`` to the nearest of ``prototypes``."""
    parts = np.array_split(rows, 1 + len(rows) // _BATCH)
    cosines = [(prototypes @ directions(views, part, None).T).max(axis=0) for part in parts]
    return 1 - np.concatenate(cosines)


class Distances(NamedTuple):
    """What the novelty of some new documents is worked out from. Each is ``None`` if not needed."""

    isolation: np.ndarray | None
    """The cosine distance to the nearest prototype."""
    unfamiliar: np.ndarray | None
    """The share of unfamiliar words."""
    class_cosines: np.ndarray | None
    """The cosine with the nearest class's centre."""
    from_anchors: np.ndarray | None = None
    """The isolation from the embeddings' anchors, which takes the place of the first two."""

    @classmethod
    def from_views(
        cls,
        views: Views,
        rows: np.ndarray,
        prototypes: np.ndarray | None,
        centres: "Centres | None",
    ) -> Self:
        """For the new ``rows`` of ``views``."""
        isolation, from_anchors = None, views.collection.isolation
        if prototypes is not None and from_anchors is None:
            isolation = _isolation(views, rows, prototypes)
        cosines = None if centres is None else centres.cosines(views)[rows]
        return cls(isolation, views.collection.unfamiliar, cosines, from_anchors)


@dataclass(frozen=True)
class Centres:
    """The mean direction of each class's labels, and the usual distance from it."""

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
        has_links = views.linked.any()
        for unlinked in (True, False) if has_links else (True,):
            differs = unlinked and has_links
            placed = directions(views, rows, scales, unlinked=True) if differs else points
            dots = placed @ sums.T - members * np.einsum("ij,ij->i", placed, points)[:, None]
            held = (dots / np.sqrt(squares.clip(1e-4))).max(axis=1)
            held = held[testable & (unlinked | views.linked[rows])]
            sampled = directions(views, sample, scales, unlinked=unlinked)
            rest = (sampled @ unit_rows(sums).T).max(axis=1)
            weights = np.r_[np.ones(len(held)), np.full(len(rest), PRIOR_LABELS / len(rest))]
            mean = np.average(every := np.r_[held, rest], weights=weights)
            variance = np.average(np.square(every - mean), weights=weights)
            usual.append([mean, max(np.sqrt(variance), LEAST_SPREAD)])
        return cls(scales, unit_rows(sums), np.array([usual[0], usual[-1]], np.float32))

    def misfits(self, cosines: np.ndarray, linked: np.ndarray) -> np.ndarray:
        """By how many spreads each document is further from every class than a held-out label."""
        mean, spread = self.usual[linked.astype(np.intp)].T
        return (mean - cosines) / spread

    def without_links(self, ranks: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """The points over one view of each basis, and the squared scale of each such view.

        They give the same cosines for a document whose views are the same at every depth.
        """
        scales = self.scales.reshape(len(ranks), -1)
        blocks = np.split(self.points, np.cumsum(ranks[:-1], dtype=int) * scales.shape[1], axis=1)
        summed = [
            np.einsum("cdr,d->cr", block.reshape(len(block), len(factors), -1), factors)
            for block, factors in zip(blocks, scales, strict=True)
        ]
        return np.hstack(summed, dtype=np.float32), np.square(scales, dtype=np.float32).sum(axis=1)

    def cosines(self, views: Views) -> np.ndarray:
        """Each document's cosine with the nearest class."""
        # The views are taken one at a time, since side by side they would set the peak of memory.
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
        return cosines


Landmarks = tuple[np.ndarray | None, Centres | None]
"""Prototypes, and the classes' centres."""


@dataclass(frozen=True)
class Novelty:
    prototypes: np.ndarray
    weights: np.ndarray
    """Of the isolation, the entropy and 1, in a standard score: 2 × 2 × 3. The first axis is for
    isolation from the prototypes and from the embeddings' anchors, which a model saved without its
    documents lacks. The second is for documents without links and with them."""
    high: float
    """The share of ordinary documents that are above ``HIGH``."""
    mixes: np.ndarray
    """The share of the documents that each class is predicted for, without links and with them."""
    centres: Centres | None = None
    """Kept if a class may be missing, since its new documents are then not isolated."""
    unfamiliar_weight: float = 0.0
    """What the share of unfamiliar words counts for, in the isolation from the prototypes."""

    @classmethod
    def fit(cls, views: Views, rows: np.ndarray, probabilities: np.ndarray) -> Self:
        """From a shuffled sample of ``rows``, and their probabilities without links and with."""
        # One half lie as far from the other half's prototypes as new documents will.
        half = len(rows) // 2
        prototypes = _prototypes(directions(views, rows[: max(half, 1)], None))
        rows, probabilities = rows[half:], probabilities[:, half:]
        isolation = [_isolation(views, rows, prototypes)] * 2
        weight = 0.0
        if (unfamiliar := views.collection.unfamiliar) is not None:
            weight = float(isolation[0].std() / (unfamiliar[rows].std() + LEAST_SPREAD))
            isolation = [isolation[0] + weight * unfamiliar[rows]] * 2
        if views.collection.isolation is not None:
            isolation[1] = views.collection.isolation[rows]
        weights, high = np.zeros((2, 2, 3), np.float32), 0.0
        for source, linked in np.ndindex(2, 2):
            measures = _measures(isolation[source], probabilities[linked])
            factors = weights[source, linked]
            spreads = np.maximum(measures[:, :2].std(axis=0), [0, LEAST_ENTROPY_SPREAD])
            factors[:2] = [1, ENTROPY_WEIGHT] / (spreads + LEAST_SPREAD)
            scores = measures @ factors
            factors[2] = -scores.mean()
            factors /= max(scores.std(), 0.5)
            high = max(high, float((ndtr(measures @ factors) > HIGH).mean()))
        mixes = np.array([*map(_mix, probabilities)], np.float32)
        return cls(prototypes, weights, high, mixes, unfamiliar_weight=weight)

    def score(
        self, distances: Distances, linked: np.ndarray, probabilities: np.ndarray
    ) -> np.ndarray:
        """For new documents, which have these ``probabilities``."""
        isolation, weights = distances.from_anchors, self.weights[1]
        if isolation is None:
            assert distances.isolation is not None
            isolation, weights = distances.isolation, self.weights[0]
            if distances.unfamiliar is not None:
                isolation = isolation + self.unfamiliar_weight * distances.unfamiliar
        by_row = weights[linked.astype(np.intp)]
        scores = (_measures(isolation, probabilities) * by_row).sum(axis=1)
        if self.centres is not None and distances.class_cosines is not None:
            scores = np.maximum(scores, self.centres.misfits(distances.class_cosines, linked))
        return ndtr(scores)

    def drift(self, n_high: int, sizes: np.ndarray) -> str:
        """How some distinct new texts differ from the fitted ones, if they clearly do.

        ``n_high`` of them are above ``HIGH``, and ``sizes`` counts those of each likeliest class.
        """
        if (n := sizes.sum()) < MIN_ROWS:
            return ""
        usual, high = self.high, n_high / n
        if high > usual + MAX_EXCESS + 3 * np.sqrt(max(usual, 1 - HIGH) / n):
            return f"{high:.0%} have a novelty above {HIGH}, against {usual:.0%}"
        shifts = np.abs(sizes / n - self.mixes).sum(axis=1) / 2
        shift, mix = shifts.min(), self.mixes[shifts.argmin()]
        if shift > MAX_SHIFT + np.sqrt(mix * (1 - mix) / n).sum() / 2:
            return f"the mix of classes differs by {shift:.0%} of the documents"
        return ""


@dataclass(frozen=True)
class MissingClass:
    """A group of documents that may be a class of its own."""

    share: float
    """Of the unlabelled texts."""
    words: list[str]
    rows: list[int]
    """Its most typical documents."""


@dataclass(frozen=True)
class Survey:
    """All that a model knows of documents that fit no class. ``review.survey`` works it out."""

    novelty: Novelty
    """Scores new documents."""
    scores: np.ndarray | None = None
    """The novelty of each fitted document, if the model has those."""
    missing: Sequence[MissingClass] = ()
    centres: Centres | None = None
    """What ``scores`` are measured from. A file does not hold it."""
    as_fitted: bool = False
    """Whether new documents are measured from ``centres`` too. That suits the rest of a sampled
    collection, where a class with no label is near the fitted documents, but far from the labels.
    """

    @property
    def landmarks(self) -> Landmarks:
        """Those whose ``Distances`` new documents need."""
        if self.as_fitted and self.centres is not None:
            return None, self.centres
        return self.novelty.prototypes, self.novelty.centres

    def score(self, distances: Distances, predictions: Predictions) -> np.ndarray:
        """The novelty of new documents."""
        linked, cosines = predictions.linked, distances.class_cosines
        if self.as_fitted and self.centres is not None and cosines is not None:
            scores = ndtr(self.centres.misfits(cosines, linked), dtype=np.float64)
        else:
            scores = self.novelty.score(distances, linked, predictions.probabilities)
        if predictions.copies is not None:
            scores[predictions.copies] = 0
        scores[predictions.uninformed] = 1
        return scores


def _measures(isolation: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    return np.c_[isolation, entr(probabilities).sum(axis=1), np.ones(len(isolation))]


def _prototypes(points: np.ndarray) -> np.ndarray:
    """Spherical k-means on shuffled ``points``. No centre is left to stand for one document."""
    starts = points[: np.clip(len(points) // ROWS_PER_PROTOTYPE, 8, MAX_PROTOTYPES)]
    nearest = lloyd(points, nearest_centre(points, starts), STEPS, spherical=True)
    centres, shared = unit_rows(means(points, nearest)), np.bincount(nearest) > 1
    return centres[shared] if shared.any() else unit_rows(points.sum(axis=0)[None])


def _mix(probabilities: np.ndarray) -> np.ndarray:
    n_rows, n_classes = probabilities.shape
    return np.bincount(probabilities.argmax(axis=1), minlength=n_classes) / n_rows
