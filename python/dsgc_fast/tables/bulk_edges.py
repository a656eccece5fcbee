"""Reading a large, regular file of edges in Rust, which makes no Python object for a cell."""

import codecs
from collections.abc import Sequence

import numpy as np

from ..io.streams import MAX_CELL_CHARS, open_binary
from ..progress import Progress
from .ids import RowOf
from .readers.base import Table

_BLOCK_BYTES = 2**24


def read_in_bulk(
    table: Table, positions: Sequence[int], skipped: int, row_of: RowOf, bar: Progress
) -> tuple[np.ndarray, np.ndarray | None] | None:
    """The 2 x m row numbers and any weights, from the lines of a UTF-8 file after ``skipped``.

    The result is ``None`` unless each line holds two known ids and any weight, and nothing else.
    Such a file has one meaning. Any other is for the general reader, which can name its faults.
    """
    if sorted(positions) != list(range(len(table.columns))):
        return None
    if not (table.separator and table.separator.isascii()):
        return None
    cells = positions[0], positions[1], positions[2] if len(positions) > 2 else None
    ends, weights, n_read = [], [], 0
    with open_binary(table.name) as stream:
        head = [stream.readline(MAX_CELL_CHARS) for _ in range(skipped)]
        if any(b"\r" in line.rstrip(b"\r\n") for line in head):
            return None
        while block := stream.read(_BLOCK_BYTES) + stream.readline(MAX_CELL_CHARS):
            block = block if n_read else block.removeprefix(codecs.BOM_UTF8)
            if (found := row_of.ids.parse_edges(block, ord(table.separator), cells)) is None:
                return None
            ends.append(found[0])
            weights.append(found[1])
            bar("Reading edges", n_read := n_read + len(found[0]) // 2, 0)
    if not n_read:
        return None
    pairs = np.concatenate(ends).reshape(-1, 2).T
    return pairs, None if cells[2] is None else np.concatenate(weights)
