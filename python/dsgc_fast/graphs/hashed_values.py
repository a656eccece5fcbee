"""A column of link values as salted hashes, which link new rows and spell out no value."""

from collections.abc import Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any, Self

import numpy as np

from ..errors import InputTypeError
from .group_values import (
    Memberships,
    guess_separator,
    lists_among,
    memberships,
    plain_texts,
    read_cells,
)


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
