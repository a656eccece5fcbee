"""A Dask data frame as a corpus: its sample, and then a lazy frame of its results.

A first pass counts the rows. That says how low a key must be, so the second sends little more than
the sample. Neither draws a random number, so a task that runs again gives the same rows.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import Any, Self

import numpy as np

from ..classify.model import Model
from ..corpus import Scorer
from ..corpus.labelling import GivenLabels
from ..corpus.sampling import HIGHEST_KEY, Cutoff, Sample, gather, in_corpus, with_distinct_ids
from ..errors import InputError
from ..tables.documents import Documents, Label
from ..tables.ids import as_texts
from ..tables.predictions import Predictions
from ..tables.reader import DocumentReader
from ..tables.readers.base import Table
from ..tables.rows import ColumnChoice
from ..tables.source import Source
from ..validation.documents import as_list
from ..validation.extras import require
from ..validation.frames import Frame
from ..validation.label_sets import read_labels
from .graph import compute, shared, tasks_of
from .results import dask_frames, labelled_frame, no_rows, task_scorer

# The second pass fetches this many standard deviations more rows than the sample needs.
_MARGIN = 8
# Rows are predicted in batches, since each has a probability for every class.
SCORED_ROWS = 32_768
# The readers' advice names these arguments, and not the command's options.
_ARGUMENTS = {role: f"{role}_column" for role in ("id", "text", "label")} | {"keep": "keep_columns"}


@dataclass(frozen=True)
class Partitions:
    """Every pass over them reads them afresh, on the current Dask scheduler."""

    frame: Frame
    """The columns in use, named by position."""
    reader: "_PartitionReader"
    kept_at: dict[str, int]

    @classmethod
    def from_frame(cls, frame: Frame, source: Source, seed: int, unlabelled: Label | None) -> Self:
        """Values keep their types. A named index counts as a column."""
        index = [] if frame.index.name in (None, *frame.columns) else [frame.index.name]
        names = [*frame.columns, *index]
        header = Table(
            name="the data frame", columns=list(map(str, names)), read=lambda _: iter(())
        )
        header.names = _ARGUMENTS
        # The columns of a frame are never indicators, which the classes' names would pick.
        min_classes = 2 if source.classes is None else 0
        columns = DocumentReader(
            replace(source, classes=None), table=header, min_classes=min_classes
        ).columns
        label_at = columns.labels.label_at if columns.labels else []
        if len(label_at) > 1:
            raise InputError("in a data frame, label_column is one column; put lists in it")
        ids = [] if columns.id_at is None else [columns.id_at]
        used = {names[at]: at for at in (*ids, *columns.text_at, *label_at, *columns.kept_at)}
        if used.keys() & index:
            frame = frame.reset_index()
        # The optimiser may merge partitions, and every pass must see the same ones.
        frame = frame[list(used)].rename(columns=used).optimize()
        reader = _PartitionReader(columns, source.multi_label, unlabelled, f"{seed:016x}")
        return cls(frame, reader, {header.columns[at]: at for at in columns.kept_at})

    def sample(self, size: int, max_bytes: float) -> Sample:
        """The labelled rows, and a sample of the others as ``corpus.sampling`` bounds it."""
        counts = np.array(compute(self._map("count", _count)))
        lengths, (_, n_others, n_bytes) = counts[:, 0], counts.sum(axis=0).tolist()
        n_drawn = math.ceil(min(size, max_bytes * (n_others + 1) / (n_bytes + 1)))
        n_drawn += _MARGIN * (math.isqrt(n_drawn) + _MARGIN)
        highest = np.uint64(int(HIGHEST_KEY) * min(n_drawn, n_others) // max(n_others, 1))
        pieces = compute(self._map("draw", partial(_draw, highest), _ranges(lengths)))
        sample = gather(filter(len, pieces), Cutoff(size, max_bytes), "the data frame")
        # Unlike a file, a data frame may give its rows in another order on each pass.
        sample = in_corpus(sample.take(sample.keys.argsort(kind="stable")), lengths)
        return replace(sample, documents=with_distinct_ids(sample.documents))

    def label(self, model: Model, sample: Sample) -> Any:
        """``model`` has just been fitted on ``sample``."""
        scorer = task_scorer(model, as_fitted=True)
        table = partial(_table, self.reader.columns.id_at, self.kept_at)
        given = GivenLabels.by_shard(model, sample, sample.keys)
        tasks = self._map(
            "label", partial(_label, scorer, table), _ranges(sample.shard_rows), given
        )
        meta = table(no_rows(self.frame), range(0), [scorer(Documents(texts=[]))])
        return dask_frames().from_delayed(tasks, meta, self.frame.divisions)

    def _map(self, name: str, function: Callable[..., Any], *each: Sequence[Any]) -> list[Any]:
        """A task ``function(rows, frame, *items)`` for each partition and item of ``each``."""
        pieces = enumerate(zip(self.frame.to_delayed(optimize_graph=False), *each, strict=True))
        calls = ((number, piece, shared(items)) for number, (piece, *items) in pieces)
        return tasks_of(name, partial(_call, function, self.reader), calls)


@dataclass(frozen=True)
class _PartitionReader:
    columns: ColumnChoice
    multilabel: bool
    unlabelled: Label | None
    salt: str
    """The 16 characters that make the keys differ from seed to seed."""

    def __call__(self, number: int, frame: Frame) -> Sample:
        """Every row. Its key is a hash of its id, or else of what tells it from other rows."""
        columns, n_rows = self.columns, len(frame)
        if len(columns.text_at) == 1:
            texts = as_list(frame[columns.text_at[0]])
        else:
            parts = {at: frame[at].astype("string").fillna("").tolist() for at in columns.text_at}
            texts = columns.text.join(parts)
        cells = as_list(frame[columns.labels.label_at[0]]) if columns.labels else [None] * n_rows
        names = ids = None if columns.id_at is None else as_texts(as_list(frame[columns.id_at]))
        if names is None:
            # A shuffle leaves rows in any order, so a row is known by what it holds. Copies are
            # numbered, so that each is drawn by itself.
            copies: defaultdict[str, Iterator[int]] = defaultdict(count)
            contents = map("{}\n{}".format, cells, texts)
            names = [f"{number} {next(copies[one])} {one}" for one in contents]
        # Beside a gap, "None" and a row of zeros are labels, and another partition may have a gap.
        labels = read_labels(
            [*cells, None], multilabel=self.multilabel, unlabelled=self.unlabelled, min_classes=0
        )
        hash_array = require("pandas", extra="dask").util.hash_array
        return Sample(
            documents=Documents(texts=texts, ids=ids, origin=columns.origin),
            shards=np.full(n_rows, number),
            rows=np.arange(n_rows),
            keys=hash_array(np.array(names, object), hash_key=self.salt, categorize=False),
            sizes=np.array([len(text) if isinstance(text, str) else 0 for text in texts], np.int64),
            required=labels.codes[:-1] >= 0,
            label_cells=cells,
        )


def _call(
    function: Callable[..., Any],
    read: _PartitionReader,
    number: int,
    frame: Frame,
    items: Sequence[Any],
) -> Any:
    return function(read(number, frame), frame, *items)


def _ranges(lengths: np.ndarray) -> list[range]:
    """The rows of the whole frame that each partition holds."""
    return [range(end - n, end) for n, end in zip(lengths, lengths.cumsum(), strict=True)]


def _count(rows: Sample, _: Frame) -> tuple[int, int, int]:
    """All the rows, the unlabelled ones, and the size of their texts."""
    with_distinct_ids(rows.documents)
    return len(rows), int((~rows.required).sum()), int(rows.sizes[~rows.required].sum())


def _draw(highest: np.uint64, rows: Sample, _: Frame, numbers: range) -> Sample:
    _check_unchanged(len(rows) == len(numbers))
    if rows.documents.ids is None:
        rows = replace(rows, documents=replace(rows.documents, ids=list(map(str, numbers))))
    return rows.below(highest)


def _label(
    scorer: Scorer,
    table: Callable[[Frame, range, Iterator[Predictions]], Frame],
    rows: Sample,
    frame: Frame,
    numbers: range,
    given: GivenLabels,
) -> Frame:
    has_labels = bool(np.isin(given.places, rows.keys).all())
    _check_unchanged(len(rows) == len(numbers) and has_labels)
    texts = rows.documents.texts or []

    def batches() -> Iterator[Predictions]:
        for start in range(0, max(len(texts), 1), SCORED_ROWS):
            some = slice(start, start + SCORED_ROWS)
            yield given.put_in(scorer(Documents(texts=texts[some])), rows.keys[some])

    return table(frame, numbers, batches())


def _table(
    id_at: int | None, kept_at: dict[str, int], frame: Frame, numbers: range, batches: Any
) -> Frame:
    ids = np.array(numbers, np.int64) if id_at is None else frame[id_at].array
    kept = {name: frame[at].array for name, at in kept_at.items()}
    return labelled_frame(batches, ids, kept, frame.index)


def _check_unchanged(is_same: bool) -> None:
    if not is_same:
        raise InputError(
            "a partition holds other rows than when it was first read; leave its files alone "
            "during the run, and persist a data frame that is random"
        )
