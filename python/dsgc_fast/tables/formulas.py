"""Keeping a CSV cell from running as a formula when a spreadsheet opens it."""

import re

_RISKY = re.compile(r"'*(?:\s*[=+\-@]|[\t\r])")
_NUMBER = re.compile(r"[+-]?\d+(?:\.\d+)?")


def neutralise(cell: str) -> str:
    """Put an apostrophe before a cell that starts like a formula. Plain numbers are kept."""
    return f"'{cell}" if _RISKY.match(cell) and not _NUMBER.fullmatch(cell) else cell


def restore(cells: list[str]) -> list[str]:
    """Undo :func:`neutralise`, so that an output file reads back with the same ids and labels."""
    return [c[1:] if c and c[0] == "'" and _RISKY.match(c, 1) else c for c in cells]
