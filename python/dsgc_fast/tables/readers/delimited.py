"""Tables as lines of text: CSV, TSV, lists separated by spaces, and fastText's training files."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice

from ...errors import InputError
from ...io.streams import FilePath, format_suffix
from .base import MAX_COLUMNS, Batch, ReadOptions, Row, Table, as_list, in_batches, too_wide
from .csv_rows import Widths, open_rows
from .headers import MAX_TITLE_ROWS, find_header, n_expected, without_headers
from .signatures import refuse_records, suffix_by_content
from .text_stream import TextStream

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


def open_delimited(path: FilePath, options: ReadOptions) -> Table:
    """Finds the separator and the header from the first lines."""
    text = TextStream(path, options)
    name, suffix, lines = text.name, format_suffix(path), text.lines(peek=True)
    if marks := options.comments:
        lines = ("\n" if line.lstrip().startswith(marks) else line for line in lines)
    blank = 0
    while (first := next(lines, None)) is not None and not first.strip(" ,;\t\r\n"):
        blank += 1
    head = [] if first is None else [first, *islice(lines, MAX_TITLE_ROWS)]

    if first is not None:
        text.check(first, blank + 1)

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
        return _open_fasttext(name, islice(enumerate(text.lines(), 1), blank, None))
    title = found or 0
    separator = separators[title] if head else usual

    if head and head[title].count(separator) >= MAX_COLUMNS:
        raise too_wide(name)

    text.skip(blank + title)
    if separator == " ":
        return _open_spaced(text, options, has_header=found is not None)
    # The first row of edges may be an edge.
    return open_rows(text, separator, options, has_header=found is not None or not marks)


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


def _open_spaced(text: TextStream, options: ReadOptions, *, has_header: bool) -> Table:
    """A list of edges whose cells are separated by any spaces."""

    def split() -> Iterator[Row]:
        for number, line in enumerate(text.lines(), text.line):
            for mark in options.comments:
                line = "" if line.lstrip().startswith(mark) else line.partition(f" {mark}")[0]
            if cells := line.split():
                yield number, cells

    rows = split()
    number, header = next(rows, (1, []))

    def read(positions: Sequence[int]) -> Iterator[Batch]:
        widths = Widths(header, text.name, options)
        even = widths.fill(rows)
        yield from in_batches(
            without_headers(header, even, text.name) if has_header else even, positions
        )
        widths.warn()

    return Table(
        name=text.name,
        columns=list(header),
        read=read,
        unit="line",
        header_number=number,
        separator=" ",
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
