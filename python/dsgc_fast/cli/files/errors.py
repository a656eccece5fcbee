"""A spreadsheet's errors, which a CSV export holds as text. None is a class or a link."""

import warnings

SHEET_ERRORS = frozenset(
    ["#N/A", "#NAME?", *(f"#{name}!" for name in ("REF", "VALUE", "DIV/0", "NULL", "NUM", "SPILL"))]
)


def warn_of_error(table: str, column: str, cell: str) -> None:
    """Say that such a cell is read as empty."""
    warnings.warn(
        f"{table}: {cell} in the column {column!r} is a spreadsheet's error, and is read as "
        "empty; mend the formula, and export the table again",
        stacklevel=2,
    )
