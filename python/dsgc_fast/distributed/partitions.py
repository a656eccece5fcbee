"""``Partitions``: a folder of Parquet files or a Dask data frame, as ``Documents`` on workers."""

import operator
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, compress, count
from typing import Any, Self
from uuid import uuid4

import numpy as np

from ..errors import InputError
from ..features.options import RandomState, generator
from ..io.streams import STANDARD_STREAM, format_suffix
from ..tables.documents import Documents, Label
from ..tables.ids import as_texts
from ..tables.labels import gap_cells
from ..tables.reader import DocumentReader
from ..tables.readers.base import PARQUET_SUFFIXES, ReadOptions, Table
from ..tables.rows import ColumnChoice
from ..tables.source import Source
from ..validation.documents import as_list
from ..validation.extras import require
from ..validation.frames import Frame
from ..validation.label_sets import read_labels

# A file is cut between row groups into partitions of about this size, uncompressed.
PARTITION_BYTES = 64_000_000
# To find repeated ids, the keys of this many partitions are sorted together, and cut into ranges.
FAN_IN, MAX_RANGES = 32, 64
# How many repeated keys are looked into. Among a billion rows, about one pair of ids shares a key.
MAX_REPEATS = 8

_ADVICE = "give each row an id of its own, or name another column of ids, or an empty name for none"


@dataclass(frozen=True)
class Partition:
    """What a worker has read. It stays there."""

    number: int
    documents: Documents
    label_cells: Sequence[Any]
    """Each row's label as the table has it, or ``None``."""
    labelled: np.ndarray
    keys: np.ndarray
    """A uniform 64-bit hash for each row: of its id, or else of what tells it from other rows."""
    frame: Frame | None = None
    """The rows as they came, if from a data frame."""
    row_range: range = range(0)
    """Its rows in the whole collection, once those have been counted."""


@dataclass(frozen=True)
class Partitions:
    """Every pass over them reads them afresh, on the current Dask scheduler."""

    name: str
    reader: DocumentReader
    """It has chosen the columns."""
    pieces: Sequence[Any]
    """For each partition, a task that gives what ``read`` takes."""
    read: Callable[[int, Any], Partition]
    frame: Frame | None = None
    """The Dask data frame, if they are of one, with the columns in use named by position."""

    @classmethod
    def from_folder(cls, source: Source, options: ReadOptions, seed: RandomState) -> Self:
        """Reads only the files' footers. A single file is a folder too."""
        from ..tables.readers.parquet import split_parquet

        if (path := source.nodes[0]) == STANDARD_STREAM:
            raise InputError(
                "workers cannot read standard input; give them a folder of .parquet files"
            )
        if os.path.isfile(path) and format_suffix(path) not in PARQUET_SUFFIXES:
            raise InputError(f"{path} is not Parquet; give a cluster a folder of .parquet files")
        # The path is absolute since a worker has a working directory of its own.
        found = split_parquet(os.path.abspath(path), options, PARTITION_BYTES)
        if not (found := [(table, n_rows) for table, n_rows in found if n_rows]):
            raise InputError(f"{path} has no rows; it needs a row for each document")
        tables, lengths = zip(*found, strict=True)
        reader = DocumentReader(source, table=replace(tables[0], name=path), min_classes=2)
        pieces = list(map(shared, zip(tables, accumulate(lengths, initial=0), strict=False)))
        gaps = gap_cells(reader.classes)
        read = partial(_read_piece, reader.columns, gaps, reader.labelled_ids(), _salt(seed))
        return cls(path, reader, pieces, read)

    @classmethod
    def from_frame(
        cls,
        frame: Frame,
        source: Source,
        options: ReadOptions,
        seed: RandomState,
        unlabelled: Label | None,
    ) -> Self:
        """Values keep their types. A named index counts as a column."""
        index = [] if frame.index.name in (None, *frame.columns) else [frame.index.name]
        names = [*frame.columns, *index]
        header = Table(
            name="the data frame", columns=list(map(str, names)), read=lambda _: iter(())
        )
        header.names = options.names
        # The columns of a frame are never indicators, which the classes' names would pick.
        min_classes = 2 if source.classes is None else 0
        reader = DocumentReader(
            replace(source, classes=None), table=header, min_classes=min_classes
        )
        columns = reader.columns
        label_at = columns.labels.label_at if columns.labels else []
        if len(label_at) > 1:
            raise InputError("in a data frame, label_column is one column; put lists in it")
        ids = [] if columns.id_at is None else [columns.id_at]
        used = {names[at]: at for at in (*ids, *columns.text_at, *label_at, *columns.kept_at)}
        if used.keys() & index:
            frame = frame.reset_index()
        # The optimiser may merge partitions, and every pass must see the same ones.
        frame = frame[list(used)].rename(columns=used).optimize()
        is_labelled = partial(_is_labelled, multilabel=source.multi_label, unlabelled=unlabelled)
        read = partial(_read_frame, columns, is_labelled, _salt(seed))
        pieces = frame.to_delayed(optimize_graph=False)
        return cls(header.name, reader, pieces, read, frame)

    def map(
        self, function: Callable[..., Any], *each: Sequence[Any], outputs: int | None = None
    ) -> list[Any]:
        """A task ``function(partition, *items)`` for each partition, with its item of ``each``."""
        # As a task of its own, what all partitions need is sent to a worker once.
        common = shared(partial(_call, function, self.read))
        name = f"{getattr(function, 'func', function).__name__.strip('_')}-{uuid4().hex}"
        call = task(operator.call, outputs)
        return [
            call(common, number, piece, shared(items), dask_key_name=(name, number))
            for number, (piece, *items) in enumerate(zip(self.pieces, *each, strict=True))
        ]

    def run(self, function: Callable[..., Any], *each: Sequence[Any]) -> list[Any]:
        """The results of ``map``."""
        return compute(self.map(function, *each))

    def count_rows(self) -> tuple[np.ndarray, int]:
        """The length of each partition, and the number of labelled rows. Ids must be distinct."""
        tasks, id_keys = zip(*self.map(_count, outputs=2), strict=True)
        *sizes, repeated = compute([*tasks, _repeated_keys(id_keys)])
        if len(repeated):
            ids = sum(self.run(partial(_ids_with, repeated[:MAX_REPEATS])), Counter[object]())
            key, n_rows = ids.most_common(1)[0]
            if n_rows > 1:
                raise InputError(f"{self.name}: the id {key!r} is on several rows; {_ADVICE}")
        lengths, n_labelled = np.array(sizes).T
        return lengths, int(n_labelled.sum())


def task(function: Callable[..., Any], outputs: int | None = None) -> Any:
    """``function``, delayed."""
    return require("dask", extra="dask").delayed(function, pure=False, nout=outputs)


def shared(value: object) -> Any:
    """``value`` as a part of the graph. Unlike scattered data, it outlives its worker."""
    return require("dask", extra="dask").delayed(value, traverse=False)


def compute(tasks: Sequence[Any]) -> list[Any]:
    """The results of ``tasks``, from the current scheduler."""
    return list(require("dask", extra="dask").compute(*tasks))


def _call(
    function: Callable[..., Any],
    read: Callable[[int, Any], Partition],
    number: int,
    piece: Any,
    items: Sequence[Any],
) -> Any:
    return function(read(number, piece), *items)


def _read_piece(
    columns: ColumnChoice,
    gaps: set[str | None],
    labelled_ids: frozenset[str],
    salt: str,
    number: int,
    piece: tuple[Table, int],
) -> Partition:
    """``labelled_ids`` are those that files of labels name."""
    documents, cells = columns.read(*piece)
    ids = list(documents.ids or ())
    labelled = [c not in gaps or key in labelled_ids for c, key in zip(cells, ids, strict=True)]
    return Partition(number, documents, cells, np.array(labelled, bool), _hashes(ids, salt))


def _read_frame(
    columns: ColumnChoice,
    is_labelled: Callable[[list[Any]], np.ndarray],
    salt: str,
    number: int,
    frame: Frame,
) -> Partition:
    if len(columns.text_at) == 1:
        texts = as_list(frame[columns.text_at[0]])
    else:
        parts = {at: frame[at].astype("string").fillna("").tolist() for at in columns.text_at}
        texts = columns.text.join(parts)
    cells = as_list(frame[columns.labels.label_at[0]]) if columns.labels else [None] * len(frame)
    ids = None if columns.id_at is None else as_texts(as_list(frame[columns.id_at]))
    if ids is None:
        # A shuffle leaves rows in any order, so a row is known by what it holds. Copies are
        # numbered, so that each is drawn by itself.
        copies: defaultdict[str, Iterator[int]] = defaultdict(count)
        contents = map("{}\n{}".format, cells, texts)
        keys = _hashes([f"{number} {next(copies[one])} {one}" for one in contents], salt)
    elif "" in ids:
        raise InputError(f"{columns.origin.name}: an id is empty; {_ADVICE}")
    else:
        keys = _hashes(ids, salt)
    documents = Documents(texts=texts, ids=ids, origin=columns.origin)
    return Partition(number, documents, cells, is_labelled(cells), keys, frame)


def _is_labelled(cells: list[Any], multilabel: bool, unlabelled: Label | None) -> np.ndarray:
    # Beside a gap, "None" and a row of zeros are labels, and another partition may have a gap.
    labels = read_labels(
        [*cells, None], multilabel=multilabel, unlabelled=unlabelled, min_classes=0
    )
    return labels.codes[:-1] >= 0


def _salt(seed: RandomState) -> str:
    """The 16 characters that make the keys differ from seed to seed."""
    return generator(seed).bytes(8).hex()


def _hashes(values: Sequence[object], salt: str) -> np.ndarray:
    hash_array = require("pandas", extra="dask").util.hash_array
    return hash_array(np.array(values, object), hash_key=salt, categorize=False)


def _count(partition: Partition) -> tuple[tuple[int, int], np.ndarray]:
    has_ids = partition.documents.origin.id_column is not None
    sizes = len(partition.documents), int(partition.labelled.sum())
    return sizes, partition.keys if has_ids else partition.keys[:0]


def _repeated_keys(keys: Sequence[Any]) -> Any:
    """A task that gives some of the keys that occur twice. No worker holds all of them."""
    groups = [list(keys[start : start + FAN_IN]) for start in range(0, len(keys), FAN_IN)]
    n_ranges = min(len(groups), MAX_RANGES)
    ranges = zip(*(task(_ranges, n_ranges)(group, n_ranges) for group in groups), strict=True)
    return task(np.concatenate)([task(_repeated)(list(pieces)) for pieces in ranges])


def _ranges(pieces: list[np.ndarray], n_ranges: int) -> list[np.ndarray]:
    keys = np.sort(np.concatenate(pieces))
    bounds = np.arange(1, n_ranges, dtype=np.uint64) * np.uint64((2**64 - 1) // n_ranges)
    return np.split(keys, np.searchsorted(keys, bounds))


def _repeated(pieces: list[np.ndarray]) -> np.ndarray:
    keys, counts = np.unique(np.concatenate(pieces), return_counts=True)
    return keys[counts > 1][:MAX_REPEATS]


def _ids_with(keys: np.ndarray, partition: Partition) -> Counter[object]:
    """How often each id with one of ``keys`` occurs."""
    return Counter(compress(partition.documents.ids or (), np.isin(partition.keys, keys)))
