"""How many of the true nearest neighbours a search found."""

from typing import Any

import numpy as np
from scipy import sparse

from ..devices import to_numpy
from ..errors import InputError, InputTypeError
from ..validation.matrices import as_csr
from ..validation.options import check_int
from .knn import as_generator, as_vectors, knn_search

# Distances this close are tied: a search in float32 cannot tell them apart.
TIE = 1e-6


def knn_recall(
    vectors: Any,
    neighbors: Any,
    *,
    k: int | None = None,
    queries: Any = None,
    metric: str = "euclidean",
    sample_size: int = 1000,
    random_state: int | None = 0,
    n_threads: int | None = None,
    progress: bool | None = None,
) -> float:
    """Estimate the share of the ``k`` true nearest neighbours that ``neighbors`` holds.

    A sample of the rows is solved exactly. A neighbour is right if it is no farther than the true
    k-th, so either of two tied rows counts. A row is never counted as its own neighbour.

    Parameters
    ----------
    vectors, queries, metric
        As given to the search.
    neighbors : sparse graph, array of indices, or (indices, distances)
        The result of :func:`knn_graph`, :func:`knn_search` or another library, whose −1 for a
        neighbour not found is a miss.
    k : int or None
        By default the width of the indices, less one if rows list themselves, or for a graph the
        fewest neighbours of any row. Pass it for a symmetric graph, whose rows may all hold more.
    sample_size : int
        Rows to solve. At a recall of 0.95, the standard error of 1,000 is about 0.003.
    random_state, n_threads, progress
        As in :func:`knn_graph`.
    """
    rows = as_vectors(vectors, "vectors")
    asked = rows if queries is None else as_vectors(queries, "queries")
    indptr, indices = _lists(neighbors, (len(asked), len(rows)))
    skips_self = queries is None
    if k is None:
        lengths = np.diff(indptr)
        is_self = indices == np.repeat(np.arange(len(asked), dtype=indices.dtype), lengths)
        lists_self = np.diff(np.searchsorted(np.flatnonzero(skips_self & is_self), indptr))
        k = max(int((lengths - lists_self).min()), 1)
    k = check_int("k", k, maximum=len(rows) - skips_self)
    size = min(check_int("sample_size", sample_size), len(asked))
    sample = as_generator(random_state).choice(len(asked), size, replace=False)
    truth, _ = knn_search(
        rows,
        k + skips_self,
        queries=asked[sample],
        metric=metric,
        method="exact",
        n_threads=n_threads,
        progress=progress,
    )
    right = 0
    for row, true in zip(sample, truth, strict=True):
        excluded = row if skips_self else -1
        found = np.setdiff1d(indices[indptr[row] : indptr[row + 1]], [-1, excluded])
        reach = _distances(asked[row], rows[true[true != excluded][:k]], metric).max()
        near = _distances(asked[row], rows[found], metric) <= reach + TIE * abs(reach)
        right += min(k, int(near.sum()))
    return right / (k * size)


def _lists(neighbors: Any, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """Each row's neighbours as ``indptr`` and ``indices``."""
    if sparse.issparse(neighbors):
        graph = as_csr(neighbors, "neighbors")
        if graph.shape != shape or not shape[0]:
            raise InputError(f"neighbors must have shape {shape} and a row; got {graph.shape}")
        return graph.indptr, graph.indices
    ids = to_numpy(neighbors[0] if isinstance(neighbors, tuple) else neighbors)
    if ids.dtype.kind not in "iu":
        raise InputTypeError(
            "neighbors must be a sparse graph, whole-number indices, or (indices, distances) in "
            f"that order; got {ids.dtype} values"
        )
    if ids.ndim != 2 or len(ids) != shape[0] or not ids.size:
        raise InputError(f"neighbors must have shape ({shape[0]}, k); got {ids.shape}")
    if ids.min() < -1 or ids.max() >= shape[1]:
        raise InputError(
            f"neighbors holds indices from {ids.min()} to {ids.max()}, "
            f"but vectors has {shape[1]} rows; pass the vectors that were searched"
        )
    return np.arange(0, ids.size + 1, ids.shape[1]), ids.astype(np.int64).ravel()


def _distances(x: np.ndarray, Y: np.ndarray, metric: str) -> np.ndarray:
    x, Y = x.astype(np.float64), Y.astype(np.float64)
    if metric == "euclidean":
        return np.linalg.norm(Y - x, axis=1)
    if metric == "inner_product":
        return -(Y * x).sum(axis=1)
    norms = np.linalg.norm(Y, axis=1)
    if not x.any():
        return np.ones(len(Y))
    gaps = Y / np.where(norms > 0, norms, 1)[:, None] - x / np.linalg.norm(x)
    return np.where(norms > 0, (gaps**2).sum(axis=1) / 2, 1)
