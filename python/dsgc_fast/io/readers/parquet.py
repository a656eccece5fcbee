"""Parquet, through Arrow."""

import io
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from ..streams import FilePath, codec_of, open_binary
from .base import BATCH_CHARS, BATCH_ROWS, Batch, ReadOptions, Table, as_text


def open_parquet(path: FilePath, options: ReadOptions) -> Table:
    name = os.fspath(path)
    with _opened(path) as file:
        columns = file.schema_arrow.names

    def read(positions: Sequence[int]) -> Iterator[Batch]:
        names = [columns[at] for at in positions]
        with _opened(path) as file:
            about = file.metadata
            size = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
            rows = max(1, min(BATCH_ROWS, BATCH_CHARS * about.num_rows // max(size, 1)))
            done = 0
            for batch in file.iter_batches(rows, columns=list(set(names)), use_threads=False):
                numbers = range(done + 1, done + batch.num_rows + 1)
                yield Batch(numbers, [_cells(batch.column(column)) for column in names])
                done += batch.num_rows

    return Table(name=name, columns=columns, read=read)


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
    return [as_text(value).strip() for value in column.to_pylist()]
