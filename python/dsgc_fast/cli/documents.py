"""From a command's files to what an estimator takes. Importing this loads SciPy."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from ..errors import InputError
from ..tables.classes import ClassFile, read_class_file
from ..tables.columns import LABEL, TEXT, find_column, has_column, listing, named_column
from ..tables.ids import RowOf
from ..tables.label_files import open_labels
from ..tables.matrices import is_matrix_file, read_matrix
from ..tables.nodes import Keeper, Nodes, find_texts, open_nodes, read_nodes
from ..tables.readers.base import ReadOptions, Table
from ..tables.review_columns import LabelColumn, is_earlier_output
from ..tables.texts import other_texts
from ..validation.classes import plain_name
from ..validation.documents import WithVectors
from .indicators import find_indicators
from .labels import (
    add_labels,
    check_labels,
    class_sizes,
    refuse_joined,
    spell_as_classes,
    split_labels,
)
from .links import read_links
from .messages import count, note, progress, warn
from .source import ALL_COLUMNS, NO_COLUMN, Source

# How many columns of unread text a warning names.
_N_NAMED = 5


@dataclass(frozen=True)
class Documents:
    nodes: Nodes
    X: Any
    """The texts, a matrix, or both."""
    adjacency: sparse.csr_array | None
    classes: dict[str, list[str]] | None = None
    multi_label: bool = False

    @property
    def has_texts(self) -> bool:
        return isinstance(self.X, Sequence | WithVectors)

    @property
    def y(self) -> np.ndarray:
        """Labels or JSON lists of them, or ``None``. Estimators need ``unlabelled=None`` too."""
        return np.array(self.nodes.labels, dtype=object)


def read_documents(
    source: Source,
    *,
    paper: bool = False,
    labels: bool = False,
    min_classes: int = 0,
    keeper: Keeper | None = None,
    table: Table | None = None,
    class_file: ClassFile | None = None,
) -> Documents:
    """Read every input, and say what was found. ``min_classes=0`` makes labels optional.

    ``table`` and ``class_file`` are NODES and ``--classes``, if they have been opened already.
    """
    if paper and source.features:  # The paper's method has one source.
        source = replace(source, text_column=())
    classes, heading = class_file or (read_classes(source) if labels else ClassFile({}))
    nodes, X = read_rows(
        source,
        labels=labels,
        need_labels=min_classes > 0 and not classes,
        table=table,
        classes=classes,
        keeper=keeper,
    )
    if heading and plain_name(heading) in map(plain_name, class_sizes(nodes.labels)):
        classes = {heading: []} | classes
    elif heading:
        note(
            f"Skipped the heading {heading!r:.80} of {source.classes}; "
            "if it is a class, add a line 'Classes' above it."
        )
    if labels:
        refuse_joined(nodes, source, classes)
    if classes:
        if not isinstance(X, Sequence | WithVectors):
            raise InputError("--classes needs texts, since names say nothing of a matrix's rows")
        spell_as_classes(nodes, classes)
    if labels:
        check_labels(nodes, 0 if classes else min_classes)
    return Documents(nodes, X, read_links(source, nodes), classes or None, source.multi_label)


def read_classes(source: Source) -> ClassFile:
    """Those of ``--classes``, or none."""
    if not source.classes:
        return ClassFile({})
    return read_class_file(source.classes, source.labels_encoding)


def open_label_files(source: Source) -> list[Table]:
    """The tables of ``--labels``."""
    named = [name for name in (source.id_column, source.label_column) if name]
    options = ReadOptions(encoding=source.labels_encoding)
    return [open_labels(path, options, named) for path in source.labels]


def read_rows(
    source: Source,
    *,
    labels: bool = False,
    need_labels: bool = False,
    table: Table | None = None,
    classes: Collection[str] = (),
    keeper: Keeper | None = None,
) -> tuple[Nodes, Any]:
    """The table of documents, and its texts or its matrix."""
    files = open_label_files(source)
    if is_matrix_file(source.nodes):
        if source.link_by or source.keep_columns or source.features or source.text_column:
            raise InputError(
                f"{source.nodes} is a matrix, which has no named columns; "
                f"give a table as NODES, and the matrix as --features"
            )
        X: Any = read_matrix(source.nodes)
        row_of = RowOf(map(str, range(X.shape[0])))
        nodes = Nodes(name=source.nodes, row_of=row_of, labels=[None] * len(row_of))
    else:
        table = table or open_source(source)
        has_texts = bool(source.text_column) or not source.features
        keyed = [file for file in files if len(file.columns) > 1]
        # A file of labels that has more than ids may have texts, to compare with the table's.
        needs_texts = source.features or any(len(file.columns) > 2 for file in files)
        text_at = find_texts(table, source.text_column) if has_texts else []
        nodes = read_nodes(
            table,
            text_at=text_at,
            id_column=source.id_column,
            referenced=bool(source.edges) or not all(map(is_earlier_output, keyed)),
            labels=label_column(table, source, files, need_labels, classes) if labels else None,
            link_by=_columns_to_link_by(table, source),
            keep=_columns_to_keep(table, source, text_at),
            keeper=None if needs_texts else keeper,
            progress=progress(),
        )
        if has_texts and not source.text_column:
            _name_other_texts(table, nodes)
        nodes.labels[:] = map(split_labels(nodes.labels, table, source, classes).get, nodes.labels)
        X = read_matrix(source.features) if source.features else nodes.texts
        if source.features and X.shape[0] != len(nodes):
            raise InputError(
                f"{source.features} has {count(X.shape[0], 'row')}, but {nodes.name} has "
                f"{len(nodes):,}; it needs a row for each document, in the same order"
            )
        if source.features and has_texts:
            X = WithVectors(nodes.texts, X)
    note(_describe(nodes, X))
    for file in files:
        add_labels(nodes, file, source, classes)
    return nodes, X


def open_source(source: Source, expected: Iterable[str] = ()) -> Table:
    """Open NODES, and read its header, which may hold the names in ``expected``."""
    named = [source.id_column, source.label_column, *source.text_column, *source.link_by, *expected]
    return open_nodes(source.nodes, source.node_options, [name for name in named if name])


def _name_other_texts(table: Table, nodes: Nodes) -> None:
    (text,) = nodes.text_columns
    used = {text, nodes.id_column or "", nodes.label_column or "", *nodes.groups}
    if others := other_texts(table, text, used)[:_N_NAMED]:
        options = " ".join(f'--text-column "{name}"' for name in (text, *others))
        warn(
            f"{table.name}: the text is read from {text!r} alone, though there is more in "
            f"{' and '.join(map(repr, others))}; to join them, pass {options}"
        )


def _columns_to_link_by(table: Table, source: Source) -> list[str]:
    if table.link_by and not source.link_by:
        note("Linking each mail to those of its thread; --link-by= turns that off.")
    return [name for name in source.link_by or table.link_by if name != NO_COLUMN]


def _columns_to_keep(table: Table, source: Source, text_at: Sequence[int]) -> list[str] | None:
    if source.keep_text:  # Beside a matrix, a reviewer still needs a text, if there is one.
        read = [table.columns[at] for at in text_at]
        return read or [name for name in TEXT.names if has_column(table, name)]
    if ALL_COLUMNS in (lists := source.keep_columns):
        return None
    names = [[text] if has_column(table, text) else text.split(",") for text in lists]
    return [name.strip() for some in names for name in some if name.strip()]


def label_column(
    table: Table, source: Source, files: list[Table], needed: bool, classes: Collection[str]
) -> LabelColumn | None:
    name = source.label_column
    if name == NO_COLUMN:
        return None
    if indicators := find_indicators(table, source, classes, needed=needed):
        return indicators
    if name and not has_column(table, name) and any(has_column(file, name) for file in files):
        # The name is a label file's, so the table's own labels count only under the plain one.
        if not has_column(table, LABEL.name):
            return None
        name = None
    position = find_column(table, LABEL, name)
    if position is None:
        if needed and not files:
            raise InputError(
                f"{table.name} has no column with a usual name for the label; {listing(table)}. "
                "Name one with --label-column, give a file with --labels, or give the classes' "
                "names with --classes"
            )
        return None
    column = table.columns[position]
    # An earlier output came from this table and its labels. Beside any other file of labels, a
    # column such as "category" may mean something else.
    if not (name or has_column(table, LABEL.name) or all(map(is_earlier_output, files))):
        raise InputError(
            f"{table.name}: {column!r} may hold labels too; pass --label-column {column!r} to "
            "add them to those of --labels, or --label-column= to leave them out"
        )
    for option, names in ("--link-by", source.link_by), ("--text-column", source.text_column):
        if any(named_column(table, other, option) == position for other in names if other):
            raise InputError(
                f"{column!r} holds the labels, so as {option} it would give them away and make "
                "the estimate of accuracy false; name another column, or another --label-column"
            )
    return LabelColumn(table, position, source.unlabelled)


def _describe(nodes: Nodes, X: Any) -> str:
    if isinstance(X, Sequence | WithVectors):
        parts = [f"text from {' and '.join(map(repr, nodes.text_columns))}"]
    else:
        parts = [f"a matrix of {count(X.shape[1], 'column')}"]
    parts.append(
        f"ids from {nodes.id_column!r}" if nodes.id_column else "row numbers from 0 as ids"
    )
    if nodes.label_column:
        parts.append(f"labels from {nodes.label_column!r}")
    return f"Read {count(len(nodes), 'document')} from {nodes.name}: {', '.join(parts)}."
