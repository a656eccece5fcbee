"""The labels of a command's files, as the estimators take them.

Until then a cell is text. A plain label stays so, and anything else is spelt as a JSON list.
"""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from itertools import compress

import numpy as np

from ..errors import InputError
from ..tables.columns import LABEL, has_column, require_column
from ..tables.indicators import ZEROS
from ..tables.label_files import read_labels
from ..tables.labels import _warn_of_slips
from ..tables.nodes import Nodes
from ..tables.readers.base import Table
from ..tables.review_columns import LabelColumn, is_earlier_output
from ..validation.cells import SEPARATORS, find_separator, joined_labels, listed, split_cells
from ..validation.classes import place_labels
from ..validation.indicators import indicator_classes, read_indicators
from ..validation.labels import PRINTED_GAPS
from .indicators import find_file_indicators
from .messages import count, note, warn
from .source import Source

NO_CLASS = "(none)"
"""The class of a row whose indicators are all 0, in a table that leaves other rows empty."""


def split_labels(
    cells: Iterable[str | None],
    table: Table,
    source: Source,
    classes: Collection[str],
    others: Collection[str] = (),
) -> dict[str | None, str | None]:
    """Each distinct cell of a column of labels as one label, a JSON list of them, or ``None``.

    Indicators follow the order of ``classes``. Those, and ``others`` that are known, stay whole.
    """
    every, known = dict.fromkeys(cells), {*classes, *others}
    gaps = {None, "", *(PRINTED_GAPS - known)}
    distinct = [cell for cell in every if cell and cell not in gaps]
    lists = _read_indicators(distinct, table, source, classes, others)
    if lists is None:
        lists = _split([cell for cell in distinct if cell != ZEROS], table, source, known)
        lists |= {ZEROS: [ZEROS]} if ZEROS in every else {}
    has_gaps = len(distinct) < len(every) or not all(lists.values())
    if [ZEROS] in lists.values() and not (has_gaps or NO_CLASS in known):
        warn(
            f"in {table.name}, rows with no 1 are read as unlabelled. If they are known to have "
            "none of the classes, leave the unlabelled rows empty, or give them a class"
        )
        gaps.add(ZEROS)
    spelled: dict[str | None, str | None] = {}
    for cell, labels in lists.items():
        labels = [x if x in known else x.rstrip(",; ") or x for x in labels if x not in gaps]
        labels = [NO_CLASS if x == ZEROS else x for x in labels]
        labels = [label for label in labels if label not in source.unlabelled]
        if len(labels) > 1 and not source.multi_label:
            raise InputError(
                f"{table.name}: the cell {cell!r:.80} holds several labels; "
                "add --multi-label, or --label-separator= if it is a class of its own"
            )
        spelled[cell] = _spell(labels)
    return spelled


def _split(
    cells: list[str], table: Table, source: Source, known: Collection[str]
) -> dict[str, list[str]]:
    named = source.label_separator
    separators: list[str] | None = []
    if source.multi_label and named is None:
        if found := find_separator((cell for cell in cells if listed(cell) is None), known):
            note(f"In {table.name}, {found!r} separates labels.")
        separators = None
    elif source.multi_label and named:
        # An earlier output has a separator of its own.
        separators = [named, ";"] if is_earlier_output(table) else [named]
    elif named == "" and not source.multi_label:
        known = {cell for cell in cells if len(listed(cell) or ()) > 1}
    return split_cells(cells, separators, known)


def _read_indicators(
    cells: list[str],
    table: Table,
    source: Source,
    classes: Collection[str],
    others: Collection[str],
) -> dict[str, list[str]] | None:
    """The labels of cells such as ``[0, 1, 0]``, or ``None`` if they are of another kind."""
    is_own_class = source.label_separator == "" and not source.multi_label
    names = [name for name in classes if name != NO_CLASS]
    if is_own_class or (flags := read_indicators(cells, [*classes, *others])) is None:
        return None
    width = max(len(some or ()) for some in flags.values())
    numbers = list(map(str, range(width)))
    if not names and not set(others) <= {*numbers, NO_CLASS}:
        raise InputError(
            f"{table.name} has indicators, a 0 or a 1 for each class, but the other labels are "
            "names; list the classes in the indicators' order with --classes"
        )
    if set(names) <= set(numbers):  # A model sorts these as text, with 10 before 2.
        names = numbers
    else:
        names = indicator_classes(width, list(classes) if len(classes) == width else names)
    order = ", ".join(map(repr, names[:5])) + ", ..." * (width > 5)
    note(f"The labels of {table.name} are indicators, a 0 or a 1 for each of the classes {order}.")
    return {
        cell: [] if some is None else list(compress(names, some)) or [ZEROS]
        for cell, some in flags.items()
    }


def file_label_column(
    table: Table, source: Source, classes: Collection[str], text_columns: Iterable[str]
) -> LabelColumn:
    """The labels of a second file, in one column or in one for each class."""
    if indicators := find_file_indicators(table, source, classes, text_columns):
        return indicators
    name = source.label_column
    position = require_column(table, LABEL, name if name and has_column(table, name) else None)
    return LabelColumn(table, position, source.unlabelled)


def labels_by_row(
    nodes: Nodes, table: Table, source: Source, classes: Collection[str], *, blanks: bool = False
) -> dict[int, str]:
    """The labels of a second file; with ``blanks``, an empty one for each of its other rows."""
    column = file_label_column(table, source, classes, nodes.text_columns)
    cells = read_labels(
        table,
        column,
        nodes.row_of,
        id_column=nodes.id_column,
        text_columns=nodes.text_columns,
        texts=nodes.texts,
        checks=nodes.checks,
        blanks=blanks,
    )
    nodes.n_predicted += column.n_predicted
    gaps = [None] * (len(cells) < len(nodes))
    own = class_sizes(nodes.labels)
    spelled = split_labels([*cells.values(), *gaps], table, source, classes, own)
    return {
        row: label or "" for row, cell in cells.items() if (label := spelled.get(cell)) or blanks
    }


def add_labels(nodes: Nodes, table: Table, source: Source, classes: Collection[str]) -> None:
    found = labels_by_row(nodes, table, source, classes)
    n_changed = sum(nodes.labels[row] not in (None, label) for row, label in found.items())
    for row, label in found.items():
        nodes.labels[row] = label
    changed = f", of which {n_changed:,} replaced another" if n_changed else ""
    note(f"Read {count(len(found), 'label')} from {table.name}{changed}.")


def class_sizes(cells: Iterable[str | None]) -> Counter[str]:
    """How many of ``cells`` have each class."""
    sizes: Counter[str] = Counter()
    for cell, size in Counter(filter(None, cells)).items():
        sizes.update(dict.fromkeys(listed(cell) or [cell], size))
    return sizes


def respell(cells: Iterable[str | None], spelling: Mapping[str, str]) -> list[str | None]:
    cells = list(cells)
    new = {c: _spell([spelling.get(x, x) for x in listed(c) or [c]]) for c in set(cells) if c}
    return [cell and new[cell] for cell in cells]


def spell_as_classes(nodes: Nodes, classes: dict[str, list[str]]) -> None:
    """Respell the labels as ``classes``, which gain ``NO_CLASS`` if indicators need it."""
    if NO_CLASS in class_sizes(nodes.labels):
        classes.setdefault(NO_CLASS, [])
    names, found = (
        np.array(list(some), object) for some in (classes, sorted(class_sizes(nodes.labels)))
    )
    try:
        spelling = dict(zip(found, names[place_labels(found, names)], strict=True))
    except ValueError as error:
        if nodes.label_column is None:
            raise
        raise InputError(
            f"{error}. If the column {nodes.label_column!r} holds no labels, pass --label-column="
        ) from error
    nodes.labels[:] = respell(nodes.labels, spelling)


def refuse_joined(nodes: Nodes, source: Source, classes: Iterable[str]) -> None:
    """Refuse a label such as ``billing;login``, unless it is said to be one class."""
    if source.multi_label or source.label_separator == "":
        return
    if source.label_separator:
        raise InputError("--label-separator applies to several labels a cell; add --multi-label")
    named = set(classes)
    if joined := joined_labels({*class_sizes(nodes.labels), *named}).keys() - named:
        raise InputError(
            f"the label {min(joined)!r:.80} is several of the others; add --multi-label, or "
            "--label-separator= if it is a class of its own"
        )


def check_labels(nodes: Nodes, min_classes: int) -> None:
    sizes = class_sizes(nodes.labels)
    if nodes.n_predicted:
        skipped = f"predictions are not taken as labels: {count(nodes.n_predicted, 'row')}"
        if sizes:
            note(f"Earlier {skipped}.")
        else:
            warn(f"earlier {skipped}. To confirm one, change its source from predicted to given")
    if len(sizes) < min_classes:
        found = f"every label is {next(iter(sizes))!r}" if sizes else "no document has a label"
        raise InputError(
            f"{found}; label a few documents of each of two or more classes "
            "(`dsgc-fast suggest` picks good ones), name the column with --label-column, "
            "or give the classes' names with --classes"
        )
    _warn_of_slips(sizes)
    if sizes:
        least, most = min(sizes.values()), max(sizes.values())
        spread = f"{least:,} each" if least == most else f"{least:,} to {most:,}"
        classes = count(len(sizes), "class", "classes")
        note(f"Labels: {sizes.total():,}, in {classes} of {spread}.")


def _spell(labels: list[str]) -> str | None:
    labels = sorted(set(labels))
    if len(labels) == 1 and not set(labels[0]) & {*SEPARATORS, "[", "(", "{"}:
        return labels[0]
    return json.dumps(labels, ensure_ascii=False) if labels else None
