"""``Documents``: what every model is fitted on and applied to, parsed and checked once."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ..errors import InputError, InputTypeError
from ..validation.documents import (
    WithVectors,
    check_same_order,
    edges_of,
    is_data,
    labels_of,
    split_texts,
)
from ..validation.frames import Index, read_index
from ..validation.label_sets import Labelling, read_labels
from ..validation.labels import check_label_count, class_texts, markers_of
from ..validation.options import check_flag
from .fields import take
from .graph import by_rows, node_graph
from .groups import HashedColumn
from .ids import Id, Ids
from .readers.base import is_arrow, join_typed
from .texts import text_checks

Label: TypeAlias = str | int | float
Labels: TypeAlias = Iterable[Label | Iterable[Label] | None] | ArrayLike
Classes: TypeAlias = Iterable[Label] | Mapping[Label, str | Iterable[str] | None] | None
Graph: TypeAlias = Iterable[object] | ArrayLike | sparse.sparray | sparse.spmatrix | None
"""A sparse matrix, an ``edge_index`` with or without weights, a NetworkX graph or a frame."""
Groups: TypeAlias = Mapping[str, Sequence[str] | HashedColumn]
Selection: TypeAlias = slice | Sequence[int] | np.ndarray
"""A slice, row numbers, or a boolean for each row."""


@dataclass(frozen=True, kw_only=True)
class Origin:
    """The table that documents came from. A model keeps it, to read new tables in the same way."""

    name: str = "X"
    paths: tuple[str, ...] = field(default=(), repr=False)
    """The local files, folders and globs that were read, which no output may replace."""
    id_column: str | None = None
    """``None`` if a table's ids are its row numbers."""
    text_columns: tuple[str, ...] = ()
    label_column: str | None = None
    groups: Groups = field(default_factory=dict, repr=False)
    """The columns whose shared values link rows. A saved model has only hashes of the values."""
    link_separator: str | None = None
    """What splits a cell of ``groups``: ``None`` to find it, and ``""`` to keep cells whole."""
    hidden: frozenset[str] = frozenset()
    """The columns that a workbook hides."""
    index: Index = field(default=(), repr=False)
    """That of a pandas series or frame."""

    @property
    def group_separator(self) -> str | None:
        """``link_separator``, as ``link_by`` takes it."""
        return "auto" if self.link_separator is None else self.link_separator or None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Documents:
    """Texts or rows of a matrix, with their ids, labels, links and other columns.

    :func:`dsgc_fast.read_documents` makes them, and every estimator takes them as ``X``.
    """

    texts: Sequence[Any] | None = None
    """Strings, lists of tokens or paths. Those of a large table are not in memory."""
    matrix: Any = None
    """A row for each document: in place of texts, or their vectors."""
    ids: Sequence[Id] | None = None
    labels: Labelling | None = None
    classes: dict[Any, list[str]] | None = None
    """The names of the classes, each with any descriptions."""
    adjacency: sparse.csr_array | None = None
    """The undirected links among the documents."""
    links: sparse.csr_array | None = None
    """The links from each to the documents of the fitted model that they were read for."""
    columns: Mapping[str, Any] = field(default_factory=dict)
    """Other columns, as lists or Arrow arrays. From JSON and Parquet, values keep their types."""
    cells: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The same columns, as a CSV file would hold them."""
    text_checks: Sequence[int] = ()
    """The texts' checksums, where the ids are row numbers."""
    origin: Origin = field(default_factory=Origin)
    n_left_out: int = 0
    """For a sample of a collection, the number of unlabelled documents that it leaves out."""

    def __post_init__(self) -> None:
        if not isinstance(self.labels, Labelling | None):
            raise InputTypeError("read_documents makes Documents; pass labels in memory to fit")

    def __len__(self) -> int:
        if self.texts is not None:
            return len(self.texts)
        if self.matrix is None:
            return len(self.ids or ())
        return int(self.matrix.shape[0]) if hasattr(self.matrix, "shape") else len(self.matrix)

    def __repr__(self) -> str:
        return f"<{len(self):,} documents of {self.origin.name}, {self.labelled.sum():,} labelled>"

    @property
    def labelled(self) -> np.ndarray:
        """Whether each document has a label."""
        return np.zeros(len(self), bool) if self.labels is None else self.labels.codes >= 0

    @property
    def multilabel(self) -> bool:
        """Whether a document may have several labels."""
        return self.labels is not None and self.labels.sets is not None

    @property
    def graph(self) -> sparse.csr_array:
        """``adjacency``, or a matrix with no links."""
        return node_graph(self.adjacency, len(self))

    def select(self, names: Iterable[str]) -> Self:
        """With only these of ``columns``."""
        columns = {name: self.columns[name] for name in names}
        return replace(self, columns=columns, cells={name: self.cells[name] for name in columns})

    def label_column(self, *, multilabel: bool) -> list[Any] | None:
        """The labels as a ``y``. With ``multilabel``, cells that were read whole may be split."""
        if self.labels is None:
            return None
        sets = self.labels.to_list()
        return [one and min(one) for one in sets] if multilabel and not self.multilabel else sets

    def take(self, rows: Selection) -> Self:
        """Some of the documents, by a slice, row numbers or a mask, and the links among them."""
        at = row_numbers(rows, len(self))
        numbers, matrix, labels = at.tolist(), self.matrix, self.labels
        groups = {name: take(values, numbers) for name, values in self.origin.groups.items()}
        index = [(name, values[at]) for name, values in self.origin.index]
        return replace(
            self,
            texts=None if self.texts is None else take(self.texts, numbers),
            matrix=None if matrix is None else matrix[at],
            ids=None if self.ids is None else take(self.ids, numbers),
            labels=None if labels is None else labels.take(at),
            adjacency=None if self.adjacency is None else self.adjacency[at][:, at],
            links=None if self.links is None else self.links[at],
            columns={name: take(values, numbers) for name, values in self.columns.items()},
            cells={name: take(values, numbers) for name, values in self.cells.items()},
            text_checks=take(self.text_checks, numbers) if self.text_checks else (),
            origin=replace(self.origin, groups=groups, index=index),
        )


def row_numbers(rows: Selection, n_rows: int) -> np.ndarray:
    try:
        return np.arange(n_rows)[rows if isinstance(rows, slice) else np.ravel(rows).tolist()]
    except IndexError as error:
        raise InputError(f"rows must be a slice, row numbers or a mask ({error})") from error


def with_checks(documents: Documents) -> Documents:
    """With the texts' checksums, which a sheet holds if the ids are row numbers."""
    if documents.origin.id_column is not None or documents.texts is None:
        return documents
    return replace(documents, text_checks=text_checks(documents.texts))


def concatenate(parts: Sequence[Documents]) -> Documents:
    """Batches of one table's texts, which have no labels or links yet."""
    first = parts[0]

    def joined(columns: Iterable[Iterable[Any] | None]) -> list[Any]:
        return list(chain.from_iterable(() if column is None else column for column in columns))

    def typed(columns: Iterable[Any]) -> Any:
        return join_typed([column if is_arrow(column) else list(column) for column in columns])

    return replace(
        first,
        texts=joined(part.texts for part in parts),
        ids=None if first.ids is None else joined(part.ids for part in parts),
        columns={name: typed([part.columns[name] for part in parts]) for name in first.columns},
        cells={name: joined(part.cells[name] for part in parts) for name in first.cells},
        text_checks=joined(part.text_checks for part in parts),
    )


Data: TypeAlias = (
    Iterable[object] | ArrayLike | sparse.sparray | sparse.spmatrix | WithVectors | Documents
)
"""Texts, a matrix with a row for each document, or both."""


def as_documents(
    X: Data,
    adjacency: Graph = None,
    *,
    ids: Iterable[Id] | None = None,
    words: Container[str] = (),
    n_threads: int | None = None,
) -> Documents:
    """An estimator's arguments. If ``X`` is ``Documents``, the others replace what it carries.

    ``words`` is a fitted vocabulary, which tells a list of one token from a row of one text.
    """
    check_same_order(X, ids=ids)
    if isinstance(X, Documents):
        documents = X
    else:
        texts, matrix = split_texts(X, words)
        index = read_index(X.texts if isinstance(X, WithVectors) else X)
        matrix = matrix if texts is not None else _with_rows(matrix)
        documents = Documents(texts=texts, matrix=matrix, origin=Origin(index=index))
    if ids is not None:
        documents = replace(documents, ids=(ids := Ids.from_column(ids)))
        if len(ids) != len(documents):
            raise InputError(
                f"ids has {len(ids):,} values, but X has {len(documents):,} rows; give one for each"
            )
    if documents.ids is not None and adjacency is not None and not is_data(adjacency):
        adjacency = by_rows(adjacency, Ids.from_column(documents.ids))
    if (adjacency := edges_of(X, adjacency)) is None:
        return documents
    return replace(documents, adjacency=node_graph(adjacency, len(documents), n_threads))


def _with_rows(matrix: Any) -> Any:
    """``matrix``, in a form whose rows can be counted. Its values are checked as features."""
    if not (hasattr(matrix, "shape") or isinstance(matrix, list)):
        matrix = np.asarray(matrix)
    if not getattr(matrix, "shape", True):
        raise InputTypeError(f"X must be a sequence of texts or a matrix; got {matrix!s:.80}")
    return matrix


def labelled_documents(
    X: Data,
    y: Labels | None = None,
    adjacency: Graph = None,
    *,
    ids: Iterable[Id] | None = None,
    classes: Classes = None,
    multilabel: bool = False,
    unlabelled: Label | None = -1,
    min_classes: int = 2,
    n_threads: int | None = None,
) -> Documents:
    """As :func:`as_documents`, with a classifier's labels. The result always has ``labels``.

    ``y`` may be left out if there are ``classes``, if ``X`` has labels, or if ``min_classes=0``.
    """
    check_same_order(X, y=(y := labels_of(X, y)), ids=ids)
    documents = as_documents(X, adjacency, ids=ids, n_threads=n_threads)
    about = documents.classes if classes is None else class_texts(classes)
    multilabel = check_flag("multilabel", multilabel)
    before = None
    if y is None and isinstance(X, Documents):
        # In a table, -1 is a class unless its reader was told otherwise.
        unlabelled = None if unlabelled == -1 else unlabelled
        multilabel |= X.multilabel
        if X.labels is not None and (about, multilabel) == (X.classes, X.multilabel):
            used, n_classes = X.labels.sizes(), len(X.labels.classes)
            # After ``take``, a class may have no row. It stays only if it can do without labels.
            is_whole = about or len(used) == n_classes or (multilabel and X.labelled.any())
            if is_whole and n_classes >= min_classes and markers_of(unlabelled).isdisjoint(used):
                return documents
        y, before = X.label_column(multilabel=multilabel), X.labels
    if y is None and (about is not None or not min_classes):
        y = [None] * len(documents)
    elif about is not None and {unlabelled, str(unlabelled)} & set(about) - {"None"}:
        raise InputError(f"unlabelled={unlabelled!r} is one of the classes; set it to None")
    labels = read_labels(
        y, multilabel=multilabel, unlabelled=unlabelled, classes=about, min_classes=min_classes
    )
    check_label_count(labels.codes, len(documents))
    if before is not None:
        labels = labels._replace(picked=before.picked).with_taught(before.taught)
    return replace(documents, labels=labels, classes=about)
