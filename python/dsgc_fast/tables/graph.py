"""The graph between documents, from any of the forms that the estimators accept."""

import sys
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from .._native.edges import undirected
from ..devices import to_host, to_numpy
from ..errors import InputError, InputTypeError
from ..job import start_job
from ..sparse import check_weights, without_diagonal
from ..validation.documents import as_list
from ..validation.frames import frame_columns
from ..validation.matrices import as_csr
from .ids import Ids, id_column

# Marks a result of node_graph, which it then takes back without a copy. SciPy passes no mark on.
_FINISHED = "_is_node_graph"
_BY_ID = {
    "adjacency": "convert it with link_ids(edges, ids), or give ids= to a call that takes it",
    "links": "convert it with link_ids(edges, new_ids, fitted=model.ids_)",
}


def node_graph(adjacency: Any, n_nodes: int, n_threads: int | None = None) -> sparse.csr_array:
    """An undirected float32 graph with an empty diagonal.

    ``adjacency`` is a SciPy sparse matrix, a 2 x E ``edge_index``, a pair ``(edge_index,
    weights)``, a NetworkX graph whose nodes are row numbers, or ``None`` for no edges. An edge
    takes the larger weight of its two directions, and of its repeats in a list of edges.
    """
    shape = n_nodes, n_nodes
    if getattr(adjacency, _FINISHED, False) and adjacency.shape == shape:
        return adjacency
    if isinstance(adjacency, np.ndarray) and 0 < n_nodes < 2**31:
        matrix = _undirected(_edge_index(adjacency, "adjacency", shape), n_nodes, n_threads)
    else:
        matrix = without_diagonal(_read(adjacency, "adjacency", shape))
        matrix = matrix.maximum(as_csr(matrix.T, "adjacency", n_threads=n_threads))
    setattr(matrix, _FINISHED, True)
    return matrix


def _undirected(ends: np.ndarray, n_nodes: int, n_threads: int | None) -> sparse.csr_array:
    with start_job(n_threads, progress=False) as job:
        indptr, indices = undirected(ends.T.ravel(), n_nodes, job)
    if len(indices) < 2**31:  # Or else SciPy widens the indices to match.
        indptr = indptr.astype(np.int32)
    ones = np.ones(len(indices), np.float32)
    return sparse.csr_array((ones, indices, indptr), shape=(n_nodes, n_nodes))


def link_matrix(links: Any, n_new: int, n_fitted: int) -> sparse.csr_array:
    """The float32 new x fitted weights, from a sparse matrix or an ``edge_index`` of such pairs."""
    if is_networkx(links):
        raise InputTypeError(
            f"links must be a sparse new x fitted matrix or an edge_index; {_BY_ID['links']}"
        )
    return _read(links, "links", (n_new, n_fitted))


def _read(graph: Any, name: str, shape: tuple[int, int]) -> sparse.csr_array:
    """A new canonical matrix of the directed edges in ``graph``."""
    if graph is None:
        return sparse.csr_array(shape, dtype=np.float32)
    if sparse.issparse(graph := to_host(graph)):
        return _from_matrix(graph, name, shape)
    if is_networkx(graph):
        return _from_edges(*_networkx_edges(graph, name, shape[0]), name, shape)
    # Two rows with no such heading are an edge_index.
    columns = frame_columns(graph)
    if columns is not None and (len(graph) != 2 or "source" in map(str.lower, map(str, columns))):
        raise InputError(
            f"{name} is a data frame, whose edges name documents by id; {_BY_ID[name]}"
        )
    if isinstance(graph, tuple | list) and len(graph) == 2 and np.ndim(graph[0]) == 2:
        return _from_edges(graph[0], graph[1], name, shape)
    return _from_edges(graph, None, name, shape)


def _from_matrix(graph: Any, name: str, shape: tuple[int, int]) -> sparse.csr_array:
    if name == "adjacency" and graph.shape[1] > graph.shape[0] == shape[0]:
        raise InputError(
            f"adjacency has shape {graph.shape}, but the documents need {shape}; take its columns "
            "as well as its rows. scikit-learn's splitters take only rows, so cross-validate "
            "with dsgc_fast.evaluate"
        )
    if graph.shape != shape:
        raise InputError(
            f"{name} has shape {graph.shape}, but the documents need {shape}; "
            "give the shape when you build the matrix"
        )
    matrix = as_csr(graph, name)
    check_weights(matrix, name)
    entries = graph.data if graph.format in ("coo", "csr", "csc") else matrix.data
    matrix = _to_float32(matrix, name)
    if (entries == 1).all():
        matrix.data[:] = 1  # SciPy added up the repeats of an unweighted edge.
    return matrix


def _from_edges(edges: Any, weights: Any, name: str, shape: tuple[int, int]) -> sparse.csr_array:
    ends = _edge_index(edges, name, shape)
    if weights is None:
        matrix = sparse.csr_array((np.ones(ends.shape[1], np.float32), ends), shape=shape)
        matrix.data[:] = 1
        return matrix
    weights = to_numpy(weights)
    if weights.shape != ends.shape[1:] or weights.dtype.kind not in "biuf":
        raise InputError(
            f"{name} has {ends.shape[1]} edges, so it needs that many numbers as weights; "
            f"got shape {weights.shape} and type {weights.dtype}"
        )
    entries = sparse.coo_array((weights.astype(np.float64), ends), shape=shape)
    check_weights(entries, name)
    matrix = entries.tocsr()
    if matrix.nnz < entries.nnz:
        cells = ends[0].astype(np.int64) * shape[1] + ends[1]
        order = np.argsort(cells)
        starts = np.flatnonzero(np.diff(cells[order], prepend=-1))
        matrix.data = np.maximum.reduceat(entries.data[order], starts)
    return _to_float32(matrix, name)


def _edge_index(edges: Any, name: str, shape: tuple[int, int]) -> np.ndarray:
    forms = (
        f"{name} must be a SciPy sparse matrix, a 2 x E edge_index of row numbers, "
        "(edge_index, weights) or a NetworkX graph"
    )
    try:
        ends = to_numpy(edges)
    except ValueError as error:
        raise InputError(f"{forms}; got rows of different lengths") from error
    if ends.ndim != 2:
        raise InputTypeError(f"{forms}; got {type(edges).__name__}")
    if len(ends) != 2 or (ends.size and ends.dtype.kind not in "iu"):
        raise InputError(
            f"{forms}; got shape {ends.shape} and type {ends.dtype}. Transpose a list of pairs of "
            "rows, put pairs of ids in a data frame, and wrap a dense matrix in "
            "scipy.sparse.csr_array"
        )
    for row, size in zip(ends, shape, strict=True):
        if row.size and not 0 <= row.min() <= row.max() < size:
            at = np.argmax((row < 0) | (row >= size))
            raise InputError(
                f"{name} has the edge ({ends[0, at]}, {ends[1, at]}), but {row[at]} is not a row "
                f"number from 0 to {size - 1}; number the documents in their order"
            )
    return ends.astype(np.int32 if max(shape) < 2**31 else np.int64, copy=False)


def _to_float32(matrix: sparse.csr_array, name: str) -> sparse.csr_array:
    matrix = matrix.copy()
    if matrix.data.max(initial=0) > np.finfo(np.float32).max:
        raise InputError(f"{name} has the weight {matrix.data.max():g}; scale it to fit float32")
    matrix = matrix.astype(np.float32, copy=False)
    matrix.eliminate_zeros()
    return matrix


def is_networkx(graph: Any) -> bool:
    return "networkx" in sys.modules and isinstance(graph, sys.modules["networkx"].Graph)


def _networkx_edges(graph: Any, name: str, n_nodes: int) -> tuple[np.ndarray, list[Any]]:
    for node in graph:
        if not isinstance(node, Integral) or not 0 <= int(node) < n_nodes:
            raise InputError(
                f"{name} has the node {node!r}, which is not a row number from 0 to {n_nodes - 1}; "
                f"{_BY_ID[name]}"
            )
    edges = list(graph.edges(data="weight", default=1))
    ends = np.array([edge[:2] for edge in edges], np.int64).reshape(-1, 2).T
    return ends, [edge[2] for edge in edges]


def link_ids(
    edges: Any, ids: Iterable[Any], *, fitted: Iterable[Any] | None = None
) -> sparse.csr_array:
    """The graph of ``edges``, whose ends are among ``ids``, for any call that takes ``adjacency``.

    Parameters
    ----------
    edges
        A NetworkX graph, or a pandas, Polars or Arrow frame with the columns ``source`` and
        ``target``, and perhaps ``weight``. A frame of just two columns may name them freely.
    ids
        Each document's id, in the documents' order. Ids are compared as text.
    fitted
        The ids that a model was fitted with. Each edge then joins a new document to a fitted one,
        and the result serves as ``links`` in ``predict``.

    Returns
    -------
    A float32 matrix: symmetric and n x n, or new x fitted.

    Examples
    --------
    >>> import pandas as pd
    >>> link_ids(pd.DataFrame({"source": ["c"], "target": ["a"]}), ["a", "b", "c"]).toarray()
    array([[0., 0., 1.],
           [0., 0., 0.],
           [1., 0., 0.]], dtype=float32)
    """
    new = id_column(ids, "ids")
    if fitted is None:
        every = Ids.from_column(new)
    else:
        every = Ids.from_column(new + id_column(fitted, "fitted"), "ids + fitted")
    if (numbered := _number_edges(edges, every, "edges")) is None:
        raise InputTypeError(
            f"edges must be a data frame or a NetworkX graph; got a {type(edges).__name__}"
        )
    graph = node_graph(numbered, len(every))
    if fitted is None:
        return sparse.csr_array(graph)  # Without node_graph's mark, since the caller may edit it.
    links = graph[: len(new), len(new) :]
    if 2 * links.nnz < graph.nnz:
        raise InputError(
            "with fitted, each edge must join a new document to a fitted one; "
            "pass the edges among new documents as adjacency, and drop those among fitted ones"
        )
    return links


def _number_edges(graph: Any, ids: Ids, name: str) -> Any:
    """An ``edge_index``, with any weights; or ``None`` for a graph in a form that has no ids."""
    if is_networkx(graph):
        edges = list(graph.edges(data="weight", default=1))
        sources, targets, *weights = ([edge[part] for edge in edges] for part in range(3))
    elif (columns := frame_columns(graph)) is not None:
        sources, targets, *weights = _edge_columns(columns, name)
    else:
        return None
    if None in sources or None in targets:
        raise InputError(f"{name} has an edge with a missing end; drop such rows")
    if weights and None in weights[0]:
        at = weights[0].index(None)
        raise InputError(
            f"{name} has no weight for the edge from {sources[at]!r} to {targets[at]!r}; "
            "give it one, or drop the weights"
        )
    ends = ids.rows(sources + targets, name).reshape(2, -1)
    return (ends, np.array(weights[0])) if weights else ends


def by_rows(adjacency: Any, ids: Ids) -> Any:
    """``adjacency`` in any form, with row numbers in place of any ids."""
    if (numbered := _number_edges(adjacency, ids, "adjacency")) is not None:
        return numbered
    if sparse.issparse(to_host(adjacency)):
        return adjacency
    graph = node_graph(adjacency, len(ids))
    numbers = np.flatnonzero(np.diff(graph.indptr))
    rows = ids.find(numbers.tolist())
    if (rows >= 0).all() and (rows != numbers).any():
        raise InputError(
            "the numbers in adjacency could be rows or ids; pass edges of ids as a data frame with "
            "the columns source and target, and edges of rows as a SciPy sparse matrix"
        )
    return graph


def _edge_columns(columns: dict[Any, Any], name: str) -> list[list[Any]]:
    """The sources, the targets and any weights."""

    def find(wanted: str) -> list[Any]:
        return [key for key in columns if str(key).strip().lower() == wanted]

    ends, weight = find("source") + find("target"), find("weight")
    if len(ends) != 2:
        ends = [key for key in columns if key not in weight]
    if len(ends) != 2:
        raise InputError(
            f"{name} has the columns {list(columns)!r:.100}; name its two ends source and target"
        )
    return [as_list(columns[key]) for key in ends + weight[:1]]
