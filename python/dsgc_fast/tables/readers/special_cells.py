"""What calamine omits of a sheet: hidden columns, unsaved formulas and long numbers."""

import io
import posixpath
import re
import struct
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import IO
from xml.etree import ElementTree

from ...errors import InputError

Cell = tuple[int, int]
"""A row and a column, from 0."""
Range = tuple[Cell, Cell]

_PIECE_BYTES = 2**22
# A cell that starts with a formula, or with more digits than a float holds.
_CELL = re.compile(
    rb"<(?:\w+:)?c (?P<attributes>[^<>]*+)>\s*+"
    rb"(?=<(?:\w+:)?(?:f\b|v>-?\d{16}))"
    rb"(?P<formula><(?:\w+:)?f\b[^<]*+(?:</(?:\w+:)?f>)?\s*+)?(?:<(?:\w+:)?v>(?P<value>[^<]*+))?"
)
# Quick to look for, and absent from most sheets.
_HINTS = re.compile(rb"f(?<=[<:]f)"), re.compile(rb"v>-?\d{16}")
_ATTRIBUTE = re.compile(rb"""(\w+)=["']([^"']*)""")
# In .xls, the record that starts a worksheet.
_BIFF_SHEET = b"\x09\x08\x10\x00\x00\x06\x10\x00"
# COLINFO: the first and last column of a run, its width, its format, and flags that can hide it.
_BIFF_COLUMNS = re.compile(rb"\x7d\x00[\x0b\x0c]\x00(.\x00.[\x00\x01]......)", re.DOTALL)
_COLUMNS = re.compile(rb"<(?:\w+:)?col ([^<>]*+)>")
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


@dataclass
class Special:
    unsaved: list[Cell] = field(default_factory=list)
    """Formulas that were written by a program, and never calculated."""
    digits: dict[Cell, str] = field(default_factory=dict)
    """Whole numbers that a float would round."""
    merged: list[Range] = field(default_factory=list)
    """Found only in OpenDocument, since calamine gives Excel's."""
    hidden: list[range] = field(default_factory=list)
    """Runs of columns."""


def is_open_document(content: bytes) -> bool:
    """Whether a workbook is OpenDocument's, and not Excel's."""
    is_zip = content.startswith(b"PK")
    return is_zip and "content.xml" in zipfile.ZipFile(io.BytesIO(content)).namelist()


def find_special(content: bytes, title: str, worksheets: Sequence[str]) -> Special:
    """The special cells of one of the ``worksheets``. In .xls, only hidden columns."""
    if not content.startswith(b"PK"):
        return _in_old_excel(content, worksheets.index(title), len(worksheets))
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if is_open_document(content):
            with archive.open("content.xml") as xml:
                return _in_open_document(xml, title)
        members = {name.replace("\\", "/").lower(): name for name in archive.namelist()}

        def related(part: str, key: str, ending: str) -> str:
            """The part that ``part`` refers to, by its relation's ``Id`` or ``Type``."""
            folder, base = posixpath.split(part)
            listing = archive.read(members[posixpath.join(folder, "_rels", f"{base}.rels")])
            found = ElementTree.fromstring(listing)
            targets = {link.attrib[key].rpartition("/")[2]: link.attrib["Target"] for link in found}
            return posixpath.normpath(posixpath.join(folder, targets[ending])).lstrip("/").lower()

        if (main := related("", "Type", "officeDocument")).endswith(".bin"):
            raise InputError("it is .xlsb")
        book = ElementTree.fromstring(archive.read(members[main]))
        sheet = next(one for one in book.iterfind(".//{*}sheet") if one.get("name") == title)
        link = next(value for key, value in sheet.items() if key.endswith("}id"))
        # XlsxWriter saves 0 for each formula, and asks for all to be calculated.
        stale = book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
        with archive.open(members[related(main, "Id", link)]) as xml:
            return _in_excel(xml, stale)


def _in_old_excel(content: bytes, at: int, n_sheets: int) -> Special:
    """Programs write the records in order, so they can be found without the file's index."""
    if len(sheets := content.split(_BIFF_SHEET)[1:]) != n_sheets:
        return Special()
    runs = (struct.unpack("<5H", record) for record in _BIFF_COLUMNS.findall(sheets[at]))
    return Special(
        hidden=[range(a, b + 1) for a, b, width, _, flags in runs if flags & 1 or not width]
    )


def _in_excel(xml: IO[bytes], stale: bool) -> Special:
    """An XML parser would take longer than all the rest, so a pattern picks out the few cells."""
    special, rest = Special(), _whole_rows(xml)
    start = next(rest)
    for run in _COLUMNS.findall(start.partition(b"sheetData")[0]):
        attributes = dict(_ATTRIBUTE.findall(run))
        if attributes.get(b"hidden") in (b"1", b"true") or not float(attributes.get(b"width", 1)):
            special.hidden.append(range(int(attributes[b"min"]) - 1, int(attributes[b"max"])))
    pieces = (rows for rows in chain([start], rest) if any(hint.search(rows) for hint in _HINTS))
    for match in chain.from_iterable(map(_CELL.finditer, pieces)):
        attributes, value = dict(_ATTRIBUTE.findall(match["attributes"])), match["value"] or b""
        kind = attributes.get(b"t", b"n")
        if b"r" not in attributes:
            continue
        if match["formula"] and kind != b"str" and (not value or (stale and value == b"0")):
            special.unsaved.append(_cell(attributes[b"r"]))
        elif kind == b"n" and len(value) > 15 and value.removeprefix(b"-").isdigit():
            special.digits[_cell(attributes[b"r"])] = value.decode()
    return special


def _whole_rows(xml: IO[bytes]) -> Iterator[bytes]:
    held: list[bytes] = []
    while piece := xml.read(_PIECE_BYTES):
        rows, end, rest = piece.rpartition(b"row>")
        if end:
            yield b"".join([*held, rows])
            held.clear()
        held.append(rest)
    yield b"".join(held)


def _cell(name: bytes) -> Cell:
    letters, column = name.rstrip(b"0123456789"), 0
    for letter in letters.upper():
        column = 26 * column + letter - ord("A") + 1
    return int(name[len(letters) :]) - 1, column - 1


def _in_open_document(xml: IO[bytes], title: str) -> Special:
    special, row, n_columns, inside = Special(), 0, 0, False

    def count(element: ElementTree.Element, what: str) -> int:
        return int(element.get(f"{_TABLE}number-{what}", 1))

    for event, element in ElementTree.iterparse(xml, ("start", "end")):
        if element.tag == f"{_TABLE}table":
            if inside:
                break
            inside = event == "start" and element.get(f"{_TABLE}name") == title
        elif element.tag == f"{_TABLE}table-column" and event == "end" and inside:
            run = range(n_columns, n_columns := n_columns + count(element, "columns-repeated"))
            if element.get(f"{_TABLE}visibility", "visible") != "visible":
                special.hidden.append(run)
        elif element.tag == f"{_TABLE}table-row" and event == "end":
            column = 0
            for cell in element if inside else ():
                height, width = count(cell, "rows-spanned"), count(cell, "columns-spanned")
                if height * width > 1:
                    special.merged.append(((row, column), (row + height - 1, column + width - 1)))
                column += count(cell, "columns-repeated")
            row += count(element, "rows-repeated") if inside else 0
            element.clear()
    return special
