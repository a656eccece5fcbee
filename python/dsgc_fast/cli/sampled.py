"""Reading a folder on a cluster: its sample goes through the reader of any other table."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..distributed.parquet import ParquetFolder, typed_values
from ..distributed.partitions import Partitions, Rows
from ..distributed.sampling import SAMPLE_SIZE, Sample, draw_sample, salt_of
from ..errors import InputError
from ..tables.columns import ID, find_column, named_column
from ..tables.fields import warn_of_text
from ..tables.formats import read_batches
from ..tables.ids import RowOf
from ..tables.label_files import find_label_ids
from ..tables.nodes import ROW_NUMBERS, TextColumns, find_texts
from ..tables.readers.base import Batch, Table
from ..tables.review_columns import LabelColumn
from .documents import Documents, label_column, open_label_files, read_classes, read_documents
from .labels import file_label_column
from .messages import note
from .settings import Settings
from .source import Source


@dataclass(frozen=True)
class TableColumns:
    """For partitions whose columns are named by their positions in the table."""

    id_at: int | None
    text: TextColumns
    labels: LabelColumn | None
    labelled_ids: frozenset[str]
    """Those that the files of ``--labels`` give a label."""

    @property
    def has_ids(self) -> bool:
        return self.id_at is not None

    def identities(self, rows: Rows, number: int = 0) -> list[str]:
        return rows[self.id_at].tolist() if self.has_ids else list(map(str, rows.index))

    def texts(self, rows: Rows) -> list[str]:
        return self.text.join({at: rows[at].tolist() for at in self.text.positions})

    def labelled(self, rows: Rows) -> np.ndarray:
        found = np.zeros(len(rows), bool)
        if self.labels is not None:
            given = self.labels.given({at: rows[at].tolist() for at in self.labels.positions})
            found |= np.fromiter((label is not None for label in given), bool)
        if self.labelled_ids:
            found |= np.fromiter(map(self.labelled_ids.__contains__, self.identities(rows)), bool)
        return found


@dataclass(frozen=True)
class Sampled:
    documents: Documents
    """Those of the sample."""
    sample: Sample
    partitions: Partitions
    kept: dict[str, int]
    """The position of each of the columns that are kept."""


def read_sampled(source: Source, settings: Settings, size: int | None, *, typed: bool) -> Sampled:
    """Draw the sample of NODES on the current scheduler, and read it with its labels.

    With ``typed``, the kept columns' own values are read too.
    """
    folder = ParquetFolder(source.nodes, source.node_options)
    header, drawn = folder.header, []
    class_file = read_classes(source)
    columns = _find_columns(header, source, class_file.classes)
    values: dict[int, list[Any]] = {}

    def read(positions: Sequence[int]) -> Iterator[Batch]:
        types = folder.types(values) if typed and values else {}
        for at in values.keys() - types.keys() if typed else ():
            warn_of_text(header.columns[at])
        rows = folder.read({at: at for at in positions}, types)
        partitions = Partitions(header.name, rows, columns, salt_of(settings.seed), in_order=True)
        sample = draw_sample(partitions, size or SAMPLE_SIZE)
        drawn.append((sample, partitions))
        note(f"Found {sample.starts[-1]:,} documents in {len(rows):,} partitions.")
        for at in types:
            values[at].append(typed_values(sample.rows, at))
        numbers = (sample.rows.index + 1).tolist()
        yield Batch(numbers, [sample.rows[at].tolist() for at in positions])

    table = replace(header, name=f"the sample of {header.name}", read=read, typed=values)
    documents = read_documents(
        source, paper=settings.paper, labels=True, min_classes=2, table=table, class_file=class_file
    )
    [(sample, partitions)], nodes = drawn, documents.nodes
    nodes.row_of = RowOf(columns.identities(sample.rows))
    kept = {name: named_column(header, name, "--keep-columns") for name in nodes.kept}
    return Sampled(documents, sample, partitions, kept)


def _find_columns(header: Table, source: Source, classes: Collection[str]) -> TableColumns:
    files = open_label_files(source)
    id_at = None if source.id_column == ROW_NUMBERS else find_column(header, ID, source.id_column)
    id_column = None if id_at is None else header.columns[id_at]
    text_at = find_texts(header, source.text_column)
    labels = label_column(header, source, files, not classes, classes)
    ids: set[str] = set()
    for file in files:
        column = file_label_column(file, source, classes, [header.columns[at] for at in text_at])
        ids.update(_labelled_ids(file, column, source, id_column))
    return TableColumns(id_at, TextColumns(header, text_at), labels, frozenset(ids))


def _labelled_ids(
    file: Table, labels: LabelColumn, source: Source, id_column: str | None
) -> Iterator[str]:
    if id_column is None or (id_at := find_label_ids(file, labels, id_column)) is None:
        raise InputError(
            f"with --scheduler, --labels needs a column of ids in both {source.nodes} and "
            f"{file.name}; add one, or name it with --id-column"
        )
    positions = sorted({id_at, *labels.positions})
    for batch in read_batches(file, positions):
        cells = dict(zip(positions, batch.columns, strict=True))
        pairs = zip(cells[id_at], labels.given(cells), strict=True)
        yield from (key for key, label in pairs if label is not None)
