"""A range for the accuracy on the documents that have no label, where held-out labels support one.

Two figures stand for that accuracy. The share of held-out labels that come out right assumes
nothing of the model, but is off if the labels are not typical rows. The mean confidence
allows for that, but is only as good as the calibrator. The range covers a binomial interval around
each. Where they disagree the confidence is an extrapolation, which may err either way, so the range
also reaches as far beyond it as the labels' figure is short of it. Nothing else depends on it.

``Tally`` and ``Rate`` are the binomial intervals, which audits use too.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from ..tables.predictions import Predictions
from .supervision import Supervision

# How often an interval may miss, or an audit's threshold fall short.
RISK = 0.1
# A fit without one of a class's labels stands for the whole fit only if it keeps a few more.
LEAST_LABELS = 3
# The most that classes with fewer may have, of the labels and of the predictions.
MAX_UNTESTED = 0.05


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
    """How many sampled rows of some group have a property, and how many do not.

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


class Estimate(NamedTuple):
    accuracy: float
    interval: tuple[float, float] | None
    """``None`` in a file of the first format."""


def measure_name(taught: bool) -> str:
    """A teacher may be wrong, so matching its labels is not accuracy."""
    return "agreement" if taught else "accuracy"


class Tested(NamedTuple):
    """Whether each held-out label came out right, and its weight."""

    right: np.ndarray
    weights: np.ndarray


def estimate_accuracy(
    tested: Tested | None, labels: Supervision, predictions: Predictions
) -> Estimate | None:
    """For the fitted documents that have no label; ``None`` if too few labels were tested."""
    if tested is None or not len(tested.right):
        return None
    free = labels.codes < 0
    if not _is_supported(labels.counts(labels.given), predictions.indicators[free].sum(axis=0)):
        return None
    known = np.isin(labels.first, labels.first[~free]) | predictions.uninformed
    return accuracy_range(tested, predictions.confidence[free], labels.first[free], ~known[free])


def _is_supported(labels: np.ndarray, predictions: np.ndarray) -> bool:
    """Whether the held-out labels speak for nearly all rows. Both arguments count by class."""
    few = labels < LEAST_LABELS
    return not few.all() and all(
        n[few].sum() <= MAX_UNTESTED * n.sum() for n in (labels, predictions)
    )


def accuracy_range(
    tested: Tested, confidence: np.ndarray, texts: np.ndarray, inferred: np.ndarray
) -> Estimate:
    """For rows with this ``confidence``; or, if there are none, for new ones like the labels.

    ``texts`` numbers their texts, whose copies are all right or all wrong together. The rows that
    are not ``inferred`` are empty, or copies of a labelled text, and unlike any held-out label.
    """
    weights = tested.weights / tested.weights.sum()
    # The inverse of Kish's effective sample size, for the labels and then for the rows.
    noise, figures = float(weights @ weights), [float(weights @ tested.right)]
    if len(confidence):
        noise += float(np.square(np.bincount(texts) / len(texts)).sum())
        figures = [float(np.where(inferred, figures[0], confidence).mean()), confidence.mean()]
    figures = np.clip(figures, 0, 1).tolist()  # A sum can round to just over 1.
    rates = [Tally(share / noise, (1 - share) / noise).rate for share in figures]
    mirrored = float(np.clip(2 * figures[-1] - figures[0], 0, 1))
    ends = [mirrored, *(end for rate in rates for end in (rate.low, rate.high))]
    return Estimate(float(figures[-1]), (min(ends), max(ends)))
