"""Links from each row of a numeric X to the rows nearest it, for collections that lack links."""

import numpy as np
from scipy import sparse

from ..graphs.knn import knn_search
from ..validation.matrices import Matrix
from .basis import Basis
from .collection import Collection
from .run import Run

NEIGHBOURS = 10
# In a smaller collection, a row's neighbours would reach across whole classes.
MIN_ROWS = 20 * NEIGHBOURS


def wants_neighbours(collection: Collection) -> bool:
    """Whether X is dense, and most rows have no link. On words, such links add nothing to F."""
    X, linked = collection.X, int(np.count_nonzero(collection.has_links))
    return isinstance(X, np.ndarray) and len(X) >= max(MIN_ROWS, 2 * linked + 1)


def nearest_links(
    basis: Basis, X: Matrix, new: Matrix | None, k: int, run: Run
) -> sparse.csr_array:
    """Links from each row of ``new``, or of X itself, to the ``k`` rows of X nearest in ``basis``.

    Empty rows take no part.
    """
    vectors, factors = basis.embed(X, run)
    sources = targets = np.flatnonzero(factors)
    queries = None
    if new is not None:
        queries, factors = basis.embed(new, run)
        sources = np.flatnonzero(factors)
        queries = queries[sources]
    shape = len(factors), len(vectors)
    if len(targets) <= k or not len(sources):
        return sparse.csr_array(shape, dtype=np.float32)
    found = find_nearest(vectors[targets], queries, k, run)
    ends = np.array([np.repeat(sources, k), targets[found.ravel()]], np.int32)
    return sparse.csr_array((np.ones(found.size, np.float32), ends), shape=shape)


def find_nearest(
    points: np.ndarray, queries: np.ndarray | None, k: int, run: Run, *, recall: float = 0.95
) -> np.ndarray:
    """The ``k`` nearest ``points`` to each query, or with none, the other points nearest each.

    The search is exact for queries, so that no batch sways another.
    """
    return knn_search(
        points,
        k,
        queries=queries,
        include_self=False,
        method="auto" if queries is None else "exact",
        recall=recall,
        n_threads=run.n_threads,
        progress=False,
    )[0]
