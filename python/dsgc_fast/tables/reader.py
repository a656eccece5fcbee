"""``read_documents``: from a table, and files of labels, classes and links, to ``Documents``."""

import logging
import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Protocol, TypeAlias, Unpack, runtime_checkable

import numpy as np

from ..errors import InputError, InputTypeError
from ..io.streams import FilePath, name_of
from ..progress import count, warn
from .answer_file import AnswerFile
from .classes import given_classes
from .columns import TEXT, has_column, listing
from .documents import Documents, Origin
from .ids import Id, Ids
from .label_columns import find_labels
from .label_files import LabelFile, labels_in_answers, open_labels
from .labels import LabelSet, check_labels, classes_in, number_labels, split_labels
from .layout import Layout, unique_names
from .links import link_documents, link_to_fitted
from .matrices import read_matrix
from .readers.base import Table
from .review_columns import TaughtCell, is_earlier_output
from .rows import ColumnChoice, Watch, find_texts, node_options, open_source
from .sharded import ShardedTable
from .shards import Shard, find_shards
from .source import NO_COLUMN, Source, SourceOptions
from .texts import other_texts

Paths: TypeAlias = FilePath | Sequence[FilePath]

_PATH = re.compile(r"^\S*[/\\*]|\.\w+$|^-$")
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
    source: Paths | Source,
    *,
    fitted: object = None,
    min_classes: int = 0,
    progress: bool | None = None,
    watch: Watch = None,
    **options: Unpack[SourceOptions],
) -> Documents:
    """Read a file or a folder as the command does, with its ids, labels, classes and links.

    The keywords from ``text_column`` on are the options of ``dsgc-fast classify``, and messages
    spell them as it does: ``--id-column`` is ``id_column``, ``--id-column=`` is ``id_column=""``,
    and NODES is ``source``. What was found goes to the logger ``dsgc_fast`` at the level INFO.

    Parameters
    ----------
    source
        A table, a mailbox, a folder of documents or a matrix; or shards of JSON Lines, Parquet or
        CSV, as a folder, a glob, a URL or a list of those.
    fitted
        A fitted classifier or clustering. The columns then default to those that it was fitted on,
        the documents are linked to its documents, and labels are read only if an option asks.
    min_classes
        Refuse a table with labels of fewer classes, unless ``classes`` names them. From 1 up,
        columns of 0 and 1 are taken as the labels if no column has a usual name.
    watch
        Called after each batch with the numbers of rows and of characters of text so far. It may
        raise, to stop the reading.
    text_column, id_column, label_column
        Found by their usual names if left out. Several columns of text are joined. An empty name
        gives row numbers as ids, or no labels. ``"A,B"`` names a column of 0 and 1 for each class.
    features
        A file with a matrix, in place of the texts, or beside those of ``text_column``.
    keep_columns
        The other columns to keep: a name, a list, or ``True`` for all.
    labels, classes, labels_encoding
        Files of ids and labels; a file, a list or a dict of the classes; and those files' encoding.
    multi_label, label_separator, unlabelled
        Whether a cell may hold several labels; what separates them; values that mean no label.
    edges, source_column, target_column, weight_column, drop_unknown_edges
        Files of linked ids or adjacency matrices; their columns; whether to skip unknown ids.
    link_by, link_separator
        Columns whose shared values link rows, and what separates several values in a cell.
    encoding, separator, no_quotes, sheet
        How to read ``source``. The encoding is also that of ``edges``.
    """
    source = as_source(source, options)
    return DocumentReader(source, fitted=fitted, min_classes=min_classes).read(progress, watch)


def iter_documents(
    source: Paths | Source, *, fitted: object = None, **options: Unpack[SourceOptions]
) -> Iterator[Documents]:
    """Read a table in batches of a few thousand documents, in constant memory.

    The arguments are those of :func:`read_documents`. Labels and links need the whole table, so a
    batch has only texts, ids and kept columns, and only its own ids are checked for repeats.
    """
    source = as_source(source, options)
    for name in "label_column", "labels", "classes", "edges", "link_by", "features":
        if getattr(source, name) not in (None, (), NO_COLUMN, (NO_COLUMN,)):
            raise InputError(f"{name} needs the whole table; drop it, or call read_documents")
    if source.is_matrix:
        raise InputError(f"{source.name} is a matrix, which is read whole; call read_documents")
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
        self._class_file = given_classes(source)
        self._min_classes = 0 if self._class_file.classes else min_classes
        self._label_files = files = [open_labels(path, source) for path in source.labels]
        tables = [file for file in files if isinstance(file, Table)]
        if listed := self._class_file.classes:
            for file in (file for file in files if isinstance(file, AnswerFile)):
                listed = listed | file.added_to(listed)
            self._class_file = self._class_file._replace(classes=listed)
        self._is_matrix = table is None and source.is_matrix
        if model is not None:
            _check_inputs(model, source, is_matrix=self._is_matrix)
        if self._is_matrix:
            if source.link_by or source.keep_columns or source.features or source.text_column:
                raise InputError(
                    f"{source.name} is a matrix, which has no named columns; "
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
        keyed = [file for file in tables if len(file.columns) > 1]
        referenced = bool(source.edges) or not all(map(is_earlier_output, keyed))
        has_texts = source.text_column or not source.features
        text_at = find_texts(self.table, source.text_column) if has_texts else []
        classes, required = self._class_file.classes, self._min_classes > 0 and not files
        labels = find_labels(self.table, source, classes, tables, required)
        self.columns = ColumnChoice.from_header(
            self.table, source, text_at, labels, referenced=referenced
        )

    @cached_property
    def shards(self) -> list[Shard] | None:
        """The files of NODES, or ``None`` if it is no file of records, and must be read whole."""
        if self._is_matrix:
            return None
        if isinstance(self.table, ShardedTable):
            return self.table.shards
        nodes = self.source.nodes
        return find_shards(nodes) if nodes and not os.path.isdir(nodes[0]) else None

    @property
    def layout(self) -> Layout:
        """What to read from each of the ``shards``."""
        table, origin = self.table, self.columns.origin
        names = unique_names(table.columns)
        joined = {at for repeats, _ in table.joins.values() for at in repeats[1:]}
        return Layout(
            text_columns=origin.text_columns,
            id_column=origin.id_column,
            kept_columns=tuple(names[at] for at in self.columns.kept_at if at not in joined),
            keeps_all=table.keeps_all,
            columns=tuple(names),
            nested=tuple(name for name in origin.text_columns if name in table.on_request),
            options=node_options(self.source, origin.text_columns),
            origin=replace(origin, paths=()),
        )

    def read(self, progress: bool | None = None, watch: Watch = None) -> Documents:
        return self.with_links(self.read_rows(progress, watch), progress)

    def read_rows(self, progress: bool | None = None, watch: Watch = None) -> Documents:
        """The documents with their labels, but without links."""
        source = self.source
        if self._is_matrix:
            matrix = read_matrix(source.nodes[0])
            ids = Ids(map(str, range(matrix.shape[0])))
            origin = Origin(name=source.name, paths=source.local_nodes)
            return self.with_labels(Documents(matrix=matrix, ids=ids, origin=origin), [])
        name = self.table.name
        documents, cells = self.columns.read(self.table, progress=progress, watch=watch)
        if not cells:
            raise InputError(f"{name} has a header but no rows; it needs a row for each document")
        if source.features:
            documents = replace(documents, matrix=read_matrix(source.features))
            if (n_rows := documents.matrix.shape[0]) != len(cells):
                raise InputError(
                    f"{name_of(source.features)} has {count(n_rows, 'row')}, but {name} has "
                    f"{len(cells):,}; it needs a row for each document, in the same order"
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
        columns, taught, picked = [], np.zeros(len(documents), bool), set[int]()
        if not self._is_matrix and self.columns.labels:
            taught[:] = [isinstance(cell, TaughtCell) for cell in cells]
            sets = list(map(split_labels(cells, self.table, source, classes).__getitem__, cells))
            columns.append(self.columns.labels)
        _log.info(_describe(documents))
        for table in self._label_files:
            if isinstance(table, AnswerFile):
                found, of_teacher, doubtful = labels_in_answers(table, documents, source)
            else:
                file = LabelFile(table, source, classes, origin)
                found, of_teacher, doubtful = file.read(documents, classes_in(sets))
                columns.append(file.column)
            picked.update(doubtful)
            for row in of_teacher:
                if sets[row] and not taught[row]:  # A person's label wins, in any order of files.
                    del found[row]
            n_changed = sum(sets[row] not in ((), labels) for row, labels in found.items())
            for row, labels in found.items():
                sets[row], taught[row] = labels, row in of_teacher
            changed = f", of which {n_changed:,} replaced another" if n_changed else ""
            _log.info(f"Read {count(len(found), 'label')} from {table.name}{changed}.")
        labelling, classes = number_labels(sets, self._class_file, source, origin.label_column)
        n_predicted = sum(column.n_predicted for column in columns)
        check_labels(labelling.sizes(), n_predicted, self._min_classes)
        labelling = labelling.with_taught(taught).with_picked(len(picked))
        return replace(documents, labels=labelling, classes=classes or None)

    @property
    def classes(self) -> Collection[str]:
        """The names that ``source.classes`` gives."""
        return self._class_file.classes

    def labelled_ids(self) -> frozenset[str]:
        """The ids that the files of labels give a label, for drawing a sample that has them."""
        source, origin, ids = self.source, self.columns.origin, set[str]()
        for path in source.labels:
            if isinstance(table := open_labels(path, source), AnswerFile):
                ids.update(table.ids)
                continue
            file = LabelFile(table, source, self._class_file.classes, origin)
            if file.id_at is None:
                raise InputError(
                    f"{table.name} has no ids, so it labels every row in order, which a sample "
                    "cannot follow; add a column of ids"
                )
            ids.update(key for _, key, label, _ in file.rows() if label)
        return frozenset(ids)


def as_source(source: Paths | Source, options: SourceOptions) -> Source:
    paths: Sequence[Any] = source if isinstance(source, list | tuple) else [source]
    if paths and all(isinstance(path, os.PathLike) or _is_path(path) for path in paths):
        source = Source(nodes=tuple(map(os.fsdecode, paths)))
    elif isinstance(source, str):
        source = Source(nodes=(source,))
    if not isinstance(source, Source):
        raise InputTypeError(
            "source must be the path of a file or a folder, or a list of them; got a "
            f"{type(source).__name__}. Data in memory goes to an estimator's fit"
        )
    return source.with_options(options)


def _is_path(item: object) -> bool:
    """For a string in a list, which is more often a text that belongs in ``fit``."""
    return isinstance(item, str) and (os.path.lexists(item) or _PATH.search(item) is not None)


def _as_model(fitted: object) -> FittedModel | None:
    if not isinstance(model := getattr(fitted, "model_", fitted), FittedModel | None):
        raise InputTypeError(
            f"fitted must be a classifier or a clustering that has been fitted; got {fitted!r:.80}"
        )
    return model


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
    if others := other_texts(table, text, used)[:5]:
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
    if origin.id_column:
        parts.append(f"ids from {origin.id_column!r}")
    elif documents.ids and documents.ids[0] != "0":
        parts.append(f"each row's file and number as its id, such as {documents.ids[0]!r}")
    else:
        parts.append("row numbers from 0 as ids")
    if origin.label_column:
        parts.append(f"labels from {origin.label_column!r}")
    return f"Read {count(len(documents), 'document')} from {origin.name}: {', '.join(parts)}."
