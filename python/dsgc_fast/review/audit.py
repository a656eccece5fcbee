"""An audit: answers for a random sample give figures that assume nothing of the model.

The threshold for a wanted precision is found by Learn then Test (Angelopoulos et al., 2021), with
binomial tests in a fixed sequence. The candidates accept a twentieth of the documents more each,
so they do not depend on the sample, and testing stops at the first that fails.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrin

from ..classify.estimate import RISK, Rate, Tally, share_of
from ..classify.model import Guarantee

# The part of the risk for one more test, of the widest level, which an early mistake cannot stop.
LAST_RISK = 0.02
COVERAGES = np.arange(1, 21) / 20
# The sequence starts where the sample is likely to be large enough to pass with this many
# mistakes. An earlier start would often fail on one or two, and so accept nothing at all.
SPARE_MISTAKES = 2
RULED_OUT = -np.inf
"""In the place of the confidence of a row that no threshold accepts."""


@dataclass(frozen=True)
class Answered:
    """The audited ``rows``, among all those that could have been."""

    rows: np.ndarray
    weights: np.ndarray
    """For every row, audited or not, the inverse of its chance to be drawn."""
    counts: np.ndarray
    """For every row, how many documents it stands for: 1, unless the rows are a corpus's pool."""

    def size(self, group: np.ndarray) -> int:
        """The number of documents in the mask ``group``."""
        return round(self.counts.sum(where=group))

    def mean(self, values: np.ndarray) -> float:
        """Over all the documents."""
        return float(np.average(values, weights=self.counts))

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
    n_predicted, n_others = sample.size(predicted), sample.size(~predicted)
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


def _class_table(classes: Mapping[Hashable, ClassAudit]) -> list[str]:
    """A line for each class that is predicted or was answered, the smallest first."""
    lines = [f"{'predicted':>9}  {'audited':>7}  {'precision':<25}  {'recall':<25}  class"]
    for name, found in sorted(classes.items(), key=lambda item: item[1].n_predicted):
        if found.n_predicted or found.recall.value == 0:
            lines.append(
                f"{found.n_predicted:9,}  {found.n_audited:7,}  {found.precision!s:<25}  "
                f"{found.recall!s:<25}  {name}"
            )
    return lines


class Level(NamedTuple):
    """The documents that a threshold of ``min_confidence`` accepts; with ``RULED_OUT``, all."""

    min_confidence: float
    coverage: float
    """Their share of all the documents."""
    n_audited: int
    n_right: int
    tally: Tally
    """The right and the wrong ones among those audited, by weight."""

    def shows(self, precision: float, risk: float) -> bool:
        """Whether so few mistakes would be as rare as ``risk``, were the precision any lower."""
        return self.tally.least(risk) >= precision

    @property
    def interval(self) -> tuple[float, float]:
        """For their precision."""
        return self.tally.rate[1:]


class Baseline(NamedTuple):
    """The class that most answers are, and the accuracy of giving it to every document."""

    label: Hashable
    """With several labels a document, ``None`` if most have no class at all."""
    accuracy: float

    @property
    def guess(self) -> str:
        return "no class" if self.label is None else f"the largest class, {self.label!r},"


@dataclass(frozen=True)
class Audit:
    """What the answers for a random sample show. ``str()`` gives it as tables."""

    levels: list[Level]
    """Precision against coverage, from the surest documents to all of them."""
    precision: float | None = None
    """What was asked for."""
    classes: dict[Hashable, ClassAudit] = field(default_factory=dict)
    """Each class's precision and recall."""
    baseline: Baseline | None = None
    unlinked: float = 1.0
    """The share of the audited table's documents that have no link."""

    @property
    def accuracy(self) -> float:
        return self.levels[-1].tally.rate.value

    @property
    def interval(self) -> tuple[float, float]:
        """It holds the accuracy at least 9 times in 10."""
        return self.levels[-1].interval

    @property
    def accepted(self) -> Level | None:
        """The widest level that is guaranteed to reach ``precision``, if there is one."""
        if self.precision is None or not (levels := self.thresholds):
            return None
        if levels[-1].shows(self.precision, LAST_RISK):
            return levels[-1]
        needed, widest = rows_needed(self.precision, SPARE_MISTAKES), None
        start = min((needed + needed**0.5) / sum(self.levels[-1].tally), levels[-1].coverage)
        for level in (level for level in levels if level.coverage >= start):
            if not level.shows(self.precision, RISK - LAST_RISK):
                break
            widest = level
        return widest

    @property
    def guarantee(self) -> Guarantee | None:
        if self.precision is None:
            return None
        if (level := self.accepted) is None:
            return Guarantee(self.precision, np.inf, self.unlinked)
        return Guarantee(self.precision, level.min_confidence, self.unlinked, level.coverage)

    def __str__(self) -> str:
        (low, high), n_audited = self.interval, self.levels[-1].n_audited
        lines = [
            f"Accuracy: {self.accuracy:.1%} ({low:.1%} to {high:.1%}, 9 times in 10), "
            f"from {n_audited:,} random documents."
        ]
        if self.baseline:
            guess, accuracy = self.baseline.guess, self.baseline.accuracy
            lines.append(f"Always guessing {guess} gives {accuracy:.1%}.")
        if self.classes:
            lines += ["", *_class_table(self.classes)]
        lines += ["", "coverage  confidence  audited  precision"]
        # Every second threshold, ending with the last.
        for level in self.thresholds[1 - len(self.thresholds) % 2 :: 2]:
            if level.n_audited:
                lines.append(
                    f"{level.coverage:8.0%}  {level.min_confidence:10.4f}  {level.n_audited:7,}  "
                    f"{level.tally.rate}"
                )
        if (rest := 1 - max((level.coverage for level in self.thresholds), default=0)) > 0:
            lines.append(
                f"No threshold accepts the other {rest:.1%}: they are novel, have nothing to go "
                "by, or lack the links that most have."
            )
        return "\n".join([*lines, *(["", self._verdict()] if self.precision else [])])

    @property
    def thresholds(self) -> list[Level]:
        """The levels that a threshold can accept."""
        return [level for level in self.levels if level.min_confidence > RULED_OUT]

    def _verdict(self) -> str:
        assert self.precision is not None
        wanted = f"{100 * self.precision:g}%"
        if self.accepted is None:
            needed = rows_needed(self.precision, SPARE_MISTAKES)
            return (
                f"The test of {wanted} failed, so every document is left for review. It starts "
                f"with the surest {needed:,} or so of the sample, and allows {SPARE_MISTAKES} "
                "mistakes there: audit more, or add labels and fit again."
            )
        verdict = (
            f"A confidence of {self.accepted.min_confidence:.4f} or more accepts "
            f"{self.accepted.coverage:.0%} of the documents. In 9 audits of 10, at least "
            f"{wanted} of those so accepted are right."
        )
        if self.baseline and self.baseline.accuracy >= self.precision:
            verdict += (
                f" Always guessing {self.baseline.guess} reaches that too, so it promises "
                "nothing for the rare classes: go by their precision and recall."
            )
        return verdict


def coverage_levels(confidence: np.ndarray, sample: Answered, right: np.ndarray) -> list[Level]:
    """From every document's ``confidence``, and whether each of the ``sample`` was ``right``."""
    usable, levels = np.flatnonzero((confidence > RULED_OUT) & (sample.counts > 0)), []
    cuts = _quantiles(confidence[usable], sample.counts[usable]) if len(usable) else []
    for cut in np.unique([*cuts, confidence.min()])[::-1].tolist():
        above = confidence >= cut
        seen, tally = right[above[sample.rows]], sample.tally(above, right)
        levels.append(Level(cut, sample.mean(above), len(seen), int(seen.sum()), tally))
    return levels


def _quantiles(values: np.ndarray, counts: np.ndarray) -> list[float]:
    """The value from which each of ``COVERAGES`` starts, if each value occurs ``counts`` times."""
    order = np.argsort(values)
    ends = np.cumsum(counts[order])
    return values[order[np.searchsorted(ends, (1 - COVERAGES) * (ends[-1] - 1), "right")]].tolist()


def rows_needed(precision: float, mistakes: int) -> int:
    """The fewest audited rows that show ``precision`` in spite of ``mistakes``."""
    return int(np.ceil(bdtrin(mistakes, RISK - LAST_RISK, 1 - precision)))
