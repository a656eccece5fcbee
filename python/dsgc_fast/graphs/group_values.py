"""The values of the columns that link rows: one in a cell, or a list of them."""

import html
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputTypeError
from ..validation.cells import listed
from ..validation.documents import as_list
from ..validation.options import is_auto

# A tuple is one value, made of parts.
_LISTS = (list, set, np.ndarray)


class Memberships(NamedTuple):
    """Row ``rows[i]`` of a column is in group ``groups[i]``."""

    n_rows: int
    rows: np.ndarray
    groups: np.ndarray


@dataclass(frozen=True)
class _List:
    values: tuple[Hashable, ...]


def read_groups(columns: Sequence[Any], separator: str | None) -> tuple[list[Memberships], int]:
    """Number the values that ``columns`` have between them. Returns their count too."""
    tables, distinct = zip(*map(read_cells, columns), strict=True)
    lists = lists_among(dict.fromkeys(chain.from_iterable(distinct)), separator)
    codes: dict[Hashable, int] = {}
    return [memberships(cells, lists, codes) for cells in tables], len(codes)


def read_cells(column: Any) -> tuple[list[Any], Collection[Any]]:
    """The cells of ``column``, and the distinct ones."""
    advice = "each column must hold one value for each row, or a list, such as table['thread']"
    if isinstance(column, str | bytes | dict | set) or len(getattr(column, "shape", [0])) != 1:
        raise InputTypeError(f"{advice}; got a {type(column).__name__}")
    try:
        return (cells := _cells(column)), dict.fromkeys(cells)
    except TypeError as error:
        raise InputTypeError(f"{advice}; {error}") from error


def _cells(column: Any) -> list[Any]:
    def frozen(cell: Any) -> _List:
        return _List(tuple(sorted(cell, key=repr) if isinstance(cell, set) else cell))

    cells = as_list(column)
    if any(issubclass(kind, _LISTS) for kind in set(map(type, cells))):
        return [frozen(cell) if isinstance(cell, _LISTS) else cell for cell in cells]
    return cells


def lists_among(cells: Collection[Any], separator: str | None) -> dict[Any, Collection[Any]]:
    """The values of each cell that is a list."""
    lists: dict[Any, Any] = {cell: cell.values for cell in cells if isinstance(cell, _List)}
    if separator is not None:
        printed = (cell for cell in cells if isinstance(cell, str) and cell.startswith("["))
        lists |= {text: values for text in printed if (values := listed(text)) is not None}
        texts = plain_texts(cells)
        if mark := guess_separator(texts) if is_auto(separator) else separator:
            lists |= {text: [part.strip() for part in text.split(mark)] for text in texts}
    return {cell: dict.fromkeys(values) for cell, values in lists.items()}


def plain_texts(cells: Collection[Any]) -> list[str]:
    """The ``cells`` that a separator may divide: texts that are not printed lists."""
    texts = (cell for cell in cells if isinstance(cell, str))
    return [text for text in texts if not text.startswith("[") or listed(text) is None]


def guess_separator(texts: Collection[str]) -> str | None:
    """Keys such as ``shop;17`` and ``oauth|17`` are no lists, and nor is ``AT&amp;T``."""
    texts = list(map(html.unescape, texts))
    if len({text.count(";") for text in texts if text}) > 1 or any("; " in text for text in texts):
        return ";"
    parts = {part.strip() for text in texts if "|" in text for part in text.split("|")} - {""}
    return None if parts.isdisjoint(texts) else "|"


def memberships(
    cells: list[Any], lists: dict[Any, Collection[Any]], codes: dict[Hashable, int]
) -> Memberships:
    rows, values = np.arange(len(cells)), cells
    if lists:
        several = [lists.get(cell, (cell,)) for cell in cells]
        rows, values = rows.repeat(list(map(len, several))), list(chain.from_iterable(several))
    numbers = (
        -1 if _is_missing(value) else codes.setdefault(value, len(codes)) for value in values
    )
    groups = np.fromiter(numbers, np.int64, len(values))
    return Memberships(len(cells), rows[groups >= 0], groups[groups >= 0])


def _is_missing(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    hash(value)
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas.NA has no truth value.
        return True
