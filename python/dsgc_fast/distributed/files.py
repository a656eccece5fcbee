"""A corpus of files as a lazy frame of results, with a partition for each shard."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..classify.model import Model
from ..corpus import Corpus
from ..corpus.labelling import SampledFit
from ..corpus.sampling import Sample
from ..errors import InputError
from ..tables.blocks import read_blocks
from ..tables.documents import Documents
from ..tables.layout import Layout
from ..tables.predictions import Predictions
from ..tables.shards import Shard, find_shards
from ..validation.extras import require
from ..validation.frames import Frame
from .graph import shared, tasks_of
from .results import dask_frames, labelled_frame, task_scorer


def label_files(corpus: Corpus, model: Model, sample: Sample) -> Any:
    """``model`` has just been fitted on ``sample``. Every cell is text, but for row numbers."""
    fit = SampledFit.from_sample(model, corpus, sample, task_scorer(model, as_fitted=True))
    layout = corpus.layout
    first_rows = (sample.shard_rows.cumsum() - sample.shard_rows).tolist()
    calls = zip(map(shared, corpus.shards), first_rows, strict=True)
    nothing = [fit.scorer(Documents(texts=[]))]
    meta = _frame(layout, corpus.shards[0], 0, nothing, [], {x: [] for x in layout.kept_columns})
    return dask_frames().from_delayed(tasks_of("label", partial(_label, fit, layout), calls), meta)


def _label(fit: SampledFit, layout: Layout, shard: Shard, first_row: int) -> Frame:
    if [now.stamp for now in find_shards([shard.path]) or ()] != [shard.stamp]:
        raise InputError(
            f"{shard.shown} holds other rows than when it was first read; leave the files alone "
            "during the run"
        )
    batches, ids, kept = [], list[Any](), {name: list[str]() for name in layout.kept_columns}
    for block in map(fit.scorer.runner.parse, read_blocks(shard, layout)):
        batches.append(replace(fit(shard, block), ids=None))
        ids += block.documents.ids or ()
        for name, cells in kept.items():
            cells += block.cells(name)
    return _frame(layout, shard, first_row, batches, ids, kept)


def _frame(
    layout: Layout,
    shard: Shard,
    first_row: int,
    batches: Sequence[Predictions],
    ids: list[str],
    kept: dict[str, list[str]],
) -> Frame:
    as_text = partial(require("pandas", extra="dask").array, dtype="string[pyarrow]")
    are_numbers = layout.id_column is None and shard.first_id is not None
    return labelled_frame(
        batches,
        np.array(ids, np.int64) if are_numbers else as_text(ids),
        {name: as_text(cells) for name, cells in kept.items()},
        range(first_row, first_row + len(ids)),
    )
