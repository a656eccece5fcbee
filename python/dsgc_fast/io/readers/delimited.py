"""CSV, TSV and lists separated by spaces, on the standard library's strict parser."""

import csv
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from ..formulas import restore
from ..streams import MAX_CELL_CHARS, FilePath, format_suffix, iter_lines, too_long
from .base import (
    MAX_COLUMNS,
    MAX_TITLE_ROWS,
    Batch,
    ReadOptions,
    Row,
    Table,
    find_header,
    in_batches,
    too_wide,
)

_SAMPLE_CHARS = 1024


def open_delimited(path: FilePath, options: ReadOptions) -> Table:
    name = os.fspath(path)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARS))
    lines = iter_lines(path, options.encoding)
    if marks := options.comments:
        lines = ("\n" if line.lstrip().startswith(marks) else line for line in lines)
    blank = 0
    while (first := next(lines, None)) is not None and not first.strip(" ,;\t\r\n"):
        blank += 1
    head = [] if first is None else [first, *islice(lines, MAX_TITLE_ROWS)]

    usual = " " if options.comments else "\t" if format_suffix(path) == ".tsv" else ","
    samples = [line[:_SAMPLE_CHARS] for line in head]
    if samples and "\0" in samples[0]:
        raise ValueError(
            f"{name}, line {blank + 1}: not {options.encoding} text, as it holds NUL characters; "
            "pass --encoding utf-16 for Excel's Unicode text, or end its name in its format"
        )
    if marks:
        samples = [sample.partition(" # ")[0] for sample in samples]
    separators = [options.separator or _separator_of(line, usual) for line in samples]
    split = [next(csv.reader([s], delimiter=d)) for s, d in zip(samples, separators, strict=True)]
    title = find_header(split, options.expected) or 0
    separator = separators[title] if head else usual

    if head and head[title].count(separator) >= MAX_COLUMNS:
        raise too_wide(name)

    body = chain(head[title:], lines)
    if separator == " ":
        rows = _split_on_spaces(body, blank + title, options.comments)
    else:
        rows = _parse(body, blank + title, name, separator, options.quotes)
    number, header = next(rows, (1, []))

    def read(positions: Sequence[int]) -> Iterator[Batch]:
        for numbers, columns in in_batches(_as_wide_as(header, rows, name), positions):
            yield Batch(numbers, list(map(restore, columns)))

    columns = restore([cell.strip() for cell in header])
    return Table(
        name=name,
        columns=columns,
        read=read,
        unit="line",
        header_number=number,
        separator=separator,
    )


def _separator_of(line: str, usual: str) -> str:
    sniffer = csv.Sniffer()
    sniffer.preferred = ["\t", ";", ","]  # A column's name is likelier to hold a comma.
    with suppress(csv.Error):
        return sniffer.sniff(line, delimiters="\t;,").delimiter
    return usual


def _split_on_spaces(lines: Iterable[str], skipped: int, marks: tuple[str, ...]) -> Iterator[Row]:
    for number, line in enumerate(lines, skipped + 1):
        for mark in marks:
            line = line.partition(f" {mark}")[0]
        if cells := line.split():
            yield number, cells


def _parse(
    lines: Iterable[str], skipped: int, name: str, separator: str, quotes: bool
) -> Iterator[Row]:
    """Yield the rows that are not empty. Strictness keeps a stray quote from swallowing rows."""
    if quotes:
        # The strict parser would also refuse spaces between a closing quote and the separator.
        # An odd run of quotes closes a cell, unless it is a longer run at the cell's start.
        mark = re.escape(separator)
        spaces = re.compile(rf'("(?<!"")(?:(?<=[^{mark}]")(?:"")*+)?) ++(?={mark}|\r?$)')
        lines = (spaces.sub(r"\1", line) if '"' in line else line for line in lines)
    quoting: Any = csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE
    reader = csv.reader(
        lines, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True
    )
    number = skipped + 1
    try:
        for row in reader:
            if row and (row[0].strip() or "".join(row).strip()):
                yield number, row
            number = skipped + reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise too_long(f"{name}, line {number}") from error
        raise ValueError(
            f"{name}, line {number}: a cell opens with a quote that does not close at its end; "
            'write a quote inside a quoted cell as "", or pass --no-quotes if the file does not '
            "quote its cells"
        ) from error


def _as_wide_as(header: Sequence[str], rows: Iterator[Row], name: str) -> Iterator[Row]:
    """Fill short rows, with a warning, and refuse long ones, whose cells may have shifted."""
    named = max((at + 1 for at, cell in enumerate(header) if cell.strip()), default=0)
    head = list(islice(rows, MAX_TITLE_ROWS))
    # Some programs end every row but the header with a separator.
    width = max(len(header), min((len(row) for _, row in head), default=0))
    extra = width > len(header)
    n_short, first_short = 0, 0
    for number, row in chain(head, rows):
        if len(row) > width or (extra and "".join(row[len(header) :]).strip()):
            raise ValueError(
                f"{name}, line {number} has {len(row)} cells, but the header has {len(header)}; "
                "put quotes around cells that hold the separator, remove any title above the "
                "header, or name the separator with --separator"
            )
        if len(row) < width:
            if len(row) < named:
                n_short, first_short = n_short + 1, first_short or number
            row = [*row, *[""] * (width - len(row))]
        yield number, row
    if n_short:
        warnings.warn(
            f"{name}: rows with fewer cells than the header: {n_short:,}, the first on line "
            f"{first_short}. Their last cells are read as empty; if a text was cut there by a "
            "line break, put it in quotes",
            stacklevel=2,
        )
