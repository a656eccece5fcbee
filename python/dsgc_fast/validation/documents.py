"""The forms that ``X`` comes in: texts, a matrix, both, or a graph's ``Data``."""

import os
import sys
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ..devices import to_host, to_numpy
from ..errors import InputError, InputTypeError
from .frames import Index, first_column, is_dataset, is_pandas, stack_vectors

_LISTS = (list, tuple, np.ndarray)


@dataclass(frozen=True)
class WithVectors:
    """Texts with a matrix that has a row for each, such as your own embeddings. Pass it as ``X``.

    The rows count as an encoder's vectors would, so new documents must bring theirs too.
    """

    texts: Any
    vectors: Any


def as_list(column: Any) -> list[Any]:
    """The values of a pandas, Polars or Arrow column, or of any iterable, as Python objects.

    A column's missing values become ``None``.
    """
    if hasattr(column, "isna"):
        if hasattr(column, "__dask_graph__"):
            raise InputTypeError(
                "a Dask series is not in memory; compute it, or pass its data frame to "
                "dsgc_fast.distributed.fit or .classify, or the series to .predict"
            )
        return list(column.to_numpy(dtype=object, na_value=None))
    for method in ("to_pylist", "to_list", "tolist"):
        if hasattr(column, method):
            return list(getattr(column, method)())
    return list(column)


def split_texts(X: Any, words: Container[str] = ()) -> tuple[list[Any] | None, Any]:
    """Return ``(texts, None)`` if ``X`` holds documents, and ``(None, X)`` if it does not.

    ``WithVectors`` gives both. A document is a string, a list of tokens, a path, or missing.
    Rows of one string each are a table's column of texts, and no tokens, but for those that are
    among a fitted model's ``words``. ``X`` is read once.
    """
    if isinstance(X, WithVectors):
        texts, other = split_texts(X.texts, words)
        if X.vectors is None or (texts is None and not (isinstance(other, list) and not other)):
            raise InputTypeError("WithVectors takes the texts first, and then the matrix")
        return texts or [], to_host(X.vectors)
    X = to_host(_features_of(X))
    if is_dataset(X) and getattr(X, "num_columns", None) != 1:
        raise InputTypeError(f"X is a whole {type(X).__name__}; pass its column, such as X['text']")
    if isinstance(X, str | bytes | os.PathLike):
        raise InputTypeError(
            "X must be a sequence of texts or a matrix, not one string or path; "
            "to pass one document, put it in a list"
        )
    if isinstance(X, Mapping | set | frozenset) and not sparse.issparse(X):
        raise InputTypeError(f"X must have rows in order; got a {type(X).__name__}, so pass a list")
    shape = getattr(X, "shape", (0,))
    is_column = len(shape) == 1 and isinstance(X, Iterable)
    if sparse.issparse(X) or not (is_column or shape[1:] == (1,)):
        return None, X
    column = X if is_column else first_column(X)
    # Vectors are not turned into Python's floats, which take eight times the room.
    if not _starts_with_numbers(column):
        rows = as_list(column)
        if rows and _holds_documents(rows) and (is_column or not all(map(_is_missing, rows))):
            return _without_lists(rows, words), None
        if is_column and not (rows and hasattr(X, "__array__")):
            return None, rows
    return None, stack_vectors(X, "X")


def _starts_with_numbers(column: Any) -> bool:
    if not hasattr(column, "__array__") or hasattr(column, "__dask_graph__"):
        return False
    first: Any = next(iter(column), None)
    first = first.as_py() if hasattr(first, "as_py") else first
    return np.size(first) > 1 and np.asarray(first).dtype.kind in "fiub"


def _without_lists(rows: list[Any], words: Container[str]) -> list[Any]:
    """The texts of ``[["one text"], ["another"]]``. Any other documents are unchanged."""
    if not all(len(row) < 2 if isinstance(row, _LISTS) else _is_missing(row) for row in rows):
        return rows
    cells = (row[0] if isinstance(row, _LISTS) and len(row) else None for row in rows)
    return [[cell] if isinstance(cell, str) and cell in words else cell for cell in cells]


def _holds_documents(rows: list[Any]) -> bool:
    """Whether the first row that is neither missing nor empty is a document."""
    for row in rows:
        if isinstance(row, str | bytes | os.PathLike):
            return True
        if isinstance(row, _LISTS):
            if len(row) > 1 or (len(row) and not _is_missing(row[0])):
                return isinstance(row[0], str)
        elif not _is_missing(row):
            return False
    return not any(isinstance(row, _LISTS) and len(row) and row[0] is not None for row in rows)


def _is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float) and value != value)


def check_same_order(X: Any, **columns: Any) -> None:
    """Refuse any of ``columns`` that has the pandas index of ``X``, or of another, reordered.

    Rows are matched by position, so an index in another order shows a mistake.
    """
    given = {"X": X.texts, "vectors": X.vectors} if isinstance(X, WithVectors) else {"X": X}
    indexes = {name: value.index for name, value in (given | columns).items() if is_pandas(value)}
    if not indexes:
        return
    (first, expected), *others = indexes.items()
    for name, index in others:
        if not index.equals(expected) and _is_reordered(index, expected):
            raise InputError(
                f"{name} has the index of {first} in another order, but rows are matched by "
                f"position; pass {name}.loc[{first}.index], or {name}.to_numpy() if the positions "
                "are right"
            )


def check_answer_order(y: Any, rows: np.ndarray, index: Index, ids: Sequence[Any] | None) -> None:
    """Refuse answers whose pandas index has the audited ``rows`` in another order.

    It may name them by their numbers, by the documents' own ``index``, or by their ``ids``.
    """
    if not is_pandas(y):
        return
    levels = [values[rows] for _, values in index]
    names = [rows.tolist(), [] if ids is None else [ids[row] for row in rows]]
    names.append(list(levels[0] if len(levels) == 1 else zip(*levels, strict=True)))
    if list(y.index) not in names and any(_is_reordered(y.index, some) for some in names):
        raise InputError(
            "y has the audited rows in another order than rows, but answers are matched by "
            "position; put y in the order of rows, or pass y.to_numpy() if the positions are right"
        )


def _is_reordered(index: Any, expected: Any) -> bool:
    return len(index) == len(expected) and set(index) == set(expected)


def _features_of(X: Any) -> Any:
    """The matrix ``x`` of PyTorch Geometric's ``Data``. Anything else is unchanged."""
    if not is_data(X):
        return X
    if X.x is None:
        raise InputError("X is a Data with no x; pass the texts as X, and the Data as adjacency")
    return X.x


def edges_of(X: Any, adjacency: Any) -> Any:
    """The edges of a ``Data`` that is given as ``adjacency``, or as ``X`` with no other graph."""
    data = X if adjacency is None else adjacency
    if not is_data(data):
        return adjacency
    if data.edge_index is None:
        return getattr(data, "adj_t", None)
    return data.edge_index if data.edge_weight is None else (data.edge_index, data.edge_weight)


def labels_of(X: Any, y: Any) -> Any:
    """``y``, or else the labels of a ``Data``. Those outside its ``train_mask`` stay unseen."""
    if y is not None or not is_data(X) or X.y is None:
        return y
    labels = to_numpy(X.y).astype(object)
    if "train_mask" in X:
        if (shown := to_numpy(X.train_mask)).shape != labels.shape[:1]:
            raise InputError(
                f"X.train_mask has shape {shown.shape}, but must have one value for each row of "
                "X.y; keep the column of one split, or pass y"
            )
        labels[shown == 0] = None
    return labels[:, 0] if labels.shape[1:] == (1,) else labels


def is_data(value: Any) -> bool:
    """Whether ``value`` is PyTorch Geometric's ``Data``. Nothing is, until that is imported."""
    if (module := sys.modules.get("torch_geometric.data")) is None:
        return False
    if isinstance(value, module.HeteroData):
        raise InputTypeError("a HeteroData has several kinds of node; pass its .to_homogeneous()")
    return isinstance(value, module.Data)
