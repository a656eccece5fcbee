"""A uniform sample of a corpus, in one pass and bounded memory.

Each row has a random key, which the seed, its shard's name and its number decide. The sample is
the rows with the lowest keys, as many as fit in a number of rows and of bytes. So it does not
depend on the order of the rows or on who reads which, and a row need not be parsed to be passed by.
"""

import hashlib
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, Self

import numpy as np

from ..errors import InputError
from ..tables.blocks import Block, RawBlock
from ..tables.documents import Documents, concatenate, with_checks
from ..tables.fields import take
from ..tables.ids import Ids, as_texts
from ..tables.labels import gap_cells
from ..tables.reader import DocumentReader
from ..tables.rows import Watch
from ..tables.shards import Shard
from ..tables.strings import Strings
from .runner import Runner
from .scanning import scan
from .source import Corpus

# The bases are fitted to half as many distinct documents at most, which leaves room for copies.
SAMPLE_SIZE = 100_000
# A fit on this much text takes about as much memory again as one on as many short texts.
SAMPLE_BYTES = 128_000_000
# However long its texts are, a sample has this many, so that one huge text cannot end it.
MIN_ROWS = 100
HIGHEST_KEY = np.uint64(2**64 - 1)
# Each piece of a sample takes a few kilobytes besides its rows.
_MAX_PIECES = 1_000


@dataclass(frozen=True, kw_only=True, eq=False)
class Sample:
    """Some rows of a corpus, in its order. Each array but ``shard_rows`` has an entry for each."""

    documents: Documents
    shards: np.ndarray
    """The place of the row's shard among the corpus's."""
    rows: np.ndarray
    """The row's number in its shard."""
    keys: np.ndarray
    """The rows with the lowest keys are a uniform sample too."""
    sizes: np.ndarray
    """The bytes of text."""
    required: np.ndarray
    """Whether the row is here for its label, whatever its key."""
    label_cells: Sequence[Any]
    """As the table has them, or ``None``."""
    fields: Mapping[str, Sequence[str]] = field(default_factory=dict)
    shard_rows: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    """How many rows each shard has, with any damaged ones."""

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def n_rows(self) -> int:
        """Of the whole corpus."""
        return int(self.shard_rows.sum())

    def take(self, rows: np.ndarray) -> Self:
        """The rows with these numbers."""
        numbers, documents = rows.tolist(), self.documents.take(rows)
        arrays = {name: getattr(self, name)[rows] for name in _ARRAYS}
        return replace(
            self,
            documents=replace(documents, n_left_out=max(self.n_rows - len(rows), 0)),
            label_cells=take(self.label_cells, numbers),
            fields={name: take(cells, numbers) for name, cells in self.fields.items()},
            **arrays,
        )

    def below(self, key: np.uint64) -> Self:
        """The required rows, and the others whose keys are lower than ``key``."""
        return self.take(np.flatnonzero(self.required | (self.keys < key)))

    def thinned(self, size: int) -> Self:
        """The required rows, and a uniform sample of ``size`` others."""
        keys = np.sort(self.keys[~self.required])
        return self if size >= len(keys) else self.below(keys[size])


_ARRAYS = "shards", "rows", "keys", "sizes", "required"


class Cutoff:
    """The lowest key that is not in the sample of the rows that it has been shown.

    It only falls, and is never below the key that all the rows give. So threads may share one
    with no lock, where a row that a race loses only leaves it higher.
    """

    def __init__(self, size: int, max_bytes: float = math.inf) -> None:
        self.size, self.max_bytes, self.key = size, max_bytes, HIGHEST_KEY
        self._seen = [(np.zeros(0, np.uint64), np.zeros(0))]
        self._added = 0.0

    def add(self, keys: np.ndarray, sizes: np.ndarray) -> bool:
        """Returns whether ``key`` was worked out again, as it is after a quarter of a sample."""
        self._seen.append((keys, np.minimum(sizes, self.max_bytes / MIN_ROWS)))
        self._added += len(keys) / self.size + sizes.sum() / self.max_bytes
        if is_due := self._added > 1 / 4 or len(self._seen) > _MAX_PIECES:
            self.settle()
        return bool(is_due)

    def settle(self) -> np.uint64:
        """Work ``key`` out from every row so far."""
        keys, sizes = map(np.concatenate, zip(*self._seen[:], strict=True))
        # A task that runs again shows its rows twice.
        keys, first = np.unique(keys, return_index=True)
        sizes = sizes[first]
        n_fitting = min(self.size, int(np.searchsorted(sizes.cumsum(), self.max_bytes, "right")))
        if n_fitting < len(keys):
            self.key = min(self.key, keys[n_fitting])
        self._seen, self._added = [(keys[:n_fitting], sizes[:n_fitting])], 0.0
        return self.key


@dataclass(frozen=True)
class RowKeys:
    """The random keys of a corpus's rows."""

    seed: str
    by_name: bool
    """A file by itself keeps its keys when it is renamed."""

    @classmethod
    def for_corpus(cls, corpus: Corpus, seed: int | str) -> Self:
        return cls(str(seed), len(corpus.shards) > 1)

    def __call__(self, shard: Shard, raw: RawBlock) -> np.ndarray:
        name = f"{self.seed}/{shard.name * self.by_name}".encode(errors="backslashreplace")
        stream = np.random.PCG64(int.from_bytes(hashlib.sha256(name).digest()))
        return stream.advance(int(raw.first_row)).random_raw(len(raw))


def draw_sample(
    corpus: Corpus,
    size: int,
    seed: int,
    runner: Runner,
    *,
    labels: DocumentReader | None = None,
    fields: Sequence[str] = (),
    columns: bool = False,
    max_bytes: float = SAMPLE_BYTES,
    watch: Watch = None,
) -> Sample:
    """A uniform sample of ``size`` rows, or of fewer if their texts would pass ``max_bytes``.

    With ``labels``, the corpus's reader, every labelled row is added, and the documents have their
    labels. ``watch`` hears how many such rows, and bytes of their text, there are so far.
    ``fields`` are the columns whose cells are wanted. With ``columns``, the documents have the
    kept ones.
    """
    keys = RowKeys.for_corpus(corpus, seed)
    labelled = None if labels is None else _LabelledRows(labels)
    wanted = (*fields, *(labelled.columns.values() if labelled else ()))
    corpus = corpus.selecting(kept=None if columns else (), fields=wanted)
    places = {shard.name: at for at, shard in enumerate(corpus.shards)}
    lengths = np.zeros(len(places), np.int64)

    def pieces() -> Iterator[Sample]:
        draw = _Draw(keys, Cutoff(size, max_bytes), labelled, fields, runner)
        with closing(scan(corpus, draw, runner, "Sampling")) as results:
            for name, n_rows, piece in results:
                lengths[places[name]] += n_rows
                if piece is not None:
                    yield replace(piece, shards=np.full(len(piece), places[name]))

    sample = gather(pieces(), Cutoff(size, max_bytes), corpus.name, watch)
    sample = in_corpus(sample, lengths)
    documents = sample.documents
    if columns or (labels and labels.source.labels):
        documents = with_checks(documents)
    if labels is not None:
        documents = labels.with_labels(with_distinct_ids(documents), sample.label_cells)
    return replace(sample, documents=documents)


def gather(pieces: Iterable[Sample], cutoff: Cutoff, name: str, watch: Watch = None) -> Sample:
    """One sample, from pieces of the corpus ``name`` that hold at least its rows."""
    held: list[Sample] = []
    n_required = n_bytes = 0
    for piece in pieces:
        held.append(piece)
        n_required += int(piece.required.sum())
        n_bytes += int(piece.sizes[piece.required].sum())
        if watch is not None:
            watch(n_required, n_bytes)
        if cutoff.add(piece.keys[~piece.required], piece.sizes[~piece.required]):
            held = [_join(held).below(cutoff.key)]
    if not held:
        raise InputError(f"{name} has no rows; it needs a row for each document")
    return _join(held).below(cutoff.settle())


def in_corpus(sample: Sample, shard_rows: np.ndarray) -> Sample:
    """``sample``, as a part of a corpus whose shards have so many rows."""
    origin, n_left_out = sample.documents.origin, int(shard_rows.sum()) - len(sample)
    origin = replace(origin, name=f"the sample of {origin.name}") if n_left_out else origin
    documents = replace(sample.documents, origin=origin, n_left_out=n_left_out)
    return replace(sample, documents=documents, shard_rows=shard_rows)


def with_distinct_ids(documents: Documents) -> Documents:
    """Refuse an id that two of these rows share.

    A corpus's results go by position, so its ids are compared only among the rows that are held.
    Those include every row with an id that a file of labels or of answers names.
    """
    texts = as_texts(documents.ids) or []
    if len(ids := Ids(texts)) < len(texts):
        key = texts[len(ids)]
        fault = f"the id {key!r} is on several rows" if key else "an id is empty"
        raise InputError(
            f"{documents.origin.name}: {fault}; give each row an id of its own, or set id_column "
            "to another column, or to an empty name for row numbers"
        )
    return replace(documents, ids=ids)


def _join(pieces: Sequence[Sample]) -> Sample:
    first = pieces[0]
    return replace(
        first,
        documents=concatenate([piece.documents for piece in pieces]),
        label_cells=list(chain.from_iterable(piece.label_cells for piece in pieces)),
        fields={x: list(chain.from_iterable(p.fields[x] for p in pieces)) for x in first.fields},
        **{name: np.concatenate([getattr(piece, name) for piece in pieces]) for name in _ARRAYS},
    )


class _LabelledRows:
    """Finds the rows that have a label, in their own cells or in a file of labels."""

    def __init__(self, reader: DocumentReader) -> None:
        self._column = column = reader.columns.labels
        self.columns = {at: reader.table.columns[at] for at in (column.positions if column else ())}
        self._gaps, self._ids = gap_cells(reader.classes), Strings.from_list(reader.labelled_ids())

    def __bool__(self) -> bool:
        """Whether any row can have one."""
        return bool(self.columns or self._ids)

    def __call__(self, block: Block) -> tuple[np.ndarray, dict[int, str | None]]:
        """A mask of them, and the cells of labels that are not empty."""
        found, cells = np.zeros(len(block), bool), {}
        if self._ids:
            found |= block.ids.isin(self._ids)
        if self._column is not None:
            columns = {at: block.cells(name) for at, name in self.columns.items()}
            rows = np.flatnonzero(sum(column.sizes for column in columns.values()))
            given = self._column.given({at: x.take(rows).to_list() for at, x in columns.items()})
            found[rows] |= np.array([cell not in self._gaps for cell in given], bool)
            cells = dict(zip(rows.tolist(), given, strict=True))
        return found, cells


@dataclass(frozen=True)
class _Draw:
    """Gives a block's shard, its number of rows, and those that may be in the sample.

    The row at the cutoff goes too, since it may be the one that ends the sample. On Dask, each
    worker has its own ``cutoff``.
    """

    keys: RowKeys
    cutoff: Cutoff
    labels: _LabelledRows | None
    fields: Sequence[str]
    runner: Runner

    def __call__(self, shard: Shard, raw: RawBlock) -> tuple[str, int, Sample | None]:
        keys, highest = self.keys(shard, raw), self.cutoff.key
        if self.labels:
            required, cells = self.labels(block := self.runner.parse(raw))
        elif (keys <= highest).any():
            block = self.runner.parse(raw, np.flatnonzero(keys <= highest))
            required, cells = np.zeros(len(block), bool), {}
        else:
            return shard.name, len(raw), None
        keys = keys[block.rows - raw.first_row]
        if not len(rows := np.flatnonzero(required | (keys <= highest))):
            return shard.name, len(raw), None
        piece = Sample(
            documents=block.documents.take(rows),
            shards=np.zeros(len(rows), np.int64),
            rows=block.rows[rows],
            keys=keys[rows],
            sizes=block.texts.sizes[rows],
            required=required[rows],
            label_cells=list(map(cells.get, rows.tolist())),
            fields={name: block.cells(name).take(rows).to_list() for name in self.fields},
        )
        self.cutoff.add(piece.keys[~piece.required], piece.sizes[~piece.required])
        return shard.name, len(raw), piece
