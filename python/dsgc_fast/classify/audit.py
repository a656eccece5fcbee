"""An audit: answers for a random sample give an accuracy that assumes nothing of the model.

The threshold for a wanted precision is found by Learn then Test (Angelopoulos et al., 2021), with
exact binomial tests in a fixed sequence. The candidates accept a twentieth of the documents more
each, so they do not depend on the sample, and testing stops at the first that fails.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, bdtrin, betaincinv

from .guarantee import Guarantee

# How often an interval may miss, or a threshold fall short.
RISK = 0.1
# The part of that for one more test, of all the documents, which an early mistake cannot stop.
LAST_RISK = 0.02
COVERAGES = np.arange(1, 21) / 20
# The sequence starts where the sample is likely to be large enough to pass with this many
# mistakes. An earlier start would often fail on one or two, and so accept nothing at all.
SPARE_MISTAKES = 2


class Level(NamedTuple):
    """The documents whose confidence is ``min_confidence`` or more."""

    min_confidence: float
    coverage: float
    """Their share of all the documents."""
    n_audited: int
    n_right: int

    def shows(self, precision: float, risk: float) -> bool:
        """Whether so few mistakes would be as rare as ``risk``, were the precision any lower."""
        mistakes = self.n_audited - self.n_right
        return self.n_audited > 0 and bdtr(mistakes, self.n_audited, 1 - precision) <= risk

    @property
    def interval(self) -> tuple[float, float]:
        """Clopper and Pearson's (1934), for their precision."""
        right, wrong = self.n_right, self.n_audited - self.n_right
        low = betaincinv(right, wrong + 1, RISK / 2) if right else 0.0
        return float(low), float(betaincinv(right + 1, wrong, 1 - RISK / 2) if wrong else 1.0)


@dataclass(frozen=True)
class Audit:
    """What the answers for a random sample show. ``str()`` gives it as a table."""

    levels: list[Level]
    """Precision against coverage, from the surest documents to all of them."""
    precision: float | None = None
    """What was asked for."""
    accepted: Level | None = None
    """The widest level that is guaranteed to reach it, if there is one."""

    @property
    def accuracy(self) -> float:
        return self.levels[-1].n_right / self.levels[-1].n_audited

    @property
    def interval(self) -> tuple[float, float]:
        """It holds the accuracy at least 9 times in 10."""
        return self.levels[-1].interval

    @property
    def guarantee(self) -> Guarantee | None:
        if self.precision is None:
            return None
        return Guarantee(self.precision, self.accepted.min_confidence if self.accepted else np.inf)

    def __str__(self) -> str:
        (low, high), n_audited = self.interval, self.levels[-1].n_audited
        lines = [
            f"Accuracy: {self.accuracy:.1%} ({low:.1%} to {high:.1%}, 9 times in 10), "
            f"from {n_audited:,} random documents.",
            "",
            "coverage  confidence  audited  precision",
        ]
        # Every second level, ending with the last.
        for level in self.levels[1 - len(self.levels) % 2 :: 2]:
            if level.n_audited:
                low, high = level.interval
                lines.append(
                    f"{level.coverage:8.0%}  {level.min_confidence:10.4f}  {level.n_audited:7,}  "
                    f"{level.n_right / level.n_audited:6.1%} ({low:.1%} to {high:.1%})"
                )
        return "\n".join([*lines, *(["", self._verdict()] if self.precision else [])])

    def _verdict(self) -> str:
        assert self.precision is not None
        wanted = f"{100 * self.precision:g}%"
        if self.accepted is not None:
            return (
                f"A confidence of {self.accepted.min_confidence:.4f} or more accepts "
                f"{self.accepted.coverage:.0%} of the documents. In 9 audits of 10, at least "
                f"{wanted} of those so accepted are right."
            )
        return (
            f"The test of {wanted} failed, so every document is left for review. It starts with "
            f"the surest {rows_needed(self.precision, SPARE_MISTAKES):,} or so of the sample, and "
            f"allows {SPARE_MISTAKES} mistakes there: audit more, or add labels and fit again."
        )


def audit(
    population: np.ndarray, confidence: np.ndarray, right: np.ndarray, precision: float | None
) -> Audit:
    """``population`` has every document's confidence. The next two describe the sample."""
    cuts = np.unique(np.quantile(population, 1 - COVERAGES, method="lower"))[::-1].tolist()
    levels = []
    for cut in cuts:
        above, coverage = confidence >= cut, float((population >= cut).mean())
        levels.append(Level(cut, coverage, int(above.sum()), int(right[above].sum())))
    if precision is None:
        return Audit(levels)
    needed, accepted = rows_needed(precision, SPARE_MISTAKES), None
    least = min((needed + needed**0.5) / len(right), 1)
    for level in (level for level in levels if level.coverage >= least):
        if not level.shows(precision, RISK - LAST_RISK):
            break
        accepted = level
    return Audit(
        levels, precision, levels[-1] if levels[-1].shows(precision, LAST_RISK) else accepted
    )


def rows_needed(precision: float, mistakes: int) -> int:
    """The fewest audited rows that show ``precision`` in spite of ``mistakes``."""
    return int(np.ceil(bdtrin(mistakes, RISK - LAST_RISK, 1 - precision)))
