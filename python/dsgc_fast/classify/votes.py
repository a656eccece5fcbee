"""Label propagation (Zhu and Ghahramani, 2002): the given labels, averaged over links."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..features.basis import Basis
from ..features.collection import Rows
from ..features.packed import MAX_SPREAD
from ..features.run import Run
from ..features.views import Views
from .folds import Folds
from .scorer import Credit, CrossFitted, Question
from .supervision import balanced_weights

# A document among the usual number of labels gathers this weight of votes, against 1 abstention.
_VOTES = 2.0


@dataclass(frozen=True)
class VoteScorer:
    """A base learner for each depth: ``v / (Σ v + 1)``, with v the votes for each class."""

    n_learners: int
    n_classes: int
    sets: np.ndarray | None = None
    """The classes of each code, if a document may have several."""

    def scores(self, views: Views, codes: np.ndarray) -> Iterator[np.ndarray]:
        return map(_shares, views.spread(*self.ballots(codes), slice(None)))

    def explain(
        self, views: Views, codes: np.ndarray, asked: Question, factors: np.ndarray, credit: Credit
    ) -> None:
        (rows, ballots), votes = self.ballots(codes), np.zeros((len(asked.near), self.n_classes))
        _, near, labelled = np.intersect1d(asked.near, rows, return_indices=True)
        votes[near] = ballots[labelled]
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

    def ballots(
        self, codes: np.ndarray, seen: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The labelled rows, and their votes, with one total for classes that compete.

        The mask ``seen``, over those rows, leaves some without a vote.
        """
        rows = np.flatnonzero(codes >= 0)
        votes = np.zeros((len(rows), self.n_classes), np.float32)
        if len(voters := np.arange(len(rows)) if seen is None else np.flatnonzero(seen)):
            given, weight = codes[rows[voters]], _VOTES * len(codes) / len(voters)
            if self.sets is None:
                votes[voters, given] = balanced_weights(given) * weight
            else:
                votes[voters] = self.sets[given] * weight
        return rows, votes


def fit_votes(views: Views, folds: Folds) -> CrossFitted:
    """There is nothing to fit, but each fit's scores come from its own labels alone."""
    labels, scores = folds.labels, []
    scorer = VoteScorer(len(views.moves), labels.n_classes, labels.sets)
    rows = np.flatnonzero(labels.codes >= 0)
    together = max(1, MAX_SPREAD // labels.n_classes)  # Fits whose votes go side by side.
    for start in range(0, len(folds.masks), together):
        masks = folds.masks[start : start + together]
        seen = (~np.isin(labels.first[rows], labels.groups[~mask]) for mask in masks)
        ballots = np.hstack([scorer.ballots(labels.codes, some)[1] for some in seen])
        votes = np.array(list(views.spread(rows, ballots, folds.scored)))
        scores.append(_shares(votes.reshape(*votes.shape[:2], len(masks), -1)))
    linked = np.concatenate(scores, axis=2).transpose(0, 2, 1, 3)
    return CrossFitted(scorer, linked, np.broadcast_to(np.float32(0), linked.shape))


def _shares(votes: np.ndarray) -> np.ndarray:
    return votes / (np.abs(votes).sum(axis=-1, keepdims=True) + 1)
