"""The paper's clustering: k-means on the leading left singular vectors of Z = G X F."""

from collections.abc import Sequence

import numpy as np

from ..cluster.fitting import Clusters, Request, with_levels
from ..cluster.levels import Growth
from ..cluster.partition import Partitions
from ..cluster.refinement import Head
from ..cluster.space import fit_space
from ..cluster.tree import Tree
from ..errors import InputError
from ..features.basis import MAX_DOCUMENTS
from ..features.collection import Collection
from ..features.links import weigh_links
from ..features.options import FeatureOptions
from ..features.projection import Axes, Projection, choose_walk
from ..features.run import Run
from ..features.texts import FeaturePlan
from ..features.walk import node_filter
from ..linalg.kmeans import k_means, means
from ..linalg.rows import sample_rows
from ..tables.documents import Documents
from ..text.tfidf import PAPER_TEXT


def spectral_plan(documents: Documents, options: FeatureOptions) -> FeaturePlan:
    """The paper's features, in which every copy of a text counts."""
    if documents.texts is not None and not (options.encoder is None and documents.matrix is None):
        raise InputError("the paper's method takes no encoder and no vectors")
    return FeaturePlan(text=PAPER_TEXT, copies=False, placeholders=True)


def spectral_clusters(
    collection: Collection, words: Sequence[str] | None, asked: Request, run: Run, *, unit: bool
) -> Clusters:
    """As ``find_clusters``. With ``unit``, the vectors' rows are scaled to length 1 first."""
    evidence = weigh_links(collection, run) if None in (asked.k, asked.walk) else None
    walk, about_links = choose_walk(asked.walk, collection, evidence)
    G, rows = node_filter(walk, collection.graph), np.arange(len(collection))
    k, about_count = asked.k, ""
    if k is None:  # The paper gives no rule for the number, so the default method chooses it.
        partitions = Partitions(fit_space(collection, words, G, rows, 1, evidence, run), run)
        k, about_count = partitions.best_number(len(collection) // asked.min_size)

    values, right = run.svd(run.convolve(collection.X, G, collection.F), k)
    weights = run.apply(collection.F, right / np.where(values > 0, values, 1))
    projection = Projection.fit(
        collection, None, Axes.through_origin(weights, unit=unit), walk, run
    )
    points = projection.points(G, run)
    sample = points[sample_rows(rows, MAX_DOCUMENTS, run.rng)]
    flat = Tree.flat(Head(None, means(sample, k_means(sample, k, run.rng))))

    counted = np.ones(len(points), bool)
    growth = Growth(points, collection.fingerprints, counted, asked.min_size, asked.k is None, run)
    return with_levels(collection, projection, flat, growth, about_count, about_links)
