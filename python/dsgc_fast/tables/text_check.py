"""Telling whether a row number still names the text that it did when a file was written."""

import zlib
from collections.abc import Iterable, Iterator

TEXT_CHECK = "text_check"
"""The column of checksums in an output that has neither real ids nor the texts."""
# A spreadsheet cuts a cell at 32,767 UTF-16 units, which are at least half as many characters.
_SAFE_LENGTH = 16_000


def text_checks(texts: Iterable[str]) -> Iterator[int]:
    """16 bits for each text, which are too few to give it away. Its spacing does not count."""
    plain = (text.encode(errors="replace").translate(None, b" \t\r\n") for text in texts)
    return (zlib.crc32(text) & 0xFFFF for text in plain)


def is_copy(cells: list[str], text: str) -> bool:
    """Whether ``cells`` have the letters of ``text``. A spreadsheet changes spaces, and cuts."""
    if any(len(cell) > _SAFE_LENGTH for cell in cells):
        return _letters(text).startswith(_letters("".join(cells)[:_SAFE_LENGTH]))
    return "\n".join(cells) == text or _letters("".join(cells)) == _letters(text)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))
