"""Parquet files, and the folders of them that Spark, Dask and Arrow write."""

import io
import os
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from ..streams import MAX_CELL_CHARS, FilePath, codec_of, name_of, open_binary, too_long
from .base import BATCH_CHARS, BATCH_ROWS, PARQUET_SUFFIXES, Batch, ReadOptions, Table, as_text
from .folder import visible_files

# The logs of table formats whose folders keep deleted and replaced files.
_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi", "metadata/*.metadata.json": "Iceberg"}
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")


class _Part(NamedTuple):
    """A run of row groups of one file."""

    path: FilePath
    groups: Sequence[int]
    start: int
    """How many of the file's rows come before it."""
    n_rows: int
    partitions: dict[str, str]
    """The columns that its path gives, as in ``year=2024/part-0.parquet``."""


def open_parquet(path: FilePath, options: ReadOptions) -> Table:
    columns, parts = _survey(path, 2**62)
    return _table(name_of(path), columns, parts, 0, options)


def split_parquet(path: FilePath, options: ReadOptions, max_bytes: int) -> list[tuple[Table, int]]:
    """The table in order, in pieces of about ``max_bytes`` unpacked, each with its size in rows."""
    columns, parts = _survey(path, max_bytes)
    return [(_table(name_of(p.path), columns, [p], p.start, options), p.n_rows) for p in parts]


def _table(
    name: str, columns: list[str], parts: Sequence[_Part], start: int, options: ReadOptions
) -> Table:
    def read(positions: Sequence[int]) -> Iterator[Batch]:
        names, done, binary = [columns[at] for at in positions], start, set[str]()
        for part in parts:
            for size, cells in _read(part, names, options.encoding, binary):
                yield Batch(range(done + 1, done + size + 1), cells)
                done += size
        for column in sorted(binary):
            warnings.warn(
                f"{name}: the column {column!r} holds bytes that are not {options.encoding} text, "
                "which are read as hexadecimal",
                stacklevel=2,
            )

    return Table(name=name, columns=list(columns), read=read, names=options.names)


def _survey(path: FilePath, max_bytes: int) -> tuple[list[str], list[_Part]]:
    """The columns of all the files, and their row groups in runs."""
    files = _files(Path(path)) if os.path.isdir(path) else {path: {}}
    columns: dict[str, None] = {}
    parts = []
    for file, partitions in files.items():
        with _opened(file) as opened:
            names, about = opened.schema_arrow.names, opened.metadata
            if len(set(names)) < len(names):
                raise ValueError(f"{name_of(file)} has two columns of one name; rename one")
            columns |= dict.fromkeys([*names, *partitions])
            first = start = n_rows = size = 0
            if not about.num_row_groups:
                parts.append(_Part(file, [], 0, 0, partitions))
            for at, group in enumerate(map(about.row_group, range(about.num_row_groups)), 1):
                n_rows, size = n_rows + group.num_rows, size + group.total_byte_size
                if size >= max_bytes or at == about.num_row_groups:
                    parts.append(_Part(file, range(first, at), start, n_rows, partitions))
                    first, start, n_rows, size = at, start + n_rows, 0, 0
    return list(columns), parts


def _files(root: Path) -> dict[FilePath, dict[str, str]]:
    """A folder's Parquet files with their partitions, with ``part.10`` after ``part.9``."""
    for pattern, kind in _LOGS.items():
        if any(root.glob(pattern)):
            raise ValueError(
                f"{root} is a {kind} table, whose folder also holds deleted rows; "
                "export its current rows as plain Parquet"
            )
    visible = set(visible_files(root))
    files = [file for file in visible if file.suffix.lower() in PARQUET_SUFFIXES]
    if not files:
        raise ValueError(f"{root} holds no Parquet files")
    if others := [file.name for file in visible.difference(files) if file.name[0] != "_"]:
        warnings.warn(
            f"{root} is read as one Parquet table; files left out: {len(others):,}, "
            f"such as {min(others)!r}",
            stacklevel=2,
        )
    files.sort(key=lambda file: (re.sub(r"\d+", lambda n: n[0].zfill(20), file.as_posix()), file))
    found: dict[FilePath, dict[str, str]] = {}
    for file in files:
        pairs = (part.split("=", 1) for part in file.relative_to(root).parts[:-1] if "=" in part)
        found[file] = {
            unquote(key): "" if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value).strip()
            for key, value in pairs
        }
    return found


def _read(
    part: _Part, names: list[str], encoding: str, binary: set[str]
) -> Iterator[tuple[int, list[list[str]]]]:
    """Batches, each with its size. A column that the file lacks is its partition, or empty."""
    if not part.n_rows:
        return
    with _opened(part.path) as file:
        groups = list(map(file.metadata.row_group, part.groups))
        _check_cell_sizes(groups, names, name_of(part.path))
        size = sum(group.total_byte_size for group in groups)
        rows = max(1, min(BATCH_ROWS, BATCH_CHARS * part.n_rows // max(size, 1)))
        held = list(set(names).intersection(file.schema_arrow.names))
        for batch in file.iter_batches(rows, part.groups, held, use_threads=False):
            cells = []
            for name in names:
                if name not in held:
                    cells.append([part.partitions.get(name, "")] * batch.num_rows)
                    continue
                values = _values(batch.column(name))
                if bytes in (kinds := set(map(type, values))):
                    values = [_decoded(value or b"", encoding) for value in values]
                    if bytes in set(map(type, values)):
                        binary.add(name)
                cells.append(list(map(str.strip, values if kinds == {str} else map(_text, values))))
            yield batch.num_rows, cells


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
        source = io.BytesIO(stream.read()) if codec_of(path) or not stream.seekable() else stream
        try:
            yield pq.ParquetFile(
                source, buffer_size=2**20, pre_buffer=False, page_checksum_verification=True
            )
        except (pa.ArrowException, OSError, UnicodeError, KeyError, OverflowError) as error:
            raise ValueError(
                f"{name_of(path)} cannot be read as Parquet ({error}); copy or export it again"
            ) from error


def _values(column: pa.Array) -> list[Any]:
    kind = column.type
    if pa.types.is_float32(kind):
        column = column.cast(pa.string()).cast(pa.float64())  # 0.1, not 0.10000000149011612
    if not pa.types.is_temporal(kind):
        return column.to_pylist()
    is_timestamp = pa.types.is_timestamp(kind)
    # Python has no nanoseconds, no year past 9999 and, on Windows, no time zones of its own.
    with suppress(pa.ArrowException, ValueError, OverflowError, LookupError, ImportError):
        return (column.cast(pa.timestamp("us", kind.tz)) if is_timestamp else column).to_pylist()
    if not (is_timestamp and kind.tz):
        return column.cast(pa.string()).to_pylist()
    in_utc = column.cast(pa.timestamp(kind.unit)).cast(pa.string()).to_pylist()
    return [value and re.sub(r"\.0+$", "", value) + "+00:00" for value in in_utc]


def _decoded(value: bytes, encoding: str) -> str | bytes:
    """Bytes as text, if they are text."""
    with suppress(UnicodeError):
        return value if _CONTROL.search(value) else value.decode(encoding)
    return value


def _text(value: Any) -> str:
    return value.hex() if isinstance(value, bytes) else as_text(value)
