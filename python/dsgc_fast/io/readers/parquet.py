"""Parquet, through Arrow."""

import io
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from ..streams import MAX_CELL_CHARS, FilePath, codec_of, open_binary, too_long
from .base import BATCH_CHARS, BATCH_ROWS, Batch, ReadOptions, Table, as_text


def open_parquet(path: FilePath, options: ReadOptions) -> Table:
    name = os.fspath(path)
    with _opened(path) as file:
        columns = file.schema_arrow.names

    def read(positions: Sequence[int]) -> Iterator[Batch]:
        names = [columns[at] for at in positions]
        with _opened(path) as file:
            about = file.metadata
            groups = list(map(about.row_group, range(about.num_row_groups)))
            _check_cell_sizes(groups, names, name)
            size = sum(group.total_byte_size for group in groups)
            rows = max(1, min(BATCH_ROWS, BATCH_CHARS * about.num_rows // max(size, 1)))
            done = 0
            for batch in file.iter_batches(rows, columns=list(set(names)), use_threads=False):
                numbers = range(done + 1, done + batch.num_rows + 1)
                yield Batch(numbers, [_cells(batch.column(column)) for column in names])
                done += batch.num_rows

    return Table(name=name, columns=columns, read=read)


def _check_cell_sizes(groups: list[pq.RowGroupMetaData], columns: list[str], name: str) -> None:
    """Refuse, before unpacking it, a column whose average cell must be past the limit."""
    for group in groups:
        for chunk in map(group.column, range(group.num_columns)):
            most = 4 * MAX_CELL_CHARS * max(group.num_rows, 1)  # A character takes up to 4 bytes.
            if chunk.path_in_schema in columns and chunk.total_uncompressed_size > most:
                raise too_long(f"{name}, column {chunk.path_in_schema!r}")


@contextmanager
def _opened(path: FilePath) -> Iterator[pq.ParquetFile]:
    with open_binary(path) as stream:
        source = io.BytesIO(stream.read()) if codec_of(path) else stream
        try:
            yield pq.ParquetFile(source, buffer_size=2**20, pre_buffer=False)
        except (pa.ArrowException, OSError, UnicodeError, KeyError, OverflowError) as error:
            raise ValueError(
                f"{os.fspath(path)} cannot be read as Parquet ({error}); copy or export it again"
            ) from error


def _cells(column: pa.Array) -> list[str]:
    if pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type):
        column = column.cast(pa.large_string())
    if pa.types.is_float32(column.type):
        column = column.cast(pa.string()).cast(pa.float64())  # 0.1, not 0.10000000149011612
    return [as_text(value).strip() for value in column.to_pylist()]
