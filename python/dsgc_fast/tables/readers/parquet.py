"""Parquet files, and the folders of them that Spark, Dask and Arrow write."""

import io
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import accumulate, islice
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ...errors import InputError
from ...io.streams import MAX_CELL_CHARS, FilePath, codec_of, name_of, open_binary, too_long
from ...progress import warn
from ..fields import MAX_DEPTH, FieldPath, decoded, dotted, pick
from .base import BATCH_CHARS, BATCH_ROWS, PEEKED_ROWS, Batch, ReadOptions, Table, as_text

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

    def peek() -> dict[str, list[str]]:
        with suppress(ValueError):  # A fault in a column that is not in use stops nothing.
            for part in parts:
                for _, values in _read(part, paths(schema.strings), {}, PEEKED_ROWS):
                    cells = (list(map(_text, python_values(some))) for some in values)
                    return dict(zip(schema.strings, cells, strict=True))
        return {}

    def read(positions: Sequence[int]) -> Iterator[Batch]:
        names, done = [columns[at] for at in positions], start
        faults: dict[str, FilePath] = {}
        for part in parts:
            for size, batch in _read(part, paths(names), faults):
                cells = []
                for at, values in zip(positions, batch, strict=True):
                    if at in typed:
                        typed[at].append(values)
                    texts, are_text = _cells(python_values(values), options.encoding)
                    cells.append(texts)
                    if not are_text:
                        fault = (
                            f"the column {columns[at]!r} holds bytes that are not "
                            f"{options.encoding} text, which are read as hexadecimal"
                        )
                        faults.setdefault(fault, part.path)
                yield Batch(range(done + 1, done + size + 1), cells)
                done += size
        for fault, path in faults.items():
            warn(f"{name_of(path)}: {fault}")

    return Table(
        name=name,
        columns=columns,
        read=read,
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
    strings = [".".join(path) for path, kind in fields.items() if _is_string(kind)]
    return _Schema(list(columns), nested, strings), parts


def _fields(struct: Any, above: FieldPath = ()) -> Iterator[tuple[FieldPath, pa.DataType]]:
    """The fields of a schema or a struct, and those of the structs in them or in their lists."""
    for field in struct:
        kind, path = field.type, (*above, field.name)
        yield path, kind
        inner = kind.value_type if pa.types.is_list(kind) or pa.types.is_large_list(kind) else kind
        if pa.types.is_struct(inner) and len(path) < MAX_DEPTH:
            yield from _fields(inner, path)


def _is_string(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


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


def _read(
    part: _Part, paths: list[FieldPath], faults: dict[str, FilePath], most: int = BATCH_ROWS
) -> Iterator[tuple[int, list[Any]]]:
    """Batches, each with its size. ``faults`` gets each warning, with the first file to draw it."""
    if not part.n_rows:
        return
    with _opened(part.path) as file:
        names = {path[0] for path in paths}
        held, done = list(names.intersection(file.schema_arrow.names)), part.start
        for name in sorted(names - {*held, *part.ranges, *part.partitions}):
            fault = f"it lacks the column {name!r} of the other files, which is read as empty"
            faults.setdefault(fault, part.path)
        rows = min(most, _batch_rows(file, part, held))
        for batch in file.iter_batches(rows, part.groups, held, use_threads=False):
            values, size = [], batch.num_rows
            for name, *below in paths:
                if name in held:
                    values.append(_field(batch.column(name), (*below,)))
                elif name in part.ranges:
                    values.append(list(part.ranges[name][done : done + size]))
                else:
                    values.append([part.partitions.get(name) or None] * size)
            done += size
            yield size, values


def _field(column: pa.Array, path: FieldPath) -> pa.Array | list[Any]:
    """Strings come as a list, so that a kept text is held once, and shared with its cell."""
    while path and pa.types.is_struct(column.type) and column.type.get_field_index(path[0]) >= 0:
        column, path = pc.struct_field(column, [path[0]]), path[1:]
    if path:
        return [pick(value, path) for value in column.to_pylist()]
    return column.to_pylist() if _is_string(column.type) else column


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
        try:
            yield pq.ParquetFile(
                source,
                buffer_size=2**20,
                pre_buffer=False,
                page_checksum_verification=True,
                coerce_int96_timestamp_unit="us",  # Or Spark's year 9999 would be 1816.
                **options,
            )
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


def _cells(values: list[Any], encoding: str) -> tuple[list[str], bool]:
    """The values as cells, and whether any bytes among them were text."""
    if bytes in (kinds := set(map(type, values))):
        values = [decoded(value or b"", encoding) for value in values]
        kinds = set(map(type, values))
    cells = values if kinds == {str} else map(_text, values)
    return list(map(str.strip, cells)), bytes not in kinds


def _text(value: Any) -> str:
    return value.hex() if isinstance(value, bytes) else as_text(value)
