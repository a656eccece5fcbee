"""What every table reader takes and gives."""

import datetime
import json
import math
import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import chain, islice
from typing import Any, NamedTuple, Self

import numpy as np

from ...errors import InputError
from ...io.streams import ENCODING_OPTION, FilePath, iter_lines, text_codec
from ..strings import Strings

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
PARQUET_SUFFIXES = (".parquet", ".pq")
BATCH_ROWS = 4096
BATCH_CHARS = 2**22
MAX_COLUMNS = 100_000
PEEKED_ROWS, PEEKED_COLUMNS, PEEKED_CHARS = 200, 1000, 1000

Row = tuple[int, Sequence[str]]
"""A row's line or row number in its file, and its cells."""


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    encoding: str = "utf-8"
    separator: str | None = None
    quotes: bool = True
    sheet: str | None = None
    expected: Collection[str] = ()
    """Names of columns. A row that holds one of them is the header, even below a title."""
    comments: tuple[str, ...] = ()
    """What a comment line starts with. Given these, a file may also be separated by spaces."""
    lenient: bool = False
    """Whether a key that no record has is read as empty, as in one shard among several."""
    names: Mapping[str, str] = field(
        default_factory=lambda: {"encoding": ENCODING_OPTION, "text": "text_column"}
    )
    """What the user calls each option and column role that they can set. Advice names no other."""

    def __post_init__(self) -> None:
        text_codec(self.encoding)

    def advice(self, option: str, text: str) -> str:
        """``text`` with the option's name for ``{}``, or nothing if the user cannot set it."""
        return text.format(self.names[option]) if option in self.names else ""

    def lines(self, path: FilePath) -> Iterator[str]:
        return iter_lines(path, self.encoding, self.names["encoding"])


class Batch(NamedTuple):
    numbers: Sequence[int]
    """Each row's line or row number, for messages."""
    columns: list[list[str]]
    """Cells without spaces around them, and ``""`` for a missing value."""


class Request(NamedTuple):
    """What ``Table.cut`` is to read."""

    positions: Sequence[int]
    typed: Collection[int] = ()
    """Those of ``positions`` whose values are also wanted in their own types."""
    whole_rows: bool = False
    """Whether records will be copied."""
    late_keys: bool = False
    """Whether to read the keys that the first records lack."""


class Parsed(NamedTuple):
    """Columns by position, or by name for a late key. A damaged record has a row in them too."""

    cells: Mapping[int | str, Strings]
    typed: Mapping[int | str, Any]
    """Arrow arrays, ``JsonValues`` or lists. Empty in a format that has no types."""
    faults: dict[int, str]
    """For the position of each damaged record, a message with its place and the cause."""


class Verbatim(NamedTuple):
    """Records of text as their file has them."""

    header: bytes
    body: bytes | np.ndarray
    line_end: bytes
    """What must come before any further record, if the last line has no end."""
    kind: tuple[str, ...]
    """What another file must share, for its records to follow these."""


@dataclass(frozen=True, kw_only=True)
class Records(ABC):
    """A run of whole records, which any thread can parse."""

    numbers: np.ndarray
    """Each one's line or row number, for messages."""
    position: int = 0
    """About how many bytes of the stored file had been read by their end."""

    def __len__(self) -> int:
        return len(self.numbers)

    @abstractmethod
    def take(self, rows: np.ndarray) -> Self:
        """The records at some positions."""

    def part(self, start: int, stop: int | None = None) -> Self:
        rows = np.arange(len(self))[start:stop]
        return self if len(rows) == len(self) else self.take(rows)

    @abstractmethod
    def parse(self) -> Parsed: ...

    def source(self, row: int) -> bytes:
        """A record as its file has it, in a format of text."""
        return b""

    def copy(self) -> Any:
        """``Verbatim``, an Arrow table, or ``None`` if the format's records cannot be copied."""
        return None


@dataclass(kw_only=True)
class Table:
    name: str
    columns: list[str]
    read: Callable[[Sequence[int]], Iterator[Batch]]
    """Streams the columns at these positions. It can be called once."""
    cut: Callable[[Request], Iterator[Records]] | None = None
    """In a format that streams, what ``read`` stands on: one or more runs, which may be empty."""
    unit: str = "row"
    header_number: int | None = None
    """Where ``columns`` was read, in formats that cannot tell a header from a first row."""
    separator: str | None = None
    """Set only for delimited text."""
    open_ended: bool = False
    """Whether later rows may hold more columns. To read one, append its name to ``columns``."""
    keeps_all: bool = False
    """Whether every column is wanted, so that one which is found too late draws a warning."""
    assumed: set[str] = field(default_factory=set)
    """The ``columns`` that were named, but that the first rows lack."""
    on_request: Sequence[str] = ()
    """Nested fields and mail headers. These too are read once they are appended to ``columns``."""
    typed: dict[int, list[Any]] | None = None
    """In a format whose values have types: put a list at a column's position, and ``read`` appends
    each batch's own values to it, as a list or an Arrow array. See ``join_typed``."""
    seen: set[str] | None = None
    """In a format with no header: the keys and nested fields of the records parsed so far."""
    joins: dict[int, tuple[list[int], Callable[[Iterable[str]], str]]] = field(default_factory=dict)
    """For a column that stands for several of one name: their positions, and what joins cells."""
    hidden: set[int] = field(default_factory=set)
    """The positions of a workbook's hidden columns."""
    peek: Callable[[], Mapping[str, Sequence[str]]] = dict
    """After ``read``: by name, the first cells of the columns that may hold text, read or not."""
    link_by: tuple[str, ...] = ()
    """Columns whose shared values are links by the format's nature, such as a mail's thread."""
    usual: dict[str, str] = field(default_factory=dict)
    """For a role, the column that serves it in the export of a known tool."""
    names: Mapping[str, str] = field(default_factory=dict)
    """As in ``ReadOptions``."""

    def place(self, number: int) -> str:
        """A row's place, as a message gives it."""
        return f"{self.name}, {self.unit} {number}"


def read_records(runs: Iterable[Records], request: Request, typed: Any = None) -> Iterator[Batch]:
    """``Table.read`` from ``Table.cut``. The first damaged record is refused."""
    parts = (run.part(at, at + BATCH_ROWS) for run in runs for at in range(0, len(run), BATCH_ROWS))
    for records in parts:
        parsed = records.parse()
        if parsed.faults:
            raise InputError(parsed.faults[min(parsed.faults)])
        cells = {at: parsed.cells[at].to_list() for at in request.positions}
        for at in request.typed:
            values = parsed.typed[at]
            if not is_arrow(values) or is_arrow_string(values.type):
                values = values.to_pylist() if is_arrow(values) else list(values)
                # A kept text is held once, as its cell.
                values = [c if c == v else v for c, v in zip(cells[at], values, strict=True)]
            typed[at].append(values)
        yield Batch(records.numbers.tolist(), [cells[at] for at in request.positions])


def too_wide(name: str) -> InputError:
    """The error for a table past the limit on columns."""
    return InputError(
        f"{name} has more than the limit of {MAX_COLUMNS:,} columns; "
        "save a matrix as .npz, .npy or .mtx"
    )


def name_key(name: str) -> str:
    """A column's name without its case, spacing and punctuation: ``Doc-ID`` is ``doc id``."""
    return " ".join(re.findall(r"[^\W_]+|#", unicodedata.normalize("NFKC", name).casefold()))


def in_batches(rows: Iterable[Row], positions: Sequence[int]) -> Iterator[Batch]:
    """Turn rows of one width into batches of the columns at ``positions``, bounded in size."""
    numbers: list[int] = []
    cells: list[str] = []  # One flat list, since thousands of small ones wake the collector.
    size = 0

    def batch() -> Batch:
        width = len(cells) // len(numbers)
        return Batch(numbers, [list(map(str.strip, cells[at::width])) for at in positions])

    for number, row in rows:
        numbers.append(number)
        cells += row
        size += len("".join(row)) + len(row)
        if size >= BATCH_CHARS or len(numbers) >= BATCH_ROWS:
            yield batch()
            numbers, cells, size = [], [], 0
    if numbers:
        yield batch()


class Peek:
    """``Table.peek`` for a format that is read in whole rows."""

    def __init__(self, columns: Sequence[str]) -> None:
        self._columns = columns
        self._rows: list[list[str]] = []

    def __call__(self) -> dict[str, Sequence[str]]:
        return dict(zip(self._columns, zip(*self._rows, strict=False), strict=False))

    def watch(self, rows: Iterator[Row]) -> Iterator[Row]:
        """Pass ``rows`` on, and note the first."""
        return chain(map(self._note, islice(rows, PEEKED_ROWS)), rows)

    def _note(self, row: Row) -> Row:
        self._rows.append([cell[:PEEKED_CHARS] for cell in row[1][:PEEKED_COLUMNS]])
        return row


def is_arrow(column: Any) -> bool:
    return hasattr(column, "to_pylist")


def is_arrow_string(kind: Any) -> bool:
    return str(kind) in ("string", "large_string", "string_view")


def join_typed(pieces: Sequence[Any]) -> Any:
    """One column of ``Table.typed``, as a list of Python's values or an Arrow ``ChunkedArray``."""
    if not all(type(piece) is list for piece in pieces):
        import pyarrow as pa

        try:
            tables = [pa.table({"values": piece}) for piece in pieces]
            return pa.concat_tables(tables, promote_options="permissive").column(0)
        except pa.ArrowException:  # The files of a folder disagree on the type.
            pieces = [piece if type(piece) is list else piece.to_pylist() for piece in pieces]
    return list(chain.from_iterable(pieces))


def as_list(values: Iterable[str]) -> str:
    """One cell for any number of values: empty, the value itself, or a JSON list."""
    distinct = list(dict.fromkeys(values))
    return as_text(distinct) if len(distinct) > 1 else "".join(distinct)


def encodable(text: str) -> str:
    """Spell out lone surrogates, which JSON and file names can hold, and UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def as_text(value: Any) -> str:
    """A typed cell as a CSV file would hold it: 7.0 and 7.00 are ``7``; null and NaN are empty."""
    match value:
        case str():
            return value
        case None:
            return ""
        case float():
            if value.is_integer() and abs(value) <= 2**53:
                return str(int(value))
            return "" if math.isnan(value) else str(value)
        case bool():
            return "true" if value else "false"
        case int():
            return str(value)
        case Decimal():
            if not value or value.is_nan():
                return "" if value else "0"
            digits = f"{value:f}"
            return digits.rstrip("0").rstrip(".") if "." in digits else digits
        case datetime.datetime() if value.time() == datetime.time() and not value.tzinfo:
            return str(value.date())
        case list() | dict():
            return json.dumps(value, ensure_ascii=False, default=_listed) if value else ""
    return str(value)


def _listed(value: Any) -> str:
    return as_text(value) if isinstance(value, Decimal) else str(value)
