"""Fields inside JSON's objects and Parquet's structs, by names such as ``fields.text``."""

from collections.abc import Iterable
from typing import Any

# Only fields this near the top are listed, so that a tree of replies makes no endless names.
MAX_DEPTH = 6

FieldPath = tuple[str, ...]
"""The keys from a column down to a field."""


def dotted(paths: Iterable[FieldPath]) -> dict[str, FieldPath]:
    """The paths that go below a column, by their names."""
    return {".".join(path): path for path in paths if len(path) > 1}


def paths_in(records: Iterable[dict[str, Any]]) -> list[FieldPath]:
    """The path of each field that any of ``records`` has, in the order of their finding."""
    found: dict[FieldPath, None] = {}

    def walk(value: Any, path: FieldPath) -> None:
        for item in value if type(value) is list else [value]:
            if type(item) is dict and len(path) < MAX_DEPTH:
                for key, inner in item.items():
                    found[(*path, key)] = None
                    if type(inner) in (dict, list):
                        walk(inner, (*path, key))

    for record in records:
        if not {dict, list}.isdisjoint(map(type, record.values())):
            walk(record, ())
    return list(found)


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
