"""The types of the estimators' arguments, and the options as the model layer's values."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ..errors import InputError, InputTypeError
from ..features.embeddings import Distil
from ..features.texts import WordFilter
from ..features.walk import STILL, Custom, FilterBuilder, Powers, Walk
from ..filters import Filter
from ..graphs.word_graph import WordGraph
from ..validation.documents import WithVectors
from ..validation.frames import stack_vectors
from ..validation.matrices import Matrix, as_csr
from ..validation.options import check_int, is_auto

if TYPE_CHECKING:
    import torch

Data: TypeAlias = Iterable[object] | ArrayLike | sparse.sparray | sparse.spmatrix | WithVectors
"""Texts, a matrix with a row for each document, or both."""
Graph: TypeAlias = Data | None
"""A sparse matrix, an ``edge_index`` with or without weights, a NetworkX graph or a frame."""
Label: TypeAlias = str | int | float
Labels: TypeAlias = Iterable[Label | Iterable[Label] | None] | ArrayLike
Classes: TypeAlias = Iterable[Label] | Mapping[Label, str | Iterable[str] | None] | None
Device: TypeAlias = "str | torch.device"
NodeFilter: TypeAlias = Literal["auto"] | int | FilterBuilder | None
AttributeFilter: TypeAlias = WordFilter | Filter

_NODE_FILTERS = "'auto', None, an order of the random walk, or a function from graph to filter"
_ATTRIBUTE_FILTERS = (
    "'auto', None, 'ppmi', a WordGraph, a function from vocabulary to WordGraph or, "
    "with a matrix X, a filter"
)


def read_walk(option: NodeFilter) -> Walk | None:
    """The walk that ``node_filter`` asks for, or ``None`` for "auto"."""
    if isinstance(option, Filter):
        raise InputTypeError(
            "node_filter is a Filter, which is tied to one graph; pass a function that builds it, "
            "such as lambda A: dsgc_fast.filters.random_walk(A, order=2)"
        )
    if isinstance(option, Integral):
        return Powers((check_int("node_filter", option, minimum=0),))
    if callable(option):
        return Custom(option)
    if not (option is None or is_auto(option)):
        raise InputError(f"node_filter must be {_NODE_FILTERS}; got {option!r}")
    return STILL if option is None else None


def read_word_filter(option: AttributeFilter) -> WordFilter:
    """``attribute_filter``, for texts."""
    named = isinstance(option, str) and option in ("auto", "ppmi")
    if isinstance(option, Filter) or not (
        named or isinstance(option, WordGraph | None) or callable(option)
    ):
        raise InputError(f"attribute_filter must be {_ATTRIBUTE_FILTERS}; got {option!r}")
    return option


def read_matrix_filter(option: AttributeFilter, X: Matrix) -> Filter | None:
    """``attribute_filter``, for a matrix."""
    if option is None or is_auto(option):
        return None
    if not isinstance(option, Filter):
        raise InputError(
            f"attribute_filter={option!r} does not fit a matrix X, whose columns have no "
            "words; pass texts, or a filter in column order, such as graph.filter(vocabulary)"
        )
    if option.shape[0] != X.shape[1]:
        raise InputError(
            f"attribute_filter has {option.shape[0]} rows, but X has {X.shape[1]} columns; "
            "build it over X's columns, as graph.filter(vocabulary) does"
        )
    return option


def read_distil(option: Distil) -> Distil:
    if isinstance(option, str) and not is_auto(option):
        raise InputError(f"distil must be 'auto', None or a number of texts; got {option!r}")
    return option if isinstance(option, str | None) else check_int("distil", option)


def read_vectors(vectors: Data, n_texts: int, n_columns: int | None = None) -> Matrix:
    """The matrix of ``WithVectors``."""
    from sklearn.utils import check_array

    if sparse.issparse(vectors := stack_vectors(vectors, "vectors")):
        vectors = as_csr(vectors, "vectors", np.float32)
    matrix = check_array(vectors, "csr", dtype=np.float32, order="C", input_name="vectors")
    if matrix.shape[0] != n_texts:
        raise InputError(
            f"there are {matrix.shape[0]:,} vectors for {n_texts:,} texts; give one for each"
        )
    if n_columns not in (None, matrix.shape[1]):
        raise InputError(
            f"the vectors have {matrix.shape[1]:,} columns, but the model's had {n_columns:,}"
        )
    return matrix


def check_no_new_documents(**arguments: object) -> None:
    """Refuse the arguments that mean nothing without ``X``."""
    if given := [name for name, value in arguments.items() if value is not None]:
        raise InputError(f"{' and '.join(given)} would describe new documents; pass those as X")
