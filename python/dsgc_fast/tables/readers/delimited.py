"""Tables as lines of text: CSV, TSV, lists separated by spaces, and fastText's training files."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice

from ...errors import InputError
from ...io.streams import MAX_CELL_CHARS, FilePath, format_suffix, name_of, too_long
from ...progress import warn
from .base import MAX_COLUMNS, Batch, Peek, ReadOptions, Row, Table, as_list, in_batches, too_wide
from .headers import MAX_TITLE_ROWS, find_header, n_expected, without_headers
from .signatures import refuse_records, suffix_by_content

_SAMPLE_CHARS = 2**14
_OPENING_QUOTE = re.compile(r'(?:^|[,;|\t]) *"')
# By preference, since a column's name is likelier to hold a comma.
_SEPARATORS = "\t;,"

# People write punctuation after a label, and between two. It is no part of the class.
_FASTTEXT_LABEL = re.compile(
    r"__label__(?<![^\s,;|]__label__)(\S+?)"
    r"(?:[,;|](?=__label__)|(?:[,;|:]|(?<!\.\w)\.)?(?!\S)(?: [,;|:](?!\S))?)"
)
# Any other comma in the word would be the separator of a table.
_FASTTEXT_WORD = re.compile(r"(?<!\S)__label__[^\s,]++(?:,(?=[ \t]|__label__)|(?!\S))")

_FORMULA = re.compile(r"'*(?:\s*[=+\-@]|[\t\r])")
_NUMBER = re.compile(r"[+-]?\d+(?:\.\d+)?")


def open_delimited(path: FilePath, options: ReadOptions) -> Table:
    name, suffix = name_of(path), format_suffix(path)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARS))
    lines = options.lines(path)
    if marks := options.comments:
        lines = ("\n" if line.lstrip().startswith(marks) else line for line in lines)
    blank = 0
    while (first := next(lines, None)) is not None and not first.strip(" ,;\t\r\n"):
        blank += 1
    head = [] if first is None else [first, *islice(lines, MAX_TITLE_ROWS)]

    usual = " " if options.comments else "\t" if suffix == ".tsv" else ","
    samples = list(_row_starts(head, options.quotes))
    if samples and "\0" in samples[0]:
        raise InputError(
            f"{name}, line {blank + 1}: not {options.encoding} text, as it holds NUL characters; "
            "end its name in its format"
            + options.advice("encoding", ", or name utf-16 with {} for Excel's Unicode text")
        )
    start = "".join(line[:_SAMPLE_CHARS] for line in head).encode(errors="replace")
    if (kind := suffix_by_content(start)) in (".json", ".mbox", ".eml", ".html"):
        raise InputError(
            f"{name} starts as a {kind} file does, and not as a table of delimited text; "
            f"give it as a file whose name ends in {kind}"
        )
    refuse_records(name, start=start)
    if marks:
        samples = [sample.partition(" # ")[0] for sample in samples]
    separators = list(_separators(samples, usual, options))
    split = [next(csv.reader([s], delimiter=d)) for s, d in zip(samples, separators, strict=True)]
    found = find_header(split, options)
    headless = found is None and suffix not in (".csv", ".tsv")
    if not marks and any(map(_has_fasttext_label, head if headless else head[:1])):
        return _open_fasttext(name, enumerate(chain(head, lines), blank + 1))
    title = found or 0
    separator = separators[title] if head else usual

    if head and head[title].count(separator) >= MAX_COLUMNS:
        raise too_wide(name)

    body = chain(head[title:], lines)
    if separator == " ":
        rows = _split_on_spaces(body, blank + title, options.comments)
    else:
        rows = _parse(body, blank + title, name, separator, options)
    number, header = next(rows, (1, []))
    header = [cell.strip() for cell in header]
    columns = _without_apostrophes(header)
    peek = Peek(columns)

    def read(positions: Sequence[int]) -> Iterator[Batch]:
        even = _as_wide_as(header, rows, name, options)
        if found is not None or not marks:  # The first row of edges may be an edge.
            even = without_headers(header, even, name)
        for numbers, cells in in_batches(peek.watch(even), positions):
            yield Batch(numbers, list(map(_without_apostrophes, cells)))

    return Table(
        name=name,
        columns=columns,
        read=read,
        unit="line",
        header_number=number,
        separator=separator,
        peek=peek,
    )


def _row_starts(lines: Iterable[str], quotes: bool) -> Iterator[str]:
    """The start of each line, or nothing for one inside a quoted cell, which is no header."""
    inside = False
    for line in lines:
        yield "" if inside else line[:_SAMPLE_CHARS]
        if quotes and line.count('"') % 2:
            inside = not inside and _OPENING_QUOTE.search(line) is not None


def _separators(lines: Iterable[str], usual: str, options: ReadOptions) -> Iterator[str]:
    """For each line, the one that reveals the most expected names, and cuts no quoted cell.

    One that has revealed some stays, or the commas of "title, body, summary" would make a header.
    """
    known = ""
    for line in lines:
        if options.separator or (known and known in line):
            yield options.separator or known
            continue
        rows = {mark: next(csv.reader([line], delimiter=mark)) for mark in _SEPARATORS}
        scores = {
            mark: (n_expected(row, options.expected), -"".join(row).count('"'))
            for mark, row in rows.items()
            if len(row) > 1
        }
        yield (best := max(scores, key=scores.__getitem__, default=usual))
        if scores and scores[best][0]:
            known = best


def _split_on_spaces(lines: Iterable[str], skipped: int, marks: tuple[str, ...]) -> Iterator[Row]:
    for number, line in enumerate(lines, skipped + 1):
        for mark in marks:
            line = line.partition(f" {mark}")[0]
        if cells := line.split():
            yield number, cells


def _parse(
    lines: Iterable[str], skipped: int, name: str, separator: str, options: ReadOptions
) -> Iterator[Row]:
    """Yield the rows that are not empty. Strictness keeps a stray quote from swallowing rows."""
    source: list[str] = []  # The lines of the row that is being read.

    def recorded() -> Iterator[str]:
        for line in lines:
            source.append(line)
            yield line

    reader = csv.reader(
        recorded(),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if options.quotes else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    strays, number = _StrayQuotes(name, separator, options), skipped + 1
    try:
        for row in reader:
            if number == skipped + 1:
                strays.header(source[0])
            if len(source) > 1:
                strays.lines(source, row, number)
            elif not strays.quoting and '"' in source[0]:
                strays.line(source[0], row)
            if any(map(str.strip, row)):
                yield number, row
            number += len(source)
            source.clear()
    except csv.Error as error:
        if sum(map(len, source)) > MAX_CELL_CHARS:
            raise too_long(f"{name}, line {number}") from error
        raise InputError(
            f"{name}, line {number}: a cell opens with a quote that does not close at its end; "
            'write a quote inside a quoted cell as "", and no space after the closing one'
            + options.advice("quotes", ", or pass {} if the file does not quote its cells")
        ) from error
    strays.end()


def _as_wide_as(
    header: Sequence[str], rows: Iterator[Row], name: str, options: ReadOptions
) -> Iterator[Row]:
    """Fill short rows, with a warning, and refuse long ones, whose cells may have shifted."""
    named = max((at + 1 for at, cell in enumerate(header) if cell), default=0)
    head = list(islice(rows, MAX_TITLE_ROWS))
    # Some programs end every row but the header with a separator.
    width = max(len(header), min((len(row) for _, row in head), default=0))
    extra = width > len(header)
    n_short, first_short = 0, 0
    for number, row in chain(head, rows):
        if len(row) > width or (extra and "".join(row[len(header) :]).strip()):
            raise InputError(
                f"{name}, line {number} has {len(row)} cells, but the header has {len(header)}; "
                "put quotes around cells that hold the separator, or remove any title above the "
                "header" + options.advice("separator", ", or name the separator with {}")
            )
        if len(row) < width:
            if len(row) < named:
                n_short, first_short = n_short + 1, first_short or number
            row = [*row, *[""] * (width - len(row))]
        yield number, row
    if n_short:
        warn(
            f"{name}: rows with fewer cells than the header: {n_short:,}, the first on line "
            f"{first_short}. Their last cells are read as empty; if a text was cut there by a "
            "line break, put it in quotes"
        )


class _StrayQuotes:
    """Watches the quoted rows of a file, and refuses it if a cell's lines are rows of their own.

    That is so if their ids count on from the row's. It is also so if each line has all the cells of
    a row, and no other cell shows that the file was written with quoting. If one does, there is a
    warning, unless the file has other cells of several lines. In a table of one column any line
    could be a row, so there is a warning if just one cell needs its quotes.
    """

    def __init__(self, name: str, separator: str, options: ReadOptions) -> None:
        self._name, self._separator, self._options = name, separator, options
        self._suspect: range | None = None
        self._in_one_column: range | None = None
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
        if len(row) == 1 and not (self._in_one_column or self.quoting or separator in cell):
            self._in_one_column = span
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
        doubtful = self._suspect if self.quoting else self._in_one_column
        if doubtful and not self._has_lines:
            warn(self._message(doubtful))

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


def _has_fasttext_label(line: str) -> bool:
    return "__label__" in line and _FASTTEXT_WORD.search(line) is not None


def _open_fasttext(name: str, lines: Iterable[tuple[int, str]]) -> Table:
    """A table of ``text`` and ``label``. A line with no label is an unlabelled document."""

    def rows() -> Iterator[Row]:
        for number, line in lines:
            if not line.isspace():
                parts = _FASTTEXT_LABEL.split(line)
                text, labels = "".join(parts[::2]), parts[1::2]
                if "__label__" in text + " ".join(labels):
                    raise InputError(
                        f"{name}, line {number}: __label__ does not start a label; as fastText "
                        "asks, write each as a word of its own, with no quotes around the line"
                    )
                yield number, [text, as_list(labels)]

    return Table(
        name=name, columns=["text", "label"], read=partial(in_batches, rows()), unit="line"
    )


def neutralise(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would run. Plain numbers are kept."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def _without_apostrophes(cells: list[str]) -> list[str]:
    """Undo :func:`neutralise`, so that an output file reads back with the same ids and labels."""
    return [c[1:] if c and c[0] == "'" and neutralise(c[1:]) == c else c for c in cells]
