"""What the commands share about a model: opening it, and saying what was saved or predicted."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from ..classify.model import Model
from ..errors import InputError
from ..io.streams import format_suffix, name_of
from ..progress import count
from ..review.guarantee import guesses_warning
from ..tables.documents import Documents
from ..tables.output import OUTPUT_SUFFIXES
from ..tables.predictions import Predictions
from .messages import note, progress, warn, writing

if TYPE_CHECKING:
    from ..cluster.model import Topics
    from ..corpus import Corpus, Mapped, Runner


_Fitted = TypeVar("_Fitted", bound="Model | Topics")


def open_model(
    load: Callable[[str], _Fitted],
    path: str,
    encoder: str | None = None,
    threads: int | None = None,
) -> _Fitted:
    """What ``load`` finds in the file, set to run as the options ask."""
    try:
        model = load(path)
    except InputError as error:
        if format_suffix(path) not in OUTPUT_SUFFIXES:
            raise
        raise InputError(
            f"{path} is not a model; give the file from `dsgc-fast classify --save` first"
        ) from error
    if encoder and model.options.encoder is None:
        raise InputError(f"{path} was made without an encoder; drop --encoder, or fit again")
    changes: dict[str, Any] = {"n_threads": threads, "progress": progress()}
    changes |= {"encoder": encoder} if encoder else {}
    options: Any = replace(model.options, **changes)
    return replace(model, options=options)


def write_predictions(
    output: str | None,
    predictions: Predictions,
    documents: Documents,
    max_novelty: float | None = None,
) -> None:
    warn_of_uninformed(documents, predictions.uninformed & ~predictions.given)
    if max_novelty is not None:
        note_novel(int(predictions.novel(max_novelty).sum()))
    with writing(output, len(documents)):
        predictions.write(output, documents, max_novelty=max_novelty)


def stream_predictions(
    model: "Model | Topics",
    corpus: "Corpus",
    output: str | None,
    runner: "Runner",
    **options: Any,
) -> "Mapped | None":
    """``map_predictions``, with its notes. ``None`` if a pipe's reader has left."""
    from ..corpus.predicting import map_predictions

    with writing(output):
        mapped = map_predictions(model, corpus, output, runner, **options)
        if options.get("max_novelty") is not None:
            note_novel(mapped.tally.get("novel", 0))
        if output not in (None, "-"):
            note(f"Wrote {count(mapped.n_rows, 'row')} to {name_of(output)}.")
        return mapped
    return None


def warn_of_uninformed(documents: Documents, uninformed: np.ndarray) -> None:
    if uninformed.any():
        row = int(uninformed.argmax())
        example = row if documents.ids is None else documents.ids[row]
        warn(guesses_warning(int(uninformed.sum()), example))


def note_novel(n_documents: int) -> None:
    note(f"Left {count(n_documents, 'document')} without a class, as too novel.")


def note_saved(model: "Model | Topics", path: str, *, documents: bool) -> None:
    """Say what the file holds of the table, for a user who may pass it on."""
    on_texts, is_classifier = model.takes_texts, isinstance(model, Model)
    if documents:
        held = ["id", "label" if is_classifier else "topic", "links"]
        held.append("words" if is_classifier and on_texts else "vector")
        parts = [f"each document's {_listed(held)}"]
        parts += ["the vocabulary"] if on_texts and not is_classifier else []
        parts += ["hashes of the --link-by values"] if model.origin.groups else []
        contents = f"{', plus '.join(parts)}; to pass it on, save it --without-documents"
    else:
        held = ["the words that two or more documents share"] if on_texts else []
        held += ["weights", "the classes" if is_classifier else "the topics' names"]
        held += ["a hash of each labelled document"] if is_classifier else []
        contents = f"{_listed(held)}, but no ids or links"
    note(f"Saved the model to {path}. It holds {contents}.")


def _listed(items: list[str]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}"
