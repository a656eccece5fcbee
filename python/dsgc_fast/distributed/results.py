"""Predictions as the partitions of a Dask data frame, in types that do not depend on the rows."""

from collections.abc import Iterable, Mapping
from typing import Any

from ..classify.model import Model
from ..corpus import Runner, Scorer
from ..tables.predictions import LEADING, Predictions
from ..tables.results import join_columns
from ..tables.review_columns import SECOND_GUESS
from ..validation.extras import require
from ..validation.frames import Frame


def task_scorer(model: Model, *, as_fitted: bool = False) -> Scorer:
    """For tasks that score a partition at a time, and so may use all of their worker's share."""
    return Scorer(model, Runner(progress=False), as_fitted=as_fitted, own_threads=True)


def as_frame(batches: Iterable[Predictions], **options: Any) -> Frame:
    """``options`` are those of ``to_frame``."""
    import pyarrow as pa

    pandas = require("pandas", extra="dask")
    table = pa.concat_tables(batch.to_frame("pyarrow", **options) for batch in batches)
    frame = table.to_pandas(types_mapper={pa.string(): pandas.StringDtype("pyarrow")}.get)
    # NumPy has no type for lists, or for numbers with gaps.
    with_gaps = {SECOND_GUESS} if options.get("max_novelty") is None else {SECOND_GUESS, "label"}
    for name, kind in zip(table.column_names, table.schema.types, strict=True):
        if pa.types.is_list(kind) or (name in with_gaps and kind != pa.string()):
            frame[name] = pandas.arrays.ArrowExtensionArray(table[name])
    return frame


def labelled_frame(
    batches: Iterable[Predictions], ids: Any, kept: Mapping[str, Any], index: Any
) -> Frame:
    """The table of ``classify``. The predictions have no ids of their own."""
    results = {name: column.array for name, column in as_frame(batches).items()}
    first = {"id": ids} | {name: results.pop(name) for name in LEADING}
    table = join_columns(first, kept, results)[0]
    return require("pandas", extra="dask").DataFrame(table, index=index)


def no_rows(collection: Any) -> Frame:
    """An empty pandas frame or series with the types of a Dask one."""
    return require("dask.dataframe.dispatch", extra="dask").make_meta(collection)


def dask_frames() -> Any:
    return require("dask.dataframe", extra="dask")
