"""A table's texts: their columns, their checksums, and their place outside memory."""

import mmap
import re
import tempfile
import weakref
from array import array
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from .._native import records as native
from ..validation.cells import listed
from .readers.base import PEEKED_CHARS, Table
from .readers.rich_text import visible_text
from .strings import Strings

MAX_CHARS_IN_MEMORY = 8_000_000
_ROWS_PER_READ = 1024

# A spreadsheet cuts a cell at 32,767 UTF-16 units, which are at least half as many characters.
_SAFE_LENGTH = 16_000

# The mean words of a column that counts if the text has no more, and of one that always counts.
PHRASE_WORDS, SENTENCE_WORDS = 4, 8

# A word, or two characters of a script with no spaces. Dates, addresses and paths have none.
_WORD = re.compile(r"[\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff]{2}|(?<!\S)[^\W\d_]\S{0,24}(?!\S)")
_JSON = ('["', '{"', "[{")


class TextColumns:
    """The columns at ``positions``, which together hold each row's text."""

    def __init__(self, table: Table, positions: Sequence[int]) -> None:
        self.positions = positions
        self._nested = {at for at in positions if table.columns[at] in table.on_request}

    def join(self, cells: Mapping[int, list[str]]) -> list[str]:
        """The texts of one batch, whose columns are keyed by position."""
        parts = [
            list(map(_as_lines, cells[at])) if at in self._nested else cells[at]
            for at in self.positions
        ]
        return parts[0] if len(parts) == 1 else list(map("\n".join, zip(*parts, strict=True)))


def as_lines(cells: Strings) -> Strings:
    """The texts of a nested field, of which a row has several if it is in a list of objects."""
    first_bytes = cells.data[cells.offsets[:-1][cells.sizes > 0]]
    is_listed = np.isin(first_bytes, list(b"[({")).any()
    return Strings.from_list(map(_as_lines, cells)) if is_listed else cells


def _as_lines(cell: str) -> str:
    """The texts that a field has in each of a list of objects, such as a chat's turns."""
    return cell if (texts := listed(cell)) is None else "\n".join(texts)


class SpooledTexts(Sequence[str]):
    """Texts in a temporary file with no name, so that a fit holds only their tokens."""

    def __init__(self, batches: Iterable[list[str]]) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        offsets = [np.zeros(1, np.int64)]
        for texts in map(Strings.from_list, batches):
            offsets.append(self._file.tell() + np.cumsum(texts.sizes))
            self._file.write(texts.data[texts.offsets[0] : texts.offsets[-1]].data)
        self._file.flush()
        self._offsets = np.concatenate(offsets)

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, rows: Any) -> Any:
        if not isinstance(at := range(len(self))[rows], range):
            return self._read(at, at + 1)[0]
        return self._read(at.start, at.stop) if at and at.step == 1 else [self[row] for row in at]

    def __iter__(self) -> Iterator[str]:
        starts = range(0, len(self), _ROWS_PER_READ)
        return chain.from_iterable(self._read(at, at + _ROWS_PER_READ) for at in starts)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (), None, iter(self)

    def _read(self, start: int, stop: int) -> list[str]:
        """Through a map, since threads and forked processes would share the file's position."""
        offsets = self._offsets[start : stop + 1]
        if offsets[0] == offsets[-1]:
            return [""] * (len(offsets) - 1)
        base = int(offsets[0] - offsets[0] % mmap.ALLOCATIONGRANULARITY)
        size = int(offsets[-1]) - base
        data = mmap.mmap(self._file.fileno(), size, access=mmap.ACCESS_READ, offset=base)
        return Strings(np.frombuffer(data, np.uint8), offsets - base).to_list()


def hold_texts(batches: Iterator[list[str]]) -> Sequence[str]:
    """The texts as a list, or in a temporary file if they are many."""
    texts: list[str] = []
    n_chars = 0
    for batch in batches:
        texts += batch
        if (n_chars := n_chars + sum(map(len, batch))) > MAX_CHARS_IN_MEMORY:
            return SpooledTexts(chain([texts], batches))
    return texts


def text_checks(texts: Iterable[str]) -> "array[int]":
    """16 bits for each text, which are too few to give it away. Its spacing does not count."""
    return array("H", native.checksums(Strings.from_list(texts)).tobytes())


def is_copy(cells: list[str], text: str) -> bool:
    """Whether ``cells`` have the letters of ``text``. A spreadsheet changes spaces, and cuts."""
    if any(len(cell) > _SAFE_LENGTH for cell in cells):
        return _letters(text).startswith(_letters("".join(cells)[:_SAFE_LENGTH]))
    return "\n".join(cells) == text or _letters("".join(cells)) == _letters(text)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))


def other_texts(table: Table, text: str, used: Collection[str]) -> list[str]:
    """After reading: the columns not ``used`` whose first cells are long, and mostly differ."""
    cells = table.peek()
    enough = min(max(_mean_words(cells.get(text, ())), PHRASE_WORDS), SENTENCE_WORDS)
    found, texts = [], set(cells.get(text, ()))
    for name, column in cells.items():
        # A list, an object or a copy of the text is no further text.
        filled = [c for c in column if c.strip() and c not in texts and not c.startswith(_JSON)]
        is_varied = 2 * len(set(filled)) > min(len(filled), len(texts))
        if name and name not in used and is_varied and _mean_words(filled) >= enough:
            found.append(name)
    return found


def _mean_words(cells: Sequence[str]) -> float:
    counts = [
        len(_WORD.findall(visible_text(cell[:PEEKED_CHARS]))) for cell in cells if cell.strip()
    ]
    return sum(counts) / max(len(counts), 1)
