"""The documents' ids, which are compared as text."""

from collections.abc import Hashable, Iterable, Mapping
from itertools import repeat
from typing import Any, TypeAlias

import numpy as np

from ..errors import InputError, InputTypeError
from ..tables.readers.base import as_text
from .documents import as_list

Id: TypeAlias = Hashable


class Ids:
    """Finds the row of an id. ``7``, ``7.0`` and ``"7"`` are one id, and ``"007"`` is another."""

    def __init__(self, ids: Iterable[Any], name: str = "ids") -> None:
        self.values = id_column(ids, name)
        self._rows: dict[str, int] = {}
        for row, text in enumerate(map(as_text, self.values)):
            if not text:
                raise InputError(f"{name} has no id for row {row}; give each document one")
            if self._rows.setdefault(text, row) != row:
                raise InputError(
                    f"{name} has {text!r} for rows {self._rows[text]} and {row}; "
                    "give each document its own"
                )

    def __len__(self) -> int:
        return len(self.values)

    def find(self, wanted: list[Any]) -> np.ndarray:
        """The row of each of ``wanted``, or -1."""
        found = map(self._rows.get, map(as_text, wanted), repeat(-1))
        return np.fromiter(found, np.int64, len(wanted))

    def rows(self, wanted: list[Any], name: str) -> np.ndarray:
        """The row of each of ``wanted``. Errors call them ``name``."""
        rows = self.find(wanted)
        if len(unknown := np.flatnonzero(rows < 0)):
            more = f" ({len(unknown):,} unknown in all)" * (len(unknown) > 1)
            raise InputError(
                f"{name} names {wanted[unknown[0]]!r}, which is not among the ids{more}; "
                f"they are compared as text, and begin {self.values[:3]!r:.80}"
            )
        return rows


def id_column(ids: Iterable[Any], name: str) -> list[Any]:
    unordered = isinstance(ids, str | bytes | Mapping | set) or not isinstance(ids, Iterable)
    if unordered or len(getattr(ids, "shape", [0])) != 1:
        raise InputTypeError(
            f"{name} must hold an id for each row, such as table['id']; got a {type(ids).__name__}"
        )
    return as_list(ids)


def as_texts(ids: Iterable[Any] | None) -> list[str] | None:
    return None if ids is None else list(map(as_text, ids))
