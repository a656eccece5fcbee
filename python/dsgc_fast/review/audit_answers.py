"""The answers that come back for an audit: mending a spoiled sample, and scoring the model."""

import warnings
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from ..errors import InputError
from .audit import Audit, Baseline, audit
from .audit_rates import Answered, audit_class

# In standard errors. A random sample's mean confidence is so high about once in 30,000.
MAX_EXCESS = 4


class SampleAnswers(NamedTuple):
    rows: np.ndarray
    truth: np.ndarray
    """Rows × classes."""
    known: np.ndarray
    """Whether each row has an answer, of none but the model's classes."""
    blank: np.ndarray

    def for_sample(self, drawn: np.ndarray, names: Sequence[object]) -> Self:
        """The answers of the rows that were ``drawn``, and a blank for each that is gone."""
        gone, kept = drawn[~np.isin(drawn, self.rows)], np.isin(self.rows, drawn)
        if len(gone):
            warnings.warn(
                f"rows that were drawn and are gone count as mistakes: {len(gone):,}, such as "
                f"{names[gone[0]]!r}. Draw the sample again to answer them. To audit fewer, "
                "delete rows from the end of the sample as it was drawn",
                stacklevel=4,
            )
        if not kept.all():
            warnings.warn(
                f"rows that are not of this model's sample are left out: {(~kept).sum():,}, such "
                f"as {names[self.rows[~kept][0]]!r}. To audit more, draw a larger sample",
                stacklevel=4,
            )
        return self._replace(
            rows=np.r_[self.rows[kept], gone],
            truth=np.pad(self.truth[kept], [(0, len(gone)), (0, 0)]),
            known=np.pad(self.known[kept], (0, len(gone))),
            blank=np.pad(self.blank[kept], (0, len(gone)), constant_values=True),
        )


def check_typical(sample: Answered, confidence: np.ndarray) -> None:
    """Refuse rows of unknown origin that the model is surer of than of any random sample."""
    weights = sample.weights[sample.rows]
    excess = np.average(confidence[sample.rows], weights=weights) - confidence.mean()
    error = confidence.std() * np.sqrt(sample.weights.max() / weights.sum())
    if excess > MAX_EXCESS * error + 1e-9:
        raise InputError(
            "the answered rows are no random sample, as the model is far surer of them than of "
            "the rest, so they can guarantee nothing; draw a sample, and answer all of it"
        )


def score(
    answers: SampleAnswers,
    sample: Answered,
    decisions: np.ndarray,
    confidence: np.ndarray,
    classes: Sequence[Hashable],
    precision: float | None,
) -> Audit:
    """``decisions`` is documents × ``classes``, for the audited documents and the others."""
    right = answers.known & (decisions[sample.rows] == answers.truth).all(axis=1)
    columns = zip(classes, np.ascontiguousarray(decisions.T), answers.truth.T, strict=True)
    n_labels = np.where(answers.known, answers.truth.sum(axis=1), -1)
    alone = np.c_[answers.truth & (n_labels == 1)[:, None], n_labels == 0]
    shares = np.average(alone, axis=0, weights=sample.weights[sample.rows])
    return replace(
        audit(confidence, sample, right, precision),
        classes={
            name: audit_class(sample, predicted, true, answers.blank)
            for name, predicted, true in columns
        },
        baseline=Baseline([*classes, None][shares.argmax()], float(shares.max())),
    )
