"""``y`` whose rows may be lists of labels, or which is an indicator matrix."""

import warnings
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..devices import to_host
from .cells import joined_labels, listed, split_cells
from .classes import place_labels
from .documents import as_list
from .frames import frame_columns
from .labels import encode_labels, label_column

_LISTS = (list, tuple, set, frozenset, np.ndarray)
# The cells of an indicator matrix that was read as text.
_FLAGS = dict.fromkeys(["", "0", "0.0", "false", "nan", "none"], 0) | dict.fromkeys(
    ["1", "1.0", "true"], 1
)


class Labelling(NamedTuple):
    classes: np.ndarray
    """Sorted."""
    codes: np.ndarray
    """For each row, its class's number, or with ``sets`` a row of those; -1 if it has no label."""
    sets: np.ndarray | None = None
    """Codes × classes. The first rows are the classes alone."""


def read_labels(
    y: Any,
    *,
    multilabel: bool,
    unlabelled: Any,
    named: np.ndarray | None = None,
    columns: np.ndarray | None = None,
    min_classes: int = 2,
) -> Labelling:
    """The labels, among any ``named`` classes. ``columns`` are those of an indicator matrix."""
    if multilabel:
        lists, rows, extra = _label_lists(y, columns)
        labels = [label for some in lists for label in some] + extra
    else:
        labels = _single_labels(label_column(y))
    least = min_classes if named is None else 0
    classes, codes = encode_labels(labels, unlabelled=unlabelled, min_classes=least)
    if named is not None:
        classes, codes = named, np.append(place_labels(classes, named), -1)[codes]
    if not multilabel:
        return Labelling(classes, codes)
    members = np.zeros((len(lists), len(classes) + 1), bool)
    owners = np.repeat(np.arange(len(lists)), [len(some) for some in lists])
    members[owners, codes[: len(owners)]] = True
    members = members[:, :-1]
    if min_classes and named is None and not members.any():
        raise ValueError("y has no labels; a row with no 1 in it counts as unlabelled")
    sizes = members.sum(axis=1)
    several, places = np.unique(members[sizes > 1], axis=0, return_inverse=True)
    of_lists = np.where(sizes > 0, np.c_[members, sizes == 0].argmax(axis=1), -1)
    of_lists[sizes > 1] = len(classes) + places.ravel()
    return Labelling(
        classes, of_lists[rows], np.vstack([np.eye(len(classes), dtype=bool), several])
    )


def _single_labels(values: list[Any]) -> list[Any]:
    """A list of one label is that label, and an empty one is none."""
    if any(issubclass(kind, _LISTS) for kind in set(map(type, values))):
        keys = list(map(_key, values))
    else:
        keys = values
    try:
        distinct = dict.fromkeys(keys)
    except TypeError:
        return values  # For encode_labels to refuse.
    texts = {key for key in distinct if isinstance(key, str)}
    lists: dict[Any, Any] = {key: key for key in distinct if isinstance(key, tuple)}
    # Text such as "[0, 10]" may well name a class, unless an empty list stands beside it.
    printed = (text for text in texts if "[]" in texts or {"'", '"'} & set(text))
    lists |= {text: labels for text in printed if (labels := listed(text)) is not None}
    for key, labels in lists.items():
        if len(set(labels)) > 1:
            raise ValueError(
                f"row {keys.index(key)} of y has several labels, {list(labels)!r:.80}; "
                "pass multilabel=True, or keep one"
            )
    if joined := joined_labels(texts):
        warnings.warn(
            f"{min(joined)!r} is read as one class; pass multilabel=True if it is several",
            stacklevel=5,
        )
    single = {key: labels[0] if labels else None for key, labels in lists.items()}
    return [single.get(key, key) for key in keys] if single else keys


def _label_lists(y: Any, columns: np.ndarray | None) -> tuple[list[Any], np.ndarray, list[Any]]:
    """The distinct lists, each row's place among them, and classes that may be in none."""
    if sparse.issparse(y := to_host(y)):
        y = y.toarray()
    if len(getattr(y, "shape", ())) == 2:
        table = frame_columns(y)
        matrix = np.array([*map(as_list, table.values())], object).T if table else np.asarray(y)
        values = matrix.tolist()
        if matrix.dtype.kind in "OU" and all(str(x).lower() in _FLAGS for x in matrix.flat):
            values = [[_FLAGS[str(x).lower()] for x in row] for row in values]
    else:
        matrix, values = None, label_column(y)
    places: dict[Any, int] = {}
    try:
        rows = np.array([places.setdefault(_key(value), len(places)) for value in values], np.intp)
    except TypeError as error:
        raise TypeError(f"y must hold a list of labels for each row ({error})") from error
    cells = split_cells([key for key in places if isinstance(key, str)])
    lists = [key if isinstance(key, tuple) else cells.get(key, [key]) for key in places]
    filled = [some for key, some in zip(places, lists, strict=True) if key is not None and some]
    width = len(filled[0]) if filled else 0
    numbers = all(value in (0, 1, -1, None) for some in filled for value in some)
    if matrix is None and columns is not None and width != len(columns):
        return lists, rows, []
    if not (numbers and width > 1 and all(len(some) == width for some in filled)):
        if matrix is not None and width > 1 and matrix.dtype.kind in "fiu":
            raise ValueError("y is a matrix, so it must hold 0 or 1 for each row and class")
        return lists, rows, []
    names = _column_names(y, columns, width)
    return (
        [[n for n, value in zip(names, some, strict=False) if value == 1] for some in lists],
        rows,
        names,
    )


def _column_names(y: Any, columns: np.ndarray | None, width: int) -> list[Any]:
    headings = list(frame_columns(y) or ())
    if headings and (columns is None or isinstance(headings[0], str)):
        return headings
    if columns is not None and len(columns) != width:
        raise ValueError(f"y has {width} columns, but there are {len(columns)} classes")
    return list(range(width)) if columns is None else columns.tolist()


def _key(value: Any) -> Hashable:
    """Lists as tuples, and NaN as ``None``, so that equal rows are one key."""
    if isinstance(value, _LISTS):
        items = value.ravel().tolist() if isinstance(value, np.ndarray) else value
        return tuple(None if isinstance(item, float) and item != item else item for item in items)
    return None if isinstance(value, float) and value != value else value
