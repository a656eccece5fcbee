"""``--by``: the column by whose categories or dates the groups' shares are given."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from ..errors import InputError
from .source import ALL_COLUMNS, Source

if TYPE_CHECKING:
    from .documents import Documents

by_option = click.option(
    "--by", metavar="COLUMN", help="Give each group's share by this column's categories or dates."
)


def read_with_column(
    source: Source, by: str | None, **options: Any
) -> tuple["Documents", list[str] | None]:
    """The documents, and the cells of the column ``by``, which is kept only if that was asked."""
    from ..tables.matrices import is_matrix_file
    from ..tables.readers.base import name_key
    from .documents import read_documents

    if by is None:
        return read_documents(source, **options), None
    if is_matrix_file(source.nodes):
        raise InputError(f"{source.nodes} is a matrix, which has no column for --by; give a table")
    keeping = replace(source, keep_columns=(*source.keep_columns, by))
    try:
        documents = read_documents(keeping, **options)
    except ValueError as error:
        message = str(error).replace(f"{by!r} for --keep-columns", f"{by!r} for --by")
        raise InputError(message) from error
    kept, key = documents.nodes.kept, name_key(by)
    name = by if by in kept else next((name for name in kept if name_key(name) == key), None)
    if name is None:
        raise InputError(f"{documents.nodes.name} has no column {by!r} for --by")
    asked = {name_key(name) for names in source.keep_columns for name in (names, *names.split(","))}
    wanted = ALL_COLUMNS in source.keep_columns or key in asked
    return documents, kept[name] if wanted else kept.pop(name)
