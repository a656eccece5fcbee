"""The files of a corpus: finding them, and reading each as UTF-8 or as documents."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from ..errors import InputError
from ..io.streams import FilePath, as_text_stream, format_suffix, iter_lines, read_lines, text_codec
from ..tables.columns import TEXT, find_column, listing
from ..tables.formats import TABLE_SUFFIXES, open_table, read_batches, require_header
from ..tables.readers.base import ReadOptions
from ..tables.readers.folder import visible_files
from ..validation.options import check_choice

_PIECE_BYTES, _LINE_CHARS = 2**20, 2**10


@dataclass(frozen=True)
class FileOptions:
    documents: str | None = None
    text_column: str | None = None
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        check_choice("documents", self.documents, (None, "lines", "files"))
        if self.text_column is not None and self.documents is not None:
            raise InputError("text_column makes each row a document; leave documents as None")
        text_codec(self.encoding)

    def is_table(self, file: Path) -> bool:
        named = self.documents is None and format_suffix(file) in TABLE_SUFFIXES
        return named or self.text_column is not None

    def find(self, path: FilePath) -> list[tuple[Path, bool]]:
        """The files at ``path`` in sorted order, each with whether its lines are documents."""
        if not os.path.exists(path):
            shown = repr(os.fspath(path)[:200])
            raise InputError(
                f"corpus {shown}: No such file; to pass one document, put it in a list"
            )
        if not os.path.isdir(path):
            return [(Path(path), self.documents != "files")]
        files = sorted(visible_files(Path(path)))
        if not files:
            raise InputError(f"the folder {os.fspath(path)} holds no files, so no documents")
        return [(file, self.documents == "lines") for file in files]

    def column(self, file: Path) -> Iterator[str]:
        """The texts of a table."""
        expected = [] if self.text_column is None else [self.text_column]
        table = require_header(
            open_table(file, ReadOptions(encoding=self.encoding, expected=expected))
        )
        position = find_column(table, TEXT, self.text_column)
        if position is None:
            raise InputError(
                f"{table.name} is named like a table, and {listing(table)}; name the one to count "
                "with text_column, or pass documents='lines' to read it as plain text"
            )
        for batch in read_batches(table, [position]):
            yield from batch.columns[0]

    def texts(self, file: Path, by_line: bool) -> Iterator[str]:
        """The documents of a text file as strings, for a custom tokenizer."""
        lines = iter_lines(file, self.encoding)
        return (line.rstrip("\r\n") for line in lines) if by_line else iter(["".join(lines)])

    def utf8(self, stream: BinaryIO, name: str) -> Iterator[bytes]:
        """A text file in pieces. UTF-8 passes through as it is, for the kernel to check."""
        if text_codec(self.encoding) != "utf-8":
            with as_text_stream(stream, self.encoding) as text:
                lines = read_lines(text, name, _LINE_CHARS)
                while piece := "".join(islice(lines, _PIECE_BYTES // _LINE_CHARS)):
                    yield piece.encode(errors="replace")
            return
        first = stream.read(_PIECE_BYTES)
        if 4 * first.count(0) > len(first):  # UTF-16 of ASCII text would pass as UTF-8.
            raise InputError(
                f"{name}, line 1 is full of zero bytes, so this is not UTF-8 text; "
                "if it is UTF-16, say so with the encoding option"
            )
        yield first
        yield from iter(lambda: stream.read(_PIECE_BYTES), b"")
