"""Nearest neighbours of vectors, as a graph or as arrays."""

from typing import Any

import numpy as np
from scipy import sparse

from .._native import knn as native
from ..errors import InputError, InputTypeError
from ..progress import Progress
from ..validation.matrices import MAX_INT32, CsrParts, as_dense
from ..validation.options import check_choice, check_float, check_int

METRICS = ("euclidean", "cosine", "inner_product")
METHODS = ("auto", "exact", "approximate")
MODES = ("connectivity", "distance")
# The kernel reads these in place, as it does float32 and float64.
NARROW = (np.dtype(np.int8), np.dtype(np.float16))

# "auto" is exact up to this many multiply-adds, about a tenth of a second on two cores,
EXACT_WORK = 10**10
# and up to this many pairs for each vector and query, which an approximate search also spends.
EXACT_PAIRS = 3000
# Besides its multiply-adds, a pair costs about as much as this many dimensions.
PAIR_OVERHEAD = 8


def knn_graph(
    vectors: Any,
    k: int = 20,
    *,
    metric: str = "euclidean",
    method: str = "auto",
    recall: float = 0.95,
    mode: str = "connectivity",
    symmetric: bool = True,
    random_state: int | None = 0,
    n_threads: int | None = None,
    progress: bool | None = None,
) -> sparse.csr_array:
    """Link each row of ``vectors`` to the ``k`` nearest other rows.

    Parameters
    ----------
    vectors : array of shape (n, d)
        A matrix, or a pandas, Polars or Arrow column of lists. Dense and finite, with at most
        65,536 columns, and a largest magnitude from 1e-15 to 1e15. int8, float16, float32 and
        float64 are read in place, though cosine, or an exact search of float16, makes one copy.
    k : int
        Neighbours of each row, fewer than n. Ties go to the lower row.
    metric : {"euclidean", "cosine", "inner_product"}
        The distance is ‖x − y‖, 1 − cos(x, y) or −x·y. Under cosine, a zero vector is at
        distance 1 from every other.
    method : {"auto", "exact", "approximate"}
        ``"auto"`` is exact where that is quick, by the size and the dimension.
    recall : float
        The share of the true neighbours that an approximate search must find. It goes on until a
        sample, solved exactly, shows that share. Lower is faster, and 1 is exact.
    mode : {"connectivity", "distance"}
        Store 1 or the distance for each edge. A distance of zero is stored too.
    symmetric : bool
        Keep each edge in both directions. Otherwise row i holds just the neighbours of i.
    random_state : int or None
        A seed gives the same bytes at any thread count.
    n_threads : int or None
        The default is every usable core.
    progress : bool or None
        The default is a bar on a terminal or in a notebook.

    Returns
    -------
    scipy.sparse.csr_array of shape (n, n)
        Float32, with sorted rows and nothing on the diagonal.

    Examples
    --------
    >>> knn_graph([[0.0], [1.0], [3.0]], k=1, mode="distance", symmetric=False).toarray()
    array([[0., 1., 0.],
           [1., 0., 0.],
           [0., 2., 0.]], dtype=float32)
    """
    check_choice("mode", mode, MODES)
    rows = as_vectors(vectors, "vectors")
    k = _check_k(k, len(rows), besides_self=True)
    request = _Request(rows, None, k, metric, method, recall, random_state, n_threads)
    with Progress(progress) as bar:
        indptr, indices, data = native.graph(request, bool(symmetric), bar)
    if mode == "connectivity":
        data.fill(1)
    return csr_from_rows(indptr, indices, data, len(rows))


def knn_search(
    vectors: Any,
    k: int = 20,
    *,
    queries: Any = None,
    include_self: bool = True,
    metric: str = "euclidean",
    method: str = "auto",
    recall: float = 0.95,
    random_state: int | None = 0,
    n_threads: int | None = None,
    progress: bool | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The ``k`` nearest rows of ``vectors``, as the pair that UMAP's ``precomputed_knn`` takes.

    Parameters
    ----------
    queries : array of shape (m, d) or None
        The vectors to find neighbours for. By default they are the rows of ``vectors``.
    include_self : bool
        Without ``queries``, each row comes first among its own ``k``, as UMAP expects, at distance
        0 (−x·x for the inner product). ``False`` gives ``k`` other rows.

    The other parameters are those of :func:`knn_graph`.

    Returns
    -------
    indices : int32 array of shape (m, k)
    distances : float32 array of shape (m, k)
        Nearest first. Every row is full.

    Examples
    --------
    >>> knn_search([[0.0], [1.0], [3.0]], k=2, queries=[[2.5]])
    (array([[2, 1]], dtype=int32), array([[0.5, 1.5]], dtype=float32))
    """
    rows = as_vectors(vectors, "vectors")
    new = None if queries is None else as_vectors(queries, "queries")
    if new is not None:
        # The wider precision, since narrowing float64 would lose small gaps between large values.
        dtype = np.result_type(rows, new)
        rows, new = rows.astype(dtype, copy=False), new.astype(dtype, copy=False)
    with_self = new is None and bool(include_self)
    k = _check_k(k, len(rows), besides_self=new is None and not with_self)
    # Even for a row alone, the kernel runs, because it is what checks the values.
    wanted = max(k - with_self, 1)
    asked = rows if new is None and len(rows) == 1 else new
    request = _Request(rows, asked, wanted, metric, method, recall, random_state, n_threads)
    with Progress(progress) as bar:
        indices, distances = (part.reshape(-1, wanted) for part in native.search(request, bar))
    if not with_self:
        return indices, distances
    to_self = np.zeros(len(rows))
    if metric == "inner_product":
        to_self -= np.einsum("ij,ij->i", rows, rows, dtype=np.promote_types(rows.dtype, np.float32))
    return (
        np.column_stack([np.arange(len(rows), dtype=np.int32), indices[:, : k - 1]]),
        np.column_stack([to_self.astype(np.float32), distances[:, : k - 1]]),
    )


def csr_from_rows(
    indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, n_columns: int
) -> sparse.csr_array:
    """Rows as they are, with their order and their zeros, on int32 indices where those fit."""
    index = np.int32 if len(data) <= MAX_INT32 else np.int64
    arrays = indptr.astype(index, copy=False), indices.astype(index, copy=False), data
    return CsrParts("graph", (len(indptr) - 1, n_columns), *arrays).to_array()


class _Request:
    """The checked options of a search, which the kernel reads. A recall of 1 makes it exact."""

    def __init__(
        self,
        vectors: np.ndarray,
        queries: np.ndarray | None,
        k: int,
        metric: str,
        method: str,
        recall: float,
        random_state: Any,
        n_threads: int | None,
    ) -> None:
        check_search(metric, method, recall)
        exact = method == "exact" or (method == "auto" and _exact_is_quick(vectors, queries))
        self.vectors, self.queries = vectors, queries
        self.k, self.metric, self.n_threads = k, metric, n_threads
        self.recall = 1.0 if exact else float(recall)
        self.seed = int(as_generator(random_state).integers(2**63))


def check_search(metric: str, method: str, recall: float) -> None:
    """Refuse a wrong option of the search."""
    check_choice("metric", metric, METRICS)
    check_choice("method", method, METHODS)
    if check_float("recall", recall, minimum=0, maximum=1) == 0:
        raise InputError("recall must be above 0; 0.95 finds 19 of every 20 true neighbours")


def as_generator(random_state: Any) -> np.random.Generator:
    """NumPy's generator for a seed, for ``None``, or for either kind of generator."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(MAX_INT32)
    elif not isinstance(random_state, np.random.Generator | None):
        check_int("random_state", random_state, minimum=0)
    return np.random.default_rng(random_state)


def _exact_is_quick(rows: np.ndarray, queries: np.ndarray | None) -> bool:
    n, d = rows.shape
    pairs, points = (n * n // 2, n) if queries is None else (n * len(queries), n + len(queries))
    return pairs * (d + PAIR_OVERHEAD) <= EXACT_WORK or pairs <= EXACT_PAIRS * points


def as_vectors(array: Any, name: str) -> np.ndarray:
    """A matrix of floats or of int8 in C order, with a vector in each row."""
    if sparse.issparse(array):
        raise InputTypeError(
            f"{name} must be dense; reduce a sparse matrix first, with TruncatedSVD or "
            "dsgc_fast.DSGCEmbedding, or call its .toarray() if it is narrow"
        )
    is_narrow = isinstance(array, np.ndarray) and array.dtype in NARROW
    rows = as_dense(array, name, array.dtype if is_narrow else None)
    if rows.ndim != 2:
        raise InputError(
            f"{name} must have a vector in each row; got shape {rows.shape}, so use "
            ".reshape(1, -1) for one vector or .reshape(-1, 1) for one dimension"
        )
    return rows


def _check_k(k: int, n: int, *, besides_self: bool) -> int:
    k = check_int("k", k)
    if k > n - besides_self:
        raise InputError(
            f"k={k} needs at least {k + besides_self} vectors, but there are {n}; lower k"
        )
    return k
