"""What the reviewer of a classifier's labels should look at first."""

from typing import NamedTuple

import numpy as np

from ..classifier import DSGCClassifier
from ..review.novelty import HIGH

N_LISTED = 10
# Suspect labels take five more fits, which a page waits for up to this many documents.
MAX_REFITTED = 50_000


class Suspect(NamedTuple):
    row: int
    guess: str
    """What a fit that did not see its label gives it."""


class Review:
    """A fitted classifier's estimates, and the rows that most need a person's eye."""

    def __init__(self, model: DSGCClassifier) -> None:
        fitted = model._fitted_documents("a report")
        self._model, self._probabilities = model, model.label_distributions_
        self.accuracy, self.interval = model.estimated_accuracy_, model.accuracy_interval_
        self.n_links = fitted.collection.graph.nnz // 2
        self.multilabel, self.guarantee = model.transduction_.ndim == 2, model._model.guarantee
        self.decisions = model._model.output.decide(self._probabilities)
        """Documents × classes."""
        unlabelled = ~model.labelled_
        self.n_given, self.n_accepted = self.decisions[model.labelled_].sum(axis=0), 0
        if self.guarantee is not None:
            sure = self.guarantee.accepts(fitted.prediction)
            self.n_accepted = int(np.count_nonzero(sure & unlabelled))

        self.novelty, self.novel = model.novelty_, list[int]()
        if self.novelty is not None:
            rows = fitted.collection.distinct
            rows = rows[(unlabelled & ~model.uninformed_ & (self.novelty > HIGH))[rows]]
            self.novel = rows[np.argsort(-self.novelty[rows], kind="stable")[:N_LISTED]].tolist()

        self.too_large, self.suspects = len(unlabelled) > MAX_REFITTED, list[Suspect]()
        if model._model.bases and model.labelled_.any() and not self.too_large:
            found = model._suspects()
            self.suspects = [
                Suspect(int(row), self._names(guess))
                for row, guess in zip(found.rows, found.decisions, strict=True)
                if (guess != self.decisions[row]).any()
            ][:N_LISTED]

    def label(self, row: int) -> str:
        return self._names(self.decisions[row])

    def runner_up(self, row: int) -> str:
        """The likeliest class that the row was not given."""
        others = np.where(self.decisions[row], -1, self._probabilities[row])
        return str(self._model.classes_[others.argmax()]) if others.max() >= 0 else ""

    def _names(self, chosen: np.ndarray) -> str:
        return "; ".join(map(str, self._model.classes_[chosen]))
