"""The values of the columns that link rows: one in a cell, a list of them, or their hashes."""

import html
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from itertools import chain
from typing import Any, NamedTuple, Self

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


@dataclass(frozen=True, eq=False)
class HashedColumn:
    """What a saved model holds of a column of ``groups``. ``link_by`` takes it in ``fitted``."""

    members: Memberships
    hashes: np.ndarray
    """For each group, 64 bits of the BLAKE2b hash of its value's text."""
    salt: bytes
    separator: str | None
    """What the cells were split at, if anything."""

    @classmethod
    def from_values(cls, column: Any, separator: str | None) -> Self:
        (cells, distinct), codes = read_cells(column), dict[Hashable, int]()
        mark = guess_separator(plain_texts(distinct)) if separator == "auto" else separator
        members = memberships(cells, lists_among(distinct, mark or separator), codes)
        # A salt that only the whole column gives keeps files repeatable, and unlike each other.
        salt = blake2b(_bytes(list(map(str, cells))), digest_size=16).digest()
        hashes, groups = np.unique(_hashes(codes, salt), return_inverse=True)
        return cls(members._replace(groups=groups[members.groups]), hashes, salt, mark)

    def __len__(self) -> int:
        return self.members.n_rows

    def __iter__(self) -> Iterator[str]:
        raise InputTypeError(
            "a saved model holds hashes of its groups' values, and not the values; "
            "give the column to link_by in fitted="
        )

    def read_new(self, column: Any, separator: str | None) -> tuple[list[Memberships], int]:
        """As ``read_groups``, for a new ``column`` and then this one."""
        (cells, distinct), codes = read_cells(column), dict[Hashable, int]()
        if separator == "auto":
            separator = self.separator or self._guess_separator(plain_texts(distinct)) or separator
        lists = lists_among(distinct, separator)
        # A cell that is a value of this column was not split there.
        lists = {cell: lists[cell] for cell in lists.keys() - self._known(plain_texts(lists))}
        _, rows, groups = memberships(cells, lists, codes)
        groups = self._groups(codes)[groups]
        new = Memberships(len(cells), rows[groups >= 0], groups[groups >= 0])
        return [new, self.members], len(self.hashes)

    def _guess_separator(self, texts: list[str]) -> str | None:
        """From the new ``texts``, and those of their parts that are values of this column."""
        parts = {part.strip() for text in texts for mark in ";|" for part in text.split(mark)}
        return guess_separator([*texts, *self._known(parts)])

    def _known(self, values: Collection[str]) -> set[str]:
        groups = self._groups(values)
        return {value for value, group in zip(values, groups, strict=True) if group >= 0}

    def _groups(self, values: Iterable[Hashable]) -> np.ndarray:
        """Each value's group, or -1."""
        hashes = _hashes(values, self.salt)
        return np.where(np.isin(hashes, self.hashes), np.searchsorted(self.hashes, hashes), -1)


def _hashes(values: Iterable[Hashable], salt: bytes) -> np.ndarray:
    digests = (blake2b(_bytes(value), digest_size=8, salt=salt).digest() for value in values)
    return np.frombuffer(b"".join(digests), "<u8")


def _bytes(value: object) -> bytes:
    return str(value).encode(errors="surrogatepass")
