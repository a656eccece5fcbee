"""Writing rows as an Excel workbook to work in: with a filter row, widths and drop-downs."""

import datetime
import io
import math
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, islice
from typing import Any, BinaryIO, NamedTuple
from unicodedata import east_asian_width

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from ..io.streams import naming_errors
from ..progress import warn
from .output import Layout
from .readers.base import as_text, encodable

MAX_SHEET_CELL_CHARS = 32_767
"""In UTF-16 units, of which an emoji takes two."""

_WAS_CUT = -2  # What XlsxWriter returns for such a cell.
# In characters. Longer text is wrapped, and the margin leaves room for the filter's button.
_MAX_WIDTH, _MARGIN = 70, 4
_MAX_LINES, _LINE_POINTS = 8, 15
_MEASURED_ROWS = 500
# In place of the time, so that the same table gives the same file.
_CREATED = datetime.datetime(2000, 1, 1)
# A spreadsheet keeps 15 digits, shows a longer whole number in short, and has no date before 1900.
_DIGITS = 15
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.([0-9]+))?")
_DATE = re.compile(r"(?!1[0-8]|1900|0)[0-9]{4}-[0-9-]{5}(?:[ T][0-9:]{5,8}(?:\.[0-9]{3}0{0,3})?)?")
_OPTIONS = {
    "constant_memory": True,
    "use_zip64": True,
    # A cell in the default style is a fifth faster to write.
    "default_format_properties": {
        "font_name": "Calibri",
        "font_size": 11,
        "valign": "top",
        "text_wrap": True,
    },
}


class CellType(NamedTuple):
    """How a column of text that holds numbers or dates is written."""

    parse: Callable[[str], Any]
    number_format: str


def column_type(cells: Sequence[str]) -> CellType | None:
    """The type that every filled cell has, if it loses nothing. ``007`` stays text."""
    if not (filled := set(cells) - {""}):
        return None
    if all(map(_DATE.fullmatch, filled)):
        try:
            timed = {datetime.datetime.fromisoformat(c).time() for c in filled} != {datetime.time()}
        except ValueError:
            return None
        return CellType(datetime.datetime.fromisoformat, "yyyy-mm-dd" + " hh:mm:ss" * timed)
    decimals = set()
    for cell in filled:
        match = _NUMBER.fullmatch(cell)
        if match is None or len(cell.replace(".", "").lstrip("-0")) > _DIGITS or cell == "-0":
            return None
        decimals.add(len(match[1] or ""))
    if len(decimals) == 1 and (places := decimals.pop()) <= _DIGITS:
        return CellType(float, f"0.{'0' * places}".rstrip("."))
    # Beside 1.1, the cell 1.10 is a version and not a number.
    return CellType(float, "General") if all(as_text(float(c)) == c for c in filled) else None


def write_workbook(stream: BinaryIO, rows: Iterator[Sequence[Any]], layout: Layout) -> None:
    """Text is stored as text, so ``007`` keeps its zeros and ``=1+1`` is no formula."""
    head = list(islice(rows, _MEASURED_ROWS))
    names = list(head[0])
    with _workbook(stream) as book:
        sheet = book.add_worksheet("dsgc-fast")
        _shape(book, sheet, head, layout)
        bold = book.add_format({"bold": True, "text_wrap": False})
        for at, name in enumerate(names):
            sheet.write_string(0, at, encodable(name), bold)
        n_rows, n_cut = _write_cells(sheet, names, chain(head[1:], rows), layout)
        sheet.autofilter(0, 0, n_rows, len(names) - 1)
        if layout.choices:
            _add_drop_downs(book, sheet, names, max(n_rows, 1), layout)
    if n_cut:
        warn(
            f"cells cut to Excel's limit of {MAX_SHEET_CELL_CHARS:,} characters: {n_cut:,}; "
            "the other formats keep them whole"
        )


class _Packed(io.BytesIO):
    """Stays open, since a ZIP file that an error left unfinished writes its end when collected."""

    def close(self) -> None:
        pass


@contextmanager
def _workbook(stream: BinaryIO) -> Iterator[Workbook]:
    """A workbook that holds its rows in a temporary folder, which goes whatever happens."""
    packed = _Packed()
    with (
        naming_errors(f"{tempfile.gettempdir()}, where the workbook is put together"),
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
    ):
        book = Workbook(packed, _OPTIONS | {"tmpdir": folder})
        book.set_properties({"created": _CREATED})
        try:
            yield book
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None
        finally:
            for sheet in book.worksheets():
                with suppress(OSError):
                    sheet.row_data_fh.close()
    stream.write(packed.getvalue())


def _shape(book: Workbook, sheet: Any, head: Sequence[Sequence[Any]], layout: Layout) -> None:
    """Give each column a width and any number format, and each row a height."""
    n_lines = 1
    for at, (name, *values) in enumerate(zip(*head, strict=True)):
        widths = [_width(value) for value in (name, *layout.choices.get(name, ()), *values)]
        n_lines = max(n_lines, math.ceil(sorted(widths)[len(widths) * 9 // 10] / _MAX_WIDTH))
        style = None
        # In a column formatted as text, a class such as 007 or 1-2 stays as it was typed.
        if (typed := layout.types.get(name)) or name in layout.choices:
            style = book.add_format({"num_format": typed.number_format if typed else "@"})
        width = min(max(widths), _MAX_WIDTH) + _MARGIN
        sheet.set_column(at, at, width, style, {"hidden": name in layout.hidden})
    # One height for all rows, since a row's own stays behind when the table is sorted.
    sheet.set_default_row(_LINE_POINTS * n_lines)
    sheet.set_row(0, _LINE_POINTS)
    sheet.freeze_panes(1, 0)


def _write_cells(
    sheet: Any, names: Sequence[str], rows: Iterable[Sequence[Any]], layout: Layout
) -> tuple[int, int]:
    """Return how many rows there were, and how many cells were cut."""
    types, write_string = list(map(layout.types.get, names)), sheet.write_string
    number = n_cut = 0
    for number, row in enumerate(rows, 1):
        for at, value in enumerate(row):
            if not isinstance(value, str):
                if value is not None and value == value:
                    (sheet.write_number if type(value) is float else sheet.write)(number, at, value)
            elif value and (typed := types[at]):
                sheet.write(number, at, typed.parse(value))
            elif value:
                text = value if value.isascii() else encodable(value)
                n_cut += write_string(number, at, text) == _WAS_CUT
    return number, n_cut


def _width(value: Any) -> int:
    """In characters, of which a wide one counts twice, up to what a row can show."""
    most = _MAX_LINES * _MAX_WIDTH
    text = "" if value is None else str(value)[:most]
    wide = 0 if text.isascii() else sum(east_asian_width(c) in ("W", "F") for c in text)
    return min(len(text) + wide, most)


def _add_drop_downs(
    book: Workbook, sheet: Any, names: list[str], n_rows: int, layout: Layout
) -> None:
    """The choices go on a hidden sheet, since a list in the rule is short and holds no comma."""
    lists, first = book.add_worksheet("choices"), 0
    lists.hide()
    for name, choices in layout.choices.items():
        for row, choice in enumerate(choices, first):
            lists.write_string(row, 0, encodable(choice))
        if choices:
            # It offers the choices and refuses nothing, so that a new class can be typed.
            place, at = f"=choices!$A${first + 1}:$A${first + len(choices)}", names.index(name)
            rule = {"validate": "list", "source": place, "show_error": False}
            sheet.data_validation(1, at, n_rows, at, rule)
        first += len(choices)
