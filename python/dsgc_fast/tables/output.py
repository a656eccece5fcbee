"""Writing a table, atomically, in the format that its file name asks for."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..io.streams import FilePath, format_suffix, open_output
from .cells import Categories, JsonValues
from .chunks import ChunkWriter, Columns, OutputFormat, encode_table, python_cells
from .readers.base import JSON_SUFFIXES, PARQUET_SUFFIXES, is_arrow
from .strings import Strings

if TYPE_CHECKING:
    from .workbook import CellType

OUTPUT_SUFFIXES = (".csv", ".tsv", ".xlsx", *JSON_SUFFIXES, *PARQUET_SUFFIXES)
MAX_SHEET_ROWS, MAX_SHEET_COLUMNS = 2**20, 2**14
_SLICE_CELLS = 2**16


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
    with open_output(path) as stream:
        if is_workbook(path):
            from .workbook import write_workbook

            write_workbook(stream, _rows(slices), layout or Layout())
            return
        uncompressed = OutputFormat(OutputFormat.of(path).suffix)  # The stream compresses.
        with ChunkWriter(stream, uncompressed) as writer:
            for piece in slices:
                writer.write(encode_table(piece, uncompressed))


def _slices(batches: Iterable[Columns], path: FilePath | None) -> Iterator[Columns]:
    """Cut batches into pieces that are cheap to turn into Python values."""
    n_rows = 0
    for batch in batches:
        size, step = max(map(len, batch.values())), max(1, _SLICE_CELLS // len(batch))
        check_size(path, n_rows := n_rows + size, len(batch))
        for start in range(0, max(1, size), step):
            yield {name: column[start : start + step] for name, column in batch.items()}


def _rows(slices: Iterator[Columns]) -> Iterator[Sequence[Any]]:
    """Yield the header, and then each row."""
    first = next(slices)
    yield list(first)
    for piece in chain([first], slices):
        yield from zip(*map(python_cells, piece.values()), strict=True)


def _arrow(column: Any) -> Any:
    """A column with the type of its first value, however many empty cells come before that."""
    import pyarrow as pa

    if is_arrow(column) or isinstance(column, Strings | Categories | JsonValues):
        return column
    first = next((value for value in column if value is not None), "")
    return column if isinstance(first, str) else pa.array(column, from_pandas=True)
