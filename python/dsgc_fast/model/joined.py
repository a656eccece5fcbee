"""The embeddings and the words' vectors side by side, as one matrix for clusters and embeddings."""

import numpy as np

from .basis import Basis, BasisPlan, fit_bases
from .collection import EMBEDDINGS, X_SOURCE, Collection, Kind, Rows
from .run import Run

PLAN = BasisPlan(rank=96, emphasis=0)
# The length of the words' part, against 1 for the embeddings.
WORDS = 0.6


def fit_word_basis(collection: Collection, run: Run) -> Basis | None:
    """The basis for :func:`joined`, if the collection has embeddings."""
    if EMBEDDINGS not in collection.sources:
        return None
    return fit_bases(collection, [(collection.F, PLAN)], run)[0]


def joined(collection: Collection, words: Basis | None, run: Run) -> Collection:
    """The collection whose X is that matrix; or this one, with no basis."""
    if words is None:
        return collection
    parts = collection.sources[EMBEDDINGS].terms, WORDS * words.embed(collection.X, run)[0]
    sources = {X_SOURCE: Rows(np.hstack(parts))}
    return Collection(sources, Kind.NUMBERS, collection.graph, collection.fingerprints)
