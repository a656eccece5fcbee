"""Opening a table in the format that its name gives, and streaming its columns."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from .columns import ID, TEXT, has_column
from .readers.base import MAX_COLUMNS, PARQUET_SUFFIXES, Batch, ReadOptions, Table, too_wide
from .readers.delimited import open_delimited
from .readers.folder import HTML_SUFFIXES, MAIL_SUFFIXES, open_document, open_folder, visible_files
from .readers.records import open_json
from .streams import (
    MAX_CELL_CHARS,
    STANDARD_STREAM,
    FilePath,
    format_suffix,
    name_of,
    open_binary,
    too_long,
)

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_SPREADSHEET_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
TABLE_SUFFIXES = (
    *(".csv", ".tsv", *JSON_SUFFIXES, *PARQUET_SUFFIXES, *_SPREADSHEET_SUFFIXES),
    *(*MAIL_SUFFIXES, *HTML_SUFFIXES),
)
_UNREAD = (
    dict.fromkeys(
        (".xlsb", ".numbers", ".pdf", ".docx", ".pkl", ".feather", ".sav", ".npy", ".npz"),
        "save the table as .csv, .tsv, .xlsx, .jsonl or .parquet",
    )
    | dict.fromkeys(
        (".zip", ".xz", ".7z", ".tar", ".tgz"),
        "unpack it, and name the table inside, as an export of doccano or Qualtrics holds one",
    )
    | dict.fromkeys((".msg", ".pst", ".ost", ".olm"), "export Outlook's mail as .eml or mbox")
)
# How a file starts, for one whose name does not give its format.
_SIGNATURES = {
    ".parquet": rb"PAR1\x15",
    ".xlsx": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    ".json": rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"',
    ".mbox": rb"From .*\d:\d\d.*\n[\w-]+:",
    ".zip": rb"\x1f\x8b|\x28\xb5\x2f\xfd|BZh\d1AY|\xfd7zXZ",
}
# For the columns that mark a tool's export, a role and the column that serves it.
_EXPORTS = {
    ("id", "data", "label"): (TEXT, "data"),  # doccano, before it wrote "text"
    ("ResponseId",): (ID, "ResponseId"),  # Qualtrics
}


def open_table(path: FilePath, options: ReadOptions) -> Table:
    """Read the header of a file, a folder or ``-``. Text of no known format is read as CSV."""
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
        files = sorted(visible_files(Path(path)))
        # A data set may come with a README, and documents with the odd table.
        if 2 * sum(file.suffix.lower() in PARQUET_SUFFIXES for file in files) < max(len(files), 1):
            return open_folder(Path(path), files, options)
        suffix = ".parquet"
    elif (suffix := format_suffix(path)) in _UNREAD:
        raise ValueError(f"{name_of(path)}: {suffix} files are not read; {_UNREAD[suffix]}")
    elif suffix not in TABLE_SUFFIXES:
        suffix = _suffix_by_content(path)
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


def _suffix_by_content(path: FilePath) -> str:
    if path != STANDARD_STREAM and not os.path.isfile(path):  # A pipe can be read only once.
        return ".csv"
    with open_binary(path) as stream:
        start = stream.read(1024)
    suffix = next((s for s, pattern in _SIGNATURES.items() if re.match(pattern, start)), ".csv")
    if suffix in _UNREAD:
        raise ValueError(f"{name_of(path)} is compressed; unpack it, or name it .gz, .zst or .bz2")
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
        raise ValueError(f"{table.name} is empty; it needs a header and a row for each document")
    return table
