"""Label propagation (Zhu and Ghahramani, 2002): the given labels, averaged over links."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..model.basis import Basis
from ..model.collection import Rows
from ..model.run import Run
from ..model.views import Views
from .folds import Folds
from .scorer import Credit, CrossFitted, Question
from .supervision import balanced_weights

# A document among the usual number of labels gathers this weight of votes, against 1 abstention.
_VOTES = 2.0


@dataclass(frozen=True)
class VoteScorer:
    """An expert for each depth: ``v / (Σ v + 1)``, with v the weight of each class's labels."""

    n_experts: int
    n_classes: int
    sets: np.ndarray | None = None
    """The classes of each code, if a document may have several."""

    def scores(self, views: Views, codes: np.ndarray) -> Iterator[np.ndarray]:
        return (_shares(votes) for votes in views.smooth(self.ballots(views, codes)))

    def explain(
        self, views: Views, codes: np.ndarray, asked: Question, factors: np.ndarray, credit: Credit
    ) -> None:
        votes = self.ballots(views, codes)[asked.near]
        totals = np.abs(asked.reach @ votes).sum(axis=1) + 1
        credit.documents[asked.near] += (factors / totals) @ asked.reach * (votes @ asked.contrast)

    def column_weights(
        self,
        bases: Sequence[Basis],
        single_words: Mapping[str, Rows],
        factors: np.ndarray,
        run: Run,
    ) -> np.ndarray | float:
        return 0.0

    def ballots(self, views: Views, codes: np.ndarray) -> np.ndarray:
        """Documents × classes: each label's vote, with one total for classes that compete."""
        votes = np.zeros((len(views.collection), self.n_classes), np.float32)
        if len(rows := np.flatnonzero(codes >= 0)):
            weight = _VOTES * len(codes) / len(rows)
            if self.sets is None:
                votes[rows, codes[rows]] = balanced_weights(codes[rows]) * weight
            else:
                votes[rows] = self.sets[codes[rows]] * weight
        return votes


def fit_votes(views: Views, folds: Folds) -> CrossFitted:
    """There is nothing to fit, but each fit's scores come from its own labels alone."""
    labels, scored = folds.labels, folds.scored
    scorer = VoteScorer(len(views.steps), labels.n_classes, labels.sets)
    scores = []
    for mask in folds.masks:
        codes = np.where(np.isin(labels.first, labels.groups[~mask]), -1, labels.codes)
        scores.append([_shares(v[scored]) for v in views.smooth(scorer.ballots(views, codes))])
    linked = np.array(scores).transpose(1, 0, 2, 3)
    return CrossFitted(scorer, linked, np.zeros_like(linked))


def _shares(votes: np.ndarray) -> np.ndarray:
    return votes / (np.abs(votes).sum(axis=1, keepdims=True) + 1)
