"""Rows are matched by position, so a pandas index in another order shows a mistake."""

from collections.abc import Sequence
from typing import Any

from .documents import WithVectors
from .frames import is_pandas


def check_same_order(X: Any, **columns: Any) -> None:
    """Refuse any of ``columns`` that has the pandas index of ``X``, or of another, reordered."""
    given = {"X": X.texts, "vectors": X.vectors} if isinstance(X, WithVectors) else {"X": X}
    indexes = {name: value.index for name, value in (given | columns).items() if is_pandas(value)}
    if not indexes:
        return
    (first, expected), *others = indexes.items()
    for name, index in others:
        if not index.equals(expected) and _is_reordered(index, expected):
            raise ValueError(
                f"{name} has the index of {first} in another order, but rows are matched by "
                f"position; pass {name}.loc[{first}.index], or {name}.to_numpy() if the positions "
                "are right"
            )


def check_answer_order(y: Any, *keys: Sequence[Any]) -> None:
    """Refuse answers whose pandas index has the audited rows in another order.

    Each of ``keys`` names those rows in a way that an index may: by number, by label or by id.
    """
    if not is_pandas(y) or any(list(y.index) == list(some) for some in keys):
        return
    if any(_is_reordered(y.index, some) for some in keys):
        raise ValueError(
            "y has the audited rows in another order than rows, but answers are matched by "
            "position; put y in the order of rows, or pass y.to_numpy() if the positions are right"
        )


def _is_reordered(index: Any, expected: Any) -> bool:
    return len(index) == len(expected) and set(index) == set(expected)
