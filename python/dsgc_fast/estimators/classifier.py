"""``DSGCClassifier``: a label for every document, from a few."""

import copy
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Literal, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from ..classify.model import Documents, Model
from ..classify.names import ClassNames
from ..classify.picking import pick_next
from ..classify.summary import advise_encoder, describe_missing
from ..classify.survey import survey
from ..classify.training import Method, Trainer
from ..encoders.choice import EncoderOption
from ..io.archive import State, write_archive
from ..model.collection import Collection
from ..model.embeddings import Distil
from ..model.run import RandomState, Run
from ..saved.classifier import check_names, read_classifier, write_classifier
from ..text.features import TextFeatures
from ..validation.classes import class_texts, read_classes
from ..validation.label_sets import Labelling, read_labels
from ..validation.labels import check_label_count, class_weights
from ..validation.options import check_choice, check_flag, is_auto
from .checking import Checker
from .explaining import Explainer
from .explaining import Explanation as Explanation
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

# What a fit knows of its own documents.
_OF_DOCUMENTS = (
    *("labelled_", "uninformed_", "label_distributions_", "transduction_"),
    *("confidence_", "novelty_", "missing_classes_"),
)


class DSGCClassifier(ClassifierMixin, Explainer, Checker):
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
    multilabel : bool
        Whether a document may have several classes. ``y`` then has a list for each row, with
        ``None`` or ``[]`` where there is none yet, or is an indicator matrix.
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
    transduction_ : the class of each fitted document, or with ``multilabel`` a boolean for each
        class. Given labels are kept.
    label_distributions_ : each fitted document's probability of each class.
    confidence_ : the probability that its ``transduction_`` is right.
    novelty_ : from 0 to 1, how clearly it is of none of the classes; ``None`` for the paper's head.
    missing_classes_ : large groups that no class explains, each with its share, words and rows.
    thresholds_ : with ``multilabel``, the probability above which each class is given.
    min_confidence_ : the threshold that ``audit`` set, or ``None``.
    labelled_ : whether each fitted document had a label.
    uninformed_ : whether each has nothing to go by, and so gets the labels' shares.
    summary_ : what was chosen, in plain words.
    estimated_accuracy_ : the expected share of right predictions for the unlabelled documents, or
        ``None`` if it is unknown.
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
        multilabel: bool = False,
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
        self.multilabel = multilabel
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
        (classes, codes, sets), weights = self._read_labels(y)
        with self._run() as run:
            collection, method, remarks = self._prepare(
                X, adjacency, run, None if y is None else codes
            )
            codes = np.full(len(collection), -1) if y is None else codes
            trainer = Trainer(collection, method, run)
            model, views, prediction = trainer.train(codes, weights, sets)
            documents = Documents(replace(views.collection, F=None), codes, prediction)
            model, documents = survey(trainer, model, documents, self._column_names())
        prediction.probabilities[codes >= 0] = model.indicators(codes[codes >= 0])
        advice = advise_encoder(collection) if method.texts and not method.perceptron else ""
        missing = map(describe_missing, documents.missing)
        summary = " ".join(filter(None, [model.summary, *missing, remarks, advice]))
        self._set_fitted(classes, replace(model, summary=summary), documents)
        return self

    def score(self, X: Data, y: Labels, sample_weight: np.ndarray | None = None) -> float:
        """The share of new documents that ``predict`` gets right, in every class."""
        check_is_fitted(self)
        if self._model.output.sets is None:
            return float(super().score(X, y, sample_weight))
        (truth, known), decisions = self._answers(y), self.predict(X)
        check_label_count(known, len(decisions))
        return float(np.average(known & (decisions == truth).all(axis=1), weights=sample_weight))

    def suggest(self, n: int = 10) -> np.ndarray:
        """The rows of ``n`` unlabelled documents to label next: uncertain, typical and varied.

        The likeliest documents of ``classes`` that have no label come first.
        """
        fitted = self._fitted_documents("suggest")
        embed = partial(self._model.head.embed, self._views(fitted.collection))
        return pick_next(embed, self._model, fitted, n, self.random_state)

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
        self, y: Labels | None, min_classes: int = 2
    ) -> tuple[Labelling, np.ndarray | None]:
        """The labels, which have no rows if there are only names, and the classes' weights."""
        self._check_not_lost("class_weight")
        named = columns = None
        if self.classes is not None:
            named = read_classes(self.classes).classes
            columns = np.array(list(class_texts(self.classes)), object)
            if y is None:
                y = []
            elif {self.unlabelled, str(self.unlabelled)} & set(named.tolist()) - {"None"}:
                raise ValueError(
                    f"unlabelled={self.unlabelled!r} is one of the classes; set it to None"
                )
        labels = read_labels(
            y,
            multilabel=check_flag("multilabel", self.multilabel),
            unlabelled=self.unlabelled,
            named=named,
            columns=columns,
            min_classes=min_classes,
        )
        return labels, class_weights(self.class_weight, labels.classes) if min_classes else None

    def _prepare(
        self, X: Data, adjacency: Graph, run: Run, codes: np.ndarray | None = None
    ) -> tuple[Collection, Method, str]:
        """What a ``Trainer`` needs, and what a summary should say of the sources."""
        paper = check_choice("head", self.head, ("auto", "mlp")) == "mlp"
        walk = read_walk(self.node_filter)
        if paper and self.multilabel:
            raise ValueError("the paper's head gives one class a document; drop multilabel or head")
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
        self.thresholds_ = getattr(model.output, "thresholds", None)
        self.ids_ = self.groups_ = self.text_columns_ = None
        if fitted is not None:
            self.labelled_, self.uninformed_ = fitted.codes >= 0, fitted.prediction.uninformed
            self.label_distributions_ = fitted.prediction.probabilities
            self.transduction_ = self._decide(self.label_distributions_)
            self.confidence_ = model.output.confidence(self.label_distributions_)
            self.novelty_, self.missing_classes_ = fitted.prediction.novelty, list(fitted.missing)

    def _for_new_documents(self) -> Self:
        """A copy that holds only what predictions without links need."""
        check_is_fitted(self)
        light = copy.copy(self).set_params(node_filter="auto", attribute_filter="auto")
        for name in _OF_DOCUMENTS:
            vars(light).pop(name, None)
        needed = self._documents if self._model.neighbours else None
        light._set_fitted(self.classes_, self._model, needed)
        return light
