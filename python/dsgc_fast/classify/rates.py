"""Shares that a sample measures, with binomial intervals, for the estimate and for audits."""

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
        return Rate(share_of(self.yes, self.no), self.least(RISK / 2), high)


def share_of(part: float, rest: float, of_nothing: float = np.nan) -> float:
    return float(part / (part + rest)) if part + rest else of_nothing
