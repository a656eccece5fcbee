"""Likely mistakes among the given labels: those that a fit without them finds least likely."""

from typing import NamedTuple

import numpy as np

from ..classify.folds import N_FOLDS
from ..classify.outputs import indicators
from ..classify.training import Trainer
from .splits import text_folds


class Suspects(NamedTuple):
    """Worst first. A label that is all that its class has cannot be tested, and is left out."""

    rows: np.ndarray
    decisions: np.ndarray
    """Rows × classes: what a fit that did not see the label gives the row."""
    support: np.ndarray
    """That fit's probability of the given label; with several classes, of its weakest part."""


def rank_suspects(
    trainer: Trainer, codes: np.ndarray, sets: np.ndarray | None, n_classes: int
) -> Suspects:
    """The fits take the classes to be equally common, since the collection's shares say little
    about a row that someone picked to label."""
    rows = np.flatnonzero(codes >= 0)
    given = indicators(codes[rows], sets, n_classes)
    # Classes that have only a name take no part.
    present = np.flatnonzero(given.any(axis=0)) if sets is None else np.arange(n_classes)
    probabilities, decisions = np.zeros(given.shape), np.zeros(given.shape, bool)
    folds = text_folds(codes, sets, trainer.collection.first, N_FOLDS) if len(present) > 1 else ()
    for shown in folds:
        hidden = np.flatnonzero(shown[rows] < 0)
        if sets is None:
            shown = np.where(shown >= 0, np.searchsorted(present, shown), -1)
        model, _, prediction = trainer.train(shown, None, sets)
        probabilities[np.ix_(hidden, present)] = found = prediction.probabilities[rows[hidden]]
        decisions[np.ix_(hidden, present)] = model.output.decide(found)
    support = np.where(given, probabilities, 1 - probabilities).min(axis=1)
    tested = np.flatnonzero(decisions.any(axis=1))
    order = tested[np.argsort(support[tested], kind="stable")]
    return Suspects(rows[order], decisions[order], support[order])
