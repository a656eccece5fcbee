"""Telling two stray quotes, which merge the rows between them, from a cell of several lines."""

import re
import warnings
from collections.abc import Iterable, Sequence

from .base import ReadOptions

_NUMBERED = re.compile(r"(\D*+)(\d{1,18})")


class StrayQuotes:
    """Watches the quoted rows of a file, and refuses it if a cell's lines are rows of their own.

    That is so if their ids count on from the row's. It is also so if each line has all the cells of
    a row, and no other cell shows that the file was written with quoting. If one does, it warns.
    """

    def __init__(self, name: str, separator: str, options: ReadOptions) -> None:
        self._name, self._separator, self._options = name, separator, options
        self._suspect: range | None = None
        self._header_is_quoted = False
        self.quoting = False
        """Whether some cell needed its quotes."""

    def header(self, line: str) -> None:
        self.quoting = self._header_is_quoted = line.lstrip().startswith('"')

    def line(self, line: str, row: Sequence[str]) -> None:
        """A row on one line."""
        self.quoting |= line.count(self._separator) >= len(row) or '""' in line

    def lines(self, lines: Sequence[str], row: Sequence[str], first: int) -> None:
        """A row on several lines, from the number ``first``."""
        if self._header_is_quoted:
            return
        separator, span = self._separator, range(first, first + len(lines))
        cell = next(cell for cell in row if "\n" in cell or "\r" in cell)
        if separator not in cell:
            self.quoting = True
            return
        filled = [line for line in lines if not line.isspace()]
        if _count_on(line.partition(separator)[0] for line in filled):
            raise ValueError(self._message(span))
        if self._splits(cell) and all(line.count(separator) == len(row) - 1 for line in filled):
            self._suspect = self._suspect or span
        else:
            self.quoting = True

    def end(self) -> None:
        if self._suspect and not self.quoting:
            raise ValueError(self._message(self._suspect))
        if self._suspect:
            warnings.warn(self._message(self._suspect), stacklevel=2)

    def _splits(self, cell: str) -> bool:
        """Whether its separators could be a table's. In prose, a space or a line's end follows."""
        followers = {part[:1] for part in cell.split(self._separator)[1:]}
        return self._separator == "\t" or (" " not in followers and any(map(str.strip, followers)))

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


def _count_on(ids: Iterable[str]) -> bool:
    """Whether these are such as T-7, T-8 and T-9."""
    starts = set()
    for at, key in enumerate(ids):
        if not (match := _NUMBERED.fullmatch(key)):
            return False
        starts.add((match[1], int(match[2]) - at))
    return len(starts) == 1
