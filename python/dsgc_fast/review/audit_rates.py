"""Shares that a weighted sample measures, with their intervals: each class's among them."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

# How often an interval may miss, or a threshold fall short.
RISK = 0.1


class Rate(NamedTuple):
    """A share, and an interval that holds it at least 9 times in 10."""

    value: float
    """NaN if the sample has no row to measure it by."""
    low: float
    high: float

    def __str__(self) -> str:
        if np.isnan(self.value):
            return "     -"
        return f"{self.value:6.1%} ({self.low:.1%} to {self.high:.1%})"


class Tally(NamedTuple):
    """How many audited rows of some group have a property, and how many do not.

    The rows that were least likely to be drawn count as 1, and the others as less. That is what
    would be left on average, were the sample thinned to a uniform one, and it varies less. So the
    binomial's bounds, which are exact for a uniform sample, are on the safe side.
    """

    yes: float
    no: float

    def least(self, risk: float) -> float:
        """Clopper and Pearson's (1934) lower bound for the share of ``yes``."""
        return float(betaincinv(self.yes, self.no + 1, risk)) if self.yes else 0.0

    @property
    def rate(self) -> Rate:
        high = 1 - Tally(self.no, self.yes).least(RISK / 2)
        return Rate(_ratio(self.yes, self.no), self.least(RISK / 2), high)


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
        _ratio(found[1], most_missed, 0),
        _ratio(found[2], missed[1], float(n_predicted > 0)),
    )
    recall = Rate(_ratio(found[0], missed[0]), low, high)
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


def _ratio(part: float, rest: float, of_nothing: float = np.nan) -> float:
    return float(part / (part + rest)) if part + rest else of_nothing
