"""A spreadsheet's errors, which a CSV export holds as text. None is a class or a link."""

import re
import warnings

# In any language: #REF!, #¡VALOR!, #DIV/0!, #NAME?, and the spellings of #N/A. Then LibreOffice's.
_ERROR = re.compile(r"#[¡¿]?[^\W\d_]{3,}(?:/0)?[!?]|#(?:N/[ABD]|NV|Н/Д|GETTING_DATA)|Err:5\d\d")


def is_sheet_error(cell: str) -> bool:
    return _ERROR.fullmatch(cell) is not None and (cell.isupper() or cell[0] != "#")


def warn_of_error(table: str, column: str, cell: str) -> None:
    """Say that such a cell is read as empty."""
    warnings.warn(
        f"{table}: {cell} in the column {column!r} is a spreadsheet's error, and is read as "
        "empty; mend the formula, and export the table again",
        stacklevel=2,
    )
