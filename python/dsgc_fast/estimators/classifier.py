"""``DSGCClassifier``: a label for every document, from a few."""

import copy
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from ..classify.model import Documents, Model, Prediction
from ..classify.names import ClassNames
from ..classify.picking import pick_next
from ..classify.summary import advise_encoder
from ..classify.training import Method, Trainer
from ..encoders.choice import EncoderOption
from ..graphs.nodes import link_matrix
from ..io.archive import State, write_archive
from ..model.collection import X_SOURCE, Collection, Rows
from ..model.embeddings import Distil
from ..model.neighbours import nearest_links
from ..model.run import RandomState, Run
from ..model.views import Views
from ..model.walk import STILL, Custom
from ..saved.classifier import check_names, read_classifier, write_classifier
from ..text.features import TextFeatures
from ..validation.classes import place_labels, read_classes
from ..validation.labels import class_weights, encode_labels
from ..validation.options import check_choice, check_int, is_auto
from .base import GraphEstimator
from .inputs import (
    AttributeFilter,
    Classes,
    Data,
    Device,
    Graph,
    Label,
    Labels,
    NodeFilter,
    read_walk,
)


@dataclass(frozen=True)
class Explanation:
    """Why one document got its class.

    Each weight is a part of the log-odds of ``label`` against the average other class.
    """

    label: Label
    confidence: float
    words: list[tuple[str, float]]
    """The words that speak most for the label, from the document and from those linked to it."""
    documents: list[tuple[int, float]]
    """The rows of the other documents that speak most for it."""
    similar: list[tuple[int, float]] = field(default_factory=list)
    """The rows of the labelled documents of that class that are most like it, with the cosines."""


class DSGCClassifier(ClassifierMixin, GraphEstimator):
    """Label every document of a collection from a few labels, with ``Z = G X F``.

    By default it stacks ridge regression on Z's leading directions at three depths of G, logistic
    regression on words, their character n-grams and their pairs, self-training, and the votes of
    linked labels. Held-out labels weigh them.

    The paper's method is ``node_filter=2, attribute_filter="ppmi", head="mlp"``.

    Parameters
    ----------
    node_filter : "auto", None, int or callable
        G: an order of the random walk, or a function from the undirected graph to a filter.
    attribute_filter : "auto", None, "ppmi", WordGraph or Filter
        F. A ``Filter`` goes with a matrix X, and the others with texts.
    head : "auto" or "mlp"
        ``"auto"`` is that stack. ``"mlp"`` is the paper's perceptron: 64 hidden units, and
        200 epochs of Adam at 0.015.
    features : TextFeatures or None
        How texts become X. The default keeps every word and discounts repeats; for the paper's
        head it is ``TextFeatures()``.
    encoder : None, "auto", str, path or an object with ``encode(texts)``
        A pretrained sentence encoder, whose vectors count beside the words. ``"auto"`` is
        all-MiniLM-L6-v2 for English, and a multilingual model otherwise. ``None`` never touches
        the network.
    distil : "auto", None or int
        How many texts to encode, besides the labelled ones; a linear map from the words gives every
        text its vector. ``"auto"`` does that past 8 MB of text, and ``None`` never does.
    classes : list, dict or None
        The classes' names, or a dict from each to a description or a list of keywords and
        examples. They are enough to fit on, and give way to labels as those come.
    class_weight : None, "balanced" or dict
        ``"balanced"`` treats the classes as equally common, which finds more of the rare ones. A
        dict multiplies each class's odds.
    unlabelled : str, number or None
        The value of ``y`` that means no label, besides ``None``, NaN and ``""``.
    device : str
        ``"auto"``, ``"cpu"``, ``"cuda"`` or ``"mps"``. It applies to ``fit``, and to the encoder.

    Attributes
    ----------
    classes_ : the sorted classes.
    transduction_ : the class of each fitted document. Given labels are kept.
    label_distributions_ : each fitted document's probability of each class.
    labelled_ : whether each fitted document had a label.
    uninformed_ : whether each has nothing to go by, and so gets the labels' shares.
    summary_ : what was chosen, in plain words.
    estimated_accuracy_ : the expected share of right predictions, or ``None`` if it is unknown.
    accuracy_interval_ : ``(low, high)``, meant to hold that share 9 times in 10, or ``None``.
    ids_, groups_, text_columns_ : what ``save`` was given, in a loaded model; else ``None``.

    Examples
    --------
    >>> texts = ["refund my bill", "reset my password", "a wrong bill", "my password expired"]
    >>> model = DSGCClassifier().fit(texts, ["billing", "login", None, None])
    >>> model.transduction_.tolist()
    ['billing', 'login', 'billing', 'login']
    >>> model.predict(["forgot the pasword"]).tolist()
    ['login']
    """

    def __init__(
        self,
        *,
        node_filter: NodeFilter = "auto",
        attribute_filter: AttributeFilter = "auto",
        head: str = "auto",
        features: TextFeatures | None = None,
        encoder: EncoderOption | None = None,
        distil: Distil = "auto",
        classes: Classes = None,
        class_weight: Literal["balanced"] | Mapping[Label, float] | None = None,
        unlabelled: Label | None = -1,
        device: Device = "auto",
        random_state: RandomState = 0,
        n_threads: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.node_filter = node_filter
        self.attribute_filter = attribute_filter
        self.head = head
        self.features = features
        self.encoder = encoder
        self.distil = distil
        self.classes = classes
        self.class_weight = class_weight
        self.unlabelled = unlabelled
        self.device = device
        self.random_state = random_state
        self.n_threads = n_threads
        self.progress = progress

    def fit(self, X: Data, y: Labels | None = None, adjacency: Graph = None) -> Self:
        """Learn from texts or a matrix ``X``, the labels that ``y`` has, and the links.

        ``y`` may be left out if ``classes`` is given.
        """
        classes, codes, weights = self._read_labels(y)
        with self._run() as run:
            collection, method, remarks = self._prepare(X, adjacency, run, codes)
            codes = np.full(len(collection), -1) if codes is None else codes
            model, views, prediction = Trainer(collection, method, run).train(codes, weights)
        rows = np.flatnonzero(codes >= 0)
        prediction.probabilities[rows] = np.arange(len(classes)) == codes[rows, None]
        documents = Documents(replace(views.collection, F=None), codes, prediction)
        advice = advise_encoder(collection) if method.texts and not method.perceptron else ""
        summary = " ".join(filter(None, [model.summary, remarks, advice]))
        self._set_fitted(classes, replace(model, summary=summary), documents)
        return self

    def predict(self, X: Data, adjacency: Graph = None, links: Graph = None) -> np.ndarray:
        """The classes of new documents. ``adjacency`` is new × new, and ``links`` new × fitted."""
        best = self.predict_proba(X, adjacency, links).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Data, adjacency: Graph = None, links: Graph = None) -> np.ndarray:
        """Each new document's probability of each class, in the order of ``classes_``."""
        return self._predict_new(X, adjacency, links).probabilities

    def explain(
        self,
        row: int,
        n: int = 10,
        *,
        X: Data | None = None,
        adjacency: Graph = None,
        links: Graph = None,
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
            views, codes, first = self._views(fitted.collection), fitted.codes, 0
            probabilities = fitted.prediction.probabilities
        else:
            views, codes = self._new_views(X, adjacency, links)
            first = len(codes)
            probabilities = self._model.predict(views, codes).probabilities[first:]
        row = check_int("row", row, minimum=0, maximum=len(probabilities) - 1)
        best = int(probabilities[row].argmax())
        credit = self._model.explain(views, codes, first + row, best)
        if self._sources is None:
            names, words = self._column_names(), credit.terms[X_SOURCE]
        else:
            names, words = self._sources.by_word(views.collection, credit.terms)
        similar = self._similar(views, first + row, best, skip=row if X is None else -1)
        return Explanation(
            self.classes_.tolist()[best],
            float(probabilities[row, best]),
            [(names[place], float(words[place])) for place in _largest(words, n)],
            [(other, float(credit.documents[other])) for other in _largest(credit.documents, n)],
            similar[:n],
        )

    def top_words(self, n: int = 10) -> dict[Label, list[str]]:
        """For each class, the ``n`` words, or columns of a matrix, that weigh most for it."""
        check_is_fitted(self)
        names, run = self._column_names(), Run(n_threads=self.n_threads)
        identity = Rows.identity(len(names))
        single = {X_SOURCE: identity} if self._sources is None else self._sources.single_words(run)
        weights = self._model.head.column_weights(self._model.bases, single, run)
        weights -= weights.mean(axis=1, keepdims=True)
        return {
            label: names[_largest(column, check_int("n", n))].tolist()
            for label, column in zip(self.classes_.tolist(), weights.T, strict=True)
        }

    def suggest(self, n: int = 10) -> np.ndarray:
        """The rows of ``n`` unlabelled documents to label next: uncertain, typical and varied.

        The likeliest documents of ``classes`` that have no label come first.
        """
        fitted = self._fitted_documents("suggest")
        embed = partial(self._model.head.embed, self._views(fitted.collection))
        probabilities, first = fitted.prediction.probabilities, fitted.collection.first
        return pick_next(embed, probabilities, fitted.codes, first, n, self.random_state)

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

        The file holds the options, the vocabulary, the classes and the weights. Unless
        ``documents=False``, it also holds each fitted document's words, links, label and
        prediction, its id from ``ids``, and its value in each column of ``groups``. ``links`` needs
        those documents. ``text_columns`` tells the ``predict`` command which columns made the text.
        """
        check_is_fitted(self)
        fitted = self._documents if documents else None
        names = {
            "ids": self.ids_ if ids is None else ids,
            "groups": self.groups_ if groups is None else groups,
            "text_columns": self.text_columns_ if text_columns is None else text_columns,
        }
        state = self._shared_state(documents=documents)
        state |= write_classifier(self.classes_, self._model, fitted)
        write_archive(path, "classifier", state | check_names(names, fitted))

    @classmethod
    def _from_state(cls, state: State) -> Self:
        model, n_columns = cls._from_shared_state(state)
        model._set_fitted(*read_classifier(state, model._sources, n_columns))
        names = check_names(state, model._documents)
        model.ids_, model.groups_, model.text_columns_ = names.values()
        return model

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def _read_labels(
        self, y: Labels | None
    ) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None]:
        """The classes, each row's place among them or -1, and the classes' weights."""
        self._check_not_lost("class_weight")
        if self.classes is None:
            classes, codes = encode_labels(y, unlabelled=self.unlabelled)
        else:
            classes, codes = read_classes(self.classes).classes, None
            if y is not None:
                if {self.unlabelled, str(self.unlabelled)} & set(classes.tolist()) - {"None"}:
                    raise ValueError(
                        f"unlabelled={self.unlabelled!r} is one of the classes; set it to None"
                    )
                labels, codes = encode_labels(y, unlabelled=self.unlabelled, min_classes=0)
                codes = np.append(place_labels(labels, classes), -1)[codes]
        return classes, codes, class_weights(self.class_weight, classes)

    def _prepare(
        self, X: Data, adjacency: Graph, run: Run, codes: np.ndarray | None = None
    ) -> tuple[Collection, Method, str]:
        """What a ``Trainer`` needs, and what a summary should say of the sources."""
        paper = check_choice("head", self.head, ("auto", "mlp")) == "mlp"
        walk = read_walk(self.node_filter)
        about = None if self.classes is None else read_classes(self.classes)
        texts = about.texts if about else ()
        read = self._read(
            X, adjacency, run, paper=paper, subwords=not paper, codes=codes, names=texts
        )
        names = ClassNames(read.names, about.codes, about.classes) if about and read.names else None
        plain, on_texts = is_auto(self.attribute_filter), self._sources is not None
        return read.collection, Method(walk, plain, paper, on_texts, names), read.remarks

    def _set_fitted(self, classes: np.ndarray, model: Model, fitted: Documents | None) -> None:
        self.classes_, self._model, self._documents = classes, model, fitted
        self.summary_ = model.summary
        self.estimated_accuracy_ = model.estimate.accuracy if model.estimate else None
        self.accuracy_interval_ = model.estimate.interval if model.estimate else None
        self.ids_ = self.groups_ = self.text_columns_ = None
        if fitted is not None:
            self.labelled_, self.uninformed_ = fitted.codes >= 0, fitted.prediction.uninformed
            self.label_distributions_ = fitted.prediction.probabilities
            self.transduction_ = classes[self.label_distributions_.argmax(axis=1)]

    def _for_new_documents(self) -> Self:
        """A copy that holds only what predictions without links need."""
        check_is_fitted(self)
        light = copy.copy(self).set_params(node_filter="auto", attribute_filter="auto")
        for name in ("labelled_", "uninformed_", "label_distributions_", "transduction_"):
            vars(light).pop(name, None)
        needed = self._documents if self._model.neighbours else None
        light._set_fitted(self.classes_, self._model, needed)
        return light

    def _fitted_documents(self, user: str) -> Documents:
        check_is_fitted(self)
        if self._documents is None:
            raise ValueError(
                f"{user} needs the fitted documents, but the model was saved without them; "
                "save it with documents=True"
            )
        return self._documents

    def _predict_new(self, X: Data, adjacency: Graph, links: Graph) -> Prediction:
        views, codes = self._new_views(X, adjacency, links)
        whole = self._model.predict(views, codes)
        return Prediction(whole.probabilities[len(codes) :], whole.uninformed[len(codes) :])

    def _new_views(self, X: Data, adjacency: Graph, links: Graph) -> tuple[Views, np.ndarray]:
        """The views that end with the new documents, and the labels of those before them."""
        check_is_fitted(self)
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

    def _similar(self, views: Views, row: int, label: int, skip: int) -> list[tuple[int, float]]:
        """The fitted rows that were given ``label``, but for ``skip``, nearest to ``row`` first."""
        if self._documents is None or not self._model.bases:
            return []
        rows = np.setdiff1d(np.flatnonzero(self._documents.codes == label), skip)
        cosines = views.cosines(row, self._documents.collection, rows)
        return [(int(rows[at]), float(cosines[at])) for at in _largest(cosines, len(rows))]

    def _views(self, collection: Collection) -> Views:
        walk = self._restored(self._model.walk)
        return Views(collection, self._model.bases, walk, Run(n_threads=self.n_threads))


def _largest(values: np.ndarray, n: int) -> list[int]:
    """The places of up to ``n`` positive values, largest first."""
    places = np.flatnonzero(values > 0)
    return places[np.argsort(-values[places], kind="stable")[:n]].tolist()
