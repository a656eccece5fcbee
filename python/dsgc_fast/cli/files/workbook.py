"""Writing rows as an Excel workbook to work in: with a filter row, widths and drop-downs."""

import math
import re
import warnings
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import Any, BinaryIO
from unicodedata import east_asian_width

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Alignment, Font
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation

from ...io.readers.excel import MAX_SHEET_ROWS
from .output import Layout

MAX_SHEET_CELL_CHARS = 32_767
# What XML cannot hold is spelled _xHHHH_, and so is the first character of such a spelling.
_ESCAPED = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
# In characters. Longer text is wrapped, and the margin leaves room for the filter's button.
_MAX_WIDTH, _MARGIN = 70, 4
_MAX_LINES, _LINE_POINTS = 8, 15
_MEASURED_ROWS = 500


def write_workbook(stream: BinaryIO, rows: Iterable[Sequence[Any]], layout: Layout) -> None:
    """Text is stored as text, so ``007`` keeps its zeros and ``=1+1`` is no formula."""
    book, rows = Workbook(write_only=True), iter(rows)
    sheet, head = book.create_sheet("dsgc-fast"), list(islice(rows, _MEASURED_ROWS))
    sheet.freeze_panes, columns, n_rows, n_lines = "A2", [], 1, 1
    try:
        for at, (name, *values) in enumerate(zip(*head, strict=True), 1):
            columns.append(_Column(sheet, name, layout))
            shape = sheet.column_dimensions[get_column_letter(at)]
            widths = [_width(value) for value in (name, *layout.choices.get(name, ()), *values)]
            shape.width = min(max(widths), _MAX_WIDTH) + _MARGIN
            n_lines = max(n_lines, math.ceil(sorted(widths)[len(widths) * 9 // 10] / _MAX_WIDTH))
            shape.hidden = name in layout.hidden
        # One height for all rows, since a row's own stays behind when the table is sorted.
        sheet.sheet_format.defaultRowHeight = _LINE_POINTS * n_lines
        sheet.sheet_format.customHeight, sheet.row_dimensions[1].height = n_lines > 1, _LINE_POINTS
        sheet.append([_heading(sheet, name) for name in head[0]])
        for n_rows, row in enumerate(chain(head[1:], rows), 2):
            if n_rows > MAX_SHEET_ROWS:
                raise ValueError(
                    f"an Excel sheet holds {MAX_SHEET_ROWS:,} rows; write .csv or .parquet instead"
                )
            sheet.append([column.cell(value) for column, value in zip(columns, row, strict=True)])
        sheet.auto_filter.ref = f"A1:{get_column_letter(len(columns))}{n_rows}"
        if layout.choices:
            _add_drop_downs(book, sheet, list(head[0]), max(n_rows, 2), layout)
    finally:
        sheet.close()
    book.save(stream)
    if n_cut := sum(column.n_cut for column in columns):
        warnings.warn(
            f"cells cut to Excel's limit of {MAX_SHEET_CELL_CHARS:,} characters: {n_cut:,}; "
            "the other formats keep them whole",
            stacklevel=2,
        )


class _Column:
    """A row is written as it is appended, so one styled cell serves a whole column."""

    def __init__(self, sheet: Any, name: str, layout: Layout) -> None:
        self.typed, self.n_cut = layout.types.get(name), 0
        self._cell = WriteOnlyCell(sheet)
        self._cell.alignment = Alignment(vertical="top", wrap_text=True)
        # In a column formatted as text, a class such as 007 or 1-2 stays as it was typed.
        if self.typed or name in layout.choices:
            self._cell.number_format = self.typed.number_format if self.typed else "@"

    def cell(self, value: Any) -> Any:
        if value is None or value == "":
            self._cell.value = None
            return self._cell
        if self.typed or not isinstance(value, str):
            self._cell.value = self.typed.parse(value) if self.typed else value
            return self._cell
        value = _ESCAPED.sub(lambda match: f"_x{ord(match[0]):04X}_", value)
        self.n_cut += len(value) > MAX_SHEET_CELL_CHARS
        self._cell.value, self._cell.data_type = value[:MAX_SHEET_CELL_CHARS], "s"
        return self._cell


def _heading(sheet: Any, name: str) -> Any:
    cell = _Column(sheet, name, Layout()).cell(name)
    cell.font, cell.alignment = Font(name="Calibri", size=11, bold=True), Alignment()
    return cell


def _width(value: Any) -> int:
    """In characters, of which a wide one counts twice, up to what a row can show."""
    most = _MAX_LINES * _MAX_WIDTH
    text = "" if value is None else str(value)[:most]
    wide = 0 if text.isascii() else sum(east_asian_width(c) in ("W", "F") for c in text)
    return min(len(text) + wide, most)


def _add_drop_downs(book: Any, sheet: Any, names: list[str], n_rows: int, layout: Layout) -> None:
    """The choices go on a hidden sheet, since a list in the rule is short and holds no comma."""
    lists = book.create_sheet("choices")
    lists.sheet_state = "hidden"
    column, first = _Column(lists, "", Layout()), 1
    for name, choices in layout.choices.items():
        for choice in choices:
            lists.append([column.cell(choice)])
        if choices:
            # It offers the choices and refuses nothing, so that a new class can be typed.
            place = f"choices!$A${first}:$A${first + len(choices) - 1}"
            rule = DataValidation("list", place, allow_blank=True, showErrorMessage=False)
            letter = get_column_letter(names.index(name) + 1)
            rule.add(f"{letter}2:{letter}{n_rows}")
            sheet.data_validations.append(rule)
        first += len(choices)
