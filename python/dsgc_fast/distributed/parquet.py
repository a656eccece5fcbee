"""``ParquetFolder``: Parquet files that workers read as the commands read a table, as text."""

import os
from collections.abc import Hashable, Mapping
from dataclasses import replace
from itertools import accumulate
from typing import Any

from ..io.readers.base import PARQUET_SUFFIXES, ReadOptions, Table
from ..io.streams import STANDARD_STREAM, format_suffix
from ..io.tables import read_batches
from ..validation.extras import require
from .partitions import Rows, shared, task

# A file is cut between row groups into partitions of about this size, uncompressed.
PARTITION_BYTES = 64_000_000


class ParquetFolder:
    """Only the files' footers are read here. A single file is a folder too."""

    def __init__(self, path: str | os.PathLike[str], options: ReadOptions) -> None:
        from ..io.readers.parquet import split_parquet

        name = os.fspath(path)
        if path == STANDARD_STREAM:
            raise ValueError(
                "workers cannot read standard input; give them a folder of .parquet files"
            )
        if os.path.isfile(path) and format_suffix(path) not in PARQUET_SUFFIXES:
            raise ValueError(f"{name} is not Parquet; give a cluster a folder of .parquet files")
        # A worker has a working directory of its own.
        if not (pieces := split_parquet(os.path.abspath(path), options, PARTITION_BYTES)):
            raise ValueError(f"{name} has no rows; it needs a row for each document")
        self.header = replace(pieces[0][0], name=name, names=options.names, read=lambda _: iter(()))
        self._pieces = [table for table, _ in pieces]
        self._starts = [0, *accumulate(length for _, length in pieces)]

    def read(self, columns: Mapping[Hashable, int]) -> list[Any]:
        """A task for each partition, which gives the ``columns`` at these positions.

        Its data frame has the rows' numbers in the whole folder as its index.
        """
        pieces, wanted = zip(self._pieces, self._starts, strict=False), shared(columns)
        return [task(_read)(shared(table), wanted, start) for table, start in pieces]

    def empty(self, columns: Mapping[Hashable, int]) -> Rows:
        """What ``read`` gives for a file with no rows."""
        return _read(self.header, columns, 0)


def _read(table: Table, columns: Mapping[Hashable, int], start: int) -> Rows:
    import pyarrow as pa

    pandas = require("pandas", extra="dask")
    chunks: dict[Hashable, list[pa.Array]] = {name: [] for name in columns}
    for batch in read_batches(table, list(columns.values())):
        for held, cells in zip(chunks.values(), batch.columns, strict=True):
            held.append(pa.array(cells, pa.large_string()))
    rows = pandas.DataFrame(
        {
            name: pandas.arrays.ArrowStringArray(pa.chunked_array(held, pa.large_string()))
            for name, held in chunks.items()
        }
    )
    rows.index += start
    return rows
