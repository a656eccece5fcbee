"""``dsgc-fast explain``."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import click

from ..errors import InputError
from .messages import show
from .options import Command


@click.command(cls=Command, short_help="Show the words and links behind a label.")
@click.argument("path", metavar="MODEL")
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option(
    "-n",
    "--number",
    metavar="N",
    type=click.IntRange(1),
    default=10,
    help="How many words and documents to list. [default: 10]",
)
def explain(path: str, ids: tuple[str, ...], number: int) -> None:
    """Show what drove the label of each document ID that MODEL was fitted on.

    The words may come from its linked documents too. With an encoder, the labelled documents that
    are most like it follow.

    With no ID, show how the model was chosen, and each class's top words.

    \b
    Example:
      dsgc-fast explain model.dsgc ticket-1042
    """
    from .saved import load_classifier

    model = load_classifier(path)
    if ids:
        show("\n".join(_documents(model, path, ids, number)))
    else:
        classes = model.top_words(number).items()
        lines = [f"{label}: {', '.join(map(str, words))}" for label, words in classes]
        show("\n".join([model.summary_, "", *lines]))


def _documents(model: Any, path: str, ids: Sequence[str], number: int) -> Iterator[str]:
    if model.ids_ is None:
        raise InputError(
            f"{path} holds no ids; save it with `dsgc-fast classify --save`, and keep its documents"
        )
    row_of = {key: row for row, key in enumerate(model.ids_)}
    for key in ids:
        if key not in row_of:
            raise InputError(f"no document of {path} has the id {key!r}; one is {model.ids_[0]!r}")
        row = row_of[key]
        labels = [None]
        if model.multilabel:
            likeliest = (-model.label_distributions_[row]).argsort(kind="stable")
            labels = model.classes_[likeliest[model.transduction_[row, likeliest]]].tolist()
        for label in labels:
            found = model.explain(row, n=number, label=label)
            how = "given" if model.labelled_[row] else f"confidence {found.confidence:.2f}"
            linked = ((model.ids_[other], weight) for other, weight in found.documents)
            yield f"{key}: {found.label} ({how})"
            yield f"  words: {_weighted(found.words)}"
            yield f"  linked documents: {_weighted(linked)}"
            # Scripts read three lines a document from a model on words alone.
            if model._has_embeddings:
                pairs = ((model.ids_[other], cosine) for other, cosine in found.similar)
                yield f"  similar labelled documents: {_weighted(pairs)}"


def _weighted(pairs: Iterable[tuple[Any, float]]) -> str:
    return ", ".join(f"{name} ({weight:.2g})" for name, weight in pairs) or "none"
