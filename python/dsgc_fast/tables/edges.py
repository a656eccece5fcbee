"""Reading links from a table or an edge list."""

import codecs
import math
import os
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TypeAlias

import numpy as np

from ..errors import InputError
from ..io.streams import MAX_CELL_CHARS, open_binary
from ..progress import Progress, warn
from .columns import SOURCE, TARGET, WEIGHT, find_column, listing, require_column
from .formats import read_batches
from .ids import Ids
from .readers.base import Batch, ReadOptions, Table
from .sharded import open_input
from .source import NO_COLUMN, Source

Edges: TypeAlias = tuple[np.ndarray, np.ndarray | None]
"""2 x m row numbers, and any weights. As in the file, they are directed and may be repeated."""

BULK_BYTES = 2**16
"""From this size, a file of edges is worth a try in bulk."""

_BLOCK_BYTES = 2**24
_MAX_WEIGHT = float(np.finfo(np.float32).max)
_FLAGS = {role: f"--{role}-column" for role in ("source", "target", "weight")}
_FLAGS["encoding"] = "--encoding"


def read_edges(path: str, ids: Ids, source: Source, progress: bool | None = None) -> Edges:
    """Read pairs of ids. A first row that names a document is an edge, and otherwise a header."""
    named = source.source_column, source.target_column, source.weight_column
    # Where ids look like "#123", only a mark that stands alone starts a comment.
    comments = tuple(f"{mark} " if ids.table.any_starts_with(mark) else mark for mark in "#%")
    expected = [*filter(None, named), *SOURCE.names, *TARGET.names]
    options = ReadOptions(
        encoding=source.encoding, expected=expected, comments=comments, names=_FLAGS
    )
    needed = [source.source_column] if source.source_column else SOURCE.names
    if not (table := open_input([path], options, needed)).columns:
        return _resolve([], table, ids, source.drop_unknown_edges, Progress(False))
    positions, has_header = _layout(table, ids, *named)
    number = table.header_number or 1
    with Progress(progress) as bar:
        is_utf8 = codecs.lookup(options.encoding).name == "utf-8"
        is_large = os.path.isfile(table.name) and os.path.getsize(table.name) >= BULK_BYTES
        n_skipped = number if has_header else number - 1
        if is_utf8 and is_large and (found := _read_in_bulk(table, positions, n_skipped, ids, bar)):
            return found
        first = [] if has_header else [Batch([number], [[table.columns[at]] for at in positions])]
        batches = chain(first, read_batches(table, positions))
        return _resolve(batches, table, ids, source.drop_unknown_edges, bar)


def _read_in_bulk(
    table: Table, positions: Sequence[int], n_skipped: int, ids: Ids, bar: Progress
) -> Edges | None:
    """The edges in the lines of a UTF-8 file after the first ``n_skipped``.

    Rust parses them, and makes no Python object for a cell.
    The result is ``None`` unless each line holds two known ids and any weight, and nothing else.
    Such a file has one meaning. Any other is for the general reader, which can name its faults.
    """
    if sorted(positions) != list(range(len(table.columns))):
        return None
    if not (table.separator and table.separator.isascii()):
        return None
    cells = positions[0], positions[1], positions[2] if len(positions) > 2 else None
    ends, weights, n_read = [], [], 0
    with open_binary(table.name) as stream:
        head = [stream.readline(MAX_CELL_CHARS) for _ in range(n_skipped)]
        if any(b"\r" in line.rstrip(b"\r\n") for line in head):
            return None
        while block := stream.read(_BLOCK_BYTES) + stream.readline(MAX_CELL_CHARS):
            block = block if n_read else block.removeprefix(codecs.BOM_UTF8)
            if (found := ids.table.parse_edges(block, ord(table.separator), cells)) is None:
                return None
            ends.append(found[0])
            weights.append(found[1])
            bar("Reading edges", n_read := n_read + len(found[0]) // 2, 0)
    if not n_read:
        return None
    pairs = np.concatenate(ends).reshape(-1, 2).T
    if cells[2] is None:
        return pairs, None
    numbers = np.concatenate(weights)
    return (pairs, numbers.astype(np.float32)) if _are_weights(numbers).all() else None


def _layout(
    table: Table, ids: Ids, source: str | None, target: str | None, weight: str | None
) -> tuple[list[int], bool]:
    """The columns of the source, the target and any weight, and whether there is a header."""
    first = table.columns
    filled = [at for at, cell in enumerate(first) if cell]
    if len(filled) < 2:
        raise InputError(
            f"{table.name} needs two ids on each row, a source and a target; {listing(table)}"
        )
    ends = find_column(table, SOURCE, source), find_column(table, TARGET, target)
    unnamed = ends == (None, None)
    if table.header_number and not (source or target or weight):
        n_known = sum(first[at] in ids for at in filled[:2])
        # A header has no numbers in it, so such a row is an edge between unknown ids.
        numeric = all(first[at].isdigit() for at in filled[:2])
        # Words can be ids, but "source" beside "target" is still a header.
        if (n_known or numeric) if unnamed else (n_known == 2 and None in ends):
            return filled[: 2 if weight == NO_COLUMN else 3], False

    weight_at = find_column(table, WEIGHT, weight or None)
    positions = [at for at in filled if at != weight_at]
    if not unnamed or len(positions) != 2:
        positions = [require_column(table, SOURCE, source), require_column(table, TARGET, target)]
    if weight != NO_COLUMN:
        if weight_at is not None:
            positions.append(weight_at)
        elif len(filled) == 3:
            warn(
                f"{table.name}: the column {first[min(set(filled) - set(positions))]!r} is not "
                "read; name it with --weight-column if it holds weights, or pass "
                "--weight-column="
            )
    return positions, True


def _resolve(
    batches: Iterable[Batch], table: Table, ids: Ids, drop_unknown: bool, bar: Progress
) -> Edges:
    """Turn batches of sources, targets and any weights into edges between rows."""
    ends, weights = [np.empty((2, 0), np.int32)], []
    n_read, n_dropped, unknown = 0, 0, ""
    for batch in batches:
        rows = np.array([ids.find(cells) for cells in batch.columns[:2]])
        known = (rows >= 0).all(axis=0)
        if not unknown and not known.all():
            at = int(known.argmin())
            key = batch.columns[int(rows[0, at] >= 0)][at]
            unknown = f"{table.place(batch.numbers[at])}: no document has the id {key!r}"
            if not drop_unknown:
                raise InputError(
                    f"{unknown} (ids are text, such as {ids[0]!r}); correct it, "
                    "or pass --drop-unknown-edges"
                )
        n_dropped += int((~known).sum())
        ends.append(rows[:, known].astype(np.int32))
        if len(batch.columns) > 2:
            weights.append(_weights(batch, table)[known])
        n_read += len(batch.numbers)
        bar("Reading edges", n_read, 0)
    if n_dropped:
        warn(f"dropped {n_dropped:,} of {n_read:,} edges for an unknown id; the first is {unknown}")
    if not n_read:
        warn(f"{table.name} holds no edges")
    return np.concatenate(ends, axis=1), np.concatenate(weights) if weights else None


def _weights(batch: Batch, table: Table) -> np.ndarray:
    weights = np.array(list(map(_number, batch.columns[2])))
    valid = _are_weights(weights)
    if not valid.all():
        at = int(valid.argmin())
        source, target, weight = (cells[at] for cells in batch.columns)
        raise InputError(
            f"{table.place(batch.numbers[at])}: the edge from {source!r} to {target!r} has the "
            f"weight {weight!r}; write a finite number of 0 or more, such as 1500.5, or pass "
            "--weight-column= to ignore weights"
        )
    return weights.astype(np.float32)


def _are_weights(numbers: np.ndarray) -> np.ndarray:
    return (numbers >= 0) & (numbers <= _MAX_WEIGHT)


def _number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return math.nan
