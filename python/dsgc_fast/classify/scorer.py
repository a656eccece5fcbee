"""What scorers have in common. Each gives the stack one or more base learners."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from ..features.basis import Basis
from ..features.collection import Collection, Rows
from ..features.run import Run
from ..features.views import Views


@dataclass
class Credit:
    """What each term of each source, and each document, adds to one document's score."""

    terms: dict[str, np.ndarray]
    documents: np.ndarray

    @classmethod
    def empty(cls, collection: Collection) -> Self:
        terms = {name: np.zeros(rows.terms.shape[1]) for name, rows in collection.sources.items()}
        return cls(terms, np.zeros(len(collection)))


@dataclass(frozen=True)
class Question:
    """Why does a document have its value of ``logits @ contrast``?"""

    reach: np.ndarray
    """Depths × ``near``: the share that each of those documents has in it."""
    near: np.ndarray
    contrast: np.ndarray
    row: int

    @classmethod
    def about(cls, views: Views, row: int, contrast: np.ndarray) -> Self:
        reach = views.reach(row)
        near = np.flatnonzero(reach.any(axis=0))
        return cls(reach[:, near], near, contrast, row)


class Scorer(Protocol):
    """``codes`` has the labels of the fitted documents, which come first among the views'."""

    @property
    def n_learners(self) -> int: ...

    def scores(self, views: Views, codes: np.ndarray) -> Iterator[np.ndarray]:
        """Each learner's scores: documents × classes."""

    def explain(
        self, views: Views, codes: np.ndarray, asked: Question, factors: np.ndarray, credit: Credit
    ) -> None:
        """Add to ``credit`` the parts of each learner's scores, times its one of ``factors``."""

    def column_weights(
        self,
        bases: Sequence[Basis],
        single_words: Mapping[str, Rows],
        factors: np.ndarray,
        run: Run,
    ) -> np.ndarray | float:
        """How much each column of X speaks for each class, in a document without links."""


@dataclass(frozen=True)
class CrossFitted:
    """A scorer fitted to all the labels, with every fit's scores of ``Folds.scored``."""

    scorer: Scorer
    linked: np.ndarray
    """Learners × fits × rows × classes."""
    unlinked: np.ndarray
    """The same, as if the rows had no links."""

    @classmethod
    def from_columns(
        cls, scorer: Scorer, linked: np.ndarray, unlinked: np.ndarray, n_fits: int
    ) -> Self:
        """For one learner, whose scores are rows × (fits · classes)."""
        by_fit = (each.reshape(1, len(each), n_fits, -1) for each in (linked, unlinked))
        return cls(scorer, *(each.swapaxes(1, 2) for each in by_fit))

    def last_fit(self) -> Self:
        """With only the scores of the fit to all the labels."""
        linked, unlinked = (each[:, -1:].copy() for each in (self.linked, self.unlinked))
        same = np.may_share_memory(self.linked, self.unlinked)
        return type(self)(self.scorer, linked, linked if same else unlinked)

    def scores(self, linked: bool) -> np.ndarray:
        return self.linked if linked else self.unlinked
