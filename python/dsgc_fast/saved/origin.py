"""What a model's file says of the table that it came from: ids, link values and text columns."""

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

import numpy as np

from ..errors import InputError, InputTypeError
from ..graphs.group_values import Memberships
from ..graphs.hashed_values import HashedColumn
from ..io.archive import State, saved_array
from ..validation.documents import as_list

# Format versions 1 and 2 held the values as text.
Groups: TypeAlias = dict[str, HashedColumn | tuple[str, ...]]


class Origin(NamedTuple):
    ids: tuple[str, ...] | None
    groups: Groups | None
    text_columns: tuple[str, ...] | None


def write_origin(state: State, n_documents: int | None, separator: str | None) -> State:
    """For a ``state`` with the keys of ``Origin``. The ids and the groups need the documents.

    ``separator`` is that of ``--link-separator``, which is empty to keep cells whole.
    """
    (ids, _, columns), hashed = read_origin(state | {"groups": None}, n_documents), None
    if n_documents is not None and state["groups"] is not None:
        if not isinstance(state["groups"], Mapping) or not all(
            isinstance(name, str) for name in state["groups"]
        ):
            raise InputTypeError("groups must map the name of each column to its values")
        mark = "auto" if separator is None else separator or None
        hashed = {
            name: _write_column(values, f"groups[{name!r}]", n_documents, mark)
            for name, values in state["groups"].items()
        }
    return {"ids": ids, "groups": hashed, "text_columns": columns}


def read_origin(state: State, n_documents: int | None) -> Origin:
    ids, groups, columns = (state.get(key) for key in Origin._fields)
    if n_documents is None:
        ids = groups = None
    if ids is not None and len(set(ids := _strings(ids, "ids", n_documents))) < len(ids):
        raise InputError("ids has repeats; give each fitted document its own")
    if groups is not None and n_documents is not None:
        groups = {name: _read_column(column, n_documents) for name, column in groups.items()}
    return Origin(ids, groups, None if columns is None else _strings(columns, "text_columns", None))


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
    if not isinstance(state, dict):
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


def _strings(values: object, name: str, length: int | None) -> tuple[str, ...]:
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
