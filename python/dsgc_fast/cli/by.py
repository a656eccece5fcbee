"""``--by``: the column by whose categories or dates the groups' shares are given."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from ..errors import InputError
from ..tables.source import ALL_COLUMNS, Source
from .messages import progress

if TYPE_CHECKING:
    from ..tables.documents import Documents

by_option = click.option(
    "--by", metavar="COLUMN", help="Give each group's share by this column's categories or dates."
)


def read_with_column(source: Source, by: str | None) -> tuple["Documents", Sequence[str] | None]:
    """The documents, and the cells of the column ``by``, which is kept only if that was asked."""
    from ..tables.columns import named_column
    from ..tables.matrices import is_matrix_file
    from ..tables.reader import DocumentReader, read_documents
    from ..tables.readers.base import name_key
    from ..tables.rows import open_source

    if by is None:
        return read_documents(source, progress=progress()), None
    if is_matrix_file(source.nodes):
        raise InputError(f"{source.nodes} is a matrix, which has no column for --by; give a table")
    table = open_source(source)
    name = table.columns[named_column(table, by, "--by")]
    keeping = replace(source, keep_columns=(*source.keep_columns, name))
    documents = DocumentReader(keeping, table=table).read(progress())
    if (cells := documents.cells.get(name)) is None:
        raise InputError(f"{table.name}: the output replaces {name!r}, so --by cannot use it")
    asked = {name_key(one) for names in source.keep_columns for one in (names, *names.split(","))}
    if ALL_COLUMNS in source.keep_columns or name_key(name) in asked:
        return documents, cells
    return documents.select(key for key in documents.columns if key != name), cells
