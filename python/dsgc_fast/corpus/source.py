"""``Corpus``: the shards of some input, and what to read from each."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self, Unpack

from ..errors import InputError
from ..io.streams import FilePath
from ..tables.layout import Layout
from ..tables.reader import DocumentReader, as_source
from ..tables.shards import Shard
from ..tables.source import Source, SourceOptions


@dataclass(frozen=True)
class Corpus:
    shards: Sequence[Shard]
    layout: Layout
    name: str
    """What a message calls it."""
    reader: DocumentReader = field(repr=False, compare=False)

    @classmethod
    def open(
        cls,
        source: FilePath | Sequence[FilePath] | Source,
        *,
        fitted: object = None,
        min_classes: int = 0,
        **options: Unpack[SourceOptions],
    ) -> Self:
        """The arguments are those of ``read_documents``. Refuses what can only be read whole."""
        reader = DocumentReader(as_source(source, options), fitted=fitted, min_classes=min_classes)
        if (corpus := cls.from_reader(reader)) is None:
            raise not_streamed(reader)
        return corpus

    @classmethod
    def from_reader(cls, reader: DocumentReader) -> Self | None:
        """``None`` if there are links or a matrix, or if the format is read whole."""
        if _needs_whole(reader) or (shards := reader.shards) is None:
            return None
        return cls(shards, reader.layout, reader.source.name, reader)

    @property
    def description(self) -> str:
        """Where the texts and the ids come from."""
        if self.layout.id_column:
            ids = f"ids from {self.layout.id_column!r}"
        elif self.shards[0].first_id is None:
            ids = "ids of the form SHARD:ROW"
        else:
            ids = "row numbers from 0 as ids"
        return f"text from {' and '.join(map(repr, self.layout.text_columns))}, {ids}"

    @property
    def reading(self) -> dict[str, Any]:
        """The choices of reading that change an output."""
        layout, options = self.layout, self.layout.options
        return {
            "text columns": layout.text_columns,
            "id column": layout.id_column,
            "kept columns": (layout.kept_columns, layout.keeps_all),
            "options of reading": (options.encoding, options.separator, options.quotes),
        }


def not_streamed(reader: DocumentReader) -> InputError:
    """The refusal of input for which ``Corpus.from_reader`` gave ``None``."""
    cause = _needs_whole(reader) or "its format is read whole; give JSON Lines, CSV or Parquet"
    return InputError(
        f"{reader.source.name} cannot be streamed shard by shard, as an output folder, "
        f"--scheduler and --skip-damaged need: {cause}"
    )


def _needs_whole(reader: DocumentReader) -> str:
    source = reader.source
    if source.is_matrix or source.features:
        return "a matrix is read whole; give texts alone"
    if source.edges or reader.columns.group_at:
        return "links need the whole table; drop --edges, and pass --link-by= with no column"
    return ""
