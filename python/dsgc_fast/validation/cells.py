"""Several labels in one piece of text: a list as JSON or Python prints it, or separated values."""

import ast
import json
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial

# The first of these that stands between two labels is the separator.
SEPARATORS = ";|#,"
# Stands in for a separator inside a class. Unicode keeps this code point out of text.
_HIDDEN = "\ufdd0"
_ITEM = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"|-?\d+(?:\.0)?\b"""
# NumPy prints no commas between strings, and Python would read those as one.
_PRINTED = re.compile(
    rf"\[\s*(?:(?:{_ITEM})\s*(?:,\s*)?)*\]|[({{]\s*(?=['\"])(?:(?:{_ITEM})\s*(?:,\s*)?)+[)}}]"
)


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
