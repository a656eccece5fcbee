"""Writing rows as an Excel workbook."""

import re
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell

from .readers.excel import MAX_SHEET_ROWS

MAX_SHEET_CELL_CHARS = 32_767
# What XML cannot hold is spelled _xHHHH_, and so is the first character of such a spelling.
_ESCAPED = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


def write_workbook(stream: BinaryIO, rows: Iterable[Sequence[Any]]) -> None:
    """Text is stored as text, so ``007`` keeps its zeros and ``=1+1`` is no formula."""
    book = Workbook(write_only=True)
    sheet = book.create_sheet("dsgc-fast")
    sheet.freeze_panes = "A2"
    n_cut = 0

    def cell(value: Any) -> Any:
        nonlocal n_cut
        if not isinstance(value, str) or not value:
            return None if value == "" else value
        value = _ESCAPED.sub(lambda match: f"_x{ord(match[0]):04X}_", value)
        n_cut += len(value) > MAX_SHEET_CELL_CHARS
        text = WriteOnlyCell(sheet, value[:MAX_SHEET_CELL_CHARS])
        text.data_type = "s"
        return text

    try:
        for number, row in enumerate(rows, 1):
            if number > MAX_SHEET_ROWS:
                raise ValueError(
                    f"an Excel sheet holds {MAX_SHEET_ROWS:,} rows; write .csv or .parquet instead"
                )
            sheet.append(list(map(cell, row)))
    finally:
        sheet.close()
    book.save(stream)
    if n_cut:
        warnings.warn(
            f"cells cut to Excel's limit of {MAX_SHEET_CELL_CHARS:,} characters: {n_cut:,}; "
            "the other formats keep them whole",
            stacklevel=2,
        )
