"""Finding a table's labels where they are a column of 0 and 1 for each class."""

import os
import warnings
from collections.abc import Collection, Iterable

from ..io.streams import STANDARD_STREAM
from ..tables.columns import ID, LABEL, TEXT, has_column, named_column
from ..tables.formats import read_batches
from ..tables.indicators import IndicatorColumns
from ..tables.indicators import _scan as scan_for_indicators
from ..tables.label_files import open_labels
from ..tables.nodes import open_nodes
from ..tables.readers.base import ReadOptions, Table, name_key
from ..validation.cells import split_cells
from .messages import note
from .source import NO_COLUMN, Source


def find_indicators(
    table: Table, source: Source, classes: Collection[str], *, needed: bool
) -> IndicatorColumns | None:
    """The columns of NODES that ``--label-column`` or ``classes`` name, or that look the part.

    Other facts are kept as 0 and 1 too, so the cells decide only where labels are expected.
    """
    if source.label_column or classes or _has_labels(table, source):
        return _named(table, source, classes)
    others = _other_columns(table, source, source.text_column)
    if len(others) < 2 or not _can_read_again(source.nodes):
        return None
    if source.labels:
        expected = any(has_column(table, label) for label in _labels_in_files(source))
    else:
        expected = needed or source.multi_label
    if not expected:
        return None
    with warnings.catch_warnings(action="ignore"):  # The real read gives them.
        named = [*source.text_column, *filter(None, [source.id_column])]
        found = scan_for_indicators(open_nodes(source.nodes, source.node_options, named), others)
    if len(found) < 2:
        return None
    note("Each column of 0 and 1 is a class; --label-column A,B picks some, and with = none.")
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


def _labels_in_files(source: Source) -> set[str]:
    cells: set[str] = set()
    for path in filter(_can_read_again, source.labels):
        with warnings.catch_warnings(action="ignore"):
            file = open_labels(path, ReadOptions(encoding=source.labels_encoding))
            found = [at for at, name in enumerate(file.columns) if name_key(name) in LABEL.names]
            for batch in read_batches(file, found[:1]) if found else ():
                cells.update(batch.columns[0])
    return {label for labels in split_cells(cells - {""}).values() for label in labels}


def _can_read_again(path: str) -> bool:
    """A pipe cannot be, but standard input is copied to a file."""
    return path == STANDARD_STREAM or os.path.isfile(path) or os.path.isdir(path)
