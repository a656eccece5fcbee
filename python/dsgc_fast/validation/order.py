"""Rows are matched by position, so a pandas index in another order shows a mistake."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..errors import InputError
from .documents import WithVectors
from .frames import Index, is_pandas


def check_same_order(X: Any, **columns: Any) -> None:
    """Refuse any of ``columns`` that has the pandas index of ``X``, or of another, reordered."""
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
