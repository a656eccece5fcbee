"""The tables that a reviewer works in: predictions, guesses to accept, and rows to label."""

import json
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ..classify.model import Prediction
from ..estimators.labeller import Labeller
from ..tables import review_columns as review
from ..tables.nodes import Nodes
from ..tables.output import holds_lists
from ..validation.cells import find_separator
from .messages import count, note
from .results import write_rows


def write_predictions(
    output: str | None,
    nodes: Nodes,
    model: Labeller,
    prediction: Prediction,
    given: np.ndarray,
    max_novelty: float | None = None,
) -> None:
    """Write each document's label, its probability, whether it was given, and the rest."""
    keeps = bool(nodes.kept)
    columns, last = prediction_columns(output, model, prediction, given, max_novelty, keeps=keeps)
    if max_novelty is not None:
        note_novel(int(np.count_nonzero(columns["source"] == review.NOVEL)))
    choices = {"label": class_names(model), "source": [review.PREDICTED, review.GIVEN]}
    write_rows(output, nodes, columns, last=last, choices=choices)


def note_novel(n_documents: int) -> None:
    note(f"Left {count(n_documents, 'document')} without a class, as too novel.")


def prediction_columns(
    output: str | None,
    model: Labeller,
    prediction: Prediction,
    given: np.ndarray,
    max_novelty: float | None,
    *,
    keeps: bool,
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """The columns that stand before the kept ones, and those that stand after."""
    probabilities, novelty = prediction.probabilities, prediction.novelty
    guesses = label_cells(model, model._decide(probabilities), output)
    confidence, novel = prediction.confidence, np.zeros(len(given), bool)
    if max_novelty is not None and novelty is not None:
        novel = (novelty > max_novelty) & ~given
    sources = np.array([review.PREDICTED, review.GIVEN, review.NOVEL], object)
    columns = {
        "label": _blanked(guesses, novel),
        "confidence": _blanked(confidence.round(4), novel),
        "source": sources[given + 2 * novel],
    }
    last = {}
    if keeps:
        copy = guesses if guesses.dtype == object else guesses.astype(str)
        last[review.PREDICTION_COLUMN] = np.where(given, np.array(None), copy)
        last[review.SECOND_GUESS] = _blanked(second_guesses(model, probabilities), given)
    if novelty is not None:
        last[review.NOVELTY] = novelty.round(4)
    if (guarantee := model._model.guarantee) is not None:
        blanked = replace(prediction, confidence=np.where(novel, np.nan, confidence))
        last[review.DECISION] = guarantee.decide(blanked, given)
    return columns, last


def write_to_label(
    output: str | None,
    nodes: Nodes,
    rows: np.ndarray,
    source: str,
    classes: Iterable[str],
    guessed: Labeller | None = None,
) -> None:
    """Write ``rows`` with an empty label, and any guesses of a model that was fitted on them."""
    columns = {"label": [None] * len(rows), "source": [source] * len(rows)}
    last, choices = {}, {"label": list(classes)}
    if guessed is not None:
        last = {
            review.GUESS: label_cells(guessed, guessed.transduction_[rows], output),
            review.ACCEPT: columns["label"],
            review.SECOND_GUESS: second_guesses(guessed, guessed.label_distributions_[rows]),
        }
        choices[review.ACCEPT] = ["yes", "no"]
    write_rows(output, nodes, columns, rows=rows.tolist(), last=last, choices=choices)


def write_suspects(output: str, nodes: Nodes, model: Labeller) -> None:
    """Write the given labels that a fit without them contradicts, worst first."""
    found = model._suspects()
    given = model._model.indicators(model._fitted_documents("--suspects").codes[found.rows])
    differs = (given != found.decisions).any(axis=1)
    rows, guesses = found.rows[differs], found.decisions[differs]
    guesses = guesses if model.multilabel else model.classes_[guesses.argmax(axis=1)]
    columns = {"label": [None] * len(rows), "source": [review.SUSPECT] * len(rows)}
    last = {
        "given_label": label_cells(model, model.transduction_[rows], output),
        review.GUESS: label_cells(model, guesses, output),
        review.ACCEPT: [None] * len(rows),
        "label_probability": found.support[differs].round(4),
    }
    choices = {"label": class_names(model), review.ACCEPT: ["yes", "no"]}
    write_rows(output, nodes, columns, rows=rows.tolist(), last=last, choices=choices)


def label_cells(model: Labeller, labels: np.ndarray, output: str | None) -> np.ndarray:
    """Classes as they are; a boolean matrix as lists, or as text where a cell holds no list."""
    if labels.ndim == 1:
        return labels
    if holds_lists(output):
        return model._class_lists(labels)
    if find_separator(class_names(model)):
        return model._class_lists(labels, lambda some: json.dumps(some, ensure_ascii=False))
    return model._class_lists(labels, lambda some: "; ".join(map(str, some)))


def second_guesses(model: Labeller, probabilities: np.ndarray) -> np.ndarray:
    """The likeliest class that each row was not given."""
    decisions = model._model.output.decide(probabilities)
    best = np.where(decisions, -1, probabilities).argmax(axis=1)
    names = np.array([*class_names(model), None], object)
    return names[np.where(decisions.all(axis=1), -1, best)]


def class_names(model: Labeller) -> list[str]:
    return list(map(str, model.classes_.tolist()))


def _blanked(values: np.ndarray, mask: np.ndarray) -> np.ndarray:
    return np.where(mask, np.array(None), values) if mask.any() else values
