"""``DSGCClassifier``: a label for every document, from a few."""

import copy
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from ..graphs.nodes import link_matrix, node_graph
from ..heads.blend import Blend
from ..heads.picking import pick_uncertain
from ..heads.views import Scene
from ..io.archive import State, write_archive
from ..progress import Progress
from ..text.features import TextFeatures
from ..validation.labels import check_label_count, class_weights, encode_labels
from ..validation.options import check_int
from . import saving
from .base import GraphEstimator
from .nearest import nearest_links
from .saving import Documents
from .training import Trained, Trainer, build_scene, check_options, find_uninformed


@dataclass(frozen=True)
class Explanation:
    """Why one document got its class.

    Each weight is a part of the log-odds of ``label`` against the average other class.
    """

    label: Any
    confidence: float
    words: list[tuple[str, float]]
    """The words that speak most for the label, from the document and from those linked to it."""
    documents: list[tuple[int, float]]
    """The rows of the other documents that speak most for it."""


class DSGCClassifier(ClassifierMixin, GraphEstimator):
    """Label every document of a collection from a few labels, with ``Z = G X F``.

    By default it blends Z at three depths of G, with F and without, by how well each explains the
    labels. The paper's method is ``node_filter=2, attribute_filter="ppmi", head="mlp"``.

    Parameters
    ----------
    node_filter : "auto", None, int or callable
        G: an order of the random walk, or a function from the undirected graph to a filter.
    attribute_filter : "auto", None, "ppmi", WordGraph or Filter
        F. A ``Filter`` goes with a matrix X, and the others with texts.
    head : "auto" or "mlp"
        ``"auto"`` is ridge regression on Z's leading directions, calibrated on held-out labels.
        ``"mlp"`` is the paper's perceptron: 64 hidden units, and 200 epochs of Adam at 0.015.
    features : TextFeatures or None
        How texts become X.
    class_weight : None, "balanced" or dict
        ``"balanced"`` treats the classes as equally common, which finds more of the rare ones. A
        dict multiplies each class's odds.
    unlabelled : str, number or None
        The value of ``y`` that means no label, besides ``None``, NaN and ``""``.
    device : str
        ``"auto"``, ``"cpu"``, ``"cuda"`` or ``"mps"``. It applies to ``fit`` alone.

    Attributes
    ----------
    classes_ : the sorted classes.
    transduction_ : the class of each fitted document. Given labels are kept.
    label_distributions_ : each fitted document's probability of each class.
    labelled_ : whether each fitted document had a label.
    uninformed_ : whether each has no known word and no link, and so gets the labels' shares.
    summary_ : what was chosen, in plain words.
    estimated_accuracy_ : the expected share of right predictions, or ``None`` if it is unknown.
    ids_, groups_, text_columns_ : what ``save`` was given, in a loaded model; else ``None``.
    """

    def __init__(
        self,
        *,
        node_filter: Any = "auto",
        attribute_filter: Any = "auto",
        head: str = "auto",
        features: TextFeatures | None = None,
        class_weight: Any = None,
        unlabelled: Any = -1,
        device: Any = "auto",
        random_state: Any = 0,
        n_threads: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.node_filter = node_filter
        self.attribute_filter = attribute_filter
        self.head = head
        self.features = features
        self.class_weight = class_weight
        self.unlabelled = unlabelled
        self.device = device
        self.random_state = random_state
        self.n_threads = n_threads
        self.progress = progress

    def fit(self, X: Any, y: Any, adjacency: Any = None) -> Self:
        """Learn from texts or a matrix ``X``, the labels that ``y`` has, and the links."""
        check_options(self)
        before = dict(vars(self))
        try:
            classes, codes = encode_labels(y, unlabelled=self.unlabelled)
            weights = class_weights(self.class_weight, classes)
            collection = self._read_collection(X, adjacency)
            check_label_count(codes, collection.X.shape[0])
            with Progress(self.progress) as progress:
                trainer = Trainer(self, collection, progress)
                trained, probabilities, uninformed = trainer.train(codes, weights)
        except BaseException:
            self.__dict__ = before  # New features must not meet an earlier fit's weights.
            raise
        rows = np.flatnonzero(codes >= 0)
        probabilities[rows] = 0
        probabilities[rows, codes[rows]] = 1
        documents = Documents(collection.X, trainer.graph, codes, probabilities, uninformed)
        self._set_fitted(classes, trained, documents)
        return self

    def predict(self, X: Any, adjacency: Any = None, links: Any = None) -> np.ndarray:
        """The classes of new documents. ``adjacency`` is new × new, and ``links`` new × fitted."""
        best = self.predict_proba(X, adjacency, links).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any, adjacency: Any = None, links: Any = None) -> np.ndarray:
        """Each new document's probability of each class, in the order of ``classes_``."""
        return self._predict_new(X, adjacency, links)[0]

    def explain(
        self, row: int, n: int = 10, *, X: Any = None, adjacency: Any = None, links: Any = None
    ) -> Explanation:
        """The ``n`` words and linked documents that most drove the class of a fitted ``row``.

        Given ``X``, the row is one of those new documents, as ``predict`` takes them. With
        ``links``, new documents are numbered after the fitted ones.
        """
        check_int("n", n)
        if X is None:
            if adjacency is not None or links is not None:
                raise ValueError("adjacency and links describe new documents; pass those as X")
            fitted = self._fitted_documents("explain")
            scene, codes, first = self._scene(fitted.X, fitted.graph), fitted.codes, 0
            probabilities = fitted.probabilities
        else:
            scene, codes = self._new_scene(X, adjacency, links)
            probabilities, first = self._probabilities(scene, codes)[0], len(codes)
        row = check_int("row", row, minimum=0, maximum=len(probabilities) - 1)
        best, n_classes = int(probabilities[row].argmax()), len(self.classes_)
        contrast = ((np.arange(n_classes) == best) * n_classes - 1) / (n_classes - 1)
        words, documents = self._trained.model.contributions(scene, codes, first + row, contrast)
        documents[first + row] = 0
        names = self._column_names()
        return Explanation(
            self.classes_.tolist()[best],
            float(probabilities[row, best]),
            [(names[column], float(words[column])) for column in _largest(words, n)],
            [(other, float(documents[other])) for other in _largest(documents, n)],
        )

    def top_words(self, n: int = 10) -> dict[Any, list[str]]:
        """For each class, the ``n`` words, or columns of a matrix, that weigh most for it."""
        check_is_fitted(self)
        names, weights = self._column_names(), self._trained.model.column_weights()
        return {
            label: names[_largest(column, check_int("n", n))].tolist()
            for label, column in zip(self.classes_.tolist(), weights.T, strict=True)
        }

    def suggest(self, n: int = 10) -> np.ndarray:
        """The rows of ``n`` unlabelled documents to label next: uncertain, typical and varied."""
        fitted = self._fitted_documents("suggest")
        embed = partial(self._trained.model.embed, self._scene(fitted.X, fitted.graph))
        return pick_uncertain(embed, fitted.probabilities, fitted.codes >= 0, n, self.random_state)

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        documents: bool = True,
        ids: Iterable[str] | None = None,
        groups: Mapping[str, Iterable[str]] | None = None,
        text_columns: Iterable[str] | None = None,
    ) -> None:
        """Write the model to a file that :func:`dsgc_fast.load` reads.

        The file holds the vocabulary, the classes and the weights. Unless ``documents=False``, it
        also holds each fitted document's row of X, links, label and prediction, its id from
        ``ids``, and its value in each column of ``groups``. ``links`` needs those documents.
        ``text_columns`` tells the ``predict`` command which columns made the text.
        """
        check_is_fitted(self)
        fitted = self._documents if documents else None
        names = {
            "ids": self.ids_ if ids is None else ids,
            "groups": self.groups_ if groups is None else groups,
            "text_columns": self.text_columns_ if text_columns is None else text_columns,
        }
        options = self.get_params(deep=False)
        state = saving.pack(options, self.classes_, self._trained, fitted)
        state |= saving.check_names(names, fitted) | {"inputs": self._inputs_state()}
        write_archive(path, "classifier", state)

    @classmethod
    def _from_state(cls, state: State) -> Self:
        model = cls(**state["options"])
        classes, trained, documents = saving.unpack(state, model._restore_inputs(state["inputs"]))
        model._set_fitted(classes, trained, documents)
        model.ids_, model.groups_, model.text_columns_ = saving.check_names(
            state, documents
        ).values()
        return model

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_trained")

    def _set_fitted(self, classes: np.ndarray, trained: Trained, fitted: Documents | None) -> None:
        self.classes_, self._trained, self._documents = classes, trained, fitted
        self.summary_, self.estimated_accuracy_ = trained.summary, trained.accuracy
        self.ids_ = self.groups_ = self.text_columns_ = None
        if fitted is not None:
            self.labelled_, self.uninformed_ = fitted.codes >= 0, fitted.uninformed
            self.label_distributions_ = fitted.probabilities
            self.transduction_ = classes[fitted.probabilities.argmax(axis=1)]

    def _for_new_documents(self) -> Self:
        """A copy that holds only what predictions without links need."""
        check_is_fitted(self)
        light = copy.copy(self).set_params(node_filter="auto", attribute_filter="auto")
        for name in ("labelled_", "uninformed_", "label_distributions_", "transduction_"):
            vars(light).pop(name, None)
        needed = self._documents if self._trained.neighbours else None
        light._set_fitted(self.classes_, self._trained, needed)
        return light

    def _fitted_documents(self, user: str) -> Documents:
        check_is_fitted(self)
        if self._documents is None:
            raise ValueError(
                f"{user} needs the fitted documents, but the model was saved without them; "
                "save it with documents=True"
            )
        return self._documents

    def _predict_new(self, X: Any, adjacency: Any, links: Any) -> tuple[np.ndarray, np.ndarray]:
        """The new documents' probabilities, and whether each is uninformed."""
        return self._probabilities(*self._new_scene(X, adjacency, links))

    def _probabilities(self, scene: Scene, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        logits = self._trained.model.logits(scene, codes)[len(codes) :]
        uninformed = find_uninformed(scene, texts=self.features_ is not None)[len(codes) :]
        return self._trained.probabilities(logits, uninformed), uninformed

    def _new_scene(self, X: Any, adjacency: Any, links: Any) -> tuple[Scene, np.ndarray]:
        """The scene that ends with the new documents, and the labels of those before them."""
        check_is_fitted(self)
        rows = self._read_new(X)
        n_new = rows.shape[0]
        graph = (
            sparse.csr_array((n_new, n_new)) if adjacency is None else node_graph(adjacency, n_new)
        )
        model, k = self._trained.model, self._trained.neighbours
        if links is None and not (k and self._documents):
            return self._scene(rows, graph, new=True), np.zeros(0, np.intp)
        fitted = self._fitted_documents("links")
        outward = links = link_matrix(links, n_new, len(fitted.codes))
        if k and isinstance(model, Blend):
            # These run one way, so that a new row changes no other row.
            outward = links.maximum(
                nearest_links(model.bases[-1], fitted.X, rows, k, self.n_threads)
            )
        blocks = [[fitted.graph, links.T.tocsr()], [outward, graph.astype(np.float32)]]
        graph = sparse.block_array(blocks, format="csr")
        if sparse.issparse(fitted.X):
            rows = sparse.vstack([fitted.X, sparse.csr_array(rows)], format="csr")
        else:
            rows = np.vstack([fitted.X, rows if isinstance(rows, np.ndarray) else rows.toarray()])
        return self._scene(rows, graph, new=True), fitted.codes

    def _scene(self, X: Any, graph: sparse.csr_array, *, new: bool = False) -> Scene:
        walk = self._trained.walk
        if not isinstance(walk, tuple) and new and not graph.nnz:
            walk = (0,)
        elif walk is None and not callable(walk := self.node_filter):
            raise ValueError(
                "the model was fitted with a function as node_filter, which a file cannot hold; "
                "give it back with set_params(node_filter=...) to use links"
            )
        return build_scene(X, graph, walk, self.n_threads)


def _largest(values: np.ndarray, n: int) -> list[int]:
    """The places of up to ``n`` positive values, largest first."""
    places = np.flatnonzero(values > 0)
    return places[np.argsort(-values[places], kind="stable")[:n]].tolist()
