"""Reading links from a table or an edge list."""

import math
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np

from ..progress import Progress
from .columns import SOURCE, TARGET, WEIGHT, find_column, listing, require_column
from .readers.base import Batch, ReadOptions, Table
from .streams import FilePath
from .tables import open_table, read_batches

UNWEIGHTED = ""
"""As the weight column, it gives every edge a weight of 1."""

_MAX_WEIGHT = float(np.finfo(np.float32).max)


class Edges(NamedTuple):
    """As in the file: directed, and with any repeats."""

    ends: np.ndarray
    """2 x m row numbers."""
    weights: np.ndarray | None


def read_edges(
    path: FilePath,
    row_of: Mapping[str, int],
    options: ReadOptions,
    *,
    source: str | None = None,
    target: str | None = None,
    weight: str | None = None,
    drop_unknown: bool = False,
    progress: bool | None = None,
) -> Edges:
    """Read pairs of ids. A first row that names a document is an edge, and otherwise a header."""
    named = [name for name in (source, target, weight) if name]
    # Where ids look like "#123", only a mark that stands alone starts a comment.
    initials = {key[0] for key in row_of}
    comments = tuple(f"{mark} " if mark in initials else mark for mark in "#%")
    expected = [*named, *SOURCE.names, *TARGET.names]
    table = open_table(path, replace(options, expected=expected, comments=comments))
    batches = _batches(table, row_of, source, target, weight) if table.columns else []

    ends, weights = [np.empty((2, 0), np.int32)], []
    n_read, n_dropped, unknown = 0, 0, ""
    with Progress(progress) as bar:
        for batch in batches:
            rows = np.array([list(map(row_of.get, ids, repeat(-1))) for ids in batch.columns[:2]])
            known = (rows >= 0).all(axis=0)
            if not known.all():
                at = int(known.argmin())
                key = batch.columns[int(rows[0, at] >= 0)][at]
                unknown = (
                    unknown or f"{table.place(batch.numbers[at])}: no document has the id {key!r}"
                )
                if not drop_unknown:
                    raise ValueError(
                        f"{unknown} (ids are text, such as {next(iter(row_of))!r}); correct it, "
                        "or pass --drop-unknown-edges"
                    )
                n_dropped += int((~known).sum())
            ends.append(rows[:, known].astype(np.int32))
            if len(batch.columns) > 2:
                weights.append(_weights(batch, table)[known])
            n_read += len(known)
            bar("Reading edges", n_read, 0)
    if n_dropped:
        warnings.warn(
            f"dropped {n_dropped:,} of {n_read:,} edges for an unknown id; the first is {unknown}",
            stacklevel=2,
        )
    if not n_read:
        warnings.warn(f"{table.name} holds no edges", stacklevel=2)
    return Edges(np.concatenate(ends, axis=1), np.concatenate(weights) if weights else None)


def _batches(
    table: Table,
    row_of: Mapping[str, int],
    source: str | None,
    target: str | None,
    weight: str | None,
) -> Iterable[Batch]:
    """Batches of sources, targets and, if there are any, weights."""
    first = table.columns
    filled = [at for at, cell in enumerate(first) if cell]
    if len(filled) < 2:
        raise ValueError(
            f"{table.name} needs two ids on each row, a source and a target; {listing(table)}"
        )
    n_known = sum(first[at] in row_of for at in filled[:2])
    named = source or target or weight
    if table.header_number and n_known == 2 and not named:
        return _without_header(table, filled[: 2 if weight == UNWEIGHTED else 3])
    if find_column(table, SOURCE, source) is None and find_column(table, TARGET, target) is None:
        # A header has no numbers in it, so such a row is an edge between unknown ids.
        numeric = all(first[at].isdigit() for at in filled[:2])
        if table.header_number and (n_known or numeric) and not named:
            return _without_header(table, filled[: 2 if weight == UNWEIGHTED else 3])
        weight_at = find_column(table, WEIGHT, weight or None)
        positions = [at for at in filled if at != weight_at]
    else:
        positions = []
    if len(positions) != 2:
        positions = [require_column(table, SOURCE, source), require_column(table, TARGET, target)]
    if weight != UNWEIGHTED:
        if (weight_at := find_column(table, WEIGHT, weight)) is not None:
            positions.append(weight_at)
        elif len(filled) == 3 and (others := set(filled).difference(positions)):
            warnings.warn(
                f"{table.name}: the column {first[min(others)]!r} is not read; name it with "
                "--weight-column if it holds weights, or pass --weight-column ''",
                stacklevel=2,
            )
    return read_batches(table, positions)


def _without_header(table: Table, positions: Sequence[int]) -> Iterable[Batch]:
    first = Batch([table.header_number or 1], [[table.columns[at]] for at in positions])
    return chain([first], read_batches(table, positions))


def _weights(batch: Batch, table: Table) -> np.ndarray:
    weights = np.array(list(map(_number, batch.columns[2])))
    valid = (weights >= 0) & (weights <= _MAX_WEIGHT)
    if not valid.all():
        at = int(valid.argmin())
        source, target, weight = (cells[at] for cells in batch.columns)
        raise ValueError(
            f"{table.place(batch.numbers[at])}: the edge from {source!r} to {target!r} has the "
            f"weight {weight!r}; write a finite number of 0 or more, such as 1500.5, or pass "
            "--weight-column '' to ignore weights"
        )
    return weights.astype(np.float32)


def _number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return math.nan
