"""``ParquetFolder``: Parquet files that workers read as the commands read a table, as text."""

import os
from collections import deque
from collections.abc import Collection, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import accumulate
from typing import Any

from ..errors import InputError
from ..io.streams import STANDARD_STREAM, format_suffix
from ..tables.formats import read_batches
from ..tables.readers.base import PARQUET_SUFFIXES, ReadOptions, Table, join_typed
from ..validation.extras import require
from .partitions import Rows, compute, shared, task

# A file is cut between row groups into partitions of about this size, uncompressed.
PARTITION_BYTES = 64_000_000


class ParquetFolder:
    """Only the files' footers are read here. A single file is a folder too."""

    def __init__(self, path: str | os.PathLike[str], options: ReadOptions) -> None:
        from ..tables.readers.parquet import split_parquet

        name = os.fspath(path)
        if path == STANDARD_STREAM:
            raise InputError(
                "workers cannot read standard input; give them a folder of .parquet files"
            )
        if os.path.isfile(path) and format_suffix(path) not in PARQUET_SUFFIXES:
            raise InputError(f"{name} is not Parquet; give a cluster a folder of .parquet files")
        # A worker has a working directory of its own.
        if not (pieces := split_parquet(os.path.abspath(path), options, PARTITION_BYTES)):
            raise InputError(f"{name} has no rows; it needs a row for each document")
        self.header = replace(
            pieces[0][0], name=name, names=options.names, read=lambda _: iter(()), typed=None
        )
        self._pieces = [table for table, _ in pieces]
        self._starts = [0, *accumulate(length for _, length in pieces)]

    def read(
        self, columns: Mapping[Hashable, int], types: Mapping[int, Any] | None = None
    ) -> list[Any]:
        """A task for each partition, which gives the ``columns`` at these positions.

        Its data frame has the rows' numbers in the whole folder as its index. For each position in
        ``types``, it also has the values themselves in that Arrow type, under ``typed_key``.
        """
        pieces, wanted = zip(self._pieces, self._starts, strict=False), shared(columns)
        kinds = shared(types)
        return [task(_read)(shared(table), wanted, start, kinds) for table, start in pieces]

    def types(self, positions: Collection[int]) -> dict[int, Any]:
        """The Arrow type of each of these columns that has one for the whole folder."""
        import pyarrow as pa

        wanted = shared(list(positions))
        found = compute([task(_emptied)(shared(table), wanted) for table in self._pieces])
        types = {}
        for at, pieces in zip(positions, zip(*found, strict=True), strict=True):
            if any(piece is None for piece in pieces):
                continue
            if not isinstance(joined := join_typed(pieces), list):
                types[at] = pa.string() if pa.types.is_null(joined.type) else joined.type
        return types

    def empty(self, columns: Mapping[Hashable, int]) -> Rows:
        """What ``read`` gives for a file with no rows."""
        return _read(self.header, columns, 0)


def typed_key(position: int) -> str:
    """The name of the column that has the values themselves, beside the one with their text."""
    return f"typed {position}"


def typed_values(rows: Rows, position: int) -> Any:
    """That column, as an Arrow ``ChunkedArray``."""
    return rows[typed_key(position)].array.__arrow_array__()


def _read(
    table: Table,
    columns: Mapping[Hashable, int],
    start: int,
    types: Mapping[int, Any] | None = None,
) -> Rows:
    import pyarrow as pa

    pandas, types = require("pandas", extra="dask"), types or {}
    chunks: dict[Hashable, list[pa.Array]] = {name: [] for name in columns}
    with _noting_values(table, types) as values:
        for batch in read_batches(table, list(columns.values())):
            for held, cells in zip(chunks.values(), batch.columns, strict=True):
                held.append(pa.array(cells, pa.large_string()))
    arrays = {
        name: pandas.arrays.ArrowStringArray(pa.chunked_array(held, pa.large_string()))
        for name, held in chunks.items()
    }
    for at, kind in types.items():
        # Joined to an empty piece of the folder's type, a file's narrower one is widened.
        column = join_typed([pa.nulls(0, kind), *values[at]])
        arrays[typed_key(at)] = pandas.arrays.ArrowExtensionArray(column)
    rows = pandas.DataFrame(arrays)
    rows.index += start
    return rows


def _emptied(table: Table, positions: list[int]) -> list[Any]:
    """For each position, an Arrow array of its type with no rows, or ``None`` if it has several."""
    import pyarrow as pa

    with _noting_values(table, positions) as values:
        deque(table.read(positions), 0)
    columns = (join_typed([pa.nulls(0), *values[at]]) for at in positions)
    return [None if isinstance(one, list) else pa.nulls(0, one.type) for one in columns]


@contextmanager
def _noting_values(table: Table, positions: Collection[int]) -> Iterator[dict[int, list[Any]]]:
    """Yield the pieces of these columns that reading gives. The table outlives the task."""
    noted = {} if table.typed is None else table.typed
    noted.update({at: [] for at in positions})
    try:
        yield dict(noted)
    finally:
        noted.clear()
