"""From ``--edges`` and ``--link-by`` to graphs."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
from scipy import sparse

from ..errors import InputError
from ..tables.edges import read_edges
from ..tables.graph import node_graph
from ..tables.group_values import guess_separator
from ..tables.groups import link_by
from ..tables.ids import Ids
from ..tables.labels import PLACEHOLDERS
from ..tables.matrices import is_matrix_file, read_matrix
from ..tables.nodes import Nodes
from ..tables.readers.base import name_key
from .messages import count, note, progress, warn
from .source import Source


def read_links(source: Source, nodes: Nodes) -> sparse.csr_array | None:
    """The undirected graph among ``nodes``, or ``None`` if no option asks for one."""
    graph = union([group_links(source, nodes), edge_links(source, nodes.row_of, len(nodes))])
    if graph is not None:
        n_linked = int(np.count_nonzero(np.diff(graph.indptr)))
        weighted = "" if (graph.data == 1).all() else " with weights"
        note(f"Links: {graph.nnz // 2:,}{weighted}, among {count(n_linked, 'document')}.")
        if not graph.nnz and nodes.groups and source.link_by:
            warn("no two rows share a value in the columns of --link-by")
    return graph


def read_new_links(
    source: Source,
    nodes: Nodes,
    fitted_ids: Sequence[str] | None,
    fitted_groups: Mapping[str, Iterable[str]],
) -> tuple[sparse.csr_array | None, sparse.csr_array | None]:
    """The links among new ``nodes``, and those from them to a model's fitted documents."""
    n_new = len(nodes)
    among, across = [group_links(source, nodes)], []
    saved = {name_key(name): values for name, values in fitted_groups.items()}
    for name, values in nodes.groups.items():
        if name_key(name) in saved:
            across.append(
                link_by(values, fitted=[saved[name_key(name)]], separator=_separator(source))
            )
        else:
            warn(f"the model holds no column {name!r}, so it links only the new documents")
    if source.edges:
        old = {key: row for row, key in enumerate(fitted_ids or (), n_new)}
        if repeated := [key for key in nodes.row_of if key in old]:
            warn(
                f"the model has seen {count(len(repeated), 'id')} of {nodes.name}, such as "
                f"{repeated[0]!r}; in the edges, such an id names the new document"
            )
        graph = edge_links(source, old | dict(nodes.row_of), n_new + len(old))
        assert graph is not None
        among.append(graph[:n_new, :n_new])
        across.append(graph[:n_new, n_new:] if old else None)
    adjacency, links = union(among), union(across)
    if adjacency is not None:
        n_across = 0 if links is None else links.nnz
        note(f"Links: {adjacency.nnz // 2:,} among them, and {n_across:,} to fitted documents.")
    return adjacency, links


def group_links(source: Source, nodes: Nodes) -> sparse.csr_array | None:
    """The graph of ``--link-by``."""
    for name, values in nodes.groups.items():
        sizes = Counter(values)
        if _separator(source) == "auto" and (mark := guess_separator(sizes)):
            note(f"Cells of {name!r} are split at {mark!r}; --link-separator= keeps them whole.")
        for value, size in sizes.items():
            if size > 1 and value.casefold() in PLACEHOLDERS:
                warn(
                    f"the {size:,} rows whose {name!r} is {value!r} are linked to each other; "
                    "empty those cells if they mean no value"
                )
    return link_by(*nodes.groups.values(), separator=_separator(source)) if nodes.groups else None


def _separator(source: Source) -> str | None:
    return "auto" if source.link_separator is None else source.link_separator or None


def edge_links(source: Source, row_of: Mapping[str, int], n_nodes: int) -> sparse.csr_array | None:
    """The undirected graph of ``--edges``."""
    return union(_read_graph(path, source, row_of, n_nodes) for path in source.edges)


def union(graphs: Iterable[sparse.csr_array | None]) -> sparse.csr_array | None:
    """Each link of any graph, with its largest weight."""
    given = [graph for graph in graphs if graph is not None]
    return reduce(lambda one, other: one.maximum(other), given) if given else None


def _read_graph(
    path: str, source: Source, row_of: Mapping[str, int], n_nodes: int
) -> sparse.csr_array:
    graph: Any
    if is_matrix_file(path):
        graph = read_matrix(path)
        if graph.shape == (n_nodes, n_nodes):
            graph = sparse.csr_array(graph)
    else:
        ends, weights = read_edges(
            path,
            Ids(row_of),
            source.edge_options,
            source=source.source_column,
            target=source.target_column,
            weight=source.weight_column,
            drop_unknown=source.drop_unknown_edges,
            progress=progress(),
        )
        ends = np.fromiter(row_of.values(), np.int32)[ends]
        graph = ends if weights is None else (ends, weights)
    try:
        return node_graph(graph, n_nodes)
    except (ValueError, TypeError) as error:
        raise InputError(f"{path}: {error}") from error
