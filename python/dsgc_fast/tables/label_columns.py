"""Which columns hold a table's labels: one, or a column of 0 and 1 for each class."""

import json
import logging
import warnings
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import compress, filterfalse

from ..errors import InputError
from ..io.streams import is_pipe
from ..validation.cells import is_flag, is_set, split_cells
from .answer_file import open_answer_file
from .columns import ID, LABEL, TEXT, find_column, has_column, listing, named_column, require_column
from .formats import read_batches, require_header
from .readers.base import ReadOptions, Table, name_key
from .review_columns import LabelColumn, is_earlier_output
from .rows import open_source
from .sharded import open_input
from .source import LABEL_FLAGS, NO_COLUMN, Source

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


def _flag(cell: str) -> str:
    return _TICKS.get(cell.casefold(), cell)


def open_label_file(path: str, source: Source) -> Table:
    """Open a file of ids and labels."""
    expected = [*filter(None, [source.id_column, source.label_column]), *ID.names, *LABEL.names]
    options = ReadOptions(encoding=source.labels_encoding, expected=expected, names=LABEL_FLAGS)
    needed = [source.label_column] if source.label_column else LABEL.names
    return require_header(open_input([path], options, needed))


def find_labels(
    table: Table, source: Source, classes: Collection[str], files: Sequence[Table], required: bool
) -> LabelColumn | None:
    """The labels in the table of documents. ``files`` are those of ``source.labels``."""
    if (name := source.label_column) == NO_COLUMN:
        return None
    if name or classes or _has_usual_name(table):
        indicators = _named_indicators(table, source, classes)
    else:
        indicators = _guess_indicators(table, source, required)
    if indicators:
        return indicators
    if name and not has_column(table, name) and any(has_column(file, name) for file in files):
        # The name is a label file's, so the table's labels count only under the plain name.
        if not has_column(table, LABEL.name):
            return None
        name = None
    if (position := find_column(table, LABEL, name)) is None:
        if required:
            flags = table.names
            other_file = f" give a file with {flags['labels']}," if "labels" in flags else ""
            raise InputError(
                f"{table.name} has no column with a usual name for the label; "
                f"{listing(table)}. Name one with {flags['label']},{other_file} or give the "
                f"classes' names with {flags.get('classes', 'classes')}"
            )
        return None
    # An earlier output came from this table and its labels. Beside any other file of labels, a
    # column such as "category" may mean something else.
    if not (name or has_column(table, LABEL.name) or all(map(is_earlier_output, files))):
        column = table.columns[position]
        raise InputError(
            f"{table.name}: {column!r} may hold labels too; pass --label-column {column!r} to "
            "add them to those of --labels, or --label-column= to leave them out"
        )
    return LabelColumn(table, position, source.unlabelled)


def find_file_labels(
    table: Table, source: Source, classes: Collection[str], text_columns: Iterable[str]
) -> LabelColumn:
    """Those in a file of labels. With no column of labels, all but its ids and texts count."""
    if indicators := _named_indicators(table, source, classes):
        return indicators
    name = source.label_column
    if not (name and has_column(table, name)):
        name, others = None, _other_columns(table, source, [*text_columns, *TEXT.names])
        if not _has_usual_name(table) and 1 < len(others) < len(table.columns):
            return IndicatorColumns(table, others)
    return LabelColumn(table, require_column(table, LABEL, name), source.unlabelled)


def _named_indicators(
    table: Table, source: Source, classes: Collection[str]
) -> IndicatorColumns | None:
    """The columns that ``--label-column A,B`` or else ``classes`` name, if the table has all."""
    if (option := source.label_column) and not has_column(table, option):
        classes = [name.strip() for name in option.split(",")]
    elif option is not None or _has_usual_name(table):
        return None
    if len(classes) < 2 or not all(has_column(table, name) for name in classes):
        return None
    return IndicatorColumns(table, [named_column(table, n, "--label-column") for n in classes])


def _guess_indicators(table: Table, source: Source, required: bool) -> IndicatorColumns | None:
    """The columns that hold a 1, and else only 0 and gaps. This takes a pass over the table.

    Other facts are kept as 0 and 1 too, so the cells decide only where labels are expected.
    """
    positions = _other_columns(table, source, source.text_column)
    if len(positions) < 2 or not source.nodes or any(map(is_pipe, source.nodes)):
        return None
    seen: dict[int, set[str]] = {at: set() for at in positions}
    with warnings.catch_warnings(action="ignore"):  # The real read gives them.
        if source.labels:
            is_expected = any(has_column(table, label) for label in _labels_in_files(source))
        else:
            is_expected = required or source.multi_label
        if not is_expected:
            return None
        for batch in read_batches(open_source(source), positions):
            for at, cells in zip(positions, batch.columns, strict=True):
                if at in seen:
                    seen[at].update(map(_flag, set(cells)))
            seen = {at: flags for at, flags in seen.items() if all(map(is_flag, flags))}
            if len(seen) < 2:
                return None
    if len(found := [at for at, flags in seen.items() if any(map(is_set, flags))]) < 2:
        return None
    _log.info("Each column of 0 and 1 is a class; --label-column A,B picks some, and with = none.")
    return IndicatorColumns(table, found)


def _labels_in_files(source: Source) -> set[str]:
    """The labels in those files of ``source.labels`` that can be read twice."""
    cells: set[str] = set()
    for path in filterfalse(is_pipe, source.labels):
        if answers := open_answer_file(path):
            cells.update(answers.labels)
            continue
        file = open_label_file(path, source)
        found = [at for at, name in enumerate(file.columns) if name_key(name) in LABEL.names]
        for batch in read_batches(file, found[:1]) if found else ():
            cells.update(batch.columns[0])
    return {label for labels in split_cells(cells - {""}).values() for label in labels}


def _has_usual_name(table: Table) -> bool:
    return any(has_column(table, name) for name in LABEL.names)


def _other_columns(table: Table, source: Source, text_columns: Iterable[str]) -> list[int]:
    taken = [*ID.names, *text_columns, *source.link_by, source.id_column or ""]
    keys = set(map(name_key, taken))
    return [at for at, column in enumerate(table.columns) if name_key(column) not in keys]
