"""``dsgc-fast explain``."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import click

from ..errors import InputError
from .messages import show
from .options import Command, Whole

if TYPE_CHECKING:
    from ..classify.model import Model


@click.command(cls=Command, short_help="Show the words and links behind a label.")
@click.argument("path", metavar="MODEL")
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option(
    "-n", "--number", type=Whole(1), default=10, help="How many words and documents to list."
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
    from ..loading import load_model
    from ..review.explanation import top_words
    from .models import open_model

    model = open_model(load_model, path)
    if ids:
        show("\n".join(_explanations(model, path, ids, number)))
    else:
        classes = top_words(model, number).items()
        lines = [f"{label}: {', '.join(map(str, words))}" for label, words in classes]
        show("\n".join([str(model.summary), "", *lines]))


def _explanations(model: "Model", path: str, wanted: Sequence[str], n: int) -> Iterator[str]:
    from ..review import explanation
    from ..tables.ids import Ids

    if model.ids is None or model.fitted is None:
        raise InputError(
            f"{path} holds no ids; save it with `dsgc-fast classify --save`, and keep its documents"
        )
    ids, predictions = Ids.from_column(model.ids), model.fitted.predictions
    for key, row in zip(wanted, ids.find(wanted).tolist(), strict=True):
        if row < 0:
            raise InputError(f"no document of {path} has the id {key!r}; one is {ids[0]!r}")
        labels = [None]
        if predictions.chosen is not None:
            likeliest = (-predictions.probabilities[row]).argsort(kind="stable")
            labels = model.classes[likeliest[predictions.chosen[row, likeliest]]].tolist()
        for label in labels:
            found = explanation.explain(model, row, n, label=label)
            how = f"confidence {found.confidence:.2f}"
            if predictions.given[row]:
                how = "given" if predictions.by_person[row] else "from the teacher"
            linked = ((ids[other], weight) for other, weight in found.documents)
            yield f"{key}: {found.label} ({how})"
            yield f"  words: {_weighted(found.words)}"
            yield f"  linked documents: {_weighted(linked)}"
            if model.space.has_embeddings:
                similar = ((ids[other], cosine) for other, cosine in found.similar)
                yield f"  similar labelled documents: {_weighted(similar)}"


def _weighted(pairs: Iterable[tuple[object, float]]) -> str:
    return ", ".join(f"{name} ({weight:.2g})" for name, weight in pairs) or "none"
