"""A file of classes: a name on each line, or a table of names and what describes them."""

import re
import unicodedata
from typing import NamedTuple

from ..errors import InputError
from ..io.streams import FilePath, format_suffix, iter_lines, name_of
from ..validation.labels import class_texts, plain_name
from .formats import open_table, read_batches
from .readers.base import ReadOptions, as_text, name_key
from .source import LABEL_FLAGS, Source

_PLURALS = ("classes", "names", "labels", "categories", "topics", "intents")
_NAME_COLUMNS = ("class", "name", "label", "category", "topic", "intent", *_PLURALS)
_OTHER_WORDS = (
    "tag tags theme themes type types department departments genre genres sentiment sentiments "
    "reason reasons classification classifications list of the "
    "kategorie kategorien catégorie catégories categoría categorías categoria categorias categorie "
    "категория категории 类别 分类"
)
# A heading has only these words,
_HEADING_WORDS = frozenset([*_NAME_COLUMNS, *_OTHER_WORDS.split()])
# or ends in one of these. "Business class" and "Shipping labels" are classes.
_HEADING_ENDS = frozenset(["category", "categories", "intents"])
_SPACES = re.compile(r"[^\S\t]")
_INVISIBLE = re.compile(r"[\u200b\u2060\ufeff]")
_COLON = re.compile(":(?: |$)|\N{FULLWIDTH COLON}")
_RULE = re.compile(r"[-=_]{3,}")
_BULLET = re.compile(r"\A[-*•]\s+")
_FLAGS = {"encoding": LABEL_FLAGS["encoding"]}
# The summary of `dsgc-fast cluster` is known by any two of these,
_SUMMARY = {"cluster", "size", "typical", "outliers", "text 1"}
# and only these of its columns describe a class.
_DESCRIBING = re.compile(r"(words|text|description|keyword|example)s?( \d+)?")


class ClassFile(NamedTuple):
    classes: dict[str, list[str]]
    """Each class's descriptions, which are its other cells."""
    heading: str = ""
    """A first line that was left out of them."""


def given_classes(source: Source) -> ClassFile:
    """Those of ``source.classes``, which is a file or what a classifier takes."""
    if isinstance(source.classes, str) and source.classes:
        return read_class_file(source.classes, source.labels_encoding)
    if source.classes is None or isinstance(source.classes, str):
        return ClassFile({})
    return ClassFile({as_text(name): texts for name, texts in class_texts(source.classes).items()})


def read_class_file(path: FilePath, encoding: str) -> ClassFile:
    """A class may have several rows.

    Names that differ only in case or spacing are one class, spelt as it first is.
    """
    is_list = format_suffix(path) in ("", ".txt")
    heading, rows = _lines(path, encoding) if is_list else ("", _rows(path, encoding))
    classes: dict[str, list[str]] = {}
    spellings: dict[str, str] = {}
    for name, *cells in rows:
        name = spellings.setdefault(plain_name(name), unicodedata.normalize("NFC", name))
        classes.setdefault(name, []).extend(filter(None, cells))
    if len(classes) < 2:
        raise InputError(f"{name_of(path)} must name two classes or more, one on each line")
    return ClassFile(classes, heading)


def _lines(path: FilePath, encoding: str) -> tuple[str, list[list[str]]]:
    """Any heading, and the rows. A description follows a tab, or a colon and a space."""
    read = iter_lines(path, encoding, _FLAGS["encoding"])
    lines = [_SPACES.sub(" ", _INVISIBLE.sub("", line)).strip() for line in read]
    lines = [line for line in lines if line and not _RULE.fullmatch(line)]
    heading = lines.pop(0) if len(lines) > 2 and _is_heading(lines[0], lines[1:]) else ""
    if all(map(_BULLET.match, lines)):
        lines = [_BULLET.sub("", line) for line in lines]
    return heading, list(map(_cells, lines))


def _cells(line: str) -> list[str]:
    cells = line.split("\t") if "\t" in line else _COLON.split(line, maxsplit=1)
    return [cell.strip() for cell in cells]


def _is_heading(line: str, others: list[str]) -> bool:
    """Whether a first line says what the list is, or is set apart as a title."""
    name, *about = map(name_key, _cells(line))
    if any(text and not _DESCRIBING.fullmatch(text.split()[-1]) for text in about):
        return False
    words = name.split()
    if words and _HEADING_WORDS.issuperset(words):
        return True
    last_words = {word for other in others for word in name_key(_cells(other)[0]).split()[-1:]}
    return (
        not _HEADING_ENDS.difference(last_words).isdisjoint(words[-1:])
        # One word and a colon is a class whose description is still empty.
        or (line.endswith(":") and len(words) > 1 and not any(":" in other for other in others))
        or (line.startswith("#") and not any(other.startswith("#") for other in others))
        or (not _BULLET.match(line) and all(map(_BULLET.match, others)))
    )


def _rows(path: FilePath, encoding: str) -> list[list[str]]:
    """In a summary of clusters, a row whose name was cleared is a topic that was dropped."""
    table = open_table(path, ReadOptions(encoding=encoding, expected=_NAME_COLUMNS, names=_FLAGS))
    keys = [name_key(column) for column in table.columns]
    found = [keys.index(name) for name in _NAME_COLUMNS if name in keys]
    if not found:
        raise InputError(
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
                raise InputError(f"{table.place(number)} has no class; fill it in")
    return rows
