"""Why a fitted classifier gave a document its class."""

from dataclasses import dataclass, field

import numpy as np

from ..model.collection import X_SOURCE, Rows
from ..model.run import Run
from ..model.views import Views
from ..validation.options import check_int
from .inputs import Data, Graph, Label
from .predicting import Predictor


@dataclass(frozen=True)
class Explanation:
    """Why one document got its class.

    Each weight is a part of the log-odds of ``label`` against the average other class; or,
    with ``multilabel``, against its absence.
    """

    label: Label
    confidence: float
    words: list[tuple[str, float]]
    """The words that speak most for the label, from the document and from those linked to it."""
    documents: list[tuple[int, float]]
    """The rows of the other documents that speak most for it."""
    similar: list[tuple[int, float]] = field(default_factory=list)
    """The rows of the labelled documents of that class that are most like it, with the cosines."""


class Explainer(Predictor):
    """The part of ``DSGCClassifier`` that gives its reasons."""

    def explain(
        self,
        row: int,
        n: int = 10,
        *,
        label: Label | None = None,
        X: Data | None = None,
        adjacency: Graph = None,
        links: Graph = None,
    ) -> Explanation:
        """The ``n`` words and linked documents that most drove the class of a fitted ``row``.

        ``label`` asks for the case for another class than the likeliest.

        Given ``X``, the row is one of those new documents, as ``predict`` takes them. With
        ``links``, new documents are numbered after the fitted ones.
        """
        check_int("n", n)
        if X is None:
            if adjacency is not None or links is not None:
                raise ValueError("adjacency and links describe new documents; pass those as X")
            fitted = self._fitted_documents("explain")
            views, codes, first = self._views(fitted.collection), fitted.codes, 0
            probabilities = fitted.prediction.probabilities
        else:
            views, codes = self._new_views(X, adjacency, links)
            first = len(codes)
            probabilities = self._model.predict(views, codes).probabilities[first:]
        row = check_int("row", row, minimum=0, maximum=len(probabilities) - 1)
        best, classes = int(probabilities[row].argmax()), self.classes_.tolist()
        if label is not None:
            if label not in classes:
                raise ValueError(
                    f"label must be one of classes_, such as {classes[0]!r}; got {label!r}"
                )
            best = classes.index(label)
        credit = self._model.explain(views, codes, first + row, best)
        if self._sources is None:
            names, words = self._column_names(), credit.terms[X_SOURCE]
        else:
            names, words = self._sources.by_word(views.collection, credit.terms)
        similar = self._similar(views, first + row, best, skip=row if X is None else -1)
        return Explanation(
            classes[best],
            float(probabilities[row, best]),
            [(names[place], float(words[place])) for place in _largest(words, n)],
            [(other, float(credit.documents[other])) for other in _largest(credit.documents, n)],
            similar[:n],
        )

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
