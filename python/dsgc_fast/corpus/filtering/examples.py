"""Reading a filter's examples: from a list, a text file with one a line, a table or a folder."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

from ...errors import InputError, InputTypeError
from ...io.streams import FilePath, format_suffix, iter_lines, name_of
from ...tables.columns import TEXT, has_column
from ...tables.documents import Documents
from ...tables.formats import require_header
from ...tables.reader import DocumentReader
from ...tables.readers.base import ReadOptions
from ...tables.sharded import open_input
from ...tables.source import NO_COLUMN, Source
from ...validation.documents import split_texts

Texts: TypeAlias = FilePath | Iterable[str] | Documents

_FLAGS = {"text": "--examples-column", "encoding": "--examples-encoding"}


def read_examples(
    name: str, given: Texts | None, columns: Sequence[str], usual: Sequence[str], encoding: str
) -> list[str]:
    """The different texts of the option ``name``, without the blank ones.

    A table's are in ``columns``; or else in the corpus's, which are ``usual``, if it has those.
    """
    if given is None:
        return []
    texts: Iterable[object] | None
    if isinstance(given, str | os.PathLike):
        name, texts = name_of(given), _read(os.fsdecode(given), columns, usual, encoding)
    elif isinstance(given, list | tuple | set):
        texts = sorted(given, key=str) if isinstance(given, set) else given
    else:
        texts = given.texts if isinstance(given, Documents) else split_texts(given)[0]
    distinct = dict.fromkeys(_checked(name, texts or ()))
    if not distinct:
        raise InputError(f"{name} has no text; give at least one example")
    if all(map(os.path.isfile, distinct)):
        raise InputError(f"{name} holds the names of files; give their texts, folder or glob")
    return list(distinct)


def _read(path: str, columns: Sequence[str], usual: Sequence[str], encoding: str) -> Iterable[str]:
    if format_suffix(path) in (".txt", ".text") and not os.path.isdir(path):
        return (line.rstrip("\r\n") for line in iter_lines(path, encoding, _FLAGS["encoding"]))
    expected = (*columns, *usual, *TEXT.names)
    options = ReadOptions(encoding=encoding, expected=expected, names=_FLAGS)
    table = require_header(open_input([path], options, columns or expected))
    if not columns and all(has_column(table, column) for column in usual):
        columns = usual
    source = Source(
        nodes=(path,),
        text_column=tuple(columns),
        id_column=NO_COLUMN,
        label_column=NO_COLUMN,
        link_by=(NO_COLUMN,),
    )
    return DocumentReader(source, table=table).read_rows(progress=False).texts or ()


def _checked(name: str, texts: Iterable[object]) -> Iterator[str]:
    for text in texts:
        if text is None or (isinstance(text, float) and math.isnan(text)):
            continue
        if not isinstance(text, str):
            raise InputTypeError(f"{name} must hold texts, or be one path; got {text!r:.80}")
        if text.strip():
            yield text
