"""Writing the model of ``--save``. Unlike opening one, this imports no estimator."""

from typing import TYPE_CHECKING, Any

from .messages import note
from .source import Source

if TYPE_CHECKING:
    from .files.nodes import Nodes


def save_model(model: Any, path: str, source: Source, nodes: "Nodes", *, documents: bool) -> None:
    """Save it with what later commands need to read a table as this one was read."""
    model._link_separator = source.link_separator
    model.save(
        path,
        documents=documents,
        ids=nodes.ids,
        groups=nodes.groups,
        text_columns=nodes.text_columns or None,
    )
    note(f"Saved the model to {path}.")
