"""Opening a table in the format that its name gives, and streaming its columns."""

import os
from collections.abc import Iterator, Sequence

from .columns import named_column
from .readers.base import MAX_COLUMNS, Batch, ReadOptions, Table, too_wide
from .readers.delimited import open_delimited
from .readers.folder import open_folder
from .readers.records import open_json
from .streams import MAX_CELL_CHARS, FilePath, format_suffix, too_long

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
PARQUET_SUFFIXES = (".parquet", ".pq")
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", *JSON_SUFFIXES, *PARQUET_SUFFIXES)
_UNREAD_SUFFIXES = (
    *(".xls", ".xlsb", ".ods", ".numbers", ".pdf", ".docx"),
    *(".zip", ".xz", ".7z", ".tar", ".pkl", ".feather", ".npy", ".npz"),
)


def open_table(path: FilePath, options: ReadOptions) -> Table:
    """Read the header of a file or folder. A name with no known suffix is read as CSV."""
    suffix = format_suffix(path)
    if os.path.isdir(path):
        table = open_folder(path, options)
    elif suffix in JSON_SUFFIXES:
        table = open_json(path, options)
    elif suffix in PARQUET_SUFFIXES:
        from .readers.parquet import open_parquet

        table = open_parquet(path, options)
    elif suffix in (".xlsx", ".xlsm"):
        from .readers.excel import open_excel

        table = open_excel(path, options)
    elif suffix in _UNREAD_SUFFIXES:
        raise ValueError(
            f"{os.fspath(path)}: {suffix} files are not read as tables; "
            "save the table as .csv, .tsv, .xlsx, .jsonl or .parquet"
        )
    else:
        table = open_delimited(path, options)
    if len(table.columns) > MAX_COLUMNS:
        raise too_wide(table.name)
    return table


def read_batches(table: Table, positions: Sequence[int]) -> Iterator[Batch]:
    """Stream the columns at ``positions``, and refuse a cell that is past the limit."""
    for batch in table.read(positions):
        for cells in batch.columns:
            if len(longest := max(cells, key=len, default="")) > MAX_CELL_CHARS:
                raise too_long(table.place(batch.numbers[cells.index(longest)]))
        yield batch


def require_header(table: Table) -> Table:
    """Return ``table``, unless its file is empty."""
    if not table.columns:
        raise ValueError(f"{table.name} is empty; it needs a header and a row for each document")
    return table


def iter_text_column(
    path: FilePath, column: str, *, encoding: str = "utf-8"
) -> Iterator[list[str]]:
    """Stream one column of a table in batches of a few megabytes. A missing text is ``""``."""
    table = require_header(open_table(path, ReadOptions(encoding=encoding, expected=[column])))
    for batch in read_batches(table, [named_column(table, column, "the text")]):
        yield batch.columns[0]
