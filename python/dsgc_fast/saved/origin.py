"""What a model's file says of the table that it came from: ids, link values and text columns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from ..errors import InputError, InputTypeError
from ..io.archive import State, saved_array
from ..tables.documents import Groups, Origin
from ..tables.groups import HashedColumn, Memberships
from ..tables.ids import Id, as_texts
from ..validation.documents import as_list

KnownIds: TypeAlias = Sequence[Id] | None


def renamed(
    known: KnownIds,
    origin: Origin,
    *,
    ids: Iterable[Id] | None,
    groups: Groups | None,
    text_columns: Iterable[str] | None,
) -> tuple[KnownIds, Origin]:
    """A model's ids and origin, with any that its ``save`` was given in their place."""
    if groups is not None:
        if not isinstance(groups, Mapping) or not all(isinstance(name, str) for name in groups):
            raise InputTypeError("groups must map the name of each column to its values")
        origin = replace(origin, groups=groups)
    if text_columns is not None:
        origin = replace(origin, text_columns=_strings(text_columns, "text_columns"))
    return known if ids is None else _strings(ids, "ids"), origin


def write_origin(ids: KnownIds, origin: Origin, n_documents: int | None) -> State:
    """The ids and the groups are left out with the documents, for which the count is ``None``."""
    separator = "auto" if origin.link_separator is None else origin.link_separator
    state: State = {
        "ids": None,
        "groups": None,
        "text_columns": origin.text_columns or None,
        "link_separator": separator,
    }
    if n_documents is not None:
        state["ids"] = _distinct_ids(as_texts(ids), n_documents)
        state["groups"] = {
            name: _write_column(values, f"groups[{name!r}]", n_documents, separator or None)
            for name, values in origin.groups.items()
        }
    return state


def read_origin(state: State, n_documents: int | None) -> tuple[tuple[str, ...] | None, Origin]:
    separator = str(state["link_separator"])
    origin = Origin(
        text_columns=_strings(state["text_columns"] or (), "text_columns"),
        link_separator=None if separator == "auto" else separator,
    )
    if n_documents is None:
        return None, origin
    columns = state["groups"] or {}
    groups = {name: _read_column(column, n_documents) for name, column in columns.items()}
    return _distinct_ids(state["ids"], n_documents), replace(origin, groups=groups)


def _distinct_ids(ids: Iterable[str] | None, n_documents: int) -> tuple[str, ...] | None:
    if ids is None:
        return None
    if len(set(texts := _strings(ids, "ids", n_documents))) < n_documents:
        raise InputError("ids has repeats; give each fitted document its own")
    return texts


def _write_column(values: object, name: str, n_documents: int, separator: str | None) -> State:
    if not isinstance(values, HashedColumn):
        values = HashedColumn.from_values(_cells(values, name), separator)
    _check_length(len(values), name, n_documents)
    return {
        "rows": values.members.rows.astype(np.int32),
        "groups": values.members.groups.astype(np.int32),
        "hashes": values.hashes,
        "salt": values.salt.hex(),
        "separator": values.separator,
    }


def _read_column(state: State, n_documents: int) -> HashedColumn | tuple[str, ...]:
    if not isinstance(state, dict):  # The values themselves, as releases saved them.
        return _strings(state, "groups", n_documents)
    hashes = saved_array(state, "hashes", None, dtype="u8", may_be_empty=True)
    rows = saved_array(state, "rows", None, dtype="i4", may_be_empty=True)
    groups = saved_array(state, "groups", len(rows), dtype="i4", may_be_empty=True)
    salt, mark = bytes.fromhex(state["salt"]), state["separator"]
    inside = (rows >= 0) & (rows < n_documents) & (groups >= 0) & (groups < len(hashes))
    if not inside.all() or (hashes[:-1] >= hashes[1:]).any() or len(salt) != 16:
        raise InputError("the groups do not match their hashes")
    members = Memberships(n_documents, rows, groups)
    return HashedColumn(members, hashes, salt, str(mark) if mark else None)


def _strings(values: object, name: str, length: int | None = None) -> tuple[str, ...]:
    strings = tuple("" if value is None else str(value) for value in _cells(values, name))
    _check_length(len(strings), name, length)
    return strings


def _cells(values: object, name: str) -> list[object]:
    if isinstance(values, str):
        raise InputTypeError(f"{name} must be a sequence of strings; put {values!r} in a list")
    return as_list(values)


def _check_length(found: int, name: str, length: int | None) -> None:
    if length not in (None, found):
        raise InputError(f"{name} has {found:,} values for {length:,} fitted documents")
