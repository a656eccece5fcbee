"""What an encoder reads of a document: all of it, in passages, up to a limit."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..io.streams import iter_lines
from ..linalg.rows import sample_rows, unit_rows

# In UTF-8, about a hundred tokens of any script.
PASSAGE_BYTES = 500
MAX_PASSAGES = 16
_SIZE_SAMPLE = 5_000


def as_text(document: object) -> str:
    """A document of any kind that ``fit`` takes, as one string. A missing one is empty."""
    if isinstance(document, str):
        return document
    if isinstance(document, os.PathLike):
        return "".join(iter_lines(document))
    return " ".join(map(str, document)) if isinstance(document, Iterable) else ""


def distinct_texts(documents: Iterable[object]) -> tuple[list[str], np.ndarray]:
    """Each text once, in order; and for each document, the first row with its very text."""
    seen: dict[str, int] = {}
    first = np.array([seen.setdefault(as_text(each), row) for row, each in enumerate(documents)])
    return list(seen), first


def passages(text: str, most: int = MAX_PASSAGES) -> list[str]:
    """The text in parts of like size, cut between words. A blank text has none.

    Where ``most`` passages cannot hold it, they are spread evenly from its start to its end.
    """
    data = " ".join(text.split()).encode(errors="replace")
    if len(data) <= PASSAGE_BYTES:
        return [data.decode()] if data else []
    count = min(most, -(-len(data) // PASSAGE_BYTES))
    size = min(PASSAGE_BYTES, -(-len(data) // count))
    starts = [(len(data) - size) * place // (count - 1) for place in range(count)]
    cuts = [(_cut(data, start), _cut(data, start + size)) for start in starts]
    return [data[start:end].decode(errors="ignore").strip() for start, end in cuts]


def bytes_read(texts: Sequence[str]) -> float:
    """The mean size of a text's passages together, from a sample."""
    rows = sample_rows(np.arange(len(texts)), _SIZE_SAMPLE, np.random.default_rng(0)).tolist()
    n_bytes = sum(len(part.encode()) for row in rows for part in passages(texts[row]))
    return n_bytes / max(len(rows), 1)


@dataclass(frozen=True)
class Pieces:
    """Passages, halved wherever they have too many tokens for a model, so none is cut off."""

    texts: list[str]
    tokens: list[list[int]]
    owners: list[int]
    """For each piece, the place of its passage."""

    @classmethod
    def cut(
        cls, texts: Sequence[str], tokenize: Callable[[list[str]], list[list[int]]], limit: int
    ) -> Self:
        pieces, waiting = cls([], [], []), list(enumerate(texts))
        while waiting:
            batch, waiting = waiting, []
            for (owner, text), ids in zip(batch, tokenize([t for _, t in batch]), strict=True):
                if len(ids) > limit and len(text) > 1:
                    half = len(text) // 2
                    middle = text.rfind(" ", half // 2, half) + 1 or half
                    waiting += [(owner, text[:middle].strip()), (owner, text[middle:].strip())]
                else:
                    pieces.texts.append(text)
                    pieces.tokens.append(ids[:limit])
                    pieces.owners.append(owner)
        return pieces

    def join(self, vectors: np.ndarray) -> np.ndarray:
        """For each passage, the sum of its pieces' directions."""
        sums = np.zeros((max(self.owners) + 1, vectors.shape[1]), np.float32)
        np.add.at(sums, self.owners, unit_rows(vectors))
        return sums


def _cut(data: bytes, place: int) -> int:
    """The last space shortly before ``place``, if there is one."""
    space = data.rfind(b" ", max(place - 30, 0), place + 1)
    return space if space >= 0 and place < len(data) else place
