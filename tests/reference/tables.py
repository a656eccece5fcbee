"""Short ways to read whole files, for tests and fuzzing."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from dsgc_fast.tables.columns import ID, LABEL, TEXT, named_column
from dsgc_fast.tables.edges import read_edges
from dsgc_fast.tables.formats import read_batches, require_header
from dsgc_fast.tables.ids import Ids
from dsgc_fast.tables.readers.base import ReadOptions, Table
from dsgc_fast.tables.sharded import open_input
from dsgc_fast.tables.source import NODE_FLAGS, Source


def open_nodes(path: Any, options: ReadOptions, named: Sequence[str] = ()) -> Table:
    """Open a table whose header holds a usual name or one of ``named``."""
    options = replace(options, expected=[*named, *ID.names, *TEXT.names, *LABEL.names])
    return require_header(open_input([os.fspath(path)], options, TEXT.names))


def read_all(path: Any, **options: Any) -> list[list[str]]:
    """The header and each row of a table."""
    table = open_nodes(path, ReadOptions(**options, names=NODE_FLAGS))
    batches = read_batches(table, range(len(table.columns)))
    return [table.columns, *(list(row) for b in batches for row in zip(*b.columns, strict=True))]


def column_batches(path: Any, name: str) -> list[list[str]]:
    """The batches in which one column is read."""
    table = open_nodes(path, ReadOptions(), [name])
    return [batch.columns[0] for batch in read_batches(table, [named_column(table, name, "")])]


def edges_of(path: Any, ids: Any, **options: Any) -> list[tuple[Any, ...]]:
    """Each edge as its two ids, and its weight if it has one."""
    ids = list(ids)
    ends, weights = read_edges(path, Ids(ids), Source(nodes=(), **options))
    columns = [[ids[row] for row in end] for end in ends]
    return list(zip(*columns, *([] if weights is None else [weights.tolist()]), strict=True))


def labels_of(documents: Any) -> list[Any]:
    """Each document's one label, the set of its several, or ``None``."""
    return [min(some) if some and len(some) == 1 else some for some in documents.labels.to_list()]
