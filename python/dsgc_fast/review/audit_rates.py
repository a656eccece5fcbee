"""What the weighted sample of an audit shows of each class."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..classify.rates import Rate, Tally, share_of


@dataclass(frozen=True)
class Answered:
    """The audited ``rows``, among all those that could have been."""

    rows: np.ndarray
    weights: np.ndarray
    """For every row, audited or not, the inverse of its chance to be drawn."""

    def tally(self, group: np.ndarray, has: np.ndarray) -> Tally:
        """Of the rows in the mask ``group``. ``has`` is the property, for each audited row."""
        inside = group[self.rows]
        weights = self.weights[self.rows[inside]] / self.weights.max(where=group, initial=0)
        return Tally(float(weights[has[inside]].sum()), float(weights[~has[inside]].sum()))


class ClassAudit(NamedTuple):
    """What an audit shows of one class."""

    n_predicted: int
    """How many of all the documents were given it."""
    n_audited: int
    """How many of those are in the sample."""
    precision: Rate
    recall: Rate


def audit_class(
    sample: Answered, predicted: np.ndarray, true: np.ndarray, blank: np.ndarray
) -> ClassAudit:
    """``predicted`` is a mask of all the rows. The next two are of the audited ones.

    The recall is found / (found + missed), and its bounds come from those of the two counts. A
    ``blank`` answer may hide a miss, so the lower bound counts it as one.
    """
    n_predicted, n_others = int(predicted.sum()), int((~predicted).sum())
    precision = sample.tally(predicted, true).rate
    found = n_predicted * np.array(precision) if n_predicted else np.zeros(3)
    missed = n_others * np.array(sample.tally(~predicted, true).rate) if n_others else np.zeros(3)
    most_missed = n_others * sample.tally(~predicted, true | blank).rate.high
    low, high = (
        share_of(found[1], most_missed, 0),
        share_of(found[2], missed[1], float(n_predicted > 0)),
    )
    recall = Rate(share_of(found[0], missed[0]), low, high)
    return ClassAudit(n_predicted, int(predicted[sample.rows].sum()), precision, recall)


def class_table(classes: Mapping[Hashable, ClassAudit]) -> list[str]:
    """A line for each class that is predicted or was answered, the smallest first."""
    lines = [f"{'predicted':>9}  {'audited':>7}  {'precision':<25}  {'recall':<25}  class"]
    for name, found in sorted(classes.items(), key=lambda item: item[1].n_predicted):
        if found.n_predicted or found.recall.value == 0:
            lines.append(
                f"{found.n_predicted:9,}  {found.n_audited:7,}  {found.precision!s:<25}  "
                f"{found.recall!s:<25}  {name}"
            )
    return lines
