"""Telling a column of texts from a matrix of numbers."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ..devices import to_host
from .frames import first_column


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
            raise TypeError(
                "a Dask series is not in memory; compute it, or pass its data frame to "
                "dsgc_fast.distributed.fit or .classify, or the series to .predict"
            )
        return list(column.to_numpy(dtype=object, na_value=None))
    for method in ("to_pylist", "to_list", "tolist"):
        if hasattr(column, method):
            return list(getattr(column, method)())
    return list(column)


def split_texts(X: Any) -> tuple[list[Any] | None, Any]:
    """Return ``(texts, None)`` if ``X`` holds documents, and ``(None, X)`` if it does not.

    ``WithVectors`` gives both. A document is a string, a list of tokens, a path, or missing.
    ``X`` is read once.
    """
    if isinstance(X, WithVectors):
        texts, other = split_texts(X.texts)
        if X.vectors is None or (texts is None and not (isinstance(other, list) and not other)):
            raise TypeError("WithVectors takes the texts first, and then the matrix")
        return texts or [], to_host(X.vectors)
    X = to_host(X)
    if isinstance(X, str | bytes | os.PathLike):
        raise TypeError(
            "X must be a sequence of texts or a matrix, not one string or path; "
            "to pass one document, put it in a list"
        )
    if isinstance(X, Mapping | set | frozenset) and not sparse.issparse(X):
        raise TypeError(f"X must have rows in order; got a {type(X).__name__}, so pass a list")
    if sparse.issparse(X) or not isinstance(X, Iterable):
        return None, X
    shape = getattr(X, "shape", (0,))
    if len(shape) == 1:
        rows = as_list(X)
        if rows and _holds_documents(rows):
            return rows, None
        return None, rows
    if shape[1:] == (1,):
        rows = as_list(first_column(X))
        if any(isinstance(row, str) for row in rows):
            return rows, None
    return None, X


def _holds_documents(rows: list[Any]) -> bool:
    """Whether the first row that is neither missing nor empty is a document."""
    for row in rows:
        if isinstance(row, str | bytes | os.PathLike):
            return True
        if isinstance(row, list | tuple | np.ndarray):
            if len(row):
                return isinstance(row[0], str)
        elif row is not None and not (isinstance(row, float) and row != row):
            return False
    return True
