"""A Dask data frame, or a folder of Parquet files, and the columns that hold its documents."""

import os
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError, InputTypeError
from ..tables.columns import ID, LABEL, TEXT, find_column, named_column, require_column
from ..tables.readers.base import ReadOptions, Table, as_text
from ..validation.documents import as_list
from ..validation.extras import require
from ..validation.label_sets import read_labels
from .parquet import ParquetFolder
from .partitions import Partitions, Rows
from .sampling import salt_of

Names = str | Iterable[str]
_ARGUMENTS = {role.name: f"{role.name}_column" for role in (ID, TEXT, LABEL)}


class Wanted(NamedTuple):
    """The arguments that name columns."""

    text: Names | None
    label: str | None
    id: str | None
    kept: Names = ()


@dataclass(frozen=True)
class FrameColumns:
    id: Hashable | None
    text: tuple[Hashable, ...]
    label: Hashable | None
    kept: tuple[Hashable, ...]
    multilabel: bool
    unlabelled: object
    numbered: bool
    """Whether the index has the rows' numbers in the whole table."""

    @property
    def names(self) -> list[Hashable]:
        """Those that are read."""
        every = dict.fromkeys([self.id, *self.text, self.label, *self.kept])
        return [name for name in every if name is not None]

    @property
    def has_ids(self) -> bool:
        return self.id is not None

    def ids(self, rows: Rows) -> list[str]:
        return list(map(as_text, as_list(rows[self.id] if self.has_ids else rows.index)))

    def identities(self, rows: Rows, number: int) -> list[str]:
        """With no ids, a row is known by what it holds, since a shuffle leaves rows in any order.

        Copies are numbered, so that each is drawn by itself.
        """
        if self.has_ids or self.numbered:
            return self.ids(rows)
        labels = self.labels(rows) or [None] * len(rows)
        contents = map("{}\n{}".format, labels, self.texts(rows))
        copies: defaultdict[str, Iterator[int]] = defaultdict(count)
        return [f"{number} {next(copies[content])} {content}" for content in contents]

    def texts(self, rows: Rows) -> list[Any]:
        if len(self.text) == 1:
            return as_list(rows[self.text[0]])
        parts = (rows[name].astype("string").fillna("").tolist() for name in self.text)
        return list(map("\n".join, zip(*parts, strict=True)))

    def labels(self, rows: Rows) -> list[Any] | None:
        return None if self.label is None else as_list(rows[self.label])

    def labelled(self, rows: Rows) -> np.ndarray:
        if not (y := self.labels(rows)):
            return np.zeros(len(rows), bool)
        # Beside a gap, "None" and a row of zeros are labels, and another partition may have one.
        found = read_labels(
            [*y, None], multilabel=self.multilabel, unlabelled=self.unlabelled, min_classes=0
        )
        return found.codes[:-1] >= 0


class Opened(NamedTuple):
    partitions: Partitions
    columns: FrameColumns
    empty: Rows
    """A partition with no rows."""
    divisions: Sequence[Any] | None


def open_documents(documents: Any, wanted: Wanted, model: Any) -> Opened:
    """The partitions of ``documents``, with only the columns that are needed."""
    frames = require("dask.dataframe", extra="dask")
    if isinstance(documents, str | os.PathLike):
        return _open_folder(ParquetFolder(documents, ReadOptions()), wanted, model)
    if isinstance(documents, frames.Series):
        return _open_frame("the series", documents.to_frame(TEXT.name), wanted, model)
    if isinstance(documents, frames.DataFrame):
        return _open_frame("the data frame", documents, wanted, model)
    raise InputTypeError(
        "documents must be a Dask data frame or series, or the path of a folder of Parquet files; "
        f"got a {type(documents).__name__}. DSGCClassifier.fit takes texts that are in memory"
    )


def _open_folder(folder: ParquetFolder, wanted: Wanted, model: Any) -> Opened:
    name, names = folder.header.name, folder.header.columns
    columns = _choose(name, names, wanted, model, numbered=True)
    places = {each: names.index(str(each)) for each in columns.names}
    partitions = Partitions(name, folder.read(places), columns, salt_of(model.random_state), True)
    return Opened(partitions, columns, folder.empty(places), None)


def _open_frame(name: str, frame: Any, wanted: Wanted, model: Any) -> Opened:
    index = [] if frame.index.name in (None, *frame.columns) else [frame.index.name]
    columns = _choose(name, [*frame.columns, *index], wanted, model, numbered=False)
    if set(index) & set(columns.names):
        frame = frame.reset_index()
    # The optimiser may merge partitions, and every pass must see the same ones.
    frame = frame[columns.names].optimize()
    rows = frame.to_delayed(optimize_graph=False)
    partitions = Partitions(name, rows, columns, salt_of(model.random_state), False)
    return Opened(partitions, columns, frame._meta, frame.divisions)


def _choose(
    name: str, names: Sequence[Hashable], wanted: Wanted, model: Any, *, numbered: bool
) -> FrameColumns:
    table = Table(
        name=name, columns=list(map(str, names)), read=lambda _: iter(()), names=_ARGUMENTS
    )
    texts = _listed(wanted.text) or [None]
    text = tuple(names[require_column(table, TEXT, each)] for each in texts)
    find_label = require_column if model.classes is None else find_column
    label_at = None if wanted.label == "" else find_label(table, LABEL, wanted.label)
    id_at = None if wanted.id == "" else find_column(table, ID, wanted.id)
    label, key = (None if at is None else names[at] for at in (label_at, id_at))
    if label is None and model.classes is None:
        raise InputError("with no label_column, the model needs the names of its classes")
    if label in text:
        raise InputError(
            f"{label!r} holds the labels, so as text_column it would give them away and make the "
            "estimate of accuracy false; name another column"
        )
    kept = tuple(names[named_column(table, each, "keep_columns")] for each in _listed(wanted.kept))
    return FrameColumns(key, text, label, kept, model.multilabel, model.unlabelled, numbered)


def _listed(names: Names | None) -> list[Any]:
    return [] if names is None else [names] if isinstance(names, str) else list(map(str, names))
