"""Writing the model of ``--save``. Unlike opening one, this imports no estimator."""

from typing import TYPE_CHECKING, Any

from .messages import note
from .source import Source

if TYPE_CHECKING:
    from ..tables.nodes import Nodes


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
    note(f"Saved the model to {path}. {_contents(model, nodes, documents=documents)}")


def _contents(model: Any, nodes: "Nodes", *, documents: bool) -> str:
    """What the file holds of the table, for a user who may pass it on."""
    on_texts, is_classifier = model.features_ is not None, hasattr(model, "classes_")
    if not documents:
        held = ["the words that two or more documents share"] if on_texts else []
        held += ["weights", "the classes" if is_classifier else "the topics' names"]
        if is_classifier:
            held.append("a hash of each labelled document")
        return f"It holds {_listed(held)}, but no ids or links."
    held = ["id", "label" if is_classifier else "topic", "links"]
    held.append("words" if is_classifier and on_texts else "vector")
    parts = [f"each document's {_listed(held)}"]
    parts += ["the vocabulary"] if on_texts and not is_classifier else []
    parts += ["hashes of the --link-by values"] if nodes.groups else []
    return f"It holds {', plus '.join(parts)}; to pass it on, save it --without-documents."


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
