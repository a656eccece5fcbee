"""The rule that marks a prediction accept or review. An audit measures it, and sets its threshold.

The rule reads one row at a time, so no decision depends on the other rows of a batch.
"""

from typing import NamedTuple, Protocol

import numpy as np

from .novelty import HIGH

DECISIONS = ("review", "accept")


class Grounds(Protocol):
    """The parts of a ``Prediction`` that can rule a row out, whatever its confidence."""

    @property
    def uninformed(self) -> np.ndarray: ...
    @property
    def linked(self) -> np.ndarray: ...
    @property
    def novelty(self) -> np.ndarray | None: ...


class Guarantee(NamedTuple):
    precision: float
    min_confidence: float
    """Infinite if no row can be accepted."""
    unlinked: float = 1.0
    """The share of the audited table's documents that had no link."""

    def accepts(self, prediction: Grounds, confidence: np.ndarray) -> np.ndarray:
        return acceptable(prediction, self.unlinked) & (confidence >= self.min_confidence)

    def decide(self, prediction: Grounds, confidence: np.ndarray, given: np.ndarray) -> np.ndarray:
        """For each document, "accept" or "review". A ``given`` label is accepted."""
        accepted = given | self.accepts(prediction, confidence)
        return np.array(DECISIONS, object)[accepted.astype(np.intp)]


def acceptable(prediction: Grounds, unlinked: float) -> np.ndarray:
    """Whether a high confidence can get each row accepted: not if it is uninformed or novel."""
    usable = ~prediction.uninformed & covered(prediction.linked, unlinked)
    return usable if prediction.novelty is None else usable & (prediction.novelty <= HIGH)


def covered(linked: np.ndarray, unlinked: float) -> np.ndarray:
    """Whether an audit speaks for each row, if the share ``unlinked`` of its table had no link.

    Links make predictions better, so an audit of mostly linked rows says little of the others.
    """
    return linked | (unlinked >= 0.5)
