"""Likely mistakes among the given labels: those that a fit without them finds least likely."""

from typing import NamedTuple

import numpy as np

from ..classify.folds import N_FOLDS, fold_groups, fold_splits
from ..classify.model import Model
from ..classify.training import Trainer
from ..errors import InputError
from ..tables.predictions import Predictions
from ..validation.label_sets import Labelling


class Suspects(NamedTuple):
    """Worst first. A label that is all that its class has cannot be tested, and is left out."""

    rows: np.ndarray
    decisions: np.ndarray
    """Rows × classes: what a fit that did not see the label gives the row."""
    support: np.ndarray
    """That fit's probability of the given label; with several classes, of its weakest part."""

    def contradicted(self, fitted: Predictions) -> "Suspects":
        """Those whose label, as the ``fitted`` documents have it, is not what that fit gives."""
        differs = (fitted.indicators[self.rows] != self.decisions).any(axis=1)
        return Suspects(*(part[differs] for part in self))


def find_suspects(model: Model) -> Suspects:
    """The fits take the classes to be equally common, since the collection's shares say little
    about a row that someone picked to label."""
    if not model.bases:
        raise InputError("suspect labels need the default head, and not the paper's")
    fitted, sets = model.require_fitted("suspect_labels"), model.output.sets
    collection, codes = fitted.collection, fitted.codes
    trainer = Trainer.from_model(model, model.views(collection))
    rows = np.flatnonzero(codes >= 0)
    given = model.indicators(codes[rows])
    # Classes that have only a name take no part.
    present = np.flatnonzero(given.any(axis=0) | model.multilabel)
    probabilities, decisions = np.zeros(given.shape), np.zeros(given.shape, bool)
    groups = fold_groups(collection, codes, collection.first)
    for shown in fold_splits(codes, sets, groups, N_FOLDS) if len(present) > 1 else ():
        hidden = np.flatnonzero(shown[rows] < 0)
        if sets is None:
            shown = np.where(shown >= 0, np.searchsorted(present, shown), -1)
        refit = trainer.train(Labelling(model.classes[present], shown, sets), None)
        found = refit.require_fitted("suspect_labels").predictions.take(rows[hidden])
        probabilities[np.ix_(hidden, present)] = found.probabilities
        decisions[np.ix_(hidden, present)] = found.indicators
    support = np.where(given, probabilities, 1 - probabilities).min(axis=1)
    tested = np.flatnonzero(decisions.any(axis=1))
    order = tested[np.argsort(support[tested], kind="stable")]
    return Suspects(rows[order], decisions[order], support[order])
