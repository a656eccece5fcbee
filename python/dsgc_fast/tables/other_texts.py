"""Finding the columns of prose beside the one that a usual name picked as the text."""

import re
from collections.abc import Collection, Sequence

from .readers.base import PEEKED_CHARS, Table
from .readers.rich_text import visible_text

# The mean words of a column that counts if the text has no more, and of one that always counts.
PHRASE_WORDS, SENTENCE_WORDS = 4, 8

# A word, or two characters of a script with no spaces. Dates, addresses and paths have none.
_WORD = re.compile(r"[\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff]{2}|(?<!\S)[^\W\d_]\S{0,24}(?!\S)")
_JSON = ('["', '{"', "[{")


def other_texts(table: Table, text: str, used: Collection[str]) -> list[str]:
    """After reading: the columns not ``used`` whose first cells are long, and mostly differ."""
    cells = table.peek()
    enough = min(max(_mean_words(cells.get(text, ())), PHRASE_WORDS), SENTENCE_WORDS)
    found, own = [], set(cells.get(text, ()))
    for name, column in cells.items():
        # A list, an object or a copy of the text is no further text.
        filled = [c for c in column if c.strip() and c not in own and not c.startswith(_JSON)]
        is_varied = 2 * len(set(filled)) > min(len(filled), len(own))
        if name and name not in used and is_varied and _mean_words(filled) >= enough:
            found.append(name)
    return found


def _mean_words(cells: Sequence[str]) -> float:
    counts = [
        len(_WORD.findall(visible_text(cell[:PEEKED_CHARS]))) for cell in cells if cell.strip()
    ]
    return sum(counts) / max(len(counts), 1)
