"""What the estimators share: from their arguments to the model layer, and to a saved file."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import ClassVar, NamedTuple, Self

import numpy as np

from ..encoders.choice import EncoderOption
from ..errors import InputError, InputTypeError
from ..features.collection import Collection
from ..features.embeddings import Distil
from ..features.memory import NO_TARGETS, Size, Targets
from ..features.options import FeatureOptions, RandomState
from ..features.run import Run
from ..features.space import FeatureSpace, fit_features
from ..features.texts import FeaturePlan, TextSources
from ..features.walk import Custom, Walk
from ..io.archive import State
from ..progress import Progress
from ..saved.options import Lost, read_options, write_options
from ..saved.sources import read_space, write_space
from ..tables.documents import as_documents
from ..text.tfidf import PAPER_TEXT, TextSettings
from ..text.vectorizer import Vectorizer
from ..validation.frames import Index
from ..validation.label_sets import Labelling
from ..validation.labels import check_label_count
from .inputs import (
    AttributeFilter,
    Data,
    Device,
    Graph,
    NodeFilter,
)

# The texts in which the wording of the classes' names is looked for.
_SAMPLE = 2_000


class Read(NamedTuple):
    collection: Collection
    remarks: str
    """What a summary should say of the encoder and the repeats."""
    names: Collection | None = None
    """The descriptions of the classes, as documents."""
    name_cosines: np.ndarray | None = None
    """Those descriptions × some of the texts, by the encoder."""
    sample: Sequence[str] = ()
    """Some of the texts, if there are descriptions."""


class GraphEstimator:
    """Reads ``X`` and ``adjacency`` for a subclass that has the options annotated below.

    Fitting sets ``features_``: the fitted ``TextFeatures``, or ``None`` after a matrix, which sets
    ``n_features_in_`` and, for a table, ``feature_names_in_``.

    Importing scikit-learn takes longer than a fit on texts, so only ``ScikitEstimator`` adds it.
    A matrix needs that class.
    """

    _drops_placeholders = False
    node_filter: NodeFilter
    attribute_filter: AttributeFilter
    features: Vectorizer | None
    encoder: EncoderOption | None
    distil: Distil
    device: Device
    random_state: RandomState
    n_threads: int | None
    progress: bool | None
    memory_limit: float | str | None

    features_: Vectorizer | None
    _sources: TextSources | None
    n_features_in_: int
    feature_names_in_: np.ndarray
    _vectorizer_type: ClassVar[type[Vectorizer]] = Vectorizer
    _pandas_index: Index = ()
    text_columns_: Sequence[str] | None
    _link_separator: str | None = None
    """The ``--link-separator`` of the command that made the model, which ``predict`` repeats."""

    def __sklearn_is_fitted__(self) -> bool:
        raise NotImplementedError

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            from sklearn.utils.validation import check_is_fitted

            check_is_fitted(self)

    @contextmanager
    def _run(self, *, fitting: bool = True) -> Iterator[Run]:
        """The run of one call. If it fails or is interrupted, the estimator stays as it was."""
        before = dict(vars(self))
        try:
            with self._options().run(fitting=fitting) as run:
                yield run
        except BaseException:
            self.__dict__ = before  # New features must not meet an earlier fit's weights.
            raise

    def _read(
        self,
        X: Data,
        adjacency: Graph,
        run: Run,
        *,
        paper: bool = False,
        subwords: bool = False,
        codes: np.ndarray | None = None,
        names: Sequence[str] = (),
        targets: Targets = NO_TARGETS,
    ) -> Read:
        """Fit the sources. ``codes`` are the documents' labels, and ``names`` describe classes."""
        documents = as_documents(X, adjacency, n_threads=run.n_threads)
        if codes is not None:
            check_label_count(codes, len(documents))
            documents = replace(documents, labels=Labelling(np.zeros(0), codes, None))

        def check_size(size: Size) -> None:
            if paper and (size.encoded or names):
                raise InputError(
                    "the paper's method takes no encoder, no vectors and no class names"
                )
            self._check_memory(size, targets, streams=subwords and size.columns is None)

        plan = FeaturePlan(
            text=PAPER_TEXT if paper else TextSettings(),
            ngrams=subwords,
            streams=subwords,
            copies=not paper,
            placeholders=self._drops_placeholders,
        )
        space, collection, remarks, *rest = fit_features(
            documents, self._options(), run, plan, check_size=check_size, names=names
        )
        self._set_space(space)
        return Read(collection, remarks.full, *rest)

    def _options(self) -> FeatureOptions:
        if not isinstance(self.features, Vectorizer | None):
            raise InputTypeError(
                f"features must be a dsgc_fast.TextFeatures or None; got {self.features!r}. "
                "To use another vectoriser, pass its matrix as X"
            )
        given = {name: getattr(self, name) for name in vars(FeatureOptions())}
        return FeatureOptions(**given | {"features": self.features and self.features.settings})

    def _set_space(self, space: FeatureSpace) -> None:
        self._space, self._sources = space, space.texts
        if space.texts is None or self._vectorizer_type is not Vectorizer:
            from ..scikit import set_input_attributes

            return set_input_attributes(self, space)
        self.features_ = Vectorizer(**vars(space.texts.tfidf.settings))
        self.features_.set_fitted(space.texts.tfidf)

    def _check_memory(self, size: Size, targets: Targets, *, streams: bool) -> None:
        raise NotImplementedError

    def _read_again(
        self, X: Data, adjacency: Graph, *, n_threads: int | None, progress: bool | None
    ) -> Collection:
        """The fitted documents' X, graph and F, with this estimator left unchanged."""
        run = Run(n_threads=n_threads, progress=Progress(progress))
        documents = as_documents(X, adjacency)
        return self._space.read_fitted(documents, self._options(), run)

    def _read_new(self, X: Data, adjacency: Graph, run: Run) -> Collection:
        documents = as_documents(X, adjacency, words=self._space.words)
        return self._space.read(documents, run, self.encoder)

    @property
    def _has_embeddings(self) -> bool:
        return self._space.has_embeddings

    @property
    def _takes_vectors(self) -> bool:
        return self._space.takes_vectors

    def _column_names(self) -> np.ndarray:
        return self._space.column_names

    def _check_not_lost(self, *names: str) -> None:
        for name in names:
            if isinstance(option := getattr(self, name), Lost):
                option()

    def _restored(self, walk: Walk) -> Walk:
        """``walk``, with the function that was given back in place of one that a file lost."""
        lost = isinstance(walk, Custom) and isinstance(walk.build, Lost)
        return Custom(self.node_filter) if lost and callable(self.node_filter) else walk

    def _shared_state(self, *, documents: bool) -> State:
        """The options, and what ``_read_new`` needs, for a saved file."""
        inputs = write_space(self._space, documents=documents)
        options = {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}
        options["features"] = self._options().features
        inputs["link_separator"] = "auto" if self._link_separator is None else self._link_separator
        return {"options": write_options(options), "inputs": inputs}

    @classmethod
    def _from_shared_state(cls, state: State) -> tuple[Self, int]:
        """Undo ``_shared_state``. Returns the estimator, and the number of columns of X."""
        model, inputs = cls(**read_options(state["options"])), state["inputs"]
        # Format version 1 has none, and its cells were never split.
        model._link_separator = str(inputs.get("link_separator", ""))
        if isinstance(model.features, TextSettings):
            model.features = cls._vectorizer_type(**vars(model.features))
        model._set_space(read_space(inputs))
        return model, model._space.n_columns
