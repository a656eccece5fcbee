"""``Labeller``: the options of the classifier, and its fitting and saving."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Literal, Self

import numpy as np

from ..classify.model import Documents, Model
from ..classify.names import ClassNames
from ..classify.summary import advise_encoder
from ..classify.training import Method, Trainer
from ..encoders.choice import EncoderOption
from ..errors import InputError
from ..features.collection import Collection
from ..features.embeddings import Distil
from ..features.memory import (
    NO_TARGETS,
    SAMPLE_THEN_PREDICT,
    TORCH,
    Size,
    Targets,
    check_memory,
    classifier_bytes,
)
from ..features.run import RandomState, Run
from ..io.archive import State, write_archive
from ..review.picking import pick_next
from ..review.survey import survey
from ..saved.classifier import read_classifier, write_classifier
from ..saved.origin import Groups, read_origin, write_origin
from ..saved.rare_words import without_rare_words
from ..text.vectorizer import Vectorizer
from ..validation.classes import class_texts, read_classes
from ..validation.frames import Frame
from ..validation.graph_data import labels_of
from ..validation.ids import Id, as_texts
from ..validation.label_sets import Labelling, read_labels
from ..validation.labels import class_weights
from ..validation.options import check_choice, check_flag, is_auto
from ..validation.order import check_same_order
from .checking import Checker
from .explaining import Explainer
from .identity import Identities
from .inputs import (
    AttributeFilter,
    Classes,
    Data,
    Device,
    Graph,
    Label,
    Labels,
    NodeFilter,
    check_no_new_documents,
    read_walk,
)


class Labeller(Explainer, Checker):
    """``DSGCClassifier`` on texts, without scikit-learn, so that the command starts at once."""

    groups_: Groups | None

    def __init__(
        self,
        *,
        node_filter: NodeFilter = "auto",
        attribute_filter: AttributeFilter = "auto",
        head: str = "auto",
        features: Vectorizer | None = None,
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
        memory_limit: float | str | None = None,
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
        self.memory_limit = memory_limit

    def fit(
        self,
        X: Data,
        y: Labels | None = None,
        adjacency: Graph = None,
        *,
        ids: Iterable[Id] | None = None,
    ) -> Self:
        """Learn from texts or a matrix ``X``, the labels that ``y`` has, and the links.

        ``y`` may be left out if ``classes`` is given. With the documents' ``ids``, a data frame
        or a NetworkX graph as ``adjacency`` names those, as for :func:`dsgc_fast.link_ids`.
        """
        check_same_order(X, y=(y := labels_of(X, y)), ids=ids)
        (classes, codes, sets), weights = self._read_labels(y)
        identities, adjacency = Identities.read(X, ids, adjacency)
        if y is not None:
            identities.check_count(len(codes))
        with self._run() as run:
            targets = Targets(len(classes), int(np.sum(codes >= 0)))
            collection, method, remarks = self._prepare(
                X, adjacency, run, None if y is None else codes, targets
            )
            identities.check_count(len(collection))
            codes = np.full(len(collection), -1) if y is None else codes
            trainer = Trainer(collection, method, run)
            model, views, prediction = trainer.train(codes, weights, sets)
            documents = Documents(replace(views.collection, F=None), codes, prediction)
            model, documents = survey(trainer, model, documents, self._column_names())
        prediction.set_given(codes >= 0, model.indicators(codes[codes >= 0]))
        advice = advise_encoder(collection) if method.texts and not method.perceptron else ""
        summary = " ".join(filter(None, [model.summary, remarks, advice]))
        self._set_fitted(classes, replace(model, summary=summary), documents)
        self.ids_, self._pandas_index = identities
        return self

    def to_frame(
        self,
        X: Data | None = None,
        *,
        ids: Iterable[Id] | None = None,
        adjacency: Graph = None,
        links: Graph = None,
        backend: str = "pandas",
    ) -> Frame:
        """The results for the fitted documents, or for the new ones of ``X``, as a data frame.

        The columns are ``id`` if there are ids, ``label``, ``confidence``, ``source`` ("given" or
        "predicted"), ``novelty`` if the model has it, and ``audit_decision`` once an audit has set
        a threshold. A pandas frame has the documents' index. ``backend`` may also be "polars" or
        "pyarrow".
        """
        if X is None:
            check_no_new_documents(ids=ids, adjacency=adjacency, links=links)
            self._check_fitted()
            identities = Identities(self.ids_, self._pandas_index)
        else:
            identities, adjacency = Identities.read(X, ids, adjacency)
        prediction, given = self._predicted(X, adjacency, links, "to_frame with no X")
        labels = self._decide(prediction.probabilities)
        if labels.ndim == 2:
            lists = (self.classes_[row].tolist() for row in labels)
            labels = np.fromiter(lists, object, len(labels))
        columns = {
            "label": labels,
            "confidence": prediction.confidence,
            "source": np.where(given, "given", "predicted"),
        }
        if prediction.novelty is not None:
            columns["novelty"] = prediction.novelty
        if (guarantee := self._model.guarantee) is not None:
            decisions = guarantee.decide(prediction, given)
            columns["audit_decision"] = decisions
        return identities.frame(columns, backend)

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
        prediction, its id from ``ids``, and a hash of its value in each column of ``groups``.
        ``links`` needs those documents. Without them, the words that only one document has are left
        out too. ``text_columns`` tells the ``predict`` command which columns made the text.
        """
        self._check_fitted()
        fitted = self._documents if documents else None
        names = {
            "ids": as_texts(self.ids_) if ids is None else ids,
            "groups": self.groups_ if groups is None else groups,
            "text_columns": self.text_columns_ if text_columns is None else text_columns,
        }
        state = self._shared_state(documents=documents)
        state |= write_classifier(self.classes_, self._model, fitted)
        state |= write_origin(
            names, None if fitted is None else len(fitted.codes), self._link_separator
        )
        if not documents:
            state = without_rare_words(
                state, None if self._documents is None else self._documents.collection
            )
        write_archive(path, "classifier", state)

    @classmethod
    def _from_state(cls, state: State) -> Self:
        model, n_columns = cls._from_shared_state(state)
        model._set_fitted(*read_classifier(state, model._sources, n_columns))
        n_documents = None if model._documents is None else len(model._documents.codes)
        model.ids_, model.groups_, model.text_columns_ = read_origin(state, n_documents)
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
                raise InputError(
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
        self,
        X: Data,
        adjacency: Graph,
        run: Run,
        codes: np.ndarray | None = None,
        targets: Targets = NO_TARGETS,
    ) -> tuple[Collection, Method, str]:
        """What a ``Trainer`` needs, and what a summary should say of the sources."""
        paper = check_choice("head", self.head, ("auto", "mlp")) == "mlp"
        walk = read_walk(self.node_filter)
        if paper and self.multilabel:
            raise InputError("the paper's head gives one class a document; drop multilabel or head")
        about = None if self.classes is None else read_classes(self.classes)
        texts = about.texts if about else ()
        read = self._read(
            X,
            adjacency,
            run,
            paper=paper,
            subwords=not paper,
            codes=codes,
            names=texts,
            targets=targets,
        )
        names = None
        if about and read.names:
            names = ClassNames(read.names, about, read.name_cosines, read.sample)
        plain, on_texts = is_auto(self.attribute_filter), self._sources is not None
        return read.collection, Method(walk, plain, paper, on_texts, names), read.remarks

    _saves_documents = False
    """Whether the limit on memory must also cover a ``save`` with the documents."""

    def _check_memory(self, size: Size, targets: Targets, *, streams: bool) -> None:
        targets = targets._replace(named=self.classes is not None)
        needed = classifier_bytes(size, targets, streams=streams, saved=self._saves_documents)
        needed += TORCH * (self.head == "mlp")
        check_memory(needed, size, self.memory_limit, SAMPLE_THEN_PREDICT)

    def _set_fitted(self, classes: np.ndarray, model: Model, fitted: Documents | None) -> None:
        self.classes_, self._model, self._documents = classes, model, fitted
        self.summary_ = model.summary
        self.estimated_accuracy_ = model.estimate.accuracy if model.estimate else None
        self.accuracy_interval_ = model.estimate.interval if model.estimate else None
        self.thresholds_ = getattr(model.output, "thresholds", None)
        self.ids_ = self.groups_ = self.text_columns_ = None
        self._pandas_index = ()
        if fitted is not None:
            self.labelled_, self.uninformed_ = fitted.codes >= 0, fitted.prediction.uninformed
            self.label_distributions_ = fitted.prediction.probabilities
            self.transduction_ = self._decide(self.label_distributions_)
            self.confidence_ = fitted.prediction.confidence
            self.novelty_, self.missing_classes_ = fitted.prediction.novelty, list(fitted.missing)
