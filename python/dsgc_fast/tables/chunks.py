"""An output as chunks, which any thread can encode and compress, and one writer joins in order."""

import pickle
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple, Self

import numpy as np

from .._native import records as native
from ..errors import InputError
from ..io.streams import FilePath, codec_of, compress, format_suffix, naming_errors
from ..progress import warn
from .cells import Categories, JsonValues, as_arrow
from .fields import as_json_texts, to_json, warn_of_text, with_one_type
from .readers.base import JSON_SUFFIXES, PARQUET_SUFFIXES, encodable, is_arrow, is_arrow_string
from .strings import Strings

if TYPE_CHECKING:
    from .shards import Shard

Columns = Mapping[str, Any]
"""Names to columns of one length: lists, NumPy or Arrow arrays, ``Strings``, or ``cells``' own."""

_SNIFFED_BYTES = 2**12
_ROW_GROUP_BYTES = 2**24


class OutputFormat(NamedTuple):
    suffix: str
    """In lower case, such as ``.jsonl``."""
    compression: str | None = None
    partitions: tuple[str, ...] = ()
    """The columns that the folders of a Parquet file give. Readers refuse one that it has too."""

    @classmethod
    def of(cls, path: FilePath | None) -> Self:
        """As a file's name asks. Standard output, and a name that says nothing, get CSV."""
        suffix = format_suffix(path := path or "-")
        is_known = suffix in (".tsv", ".xlsx", *JSON_SUFFIXES, *PARQUET_SUFFIXES)
        return cls(suffix if is_known else ".csv", codec_of(path))

    @classmethod
    def like(cls, shard: "Shard") -> Self:
        """For a shard's own output. Corpora such as C4 name their JSON Lines ``.json``."""
        suffix = f".{shard.format}"
        if suffix == ".json":
            with shard.open() as stream:  # The bytes that are stripped are those of UTF-16 too.
                start = stream.read(_SNIFFED_BYTES).lstrip(b"\0\t\n\r \xef\xbb\xbf\xfe\xff")
            suffix = ".json" if start.startswith(b"[") else ".jsonl"
        return cls(suffix, shard.compression, (*shard.partitions,) if suffix == ".parquet" else ())

    def pack(self, data: Any) -> Any:
        """Bytes as a gzip member or a zstd frame. A run of those is a valid file."""
        return compress(data, self.compression) if self.compression and len(data) else data


@dataclass(frozen=True, kw_only=True)
class Chunk:
    """Some rows of an output. It can be sent between processes."""

    n_rows: int
    body: Any = b""
    """The rows' bytes, compressed already."""
    head: bytes = b""
    """What a file starts with, if this is its first chunk."""
    joint: bytes = b""
    """What comes between this chunk and further rows."""
    tail: bytes = b""
    kind: tuple[str, ...] = ()
    """What the chunks of one file must share, such as a header. Empty if anything will do."""
    warnings: Sequence[str] = ()
    """For the writer to give, once each."""
    table: Any = None
    """For Parquet, an Arrow table in place of the bytes."""
    sources: Mapping[str, JsonValues] = field(default_factory=dict)
    """The columns of ``table`` that may have to be written as text after all."""
    partitions: Mapping[str, str] = field(default_factory=dict)
    """The columns in the shard's path, which join ``table`` in a file of several shards."""
    settled: bool = True
    """Whether the later chunks of its shard have the columns and the types of ``table``."""


def encode_table(columns: Columns, format: OutputFormat, *, settled: bool = True) -> Chunk:
    """Text stays text: CSV and TSV neutralise formulas, and the other formats keep it verbatim."""
    names, n_rows = list(columns), max(map(len, columns.values()), default=0)
    if format.suffix in PARQUET_SUFFIXES:
        return _as_table(columns, n_rows, settled)
    is_json = format.suffix in JSON_SUFFIXES
    cells = [_for_writing(column, is_json) for column in columns.values()]
    if format.suffix == ".json":
        return array_chunk(native.write_json(cells, names, ",\n")[:-2], n_rows, format)
    if is_json:
        return Chunk(n_rows=n_rows, body=format.pack(native.write_json(cells, names, "\n")))
    separator = ord("\t" if format.suffix == ".tsv" else ",")
    head = native.write_delimited([_for_writing([name], False) for name in names], separator)
    body = format.pack(native.write_delimited(cells, separator))
    return Chunk(n_rows=n_rows, body=body, head=head.tobytes(), kind=(*names,))


def array_chunk(items: Any, n_rows: int, format: OutputFormat) -> Chunk:
    """Items of one JSON array, from their bytes with commas between them."""
    body = format.pack(b"".join([b"\n", items]) if n_rows else b"")
    return Chunk(n_rows=n_rows, body=body, head=b"[", joint=b"," * bool(n_rows), tail=b"\n]\n")


def python_cells(column: Any) -> Any:
    """A column's values as Python's."""
    if is_arrow(column):
        from .readers.parquet import python_values

        return python_values(column)
    if not isinstance(column, np.ndarray):
        return column
    if column.dtype.kind != "f":
        return column.tolist()
    # Through text, a float32 keeps its short form: 0.1, not 0.10000000149011612.
    values = column.astype(str).astype(float) if column.dtype == "float32" else column
    return np.where(np.isnan(values), np.array(None), values).tolist()


def _for_writing(column: Any, is_json: bool) -> Any:
    """As Rust takes it: numbers, or texts with any codes and whether they are spelt already."""
    if isinstance(column, Strings):
        return column, None, False
    if isinstance(column, JsonValues) and is_json:
        return column.sources, None, True
    if isinstance(column, Categories):
        texts, _, is_spelt = _for_writing(column.values.tolist(), is_json)
        return texts, column.codes, is_spelt
    if is_arrow(column) and str(column.type) in ("float", "double"):
        column = column.to_numpy(zero_copy_only=False)
    if isinstance(column, np.ndarray) and column.dtype in (np.float32, np.float64):
        return np.ascontiguousarray(column)
    if (
        isinstance(column, np.ndarray)
        and column.dtype != bool
        and np.can_cast(column.dtype, np.int64)
    ):
        return np.ascontiguousarray(column, np.int64)
    if is_arrow(column) and (is_arrow_string(column.type) or str(column.type).startswith("int")):
        codes = np.where(np.asarray(column.is_null()), -1, np.arange(len(column)))
        return Strings.from_arrow(column), codes, not is_arrow_string(column.type)
    values = list(python_cells(column))
    if set(map(type, values)) <= {str}:
        return Strings.from_list(values), None, False
    return Strings.from_list(map(to_json if is_json else _spelt_for_csv, values)), None, True


def _spelt_for_csv(value: object) -> str:
    if isinstance(value, str):
        return "'" * native.is_formula(encodable(value)) + value
    return "" if value is None else str(value)


def _as_table(columns: Columns, n_rows: int, settled: bool) -> Chunk:
    import pyarrow as pa

    arrays, sources = {}, {}
    for name, column in columns.items():
        if not isinstance(column, JsonValues):
            arrays[name] = as_arrow(column)
            continue
        array = with_one_type(values := list(column))
        arrays[name] = pa.array(as_json_texts(values), pa.string()) if array is None else array
        if array is None or not is_arrow_string(array.type):
            sources[name] = column
    return Chunk(
        n_rows=n_rows, table=pa.table(arrays), sources=sources, settled=settled and not sources
    )


class ChunkWriter:
    """Writes chunks in order to a stream, which it leaves open.

    A Parquet file has one schema. If chunks may differ in theirs, they wait in a temporary file
    until all are known. ``mixed`` says that they come from several shards, and so may differ.
    """

    def __init__(self, stream: BinaryIO, format: OutputFormat, *, mixed: bool = False) -> None:
        is_parquet = format.suffix in PARQUET_SUFFIXES
        self._file = (
            _ParquetFile(stream, format, mixed) if is_parquet else _TextFile(stream, format)
        )
        self._warned: set[str] = set()

    def write(self, chunk: Chunk) -> None:
        for message in chunk.warnings:
            if message not in self._warned:
                self._warned.add(message)
                warn(message)
        self._file.write(chunk)

    def close(self) -> None:
        """End the file. It is valid even if it has no rows."""
        try:
            self._file.finish()
        finally:
            self._file.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        self.close() if error is None else self._file.release()


class _TextFile:
    def __init__(self, stream: BinaryIO, format: OutputFormat) -> None:
        self._stream, self._format = stream, format
        self._first: Chunk | None = None
        self._joint, self._is_empty = b"", True

    def write(self, chunk: Chunk) -> None:
        if self._first is None and (chunk.n_rows or chunk.head):
            self._first, self._joint = (
                replace(chunk, body=b""),
                b"" if chunk.n_rows else chunk.joint,
            )
            self._write(self._format.pack(chunk.head))
        if not chunk.n_rows:
            return
        if self._first is not None and chunk.kind != self._first.kind:
            raise _different_columns("headers or encodings")
        self._write(self._format.pack(self._joint))
        self._write(chunk.body)
        self._joint = chunk.joint

    def finish(self) -> None:
        self._write(self._format.pack(self._first.tail if self._first else b""))
        if self._is_empty and self._format.compression:
            self._write(compress(b"", self._format.compression))

    def release(self) -> None:
        pass

    def _write(self, data: Any) -> None:
        if len(data):
            self._stream.write(data)
            self._is_empty = False


class _ParquetFile:
    def __init__(self, stream: BinaryIO, format: OutputFormat, mixed: bool) -> None:
        self._sink, self._mixed = _Sink(stream, format), mixed
        self._writer: Any = None
        self._held: list[Any] = []
        self._n_bytes = 0
        self._spool: Any = None
        self._types: dict[str, dict[Any, None]] = {}
        """The types that each column has in the chunks that wait."""
        self._texts: set[str] = set()
        """The columns whose values fit no single type."""

    def write(self, chunk: Chunk) -> None:
        if chunk.table is None:  # Copied from a file with no columns.
            return
        for name, value in chunk.partitions.items() if self._mixed else ():
            if name not in chunk.table.column_names:
                cells = as_arrow([value or None] * chunk.n_rows, "string")
                chunk = replace(chunk, table=chunk.table.append_column(name, cells))
        if self._writer is None and self._spool is None and (self._mixed or not chunk.settled):
            self._spool = tempfile.TemporaryFile()  # noqa: SIM115
        if self._spool is None:
            return self._append(chunk.table, chunk.table.schema)
        for one in chunk.table.schema:
            self._types.setdefault(one.name, {})[one.type] = None
            if one.name in chunk.sources and is_arrow_string(one.type):
                self._texts.add(one.name)
        with naming_errors(tempfile.gettempdir()):
            pickle.dump(chunk, self._spool, pickle.HIGHEST_PROTOCOL)

    def finish(self) -> None:
        import pyarrow as pa

        if self._spool is not None:
            schema = pa.schema({name: self._common_type(name) for name in self._types})
            for name in sorted(self._texts):
                warn_of_text(name)
            for chunk in self._waiting():
                table = chunk.table
                if table.schema.equals(schema) and not self._texts:
                    schema = table.schema  # With its metadata.
                for name in self._texts.intersection(table.column_names):
                    values = chunk.sources.get(name) or python_cells(table[name])
                    texts = pa.array(as_json_texts(values), pa.string())
                    table = table.set_column(table.column_names.index(name), name, texts)
                self._append(table, schema)
        if self._writer is None:
            self._append(pa.table({}), pa.schema([]))
        self._flush()
        self._writer.close()

    def release(self) -> None:
        """After an error, no footer is written, so the file cannot pass for a whole one."""
        self._sink.stream = None
        if self._writer is not None:
            self._writer.close()
        if self._spool is not None:
            self._spool.close()

    def _waiting(self) -> Iterator[Chunk]:
        self._spool.seek(0)
        while self._spool.peek(1):
            yield pickle.load(self._spool)  # Only this object has written to the file.

    def _common_type(self, name: str) -> Any:
        import pyarrow as pa

        kinds = list(self._types[name])
        with suppress(pa.ArrowException):
            schemas = [pa.schema({name: kind}) for kind in kinds]
            kind = pa.unify_schemas(schemas, promote_options="permissive").field(0).type
            if len(set(kinds) - {pa.null()}) > 1:  # A float cannot hold every integer.
                for chunk in self._waiting():
                    if name in chunk.table.column_names:
                        chunk.table[name].cast(kind)
            if name not in self._texts:
                return kind
        self._texts.add(name)
        return pa.string()

    def _append(self, table: Any, schema: Any) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        if self._writer is None:
            fields = (x.with_type(pa.string()) if pa.types.is_null(x.type) else x for x in schema)
            schema = pa.schema(fields, schema.metadata)
            self._writer = pq.ParquetWriter(self._sink, schema, write_page_checksum=True)
        if not table.schema.equals(schema := self._writer.schema):
            if not set(table.column_names) <= set(schema.names):
                raise _different_columns("columns")
            columns = (
                table[one.name]
                if one.name in table.column_names
                else pa.nulls(len(table), one.type)
                for one in schema
            )
            try:
                table = pa.table(list(columns), names=schema.names).cast(schema)
            except (pa.ArrowException, ValueError) as error:
                raise _different_columns("types") from error
        if self._n_bytes >= _ROW_GROUP_BYTES:
            self._flush()
        if len(table):
            self._held.append(table)
            self._n_bytes += table.nbytes

    def _flush(self) -> None:
        import pyarrow as pa

        if self._held:
            self._writer.write_table(pa.concat_tables(self._held))
        self._held, self._n_bytes = [], 0


class _Sink:
    """Where Arrow writes. It compresses as the format asks, and without a stream it discards."""

    closed = False

    def __init__(self, stream: BinaryIO, format: OutputFormat) -> None:
        self.stream: BinaryIO | None = stream
        self._format = format

    def write(self, data: bytes) -> None:
        if self.stream is not None:
            self.stream.write(self._format.pack(data))


def _different_columns(what: str) -> InputError:
    return InputError(
        f"the shards differ in their {what}, so their rows cannot share one file; "
        "give a folder as the output"
    )
