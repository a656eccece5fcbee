"""Telling two stray quotes, which merge the rows between them, from a cell of several lines."""

import re
import warnings
from collections.abc import Sequence

from ...errors import InputError
from .base import ReadOptions


class StrayQuotes:
    """Watches the quoted rows of a file, and refuses it if a cell's lines are rows of their own.

    That is so if their ids count on from the row's. It is also so if each line has all the cells of
    a row, and no other cell shows that the file was written with quoting. If one does, there is a
    warning, unless the file has other cells of several lines. In a table of one column any line
    could be a row, so there is a warning if just one cell needs its quotes.
    """

    def __init__(self, name: str, separator: str, options: ReadOptions) -> None:
        self._name, self._separator, self._options = name, separator, options
        self._suspect: range | None = None
        self._alone: range | None = None
        """The first cell of several lines, in a table of one column."""
        mark = re.escape(separator)
        self._id = re.compile(rf"([^\d\s{mark}]*+)(\d{{1,18}}){mark}")
        self._header_is_quoted = False
        self._has_lines = False
        """Whether some cell is surely of several lines."""
        self.quoting = False
        """Whether some cell needed its quotes."""

    def header(self, line: str) -> None:
        self.quoting = self._header_is_quoted = line.lstrip().startswith('"')

    def line(self, line: str, row: Sequence[str]) -> None:
        """A row on one line."""
        # A "" that is still in the cell was typed there, and no writer doubled it.
        is_doubled = line.count('""') > sum(cell.count('""') for cell in row)
        self.quoting |= is_doubled or line.count(self._separator) >= len(row)

    def lines(self, lines: Sequence[str], row: Sequence[str], first: int) -> None:
        """A row on several lines, from the number ``first``."""
        if self._header_is_quoted or (self._has_lines and not self._id.match(lines[-1])):
            return
        separator, span = self._separator, range(first, first + len(lines))
        cell = next(cell for cell in row if "\n" in cell or "\r" in cell)
        filled = [line for line in lines if not line.isspace()]
        if separator in cell and self._count_on(filled):
            raise InputError(self._message(span))
        if len(row) == 1 and not (self._alone or self.quoting or separator in cell):
            self._alone = span
        elif (
            self._splits(cell)
            and len(row) > 1
            and all(line.count(separator) == len(row) - 1 for line in filled)
        ):
            self._suspect = self._suspect or span
        else:
            self.quoting = self._has_lines = True

    def end(self) -> None:
        if self._suspect and not self.quoting:
            raise InputError(self._message(self._suspect))
        doubtful = self._suspect if self.quoting else self._alone
        if doubtful and not self._has_lines:
            warnings.warn(self._message(doubtful), stacklevel=2)

    def _count_on(self, lines: Sequence[str]) -> bool:
        """Whether they start with ids such as T-7, T-8 and T-9."""
        ids = [match for line in lines if (match := self._id.match(line))]
        starts = {(match[1], int(match[2]) - at) for at, match in enumerate(ids)}
        return len(ids) == len(lines) and len(starts) == 1

    def _splits(self, cell: str) -> bool:
        """Whether its separators could be a table's. In prose, a space or a line's end follows."""
        followers = {part[:1] for part in cell.split(self._separator)[1:]}
        if self._separator == "\t":
            return bool(followers)
        return " " not in followers and any(map(str.strip, followers))

    def _message(self, span: range) -> str:
        return (
            f"{self._name}, lines {span[0]} to {span[-1]}: a quote on the first and on the last "
            "make one row of what look like several; "
            + (
                self._options.advice("quotes", "pass {} if the file does not quote its cells")
                or "remove those quotes"
            )
            + ". If they are one cell, put quotes around the header's first name"
        )
