"""The sheets that a reviewer fills in: rows to label, and given labels to check."""

from collections.abc import Iterable

import numpy as np

from ..io.streams import FilePath
from .documents import Documents
from .predictions import Predictions, label_cells, spelling_for
from .results import write_rows
from .review_columns import ACCEPT, GUESS, SECOND_GUESS, SUSPECT

_YES_OR_NO = ("yes", "no")


def write_to_label(
    output: FilePath | None,
    documents: Documents,
    source: str,
    classes: Iterable[object],
    guesses: Predictions | None = None,
) -> None:
    """Write ``documents`` with an empty label, and with any ``guesses`` at it to accept."""
    empty = [None] * len(documents)
    last, choices = {}, {"label": list(map(str, classes))}
    if guesses is not None:
        spelling = spelling_for(output, guesses.classes)
        last = {
            GUESS: label_cells(guesses.classes, guesses.labels, spelling),
            ACCEPT: empty,
            SECOND_GUESS: guesses.second_guesses,
        }
        choices[ACCEPT] = [*_YES_OR_NO]
    write_rows(output, documents, {"label": empty, "source": [source] * len(empty)}, last, choices)


def write_suspects(
    output: FilePath | None,
    documents: Documents,
    given: Predictions,
    guesses: np.ndarray,
    support: np.ndarray,
) -> None:
    """Write ``documents`` with their ``given`` labels, and what a fit without those makes of them.

    ``guesses`` is documents × classes, and ``support`` that fit's probability of each label.
    """
    empty, classes = [None] * len(documents), given.classes
    if given.chosen is None:
        guesses = classes[guesses.argmax(axis=1)]
    spelling = spelling_for(output, classes)
    last = {
        "given_label": label_cells(classes, given.labels, spelling),
        GUESS: label_cells(classes, guesses, spelling),
        ACCEPT: empty,
        "label_probability": support.round(4),
    }
    choices = {"label": list(map(str, classes.tolist())), ACCEPT: _YES_OR_NO}
    write_rows(output, documents, {"label": empty, "source": [SUSPECT] * len(empty)}, last, choices)
