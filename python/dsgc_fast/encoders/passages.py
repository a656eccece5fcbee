"""What an encoder reads of a document: up to three passages, from its start, middle and end."""

import os
from collections.abc import Iterable

from ..io.streams import iter_lines

# In UTF-8, about a hundred tokens of any script.
PASSAGE_BYTES = 500
MAX_PASSAGES = 3


def as_text(document: object) -> str:
    """A document of any kind that ``fit`` takes, as one string. A missing one is empty."""
    if isinstance(document, str):
        return document
    if isinstance(document, os.PathLike):
        return "".join(iter_lines(document))
    return " ".join(map(str, document)) if isinstance(document, Iterable) else ""


def passages(text: str) -> list[str]:
    """The whole of a short text, and none of a blank one. A long one is cut between words."""
    data = " ".join(text.split()).encode(errors="replace")
    if len(data) <= PASSAGE_BYTES:
        return [data.decode()] if data else []
    count = min(MAX_PASSAGES, -(-len(data) // PASSAGE_BYTES))
    size = min(PASSAGE_BYTES, -(-len(data) // count))
    starts = [(len(data) - size) * place // (count - 1) for place in range(count)]
    cuts = [(_cut(data, start), _cut(data, start + size)) for start in starts]
    return [data[start:end].decode(errors="ignore").strip() for start, end in cuts]


def bytes_read(text: str) -> int:
    """About how much of ``text`` its passages hold."""
    most = MAX_PASSAGES * PASSAGE_BYTES
    return min(most, len(text[:most].encode(errors="replace")))


def _cut(data: bytes, place: int) -> int:
    """The last space shortly before ``place``, if there is one."""
    space = data.rfind(b" ", max(place - 30, 0), place + 1)
    return space if space >= 0 and place < len(data) else place
