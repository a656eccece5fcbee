"""``Joined``: each source's vectors side by side, as one matrix for clusters and embeddings."""

from dataclasses import dataclass

import numpy as np

from .basis import MAX_DOCUMENTS, Basis, BasisPlan, fit_bases
from .collection import EMBEDDINGS, X_SOURCE, Collection, Kind, Rows
from .run import Run

# The words' part of an embedding: its basis, and its length against 1 for an encoder's vectors.
PLAN = BasisPlan(rank=96, emphasis=0)
WORDS = 0.6


@dataclass(frozen=True)
class Joined:
    """The embeddings, if a collection has them, and then its rows of X in each basis."""

    bases: tuple[Basis, ...]
    lengths: tuple[float, ...]

    def rows(self, collection: Collection, rows: slice | np.ndarray, run: Run) -> np.ndarray:
        X = collection.X[rows]
        parts = [a * b.embed(X, run)[0] for a, b in zip(self.lengths, self.bases, strict=True)]
        if EMBEDDINGS in collection.sources:
            parts.insert(0, collection.sources[EMBEDDINGS].terms[rows])
        return np.hstack(parts)

    def times(self, collection: Collection, weights: np.ndarray, run: Run) -> np.ndarray:
        """The matrix times ``weights``, without all of it in memory."""
        product = np.empty((len(collection), weights.shape[1]), np.float32)
        for start in range(0, len(collection), MAX_DOCUMENTS):
            batch = slice(start, start + MAX_DOCUMENTS)
            product[batch] = self.rows(collection, batch, run) @ weights
        return product

    def collection(self, given: Collection, run: Run) -> Collection:
        """The collection whose X is the matrix."""
        sources = {X_SOURCE: Rows(self.rows(given, slice(None), run))}
        return Collection(sources, Kind.NUMBERS, given.graph, given.fingerprints)


def join_embeddings(collection: Collection, run: Run) -> Joined | None:
    """The embeddings beside the vectors of X F, if the collection has embeddings."""
    if EMBEDDINGS not in collection.sources:
        return None
    return Joined((*fit_bases(collection, [(collection.F, PLAN)], run),), (WORDS,))
