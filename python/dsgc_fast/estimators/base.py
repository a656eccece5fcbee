"""What the estimators share: from texts or a matrix, and links, to the parts of Z = G X F."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from ..filters import Filter, random_walk
from ..graphs.nodes import node_graph
from ..graphs.ppmi import ppmi_graph
from ..graphs.word_graph import WordGraph
from ..io.archive import State
from ..text.features import TextFeatures
from ..validation.documents import split_texts
from ..validation.matrices import Matrix, as_csr
from ..validation.options import check_int

PAPER_ORDER = 2
# Edges kept for each word under attribute_filter="auto".
AUTO_TOP_K = 256

_NODE_FILTERS = "'auto', None, an order of the random walk, or a function from graph to filter"
_ATTRIBUTE_FILTERS = (
    "'auto', None, 'ppmi', a WordGraph, a function from vocabulary to WordGraph or, "
    "with a matrix X, a filter"
)


@dataclass(frozen=True)
class Collection:
    """The documents that an estimator is fitted on."""

    X: Matrix
    """Float32, with a row for each document."""
    graph: sparse.csr_array
    """Undirected, with a zero diagonal; it has no entries when no links were given."""
    F: Filter | None
    """The attribute filter, or ``None`` for the identity."""


def is_auto(option: object) -> bool:
    """Whether an option of any type is the string ``"auto"``."""
    return isinstance(option, str) and option == "auto"


def check_node_filter(option: Any) -> None:
    """Refuse a ``node_filter`` of the wrong kind, before any work is done."""
    if isinstance(option, Filter):
        raise TypeError(
            "node_filter is a Filter, which is tied to one graph; pass a function that builds it, "
            "such as lambda A: dsgc_fast.filters.random_walk(A, order=2)"
        )
    if isinstance(option, Integral):
        check_int("node_filter", option, minimum=0)
    elif not (option is None or is_auto(option) or callable(option)):
        raise ValueError(f"node_filter must be {_NODE_FILTERS}; got {option!r}")


def build_node_filter(option: Any, graph: sparse.csr_array) -> Filter | None:
    """G for a checked ``node_filter``, or ``None`` for the identity. "auto" gives the paper's."""
    if not callable(option):
        order = PAPER_ORDER if is_auto(option) else option
        return random_walk(graph, order=order) if order and graph.nnz else None
    G = option(graph.copy())
    if not isinstance(G, Filter) or G.shape != graph.shape:
        raise TypeError(
            f"the node_filter function must return a Filter of shape {graph.shape}, "
            f"such as dsgc_fast.filters.random_walk(A); got {G!r}"
        )
    return G


class GraphEstimator(BaseEstimator):
    """Reads ``X`` and ``adjacency`` for a subclass that has the options annotated below.

    Fitting sets ``features_``: the fitted ``TextFeatures``, or ``None`` after a matrix, which sets
    ``n_features_in_`` and, for a table, ``feature_names_in_``.
    """

    node_filter: Any
    attribute_filter: Any
    features: TextFeatures | None
    n_threads: int | None
    progress: bool | None

    features_: TextFeatures | None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _read_collection(
        self, X: Any, adjacency: Any, *, auto_top_k: int | None = AUTO_TOP_K
    ) -> Collection:
        """Fit the features, and build the graph and F. Texts are tokenised once."""
        check_node_filter(self.node_filter)
        texts, matrix = split_texts(X)
        if texts is None:
            if self.features is not None:
                raise ValueError("features applies to texts, but X is a matrix; leave it None")
            rows = self._read_matrix(matrix, reset=True)
            self.features_ = None
            return Collection(rows, _graph(adjacency, rows.shape[0]), self._matrix_filter(rows))
        graph = _graph(adjacency, len(texts))
        features = self._new_features()
        rows, corpus = features.fit_encode(texts)
        F = self._word_filter(features, corpus, auto_top_k)
        self.features_ = features
        for stale in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(stale, None)
        return Collection(rows, graph, F)

    def _read_new(self, X: Any) -> Matrix:
        """The rows of documents that arrive after fitting, in the fitted columns."""
        texts, matrix = split_texts(X)
        if self.features_ is None:
            if texts is not None:
                raise ValueError(
                    "X holds texts, but the model was fitted on a matrix; "
                    f"pass a matrix with the same {self.n_features_in_} columns"
                )
            return self._read_matrix(matrix, reset=False)
        if texts is not None:
            return self.features_.transform(texts)
        if isinstance(matrix, list) and not matrix:
            return sparse.csr_array((0, len(self.features_.vocabulary_)), dtype=np.float32)
        raise ValueError("X holds numbers, but the model was fitted on texts; pass texts")

    def _column_names(self) -> np.ndarray:
        """The word, the table's heading or else the number of each column."""
        if self.features_ is not None:
            return self.features_.get_feature_names_out()
        if hasattr(self, "feature_names_in_"):
            return self.feature_names_in_
        return np.arange(self.n_features_in_).astype(str).astype(object)

    def _read_matrix(self, matrix: Any, *, reset: bool) -> Matrix:
        if sparse.issparse(matrix):
            matrix = as_csr(matrix, "X", np.float32)
        return validate_data(
            self, matrix, reset=reset, accept_sparse="csr", dtype=np.float32, order="C"
        )

    def _new_features(self) -> TextFeatures:
        if not isinstance(self.features, TextFeatures | None):
            raise TypeError(
                f"features must be a dsgc_fast.TextFeatures or None; got {self.features!r}. "
                "To use another vectoriser, pass its matrix as X"
            )
        features = TextFeatures() if self.features is None else clone(self.features)
        for name in ("n_threads", "progress"):
            if getattr(features, name) is None:
                setattr(features, name, getattr(self, name))
        return features

    def _word_filter(
        self, features: TextFeatures, corpus: Any, auto_top_k: int | None
    ) -> Filter | None:
        option = self.attribute_filter
        if option is None:
            return None
        if isinstance(option, str) and option in ("auto", "ppmi"):
            top_k = auto_top_k if option == "auto" else None
            return ppmi_graph(
                corpus, top_k=top_k, n_threads=self.n_threads, progress=self.progress
            ).filter()
        words = tuple(features.vocabulary_)
        if callable(option) and not isinstance(option, Filter):
            option = option(words)
        if not isinstance(option, WordGraph):
            raise ValueError(f"attribute_filter must be {_ATTRIBUTE_FILTERS}; got {option!r}")
        return option.filter(words)

    def _matrix_filter(self, X: Matrix) -> Filter | None:
        option = self.attribute_filter
        if option is None or is_auto(option):
            return None
        if not isinstance(option, Filter):
            raise ValueError(
                f"attribute_filter={option!r} does not fit a matrix X, whose columns have no "
                "words; pass texts, or a filter in column order, such as graph.filter(vocabulary)"
            )
        if option.shape[0] != X.shape[1]:
            raise ValueError(
                f"attribute_filter has {option.shape[0]} rows, but X has {X.shape[1]} columns; "
                "build it over X's columns, as graph.filter(vocabulary) does"
            )
        return option

    def _inputs_state(self) -> State:
        """What ``_read_new`` needs, for a saved file."""
        if self.features_ is not None:
            return {"features": self.features_._state()}
        names = getattr(self, "feature_names_in_", None)
        return {"columns": self.n_features_in_, "names": None if names is None else tuple(names)}

    def _restore_inputs(self, state: State) -> int:
        """Undo ``_inputs_state``, and return the number of columns."""
        if "features" in state:
            self.features_ = TextFeatures._from_state(state["features"])
            return len(self.features_.vocabulary_)
        self.features_ = None
        self.n_features_in_ = check_int("columns", state["columns"])
        if state["names"] is not None:
            if len(state["names"]) != self.n_features_in_:
                raise ValueError("the column names do not match the number of columns")
            self.feature_names_in_ = np.array(state["names"], dtype=object)
        return self.n_features_in_


def _graph(adjacency: Any, n_nodes: int) -> sparse.csr_array:
    if adjacency is None:
        return sparse.csr_array((n_nodes, n_nodes), dtype=np.float32)
    return node_graph(adjacency, n_nodes)
