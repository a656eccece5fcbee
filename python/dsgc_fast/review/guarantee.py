"""The rule that marks a prediction accept or review. An audit measures it, and sets its threshold.

The rule reads one row at a time, so no decision depends on the other rows of a batch.
"""

from typing import NamedTuple, Protocol

import numpy as np

from .novelty import HIGH

DECISIONS = ("review", "accept")
# The part of the audit's coverage that new documents may lose, besides sampling error. Ordinary
# ones lose up to a twentieth, as the fit has not seen them; a fifth of unseen classes, a sixth.
MAX_LOST_COVERAGE = 0.1


class Grounds(Protocol):
    """The parts of a ``Prediction`` that the rule reads."""

    @property
    def confidence(self) -> np.ndarray: ...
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
    coverage: float = 0.0
    """The share of them that are accepted."""

    def accepts(self, prediction: Grounds) -> np.ndarray:
        return acceptable(prediction, self.unlinked) & (
            prediction.confidence >= self.min_confidence
        )

    def decide(self, prediction: Grounds, given: np.ndarray) -> np.ndarray:
        """For each document, "accept" or "review". A ``given`` label is accepted."""
        accepted = given | self.accepts(prediction)
        return np.array(DECISIONS, object)[accepted.astype(np.intp)]

    def drift(self, accepted: np.ndarray) -> str:
        """Says so if clearly fewer of some new documents are ``accepted`` than of the audited.

        Documents of unseen classes mostly go to review, so this shows them before the novelty does.
        """
        share, error = accepted.mean(), np.sqrt(self.coverage * (1 - self.coverage) / len(accepted))
        if share < (1 - MAX_LOST_COVERAGE) * self.coverage - 3 * error:
            return f"{share:.0%} are accepted, against {self.coverage:.0%} in the audit"
        return ""


def acceptable(prediction: Grounds, unlinked: float) -> np.ndarray:
    """Whether a high confidence can get each row accepted: not if it is uninformed or novel."""
    usable = ~prediction.uninformed & covered(prediction.linked, unlinked)
    return usable if prediction.novelty is None else usable & (prediction.novelty <= HIGH)


def covered(linked: np.ndarray, unlinked: float) -> np.ndarray:
    """Whether an audit speaks for each row, if the share ``unlinked`` of its table had no link.

    Links make predictions better, so an audit of mostly linked rows says little of the others.
    """
    return linked | (unlinked >= 0.5)
