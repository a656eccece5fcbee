"""Why a fitted classifier gave a document its class."""

from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np

from ..errors import InputError, InputTypeError
from ..features.collection import X_SOURCE, Rows
from ..features.run import Run
from ..features.views import Views
from ..validation.ids import Id, Ids
from ..validation.options import check_int
from .inputs import Data, Graph, Label, check_no_new_documents
from .predicting import Predictor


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


class Explainer(Predictor):
    """The part of ``DSGCClassifier`` that gives its reasons."""

    def explain(
        self,
        row: int | str | None = None,
        n: int = 10,
        *,
        id: Id | None = None,
        label: Label | None = None,
        X: Data | None = None,
        adjacency: Graph = None,
        links: Graph = None,
    ) -> Explanation:
        """The ``n`` words and linked documents that most drove the class of a fitted ``row``.

        ``id``, or text in the place of ``row``, names it by one of ``ids_``. The explanation then
        names the other documents by id too.

        ``label`` asks for the case for another class than the likeliest.

        Given ``X``, the row is one of those new documents, as ``predict`` takes them. With
        ``links``, new documents are numbered after the fitted ones.
        """
        check_int("n", n)
        if (row is None) == (id is None):
            raise InputTypeError("explain takes one document: give its row, or its id=")
        if id is not None or isinstance(row, str):
            if X is not None:
                raise InputError("an id names a fitted document; give the row of a new one in X")
            check_no_new_documents(adjacency=adjacency, links=links)
            return self._explain_id(row if id is None else id, n, label)
        if X is None:
            check_no_new_documents(adjacency=adjacency, links=links)
            fitted = self._fitted_documents("explain")
            views, codes, first = self._views(fitted.collection), fitted.codes, 0
            prediction = fitted.prediction
        else:
            views, codes = self._new_views(X, adjacency, links)
            first, prediction = len(codes), self._model.predict(views, codes)
        probabilities = prediction.probabilities[first:]
        row = check_int("row", row, minimum=0, maximum=len(probabilities) - 1)
        best, classes = int(probabilities[row].argmax()), self.classes_.tolist()
        if label is not None:
            if label not in classes:
                raise InputError(
                    f"label must be one of classes_, such as {classes[0]!r}; got {label!r}"
                )
            best = classes.index(label)
        confidence = probabilities[row, best]
        if self._model.output.sets is None and best == probabilities[row].argmax():
            confidence = prediction.confidence[first + row]
        credit = self._model.explain(views, codes, first + row, best)
        if self._sources is None:
            names, words = self._column_names(), credit.terms[X_SOURCE]
        else:
            names, words = self._sources.by_word(views.collection, credit.terms)
        similar = self._similar(views, first + row, best, skip=row if X is None else -1)
        return Explanation(
            classes[best],
            float(confidence),
            [(names[place], float(words[place])) for place in _largest(words, n)],
            [(other, float(credit.documents[other])) for other in _largest(credit.documents, n)],
            [*similar[:n]],
        )

    def _explain_id(self, wanted: Id, n: int, label: Label | None) -> Explanation:
        self._fitted_documents("explain")
        if (ids := self.ids_) is None:
            raise InputError("the model has no ids; fit it with ids=, or give a row number")
        found = self.explain(int(Ids(ids).rows([wanted], "explain")[0]), n, label=label)
        documents, similar = (
            [(ids[cast(int, row)], weight) for row, weight in pairs]
            for pairs in (found.documents, found.similar)
        )
        return replace(found, documents=documents, similar=similar)

    def top_words(self, n: int = 10) -> dict[Label, list[str]]:
        """For each class, the ``n`` words, or columns of a matrix, that weigh most for it."""
        self._check_fitted()
        names, run = self._column_names(), Run(n_threads=self.n_threads)
        identity = Rows.identity(len(names))
        single = {X_SOURCE: identity} if self._sources is None else self._sources.single_words(run)
        weights = self._model.head.column_weights(self._model.bases, single, run)
        weights -= weights.mean(axis=1, keepdims=True)
        return {
            label: names[_largest(column, check_int("n", n))].tolist()
            for label, column in zip(self.classes_.tolist(), weights.T, strict=True)
        }

    def _similar(self, views: Views, row: int, label: int, skip: int) -> list[tuple[int, float]]:
        """The fitted rows that were given ``label``, but for ``skip``, nearest to ``row`` first."""
        if self._documents is None or not self._model.bases:
            return []
        rows = np.setdiff1d(self._model.rows_with(self._documents.codes, label), skip)
        cosines = views.cosines(row, self._documents.collection, rows)
        return [(int(rows[at]), float(cosines[at])) for at in _largest(cosines, len(rows))]


def _largest(values: np.ndarray, n: int) -> list[int]:
    """The places of up to ``n`` positive values, largest first."""
    places = np.flatnonzero(values > 0)
    return places[np.argsort(-values[places], kind="stable")[:n]].tolist()
