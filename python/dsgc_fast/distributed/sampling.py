"""A collection past memory: draw a sample to fit on, and then predict each partition.

The sample has every labelled row, and the unlabelled ones with the lowest keys. A first pass counts
the rows. That says how low a key must be, so the second sends little more than the sample. Neither
draws a random number, so a task that runs again gives the same rows.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .. import pipeline
from ..classify.model import Model
from ..encoders.cache import bypassed
from ..errors import InputError
from ..tables.documents import Documents, concatenate
from ..tables.predictions import Predictions
from .partitions import Partition, Partitions

# The bases are fitted to half as many distinct documents at most, which leaves room for copies.
SAMPLE_SIZE = 100_000
# The second pass fetches this many standard deviations more rows than the sample needs.
_MARGIN = 8
# Rows are predicted in batches, since each has a probability for every class.
BATCH_ROWS = 32_768

Finish = Callable[[Partition, Iterator[Predictions]], Any]
"""Makes a task's result from a partition and its predictions, which come in one batch or more."""


@dataclass(frozen=True)
class Sample:
    documents: Documents
    """They have no labels yet, since those are parsed together."""
    label_cells: list[Any]
    keys: np.ndarray
    partition_numbers: np.ndarray
    """The partition that each document came from."""
    row_ranges: list[range]
    """The rows of the whole collection that each partition holds."""


class _GivenLabels(NamedTuple):
    """The labelled rows of one partition."""

    keys: np.ndarray
    """In rising order."""
    indicators: sparse.csr_array


def draw_sample(partitions: Partitions, size: int) -> Sample:
    """The labelled rows and ``size`` others."""
    lengths, n_labelled = partitions.count_rows()
    if not (n_rows := int(lengths.sum())):
        raise InputError(f"{partitions.name} has no rows; it needs a row for each document")
    ranges = [range(end - n, end) for n, end in zip(lengths, lengths.cumsum(), strict=True)]
    n_unlabelled, wanted = n_rows - n_labelled, size + _MARGIN * (math.isqrt(size) + _MARGIN)
    highest = np.uint64((2**64 - 1) * min(wanted, n_unlabelled) // max(n_unlabelled, 1))
    drawn = partitions.run(partial(_draw, highest=highest), ranges)
    parts, cells, keys_by_part, labelled = zip(*drawn, strict=True)
    keys, cells = np.concatenate(keys_by_part), tuple(chain.from_iterable(cells))
    rows = np.lexsort((keys, ~np.concatenate(labelled)))[: n_labelled + size]
    # Unlike a file, a data frame may give its rows in another order on each pass.
    rows = np.sort(rows) if partitions.frame is None else rows[keys[rows].argsort(kind="stable")]
    documents = concatenate([part for part in parts if len(part)]).take(rows)
    origin = replace(documents.origin, name=f"the sample of {partitions.name}")
    return Sample(
        replace(documents, origin=origin, n_left_out=n_rows - len(rows)),
        [cells[row] for row in rows],
        keys[rows],
        np.repeat(np.arange(len(parts)), list(map(len, parts)))[rows],
        ranges,
    )


def label_partitions(
    model: Model, partitions: Partitions, sample: Sample, finish: Finish
) -> list[Any]:
    """A task for each partition. ``model`` has just been fitted on ``sample``."""
    fitted = pipeline.predict(model, novelty=False)
    rows = np.flatnonzero(fitted.given)
    rows = rows[np.lexsort((sample.keys[rows], sample.partition_numbers[rows]))]
    cuts = np.searchsorted(sample.partition_numbers[rows], range(1, len(sample.row_ranges)))
    given = [
        _GivenLabels(sample.keys[some], sparse.csr_array(fitted.take(some).indicators))
        for some in np.split(rows, cuts)
    ]
    label = partial(_label, model=pipeline.for_new_documents(model, as_fitted=True), finish=finish)
    return partitions.map(label, sample.row_ranges, given)


def predict_batch(model: Model, documents: Documents) -> Predictions:
    """The same predictions on any worker.

    An int8 encoder's vector depends a little on the other texts of its batch, and with the cache
    of vectors those would depend on what the worker had done before.
    """
    with bypassed():
        return pipeline.predict(model, documents)


def _draw(
    partition: Partition, row_range: range, highest: np.uint64
) -> tuple[Documents, list[Any], np.ndarray, np.ndarray]:
    partition = _placed(partition, row_range)
    rows = np.flatnonzero(partition.labelled | (partition.keys <= highest))
    cells = [partition.label_cells[row] for row in rows.tolist()]
    return partition.documents.take(rows), cells, partition.keys[rows], partition.labelled[rows]


def _label(
    partition: Partition, row_range: range, given: _GivenLabels, model: Model, finish: Finish
) -> Any:
    partition = _placed(partition, row_range)
    texts, is_given = partition.documents.texts or [], np.isin(partition.keys, given.keys)
    if is_given.sum() != len(given.keys):
        raise _changed(partition)

    def batches() -> Iterator[Predictions]:
        for start in range(0, max(len(texts), 1), BATCH_ROWS):
            rows = slice(start, start + BATCH_ROWS)
            predictions = predict_batch(model, Documents(texts=texts[rows]))
            places = np.searchsorted(given.keys, partition.keys[rows][is_given[rows]])
            predictions.set_given(is_given[rows], given.indicators[places].toarray())
            yield predictions

    return finish(partition, batches())


def _placed(partition: Partition, row_range: range) -> Partition:
    """With its rows' numbers in the whole collection, which are the ids if it has no others."""
    if len(documents := partition.documents) != len(row_range):
        raise _changed(partition)
    if documents.ids is None:
        documents = replace(documents, ids=list(map(str, row_range)))
    return replace(partition, documents=documents, row_range=row_range)


def _changed(partition: Partition) -> InputError:
    return InputError(
        f"partition {partition.number} holds other rows than when it was first read; leave the "
        "files alone during the run, and persist a data frame that is random"
    )
