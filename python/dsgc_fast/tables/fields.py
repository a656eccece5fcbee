"""The typed values of JSON and Parquet: their nested fields, and carrying them between the two.

A column is a list of Python's values, or an Arrow ``ChunkedArray``.
"""

import json
import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import chain
from typing import Any

from ..progress import warn
from .cells import JsonValues
from .readers.base import as_text, encodable, is_arrow
from .strings import Strings

# Objects with more keys than this among them are maps, and a struct would give each row every key.
MAX_STRUCT_FIELDS = 1000

# Only fields this near the top are listed, so that a tree of replies makes no endless names.
MAX_DEPTH = 6
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")

FieldPath = tuple[str, ...]
"""The keys from a column down to a field."""


def take(column: Any, rows: Sequence[int]) -> Any:
    """Some rows of a column."""
    if isinstance(column, Strings | JsonValues):
        return column.take(rows)
    return take_arrow(column, rows) if is_arrow(column) else [column[row] for row in rows]


def take_arrow(column: Any, rows: Any) -> Any:
    """A copy of some rows of an Arrow array, which is chunked if that is."""
    import pyarrow as pa

    with suppress(pa.ArrowNotImplementedError):  # Some types, such as views, have no kernel.
        return column.take(pa.array(rows, pa.int64()))
    chunked = column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])
    pieces = [one for row in rows for one in chunked[row : row + 1].chunks]
    # Joined, since a slice keeps its whole buffer alive, and is pickled with it.
    joined = pa.chunked_array(pieces, column.type).combine_chunks()
    return pa.chunked_array([joined]) if chunked is column else joined


def for_parquet(name: str, column: Any) -> Any:
    """The column with one type: its own, or else text, in which other values are spelt as JSON."""
    if is_arrow(column) or isinstance(column, Strings | JsonValues):
        return column
    if set(map(type, column)) <= {str, type(None)}:
        return column
    if (array := with_one_type(column)) is None:
        warn_of_text(name)
    return as_json_texts(column) if array is None else array


def with_one_type(values: Sequence[Any]) -> Any:
    """An Arrow array, or ``None`` if the values fit no single type."""
    import pyarrow as pa

    with suppress(pa.ArrowException, OverflowError, UnicodeError, RecursionError):
        if _have_one_type(values):
            return pa.chunked_array([pa.array(values)])
    return None


def as_json_texts(values: Iterable[Any]) -> list[str | None]:
    return [v if v is None or type(v) is str else encodable(to_json(v)) for v in values]


def warn_of_text(name: str) -> None:
    warn(f"the values of the column {name!r} fit no single type, so they are written as text")


def _have_one_type(values: Iterable[Any]) -> bool:
    """Arrow would turn ``true`` beside 0.5 into 1.0, and a text beside lists into its letters."""
    filled = [value for value in values if value is not None]
    kinds = set(map(type, filled))
    if kinds == {list}:
        return _have_one_type(chain.from_iterable(filled))
    if kinds == {dict}:
        keys = set().union(*filled)
        fields = ((value.get(key) for value in filled) for key in keys)
        # Parquet has no struct without fields.
        return 0 < len(keys) <= MAX_STRUCT_FIELDS and all(map(_have_one_type, fields))
    return len(kinds) <= 1 or kinds == {int, float}


def to_json(value: Any) -> str:
    """Strict JSON, which has no NaN or infinity: one is written as null, and the other as text."""
    try:
        return _ENCODER.encode(value)
    except ValueError:
        return _ENCODER.encode(_finite(value))


def _finite(value: Any) -> Any:
    match value:
        case float() if not math.isfinite(value):
            return as_text(value) or None
        case dict():
            return {key: _finite(item) for key, item in value.items()}
        case list() | tuple():
            return list(map(_finite, value))
    return value


def decoded(value: bytes, encoding: str) -> str | bytes:
    """Bytes as text, if they are text."""
    with suppress(UnicodeError):
        return value if _CONTROL.search(value) else value.decode(encoding)
    return value


def _nearest_in_json(value: Any) -> Any:
    """A decimal is a number if that loses no digit. Dates, bytes and the rest are text."""
    if isinstance(value, Decimal):
        if value == int(value):
            return int(value)
        if value == Decimal(str(float(value))):
            return float(value)
    if isinstance(value, bytes):
        text = decoded(value, "utf-8")
        return text.hex() if isinstance(text, bytes) else text
    return as_text(value)


_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_nearest_in_json)


def dotted(paths: Iterable[FieldPath]) -> dict[str, FieldPath]:
    """The paths that go below a column, by names such as ``fields.text``."""
    return {".".join(path): path for path in paths if len(path) > 1}


def pick(value: Any, path: FieldPath) -> Any:
    """The field at ``path``, or ``None``. A list of objects gives a list of their fields."""
    for depth, key in enumerate(path):
        if type(value) is list:
            found = (pick(item, path[depth:]) for item in value if type(item) is dict)
            lists = (one if type(one) is list else [one] for one in found if one is not None)
            return [item for some in lists for item in some]
        if type(value) is not dict:
            return None
        value = value.get(key)
    return value
