"""From a source's ``edges`` and ``link_by`` to the links of its documents."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from itertools import compress
from typing import Any

import numpy as np
from scipy import sparse

from ..errors import InputError
from ..io.streams import name_of
from ..progress import count, warn
from .documents import Documents, Groups, Origin
from .edges import read_edges
from .graph import node_graph
from .groups import guess_separator, link_by
from .ids import Id, Ids, as_texts
from .labels import PLACEHOLDERS
from .matrices import is_matrix_file, read_matrix
from .readers.base import name_key
from .source import Source

_log = logging.getLogger(__name__)


def link_documents(documents: Documents, source: Source, progress: bool | None) -> Documents:
    """With the undirected graph among them, if an option asks for one."""
    ids = Ids.from_column(documents.ids or ())
    edges = [_read_graph(path, source, ids, progress) for path in source.edges]
    if (graph := _union([_group_links(documents.origin), *edges])) is None:
        return documents
    n_linked = int(np.count_nonzero(np.diff(graph.indptr)))
    weighted = "" if (graph.data == 1).all() else " with weights"
    _log.info(f"Links: {graph.nnz // 2:,}{weighted}, among {count(n_linked, 'document')}.")
    if not graph.nnz and documents.origin.groups and source.link_by:
        warn("no two rows share a value in the columns of --link-by")
    return replace(documents, adjacency=node_graph(graph, len(ids)))


def link_to_fitted(
    documents: Documents,
    source: Source,
    fitted_ids: Sequence[Id] | None,
    fitted_groups: Groups,
    progress: bool | None,
) -> Documents:
    """With the links among new documents, and those from them to a model's fitted ones."""
    n_new, origin = len(documents), documents.origin
    among, across = [_group_links(origin)], []
    saved = {name_key(name): values for name, values in fitted_groups.items()}
    for name, values in origin.groups.items():
        if name_key(name) in saved:
            fitted = [saved[name_key(name)]]
            across.append(link_by(values, fitted=fitted, separator=origin.group_separator))
        else:
            warn(f"the model holds no column {name!r}, so it links only the new documents")
    if source.edges:
        ids, old = Ids(as_texts(documents.ids) or ()), as_texts(fitted_ids) or []
        is_free = ids.find(old) < 0
        if repeated := list(compress(old, ~is_free)):
            warn(
                f"the model has seen {count(len(repeated), 'id')} of {origin.name}, such as "
                f"{repeated[0]!r}; in the edges, such an id names the new document"
            )
        ids.table.extend(compress(old, is_free))
        has_id = np.r_[np.ones(n_new, bool), is_free]
        for path in source.edges:
            graph = _read_graph(path, source, ids, progress, has_id)
            among.append(graph[:n_new, :n_new])
            across.append(graph[:n_new, n_new:] if old else None)
    if (adjacency := _union(among)) is None:
        return documents
    n_across = 0 if (links := _union(across)) is None else links.nnz
    _log.info(f"Links: {adjacency.nnz // 2:,} among them, and {n_across:,} to fitted documents.")
    return replace(documents, adjacency=node_graph(adjacency, n_new), links=links)


def _group_links(origin: Origin) -> sparse.csr_array | None:
    for name, values in origin.groups.items():
        sizes = Counter(values)
        if origin.group_separator == "auto" and (mark := guess_separator(sizes)):
            _log.info(
                f"Cells of {name!r} are split at {mark!r}; --link-separator= keeps them whole."
            )
        for value, size in sizes.items():
            if size > 1 and value.casefold() in PLACEHOLDERS:
                warn(
                    f"the {size:,} rows whose {name!r} is {value!r} are linked to each other; "
                    "empty those cells if they mean no value"
                )
    if not origin.groups:
        return None
    return link_by(*origin.groups.values(), separator=origin.group_separator)


def _union(graphs: Iterable[sparse.csr_array | None]) -> sparse.csr_array | None:
    """Each link of any graph, with its largest weight."""
    given = [graph for graph in graphs if graph is not None]
    return reduce(lambda one, other: one.maximum(other), given) if given else None


def _read_graph(
    path: str, source: Source, ids: Ids, progress: bool | None, has_id: np.ndarray | None = None
) -> sparse.csr_array:
    """``has_id`` marks the graph's nodes that ``ids`` name, in order, if it has others too."""
    n_nodes = len(ids if has_id is None else has_id)
    graph: Any
    if is_matrix_file(path):
        graph = read_matrix(path)
        if graph.shape == (n_nodes, n_nodes):
            graph = sparse.csr_array(graph)
    else:
        ends, weights = read_edges(path, ids, source, progress)
        ends = ends if has_id is None else np.flatnonzero(has_id)[ends]
        graph = ends if weights is None else (ends, weights)
    try:
        return node_graph(graph, n_nodes)
    except (ValueError, TypeError) as error:
        raise InputError(f"{name_of(path)}: {error}") from error
