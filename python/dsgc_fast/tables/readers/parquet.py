"""A Parquet file."""

import errno
import io
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import accumulate, islice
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


def open_parquet(path: FilePath, options: ReadOptions) -> Table:
    name = name_of(path)
    with _opened(path) as file:
        names, ranges = file.schema_arrow.names, _index_ranges(file)
        fields = dict(_fields(file.schema_arrow))
    if len(set(names)) < len(names):
        raise InputError(f"{name} has two columns of one name; rename one")
    columns = list(dict.fromkeys([*names, *ranges]))
    nested = {key: keys for key, keys in dotted(fields).items() if key not in columns}
    typed: dict[int, list[Any]] = {}

    def plan(wanted: Mapping[int, str], kept: Collection[int] = ()) -> _Selection:
        paths = {at: nested.get(key, (key,)) for at, key in wanted.items()}
        return _Selection(path, paths, kept, ranges, options.encoding, set())

    def peek() -> dict[str, Sequence[str]]:
        strings = [".".join(keys) for keys, kind in fields.items() if is_arrow_string(kind)]
        with suppress(ValueError):  # A fault in a column that is not in use stops nothing.
            cells = next(_read(plan(dict(enumerate(strings))), PEEKED_ROWS)).parse().cells
            return {key: cells[at].to_list() for at, key in enumerate(strings)}
        return {}

    def cut(request: Request) -> Iterator[Records]:
        reading = plan({at: columns[at] for at in request.positions}, request.typed)
        yield from _read(reading, whole_rows=request.whole_rows)
        for column in sorted(reading.binary.copy()):
            warn(
                f"{name}: the column {column!r} holds bytes that are not {options.encoding} text, "
                "which are read as hexadecimal"
            )

    def read(positions: Sequence[int]) -> Iterator[Batch]:
        request = Request(positions, typed.keys() & positions)
        return read_records(cut(request), request, typed)

    return Table(
        name=name,
        columns=columns,
        read=read,
        cut=cut,
        on_request=list(nested),
        typed=typed,
        peek=peek,
    )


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


def count_rows(path: FilePath) -> int:
    with _opened(path) as file:
        return int(file.metadata.num_rows)


class _Selection(NamedTuple):
    """What to read from a file."""

    path: FilePath
    paths: dict[int, FieldPath]
    """For the position of each column."""
    typed: Collection[int]
    ranges: dict[str, range]
    """The column of a pandas index, if that is evenly spaced, and so stored as its bounds."""
    encoding: str
    binary: set[str]
    """Gets the columns that turn out to hold bytes that are no text."""


@dataclass(frozen=True, kw_only=True)
class _Rows(Records):
    plan: _Selection
    batch: pa.RecordBatch

    def take(self, rows: np.ndarray) -> Self:
        batch = self.batch
        if batch.num_columns:
            taken = (take_arrow(column, rows) for column in batch.columns)
            batch = pa.RecordBatch.from_arrays(list(taken), schema=batch.schema)
        return replace(self, numbers=self.numbers[rows], batch=batch)

    def parse(self) -> Parsed:
        plan, faults = self.plan, dict[int, str]()
        with _reading(plan.path):
            values = {at: self._field(*path) for at, path in plan.paths.items()}
        cells = LazyCells(values, lambda at: self._cells(values[at], plan.paths[at], faults))
        for at, column in values.items():
            # This finds the faults. A kept column of another type may never be needed as text.
            if at not in plan.typed or (is_arrow(column) and is_arrow_string(column.type)):
                cells[at]
        return Parsed(cells, {at: values[at] for at in plan.typed}, faults)

    def copy(self) -> pa.Table:
        table = pa.Table.from_batches([self.batch])
        for name in self.plan.ranges.keys() - set(table.column_names):
            # Bounds cannot stand for the index of just some rows.
            table = table.append_column(name, self._field(name)).replace_schema_metadata()
        return table

    def _field(self, name: str, *below: str) -> Any:
        """An Arrow array, or a list for a field in a list of structs."""
        if name not in self.batch.schema.names:
            index = self.plan.ranges[name]
            return pa.array(index.start + index.step * (self.numbers - 1))
        column = self.batch.column(name)
        while below and pa.types.is_struct(column.type):
            column, below = pc.struct_field(column, [below[0]]), below[1:]
        return [pick(value, below) for value in column.to_pylist()] if below else column

    def _cells(self, column: Any, path: FieldPath, faults: dict[int, str]) -> Strings:
        plan, name, place = self.plan, ".".join(path), f"{name_of(self.plan.path)}, row"
        with _reading(plan.path):
            texts, are_text = _as_strings(column, plan.encoding)
        if not are_text:
            plan.binary.add(name)
        changed, invalid = native.stripped(texts)
        texts = Strings(*changed) if changed else texts
        for row in invalid:
            faults[row] = (
                f"{place} {self.numbers[row]}: the column {name!r} cannot be read as Parquet's "
                "text, which is UTF-8; copy or export the file again"
            )
        for row in np.flatnonzero(texts.sizes > MAX_CELL_CHARS).tolist():
            if len(texts[row]) > MAX_CELL_CHARS:
                faults[row] = str(too_long(f"{place} {self.numbers[row]}"))
        return texts


def _read(plan: _Selection, most: int = BATCH_ROWS, *, whole_rows: bool = False) -> Iterator[_Rows]:
    """One or more batches, of at ``most`` so many rows."""
    with _opened(plan.path) as file:
        names, schema = {path[0] for path in plan.paths.values()}, file.schema_arrow
        held = [name for name in schema.names if whole_rows or name in names]
        rows, done = min(most, _batch_rows(file, plan.path, held)), 0
        groups = list(map(file.metadata.row_group, range(file.num_row_groups)))
        chunks = (group.column(at) for group in groups for at in range(group.num_columns))
        stored, n_rows = sum(one.total_compressed_size for one in chunks), file.metadata.num_rows
        for batch in file.iter_batches(rows, columns=held, use_threads=False) if n_rows else ():
            numbers = np.arange(done, done := done + batch.num_rows) + 1
            yield _Rows(numbers=numbers, position=stored * done // n_rows, plan=plan, batch=batch)
        if not done:
            empty = pa.RecordBatch.from_pylist([], schema)
            yield _Rows(numbers=np.arange(0), plan=plan, batch=empty)


def _batch_rows(file: pq.ParquetFile, source: FilePath, columns: list[str]) -> int:
    """How many rows to unpack at once. A column whose average cell is past the limit is refused.

    Runs in lists, and repeats of a long text, take next to no room in the file.
    """
    size, wanted = 0, set(columns)
    coded: dict[int, list[str]] = {}
    for at in range(file.num_row_groups):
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
                raise too_long(f"{name_of(source)}, column {path!r}")
            is_coded = chunk.has_dictionary_page and chunk.physical_type == "BYTE_ARRAY"
            if is_coded and path in wanted and n_bytes * BATCH_ROWS > _BATCH_BYTES:
                coded.setdefault(at, []).append(path)
    by_average = BATCH_CHARS * file.metadata.num_rows // max(size, 1)
    return max(1, min(BATCH_ROWS, by_average, _BATCH_BYTES // _longest_entry(source, coded)))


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
    except MemoryError:  # This is no damage either, since another machine may have room.
        raise MemoryError(
            f"{name_of(path)} needs more memory than is free; split its longest cells"
        ) from None
    except (pa.ArrowException, OSError, UnicodeError, KeyError, OverflowError) as error:
        # A fault of the disk has a number, and is no damage. A seek before the start is.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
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


def _as_strings(column: Any, encoding: str) -> tuple[Strings, bool]:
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
