"""Excel and OpenDocument workbooks, through calamine."""

import io
import zipfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import NamedTuple

from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from ...errors import InputError
from ...io.streams import FilePath, name_of, open_binary
from ...progress import warn
from .base import Batch, Peek, ReadOptions, Row, Table, as_text, in_batches
from .headers import MAX_TITLE_ROWS, find_header, without_headers
from .isolation import isolated
from .signatures import suffix_by_content
from .special_cells import Cell, Special, find_special, is_open_document

MAX_WORKBOOK_BYTES = 2**31
# Real workbooks unpack to 5 to 30 times their size.
MAX_EXPANSION = 200
# The parser's memory: room for a stray cell far below the table, and for the cells themselves.
BASE_MEMORY, MEMORY_PER_BYTE = 2**31, 8
# How far past the header's last name a column still counts as the table's.
_MAX_NAMELESS_COLUMNS = 100


class _Head(NamedTuple):
    title: str
    rival: str | None
    """Another sheet that has an expected column."""
    number: int
    """The header's row, from 1."""
    header: Sequence[str]
    left: int
    """How many empty columns come before the table."""


def open_spreadsheet(path: FilePath, options: ReadOptions) -> Table:
    """Read ``options.sheet``, or else the first visible sheet that has an expected column."""
    name = name_of(path)
    with open_binary(path) as stream:
        content = stream.read()
    if content and suffix_by_content(content[:8]) != ".xlsx":
        raise InputError(
            f"{name} cannot be read as an Excel or OpenDocument workbook, as it does not start as "
            "one. Some tools export a web page, XML or CSV under such a name: open it, and save it "
            "as .xlsx or CSV"
        )
    memory = BASE_MEMORY + MEMORY_PER_BYTE * _unpacked_size(content, name)
    try:
        head, special, rows, errors = isolated(partial(_parse, content, name, options), memory)
    except MemoryError:
        raise InputError(
            f"{name} needs more memory than is free, or than its limit of {memory:,} bytes; "
            "delete any stray cells far from the table, on each sheet, or save it as CSV"
        ) from None
    if head.rival:
        warn(
            f"{name}: only the sheet {head.title!r} is read, though {head.rival!r} looks like a "
            "table too" + options.advice("sheet", "; {} picks another")
        )

    columns, peek = list(head.header), Peek(head.header)
    unread = iter(rows)  # The table may be kept, and this lets go of the rows at its end.
    hidden = {
        at for at in range(len(columns)) if any(head.left + at in run for run in special.hidden)
    }

    def read(positions: Sequence[int]) -> Iterator[Batch]:
        yield from in_batches(peek.watch(without_headers(head.header, unread, name)), positions)
        used = {head.left + at for at in positions}
        for cells, fault in (
            (errors, "an error such as #REF! or #N/A; mend their formulas"),
            (special.unsaved, "a formula with no saved value; open the workbook and save it again"),
        ):
            if found := [cell for cell in cells if cell[0] >= head.number and cell[1] in used]:
                from xlsxwriter.utility import xl_rowcol_to_cell

                warn(
                    f"{name}: cells read as empty: {len(found):,}, the first "
                    f"{xl_rowcol_to_cell(*found[0])}. Each holds {fault}"
                )

    return Table(
        name=name, columns=columns, read=read, header_number=head.number, hidden=hidden, peek=peek
    )


def _unpacked_size(content: bytes, name: str) -> int:
    size = len(content)
    if content.startswith(b"PK"):
        with _reading(name):
            size = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).filelist)
    if size > min(MAX_WORKBOOK_BYTES, max(2**24, MAX_EXPANSION * len(content))):
        raise InputError(
            f"{name} unpacks to {size:,} bytes, over the limit of {MAX_WORKBOOK_BYTES:,} or of "
            f"{MAX_EXPANSION} times its size; save it as CSV"
        )
    return size


def _parse(
    content: bytes, name: str, options: ReadOptions
) -> tuple[_Head, Special, list[Row], list[Cell]]:
    """The chosen sheet's head, its special cells, its rows, and its cells that hold an error."""
    with _reading(name):
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if options.sheet is None:
        titles = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    else:
        titles = [s.name for s in sheets if s.name.casefold() == options.sheet.casefold()]
    if not titles:
        raise InputError(
            f"{name} has the sheets {', '.join(repr(sheet.name) for sheet in sheets)}; "
            + (options.advice("sheet", "name one of them with {}") or "unhide the table's")
        )
    find = partial(find_special, content, worksheets=[sheet.name for sheet in sheets])
    with _reading(name), ThreadPoolExecutor(1) as pool:
        # The first sheet is nearly always the table, and calamine parses without the GIL.
        in_first = pool.submit(find, titles[0])
        is_excel = not is_open_document(content)  # calamine gives only Excel's merged cells.
        load = partial(book.get_sheet_by_name, load_merged_cells=is_excel)
        sheet, head = _choose(load, titles, options)
        if sheet is None:
            return head, Special(), [], []
        special = in_first.result() if head.title == titles[0] else find(head.title)
        if is_excel:
            special.merged = sheet.merged_cell_ranges
        return head, special, *_rows(sheet, head, special)


def _choose(
    load: Callable[[str], CalamineSheet], titles: Sequence[str], options: ReadOptions
) -> tuple[CalamineSheet | None, _Head]:
    """The first sheet that has an expected column, or else the first that is not empty."""
    best, head, fits = None, _Head(titles[0], None, 1, [], 0), False
    for title in titles:
        if (sheet := load(title)).start is None:
            continue
        filled = (
            (number, [as_text(value).strip() for value in values])
            for number, values in enumerate(sheet.iter_rows(), 1)
            if values.count("") < len(values)
        )
        top = list(islice((row for row in filled if any(row[1])), MAX_TITLE_ROWS + 1))
        found = find_header([cells for _, cells in top], options)
        if fits and found is not None:
            return best, head._replace(rival=title)
        if found is not None or (top and not head.header):
            number, cells = top[found or 0]
            head = _Head(title, None, number, _header(sheet, number, cells), sheet.start[1])
            best, fits = sheet, found is not None
    return best, head


def _header(sheet: CalamineSheet, number: int, cells: list[str]) -> list[str]:
    """The ``cells`` of row ``number``, up to the last column with a name or a value below it."""
    width = max(at for at, cell in enumerate(cells, 1) if cell)
    if width < len(cells):
        rows = islice(sheet.iter_rows(), number, None)
        beyond = slice(width, width + _MAX_NAMELESS_COLUMNS)
        used = (at for row in rows for at, value in enumerate(row[beyond], 1) if value != "")
        width += max(used, default=0)
    return cells[:width]


def _rows(sheet: CalamineSheet, head: _Head, special: Special) -> tuple[list[Row], list[Cell]]:
    """The filled rows under the header, and the error cells. A merged value fills its range."""
    rows: list[Row] = []
    errors: list[Cell] = []
    width = len(head.header)
    exact: dict[int, dict[int, str]] = {}
    for (row, column), text in (special.digits | dict.fromkeys(special.unsaved, "")).items():
        if 0 <= column - head.left < width:
            exact.setdefault(row, {})[column - head.left] = text
    starting: dict[int, list[tuple[int, range]]] = {}
    for (top, left), (bottom, right) in special.merged:
        columns = range(left - head.left, min(right - head.left + 1, width))
        # One row from the first column on is a heading, and its text is no label.
        if columns and columns[0] >= 0 and (top < bottom or columns[0] > 0):
            starting.setdefault(top, []).append((bottom, columns))
    filling: dict[int, tuple[int, str]] = {}
    typed: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for row, values in islice(enumerate(typed), head.number, None):
        cells = [value if type(value) is str else as_text(value) for value in values[:width]]
        if CellError in map(type, values):
            for at, value in enumerate(values[:width]):
                if type(value) is CellError:
                    cells[at] = ""
                    errors.append((row, head.left + at))
        if row in exact:
            for at, text in exact[row].items():
                cells[at] = text
        if row in starting:
            for bottom, columns in starting[row]:
                filling |= dict.fromkeys(columns, (bottom, cells[columns[0]]))
        if cells[0].strip() or any(map(str.strip, cells)):
            for at, (bottom, text) in filling.items():
                cells[at] = text if row <= bottom else cells[at]
            rows.append((row + 1, cells))
    return rows, errors


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A Rust panic is no Exception.
        raise InputError(
            f"{name} cannot be read as an Excel or OpenDocument workbook ({error}); "
            "open it, delete any stray cells far from the table, and save it again as .xlsx "
            "without a password, or as CSV"
        ) from error
