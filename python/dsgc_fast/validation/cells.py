"""Several labels in one cell: a printed list, separated values, or a 0 or a 1 for each class."""

import ast
import json
import re
import unicodedata
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from functools import lru_cache, partial
from typing import Any, TypeAlias, TypeVar

from ..errors import InputError

Flags: TypeAlias = tuple[bool, ...] | None
"""Whether a row has each class, or ``None`` if it has no answer."""
Key = TypeVar("Key", bound=Hashable)

# The first of these that stands between two labels is the separator.
SEPARATORS = ";|#,"
# Stands in for a separator inside a class. Unicode keeps this code point out of text.
_HIDDEN = "\ufdd0"
_ITEM = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"|-?\d+(?:\.0)?\b"""
# NumPy prints no commas between strings, and Python would read those as one.
_PRINTED = re.compile(
    rf"\[\s*(?:(?:{_ITEM})\s*(?:,\s*)?)*\]|[({{]\s*(?=['\"])(?:(?:{_ITEM})\s*(?:,\s*)?)+[)}}]"
)
_FLAGS: dict[str, bool | None] = (
    dict.fromkeys(["0", "false"], False)
    | dict.fromkeys(["1", "true"], True)
    | dict.fromkeys(["", "-1", "nan", "none", "null", "<na>"])
)
_BRACKETS = re.compile(r"\[(.*)\]|(?:tensor|array)\(\[(.*)\]\)|\((.*)\)", re.DOTALL)


def listed(cell: str) -> list[str] | None:
    """The labels of a cell such as ``["a", "b"]``, or ``None`` if it is not written as a list."""
    if not cell.startswith(("[", "(", "{")):
        return None
    try:
        items = json.loads(cell)
    except (ValueError, RecursionError):
        if not _PRINTED.fullmatch(cell):
            return None
        try:
            items = [ast.literal_eval(item) for item in re.findall(_ITEM, cell)]
        except (SyntaxError, ValueError):
            return None
    if not isinstance(items, list) or any(isinstance(item, list | dict) for item in items):
        return None
    return _distinct(_spelled(item) for item in items if item is not None)


def split_cells(
    cells: Collection[str], separators: Sequence[str] | None = None, classes: Collection[str] = ()
) -> dict[str, list[str]]:
    """The labels in each of ``cells``, split at ``separators``. One of ``classes`` stays whole.

    With ``None``, the separator is found, and any other one counts too between known labels.
    """
    lists = {cell: labels for cell in cells if (labels := listed(cell)) is not None}
    known = {*classes, *(label for labels in lists.values() for label in labels)}
    lists |= {cell: [cell] for cell in cells if cell in classes}
    parts = {cell: [cell] for cell in cells if cell not in lists}
    kept = {label.casefold() for label in known}
    for separator in [find_separator(parts, known)] if separators is None else separators:
        split = _splitter(separator, known)
        for cell, some in parts.items():
            parts[cell] = [x for part in some for x in split(part)]
    joined = {} if separators is not None else joined_labels(known.union(*parts.values()))
    return lists | {
        cell: _distinct(
            x
            for part in some
            for x in ([part] if part.casefold() in kept else joined.get(part, [part]))
        )
        for cell, some in parts.items()
    }


def find_separator(cells: Iterable[str], classes: Collection[str] = ()) -> str:
    """The first of ``SEPARATORS`` that divides one of ``cells`` outside ``classes``, or ``""``."""
    cells = list(cells)
    splitters = ((separator, _splitter(separator, classes)) for separator in SEPARATORS)
    return next((s for s, split in splitters if any(len(split(cell)) > 1 for cell in cells)), "")


def _splitter(separator: str, classes: Collection[str]) -> Callable[[str], list[str]]:
    """Splits a cell at ``separator``, but not inside one of ``classes``, whatever its case."""
    holders = [name for name in classes if separator and separator in name]
    if not holders:
        return partial(_parts, separator=separator)
    names = "|".join(map(re.escape, sorted(holders, key=len, reverse=True)))
    edge = "|".join(map(re.escape, [separator, *SEPARATORS]))
    whole = re.compile(rf"(?:^|{edge})\s*({names})\s*(?={edge}|$)", re.IGNORECASE)

    def hide(match: re.Match[str]) -> str:
        return match[0].replace(match[1], match[1].replace(separator, _HIDDEN))

    def split(cell: str) -> list[str]:
        return [x.replace(_HIDDEN, separator) for x in _parts(whole.sub(hide, cell), separator)]

    return split


def joined_labels(labels: Collection[str]) -> dict[str, list[str]]:
    """Those of ``labels`` that are two or more of the others, joined by a separator."""
    joined = {}
    for label in labels:
        for separator in SEPARATORS:
            if len(parts := _parts(label, separator)) > 1 and all(p in labels for p in parts):
                joined[label] = parts
    return joined


def _parts(cell: str, separator: str) -> list[str]:
    """A separator at the end alone, as in ``C#``, is a part of the label."""
    parts = _distinct(cell.split(separator)) if separator else []
    return parts if len(parts) > 1 or (parts and separator != "#") else [cell]


def _spelled(item: object) -> str:
    if isinstance(item, str):
        return unicodedata.normalize("NFC", item)
    return json.dumps(int(item) if isinstance(item, float) and item.is_integer() else item)


def _distinct(labels: Iterable[str]) -> list[str]:
    return [label for label in dict.fromkeys(map(str.strip, labels)) if label]


def is_flag(value: Any) -> bool:
    """Whether ``value`` is 0, 1 or a gap, as a number, a boolean or a string."""
    return _plain_flag(str(value)) in _FLAGS


def is_set(value: Any) -> bool | None:
    """What a flag says, or ``None`` for a gap."""
    return _FLAGS[_plain_flag(str(value))]


@lru_cache
def _plain_flag(text: str) -> str:
    """In lower case, and with 1.00 or 1.0e+00 as 1."""
    return re.sub(r"(?<=[01])(\.0*+)?(e\+?0++)?\Z", "", text.lower())


def read_indicators(
    rows: Collection[Key], classes: Collection[Any], *, matrix: bool = False
) -> dict[Key, Flags] | None:
    """The flags of each of the distinct ``rows``, or ``None`` if they are not indicators.

    They are if all that are not empty hold equally many flags, two or more: in tuples, or in text
    such as ``[0, 1, 0]`` and ``0 1 0``. Outside a ``matrix``, strings in a tuple are labels, and
    so is what the known ``classes`` explain.
    """
    if not set(classes).isdisjoint(rows):
        return None
    found: dict[Key, Sequence[Any]] = {}
    for row in rows:
        values = _flag_values(row)
        is_labels = isinstance(row, tuple) and not matrix and any(isinstance(x, str) for x in row)
        if is_labels or not all(map(is_flag, values)):
            return None
        found[row] = values
    flags = {row: list(map(is_set, values)) for row, values in found.items()}
    answered = {row: some for row, some in flags.items() if set(some) - {None}}
    widths = sorted(set(map(len, answered.values())))
    # No list of the classes 0 and 1 is longer than two.
    if len(widths) > 1 and any(len(some) - some.count(None) > 2 for some in answered.values()):
        raise InputError(
            f"the labels are indicators, a 0 or a 1 for each class, but one row has {widths[0]} "
            f"and another {widths[-1]}; give every row one for each class"
        )
    are_classes = widths == [2] and len(classes) > 2 and {"0", "1"} <= set(map(str, classes))
    if len(widths) != 1 or widths == [1] or (are_classes and not matrix):
        return None
    return {row: tuple(map(bool, answered[row])) if row in answered else None for row in flags}


def indicator_classes(width: int, classes: Sequence[Any]) -> list[Any]:
    """The class of each place among ``width`` flags: ``classes`` in their order, or its number."""
    if len(classes) not in (0, width):
        raise InputError(
            f"the labels are indicators, a 0 or a 1 for each of {width} classes, but "
            f"{len(classes)} classes are named; name one for each, in the same order"
        )
    return list(classes) or list(range(width))


def _flag_values(row: Hashable) -> Sequence[Any]:
    """With no brackets, two values such as ``0; 1`` are the classes 0 and 1, and stay whole."""
    if not isinstance(row, str):
        return row if isinstance(row, tuple) else [row]
    match = _BRACKETS.fullmatch(row)
    values = re.split(r"\s*[,;|]\s*|\s+", ("".join(match.groups("")) if match else row).strip())
    return values if match or len(values) > 2 else [row]
