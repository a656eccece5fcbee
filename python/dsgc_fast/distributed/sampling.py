"""Every labelled row, and a uniform sample of the others: those with the lowest keys.

One pass counts the rows. That says how low a key must be, so the second sends little more than the
sample. Neither draws a random number, so a task that runs again gives the same rows.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..features.run import RandomState, generator
from ..validation.extras import require
from .ids import id_keys, refuse_repeats, repeated_keys
from .partitions import Partition, Partitions, Rows, compute

# The bases are fitted to half as many distinct documents at most, which leaves room for copies.
SAMPLE_SIZE = 100_000
# So many standard deviations more than the sample are fetched, and the rest is dropped.
_MARGIN = 8


class _Drawn(NamedTuple):
    rows: Rows
    keys: np.ndarray
    labelled: np.ndarray


@dataclass(frozen=True)
class Sample:
    rows: Rows
    """The index has each one's number in the whole table."""
    keys: np.ndarray
    starts: np.ndarray
    """The number of each partition's first row, and then the number of rows."""
    n_labelled: int

    def add_to_summary(self, model: Any) -> None:
        """Have a ``model`` that was fitted on this sample say so, if any row was left out."""
        n_rows, n_labelled = int(self.starts[-1]), self.n_labelled
        if len(self.keys) < n_rows:
            model.summary_ = (
                f"The fit saw every labelled row, and a uniform sample of "
                f"{len(self.keys) - n_labelled:,} of the {n_rows - n_labelled:,} unlabelled ones. "
                f"{model.summary_}"
            )
            model._model = replace(model._model, summary=model.summary_)


def salt_of(random_state: RandomState) -> str:
    """What makes the keys differ from seed to seed."""
    return generator(random_state).bytes(8).hex()


def draw_sample(documents: Partitions, size: int) -> Sample:
    """The labelled rows and ``size`` others. It refuses ids that are empty or repeated."""
    counted = documents.map(partial(_count, name=documents.name), outputs=2)
    repeats = repeated_keys([keys for _, keys in counted])
    *counts, repeated = compute([*(counts for counts, _ in counted), repeats])
    refuse_repeats(documents, repeated)
    lengths, labels = np.array(counts).T
    if not lengths.any():
        raise InputError(f"{documents.name} has no rows; it needs a row for each document")
    starts, n_others = np.r_[0, lengths.cumsum()], int(lengths.sum() - labels.sum())
    wanted = size + _MARGIN * (math.isqrt(size) + _MARGIN)
    highest = np.uint64((2**64 - 1) * min(wanted, n_others) // max(n_others, 1))
    draw = partial(_draw, highest=highest)
    parts = compute(documents.map(draw, starts[:-1].tolist(), lengths.tolist()))
    tables, *arrays = zip(*(part for part in parts if len(part.keys)), strict=True)
    keys, labelled = map(np.concatenate, arrays)
    order = np.lexsort((keys, ~labelled))[: labelled.sum() + size]
    order = np.sort(order) if documents.in_order else order[np.argsort(keys[order], kind="stable")]
    rows = require("pandas", extra="dask").concat(tables).iloc[order]
    return Sample(rows, keys[order], starts, int(labelled.sum()))


def check_unchanged(part: Partition, same: bool) -> None:
    """Refuse a partition that is not what an earlier pass found."""
    if not same:
        raise InputError(
            f"partition {part.number} holds other rows than when it was first read; leave the "
            "files alone during the run, and persist a data frame that is random"
        )


def _count(part: Partition, name: str) -> tuple[tuple[int, int], np.ndarray]:
    return (len(part.rows), int(part.labelled.sum())), id_keys(part, name)


def _draw(part: Partition, start: int, length: int, highest: np.uint64) -> _Drawn:
    check_unchanged(part, len(part.rows) == length)
    drawn = np.flatnonzero(part.labelled | (part.keys <= highest))
    return _Drawn(
        part.rows.iloc[drawn].set_axis(start + drawn), part.keys[drawn], part.labelled[drawn]
    )
