"""``read_documents``: from a table, and files of labels, classes and links, to ``Documents``."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Protocol, runtime_checkable

from ..errors import InputError, InputTypeError
from ..io.streams import FilePath
from ..progress import count, warn
from ..validation.labels import class_texts
from .classes import ClassFile, read_class_file
from .columns import LABEL, TEXT, find_column, has_column, listing
from .documents import Documents, Origin
from .ids import Id, Ids
from .indicators import find_indicators
from .label_files import LabelFile, open_label_file, peek_at_labels
from .labels import LabelSet, check_labels, classes_in, number_labels, split_labels
from .links import link_documents, link_to_fitted
from .matrices import is_matrix_file, read_matrix
from .readers.base import Table, as_text
from .review_columns import LabelColumn, is_earlier_output
from .rows import ColumnChoice, Watch, find_texts, open_source
from .source import NO_COLUMN, Source
from .texts import other_texts

# How many columns of unread text a warning names.
_N_NAMED = 5

_log = logging.getLogger(__name__)


@runtime_checkable
class FittedModel(Protocol):
    """What the reader needs of a model, to read new documents as its fitted ones were read."""

    @property
    def ids(self) -> Sequence[Id] | None: ...
    @property
    def origin(self) -> Origin: ...
    @property
    def takes_texts(self) -> bool: ...
    @property
    def takes_matrix(self) -> bool: ...


def read_documents(
    source: FilePath | Source,
    *,
    fitted: object = None,
    min_classes: int = 0,
    progress: bool | None = None,
    watch: Watch = None,
    **options: Any,
) -> Documents:
    """Read a file or a folder as the command does, with its ids, labels, classes and links.

    What was found goes to the logger ``dsgc_fast`` at the level INFO.

    Parameters
    ----------
    source
        A table, a mailbox, a folder of documents or a matrix.
    fitted
        A fitted classifier or clustering. The columns then default to those that it was fitted on,
        the documents are linked to its documents, and labels are read only if an option asks.
    min_classes
        Refuse a table with labels of fewer classes, unless ``classes`` names them. From 1 up,
        columns of 0 and 1 are taken as the labels if no column has a usual name.
    watch
        Called after each batch with the numbers of rows and of characters of text so far. It may
        raise, to stop the reading.
    **options
        Those of ``dsgc-fast classify``, with ``_`` for ``-``: ``text_column``, ``id_column``,
        ``label_column``, ``labels``, ``classes``, ``multi_label``, ``edges``, ``link_by``,
        ``keep_columns`` and the rest. One that the command repeats takes a value or a list.
        ``classes`` may also be a list or a dict, and ``keep_columns=True`` keeps every column.
    """
    source = _as_source(source, options)
    return DocumentReader(source, fitted=fitted, min_classes=min_classes).read(progress, watch)


def iter_documents(
    source: FilePath | Source, *, fitted: object = None, **options: Any
) -> Iterator[Documents]:
    """Read a table in batches of a few thousand documents, in constant memory.

    The arguments are those of :func:`read_documents`. Labels and links need the whole table, so a
    batch has only texts, ids and kept columns, and only its own ids are checked for repeats.
    """
    source = _as_source(source, options)
    for name in "label_column", "labels", "classes", "edges", "link_by", "features":
        if getattr(source, name) not in (None, (), NO_COLUMN, (NO_COLUMN,)):
            raise InputError(f"{name} needs the whole table; drop it, or call read_documents")
    if is_matrix_file(source.nodes):
        raise InputError(f"{source.nodes} is a matrix, which is read whole; call read_documents")
    reader = DocumentReader(replace(source, label_column=NO_COLUMN), fitted=fitted)
    if reader.columns.group_at:
        raise InputError(
            f"{reader.table.columns[reader.columns.group_at[0]]!r} links these documents, which "
            "needs the whole table; call read_documents, or pass link_by='' to do without links"
        )
    return reader.columns.read_in_batches(reader.table)


class DocumentReader:
    """The steps of :func:`read_documents`, for a caller that reads the rows in its own way.

    It opens the files and chooses the ``columns``. ``table`` is NODES, if that is open already.
    """

    table: Table
    columns: ColumnChoice
    """Neither is set for a matrix."""

    def __init__(
        self,
        source: Source,
        *,
        table: Table | None = None,
        fitted: object = None,
        min_classes: int = 0,
    ) -> None:
        self._model = model = _as_model(fitted)
        self._class_file = _read_classes(source)
        self._min_classes = 0 if self._class_file.classes else min_classes
        self._label_tables = [open_label_file(path, source) for path in source.labels]
        self._is_matrix = table is None and is_matrix_file(source.nodes)
        if model is not None:
            _check_inputs(model, source, is_matrix=self._is_matrix)
        if self._is_matrix:
            if source.link_by or source.keep_columns or source.features or source.text_column:
                raise InputError(
                    f"{source.nodes} is a matrix, which has no named columns; "
                    f"give a table as NODES, and the matrix as --features"
                )
            self.source = source
            return
        self.table = table or open_source(
            source, () if model is None else model.origin.text_columns
        )
        self.source = source = source if model is None else _as_fitted(source, self.table, model)
        if self.table.link_by and not source.link_by:
            _log.info("Linking each mail to those of its thread; --link-by= turns that off.")
        keyed = [file for file in self._label_tables if len(file.columns) > 1]
        referenced = bool(source.edges) or not all(map(is_earlier_output, keyed))
        has_texts = source.text_column or not source.features
        text_at = find_texts(self.table, source.text_column) if has_texts else []
        self.columns = ColumnChoice.from_header(
            self.table, source, text_at, self._label_column(), referenced=referenced
        )

    def read(self, progress: bool | None = None, watch: Watch = None) -> Documents:
        return self.with_links(self.read_rows(progress, watch), progress)

    def read_rows(self, progress: bool | None = None, watch: Watch = None) -> Documents:
        """The documents with their labels, but without links."""
        documents, cells = (
            self._read_matrix() if self._is_matrix else self._read_table(progress, watch)
        )
        return self.with_labels(documents, cells)

    def with_links(self, documents: Documents, progress: bool | None = None) -> Documents:
        if (model := self._model) is None:
            return link_documents(documents, self.source, progress)
        return link_to_fitted(documents, self.source, model.ids, model.origin.groups, progress)

    def with_labels(self, documents: Documents, cells: Sequence[str | None]) -> Documents:
        """With the labels of each one's cell, and then those of the files of labels."""
        source, classes, origin = self.source, self._class_file.classes, documents.origin
        if classes and documents.texts is None:
            raise InputError("--classes needs texts, since names say nothing of a matrix's rows")
        if documents.texts is not None and not source.text_column:
            _warn_of_other_texts(self.table, origin)
        sets: list[LabelSet] = [()] * len(documents)
        columns = []
        if not self._is_matrix and self.columns.labels:
            sets = list(map(split_labels(cells, self.table, source, classes).__getitem__, cells))
            columns.append(self.columns.labels)
        _log.info(_describe(documents))
        for table in self._label_tables:
            file = LabelFile(table, source, classes, origin)
            found = file.read(documents, classes_in(sets))
            columns.append(file.column)
            n_changed = sum(sets[row] not in ((), labels) for row, labels in found.items())
            for row, labels in found.items():
                sets[row] = labels
            changed = f", of which {n_changed:,} replaced another" if n_changed else ""
            _log.info(f"Read {count(len(found), 'label')} from {table.name}{changed}.")
        labelling, classes = number_labels(sets, self._class_file, source, origin.label_column)
        n_predicted = sum(column.n_predicted for column in columns)
        check_labels(labelling.sizes(), n_predicted, self._min_classes)
        return replace(documents, labels=labelling, classes=classes or None)

    def labelled_ids(self) -> frozenset[str]:
        """The ids that the files of labels give a label, for drawing a sample that has them."""
        source, origin, ids = self.source, self.columns.origin, set[str]()
        for path in source.labels:
            file = LabelFile(
                open_label_file(path, source), source, self._class_file.classes, origin
            )
            if origin.id_column is None or file.id_at is None:
                raise InputError(
                    f"with --scheduler, --labels needs a column of ids in both {source.nodes} and "
                    f"{file.table.name}; add one, or name it with --id-column"
                )
            ids.update(key for _, key, label, _ in file.rows() if label)
        return frozenset(ids)

    def _read_matrix(self) -> tuple[Documents, list[str | None]]:
        matrix = read_matrix(self.source.nodes)
        ids = Ids(map(str, range(matrix.shape[0])))
        return Documents(matrix=matrix, ids=ids, origin=Origin(name=self.source.nodes)), []

    def _read_table(
        self, progress: bool | None, watch: Watch
    ) -> tuple[Documents, list[str | None]]:
        source, table = self.source, self.table
        documents, cells = self.columns.read(table, progress=progress, watch=watch)
        if not cells:
            raise InputError(
                f"{table.name} has a header but no rows; it needs a row for each document"
            )
        if not source.features:
            return documents, cells
        matrix = read_matrix(source.features)
        if matrix.shape[0] != len(cells):
            raise InputError(
                f"{source.features} has {count(matrix.shape[0], 'row')}, but {table.name} has "
                f"{len(cells):,}; it needs a row for each document, in the same order"
            )
        return replace(documents, matrix=matrix), cells

    def _label_column(self) -> LabelColumn | None:
        table, source, files = self.table, self.source, self._label_tables
        if (name := source.label_column) == NO_COLUMN:
            return None

        def expects_labels() -> bool:
            if source.labels:
                return any(has_column(table, label) for label in peek_at_labels(source))
            return self._min_classes > 0 or source.multi_label

        if indicators := find_indicators(table, source, self._class_file.classes, expects_labels):
            return indicators
        if name and not has_column(table, name) and any(has_column(file, name) for file in files):
            # The name is a label file's, so the table's labels count only under the plain name.
            if not has_column(table, LABEL.name):
                return None
            name = None
        if (position := find_column(table, LABEL, name)) is None:
            if self._min_classes and not files:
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


def _as_source(source: FilePath | Source, options: dict[str, Any]) -> Source:
    if isinstance(source, str | os.PathLike):
        source = Source(nodes=os.fsdecode(source))
    if not isinstance(source, Source):
        raise InputTypeError(
            f"source must be the path of a file or a folder; got a {type(source).__name__}. "
            "Data in memory goes to an estimator's fit"
        )
    return source.with_options(options)


def _as_model(fitted: object) -> FittedModel | None:
    if not isinstance(model := getattr(fitted, "model_", fitted), FittedModel | None):
        raise InputTypeError(
            f"fitted must be a classifier or a clustering that has been fitted; got {fitted!r:.80}"
        )
    return model


def _read_classes(source: Source) -> ClassFile:
    if isinstance(source.classes, str) and source.classes:
        return read_class_file(source.classes, source.labels_encoding)
    if source.classes is None or isinstance(source.classes, str):
        return ClassFile({})
    return ClassFile({as_text(name): texts for name, texts in class_texts(source.classes).items()})


def _check_inputs(model: FittedModel, source: Source, *, is_matrix: bool) -> None:
    """Refuse texts for a model of a matrix, and the reverse."""
    if model.takes_texts and model.takes_matrix:
        if is_matrix or not source.features:
            raise InputError(
                "the model was made from texts and a matrix; give a table and --features"
            )
    elif model.takes_matrix != bool(is_matrix or source.features):
        raise InputError(
            "the model was made from a matrix; give the new rows as NODES or as --features"
            if model.takes_matrix
            else "the model was made from texts, so it needs a table of texts, and no matrix"
        )


def _as_fitted(source: Source, table: Table, model: FittedModel) -> Source:
    """Where no option names the columns, use the model's. Other inputs would void its figures."""

    def require(names: Iterable[str], option: str, advice: str) -> tuple[str, ...]:
        # In an open-ended table a later row may have the column, so its reader has the last word.
        if lacking := [x for x in names if not (table.open_ended or has_column(table, x))]:
            raise InputError(
                f"the model was made with {option} {lacking[0]!r}, a column that {table.name} "
                f"lacks; {listing(table)}. {advice}"
            )
        return tuple(names)

    text, names = source.text_column, model.origin.text_columns
    if not model.takes_texts:
        text = ()
    elif text and len(text) < len(names):
        warn(
            f"the model was made from {len(names)} columns of text; its confidence and any audit's "
            "guarantee hold only if those that you named have all of that text"
        )
    elif not text:
        # Folders and other formats without a header have their whole text under this name.
        if len(names) == 1 and not has_column(table, names[0]) and TEXT.name in table.columns:
            names = (TEXT.name,)
        advice = "If it has another name, give every column of text with --text-column"
        text = require(names, "--text-column", advice)
        if source.features and not text:
            raise InputError(f"name the column of text in {table.name} with --text-column")
    advice = "If it has another name, rename it; to do without those links, pass --link-by="
    link_by = source.link_by or require(model.origin.groups, "--link-by", advice)
    if link_by and not source.link_by:
        _log.info(f"Linking by {' and '.join(map(repr, link_by))}, as the model did.")
    if source.link_separator is None:
        source = replace(source, link_separator=model.origin.link_separator)
    if source.label_column is None:
        source = replace(source, label_column=NO_COLUMN)
    return replace(source, text_column=text, link_by=link_by or (NO_COLUMN,))


def _warn_of_other_texts(table: Table, origin: Origin) -> None:
    (text,) = origin.text_columns
    used = {text, origin.id_column or "", origin.label_column or "", *origin.groups}
    if others := other_texts(table, text, used)[:_N_NAMED]:
        options = " ".join(f'--text-column "{name}"' for name in (text, *others))
        warn(
            f"{table.name}: the text is read from {text!r} alone, though there is more in "
            f"{' and '.join(map(repr, others))}; to join them, pass {options}"
        )


def _describe(documents: Documents) -> str:
    origin = documents.origin
    if documents.texts is None:
        parts = [f"a matrix of {count(documents.matrix.shape[1], 'column')}"]
    else:
        parts = [f"text from {' and '.join(map(repr, origin.text_columns))}"]
    parts.append(
        f"ids from {origin.id_column!r}" if origin.id_column else "row numbers from 0 as ids"
    )
    if origin.label_column:
        parts.append(f"labels from {origin.label_column!r}")
    return f"Read {count(len(documents), 'document')} from {origin.name}: {', '.join(parts)}."
