"""The rule that accepts a prediction, and the warnings that new documents may not fit it.

An audit measures the rule, and sets its threshold. The rule reads one row at a time, so no decision
depends on the other rows of a batch.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..classify.model import Guarantee, Model
from ..classify.novelty import HIGH, MIN_ROWS
from ..progress import count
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
    """With ``accepted`` set by the rule. So is a label of the kind that the audit trusted."""
    trusted = predictions.given if guarantee.by_teacher else predictions.by_person
    return replace(predictions, accepted=trusted | accepts(guarantee, predictions))


def acceptable(predictions: Predictions, unlinked: float) -> np.ndarray:
    """Whether a high confidence can get each row accepted: not if it is uninformed or novel."""
    usable = ~predictions.uninformed & _covered(predictions.linked, unlinked)
    return usable if predictions.novelty is None else usable & (predictions.novelty <= HIGH)


def guesses_warning(n_documents: int, example: object) -> str:
    """Counts the documents that the model knows nothing about. ``example`` is the id of one."""
    return (
        f"no known word and no link in {count(n_documents, 'document')}, such as {example!r}; "
        "the result for each is a guess"
    )


def drift_counts(model: Model, predictions: Predictions) -> dict[str, Any]:
    """What ``drift_warnings`` reads. The counts of a corpus are the sums of those of its parts."""
    informed = ~predictions.uninformed
    counts: dict[str, Any] = {"rows": len(predictions), "informed": int(informed.sum())}
    if (guarantee := model.guarantee) is not None:
        counts["accepted"] = int(accepts(guarantee, predictions).sum())
        counts["uncovered"] = int((~_covered(predictions.linked, guarantee.unlinked)).sum())
    if (novelty := predictions.novelty) is not None:
        # Copies have the same scores, and count once.
        rows = np.unique(novelty + predictions.probabilities[:, 0], return_index=True)[1]
        rows = rows[informed[rows]]
        sizes = np.bincount(predictions.probabilities.argmax(axis=1)[rows])
        counts["high"] = int((novelty[rows] > HIGH).sum())
        counts["classes"] = {str(code): size for code, size in enumerate(sizes.tolist())}
    return counts


def drift_warnings(model: Model, counts: Mapping[str, Any], name: str) -> list[str]:
    """How the new documents of the table ``name`` are unlike the fitted ones, if they are."""
    found = []
    if counts.get("uncovered"):
        found.append(
            "most of the audited documents had links, so those without any are marked review; "
            "give their links, or audit a table without links"
        )
    if how := _drift(model, counts):
        lapsed = f"estimated {model.measure}" if model.guarantee is None else "audit's guarantee"
        found.append(
            f"the documents of {name} are unlike the fitted ones: {how}. The {lapsed} may "
            "not hold for them; `dsgc-fast audit` measures them"
        )
    return found


def _drift(model: Model, counts: Mapping[str, Any]) -> str:
    if "classes" not in counts or (surveyed := survey(model)) is None:
        return ""
    sizes = np.array([counts["classes"].get(str(code), 0) for code in range(len(model.classes))])
    if how := surveyed.novelty.drift(counts["high"], sizes):
        return how
    if 2 * ((n_rows := counts["rows"]) - counts["informed"]) > max(n_rows, MIN_ROWS):
        return "most have no known word"
    if model.guarantee is None or n_rows < MIN_ROWS:
        return ""
    return _lost_coverage(model.guarantee, counts["accepted"], n_rows)


def _lost_coverage(guarantee: Guarantee, n_accepted: int, n_rows: int) -> str:
    """Says so if clearly fewer of some new documents are accepted than of the audited ones.

    Documents of unseen classes mostly go to review, so this shows them before the novelty does.
    """
    share, coverage = n_accepted / n_rows, guarantee.coverage
    error = np.sqrt(coverage * (1 - coverage) / n_rows)
    if share < (1 - MAX_LOST_COVERAGE) * coverage - 3 * error:
        return f"{share:.0%} are accepted, against {coverage:.0%} in the audit"
    return ""


def _covered(linked: np.ndarray, unlinked: float) -> np.ndarray:
    """Whether an audit speaks for each row, if the share ``unlinked`` of its table had no link.

    Links make predictions better, so an audit of mostly linked rows says little of the others.
    """
    return linked | (unlinked >= 0.5)
