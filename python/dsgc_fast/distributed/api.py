"""``fit``, ``classify`` and ``predict``, for a collection that is larger than one machine."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import pipeline
from ..classify.model import Model
from ..errors import InputTypeError
from ..loading import load_model
from ..tables.columns import TEXT
from ..tables.documents import Documents, as_documents
from ..tables.predictions import LEADING, Predictions
from ..tables.readers.base import ReadOptions
from ..tables.results import join_columns
from ..tables.review_columns import SECOND_GUESS
from ..tables.source import Source
from ..validation.extras import require
from ..validation.frames import Frame, is_pandas
from ..validation.options import check_int
from .partitions import Partition, Partitions, shared, task
from .sampling import SAMPLE_SIZE, Sample, draw_sample, label_partitions, predict_batch

if TYPE_CHECKING:
    from ..classifier import DSGCClassifier

Names = str | Iterable[str]

# The readers' advice names these arguments, and not the command's options.
_ARGUMENTS = {role: f"{role}_column" for role in ("id", "text", "label")}
_READING = ReadOptions(names={**_ARGUMENTS, "keep": "keep_columns"})


def fit(
    model: "DSGCClassifier",
    documents: Any,
    *,
    text_column: Names | None = None,
    label_column: str | None = None,
    id_column: str | None = None,
    sample_size: int = SAMPLE_SIZE,
) -> "DSGCClassifier":
    """Fit ``model`` on every labelled row and a uniform sample of the others, and return it.

    The current Dask scheduler draws the sample, and this process fits on it. There are no links.

    Parameters
    ----------
    model : DSGCClassifier
        It has the options. Its ``random_state`` also decides the sample. Afterwards its estimate of
        accuracy is for all the unlabelled rows, and its attributes with a row for each document are
        for the fitted ones, which ``ids_`` names.
    documents : Dask data frame or series, or the path of a folder of Parquet files
        It is read more than once, so persist a frame that is costly to compute. A folder is read as
        the commands read it, with every cell as text.
    text_column : str, list of str or None
        The text; several are joined. For each kind of column, ``None`` looks for a usual name.
    label_column : str or None
        The labels, as ``DSGCClassifier.fit`` takes them. A model with ``classes`` needs none.
    id_column : str or None
        The ids, which must be distinct. With none, or with ``""``, they are row numbers from 0.
    sample_size : int
        How many unlabelled rows to learn from.
    """
    columns = {"text_column": text_column, "label_column": label_column, "id_column": id_column}
    _fit(model, documents, columns, sample_size)
    return model


def classify(
    model: "DSGCClassifier",
    documents: Any,
    *,
    text_column: Names | None = None,
    label_column: str | None = None,
    id_column: str | None = None,
    sample_size: int = SAMPLE_SIZE,
    keep_columns: Names = (),
) -> Any:
    """Fit ``model`` now, as :func:`fit` does, and lazily label every partition.

    ``keep_columns`` are copied to the result, as the command's ``--keep-columns`` copies them.

    Returns
    -------
    A Dask data frame with the columns ``id``, ``label``, ``confidence``, ``source`` ("given" or
    "predicted"), the kept ones and ``novelty``, in the order of ``documents``. It has their index,
    unless that is read as a column. With ``multilabel``, each label is a list.
    """
    columns = {"text_column": text_column, "label_column": label_column, "id_column": id_column}
    columns["keep_columns"] = keep_columns
    partitions, sample = _fit(model, documents, columns, sample_size)
    choice, frame = partitions.reader.columns, partitions.frame
    kept = {partitions.reader.table.columns[at]: at for at in choice.kept_at}
    finish = partial(_labelled_frame, choice.id_at, kept)
    tasks = label_partitions(model.model_, partitions, sample, finish)
    no_rows = None if frame is None else _no_rows(frame)
    empty = Partition(0, sample.documents.take([]), [], np.zeros(0), np.zeros(0), no_rows)
    meta = finish(empty, [pipeline.predict(model.model_, Documents(texts=[]))])
    return _frames().from_delayed(tasks, meta, None if frame is None else frame.divisions)


def predict(
    model: "DSGCClassifier | str | os.PathLike[str]",
    documents: Any,
    *,
    second_guess: bool = False,
    max_novelty: float | None = None,
) -> Any:
    """Lazily label new documents, without their links, on any Dask scheduler.

    Parameters
    ----------
    model : DSGCClassifier, or the path of a saved one
        It is read here and sent to each worker once, so workers need not see the file.
    documents : Dask bag, series, data frame or array
        A bag or a series holds texts. For a model fitted on a matrix, a frame or a 2-d array holds
        its columns.
    second_guess, max_novelty
        As for ``DSGCClassifier.to_frame``.

    Returns
    -------
    A data frame with the columns of ``DSGCClassifier.to_frame``, in the order and with the
    partitions of ``documents``; for a bag, a bag with a dict of those for each row.
    """
    if isinstance(model, str | os.PathLike):
        fitted = load_model(model)
    else:
        fitted = _classifier(model).model_
    if not require("dask", extra="dask").is_dask_collection(documents):
        raise InputTypeError(
            f"documents must be a Dask bag, series, data frame or array; got a "
            f"{type(documents).__name__}, which model.predict takes"
        )
    options = {"second_guess": second_guess, "max_novelty": max_novelty}
    sent = shared(light := pipeline.for_new_documents(fitted))
    meta = _as_frame([pipeline.predict(light, Documents(texts=[]))], **options)
    if isinstance(documents, require("dask.bag", extra="dask").Bag):
        return documents.map_partitions(_predicted_records, sent, **options)
    if isinstance(documents, _frames().DataFrame | _frames().Series):
        meta.index = _no_rows(documents).index
        return documents.map_partitions(_predicted_frame, sent, meta=meta, **options)
    blocks = documents.rechunk(dict.fromkeys(range(1, documents.ndim), -1)).to_delayed().ravel()
    tasks = [task(_predicted_frame)(rows, sent, **options) for rows in blocks]
    return _frames().from_delayed(tasks, meta)


def _fit(
    model: "DSGCClassifier", documents: Any, columns: Mapping[str, Any], sample_size: int
) -> tuple[Partitions, Sample]:
    seed, size = _classifier(model).random_state, check_int("sample_size", sample_size)
    names = {name: x if isinstance(x, str | None) else list(x) for name, x in columns.items()}
    options = {**names, "classes": model.classes, "multi_label": model.multilabel}
    source = Source(nodes=()).with_options(options)
    if isinstance(documents, _frames().Series):
        documents = documents.to_frame(TEXT.name)
    if isinstance(documents, _frames().DataFrame):
        partitions = Partitions.from_frame(documents, source, _READING, seed, model.unlabelled)
        sample = draw_sample(partitions, size)
        labelled, y = sample.documents, sample.label_cells
    elif isinstance(documents, str | os.PathLike):
        source = replace(source, nodes=(os.fspath(documents),))
        source = source.with_options({"unlabelled": model.unlabelled})
        partitions = Partitions.from_folder(source, _READING, seed)
        sample = draw_sample(partitions, size)
        labelled, y = partitions.reader.with_labels(sample.documents, sample.label_cells), None
    else:
        raise InputTypeError(
            "documents must be a Dask data frame or series, or the path of a folder of Parquet "
            f"files; got a {type(documents).__name__}. DSGCClassifier.fit takes texts in memory"
        )
    settings = model.options()
    model.model_ = pipeline.fit_classifier(settings.read(labelled, y), settings, novelty=True)
    return partitions, sample


def _classifier(model: object) -> "DSGCClassifier":
    from ..classifier import DSGCClassifier  # Workers import this module, but not scikit-learn.

    if not isinstance(model, DSGCClassifier):
        raise InputTypeError(
            f"model must be a DSGCClassifier, and come first; got a {type(model).__name__}"
        )
    return model


def _labelled_frame(
    id_at: int | None,
    kept_at: Mapping[str, int],
    partition: Partition,
    batches: Iterable[Predictions],
) -> Frame:
    pandas, documents, rows = require("pandas", extra="dask"), partition.documents, partition.frame
    if rows is None:
        cells: dict[int, Any] = {at: documents.cells[name] for name, at in kept_at.items()}
        cells |= {} if id_at is None else {id_at: list(documents.ids or ())}
        rows = pandas.DataFrame(cells, partition.row_range, dtype="string[pyarrow]")
    ids = np.array(partition.row_range, np.int64) if id_at is None else rows[id_at].array
    results = {name: column.array for name, column in _as_frame(batches).items()}
    first = {"id": ids} | {name: results.pop(name) for name in LEADING}
    kept = {name: rows[at].array for name, at in kept_at.items()}
    return pandas.DataFrame(join_columns(first, kept, results)[0], index=rows.index)


def _predicted_records(texts: Iterable[Any], model: Model, **options: Any) -> list[dict[str, Any]]:
    return _predicted(list(texts), model).to_frame("pyarrow", **options).to_pylist()


def _predicted_frame(rows: Any, model: Model, **options: Any) -> Frame:
    frame = _as_frame([_predicted(rows, model)], **options)
    return frame.set_axis(rows.index) if is_pandas(rows) else frame


def _predicted(X: Any, model: Model) -> Predictions:
    return predict_batch(model, as_documents(X, words=model.space.words))


def _as_frame(batches: Iterable[Predictions], **options: Any) -> Frame:
    """The results in pandas, in types that do not depend on the rows, as Dask requires."""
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


def _no_rows(collection: Any) -> Frame:
    """An empty pandas frame or series with the types of a Dask one."""
    return require("dask.dataframe.dispatch", extra="dask").make_meta(collection)


def _frames() -> Any:
    return require("dask.dataframe", extra="dask")
