"""``Layout``: what to read from each shard of a corpus."""

from collections.abc import Mapping
from dataclasses import dataclass

from .documents import Origin
from .fields import FieldPath
from .readers.base import ReadOptions


@dataclass(frozen=True, kw_only=True)
class Layout:
    """The columns by name, since shards may order them differently. It can be sent to a worker."""

    text_columns: tuple[str, ...]
    id_column: str | None = None
    kept_columns: tuple[str, ...] = ()
    nested: Mapping[str, FieldPath]
    """The keys that lead to each nested field that the first rows have."""
    columns: tuple[str, ...]
    """The columns of the first rows."""
    options: ReadOptions
    origin: Origin

    def path_of(self, name: str) -> FieldPath:
        """The keys that lead to a column. A dot is a step down, unless a column has that name."""
        return self.nested.get(name, (name,) if name in self.columns else (*name.split("."),))
