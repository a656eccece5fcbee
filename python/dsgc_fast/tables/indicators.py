"""Labels as a column for each class, which holds 0 or 1."""

import json
import logging
import os
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import compress

from ..errors import InputError
from ..io.streams import STANDARD_STREAM
from ..validation.cells import is_flag, is_set
from .columns import ID, LABEL, TEXT, has_column, listing, named_column
from .formats import read_batches
from .readers.base import Table, name_key
from .review_columns import LabelColumn
from .rows import open_source
from .source import NO_COLUMN, Source

ZEROS = "\0"
"""Stands for a row whose indicators are all 0. What that means depends on the other rows."""
# What people type in a sheet, beside the flags of programs.
_TICKS = dict.fromkeys(["x", "✓", "✔", "yes", "y"], "1") | dict.fromkeys(["no", "n"], "0")

_log = logging.getLogger(__name__)


class IndicatorColumns(LabelColumn):
    """Reads the columns at ``positions`` as one, whose cells list the names of those with a 1."""

    def __init__(self, table: Table, positions: Sequence[int]) -> None:
        super().__init__(table, positions[0])
        # The table itself is not kept, since this object is sent to Dask's workers.
        self._listing = listing(table)
        self.positions = self.label_at = list(positions)
        self._classes = [table.columns[at] for at in positions]
        self.name = ",".join(self._classes)

    def given(self, cells: Mapping[int, list[str]]) -> list[str | None]:
        rows = list(zip(*(cells[at] for at in self.positions), strict=True))
        labels = {row: self._label(row) for row in dict.fromkeys(rows)}
        return [labels[row] for row in rows]

    def _label(self, row: tuple[str, ...]) -> str | None:
        flags = []
        for name, cell in zip(self._classes, row, strict=True):
            # Survey tools write a ticked option's own text.
            if not is_flag(flag := "1" if cell == name and not is_flag(cell) else _flag(cell)):
                raise InputError(
                    f"{self._file}: {name!r} is read as a class's column of 0 and 1, but "
                    f"holds {cell!r:.80}; correct it, or name the labels with --label-column; "
                    f"{self._listing}"
                )
            flags.append(is_set(flag))
        if any(flags):
            return json.dumps(list(compress(self._classes, flags)), ensure_ascii=False)
        return ZEROS if False in flags else None


def _scan(table: Table, positions: Sequence[int]) -> list[int]:
    """Read ``table`` for those of ``positions`` that hold a 1, and else only 0 and gaps."""
    seen: dict[int, set[str]] = {at: set() for at in positions}
    for batch in read_batches(table, positions):
        for at, cells in zip(positions, batch.columns, strict=True):
            if at in seen:
                seen[at].update(map(_flag, set(cells)))
        if len(seen := {at: some for at, some in seen.items() if all(map(is_flag, some))}) < 2:
            return []
    return [at for at, some in seen.items() if any(map(is_set, some))]


def _flag(cell: str) -> str:
    return _TICKS.get(cell.casefold(), cell)


def find_indicators(
    table: Table, source: Source, classes: Collection[str], expected: Callable[[], bool]
) -> IndicatorColumns | None:
    """The columns of NODES that ``--label-column`` or ``classes`` name, or that look the part.

    Other facts are kept as 0 and 1 too, so the cells decide only where labels are ``expected``.
    """
    if source.label_column or classes or _has_labels(table, source):
        return _named(table, source, classes)
    others = _other_columns(table, source, source.text_column)
    if len(others) < 2 or not can_read_again(source.nodes) or not expected():
        return None
    with warnings.catch_warnings(action="ignore"):  # The real read gives them.
        found = _scan(open_source(source), others)
    if len(found) < 2:
        return None
    _log.info("Each column of 0 and 1 is a class; --label-column A,B picks some, and with = none.")
    return IndicatorColumns(table, found)


def find_file_indicators(
    table: Table, source: Source, classes: Collection[str], text_columns: Iterable[str]
) -> IndicatorColumns | None:
    """The same for a file of labels. With no column of labels, all but its ids and texts count."""
    if (named := _named(table, source, classes)) or any(has_column(table, n) for n in LABEL.names):
        return named
    if source.label_column and has_column(table, source.label_column):
        return None
    others = _other_columns(table, source, [*text_columns, *TEXT.names])
    return IndicatorColumns(table, others) if 1 < len(others) < len(table.columns) else None


def _named(table: Table, source: Source, classes: Collection[str]) -> IndicatorColumns | None:
    if (option := source.label_column) and not has_column(table, option):
        classes = [name.strip() for name in option.split(",")]
    elif option or _has_labels(table, source):
        return None
    if len(classes) < 2 or not all(has_column(table, name) for name in classes):
        return None
    return IndicatorColumns(table, [named_column(table, n, "--label-column") for n in classes])


def _has_labels(table: Table, source: Source) -> bool:
    """Whether one column holds them, or the user has said that none does."""
    return source.label_column == NO_COLUMN or any(has_column(table, n) for n in LABEL.names)


def _other_columns(table: Table, source: Source, text_columns: Iterable[str]) -> list[int]:
    taken = [*ID.names, *text_columns, *source.link_by, source.id_column or ""]
    keys = set(map(name_key, taken))
    return [at for at, column in enumerate(table.columns) if name_key(column) not in keys]


def can_read_again(path: str) -> bool:
    """A pipe cannot be, but standard input is copied to a file."""
    return path == STANDARD_STREAM or os.path.isfile(path) or os.path.isdir(path)
