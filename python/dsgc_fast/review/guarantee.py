"""The rule that accepts a prediction, and the warnings that new documents may not fit it.

An audit measures the rule, and sets its threshold. The rule reads one row at a time, so no decision
depends on the other rows of a batch.
"""

from dataclasses import replace

import numpy as np

from ..classify.model import Guarantee, Model
from ..classify.novelty import HIGH, MIN_ROWS
from ..tables.predictions import Predictions
from .survey import survey

# The part of the audit's coverage that new documents may lose, besides sampling error. Ordinary
# ones lose up to a twentieth, as the fit has not seen them; a fifth of unseen classes, a sixth.
MAX_LOST_COVERAGE = 0.1


def accepts(guarantee: Guarantee, predictions: Predictions) -> np.ndarray:
    """Whether each prediction can go unread."""
    is_sure = predictions.confidence >= guarantee.min_confidence
    return is_sure & acceptable(predictions, guarantee.unlinked)


def with_decisions(guarantee: Guarantee, predictions: Predictions) -> Predictions:
    """With ``accepted`` set by the rule. A given label is accepted."""
    return replace(predictions, accepted=predictions.given | accepts(guarantee, predictions))


def acceptable(predictions: Predictions, unlinked: float) -> np.ndarray:
    """Whether a high confidence can get each row accepted: not if it is uninformed or novel."""
    usable = ~predictions.uninformed & _covered(predictions.linked, unlinked)
    return usable if predictions.novelty is None else usable & (predictions.novelty <= HIGH)


def drift_warnings(model: Model, predictions: Predictions, name: str) -> list[str]:
    """How the new documents of the table ``name`` are unlike the fitted ones, if they are."""
    guarantee, found = model.guarantee, []
    if guarantee is not None and not _covered(predictions.linked, guarantee.unlinked).all():
        found.append(
            "most of the audited documents had links, so those without any are marked review; "
            "give their links, or audit a table without links"
        )
    if how := _drift(model, predictions):
        lapsed = "estimated accuracy" if guarantee is None else "audit's guarantee"
        found.append(
            f"the documents of {name} are unlike the fitted ones: {how}. The {lapsed} may "
            "not hold for them; `dsgc-fast audit` measures them"
        )
    return found


def lost_coverage(guarantee: Guarantee, accepted: np.ndarray) -> str:
    """Says so if clearly fewer of some new documents are ``accepted`` than of the audited ones.

    Documents of unseen classes mostly go to review, so this shows them before the novelty does.
    """
    share, coverage = accepted.mean(), guarantee.coverage
    error = np.sqrt(coverage * (1 - coverage) / len(accepted))
    if share < (1 - MAX_LOST_COVERAGE) * coverage - 3 * error:
        return f"{share:.0%} are accepted, against {coverage:.0%} in the audit"
    return ""


def _drift(model: Model, predictions: Predictions) -> str:
    if (novelty := predictions.novelty) is None or (surveyed := survey(model)) is None:
        return ""
    # Copies have the same scores, and count once.
    rows = np.unique(novelty + predictions.probabilities[:, 0], return_index=True)[1]
    rows = rows[~predictions.uninformed[rows]]
    if how := surveyed.novelty.drift(novelty[rows], predictions.probabilities[rows]):
        return how
    if 2 * predictions.uninformed.sum() > max(len(predictions), MIN_ROWS):
        return "most have no known word"
    if model.guarantee is None or len(predictions) < MIN_ROWS:
        return ""
    return lost_coverage(model.guarantee, accepts(model.guarantee, predictions))


def _covered(linked: np.ndarray, unlinked: float) -> np.ndarray:
    """Whether an audit speaks for each row, if the share ``unlinked`` of its table had no link.

    Links make predictions better, so an audit of mostly linked rows says little of the others.
    """
    return linked | (unlinked >= 0.5)
