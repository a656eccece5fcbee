"""The rows of delimited text, once its separator and its header have been found."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

import numpy as np

from ..._native import records as native
from ...errors import InputError
from ...progress import warn
from ..strings import Strings
from .base import (
    PEEKED_CHARS,
    PEEKED_COLUMNS,
    PEEKED_ROWS,
    Batch,
    Parsed,
    ReadOptions,
    Request,
    Row,
    Table,
    read_records,
)
from .headers import MAX_TITLE_ROWS, repeat_test, skip_survey_headers, warn_of_repeats
from .text_stream import TextRecords, TextStream

# What the cutter may notice of a record, as ``Note`` in Rust says.
_LIKE_HEADER, _OPEN_QUOTE, _MERGED_ROWS = 1, 2, 3


def open_rows(text: TextStream, separator: str, options: ReadOptions, *, has_header: bool) -> Table:
    """The next record of ``text`` gives the columns, though it may be no real header."""
    name, cutter = text.name, native.Cutter(text.line, separator, options.quotes, options.comments)
    runs = (
        _Rows.from_piece(piece, text, separator=separator, options=options)
        for piece in text.pieces(cutter)
    )
    head = [next(runs)]
    top, head[0] = head[0].part(0, 1), head[0].part(1, None)
    if faults := top.parse().faults:
        raise InputError(faults[0])
    header = next(iter(top.rows(int(top.spans["n_cells"].sum()))), [])
    text.header += top.data[: top.spans["end"].sum()].tobytes()
    columns, peeked = list(header), dict[str, Sequence[str]]()

    def cut(request: Request) -> Iterator[_Rows]:
        head.extend(islice(runs, len(head[0]) < MAX_TITLE_ROWS and not text.fault))
        widths = Widths(header, name, options)
        widths.settle(np.concatenate([run.spans["n_cells"] for run in head]))
        if has_header:
            first = head[0].part(0, 2)
            n_extra = skip_survey_headers(header, first.rows(len(header)), name)
            text.header += native.gather(first.part(0, n_extra).pieces)[0].tobytes()
            head[0] = head[0].part(n_extra, None)
        rows = head[0].part(0, PEEKED_ROWS).rows(min(len(header), PEEKED_COLUMNS))
        for column, cells in zip(columns, zip(*rows, strict=True), strict=False):
            peeked[column] = [cell[:PEEKED_CHARS] for cell in cells]

        is_repeat, n_repeats, first_repeat = repeat_test(header), 0, 0
        for run in chain((head.pop(0) for _ in range(len(head))), runs):
            like = np.flatnonzero(has_header & (run.spans["note"] == _LIKE_HEADER))
            if len(like := like[list(map(is_repeat, run.take(like).rows(len(header))))]):
                n_repeats += len(like)
                first_repeat = first_repeat or run.numbers[like[0]]
                run = run.take(np.delete(np.arange(len(run)), like))
            is_whole = run.spans["note"] != _OPEN_QUOTE
            widths.count_short(run.spans["n_cells"][is_whole], run.numbers[is_whole])
            yield replace(run, positions=request.positions, widths=widths)
        if doubt := cutter.doubt():
            message = _merged_rows(name, doubt[0], options)
            if doubt[1]:
                raise InputError(message)
            warn(message)
        widths.warn()
        if n_repeats:
            warn_of_repeats(name, n_repeats, first_repeat)

    def read(positions: Sequence[int]) -> Iterator[Batch]:
        return read_records(cut(Request(positions)), Request(positions))

    return Table(
        name=name,
        columns=columns,
        read=read,
        cut=cut,
        unit="line",
        header_number=int(top.numbers.sum()) or 1,
        separator=separator,
        peek=lambda: peeked,
    )


class Widths:
    """Short rows are filled, with a warning. Long ones are refused, as cells may have shifted."""

    def __init__(self, header: Sequence[str], name: str, options: ReadOptions) -> None:
        self.header, self.width, self._name, self._options = header, len(header), name, options
        self._n_named = max((at + 1 for at, cell in enumerate(header) if cell), default=0)
        self._n_short = self._first_short = 0

    def settle(self, first_widths: np.ndarray) -> None:
        """Some programs end every row but the header with a separator."""
        if len(first_widths):
            self.width = max(self.width, int(first_widths[:MAX_TITLE_ROWS].min()))

    def count_short(self, widths: np.ndarray, numbers: np.ndarray) -> None:
        if len(short := numbers[widths < self._n_named]):
            self._n_short += len(short)
            self._first_short = self._first_short or short[0]

    def fill(self, rows: Iterator[Row]) -> Iterator[Row]:
        """For rows that are split already, and have no empty cell."""
        for number, row in rows:
            if len(row) > self.width:
                raise InputError(self.too_wide(number, len(row)))
            if len(row) < self.width:
                self.count_short(np.array([len(row)]), np.array([number]))
                row = [*row, *[""] * (self.width - len(row))]
            yield number, row

    def too_wide(self, number: int, n_cells: int) -> str:
        return (
            f"{self._name}, line {number} has {n_cells} cells, but the header has "
            f"{len(self.header)}; put quotes around cells that hold the separator, or remove any "
            "title above the header"
            + self._options.advice("separator", ", or name the separator with {}")
        )

    def warn(self) -> None:
        if self._n_short:
            warn(
                f"{self._name}: rows with fewer cells than the header: {self._n_short:,}, the "
                f"first on line {self._first_short}. Their last cells are read as empty; if a text "
                "was cut there by a line break, put it in quotes"
            )


@dataclass(frozen=True, kw_only=True)
class _Rows(TextRecords):
    separator: str
    options: ReadOptions
    positions: Sequence[int] = ()
    widths: Widths | None = None

    def rows(self, width: int) -> list[list[str]]:
        """The first cells of each, for the few records that Python looks at."""
        columns = self._split(range(width if len(self) else 0))[0].values()
        return list(map(list, zip(*columns, strict=True)))

    def parse(self) -> Parsed:
        spans, widths, name, faults = self.spans, self.widths, self.stream.name, {}
        surplus = range(len(widths.header), widths.width) if widths else ()
        cells, invalid = self._split(sorted({*self.positions, *surplus}))
        if widths:
            is_wide = spans["n_cells"] > widths.width
            for at in surplus:
                is_wide |= cells.pop(at).sizes > 0
            for row in np.flatnonzero(is_wide).tolist():
                faults[row] = widths.too_wide(self.numbers[row], spans["n_cells"][row])
        for row in np.flatnonzero(spans["note"] == _MERGED_ROWS).tolist():
            faults[row] = _merged_rows(name, spans[["line", "last_line"]][row].item(), self.options)
        for row in np.flatnonzero(spans["note"] == _OPEN_QUOTE).tolist():
            faults[row] = (
                f"{name}, line {self.numbers[row]}: a cell opens with a quote that does not close "
                'at its end; write a quote inside a quoted cell as "", and no space after the '
                "closing one"
            ) + self.options.advice("quotes", ", or pass {} if the file does not quote its cells")
        for row in invalid:
            try:
                self.text(row)
            except InputError as error:
                faults[row] = str(error)
        return Parsed(cells, {}, faults | self.too_long())

    def copy(self) -> Any:
        copy, header = super().copy(), self.widths.header if self.widths else ()
        return copy._replace(kind=(*copy.kind, self.separator, *header) if header else ())

    def _split(self, positions: Sequence[int]) -> tuple[dict[Any, Strings], list[int]]:
        quotes = self.options.quotes
        columns, invalid = native.parse_delimited(self.pieces, self.separator, quotes, positions)
        return {at: Strings(*one) for at, one in zip(positions, columns, strict=True)}, invalid


def _merged_rows(name: str, lines: Sequence[int], options: ReadOptions) -> str:
    first, last = lines
    advice = options.advice("quotes", "pass {} if the file does not quote its cells")
    return (
        f"{name}, lines {first} to {last}: a quote on the first and on the last make one row of "
        f"what look like several; {advice or 'remove those quotes'}. If they are one cell, put "
        "quotes around the header's first name"
    )
