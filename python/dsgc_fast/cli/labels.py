"""The labels of a command's files, as the estimators take them.

Until then a cell is text. A plain label stays so, and anything else is spelt as a JSON list.
"""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Mapping

import numpy as np

from ..io.columns import LABEL, has_column, require_column
from ..io.readers.base import Table
from ..validation.cells import SEPARATORS, find_separator, joined_labels, listed, split_cells
from ..validation.classes import place_labels
from .files.labels import read_labels, warn_of_slips
from .files.nodes import Nodes
from .files.review import LabelColumn, is_earlier_output
from .messages import count, note, warn
from .source import Source


def split_labels(
    cells: Iterable[str | None], table: Table, source: Source, classes: Collection[str]
) -> dict[str | None, str | None]:
    """Each distinct cell of a column of labels as one label, a JSON list of them, or ``None``.

    A cell that is one of ``classes`` is never split.
    """
    distinct, named = [cell for cell in dict.fromkeys(cells) if cell], source.label_separator
    separators: list[str] | None = []
    if source.multi_label and named is None:
        plain = (cell for cell in distinct if listed(cell) is None and cell not in classes)
        if found := find_separator(plain):
            note(f"In {table.name}, {found!r} separates labels.")
        separators = None
    elif source.multi_label and named:
        # An earlier output has a separator of its own.
        separators = [named, ";"] if is_earlier_output(table) else [named]
    elif named == "" and not source.multi_label:
        classes = {cell for cell in distinct if len(listed(cell) or ()) > 1}
    spelled: dict[str | None, str | None] = {}
    for cell, labels in split_cells(distinct, separators, classes).items():
        labels = [label for label in labels if label not in source.unlabelled]
        if len(labels) > 1 and not source.multi_label:
            raise ValueError(
                f"{table.name}: the cell {cell!r:.80} holds several labels; "
                "add --multi-label, or --label-separator= if it is a class of its own"
            )
        spelled[cell] = _spell(labels)
    return spelled


def labels_by_row(
    nodes: Nodes, table: Table, source: Source, classes: Collection[str], *, blanks: bool = False
) -> dict[int, str]:
    """The labels of a second file; with ``blanks``, an empty one for each of its other rows."""
    name = source.label_column
    position = require_column(table, LABEL, name if name and has_column(table, name) else None)
    column = LabelColumn(table, position, source.unlabelled)
    cells = read_labels(
        table,
        column,
        nodes.row_of,
        id_column=nodes.id_column,
        text_columns=nodes.text_columns,
        texts=nodes.texts,
        blanks=blanks,
    )
    nodes.n_predicted += column.n_predicted
    spelled = split_labels(cells.values(), table, source, classes)
    return {
        row: label or "" for row, cell in cells.items() if (label := spelled.get(cell)) or blanks
    }


def add_labels(nodes: Nodes, table: Table, source: Source, classes: Collection[str]) -> None:
    found = labels_by_row(nodes, table, source, {*classes, *class_sizes(nodes.labels)})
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


def spell_as_classes(nodes: Nodes, classes: Iterable[str]) -> None:
    names, found = (
        np.array(list(some), object) for some in (classes, sorted(class_sizes(nodes.labels)))
    )
    try:
        spelling = dict(zip(found, names[place_labels(found, names)], strict=True))
    except ValueError as error:
        if nodes.label_column is None:
            raise
        raise ValueError(
            f"{error}. If the column {nodes.label_column!r} holds no labels, pass --label-column="
        ) from error
    nodes.labels[:] = respell(nodes.labels, spelling)


def refuse_joined(nodes: Nodes, source: Source, classes: Iterable[str]) -> None:
    """Refuse a label such as ``billing;login``, unless it is said to be one class."""
    if source.multi_label or source.label_separator == "":
        return
    if source.label_separator:
        raise ValueError("--label-separator applies to several labels a cell; add --multi-label")
    named = set(classes)
    if joined := joined_labels({*class_sizes(nodes.labels), *named}).keys() - named:
        raise ValueError(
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
        raise ValueError(
            f"{found}; label a few documents of each of two or more classes "
            "(`dsgc-fast suggest` picks good ones), name the column with --label-column, "
            "or give the classes' names with --classes"
        )
    warn_of_slips(sizes.elements())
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
