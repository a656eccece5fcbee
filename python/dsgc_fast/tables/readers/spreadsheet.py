"""Excel and OpenDocument workbooks, through calamine."""

import io
import os
import warnings
import zipfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

from ...errors import InputError
from ...io.streams import FilePath, codec_of, name_of, open_binary
from .base import Batch, Peek, ReadOptions, Row, Table, as_text, in_batches
from .headers import MAX_TITLE_ROWS, find_header, without_headers
from .isolation import isolated
from .signatures import suffix_by_content
from .special_cells import Range, Special, cell_name, find_special, is_open_document

MAX_WORKBOOK_BYTES = 2**31
# Real workbooks unpack to 5 to 30 times their size.
MAX_EXPANSION = 200
# The parser's memory: room for a stray cell far below the table, and for the cells themselves.
BASE_MEMORY, MEMORY_PER_BYTE = 2**31, 8
# How far past the header's last name a column still counts as the table's.
_MAX_NAMELESS_COLUMNS = 100
# A list of rows fits in a pipe, so the parser seldom waits for the reader.
_LIST_CHARS = 2**14


class _Head(NamedTuple):
    title: str
    rival: str | None
    """Another sheet that has an expected column."""
    number: int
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
    items = _within_memory(isolated(_parse, content, name, options, memory=memory), name, memory)
    head: _Head = next(items)
    if head.rival:
        warnings.warn(
            f"{name}: only the sheet {head.title!r} is read, though {head.rival!r} looks like a "
            "table too" + options.advice("sheet", "; {} picks another"),
            stacklevel=2,
        )

    special: Special = next(items, Special())
    columns, peek = list(head.header), Peek(head.header)
    hidden = {
        at for at in range(len(columns)) if any(head.left + at in run for run in special.hidden)
    }

    def read(positions: Sequence[int]) -> Iterator[Batch]:
        rows = without_headers(head.header, chain.from_iterable(items), name)
        yield from in_batches(peek.watch(rows), positions)
        used = {head.left + at for at in positions}
        for cells, fault in (
            (special.errors, "an error such as #REF! or #N/A; mend their formulas"),
            (special.unsaved, "a formula with no saved value; open the workbook and save it again"),
        ):
            if found := [cell for cell in cells if cell[0] >= head.number and cell[1] in used]:
                warnings.warn(
                    f"{name}: cells read as empty: {len(found):,}, the first {cell_name(*found[0])}"
                    f". Each holds {fault}",
                    stacklevel=2,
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


def _within_memory(items: Iterator[Any], name: str, memory: int) -> Iterator[Any]:
    try:
        yield from items
    except MemoryError:
        raise InputError(
            f"{name} needs more memory than is free, or than its limit of {memory:,} bytes; "
            "delete any stray cells far from the table, on each sheet, or save it as CSV"
        ) from None


def _parse(content: bytes, name: str, options: ReadOptions) -> Iterator[Any]:
    """Yield the chosen sheet's ``_Head``, its ``Special`` cells, and then lists of rows."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with _reading(name):
        try:
            book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        except CalamineError:
            if os.path.isfile(name) and not codec_of(name):
                CalamineWorkbook.from_path(name)  # Only by path does it give the cause.
            raise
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
        yield head
        if not head.header:
            return
        yield (special := in_first.result() if head.title == titles[0] else find(head.title))
        merged = sheet.merged_cell_ranges if is_excel else special.merged
        yield from _in_lists(_rows(sheet, head, special, merged))


def _choose(
    load: Callable[[str], Any], titles: Sequence[str], options: ReadOptions
) -> tuple[Any, _Head]:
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
            best, head = (
                sheet,
                _Head(title, None, number, _header(sheet, number, cells), sheet.start[1]),
            )
            fits = found is not None
    return best, head


def _header(sheet: Any, number: int, cells: list[str]) -> list[str]:
    """The ``cells`` of row ``number``, up to the last column with a name or a value below it."""
    width = max(at for at, cell in enumerate(cells, 1) if cell)
    if width < len(cells):
        rows, beyond = (
            islice(sheet.iter_rows(), number, None),
            slice(width, width + _MAX_NAMELESS_COLUMNS),
        )
        used = (at for row in rows for at, value in enumerate(row[beyond], 1) if value != "")
        width += max(used, default=0)
    return cells[:width]


def _rows(sheet: Any, head: _Head, special: Special, merged: Sequence[Range]) -> Iterator[Row]:
    """The rows under the header that are not empty. A merged value fills its range."""
    width = len(head.header)
    exact: dict[int, dict[int, str]] = {}
    for (row, column), text in (special.digits | dict.fromkeys(special.unsaved, "")).items():
        if 0 <= column - head.left < width:
            exact.setdefault(row, {})[column - head.left] = text
    starting: dict[int, list[tuple[int, range]]] = {}
    for (top, left), (bottom, right) in merged:
        columns = range(left - head.left, min(right - head.left + 1, width))
        # One row from the first column on is a heading, and its text is no label.
        if columns and columns[0] >= 0 and (top < bottom or columns[0] > 0):
            starting.setdefault(top, []).append((bottom, columns))
    filling: dict[int, tuple[int, str]] = {}
    for row, values in islice(enumerate(sheet.iter_rows()), head.number, None):
        cells = [value if type(value) is str else as_text(value) for value in values[:width]]
        if row in exact:
            for at, text in exact[row].items():
                cells[at] = text
        if row in starting:
            for bottom, columns in starting[row]:
                filling |= dict.fromkeys(columns, (bottom, cells[columns[0]]))
        if cells[0].strip() or any(map(str.strip, cells)):
            for at, (bottom, text) in filling.items():
                cells[at] = text if row <= bottom else cells[at]
            yield row + 1, cells


def _in_lists(rows: Iterator[Row]) -> Iterator[list[Row]]:
    held, size = [], 0
    for row in rows:
        held.append(row)
        size += len(" ".join(row[1]))
        if size >= _LIST_CHARS:
            yield held
            held, size = [], 0
    yield held


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, GeneratorExit, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A Rust panic is no Exception.
        if "Cell limit" in str(error):  # calamine's own, on the area that a sheet spans.
            raise MemoryError from error
        raise InputError(
            f"{name} cannot be read as an Excel or OpenDocument workbook ({error}); "
            "open it, and save it again as .xlsx without a password, or as CSV"
        ) from error
