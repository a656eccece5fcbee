"""From a collection to its clusters."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ..linalg.rows import sample_rows, take_rows
from ..model.collection import X_SOURCE, Collection, Kind
from ..model.joined import fit_word_basis, joined
from ..model.links import weigh_links
from ..model.projection import FILL_GAPS, Axes, Projection, choose_walk
from ..model.run import Run
from ..model.walk import Walk, node_filter
from .profiles import Profiles, describe
from .spectral import count_clusters, k_means, margins, nearest_centre
from .topics import PrincipalAxes, topic_views, word_distributions

# The number of clusters is read from this many documents.
_COUNTED = 3_000


@dataclass(frozen=True)
class Clusters:
    projection: Projection
    centres: np.ndarray
    """Largest first. There are fewer than ``n_wanted`` if the documents allow no more."""
    n_wanted: int
    labels: np.ndarray
    margins: np.ndarray
    uninformed: np.ndarray
    """Whether each document has no link and nothing that the axes measure."""
    profiles: Profiles
    summary: str


def find_clusters(
    collection: Collection, k: int | None, walk: Walk | None, normalize: bool | None, run: Run
) -> Clusters:
    """``None`` leaves an option to the data. ``normalize`` picks the paper's spectral head."""
    if collection.kind is Kind.COUNTS:
        collection = collection.with_source(X_SOURCE, sparse.csr_array(collection.X))
    evidence = weigh_links(collection, run) if None in (k, walk, normalize) else None
    walk, about_links = choose_walk(walk, collection, evidence)
    given, words = collection, fit_word_basis(collection, run)
    collection = joined(given, words, run)
    G, about_count, centres = node_filter(walk, collection.graph), "", None
    # Its links tell a copy from the others, so it counts if they are followed.
    follows = G is not None and walk is not FILL_GAPS
    rows = np.union1d(collection.distinct, np.flatnonzero(collection.has_links & follows))

    guided = G is not None and evidence is not None and not evidence.reliability
    if k is None or normalize is None:
        principal = PrincipalAxes(topic_views(collection, walk, k or 1, run, guided=guided), rows)
    if k is None:
        sample = sample_rows(principal.rows, _COUNTED, run.rng)
        k, clear = count_clusters(principal.points(None, sample))
        about_count = (
            ", a number that stands out"
            if clear
            else "; the topics shade into each other, so more or fewer would also do"
        )
    if normalize is not None:
        values, right = run.svd(run.convolve(collection.X, G, collection.F), k)[1:]
        weights = run.apply(collection.F, right / np.where(values > 0, values, 1))
        axes = Axes.through_origin(weights, unit=normalize)
    elif collection.kind is Kind.NUMBERS:
        axes = principal.linear(k)
    elif found := word_distributions(principal, k):
        axes, centres = found
    else:
        views = topic_views(replace(collection, kind=Kind.NUMBERS), walk, k, run, guided=False)
        axes = PrincipalAxes(views, rows).linear(k)

    projection, points = Projection.fit(collection, words, axes, walk, G, run)
    if centres is None:
        centres = k_means(np.asarray(take_rows(points, rows)), min(k, len(rows)), run.rng)
    labels = nearest_centre(points, centres)
    order = np.argsort(-np.bincount(labels, minlength=len(centres)), kind="stable")
    centres, labels = centres[order], np.argsort(order)[labels]
    summary = f"Found {len(centres)} cluster{'s' * (len(centres) > 1)}{about_count}. {about_links}"
    profiles = describe(given, labels, len(centres), run)
    uninformed = ~(np.any(projection.fitted, axis=1) | collection.has_links)
    gaps = margins(points, centres)
    return Clusters(projection, centres, k, labels, gaps, uninformed, profiles, summary)
