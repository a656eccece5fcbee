"""``Selector``: a classifier, its wanted class and a threshold, which together say what is kept."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import logit

from ...classify.model import GroupThresholds, Model
from ...errors import InputError
from ...tables.documents import Documents, Label
from ...tables.predictions import Predictions
from ...tables.strings import Strings
from ...validation.options import check_float
from ..runner import Runner
from ..scoring import Scorer

DROP = "drop"
KEEP = "keep"
# An unwanted example counts as this many labels, which gives its copies the lowest of scores.
CERTAIN = 1e30
_TINY = np.finfo(np.float64).tiny


class Groups(NamedTuple):
    """Row ``i`` has the value ``values[codes[i]]``. A missing value is the empty one."""

    values: Sequence[str]
    codes: np.ndarray

    @classmethod
    def from_cells(cls, cells: Sequence[str] | None, n_rows: int) -> Self:
        """With no ``cells``, the rows are one group."""
        if cells is None:
            return cls([""], np.zeros(n_rows, np.intp))
        values, codes = Strings.from_list(cells).factorize()
        return cls(values.to_list(), codes)


class Decisions(NamedTuple):
    kept: np.ndarray
    margins: np.ndarray
    """How far each row's score is above its threshold."""
    uninformed: np.ndarray
    """Whether it has no known word."""


@dataclass(frozen=True)
class Selector:
    """It can be called on any thread, and sent to a worker."""

    scorer: Scorer
    column: int
    """The wanted class's place among the classes."""
    threshold: float | None = None
    """``None`` keeps the rows that the model gives that class."""
    group_thresholds: GroupThresholds | None = None
    """They take the place of ``threshold``."""

    @classmethod
    def from_model(
        cls, model: Model, runner: Runner, name: Label | None = None, min_score: float | None = None
    ) -> Self:
        """For the class ``name``, with the model's thresholds unless there is a ``min_score``."""
        if model.takes_matrix:
            raise InputError("the model was made from a matrix, and a filter reads texts alone")
        classes = list(map(str, model.classes.tolist()))
        if (wanted := KEEP if name is None else str(name)) not in classes:
            raise InputError(
                f"the model has no class {wanted!r}; give keep_class one of "
                f"{', '.join(map(repr, classes[:20]))}{' and others' * (len(classes) > 20)}"
            )
        scorer, column = Scorer(model, runner, novelty=False), classes.index(wanted)
        if min_score is not None:
            return cls(scorer, column, threshold_of_score(min_score))
        if (thresholds := model.group_thresholds) is not None and wanted != KEEP:
            thresholds = GroupThresholds(
                thresholds.field, {k: -x for k, x in thresholds.by_value.items()}, -thresholds.other
            )
        return cls(scorer, column, None, thresholds)

    @property
    def field(self) -> str | None:
        """The one whose values have thresholds of their own."""
        return None if self.group_thresholds is None else self.group_thresholds.field

    def scores(self, documents: Documents) -> tuple[np.ndarray, Predictions]:
        """Each row's log-odds of the class, and the predictions that they come from."""
        found = self.scorer(documents)
        wanted = found.probabilities[:, self.column]
        if found.chosen is None:  # Near 1, a difference would lose what tells the best rows apart.
            others = np.delete(found.probabilities, self.column, axis=1).sum(axis=1)
        else:
            others = 1 - wanted
        scores = np.log(wanted.clip(_TINY)) - np.log(others.clip(_TINY))
        return scores, found

    def __call__(self, documents: Documents, groups: Groups) -> Decisions:
        scores, found = self.scores(documents)
        if found.copies is not None:  # A value that has little else may have a threshold as low.
            scores[found.copies & (scores < -np.log(CERTAIN) / 2)] = -np.inf
        if (thresholds := self.group_thresholds) is not None:
            own = np.array(
                [thresholds.by_value.get(value, thresholds.other) for value in groups.values]
            )
            scores -= own[groups.codes]
        elif self.threshold is None:
            return Decisions(found.indicators[:, self.column], scores, found.uninformed)
        else:
            scores -= self.threshold
        return Decisions(scores > 0, scores, found.uninformed)


def threshold_of_score(min_score: float) -> float:
    return float(logit(check_fraction("min_score", min_score)))


def check_fraction(name: str, value: float) -> float:
    if not 0 < check_float(name, value) < 1:
        raise InputError(f"{name} must be between 0 and 1, such as 0.9; got {value}")
    return float(value)
