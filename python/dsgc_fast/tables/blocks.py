"""A shard as blocks of whole records, and a block's results or rows as a chunk of an output.

``read_blocks`` is serial and cheap. All the rest can run on any thread.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from .._native import records as native
from ..errors import InputError
from .cells import JsonValues, LazyCells
from .chunks import Chunk, Columns, OutputFormat, array_chunk, encode_table
from .columns import ID, TEXT, has_column, listing, named_column
from .documents import Documents, with_checks
from .formats import open_table, read_batches
from .ids import bad_id
from .layout import Layout, unique_names
from .output import holds_lists
from .readers.base import (
    JSON_SUFFIXES,
    PARQUET_SUFFIXES,
    Batch,
    Parsed,
    Records,
    Request,
    Table,
    Verbatim,
    as_list,
    encodable,
    is_arrow,
)
from .readers.records import no_such_key
from .results import results_table
from .shards import Shard
from .strings import Strings
from .texts import as_lines


class Damage(NamedTuple):
    """A record that cannot be read."""

    row: int
    """Its number in the shard, from 0."""
    message: str
    """The place, the cause and the fix, for an ``InputError``."""
    data: bytes
    """As the file has it. Empty for Parquet."""


@dataclass(frozen=True)
class _Plan:
    """Where one shard has the columns of a layout. One that it lacks has no position."""

    shard: Shard
    layout: Layout
    table: Table
    named: dict[str, int]
    """The columns of the texts, of the ids and of ``layout.fields``."""
    kept: dict[str, int]
    """Under ``layout.keeps_all``, also those that only this shard has."""


@dataclass(frozen=True)
class RawBlock:
    """Records that have been cut, and not yet parsed. Its length counts any damaged ones."""

    first_row: int
    """How many of the shard's records come before it."""
    _records: Records
    _plan: _Plan

    def __len__(self) -> int:
        return len(self._records)

    @property
    def position(self) -> int:
        """About how many bytes of the stored file had been read by its end."""
        return self._records.position

    def parse(self, rows: ArrayLike | None = None) -> "Block":
        """All the records, or those at ``rows``: positions in this block, or a mask."""
        records, numbers, plan = self._records, self.first_row + np.arange(len(self)), self._plan
        if rows is not None:
            at = np.asarray(rows)
            at = np.flatnonzero(at) if at.dtype == bool else at.astype(np.int64)
            records, numbers = records.take(at), numbers[at]
        parsed, table = records.parse(), plan.table
        faults = dict(parsed.faults)
        if (id_at := plan.named.get(plan.layout.id_column or "")) is not None:
            for row in np.flatnonzero(parsed.cells[id_at].sizes == 0).tolist():
                faults.setdefault(row, str(bad_id(table, records.numbers[row], "")))
        damaged = [
            Damage(int(numbers[row]), text, records.source(row))
            for row, text in sorted(faults.items())
        ]
        if damaged:
            good = np.delete(np.arange(len(records)), list(faults))
            records, numbers = records.take(good), numbers[good]
            parsed = records.parse()
        columns = _Columns(plan, parsed, numbers)
        return Block(columns.documents(), numbers, damaged, records, columns)


@dataclass(frozen=True)
class Block:
    """The good records of a block, and what is wrong with the others."""

    documents: Documents
    """With the texts, the ids and the kept columns, but without ``text_checks``."""
    rows: np.ndarray
    """Their numbers in the shard, from 0."""
    damaged: list[Damage]
    _records: Records = field(repr=False)
    _columns: "_Columns" = field(repr=False)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def ids(self) -> Strings:
        assert isinstance(self.documents.ids, Strings)
        return self.documents.ids

    @property
    def texts(self) -> Strings:
        return Strings.from_list(self.documents.texts or ())

    def cells(self, name: str) -> Strings:
        """A column that the layout names, as a CSV file would hold it."""
        return self._columns.named(name)


class _Columns(NamedTuple):
    """A block's columns by name. They do not refer to the block, so no cycle delays its freeing."""

    plan: _Plan
    parsed: Parsed
    rows: np.ndarray

    def named(self, name: str) -> Strings:
        plan, layout = self.plan, self.plan.layout
        if name not in (*layout.named_columns, *layout.kept_columns):
            raise KeyError(f"{name!r} is not among the layout's fields")
        return self._cells(name, plan.named.get(name, plan.kept.get(name)))

    def documents(self) -> Documents:
        shard, layout = self.plan.shard, self.plan.layout
        parts = [
            as_lines(self.named(name)) if name in layout.nested else self.named(name)
            for name in layout.text_columns
        ]
        if layout.id_column is not None:
            ids = self.named(layout.id_column)
        elif shard.first_id is None:
            ids = Strings(*native.numbered(f"{encodable(shard.name)}:", self.rows))
        else:
            ids = Strings(*native.numbered("", shard.first_id + self.rows))
        texts = Strings(*native.join_lines(parts)) if len(parts) > 1 else next(iter(parts), None)
        return self.kept(Documents(texts=texts, ids=ids, origin=layout.origin), {})

    @property
    def late(self) -> dict[str, Any]:
        """The columns to keep that the layout lacks, since its first rows did."""
        known = set(self.plan.layout.kept_columns)
        late: dict[str, Any] = {x: at for x, at in self.plan.kept.items() if x not in known}
        return late | {key: key for key in self.parsed.typed if isinstance(key, str)}

    def kept(self, documents: Documents, late: Mapping[str, Any]) -> Documents:
        positions = {x: self.plan.kept.get(x) for x in self.plan.layout.kept_columns} | {**late}
        cells = LazyCells(positions, lambda name: self._cells(name, positions[name]))
        columns = {name: self._values(name, at) for name, at in positions.items()}
        return replace(documents, columns=columns, cells=cells)

    def _values(self, name: str, at: Any) -> Any:
        if at is None and not self.plan.shard.partitions.get(name):
            return JsonValues(Strings.repeat("null", len(self.rows)))
        if at in self.parsed.typed and at not in self.plan.table.joins:
            return self.parsed.typed[at]
        return self._cells(name, at)

    def _cells(self, name: str, at: Any) -> Strings:
        if at is None:
            cell = encodable(self.plan.shard.partitions.get(name, ""))
            return Strings.repeat(cell, len(self.rows))
        if at not in self.plan.table.joins:
            return self.parsed.cells[at]
        repeats, join = self.plan.table.joins[at]
        rows = zip(*(self.parsed.cells[one] for one in repeats), strict=True)
        return Strings.from_list(join(filter(None, row)) for row in rows)


def read_blocks(shard: Shard, layout: Layout) -> Iterator[RawBlock]:
    """One or more blocks, which may be empty. Only the content decides where they end.

    A fault that spoils the rest of the shard raises ``InputError``, after the blocks before it.
    """
    table = open_table(shard.path, layout.options)
    plan = _find_columns(shard, layout, table)
    positions = {*plan.named.values(), *plan.kept.values()}
    positions.update(*(table.joins[at][0] for at in positions & table.joins.keys()))
    typed = () if table.typed is None else set(plan.kept.values())
    request = Request(sorted(positions), typed, layout.whole_rows, layout.keeps_all)
    first_row = 0
    for records in table.cut(request) if table.cut else _cut_batches(table, request):
        if _lacking(plan) and len(records):
            if not table.open_ended:
                raise InputError(f"{table.name} has no column {_lacking(plan)!r}; {listing(table)}")
            records.parse()  # A later record may have the key, and a thread would say so too late.
        yield RawBlock(first_row, records, plan)
        first_row += len(records)
    if first_row and (name := _lacking(plan)):
        raise no_such_key(table.name, name, [*table.columns, *table.on_request])


def _find_columns(shard: Shard, layout: Layout, table: Table) -> _Plan:
    def find(names: Sequence[str]) -> dict[str, int]:
        found = {}
        for name in names:
            if has_column(table, name) or (table.open_ended and name not in shard.partitions):
                join = TEXT.join if name in layout.text_columns else as_list
                join = ID.join if name == layout.id_column else join
                found[name] = named_column(table, name, "the other shards' column", join)
        return found

    header = unique_names(table.columns)
    named = find(layout.named_columns)
    if not layout.keeps_all:
        return _Plan(shard, layout, table, named, find(layout.kept_columns))
    dropped = set(layout.columns) - set(layout.kept_columns)
    joined = {at for repeats, _ in table.joins.values() for at in repeats[1:]}
    kept = {x: at for at, x in enumerate(header) if x not in dropped and at not in joined}
    kept |= find([name for name in layout.kept_columns if name not in kept])
    return _Plan(shard, layout, table, named, kept)


def _lacking(plan: _Plan) -> str | None:
    """A column that the shard must have, and has not shown so far.

    It needs only the ids and some column of text, since another shard may have the rest.
    """
    layout, table = plan.layout, plan.table

    def is_there(name: str) -> bool:
        if (at := plan.named.get(name)) is None:
            return name in plan.shard.partitions
        return table.seen is None or table.columns[at] in table.seen

    needed = [] if any(map(is_there, layout.text_columns)) else [*layout.text_columns]
    needed += filter(None, [layout.id_column])
    return next((name for name in needed if not is_there(name)), None)


@dataclass(frozen=True, kw_only=True)
class _Cells(Records):
    """Records of a format that has no cutter, such as fastText's. They are parsed already."""

    columns: dict[Any, Strings]

    def take(self, rows: np.ndarray) -> Self:
        columns = {at: cells.take(rows) for at, cells in self.columns.items()}
        return replace(self, numbers=self.numbers[rows], columns=columns)

    def parse(self) -> Parsed:
        return Parsed(self.columns, {}, {})


def _cut_batches(table: Table, request: Request) -> Iterator[Records]:
    positions = request.positions
    batches = read_batches(table, positions)
    for numbers, columns in chain([next(batches, Batch([], [[]] * len(positions)))], batches):
        cells = dict(zip(positions, map(Strings.from_list, columns), strict=True))
        yield _Cells(numbers=np.array(numbers, np.int64), columns=cells)


def encode_results(block: Block, first: Columns, last: Columns, format: OutputFormat) -> Chunk:
    """``id``, the results ``first``, the kept columns and the results ``last``."""
    plan, late, name = block._columns.plan, block._columns.late, f"results{format.suffix}"
    documents = with_checks(block.documents) if "label" in first else block.documents
    if late and holds_lists(name):
        documents = block._columns.kept(documents, late)
    if in_path := set(format.partitions).difference(plan.kept):
        documents = documents.select(x for x in documents.columns if x not in in_path)
    warnings = [
        f"the column {key!r} is left out, as the first rows lack it and the header is written; "
        "name the columns to keep, or write JSON Lines or Parquet"
        for key in (() if holds_lists(name) else late)
    ]
    if plan.table.seen is None and len(block):  # Any record of JSON may lack a key.
        wanted = {*plan.layout.text_columns, *plan.layout.kept_columns}
        for key in sorted(wanted.difference(plan.named, plan.kept, plan.shard.partitions)):
            warnings.append(f"a file lacks the column {key!r} of the others, and it is empty there")
    # JSON's types show only as it is read, and its keys too.
    is_json = plan.table.open_ended and plan.layout.keeps_all
    is_typed = all(is_arrow(one) or isinstance(one, Strings) for one in documents.columns.values())
    table = results_table(name, documents, first, last)[0]
    return replace(encode_table(table, format, settled=is_typed and not is_json), warnings=warnings)


def encode_rows(block: Block, mask: ArrayLike, format: OutputFormat) -> Chunk:
    """The records that ``mask`` picks among the good ones, byte for byte, under the same header.

    The layout must ask for ``whole_rows``, and only the compression may differ from the shard's.
    """
    plan, rows = block._columns.plan, np.flatnonzero(mask)
    if not plan.layout.whole_rows or np.shape(mask) != (len(block),):
        raise ValueError("encode_rows needs a layout of whole rows, and a boolean for each row")
    copy, table = block._records.take(rows).copy(), plan.table
    if isinstance(copy, JsonValues) and format.suffix == ".json":
        return array_chunk(",\n".join(copy.sources).encode(), len(rows), format)
    if isinstance(copy, JsonValues):
        copy = Verbatim(b"", "\n".join([*copy.sources, ""]).encode(), b"", ("utf-8",))
    if copy is None:
        raise InputError(f"the rows of {table.name} cannot be copied; save it as JSON Lines or CSV")
    suffixes = (".csv", ".tsv") if table.separator else JSON_SUFFIXES
    if format.suffix not in (
        suffixes := suffixes if isinstance(copy, Verbatim) else PARQUET_SUFFIXES
    ):
        raise InputError(
            f"the rows of {table.name} are copied as they are, so they cannot go to a "
            f"{format.suffix} file; end the output's name in {' or '.join(suffixes)}"
        )
    if not isinstance(copy, Verbatim):
        return Chunk(n_rows=len(rows), table=copy, partitions=plan.shard.partitions)
    body = format.pack(copy.body)
    return Chunk(n_rows=len(rows), body=body, head=copy.header, joint=copy.line_end, kind=copy.kind)
