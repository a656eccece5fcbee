"""Writing a table, atomically, in the format that its file name asks for."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING, Any, BinaryIO

from ..errors import InputError
from ..io.streams import FilePath, format_suffix, open_output
from .fields import to_json
from .readers.base import JSON_SUFFIXES, PARQUET_SUFFIXES, is_arrow
from .readers.delimited import neutralise

if TYPE_CHECKING:
    from .workbook import CellType

Columns = Mapping[str, Any]
"""Names to columns of one length: lists of text, numbers or ``None``, or NumPy or Arrow arrays."""

OUTPUT_SUFFIXES = (".csv", ".tsv", ".xlsx", *JSON_SUFFIXES, *PARQUET_SUFFIXES)
MAX_SHEET_ROWS, MAX_SHEET_COLUMNS = 2**20, 2**14
_SLICE_CELLS = 2**16
_ROW_GROUP_BYTES = 2**26
_EMPTY = '""'
_RISKY_START = re.compile(r"\0[\s'=+\-@]")


@dataclass(frozen=True)
class Layout:
    """What a workbook does with the columns of these names."""

    choices: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Those that a reviewer fills in, with what their drop-downs offer."""
    types: Mapping[str, "CellType | None"] = field(default_factory=dict)
    hidden: Collection[str] = ()


def holds_lists(path: FilePath | None) -> bool:
    """Whether the cells of this file have types, so that one may be a list."""
    return format_suffix(path or "-") in (*JSON_SUFFIXES, *PARQUET_SUFFIXES)


def is_parquet(path: FilePath | None) -> bool:
    return format_suffix(path or "-") in PARQUET_SUFFIXES


def is_workbook(path: FilePath | None) -> bool:
    return format_suffix(path or "-") == ".xlsx"


def check_size(path: FilePath | None, n_rows: int, n_columns: int = 1) -> None:
    """Refuse a table that its format cannot hold."""
    if is_workbook(path) and (n_rows >= MAX_SHEET_ROWS or n_columns > MAX_SHEET_COLUMNS):
        raise InputError(
            f"cannot write {path}: an Excel sheet holds {MAX_SHEET_ROWS:,} rows and "
            f"{MAX_SHEET_COLUMNS:,} columns; write .csv or .parquet instead"
        )


def write_table(
    path: FilePath | None, batches: Columns | Iterable[Columns], layout: Layout | None = None
) -> None:
    """Write columns, or at least one batch of them. ``None`` and ``-`` print CSV.

    Text stays text: CSV and TSV neutralise formulas, and the other formats keep it verbatim.
    """
    if isinstance(batches, Mapping) and is_parquet(path):
        batches = {name: _arrow(column) for name, column in batches.items()}
    slices = _slices([batches] if isinstance(batches, Mapping) else batches, path)
    suffix = format_suffix(path or "-")
    with open_output(path) as stream:
        if suffix in PARQUET_SUFFIXES:
            _write_parquet(stream, slices)
        elif suffix == ".xlsx":
            from .workbook import write_workbook

            write_workbook(stream, _rows(slices), layout or Layout())
        elif suffix in JSON_SUFFIXES:
            _write_json(stream, _rows(slices), as_array=suffix == ".json")
        else:
            _write_delimited(stream, slices, "\t" if suffix == ".tsv" else ",")


def _slices(batches: Iterable[Columns], path: FilePath | None) -> Iterator[Columns]:
    """Cut batches into pieces that are cheap to turn into Python values."""
    n_rows = 0
    for batch in batches:
        size, step = max(map(len, batch.values())), max(1, _SLICE_CELLS // len(batch))
        check_size(path, n_rows := n_rows + size, len(batch))
        for start in range(0, max(1, size), step):
            yield {name: column[start : start + step] for name, column in batch.items()}


def _values(column: Any) -> Sequence[Any]:
    if is_arrow(column):
        from .readers.parquet import python_values

        return python_values(column)
    if not hasattr(column, "dtype"):
        return column
    # Through text, a float32 keeps its short form: 0.1, not 0.10000000149011612.
    return (column.astype(str).astype(float) if column.dtype == "float32" else column).tolist()


def _rows(slices: Iterator[Columns]) -> Iterator[Sequence[Any]]:
    """Yield the header, and then each row."""
    first = next(slices)
    yield list(first)
    for piece in chain([first], slices):
        yield from zip(*map(_values, piece.values()), strict=True)


def _encode(text: str) -> bytes:
    return text.encode(errors="backslashreplace")  # A str can hold half a surrogate pair.


def _write_delimited(stream: BinaryIO, slices: Iterator[Columns], separator: str) -> None:
    first = next(slices)
    for piece in chain([{name: [name] for name in first}, first], slices):
        rows = zip(*(_cells(column, separator) for column in piece.values()), strict=True)
        # A row of one empty cell would look like no row.
        stream.write(_encode("".join([f"{separator.join(row) or _EMPTY}\n" for row in rows])))


def _cells(column: Any, separator: str) -> Sequence[str]:
    """The cells as ``csv.writer`` spells them, in half to three quarters of its time."""
    import numpy as np

    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        bits, places = np.unique(column.view(f"u{column.itemsize}"), return_inverse=True)
        return np.array(list(map(str, _values(bits.view(column.dtype)))), object)[places].tolist()
    values, needs_quotes = _values(column), re.compile(f'["\r\n{separator}]').search
    if set(map(type, values)) == {str}:
        text = "\0".join(["", *values])
        if not (needs_quotes(text) or _RISKY_START.search(text)):
            return values
    cells = (neutralise(v) if isinstance(v, str) else "" if v is None else str(v) for v in values)
    return ['"' + cell.replace('"', '""') + '"' if needs_quotes(cell) else cell for cell in cells]


def _write_json(stream: BinaryIO, rows: Iterator[Sequence[Any]], *, as_array: bool) -> None:
    names = next(rows)
    lines = (_encode(to_json(dict(zip(names, row, strict=True)))) for row in rows)
    if as_array:
        stream.write(b"[")
        for at, line in enumerate(lines):
            stream.write((b",\n" if at else b"\n") + line)
        stream.write(b"\n]\n")
    else:
        for line in lines:
            stream.write(line + b"\n")


def _arrow(column: Any) -> Any:
    """A column with the type of its first value, however many empty cells come before that."""
    import pyarrow as pa

    first = next((value for value in column if value is not None), "")
    if is_arrow(column) or isinstance(first, str):
        return column
    return pa.array(column)


def _write_parquet(stream: BinaryIO, slices: Iterator[Columns]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    first = pa.table(dict(next(slices)))
    schema = pa.schema(
        column.with_type(pa.string()) if pa.types.is_null(column.type) else column
        for column in first.schema
    )
    with pq.ParquetWriter(stream, schema, write_page_checksum=True) as writer:
        held = [first.cast(schema)]
        size = first.nbytes
        for piece in slices:
            if size >= _ROW_GROUP_BYTES:
                writer.write_table(pa.concat_tables(held))
                held, size = [], 0
            held.append(pa.table(dict(piece), schema=schema))
            size += held[-1].nbytes
        writer.write_table(pa.concat_tables(held))
