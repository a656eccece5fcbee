"""Labelling a Dask collection of new documents, partition by partition."""

import os
from typing import Any

import numpy as np

from ..classify.model import Prediction
from ..encoders.cache import bypassed
from ..errors import InputTypeError
from ..loading import load
from ..review.guarantee import DECISIONS
from ..validation.extras import require


def predict(model: Any, documents: Any) -> Any:
    """Lazily label new documents, without their links, on any Dask scheduler.

    Parameters
    ----------
    model : DSGCClassifier, or the path of a saved one
        It is read here and sent to each worker once, so workers need not see the file.
    documents : Dask bag, series, data frame or array
        A bag or a series holds texts. For a model fitted on a matrix, a frame or a 2-d array holds
        its columns.

    Returns
    -------
    A bag of ``{"label": ..., "confidence": ...}`` for a bag, and otherwise a data frame with those
    two columns, in the order and with the partitions of ``documents``. With ``multilabel``, each
    label is a list. Once an audit has set a threshold, ``audit_decision`` follows them.
    """
    from ..classifier import DSGCClassifier

    dask = require("dask", extra="dask")
    if isinstance(model, str | os.PathLike):
        model = load(model)
    if not isinstance(model, DSGCClassifier):
        raise InputTypeError(
            f"model must be a DSGCClassifier or its file; got a {type(model).__name__}"
        )
    if not dask.is_dask_collection(documents):
        raise InputTypeError(
            f"documents must be a Dask bag, series, data frame or array; got a "
            f"{type(documents).__name__}, which model.predict takes"
        )
    shared = dask.delayed(model._for_new_documents(), traverse=False)
    if isinstance(documents, require("dask.bag", extra="dask").Bag):
        return documents.map_partitions(_records, shared)
    frames = require("dask.dataframe", extra="dask")
    empty = _frame([], model)
    if isinstance(documents, frames.DataFrame | frames.Series):
        empty.index = documents._meta.index
        return documents.map_partitions(_frame, shared, meta=empty)
    blocks = documents.rechunk(dict.fromkeys(range(1, documents.ndim), -1)).to_delayed().ravel()
    return frames.from_delayed([dask.delayed(_frame)(part, shared) for part in blocks], meta=empty)


def _columns(part: Any, model: Any) -> dict[str, Any]:
    guarantee, n_rows = (
        model._model.guarantee,
        part.shape[0] if hasattr(part, "shape") else len(part),
    )
    if n_rows:
        with bypassed():
            prediction = model._predict_new(part, None, None, novelty=guarantee is not None)
    else:
        prediction = Prediction(
            np.zeros((0, len(model.classes_))), np.zeros(0), *np.zeros((2, 0), bool)
        )
    labels = model._decide(prediction.probabilities)
    columns = {
        "label": model._class_lists(labels) if labels.ndim == 2 else labels,
        "confidence": prediction.confidence,
    }
    if guarantee is not None:
        columns["audit_decision"] = guarantee.decide(prediction, np.zeros(n_rows, bool))
    return columns


def _records(part: Any, model: Any) -> list[dict[str, Any]]:
    columns = _columns(list(part), model)
    rows = zip(*(values.tolist() for values in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _frame(part: Any, model: Any) -> Any:
    pandas = require("pandas", extra="dask")
    columns = _columns(part, model)
    if model.thresholds_ is None:
        columns["label"] = pandas.Categorical(columns["label"], categories=model.classes_)
    if "audit_decision" in columns:
        columns["audit_decision"] = pandas.Categorical(columns["audit_decision"], DECISIONS)
    return pandas.DataFrame(columns, index=part.index if hasattr(part, "iloc") else None)
