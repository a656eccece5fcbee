"""``Corpus``: the shards of some input, and what to read from each."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, Unpack

from ..errors import InputError
from ..io.streams import FilePath, is_pipe
from ..tables.layout import Layout
from ..tables.reader import DocumentReader, as_source
from ..tables.sharded import confirm_columns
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
        """``None`` if there is an ``obstacle_to_streaming``. A mistyped column is refused."""
        if obstacle_to_streaming(reader):
            return None
        return cls(reader.shards or (), reader.layout, reader.source.name, reader)

    def __post_init__(self) -> None:
        confirm_columns(self.reader.table, self.shards, self.layout.options)

    def selecting(
        self,
        *,
        kept: Iterable[str] | None = None,
        fields: Iterable[str] = (),
        whole_rows: bool = False,
    ) -> Self:
        """For a pass that needs other columns. ``kept`` narrows the kept ones; see ``Layout``."""
        layout = replace(self.layout, fields=tuple(fields), whole_rows=whole_rows)
        if kept is not None:
            layout = replace(layout, kept_columns=tuple(kept), keeps_all=False)
        return replace(self, layout=layout)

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
    return InputError(f"this run streams shards, but {obstacle_to_streaming(reader)}")


def obstacle_to_streaming(reader: DocumentReader, *, links: bool = True) -> str:
    """Why the input must be read whole, if it must. Without ``links``, only its table counts."""
    source = reader.source
    if any(map(is_pipe, source.nodes)):
        return f"{source.name} is a pipe; save it to a file, or give it on standard input as -"
    if reader.shards is None and any(map(os.path.isdir, source.nodes)):
        return f"{source.name} is a folder of documents; to take its tables, give those as a glob"
    if reader.shards is None:
        return f"{source.name} is read whole; give texts as JSON Lines, CSV or Parquet"
    if not links:
        return ""
    if source.features:
        return "--features is read whole; drop it, to go by the texts"
    if source.edges:
        return "the links of --edges need every row; drop it, to go by the texts alone"
    if reader.columns.group_at:
        return "the links of --link-by need every row; pass --link-by= to go by the texts alone"
    return ""
