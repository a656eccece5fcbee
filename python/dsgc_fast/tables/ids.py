"""The documents' ids, which are compared as text."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from .._native import edges as native
from ..errors import InputError, InputTypeError
from ..validation.documents import as_list
from .readers.base import Table, as_text

Id: TypeAlias = Hashable

_BATCH = 2**16


class Ids(Sequence[Id]):
    """Distinct ids in row order, and the row of each.

    ``7``, ``7.0`` and ``"7"`` are one id, and ``"007"`` is another.
    """

    def __init__(self, texts: Iterable[str] = ()) -> None:
        """Takes ``texts`` up to the first that is empty or a repeat, as ``table.extend`` does."""
        self.table = native.Ids()
        self.table.extend(texts)
        self._values: list[Id] | None = None

    @staticmethod
    def from_column(ids: Iterable[Id], name: str = "ids") -> "Ids":
        """A caller's ids, which keep their types. Errors call them ``name``."""
        if isinstance(ids, Ids):
            return ids
        values = id_column(ids, name)
        found = Ids(map(as_text, values))
        if (row := len(found)) < len(values):
            if not (text := as_text(values[row])):
                raise InputError(f"{name} has no id for row {row}; give each document one")
            raise InputError(
                f"{name} has {text!r} for rows {found.table.find(text)} and {row}; "
                "give each document its own"
            )
        found._values = values
        return found

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, rows: Any) -> Any:
        if self._values is not None:
            return self._values[rows]
        if isinstance(at := range(len(self))[rows], range):
            return self.table.take(at.start, at.stop) if at.step == 1 else [self[r] for r in at]
        return self.table.take(at, at + 1)[0]

    def __iter__(self) -> Iterator[Any]:
        for start in range(0, len(self), _BATCH):
            yield from self[start : start + _BATCH]

    def __contains__(self, key: object) -> bool:
        return self.table.find(as_text(key)) is not None

    def __reduce__(self) -> tuple[Any, ...]:
        return Ids.from_column, (self[:],)

    def __repr__(self) -> str:
        return f"<{len(self):,} ids, which begin {self[:3]!r:.80}>"

    def find(self, wanted: Iterable[Id]) -> np.ndarray:
        """The row of each of ``wanted``, or -1."""
        rows = map(self.table.find, map(as_text, wanted))
        return np.array([-1 if row is None else row for row in rows], np.int64)

    def rows(self, wanted: Sequence[Id], name: str) -> np.ndarray:
        """The row of each of ``wanted``. Errors call them ``name``."""
        rows = self.find(wanted)
        if len(unknown := np.flatnonzero(rows < 0)):
            more = f" ({len(unknown):,} unknown in all)" * (len(unknown) > 1)
            raise InputError(
                f"{name} names {wanted[unknown[0]]!r}, which is not among the ids{more}; "
                f"they are compared as text, and begin {self[:3]!r:.80}"
            )
        return rows


def bad_id(table: Table, number: int, key: str) -> InputError:
    """The error for an id that is empty, or else on an earlier row too."""
    fault = f"the id {key!r} is on an earlier row too" if key else "the id is empty"
    if key and {"annotation_id", "annotator"} <= set(table.columns):
        return InputError(
            f"{table.place(number)}: {fault}, as Label Studio writes a row for each "
            "annotation; export the project as JSON, which has a record for each task"
        )
    option = table.names.get("id", "id_column")
    empty = f"{option}=" if option.startswith("-") else f"{option}=''"
    return InputError(
        f"{table.place(number)}: {fault}; give each row an id of its own, name "
        f"another column with {option}, or pass {empty} for row numbers"
    )


def id_column(ids: Iterable[Id], name: str) -> list[Id]:
    unordered = isinstance(ids, str | bytes | Mapping | set) or not isinstance(ids, Iterable)
    if unordered or len(getattr(ids, "shape", [0])) != 1:
        raise InputTypeError(
            f"{name} must hold an id for each row, such as table['id']; got a {type(ids).__name__}"
        )
    return as_list(ids)


def as_texts(ids: Iterable[Id] | None) -> list[str] | None:
    return None if ids is None else list(map(as_text, ids))
