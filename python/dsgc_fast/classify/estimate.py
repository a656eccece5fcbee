"""The accuracy that held-out labels let one expect on the documents that have none.

The share of held-out labels that come out right is no such figure. People label by class, or pick
the doubtful rows, and each fold has fewer labels to learn from than the model had. So the labels
only settle how often a given margin is right, and that is averaged over the unlabelled documents:

1. The posterior of τ in ``softmax(τ · scores + ln shares)`` gives the mean confidence.
2. The held-out labels' mean residual corrects that, as far as they are many (Särndal, Swensson and
   Wretman, 1992, call this a regression estimator).
3. The fit to all the labels gains a little over the folds, the more as they disagree with it, and
   as even the interval's low end beats chance.
4. Classes that no label has hit take Good and Turing's share: that of labels alone in their class.

The variance has a term for each step, and one for how far the labels are from typical documents.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax, softmax

from .held_out import HeldOut, Scored

# For an interval that holds the truth 9 times in 10.
Z = 1.645
SHARPNESSES = np.geomspace(0.01, 12, 48, dtype=np.float32)
# So many rows settle a mean over them.
MAX_ROWS = 800
# How far step 1 is from the truth, however many labels there are.
MODEL_ERROR = 0.035
# The prior probability that the labels follow nothing in the documents.
NO_SIGNAL = 0.25
# Two labels that are alike by chance each vouch for the other, so held-out scores vary this many
# times as much as independent ones. Random labels give 1.4 to 1.9.
DEPENDENCE = 1.5
# What step 3 adds, and its error, as shares of the folds' disagreement.
GAIN, GAIN_ERROR = 0.4, 0.18
# The error of step 4, and of carrying step 1 from the labels to the rest, as a share of each.
RELATIVE_ERROR = 0.7
# The second stops growing here: labels so much harder than the rest still show which side is right.
MAX_CARRYING_ERROR = 0.09


class Estimate(NamedTuple):
    accuracy: float
    interval: tuple[float, float] | None
    """``None`` in a file of the first format."""


class Belief(NamedTuple):
    """About the accuracy on documents that the model has to work out."""

    mean: float
    deviation: float

    def over(self, confidence: np.ndarray, texts: np.ndarray, worked_out: np.ndarray) -> Estimate:
        """The estimate for rows with this ``confidence``; or, if there are none, for new ones.

        ``texts`` numbers their texts, whose copies are all right or all wrong together. The rows
        that are not ``worked_out`` are empty, or copies of a labelled text.
        """
        accuracy, variance = self.mean, self.deviation**2
        if n := len(confidence):
            accuracy, copies = float(confidence.mean()), np.bincount(texts)[texts]
            # A few labels cannot show that any one text is surer than this.
            each = np.minimum(confidence, np.maximum(1 - self.deviation, self.mean))
            variance = variance * worked_out.mean() ** 2 + copies @ (each * (1 - each)) / n**2
        margin = Z * float(np.sqrt(variance))
        return Estimate(accuracy, (max(0.0, accuracy - margin), min(1.0, accuracy + margin)))


NO_IDEA = Belief(0.5, 0.5)


def expected_accuracy(
    held: HeldOut, sample: Scored, shares: np.ndarray, counts: np.ndarray
) -> Belief:
    """On a ``sample`` of documents. ``counts`` are the labels of each class."""
    posterior = _sharpness(held)
    likely = np.flatnonzero(posterior > 1e-3 * posterior.max())
    posterior, sharpnesses = posterior[likely] / posterior[likely].sum(), SHARPNESSES[likely]
    means = _confidence(sample, sharpnesses, _spaced(len(sample.scores))).mean(axis=1)
    accuracy = posterior @ means
    variance = posterior @ np.square(means - accuracy)
    if len(held.targets):
        # Each class counts by its share of the collection.
        weights = held.weights * shares[held.targets]
        weights /= np.bincount(held.targets, held.weights)[held.targets]
        weights /= weights.sum()
        claimed = weights @ (posterior @ _confidence(held.rows, sharpnesses, slice(None)))
        found = weights @ (held.rows.predicted == held.targets)
        noise = sampling_variance(found, weights)
        trust = MODEL_ERROR**2 / (MODEL_ERROR**2 + noise)
        unseen = counts[counts <= 1].sum() / counts.sum()
        variance += trust * noise + (GAIN_ERROR * held.disagreement) ** 2
        variance += (
            carrying_variance(accuracy - claimed) + (RELATIVE_ERROR * unseen * accuracy) ** 2
        )
        accuracy = np.clip(accuracy + trust * (found - claimed), 0, 1)
        low = accuracy - Z * np.sqrt(variance)
        signal = max(low - shares.max(), 0) / max(1 - shares.max(), 1e-9)
        accuracy = (accuracy + GAIN * held.disagreement * signal * (1 - accuracy)) * (1 - unseen)
    return Belief(float(accuracy), float(np.sqrt(variance)))


def sampling_variance(share: float, weights: np.ndarray) -> float:
    """Of a ``share`` of right answers, at Kish's effective number. It is not 0 if all are right."""
    effective = 1 / (weights @ weights)
    share = (share * effective + 1) / (effective + 2)
    return float(share * (1 - share) / effective)


def carrying_variance(gap: float) -> float:
    """Of an estimate for documents that seem easier than the labels by ``gap``."""
    return min(RELATIVE_ERROR * abs(gap), MAX_CARRYING_ERROR) ** 2


def _sharpness(held: HeldOut) -> np.ndarray:
    """The posterior of τ over ``SHARPNESSES``. The labels' own shares enter as the offset."""
    rows = _spaced(len(held.targets))
    scores, targets, weights = held.rows.scores[rows], held.targets[rows], held.weights[rows]
    counts = np.bincount(held.targets, held.weights, scores.shape[1])
    offsets, right = np.log(counts + 1e-3, dtype=np.float32), (np.arange(len(targets)), targets)
    evidence = [weights @ log_softmax(tau * scores + offsets, axis=1)[right] for tau in SHARPNESSES]
    prior = np.full(len(SHARPNESSES), (1 - NO_SIGNAL) / len(SHARPNESSES))
    prior[0] += NO_SIGNAL if len(targets) else 0
    return softmax(np.divide(evidence, DEPENDENCE) + np.log(prior))


def _confidence(scored: Scored, sharpnesses: np.ndarray, rows: slice) -> np.ndarray:
    """Sharpnesses × rows: the probability of the predicted class."""
    scores, log_shares = scored.scores[rows], scored.log_shares[rows]
    best = np.arange(len(scores)), scored.predicted[rows]
    return np.array([softmax(tau * scores + log_shares, axis=1)[best] for tau in sharpnesses])


def _spaced(n_rows: int) -> slice:
    return slice(None, None, 1 + n_rows // MAX_ROWS)
