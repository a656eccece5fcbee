"""Labels as indicators: a 0 or a 1 for each class, in a list, in a cell's text or in a matrix."""

import re
from collections.abc import Collection, Hashable, Sequence
from functools import lru_cache
from typing import Any, TypeAlias, TypeVar

from ..errors import InputError

Flags: TypeAlias = tuple[bool, ...] | None
"""Whether a row has each class, or ``None`` if it has no answer."""
Key = TypeVar("Key", bound=Hashable)

_FLAGS: dict[str, bool | None] = (
    dict.fromkeys(["0", "false"], False)
    | dict.fromkeys(["1", "true"], True)
    | dict.fromkeys(["", "-1", "nan", "none", "null", "<na>"])
)
_BRACKETS = re.compile(r"\[(.*)\]|(?:tensor|array)\(\[(.*)\]\)|\((.*)\)", re.DOTALL)


def is_flag(value: Any) -> bool:
    """Whether ``value`` is 0, 1 or a gap, as a number, a boolean or a string."""
    return _plain(str(value)) in _FLAGS


def is_set(value: Any) -> bool | None:
    """What a flag says, or ``None`` for a gap."""
    return _FLAGS[_plain(str(value))]


@lru_cache
def _plain(text: str) -> str:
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
        values = _split(row) if isinstance(row, str) else row if isinstance(row, tuple) else [row]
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


def _split(cell: str) -> list[str]:
    """With no brackets, two values such as ``0; 1`` are the classes 0 and 1, and stay whole."""
    match = _BRACKETS.fullmatch(cell)
    values = re.split(r"\s*[,;|]\s*|\s+", ("".join(match.groups("")) if match else cell).strip())
    return values if match or len(values) > 2 else [cell]
