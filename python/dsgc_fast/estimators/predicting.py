"""What a fitted classifier says of new documents."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..classify.model import Documents, Model, Prediction
from ..errors import InputError
from ..features.collection import Collection
from ..features.neighbours import nearest_links
from ..features.packed import views_of
from ..features.run import Run
from ..features.views import Views
from ..features.walk import STILL, Custom
from ..graphs.nodes import link_matrix
from ..validation.ids import Id
from .base import GraphEstimator
from .inputs import Data, Graph, Label


class Predictor(GraphEstimator):
    """The part of ``DSGCClassifier`` that applies its model."""

    classes_: np.ndarray
    ids_: tuple[Id, ...] | None
    _model: Model
    _documents: Documents | None

    def predict(self, X: Data, adjacency: Graph = None, links: Graph = None) -> np.ndarray:
        """The classes of new documents. ``adjacency`` is new × new, and ``links`` new × fitted.

        With ``multilabel``, it is a boolean matrix with a column for each of ``classes_``.
        """
        return self._decide(self.predict_proba(X, adjacency, links))

    def predict_proba(self, X: Data, adjacency: Graph = None, links: Graph = None) -> np.ndarray:
        """Each new document's probability of each class, in the order of ``classes_``."""
        return self._predict_new(X, adjacency, links).probabilities

    def confidence(self, X: Data, adjacency: Graph = None, links: Graph = None) -> np.ndarray:
        """The probability that ``predict`` is right about each new document, in every class."""
        return self._predict_new(X, adjacency, links).confidence

    def novelty(self, X: Data, adjacency: Graph = None, links: Graph = None) -> np.ndarray:
        """From 0 to 1, how clearly each new document is of none of the classes."""
        self._check_novelty()
        scores = self._predict_new(X, adjacency, links, novelty=True).novelty
        assert scores is not None
        return scores

    def _check_novelty(self) -> None:
        self._check_fitted()
        if self._model.novelty is None:
            raise InputError(
                "the model has no novelty score, since it has the paper's head or was saved by "
                "an earlier release; fit it again with the default head"
            )

    def _decide(self, probabilities: np.ndarray) -> np.ndarray:
        if self._model.output.sets is None:
            return self.classes_[probabilities.argmax(axis=1)]
        return self._model.output.decide(probabilities)

    def _class_lists(
        self, decisions: np.ndarray, form: Callable[[list[Label]], object] = list
    ) -> np.ndarray:
        """A boolean matrix as the list of each row's classes, in some ``form``."""
        packed = np.packbits(decisions, axis=1)
        keys = np.ascontiguousarray(packed).view(f"V{packed.shape[1]}").ravel()
        _, first, places = np.unique(keys, return_index=True, return_inverse=True)
        lists = (form(self.classes_[decisions[row]].tolist()) for row in first)
        return np.fromiter(lists, object, len(first))[places]

    def _predict_new(
        self, X: Data, adjacency: Graph, links: Graph, *, novelty: bool = False
    ) -> Prediction:
        views, codes = self._new_views(X, adjacency, links)
        whole, new = self._model.predict(views, codes), slice(len(codes), None)
        prediction = Prediction(
            whole.probabilities[new],
            whole.confidence[new],
            whole.uninformed[new],
            whole.linked[new],
        )
        if not novelty or self._model.novelty is None:
            return prediction
        scores = self._model.novelty.of_new(views, prediction.probabilities)
        if self._model.labelled_texts is not None:
            rows = self._model.labelled_texts.find(views.collection)[0] - len(codes)
            scores[rows[rows >= 0]] = 0
        scores[prediction.uninformed] = 1
        return replace(prediction, novelty=scores)

    def _fitted_documents(self, user: str) -> Documents:
        self._check_fitted()
        if self._documents is None:
            raise InputError(
                f"{user} needs the fitted documents, but the model was saved without them; "
                "save it with documents=True"
            )
        return self._documents

    def _new_views(self, X: Data, adjacency: Graph, links: Graph) -> tuple[Views, np.ndarray]:
        """The views that end with the new documents, and the labels of those before them."""
        self._check_fitted()
        k = self._model.neighbours
        with self._run(fitting=False) as run:
            collection, codes = self._read_new(X, adjacency, run), np.zeros(0, np.intp)
            if links is not None or (k and self._documents):
                fitted = self._fitted_documents("links")
                old, codes = fitted.collection, fitted.codes
                outward = matrix = link_matrix(links, len(collection), len(old))
                if k and self._model.bases:
                    # These run one way, so that a new row changes no other row.
                    near = nearest_links(self._model.bases[-1], old.X, collection.X, k, run)
                    outward = matrix.maximum(near)
                collection = old.extended(collection, matrix, outward)
        views = self._views(collection)
        if isinstance(views.walk, Custom) and not collection.graph.nnz:
            views = replace(views, walk=STILL)
        return views, codes

    def _views(self, collection: Collection) -> Views:
        walk = self._restored(self._model.walk)
        return views_of(collection, self._model.bases, walk, Run(n_threads=self.n_threads))
