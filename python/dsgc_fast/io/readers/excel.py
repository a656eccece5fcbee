"""Excel workbooks, through openpyxl."""

import io
import os
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from ..streams import FilePath, open_binary
from .base import (
    MAX_TITLE_ROWS,
    Batch,
    ReadOptions,
    Row,
    Table,
    as_text,
    encodable,
    find_header,
    in_batches,
)

MAX_WORKBOOK_BYTES = 2**31
MAX_SHEET_ROWS = 2**20
# Real workbooks unpack to 5 to 30 times their size.
MAX_EXPANSION = 200


def open_excel(path: FilePath, options: ReadOptions) -> Table:
    """Read ``options.sheet``, or else the first visible sheet that has an expected column."""
    name = os.fspath(path)
    with open_binary(path) as stream:
        content = io.BytesIO(stream.read())
    with _reading(name):
        unpacked = sum(member.file_size for member in zipfile.ZipFile(content).infolist())
    if unpacked > min(MAX_WORKBOOK_BYTES, max(2**24, MAX_EXPANSION * len(content.getvalue()))):
        raise ValueError(
            f"{name} unpacks to {unpacked:,} bytes, over the limit of {MAX_WORKBOOK_BYTES:,} or of "
            f"{MAX_EXPANSION} times its size; save it as CSV"
        )
    with _reading(name):
        sheets = openpyxl.load_workbook(content, read_only=True, data_only=True).worksheets
    if options.sheet is None:
        chosen = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    else:
        chosen = [sheet for sheet in sheets if sheet.title.casefold() == options.sheet.casefold()]
    if not chosen:
        titles = ", ".join(repr(sheet.title) for sheet in sheets)
        raise ValueError(f"{name} has the sheets {titles}; name one of them with --sheet")

    heads = [list(islice(_rows(sheet, name), MAX_TITLE_ROWS + 1)) for sheet in chosen]
    headers = [find_header([row for _, row in head], options.expected) for head in heads]
    fitting = [at for at, header in enumerate(headers) if header is not None]
    best = fitting[0] if fitting else next((at for at, head in enumerate(heads) if head), 0)
    if len(fitting) > 1:
        warnings.warn(
            f"{name}: only the sheet {chosen[best].title!r} is read, though "
            f"{chosen[fitting[1]].title!r} looks like a table too; --sheet picks another",
            stacklevel=2,
        )
    number, header = heads[best][headers[best] or 0] if heads[best] else (1, [])

    def read(positions: Sequence[int]) -> Iterator[Batch]:
        return in_batches(_rows(chosen[best], name, number + 1, len(header)), positions)

    columns = [cell.strip() for cell in header]
    return Table(name=name, columns=columns, read=read, header_number=number)


def _rows(sheet: Any, name: str, start: int = 1, width: int | None = None) -> Iterator[Row]:
    """Yield the rows from ``start`` that are not empty, filled or cut to any ``width``."""
    sheet.reset_dimensions()  # Some programs record a wrong size, which would cut the table.
    rows = enumerate(sheet.iter_rows(min_row=start, max_col=width, values_only=True), start)
    while True:
        with _reading(name):
            some = list(islice(rows, 256))
            if some and some[-1][0] > MAX_SHEET_ROWS:
                raise ValueError(f"a sheet has more than {MAX_SHEET_ROWS:,} rows")
        if not some:
            return
        for number, values in some:
            if values.count(None) == len(values):
                continue
            cells = [encodable(unescape(as_text(value))) for value in values]
            if "".join(cells).strip():
                yield number, cells


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # They concern styles and extensions.
            yield
    except Exception as error:  # openpyxl passes on whatever its ZIP and XML parsers raise.
        raise ValueError(
            f"{name} cannot be read as an Excel workbook ({error}); "
            "save it again as .xlsx without a password, or as CSV"
        ) from error
