"""Parquet files, and the folders of them that Spark, Dask and Arrow write."""

import io
import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import accumulate, islice
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..._native import records as native
from ...errors import InputError
from ...io.streams import MAX_CELL_CHARS, FilePath, codec_of, name_of, open_binary, too_long
from ...progress import warn
from ..cells import LazyCells
from ..fields import MAX_DEPTH, FieldPath, decoded, dotted, pick, take_arrow
from ..strings import Strings
from .base import (
    BATCH_CHARS,
    BATCH_ROWS,
    PEEKED_ROWS,
    Batch,
    Parsed,
    ReadOptions,
    Records,
    Request,
    Table,
    as_text,
    is_arrow,
    is_arrow_string,
    read_records,
)

_BATCH_BYTES = 2**26


class _Part(NamedTuple):
    """A run of row groups of one file."""

    path: FilePath
    groups: Sequence[int]
    start: int
    """How many of the file's rows come before it."""
    n_rows: int
    partitions: dict[str, str]
    """The columns that its path gives, as in ``year=2024/part-0.parquet``."""
    ranges: dict[str, range]
    """The column of a pandas index, if that is evenly spaced, and so stored as its bounds."""


class _Schema(NamedTuple):
    """What any of the files has."""

    columns: list[str]
    nested: dict[str, FieldPath]
    strings: list[str]
    """The columns and nested fields that hold strings."""


def open_parquet(path: FilePath, options: ReadOptions) -> Table:
    schema, parts = _survey(path, sys.maxsize)
    return _table(name_of(path), schema, parts, 0, options)


def split_parquet(path: FilePath, options: ReadOptions, max_bytes: int) -> list[tuple[Table, int]]:
    """The table in order, in pieces of about ``max_bytes`` unpacked, each with its size in rows."""
    schema, parts = _survey(path, max_bytes)
    return [(_table(name_of(p.path), schema, [p], p.start, options), p.n_rows) for p in parts]


def _table(
    name: str, schema: _Schema, parts: Sequence[_Part], start: int, options: ReadOptions
) -> Table:
    # The list is shared, so a nested field that is added to one piece is in all of them.
    columns = schema.columns
    typed: dict[int, list[Any]] = {}

    def paths(names: Iterable[str]) -> list[FieldPath]:
        return [schema.nested.get(name, (name,)) for name in names]

    def peek() -> dict[str, Sequence[str]]:
        with suppress(ValueError):  # A fault in a column that is not in use stops nothing.
            wanted = dict(enumerate(paths(schema.strings)))
            for part in parts:
                for rows in filter(None, _read(_Plan(part, wanted, options, {}), PEEKED_ROWS)):
                    cells = rows.parse().cells
                    return {name: cells[at].to_list() for at, name in enumerate(schema.strings)}
        return {}

    def cut(request: Request) -> Iterator[Records]:
        positions, faults, done = request.positions, dict[str, FilePath](), start
        wanted = dict(zip(positions, paths(columns[at] for at in positions), strict=True))
        for part in parts:
            plan = _Plan(part, wanted, options, faults, request.typed, name, done - part.start)
            yield from _read(plan, whole_rows=request.whole_rows)
            done += part.n_rows
        for fault, path in list(faults.items()):
            warn(f"{name_of(path)}: {fault}")

    def read(positions: Sequence[int]) -> Iterator[Batch]:
        request = Request(positions, typed.keys() & positions)
        return read_records(cut(request), request, typed)

    return Table(
        name=name,
        columns=columns,
        read=read,
        cut=cut,
        on_request=list(schema.nested),
        typed=typed,
        peek=peek,
        names=options.names,
    )


def _survey(path: FilePath, max_bytes: int) -> tuple[_Schema, list[_Part]]:
    """The columns of all the files, and their row groups in runs."""
    files = _files(Path(path)) if os.path.isdir(path) else {path: {}}
    columns: dict[str, None] = {}
    fields: dict[FieldPath, pa.DataType] = {}
    parts = []
    for file, partitions in files.items():
        with _opened(file) as opened:
            names, about = opened.schema_arrow.names, opened.metadata
            if len(set(names)) < len(names):
                raise InputError(f"{name_of(file)} has two columns of one name; rename one")
            ranges = _index_ranges(opened)
            columns |= dict.fromkeys([*names, *ranges, *partitions])
            fields.update(_fields(opened.schema_arrow))
            first = start = n_rows = size = 0
            if not about.num_row_groups:
                parts.append(_Part(file, [], 0, 0, partitions, ranges))
            for at, group in enumerate(map(about.row_group, range(about.num_row_groups)), 1):
                n_rows, size = n_rows + group.num_rows, size + group.total_byte_size
                if size >= max_bytes or at == about.num_row_groups:
                    parts.append(_Part(file, range(first, at), start, n_rows, partitions, ranges))
                    first, start, n_rows, size = at, start + n_rows, 0, 0
    nested = {name: path for name, path in dotted(fields).items() if name not in columns}
    strings = [".".join(path) for path, kind in fields.items() if is_arrow_string(kind)]
    return _Schema(list(columns), nested, strings), parts


def _fields(struct: Any, above: FieldPath = ()) -> Iterator[tuple[FieldPath, pa.DataType]]:
    """The fields of a schema or a struct, and those of the structs in them or in their lists."""
    for field in struct:
        kind, path = field.type, (*above, field.name)
        yield path, kind
        inner = kind.value_type if pa.types.is_list(kind) or pa.types.is_large_list(kind) else kind
        if pa.types.is_struct(inner) and len(path) < MAX_DEPTH:
            yield from _fields(inner, path)


def _index_ranges(file: pq.ParquetFile) -> dict[str, range]:
    """As pandas does, ignore bounds that do not fit, such as a whole table's in a part of it."""
    with suppress(ValueError, TypeError, LookupError, RecursionError):
        (index,) = file.schema_arrow.pandas_metadata["index_columns"]
        values = range(index["start"], index["stop"], index["step"])
        if index["name"] is not None and len(values) == file.metadata.num_rows:
            return {str(index["name"]): values}
    return {}


def _files(root: Path) -> dict[FilePath, dict[str, str]]:
    from ..shards import find_shards

    if not (shards := find_shards([os.fspath(root)])) or shards[0].first_id is None:
        raise InputError(f"{root} holds no Parquet files")
    return {shard.path: shard.partitions for shard in shards}


def count_rows(path: FilePath) -> int:
    with _opened(path) as file:
        return int(file.metadata.num_rows)


class _Plan(NamedTuple):
    """What to read from a part."""

    part: _Part
    paths: dict[int, FieldPath]
    """For the position of each column."""
    options: ReadOptions
    faults: dict[str, FilePath]
    """Gets each warning, with the first file to draw it."""
    typed: Collection[int] = ()
    name: str = ""
    offset: int = 0
    """How many of the table's rows come before the file's."""


@dataclass(frozen=True, kw_only=True)
class _Rows(Records):
    plan: _Plan
    batch: pa.RecordBatch

    @property
    def n_bytes(self) -> int:
        return int(self.batch.nbytes)

    def take(self, rows: np.ndarray) -> Self:
        batch = self.batch
        if batch.num_columns:
            taken = (take_arrow(column, rows) for column in batch.columns)
            batch = pa.RecordBatch.from_arrays(list(taken), schema=batch.schema)
        return replace(self, numbers=self.numbers[rows], batch=batch)

    def parse(self) -> Parsed:
        plan, faults = self.plan, dict[int, str]()
        with _reading(plan.part.path):
            values = {at: self._field(path) for at, path in plan.paths.items()}
        cells = LazyCells(values, lambda at: self._cells(values[at], plan.paths[at], faults))
        for at, column in values.items():  # Other kept columns may never be needed as text.
            if at not in plan.typed or (is_arrow(column) and is_arrow_string(column.type)):
                cells[at]
        return Parsed(cells, {at: values[at] for at in plan.typed}, faults)

    def copy(self) -> pa.Table:
        table = pa.Table.from_batches([self.batch])
        for name in self.plan.part.ranges.keys() - set(table.column_names):
            # Bounds cannot stand for the index of just some rows.
            table = table.append_column(name, self._field((name,))).replace_schema_metadata()
        return table

    def _field(self, path: FieldPath) -> pa.Array | list[Any]:
        part, name, path = self.plan.part, path[0], path[1:]
        if name not in self.batch.schema.names:
            if (index := part.ranges.get(name)) is not None:
                return pa.array(index.start + index.step * (self.numbers - 1 - self.plan.offset))
            return pa.repeat(part.partitions.get(name) or None, len(self))
        column = self.batch.column(name)
        while (
            path and pa.types.is_struct(kind := column.type) and kind.get_field_index(path[0]) >= 0
        ):
            column, path = pc.struct_field(column, [path[0]]), path[1:]
        return [pick(value, path) for value in column.to_pylist()] if path else column

    def _cells(self, column: Any, path: FieldPath, faults: dict[int, str]) -> Strings:
        plan, name = self.plan, ".".join(path)
        with _reading(plan.part.path):
            texts, are_text = _as_strings(column, plan.options.encoding)
        if not are_text:
            fault = (
                f"the column {name!r} holds bytes that are not {plan.options.encoding} text, "
                "which are read as hexadecimal"
            )
            plan.faults.setdefault(fault, plan.part.path)
        changed, invalid = native.stripped(texts)
        texts = Strings(*changed) if changed else texts
        for row in invalid:
            faults[row] = (
                f"{plan.name}, row {self.numbers[row]}: the column {name!r} cannot be read as "
                "Parquet's text, which is UTF-8; copy or export the file again"
            )
        for row in np.flatnonzero(texts.sizes > MAX_CELL_CHARS).tolist():
            if len(texts[row]) > MAX_CELL_CHARS:
                faults[row] = str(too_long(f"{plan.name}, row {self.numbers[row]}"))
        return texts


def _read(plan: _Plan, most: int = BATCH_ROWS, *, whole_rows: bool = False) -> Iterator[_Rows]:
    """One or more batches of a part."""
    part, done = plan.part, plan.part.start
    with _opened(part.path) as file:
        names, schema = {path[0] for path in plan.paths.values()}, file.schema_arrow
        held = [name for name in schema.names if whole_rows or name in names]
        if not part.n_rows:
            empty = pa.RecordBatch.from_pylist([], schema)
            yield _Rows(numbers=np.arange(0), plan=plan, batch=empty)
            return
        for name in sorted(names - {*held, *part.ranges, *part.partitions}):
            fault = f"it lacks the column {name!r} of the other files, which is read as empty"
            plan.faults.setdefault(fault, part.path)
        about, rows = file.metadata, min(most, _batch_rows(file, part, held))
        groups = list(map(about.row_group, part.groups))
        stored = sum(
            g.column(at).total_compressed_size for g in groups for at in range(g.num_columns)
        )
        for batch in file.iter_batches(rows, part.groups, held, use_threads=False):
            numbers = np.arange(done, done := done + batch.num_rows) + plan.offset + 1
            position = stored * (done - part.start) // part.n_rows
            yield _Rows(numbers=numbers, position=position, plan=plan, batch=batch)


def _batch_rows(file: pq.ParquetFile, part: _Part, columns: list[str]) -> int:
    """How many rows to unpack at once. A column whose average cell is past the limit is refused.

    Runs in lists, and repeats of a long text, take next to no room in the file.
    """
    size, wanted = 0, set(columns)
    coded: dict[int, list[str]] = {}
    for at in part.groups:
        # This reads no page, but raises on the damage that would make ``group.column`` abort.
        next(file.reader.iter_batches(0, [at], use_threads=False), None)
        group = file.metadata.row_group(at)
        size += group.total_byte_size
        for chunk in map(group.column, range(group.num_columns)):
            path, n_bytes = chunk.path_in_schema, chunk.total_uncompressed_size
            if wanted.isdisjoint(accumulate(path.split("."), "{}.{}".format)):
                continue
            size += chunk.num_values
            # A character takes up to 4 bytes, and an item of a list 3 characters or more.
            if max(n_bytes // 4, 3 * chunk.num_values) > MAX_CELL_CHARS * max(group.num_rows, 1):
                raise too_long(f"{name_of(part.path)}, column {path!r}")
            is_coded = chunk.has_dictionary_page and chunk.physical_type == "BYTE_ARRAY"
            if is_coded and path in wanted and n_bytes * BATCH_ROWS > _BATCH_BYTES:
                coded.setdefault(at, []).append(path)
    by_average = BATCH_CHARS * part.n_rows // max(size, 1)
    return max(1, min(BATCH_ROWS, by_average, _BATCH_BYTES // _longest_entry(part.path, coded)))


def _longest_entry(path: FilePath, coded: dict[int, list[str]]) -> int:
    """In the dictionaries of these columns of each row group. Any row brings the whole of one."""
    longest = 1
    if coded:
        with _opened(path, read_dictionary=list(set[str]().union(*coded.values()))) as file:
            for at, names in coded.items():
                for batch in islice(file.iter_batches(1, [at], names, use_threads=False), 1):
                    texts = (c.dictionary for c in batch.columns if pa.types.is_dictionary(c.type))
                    sizes = (pc.max(pc.binary_length(some)).as_py() or 0 for some in texts)
                    longest = max([longest, *sizes])
    return longest


@contextmanager
def _opened(path: FilePath, **options: Any) -> Iterator[pq.ParquetFile]:
    with open_binary(path) as stream:
        source = io.BytesIO(stream.read()) if codec_of(path) or not stream.seekable() else stream
        with _reading(path):
            yield pq.ParquetFile(
                source,
                buffer_size=2**20,
                pre_buffer=False,
                page_checksum_verification=True,
                coerce_int96_timestamp_unit="us",  # Or Spark's year 9999 would be 1816.
                **options,
            )


@contextmanager
def _reading(path: FilePath) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise InputError(
            f"{name_of(path)} needs more memory than is free; split its longest cells"
        ) from None
    except (pa.ArrowException, OSError, UnicodeError, KeyError, OverflowError) as error:
        raise InputError(
            f"{name_of(path)} cannot be read as Parquet ({error}); copy or export it again"
        ) from error


def python_values(column: pa.Array | list[Any]) -> list[Any]:
    """A column's values as Python's. A time that Python cannot hold comes as text."""
    if isinstance(column, list):
        return column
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


def _as_strings(column: pa.Array | list[Any], encoding: str) -> tuple[Strings, bool]:
    """The values as a CSV file would hold them, and whether any bytes among them were text."""
    if is_arrow(column):
        kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
        if is_arrow_string(kind) or pa.types.is_integer(kind) or kind in (pa.bool_(), pa.null()):
            return Strings.from_arrow(column), True
    values = python_values(column)
    if bytes in set(map(type, values)):
        values = [decoded(value or b"", encoding) for value in values]
    return Strings.from_list(map(_text, values)), bytes not in set(map(type, values))


def _text(value: Any) -> str:
    return value.hex() if isinstance(value, bytes) else as_text(value)
