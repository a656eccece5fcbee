"""A file of text as UTF-8 bytes, in pieces of whole records."""

import codecs
import weakref
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple, Self

import numpy as np

from ..._native import records as native
from ...errors import InputError
from ...io.stores import StoreError
from ...io.streams import (
    MAX_CELL_CHARS,
    FilePath,
    file_position,
    name_of,
    not_text,
    open_binary,
    text_codec,
    too_long,
)
from ..strings import Strings
from .base import ReadOptions, Records, Verbatim

# A block is small enough for a core's cache, and large enough that Python's share is slight.
BLOCK_BYTES, BLOCK_ROWS = 2**21, 2**13
# A character takes up to 4 bytes, so a record of this size is surely past the limit.
_MAX_RECORD_BYTES = 4 * MAX_CELL_CHARS

SPAN = np.dtype([(x, np.int64) for x in ("start", "end", "line", "last_line", "n_cells", "note")])
"""Where a record lies, and what the cutter noticed there."""


class Piece(NamedTuple):
    data: np.ndarray
    spans: np.ndarray
    position: int = 0

    @staticmethod
    def from_strings(records: Strings, first: int) -> "Piece":
        """Records that are numbered from ``first``."""
        spans = np.zeros(len(records), SPAN)
        spans["start"], spans["end"] = records.offsets[:-1], records.offsets[1:]
        spans["line"] = np.arange(first, first + len(records))
        return Piece(records.data, spans)


class TextStream:
    """Other encodings become UTF-8. Bytes that are no text damage only their record."""

    def __init__(self, path: FilePath, options: ReadOptions) -> None:
        self.name, self._options = name_of(path), options
        self.line = 1
        """The number of the next line."""
        self.fault = ""
        """What is wrong with the stream. It is raised once the bytes before it are used up."""
        self._stream: Any = open_binary(path)
        self._close = weakref.finalize(self, self._stream.close)
        self.codec = text_codec(options.encoding).removesuffix("-sig")
        self._decoder: Any = None
        self._data, self._start, self._position, self._ended = np.empty(0, np.uint8), 0, 0, False
        self._fill()
        self.header = b""
        """All that comes before the first record, starting with any byte-order mark."""
        if self._data[:3].tobytes() == codecs.BOM_UTF8:
            self.header, self._start = codecs.BOM_UTF8, 3

    @property
    def is_spent(self) -> bool:
        return self._ended and self._start == len(self._data)

    def lines(self, *, peek: bool = False) -> Iterator[str]:
        """With their ends. To ``peek`` leaves them unread, and lets bytes that are no text pass."""
        ahead, number = 0, self.line
        while True:
            found = self._data[self._start + ahead :].tobytes().splitlines(keepends=True)
            for source in found if self._ended else found[:-1]:
                line = source.decode(errors="surrogateescape")
                if len(line) > MAX_CELL_CHARS:
                    raise too_long(f"{self.name}, line {number}")
                if peek:
                    ahead += len(source)
                else:
                    self.check(line, number)
                    self._start, self.line = self._start + len(source), number + 1
                number += 1
                yield line
            if self._ended:
                return
            self._fill()

    def check(self, line: str, number: int) -> None:
        """Refuse a line that holds bytes that are no text."""
        try:
            line.isascii() or line.encode()
        except UnicodeError:
            raise self.not_text(number) from None

    def skip(self, n_lines: int) -> None:
        """Take the next lines as a part of the ``header``."""
        self.header += "".join(islice(self.lines(), n_lines)).encode()

    def pieces(self, cutter: native.Cutter) -> Iterator[Piece]:
        """One or more. Only the content decides where they end."""
        is_first = True
        while True:
            data = self._data[self._start :]
            numbers, used = cutter.cut(data, self._ended, BLOCK_ROWS, BLOCK_BYTES)
            self._start, self.line = self._start + used, cutter.line
            if len(numbers) or (is_first and self.is_spent):
                is_first = False
                yield Piece(data[:used], numbers.view(SPAN), self._position)
            if self.is_spent:
                return
            if not used:
                self._fill()

    def stored(self, text: Any) -> Any:
        """UTF-8 from this stream, as the bytes that the file has."""
        if self._decoder is None:
            return text
        return str(text, "utf-8", "surrogatepass").encode(self.codec, "surrogateescape")

    def not_text(self, number: int) -> InputError:
        return not_text(
            f"{self.name}, line {number}", self._options.encoding, self._options.names["encoding"]
        )

    def _fill(self) -> None:
        """Read on into a new buffer, since threads may still be parsing the old one."""
        if self.fault:
            raise InputError(self.fault)
        rest = self._data[self._start :]
        if len(rest) >= _MAX_RECORD_BYTES:
            raise too_long(f"{self.name}, line {self.line}")
        size = min(max(BLOCK_BYTES, 4 * len(rest)), _MAX_RECORD_BYTES)
        data = np.empty(size, np.uint8)
        data[: len(rest)] = rest
        end = len(rest)
        try:
            while end < size and (n_read := self._stream.raw.readinto(data[end:])):
                end += n_read
        except InputError as error:
            if end == len(rest) or isinstance(error, StoreError):
                raise
            self.fault = str(error)
        self._ended, data = end < size and not self.fault, data[:end]
        if self.codec != "utf-8":
            data = np.concatenate([rest, self._transcoded(data[len(rest) :].tobytes(), rest)])
        self._data, self._start = data, 0
        with suppress(OSError):  # A pipe has no position.
            self._position = file_position(self._stream)
        if self._ended:
            self._close()

    def _transcoded(self, stored: bytes, before: np.ndarray) -> np.ndarray:
        if self._decoder is None:
            if self.codec in ("utf-16", "utf-32") and stored:
                # With the order named, the mark is decoded like a letter, and so can be copied.
                orders = (f"{self.codec}-{order}" for order in ("le", "be"))
                self.codec = next((c for c in orders if stored.startswith("\ufeff".encode(c))), "")
                if not self.codec:
                    raise self.not_text(1)
            self._decoder = codecs.getincrementaldecoder(self.codec)("surrogateescape")
        try:
            text = self._decoder.decode(stored, self._ended)
        except UnicodeError as error:
            good = stored[: getattr(error, "start", 0)].decode(self.codec, "replace")
            n_lines = good.count("\n") + before.tobytes().count(b"\n")
            raise self.not_text(self.line + n_lines) from error
        return np.frombuffer(text.encode(errors="surrogatepass"), np.uint8)


@dataclass(frozen=True, kw_only=True)
class TextRecords(Records):
    """Records that are still the bytes of their lines."""

    stream: TextStream
    data: np.ndarray
    spans: np.ndarray

    @classmethod
    def from_piece(cls, piece: Piece, stream: TextStream, **fields: Any) -> Self:
        data, spans, position = piece
        numbers = spans["line"]
        return cls(
            numbers=numbers, position=position, stream=stream, data=data, spans=spans, **fields
        )

    @property
    def pieces(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.data, self.spans["start"], self.spans["end"]

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, numbers=self.numbers[rows], spans=self.spans[rows])

    def source(self, row: int) -> bytes:
        return self.stream.stored(self._bytes(row))

    def text(self, row: int) -> str:
        try:
            return self._bytes(row).decode()
        except UnicodeDecodeError as error:
            n_lines = error.object.count(b"\n", 0, error.start)
            raise self.stream.not_text(self.numbers[row] + n_lines) from None

    def too_long(self) -> dict[int, str]:
        """The faults of the records that are past the limit."""
        faults = {}
        for row in np.flatnonzero(
            self.spans["end"] - self.spans["start"] > MAX_CELL_CHARS
        ).tolist():
            if len(self._bytes(row).decode(errors="replace")) > MAX_CELL_CHARS:
                faults[row] = str(too_long(f"{self.stream.name}, line {self.numbers[row]}"))
        return faults

    def copy(self) -> Any:
        stream, body = self.stream, native.gather(self.pieces)[0]
        last = body[-1:].tobytes() or stream.header.removeprefix(codecs.BOM_UTF8)[-1:]
        line_end = b"" if last in b"\r\n" else b"\n"
        header, body, line_end = map(stream.stored, (stream.header, body, line_end))
        return Verbatim(header, body, line_end, (stream.codec,))

    def _bytes(self, row: int) -> bytes:
        return self.data[self.spans["start"][row] : self.spans["end"][row]].tobytes()
