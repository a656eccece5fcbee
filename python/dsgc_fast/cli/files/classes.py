"""A file of classes: a name on each line, or a table of names and what describes them."""

import re
import unicodedata

from ...io.readers.base import ReadOptions, name_key
from ...io.streams import FilePath, format_suffix, iter_lines, name_of
from ...io.tables import open_table, read_batches
from ...validation.classes import plain_name
from .flags import LABEL_FLAGS

NAME_COLUMNS = ("class", "name", "label", "category", "topic", "intent")
_FLAGS = {"encoding": LABEL_FLAGS["encoding"]}
# The summary of `dsgc-fast cluster` is known by any two of these,
_SUMMARY = {"cluster", "size", "typical", "outliers", "text 1"}
# and only these of its columns describe a class.
_DESCRIBING = re.compile(r"(words|text|description|keyword|example)s?( \d+)?")


def read_class_file(path: FilePath, encoding: str) -> dict[str, list[str]]:
    """Each class's descriptions, which are its other cells. A class may have several rows.

    Names that differ only in case or spacing are one class, spelt as it first is.
    """
    lines = format_suffix(path) in ("", ".txt")
    classes: dict[str, list[str]] = {}
    spellings: dict[str, str] = {}
    for name, *cells in (_lines if lines else _rows)(path, encoding):
        name = spellings.setdefault(plain_name(name), unicodedata.normalize("NFC", name))
        classes.setdefault(name, []).extend(filter(None, cells))
    if len(classes) < 2:
        raise ValueError(f"{name_of(path)} must name two classes or more, one on each line")
    return classes


def _lines(path: FilePath, encoding: str) -> list[list[str]]:
    """A description follows the name after a tab, or after a colon and a space."""
    lines = [line.strip() for line in iter_lines(path, encoding, _FLAGS["encoding"])]
    rows = (
        line.split("\t") if "\t" in line else f"{line} ".split(": ", 1) for line in lines if line
    )
    return [[cell.strip() for cell in row] for row in rows]


def _rows(path: FilePath, encoding: str) -> list[list[str]]:
    """In a summary of clusters, a row whose name was cleared is a topic that was dropped."""
    table = open_table(path, ReadOptions(encoding=encoding, expected=NAME_COLUMNS, names=_FLAGS))
    keys = [name_key(column) for column in table.columns]
    found = [keys.index(name) for name in NAME_COLUMNS if name in keys]
    if not found:
        raise ValueError(
            f"{table.name} needs a header with a column called class; other columns may hold "
            "descriptions, keywords or examples. A .txt file takes a plain name on each line"
        )
    others = [at for at, key in enumerate(keys) if at != found[0] and key != "id"]
    if summary := len(_SUMMARY.intersection(keys)) > 1:
        others = [at for at in others if _DESCRIBING.fullmatch(keys[at])]
    positions, rows = sorted([found[0], *others]), []
    for batch in read_batches(table, positions):
        for number, *cells in zip(batch.numbers, *batch.columns, strict=True):
            if name := cells.pop(positions.index(found[0])):
                rows.append([name, *cells])
            elif any(cells) and not summary:
                raise ValueError(f"{table.place(number)} has no class; fill it in")
    return rows
