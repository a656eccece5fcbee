"""Opening a table in the format that its name gives, and streaming its columns."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ..errors import InputError
from ..io.streams import (
    MAX_CELL_CHARS,
    STANDARD_STREAM,
    FilePath,
    format_suffix,
    is_pipe,
    name_of,
    too_long,
)
from .columns import ID, TEXT, has_column
from .readers.base import (
    JSON_SUFFIXES,
    MAX_COLUMNS,
    PARQUET_SUFFIXES,
    Batch,
    ReadOptions,
    Table,
    too_wide,
)
from .readers.delimited import open_delimited
from .readers.folder import HTML_SUFFIXES, MAIL_SUFFIXES, open_document, open_folder
from .readers.records import open_json
from .readers.signatures import first_bytes, refuse_by_suffix, refuse_records, suffix_by_content

_SPREADSHEET_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
TABLE_SUFFIXES = (
    *(".csv", ".tsv", *JSON_SUFFIXES, *PARQUET_SUFFIXES, *_SPREADSHEET_SUFFIXES),
    *(*MAIL_SUFFIXES, *HTML_SUFFIXES),
)
# For the columns that mark a tool's export, a role and the column that serves it.
_EXPORTS = {
    ("id", "data", "label"): (TEXT, "data"),  # doccano, before it wrote "text"
    ("ResponseId",): (ID, "ResponseId"),  # Qualtrics
}


def open_table(path: FilePath, options: ReadOptions) -> Table:
    """Read the header of a file, a folder of documents or ``-``. Text of no known format is CSV."""
    table = _open(path, replace(options, expected=options.expected or TEXT.names))
    if len(table.columns) > MAX_COLUMNS:
        raise too_wide(table.name)
    table.names = options.names
    for marks, (role, column) in _EXPORTS.items():
        if {*marks} <= {*table.columns} and not any(has_column(table, n) for n in role.names):
            table.usual[role.name] = column
    return table


def _open(path: FilePath, options: ReadOptions) -> Table:
    if path != STANDARD_STREAM and os.path.isdir(path):
        return open_folder(Path(path), options)
    suffix = format_of(path)
    if suffix in JSON_SUFFIXES:
        return open_json(path, options)
    if suffix in (*MAIL_SUFFIXES, *HTML_SUFFIXES):
        return open_document(path, suffix, options)
    if suffix in PARQUET_SUFFIXES:
        from .readers.parquet import open_parquet

        return open_parquet(path, options)
    if suffix in _SPREADSHEET_SUFFIXES:
        from .readers.spreadsheet import open_spreadsheet

        return open_spreadsheet(path, options)
    return open_delimited(path, options)


def format_of(path: FilePath) -> str:
    """By its name; or by its content, if the name says nothing or calls a binary format text."""
    suffix, delimited = format_suffix(path), (".csv", ".tsv")
    refuse_by_suffix(name_of(path), suffix)
    if not is_pipe(path) and (suffix in delimited or suffix not in TABLE_SUFFIXES):
        if (found := suffix_by_content(start := first_bytes(path))) == ".gz":
            advice = "unpack it, or name it .gz, .zst or .bz2"
            if path == STANDARD_STREAM:
                advice = "give the file by its name, or pipe it through zcat, zstdcat or bzcat"
            raise InputError(f"{name_of(path)} is compressed; {advice}")
        if found and (suffix not in delimited or found in (".xlsx", ".parquet")):
            suffix = found
        elif not found and b"\0" in start:  # The delimited reader tells the formats that are text.
            refuse_records(name_of(path), start=start)
    refuse_by_suffix(name_of(path), suffix)
    return suffix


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
        raise InputError(f"{table.name} is empty; it needs a header and a row for each document")
    return table
