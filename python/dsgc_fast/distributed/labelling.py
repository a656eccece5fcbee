"""Labelling every partition with the model of a sample, as if it had been fitted on them all."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import ndtr

from ..classify.model import Prediction
from ..encoders.cache import bypassed
from ..features.views import Views
from ..review.novelty import Novelty
from .partitions import Partition, Partitions, Rows, shared
from .sampling import Sample, check_unchanged

BATCH_ROWS = 32_768


class Labelled(NamedTuple):
    """Some rows of a partition, with what the model says of them."""

    rows: Rows
    start: int
    """The number of the first in the whole table."""
    prediction: Prediction
    given: np.ndarray


Finish = Callable[[int, Any, Iterator[Labelled]], Any]
"""Makes a task's result from a partition's number, the model, and one batch or more."""


@dataclass(frozen=True)
class _Expected:
    """What the sample's passes found in a partition."""

    start: int
    length: int
    keys: np.ndarray
    """Of the labelled rows, in rising order."""
    labels: sparse.csr_array
    """Those rows × the classes."""


class _FarFromLabels(Novelty):
    """Scores new documents as a fit scores its own. The sample stands for them, so one of a class
    that has no label is near the fitted documents, and only far from the labelled ones."""

    def of_new(self, views: Views, probabilities: np.ndarray) -> np.ndarray:
        assert self.centres is not None
        misfit = self.centres.misfit(views, np.arange(len(probabilities)))
        return ndtr(misfit, dtype=np.float64)


def label_partitions(
    model: Any, documents: Partitions, sample: Sample, finish: Finish
) -> list[Any]:
    """A task for each partition. ``model`` has just been fitted on ``sample``."""
    light = model._for_new_documents()
    light.progress = False
    if (novelty := light._model.novelty) is not None:
        novelty = _FarFromLabels(**vars(novelty) | {"centres": model._documents.centres})
        light._model = replace(light._model, novelty=novelty)
    label = partial(_label, model=light, finish=finish)
    return documents.map(label, [*map(shared, _by_partition(model, sample))])


def _by_partition(model: Any, sample: Sample) -> Iterator[_Expected]:
    given = np.flatnonzero(model.labelled_)
    homes = np.searchsorted(sample.starts, sample.rows.index[given], side="right") - 1
    order = np.lexsort((sample.keys[given], homes))
    keys, labels = sample.keys[given[order]], model.label_distributions_[given[order]] > 0
    bounds = np.searchsorted(homes[order], np.arange(len(sample.starts)))
    for (start, end), (low, high) in zip(pairwise(sample.starts), pairwise(bounds), strict=True):
        yield _Expected(start, end - start, keys[low:high], sparse.csr_array(labels[low:high]))


def _label(part: Partition, expected: _Expected, model: Any, finish: Finish) -> Any:
    given = np.isin(part.keys, expected.keys)
    check_unchanged(part, (len(given), given.sum()) == (expected.length, len(expected.keys)))

    def batches() -> Iterator[Labelled]:
        for start in range(0, max(len(given), 1), BATCH_ROWS):
            some = slice(start, start + BATCH_ROWS)
            rows, known = part.rows.iloc[some], given[some]
            # An int8 encoder's vector depends a little on the texts in its batch. With a cache,
            # those would depend on what this worker had done before.
            with bypassed():
                found = model._predict_new(part.columns.texts(rows), None, None, novelty=True)
            places = np.searchsorted(expected.keys, part.keys[some][known])
            found.set_given(known, expected.labels[places].toarray())
            if found.novelty is not None:
                found.novelty[known] = 0
            yield Labelled(rows, expected.start + start, found, known)

    return finish(part.number, model, batches())
