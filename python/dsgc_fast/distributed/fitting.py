"""``fit`` and ``classify`` for a collection that is larger than one machine."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputTypeError
from ..validation.extras import require
from ..validation.options import check_int
from .frames import FrameColumns, Names, Opened, Wanted, open_documents
from .labelling import Labelled, label_partitions
from .partitions import Rows
from .sampling import SAMPLE_SIZE, Sample, draw_sample

if TYPE_CHECKING:
    from ..classifier import DSGCClassifier

_RESULTS = ("id", "label", "confidence", "source", "novelty")
_TEXT = "string[pyarrow]"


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
    wanted = Wanted(text_column, label_column, id_column)
    _fit_sample(model, _open(model, documents, wanted, sample_size), sample_size)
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

    ``keep_columns`` are copied to the result, with ``input_`` before a name that is taken.

    Returns
    -------
    A Dask data frame with the columns ``id``, ``label``, ``confidence``, ``source`` ("given" or
    "predicted"), the kept ones and ``novelty``, in the order of ``documents``. It has their index,
    unless that is read as a column. With ``multilabel``, each label is a list.
    """
    wanted = Wanted(text_column, label_column, id_column, keep_columns)
    partitions, columns, empty, divisions = opened = _open(model, documents, wanted, sample_size)
    sample = _fit_sample(model, opened, sample_size)
    tasks = label_partitions(model, partitions, sample, partial(_result, columns))
    nothing = model._predict_new([], None, None, novelty=True)
    meta = _frame(columns, model, Labelled(empty, 0, nothing, np.zeros(0, bool)))
    return require("dask.dataframe", extra="dask").from_delayed(tasks, meta, divisions)


def _open(model: "DSGCClassifier", documents: Any, wanted: Wanted, sample_size: int) -> Opened:
    from ..classifier import DSGCClassifier

    if not isinstance(model, DSGCClassifier):
        raise InputTypeError(
            f"model must be a DSGCClassifier, and come first; got a {type(model).__name__}"
        )
    check_int("sample_size", sample_size)
    return open_documents(documents, wanted, model)


def _fit_sample(model: "DSGCClassifier", opened: Opened, size: int) -> Sample:
    columns, sample = opened.columns, draw_sample(opened.partitions, int(size))
    model.fit(columns.texts(sample.rows), columns.labels(sample.rows))
    model.ids_ = tuple(columns.ids(sample.rows))
    model.text_columns_ = tuple(map(str, columns.text))
    sample.add_to_summary(model)
    return sample


def _result(columns: FrameColumns, _: int, model: Any, batches: Iterable[Labelled]) -> Rows:
    return require("pandas", extra="dask").concat([_frame(columns, model, b) for b in batches])


def _frame(columns: FrameColumns, model: Any, batch: Labelled) -> Rows:
    """The results, in types that do not depend on what the batch holds."""
    import pyarrow as pa

    pandas, (rows, start, prediction, given) = require("pandas", extra="dask"), batch
    labels = model._decide(prediction.probabilities)
    if labels.ndim == 2:
        kind = pa.list_(pa.array(model.classes_.tolist()).type)
        labels = pandas.arrays.ArrowExtensionArray(pa.array(model._class_lists(labels), kind))
    elif isinstance(model.classes_[0], str):
        labels = pandas.array(labels, _TEXT)
    table = {
        "id": start + np.arange(len(rows)) if columns.id is None else rows[columns.id].array,
        "label": labels,
        "confidence": prediction.confidence.astype(float),
        "source": pandas.array(["predicted", "given"], _TEXT).take(given.astype(np.intp)),
    }
    for original in columns.kept:
        name = str(original)
        while name in _RESULTS or name in table:
            name = f"input_{name}"
        table[name] = rows[original].array
    if prediction.novelty is not None:
        table["novelty"] = prediction.novelty.astype(float)
    return pandas.DataFrame(table, index=rows.index)
