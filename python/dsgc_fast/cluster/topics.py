"""The default clustering head: where k-means starts, and how counts of words then refine it."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from ..filters import Filter
from ..linalg.rows import sample_rows, unit_rows
from ..model.basis import (
    MAX_DOCUMENTS,
    Basis,
    BasisPlan,
    centred_directions,
    fit_bases,
    leading_directions,
)
from ..model.collection import FEW_COLUMNS, X_SOURCE, Collection, Kind, Rows
from ..model.projection import Axes
from ..model.run import Run
from ..model.views import Views
from ..model.walk import Walk
from ..sparse import scale
from .spectral import k_means, nearest_centre

RANK, SMOOTHED_RANK, MAX_RANK = 120, 56, 504
AXES_PER_CLUSTER = 2
REFINEMENTS = 8
# The share of a cluster's words that are taken to come from the whole collection.
BACKGROUND = 0.5


def topic_views(collection: Collection, walk: Walk, k: int, run: Run, *, guided: bool) -> Views:
    """The views in which to look for about ``k`` clusters.

    Counts are seen both as X and as X F, since each finds topics that the other misses. Other
    numbers stay linear. If ``guided``, the topics stand out only after G, so it guides the
    directions. X F then stays out: its view would be noise, at the length of the one with signal.
    """
    X, F, counts = collection.X, collection.F, collection.kind is Kind.COUNTS
    rank = min(max(RANK, AXES_PER_CLUSTER * k), MAX_RANK)
    filters = [None, F] if counts and F is not None else [F]
    views = Views(collection, (), walk, run)
    if guided:
        # G needs every row, so this saves on vectors and passes in place of documents.
        few = min(rank, max(SMOOTHED_RANK, k))
        directions = leading_directions(X, views.steps[0], filters[0], few, run, passes=2)
        bases = [Basis.plain(directions, angular=counts)]
    elif not counts:
        bases = [Basis.plain(centred_directions(X, f, rank, run), angular=False) for f in filters]
    else:
        bases = _word_bases(collection, filters, rank, run)
    return replace(views, bases=bases)


def _word_bases(
    collection: Collection, filters: list[Filter | None], rank: int, run: Run
) -> list[Basis]:
    """The bases of counts, with a word that is in a share p of the documents weighed (1 − p)².

    That does the work of a stop list in any language. Function words would otherwise group the
    documents by their style, and there are no labels to say that it does not matter.
    """
    sample = collection.take(sample_rows(collection.distinct, MAX_DOCUMENTS, run.rng))
    X = sparse.csr_array(sample.X)
    shares = X.count_nonzero(axis=0) / (len(sample) + 1)
    weights = np.square(1 - shares).astype(np.float32)
    sources = {X_SOURCE: Rows(scale(X, None, weights))}
    weighed = replace(sample, sources=sources, rare=collection.rare)
    bases = fit_bases(weighed, [(F, BasisPlan(rank, emphasis=0)) for F in filters], run)
    return [replace(basis, directions=basis.directions * weights[:, None]) for basis in bases]


class PrincipalAxes:
    """The principal axes of the views side by side, over the documents at ``rows``."""

    def __init__(self, views: Views, rows: np.ndarray) -> None:
        self.views, counts = views, views.collection.kind is Kind.COUNTS
        self.angular = counts or views.collection.X.shape[1] >= FEW_COLUMNS
        known = np.any([view.any(axis=1) for view in views.all], axis=0) | (not counts)
        self.rows = rows[known[rows]]
        """Those that have something to go by."""
        sample = views.gather(sample_rows(self.rows, MAX_DOCUMENTS, views.run.rng))
        self.centre = (sample.sum(axis=0, dtype=np.float64) / max(1, len(sample))).astype("f4")
        sample -= self.centre
        variances, axes = np.linalg.eigh((sample.T @ sample).astype(np.float64))
        kept = max(1, np.count_nonzero(variances > variances[-1] * 1e-6))
        self._variances, self._axes = variances[::-1][:kept], axes[:, ::-1][:, :kept]

    def axes(self, k: int | None) -> np.ndarray:
        """The axes on which to find ``k`` clusters; all of them for an unknown number."""
        if k is None or not self.angular or self._variances[0] <= 0:
            return self._axes.astype(np.float32)
        # Halfway to whitening: small topics get a say, and noise does not take over.
        count = AXES_PER_CLUSTER * k
        shares = self._variances[:count] / self._variances[0]
        return (self._axes[:, :count] / shares**0.25).astype(np.float32)

    def points(self, k: int | None, rows: np.ndarray) -> np.ndarray:
        """The documents at ``rows`` on those axes."""
        axes = self.axes(k)
        parts = np.array_split(rows, 1 + len(rows) // MAX_DOCUMENTS)
        points = np.vstack([(self.views.gather(part) - self.centre) @ axes for part in parts])
        return unit_rows(points, out=points) if self.angular else points

    def linear(self, k: int) -> Axes:
        """Those axes as a map from X, which they are unless X holds counts."""
        axes = self.axes(k)
        weights = np.hstack([basis.directions for basis in self.views.bases])
        return Axes(weights @ axes, self.centre @ axes, self.angular)


def word_distributions(principal: PrincipalAxes, k: int) -> tuple[Axes, np.ndarray] | None:
    """Axes that score each cluster's distribution of words, and the clusters' centres on them.

    It is ``None`` if the documents do not fill ``k`` clusters.
    """
    views, rows = principal.views, principal.rows
    points = principal.points(k, rows)
    if not 1 < k <= len(points) or len(centres := k_means(points, k, views.run.rng)) < k:
        return None
    labels = np.full(len(views.collection), -1)
    labels[rows] = nearest_centre(points, centres)
    if (weights := refine(views.collection, views.steps[0], labels, views.run)) is None:
        return None
    # The nearest of these corners is the largest score. The first stands a little closer to the
    # origin, so that it takes the documents with no score.
    corners = unit_rows(np.eye(k, dtype=np.float32) - 1 / k)
    corners[0] *= 0.9999
    return Axes.through_origin(weights, unit=True), corners


def refine(
    collection: Collection, G: Filter | None, labels: np.ndarray, run: Run
) -> np.ndarray | None:
    """Fit each cluster a distribution of words, move documents to the likeliest, and repeat.

    This is hard EM on a mixture of multinomials (Meilă and Heckerman, 2001). ``labels`` is -1 for
    a document that takes no part. Returns the weights W for which the largest entry in each row of
    G X W is its cluster, largest first, or ``None`` if the first move would empty a cluster.
    """
    Z, k, known = run.convolve(collection.X, G), int(labels.max()) + 1, labels >= 0
    best = None
    for done in range(REFINEMENTS):
        run.progress("Refining", done, REFINEMENTS)
        counts = Z.T @ (labels[:, None] == np.arange(k)).astype(np.float32)
        if collection.F is not None:
            counts = counts + run.apply(collection.F, counts)
        counts[collection.rare] = 0
        weights = _log_odds(counts.astype(np.float64).clip(0))
        moved = np.where(known, (Z @ weights).argmax(axis=1), -1)
        sizes = np.bincount(moved[known], minlength=k)
        if not sizes.all():
            break
        best = weights[:, np.argsort(-sizes, kind="stable")]
        settled, labels = np.mean((moved != labels)[known]) < 1e-3, moved
        if settled:
            break
    return best


def _log_odds(counts: np.ndarray) -> np.ndarray:
    """How much likelier each word is in each cluster than at large, centred across clusters."""
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / (counts.sum() or 1)
    lift = np.divide(counts, expected, out=np.ones_like(counts), where=expected > 0)
    weights = np.log(BACKGROUND + (1 - BACKGROUND) * lift)
    return (weights - weights.mean(axis=1, keepdims=True)).astype(np.float32)
