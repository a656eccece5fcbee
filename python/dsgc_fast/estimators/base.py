"""What the estimators share: from their arguments to the model layer, and to a saved file."""

import copy
import inspect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse

from ..encoders.choice import EncoderOption
from ..errors import InputError, InputTypeError
from ..features.collection import EMBEDDINGS, Collection, matrix_collection
from ..features.embeddings import Distil, Encoding, embed_rows
from ..features.memory import NO_TARGETS, Size, Targets, count_tokens
from ..features.run import RandomState, Run, generator
from ..features.texts import TextPlan, TextSources, everyday_options
from ..features.walk import Custom, Walk
from ..graphs.nodes import node_graph
from ..io.archive import State
from ..progress import Progress
from ..saved.options import Lost, read_options, write_options
from ..saved.sources import read_sources, write_sources
from ..text.read_ahead import ReadAhead
from ..text.vectorizer import Vectorizer
from ..validation.documents import split_texts
from ..validation.frames import Index
from ..validation.graph_data import edges_of
from ..validation.labels import check_label_count
from ..validation.matrices import Matrix, as_csr
from ..validation.options import check_int
from ..validation.order import check_same_order
from .inputs import (
    AttributeFilter,
    Data,
    Device,
    Graph,
    NodeFilter,
    read_distil,
    read_matrix_filter,
    read_vectors,
    read_word_filter,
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
        n_threads = None if self.n_threads is None else check_int("n_threads", self.n_threads)
        before = dict(vars(self))
        try:
            with Progress(self.progress) as bar:
                rng = generator(self.random_state) if fitting else np.random.default_rng(0)
                yield Run(rng, n_threads, bar, self.device, memory_limit=self.memory_limit)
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
        self._check_not_lost("node_filter", "attribute_filter", "encoder")
        check_same_order(X)
        adjacency = edges_of(X, adjacency)
        texts, matrix = (X, None) if isinstance(X, ReadAhead) else split_texts(X)
        if texts is None:
            for name in ("features", "encoder", "classes"):
                if getattr(self, name, None) is not None:
                    raise InputError(f"{name} applies to texts, but X is a matrix; leave it None")
            rows = self._read_matrix(matrix, reset=True)
            check_label_count(codes, rows.shape[0])
            graph = node_graph(adjacency, rows.shape[0], run.n_threads)
            size = Size(rows.shape[0], rows.size, graph.nnz, columns=rows.shape[1])
            self._check_memory(size, targets, streams=False)
            self._sources = self.features_ = None
            F = read_matrix_filter(self.attribute_filter, rows)
            collection = matrix_collection(rows, graph, F, copies=not paper)
            n_copies = len(collection) - len(collection.distinct)
            about = f"Copies of a row count once ({n_copies:,} of the rows)." if n_copies else ""
            return Read(collection, about)
        check_label_count(codes, len(texts))
        graph, distil = node_graph(adjacency, len(texts), run.n_threads), read_distil(self.distil)
        vectors = None if matrix is None else read_vectors(matrix, len(texts))
        if self.encoder is not None and vectors is not None:
            raise InputError("the texts come with vectors of their own; give those or an encoder")
        if paper and (self.encoder is not None or vectors is not None or names):
            raise InputError("the paper's method takes no encoder, no vectors and no class names")
        size = Size(
            len(texts),
            count_tokens(texts),
            graph.nnz,
            self.encoder is not None or vectors is not None,
        )
        self._check_memory(size, targets, streams=subwords)
        features = self._new_features(paper=paper)
        word_filter = read_word_filter(self.attribute_filter)
        plan = TextPlan(
            features,
            word_filter,
            subwords,
            any_word=self.features is None,
            copies=not paper,
            placeholders=self._drops_placeholders,
        )
        self._sources, collection, repeats = plan.fit(texts, graph, run)
        self.features_ = features
        for stale in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(stale, None)
        described = self._sources.read(names, node_graph(None, len(names)), run) if names else None
        spaced = texts[:: 1 + len(texts) // _SAMPLE] if names else ()
        sample = [text for text in spaced if isinstance(text, str)]
        if vectors is not None:
            embedded = embed_rows(vectors, collection, run)
        elif self.encoder is not None:
            labelled = np.flatnonzero([] if codes is None else codes >= 0)
            encoding = Encoding(self.encoder, distil, labelled, names)
            own = self._sources.own_words(texts, collection)
            embedded = encoding.fit(own, tuple(features.vocabulary_), collection, run)
        else:
            return Read(collection, repeats, described, None, sample)
        self._sources = replace(self._sources, embeddings=embedded.source)
        if described is not None and embedded.names is not None:
            described = described.with_source(EMBEDDINGS, embedded.names)
        remarks = f"{embedded.summary} {repeats}".strip()
        return Read(embedded.collection, remarks, described, embedded.name_cosines, sample)

    def _check_memory(self, size: Size, targets: Targets, *, streams: bool) -> None:
        raise NotImplementedError

    def _read_again(
        self, X: Data, adjacency: Graph, *, n_threads: int | None, progress: bool | None
    ) -> Collection:
        """The fitted documents' X, graph and F, with this estimator left unchanged."""
        reader = copy.copy(self)
        reader.features, reader.encoder = self.features_, None
        run = Run(n_threads=n_threads, progress=Progress(progress))
        collection = reader._read(X, adjacency, run).collection
        if not np.array_equal(reader._column_names(), self._column_names()):
            raise InputError("X gives other columns than the model was fitted on; pass the same X")
        return collection

    def _read_new(self, X: Data, adjacency: Graph, run: Run) -> Collection:
        """Documents that arrive after fitting, in the fitted columns."""
        check_same_order(X)
        adjacency = edges_of(X, adjacency)
        texts, matrix = split_texts(X, () if self.features_ is None else self.features_.vocabulary_)
        if self._sources is None:
            if texts is not None:
                raise InputError(
                    "X holds texts, but the model was fitted on a matrix; "
                    f"pass a matrix with the same {self.n_features_in_} columns"
                )
            rows = self._read_matrix(matrix, reset=False)
            graph = node_graph(adjacency, rows.shape[0], run.n_threads)
            return matrix_collection(rows, graph, copies=True)
        if texts is None:
            if not (isinstance(matrix, list) and not matrix):
                raise InputError("X holds numbers, but the model was fitted on texts; pass texts")
            texts, matrix = [], None
        if texts and self._takes_vectors == (matrix is None):
            raise InputError(
                "the model was fitted on texts with vectors; pass WithVectors(texts, vectors)"
                if matrix is None
                else "the model was fitted without vectors of yours; pass the texts alone"
            )
        collection = self._sources.read(
            texts, node_graph(adjacency, len(texts), run.n_threads), run
        )
        if (source := self._sources.embeddings) is None:
            return collection
        if texts and matrix is not None:
            vectors = read_vectors(matrix, len(texts), len(source.basis.directions))
            return source.read_vectors(vectors, collection, run)
        option = None if isinstance(self.encoder, Lost) else self.encoder
        own = partial(self._sources.own_words, texts, collection)
        return source.read_texts(own, collection, option, run)

    @property
    def _has_embeddings(self) -> bool:
        return self._sources is not None and self._sources.embeddings is not None

    @property
    def _takes_vectors(self) -> bool:
        """Whether the fitted texts came with the user's own vectors."""
        source = None if self._sources is None else self._sources.embeddings
        return source is not None and source.encoder is None

    def _column_names(self) -> np.ndarray:
        """The word, the table's heading or else the number of each column."""
        if self.features_ is not None:
            return np.array(list(self.features_.vocabulary_), object)
        if hasattr(self, "feature_names_in_"):
            return self.feature_names_in_
        return np.arange(self.n_features_in_).astype(str).astype(object)

    def _read_matrix(self, matrix: Data, *, reset: bool) -> Matrix:
        from sklearn.utils.validation import validate_data

        if sparse.issparse(matrix):
            matrix = as_csr(matrix, "X", np.float32)
        try:
            return validate_data(
                self, matrix, reset=reset, accept_sparse="csr", dtype=np.float32, order="C"
            )
        except ValueError as error:
            if "convert string to float" not in str(error):
                raise
            raise InputError(
                f"X has several columns, so they must hold numbers ({error!s:.100}); pass one "
                "column of texts, or join them into one"
            ) from error

    def _new_features(self, *, paper: bool) -> Vectorizer:
        if not isinstance(self.features, Vectorizer | None):
            raise InputTypeError(
                f"features must be a dsgc_fast.TextFeatures or None; got {self.features!r}. "
                "To use another vectoriser, pass its matrix as X"
            )
        if self.features is not None:
            features = self._unfitted(self.features)
        else:
            # A word graph from elsewhere has the words of the plain tokeniser.
            fold = isinstance(self.attribute_filter, str | None)
            features = self._vectorizer_type()
            vars(features).update({} if paper else everyday_options(fold=fold))
        for name in ("n_threads", "progress"):
            if getattr(features, name) is None:
                setattr(features, name, getattr(self, name))
        return features

    def _unfitted(self, features: Vectorizer) -> Vectorizer:
        return copy.copy(features)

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
        if self._sources is not None:
            inputs = write_sources(self._sources, documents=documents)
        else:
            names = getattr(self, "feature_names_in_", None)
            inputs = {"columns": self.n_features_in_, "names": None if names is None else (*names,)}
        options = {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}
        inputs["link_separator"] = "auto" if self._link_separator is None else self._link_separator
        return {"options": write_options(options), "inputs": inputs}

    @classmethod
    def _from_shared_state(cls, state: State) -> tuple[Self, int]:
        """Undo ``_shared_state``. Returns the estimator, and the number of columns of X."""
        model, inputs = cls(**read_options(state["options"])), state["inputs"]
        # Format version 1 has none, and its cells were never split.
        model._link_separator = str(inputs.get("link_separator", ""))
        if "features" in inputs:
            model._sources = read_sources(inputs)
            model.features_ = model._sources.features
            return model, len(model.features_.vocabulary_)
        model._sources = model.features_ = None
        model.n_features_in_ = check_int("columns", inputs["columns"])
        if inputs["names"] is not None:
            if len(inputs["names"]) != model.n_features_in_:
                raise InputError("the column names do not match the number of columns")
            model.feature_names_in_ = np.array(inputs["names"], dtype=object)
        return model, model.n_features_in_
