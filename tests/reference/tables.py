"""Short ways to read whole files, for tests and fuzzing."""

from typing import Any

from dsgc_fast.tables.columns import named_column
from dsgc_fast.tables.edges import read_edges
from dsgc_fast.tables.formats import read_batches
from dsgc_fast.tables.ids import Ids
from dsgc_fast.tables.readers.base import ReadOptions
from dsgc_fast.tables.rows import open_nodes
from dsgc_fast.tables.source import NODE_FLAGS, Source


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
