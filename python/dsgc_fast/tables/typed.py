"""Finding the columns of text that hold numbers or dates, for a format that has those types."""

import datetime
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .readers.base import as_text

# A spreadsheet keeps 15 digits, shows a longer whole number in short, and has no date before 1900.
_DIGITS = 15
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.([0-9]+))?")
_DATE = re.compile(r"(?!1[0-8]|1900|0)[0-9]{4}-[0-9-]{5}(?:[ T][0-9:]{5,8}(?:\.[0-9]{3}0{0,3})?)?")


class Typed(NamedTuple):
    parse: Callable[[str], Any]
    number_format: str


def column_type(cells: Sequence[str]) -> Typed | None:
    """The type that every filled cell has, if it loses nothing. ``007`` stays text."""
    if not (filled := set(cells) - {""}):
        return None
    if all(map(_DATE.fullmatch, filled)):
        try:
            timed = {datetime.datetime.fromisoformat(c).time() for c in filled} != {datetime.time()}
        except ValueError:
            return None
        return Typed(datetime.datetime.fromisoformat, "yyyy-mm-dd" + " hh:mm:ss" * timed)
    decimals = set()
    for cell in filled:
        match = _NUMBER.fullmatch(cell)
        if match is None or len(cell.replace(".", "").lstrip("-0")) > _DIGITS or cell == "-0":
            return None
        decimals.add(len(match[1] or ""))
    if len(decimals) == 1 and (places := decimals.pop()) <= _DIGITS:
        return Typed(float, f"0.{'0' * places}".rstrip("."))
    # Beside 1.1, the cell 1.10 is a version and not a number.
    return Typed(float, "General") if all(as_text(float(c)) == c for c in filled) else None
