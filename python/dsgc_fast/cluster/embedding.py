"""``Embedding``, a fitted map from documents to short vectors, and ``fit_embedding``."""

from dataclasses import dataclass

import numpy as np

from ..devices import to_numpy
from ..features.basis import fit_bases
from ..features.collection import EMBEDDINGS
from ..features.links import weigh_links
from ..features.options import FeatureOptions, cpu_if_card_fills
from ..features.projection import (
    Axes,
    Joined,
    Projection,
    choose_walk,
    place_documents,
    place_run,
    start_fit,
)
from ..features.space import FeatureSpace
from ..features.texts import FeaturePlan, Remarks
from ..features.walk import node_filter
from ..linalg.rows import take_rows
from ..progress import warn
from ..tables.documents import Documents, Graph
from ..validation.options import check_flag, check_int

# Passes of the SVD. Its last vectors need not converge: any near them keep almost as much of Z.
PASSES = 4
# Beside an encoder's vectors of length 1, the basis of the words and the length of their vectors.
WORD_RANK, WORD_LENGTH = 96, 0.6


@dataclass(frozen=True, kw_only=True)
class EmbeddingOptions(FeatureOptions):
    """``DSGCEmbedding`` describes them."""

    n_components: int = 128
    normalize: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class Embedding:
    """Maps documents to the rows of U Σ, for G X F ≈ U Σ Vᵀ."""

    options: EmbeddingOptions
    space: FeatureSpace
    projection: Projection
    singular_values: np.ndarray
    remarks: Remarks

    def transform(self, documents: Documents, links: Graph = None) -> np.ndarray:
        """The vectors of new documents. ``links`` is new × fitted, in place of any they carry."""
        return place_documents(self.space, self.projection, self.options, documents, links)[0]


@cpu_if_card_fills
def fit_embedding(documents: Documents, options: EmbeddingOptions) -> tuple[Embedding, np.ndarray]:
    """The model, and a float32 vector for each of the ``documents``."""
    k = check_int("n_components", options.n_components, maximum=2**16)
    unit, asked = check_flag("normalize", options.normalize), options.walk()
    with options.run() as run:
        plan = FeaturePlan(placeholders=True)
        space, collection, remarks = start_fit(documents, options, run, plan, k)
        with run.limits_for(collection.X):
            run = place_run(run, collection, k)
            evidence = weigh_links(collection, run) if asked is None else None
            walk, about_links = choose_walk(asked, collection, evidence)
            G = node_filter(walk, collection.graph)
            X, F, joined = collection.X, collection.F, None
            if EMBEDDINGS in collection.sources:
                joined = Joined(tuple(fit_bases(collection, [(F, WORD_RANK)], run)), (WORD_LENGTH,))
                X, F = to_numpy(joined.rows(collection, slice(None), run)), None
            # G needs every row. Without it, copies count once if the features say so.
            once = G is None and space.texts and space.texts.tfidf.settings.discount_repeats
            rows = take_rows(X, collection.distinct) if once else X
            values, right = run.svd(run.convolve(rows, G, F), k, max_passes=PASSES)
            axes = Axes.through_origin(run.apply(F, right), unit=unit)
            fitted = run.convolve(X) @ axes.weights
            projection = Projection(axes, walk, collection.graph, fitted, joined)
            vectors = projection.points(G, run)
    if (rank := np.count_nonzero(values)) < k:
        warn(
            f"the documents span only {rank} dimensions, so the last {k - rank} of the "
            f"n_components={k} columns are zero"
        )
    remarks = remarks.after(about_links)
    return Embedding(options, space, projection, values.astype(np.float32), remarks), vectors
