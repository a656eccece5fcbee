"""``Layout``: what to read from each shard of a corpus."""

from collections.abc import Sequence
from dataclasses import dataclass

from .documents import Origin
from .readers.base import ReadOptions


@dataclass(frozen=True, kw_only=True)
class Layout:
    """The columns by name, since shards may order them differently. It can be sent to a worker."""

    text_columns: tuple[str, ...]
    id_column: str | None = None
    kept_columns: tuple[str, ...] = ()
    keeps_all: bool = False
    """Whether columns that the first rows lack are kept too."""
    fields: tuple[str, ...] = ()
    """Further columns for ``Block.cells``, such as the labels."""
    whole_rows: bool = False
    """Whether rows will be copied, so that all of a Parquet file's columns must be read."""
    columns: tuple[str, ...] = ()
    """The columns of the first rows, by their ``unique_names``."""
    nested: tuple[str, ...] = ()
    """Those of ``text_columns`` that are nested fields."""
    options: ReadOptions
    origin: Origin

    @property
    def named_columns(self) -> list[str]:
        return [*self.text_columns, *filter(None, [self.id_column]), *self.fields]


def unique_names(columns: Sequence[str]) -> list[str]:
    """A column with no name, or with that of an earlier one, is named by its position."""
    first = {name: at for at, name in reversed(list(enumerate(columns)))}
    return [x if x and first[x] == at else f"column {at + 1}" for at, x in enumerate(columns)]
