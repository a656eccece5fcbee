"""Why a fitted classifier gave a document its class."""

from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np

from ..classify.model import Model
from ..classify.outputs import OneClass
from ..classify.scorer import Credit
from ..cluster.profiles import top_columns
from ..errors import InputError
from ..features.collection import X_SOURCE, Rows
from ..features.run import Run
from ..features.views import Views
from ..tables.documents import Documents, Graph, Label
from ..tables.ids import Id, Ids
from ..validation.options import check_int


@dataclass(frozen=True)
class Explanation:
    """Why one document got its class.

    Each weight is a part of the log-odds of ``label`` against the average other class; or,
    with ``multilabel``, against its absence.
    """

    label: Label
    confidence: float
    """The document's confidence; for another class, or one of several, that class's probability."""
    words: list[tuple[str, float]]
    """The words that speak most for the label, from the document and from those linked to it."""
    documents: list[tuple[int | Id, float]]
    """The rows, or ids, of the other documents that speak most for it."""
    similar: list[tuple[int | Id, float]] = field(default_factory=list)
    """Those of the labelled documents of that class that are most like it, with the cosines."""


def explain(
    model: Model,
    row: int,
    n: int = 10,
    label: Label | None = None,
    documents: Documents | None = None,
    links: Graph = None,
) -> Explanation:
    """For a fitted ``row``, or one of new ``documents``; and for ``label``, or the likeliest."""
    n, classes = check_int("n", n), model.classes.tolist()
    if documents is None:
        fitted = model.require_fitted("explain")
        views, codes, start = model.views(fitted.collection), fitted.codes, 0
        predictions = fitted.predictions
    else:
        views, codes = model.new_views(documents, links)
        predictions, start = model.predict(views, codes), len(codes)
    row = start + check_int("row", row, minimum=0, maximum=len(predictions) - start - 1)
    if label is not None and label not in classes:
        raise InputError(f"label must be one of classes_, such as {classes[0]!r}; got {label!r}")
    likeliest = int(predictions.probabilities[row].argmax())
    code = likeliest if label is None else classes.index(label)
    confidence = predictions.probabilities[row, code]
    if code == likeliest and not model.multilabel:
        confidence = predictions.confidence[row]
    credit = _credit(model, views, codes, row, code)
    if model.space.texts is None:
        words, weights = model.space.column_names, credit.terms[X_SOURCE]
    else:
        words, weights = model.space.texts.by_word(views.collection, credit.terms)
    return Explanation(
        classes[code],
        float(confidence),
        [(words[at], float(weights[at])) for at in top_columns(weights, n)],
        [(at, float(credit.documents[at])) for at in top_columns(credit.documents, n).tolist()],
        [*_similar(model, views, row, code, skip=row if documents is None else -1)[:n]],
    )


def explain_id(model: Model, wanted: Id, n: int = 10, label: Label | None = None) -> Explanation:
    """The same for the fitted document with this id. The others are named by id too."""
    model.require_fitted("explain")
    if (ids := model.ids) is None:
        raise InputError("the model has no ids; fit it with ids=, or give a row number")
    found = explain(model, int(Ids.from_column(ids).rows([wanted], "explain")[0]), n, label)
    documents, similar = (
        [(ids[cast(int, row)], weight) for row, weight in pairs]
        for pairs in (found.documents, found.similar)
    )
    return replace(found, documents=documents, similar=similar)


def top_words(model: Model, n: int = 10) -> dict[Label, list[str]]:
    """For each class, the ``n`` words, or columns of a matrix, that weigh most for it."""
    n, names, texts = check_int("n", n), model.space.column_names, model.space.texts
    run = Run(n_threads=model.options.n_threads)
    single = {X_SOURCE: Rows.identity(len(names))} if texts is None else texts.single_words(run)
    weights = model.head.column_weights(model.bases, single, run)
    weights -= weights.mean(axis=1, keepdims=True)
    return {
        label: names[top_columns(column, n)].tolist()
        for label, column in zip(model.classes.tolist(), weights.T, strict=True)
    }


def _credit(model: Model, views: Views, codes: np.ndarray, row: int, code: int) -> Credit:
    """What each term and each other document adds to the log-odds of a class in ``row``."""
    output, n_classes = model.output, len(model.classes)
    fingerprints = views.collection.fingerprints
    credit = model.head.explain(views, codes, row, output.contrast(code, n_classes))
    same = (fingerprints[: len(codes)] == fingerprints[row]) & (fingerprints[row] != 0)
    if len(copies := _rows_with(model, np.where(same, codes, -1), code)):
        n_codes = n_classes if output.sets is None else len(output.sets)
        counts = np.bincount(codes[same & (codes >= 0)], minlength=n_codes)[None]
        logits = output.copy_logits(counts, np.zeros((1, n_classes)))[0]
        untempered = output if model.multilabel else OneClass()
        credit.documents[copies] += logits @ untempered.contrast(code, n_classes) / len(copies)
    credit.documents[row] = 0
    return credit


def _similar(model: Model, views: Views, row: int, code: int, skip: int) -> list[tuple[int, float]]:
    """The fitted rows that were given a class, but for ``skip``, nearest to ``row`` first."""
    if model.fitted is None or not model.bases:
        return []
    rows = np.setdiff1d(_rows_with(model, model.fitted.codes, code), skip)
    cosines = views.cosines(row, model.fitted.collection, rows)
    return [(int(rows[at]), float(cosines[at])) for at in top_columns(cosines, len(rows))]


def _rows_with(model: Model, codes: np.ndarray, code: int) -> np.ndarray:
    """The rows of ``codes`` that have the class ``code``."""
    sets = model.output.sets
    return np.flatnonzero(np.isin(codes, code if sets is None else sets[:, code].nonzero()))
