"""A saved filter as a step of a datatrove pipeline. Importing this needs datatrove."""

from functools import cached_property
from typing import Any

from datatrove.pipeline.filters.base_filter import BaseFilter

from ..io.streams import FilePath
from ..loading import load_model
from ..tables.documents import Documents, Label
from ..tables.readers.base import as_text
from .filtering.selector import Groups, Selector
from .runner import Runner


class DSGCFilter(BaseFilter):
    """Keeps the documents that ``dsgc-fast filter --model`` would keep.

    ``model`` is the path of a saved filter or classifier, which each task loads. ``keep_class`` and
    ``min_score`` are those of :func:`dsgc_fast.filter_corpus`, and the rest are datatrove's.
    """

    name = "dsgc-fast"

    def __init__(
        self,
        model: FilePath,
        *,
        keep_class: Label | None = None,
        min_score: float | None = None,
        exclusion_writer: Any = None,
        batch_size: int = 500,
    ) -> None:
        super().__init__(exclusion_writer, batch_size)
        self.model, self.keep_class, self.min_score = model, keep_class, min_score

    @cached_property
    def _selector(self) -> Selector:
        return Selector.from_model(
            load_model(self.model), Runner(), self.keep_class, self.min_score
        )

    def filter(self, doc: Any) -> bool:
        return self.filter_batch([doc])[0]

    def filter_batch(self, batch: list[Any]) -> list[bool]:
        field = self._selector.field
        cells = None if field is None else [_cell(doc.metadata, field) for doc in batch]
        documents = Documents(texts=[doc.text for doc in batch])
        return self._selector(documents, Groups.from_cells(cells, len(batch))).kept.tolist()


def _cell(metadata: dict[str, Any], field: str) -> str:
    """datatrove's readers put a record's ``metadata`` and its other fields in one dict."""
    value: Any = metadata
    for key in [field] if field in metadata else field.removeprefix("metadata.").split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return as_text(value)
