"""Labels as a column for each class, which holds 0 or 1."""

import json
from collections.abc import Mapping, Sequence
from itertools import compress

from ..errors import InputError
from ..validation.indicators import is_flag, is_set
from .columns import listing
from .formats import read_batches
from .readers.base import Table
from .review_columns import LabelColumn

ZEROS = "\0"
"""Stands for a row whose indicators are all 0. What that means depends on the other rows."""
# What people type in a sheet, beside the flags of programs.
_TICKS = dict.fromkeys(["x", "✓", "✔", "yes", "y"], "1") | dict.fromkeys(["no", "n"], "0")


class IndicatorColumns(LabelColumn):
    """Reads the columns at ``positions`` as one, whose cells list the names of those with a 1."""

    def __init__(self, table: Table, positions: Sequence[int]) -> None:
        super().__init__(table, positions[0])
        # The table itself is not kept, since this object is sent to Dask's workers.
        self.positions, self._listing = list(positions), listing(table)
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


def scan_for_indicators(table: Table, positions: Sequence[int]) -> list[int]:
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
