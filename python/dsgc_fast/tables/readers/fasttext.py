"""fastText's training files: a document on each line, with words such as ``__label__billing``."""

import re
from collections.abc import Iterable, Iterator, Sequence

from ...errors import InputError
from .base import Batch, Row, Table, as_list, in_batches

# People write punctuation after a label, and between two. It is no part of the class.
_LABEL = re.compile(
    r"__label__(?<![^\s,;|]__label__)(\S+?)"
    r"(?:[,;|](?=__label__)|(?:[,;|:]|(?<!\.\w)\.)?(?!\S)(?: [,;|:](?!\S))?)"
)
# Any other comma in the word would be the separator of a table.
_PLAIN_LABEL = re.compile(r"(?<!\S)__label__[^\s,]++(?:,(?=[ \t]|__label__)|(?!\S))")


def has_label(line: str) -> bool:
    return "__label__" in line and _PLAIN_LABEL.search(line) is not None


def open_fasttext(name: str, lines: Iterable[tuple[int, str]]) -> Table:
    """A table of ``text`` and ``label``. A line with no label is an unlabelled document."""

    def rows() -> Iterator[Row]:
        for number, line in lines:
            if not line.isspace():
                parts = _LABEL.split(line)
                text, labels = "".join(parts[::2]), parts[1::2]
                if "__label__" in text + " ".join(labels):
                    raise InputError(
                        f"{name}, line {number}: __label__ does not start a label; as fastText "
                        "asks, write each as a word of its own, with no quotes around the line"
                    )
                yield number, [text, as_list(labels)]

    def read(positions: Sequence[int]) -> Iterator[Batch]:
        return in_batches(rows(), positions)

    return Table(name=name, columns=["text", "label"], read=read, unit="line")
