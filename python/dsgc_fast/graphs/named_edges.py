"""Edges that name their ends by id: a data frame of them, or a NetworkX graph."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse

from ..devices import to_host
from ..errors import InputError, InputTypeError
from ..validation.documents import as_list
from ..validation.frames import frame_columns
from ..validation.ids import Ids, id_column
from .nodes import is_networkx, node_graph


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
    every = Ids(new) if fitted is None else Ids(new + id_column(fitted, "fitted"), "ids + fitted")
    if (numbered := number_edges(edges, every, "edges")) is None:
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


def number_edges(graph: Any, ids: Ids, name: str) -> Any:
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
    if (numbered := number_edges(adjacency, ids, "adjacency")) is not None:
        return numbered
    if adjacency is None or sparse.issparse(to_host(adjacency)):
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
