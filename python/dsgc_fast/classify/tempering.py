"""Temperature scaling (Guo et al., 2017) for each predicted class. It changes no prediction.

One factor for all classes brings the mean confidence to the expected accuracy.

A softmax expects few of its mistakes to fall to a rare class, but in practice they fall to all
classes more nearly alike, and N held-out labels cannot reveal a kind of mistake that is rarer than
1 / (N + 1). So each class is taken to receive an equal part of the expected mistakes, up to that
share of the documents, and a class that claims fewer has its confidence lowered to match.
"""

import numpy as np
from scipy.special import softmax

# The least factor, which leaves a very clear document its confidence; and the steps of bisection.
FLATTEST = 0.25
STEPS = 6
# The range of the common factor, and the rows that settle it.
FACTORS = (0.01, 4.0)
MAX_ROWS = 2_000


def fit_factors(logits: np.ndarray, accuracy: float, n_held_out: int) -> np.ndarray:
    """For each class, the factor on the logits of its rows, from a sample of unlabelled ones."""
    few = logits[:: 1 + len(logits) // MAX_ROWS]
    factors = _by_class(_common_factor(few, accuracy) * logits, n_held_out)
    return factors * _common_factor(few * factors[few.argmax(axis=1), None], accuracy)


def _common_factor(logits: np.ndarray, accuracy: float) -> np.float32:
    """The factor, within ``FACTORS``, that gives a mean confidence of ``accuracy``."""
    (low, high), gaps = FACTORS, logits - logits.max(axis=1, keepdims=True)
    for _ in range(2 * STEPS):
        middle = (low * high) ** 0.5
        confidence = (1 / np.exp(middle * gaps).sum(axis=1)).mean()
        low, high = (middle, high) if confidence < accuracy else (low, middle)
    return np.float32(middle)


def _by_class(logits: np.ndarray, n_held_out: int) -> np.ndarray:
    n_rows, n_classes = logits.shape
    best = logits.argmax(axis=1)

    def mistakes(factors: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
        doubt = 1 - softmax(logits[rows] * factors[best[rows], None], axis=1).max(axis=1)
        return np.bincount(best[rows], doubt, n_classes)

    low, high = np.full(n_classes, FLATTEST), np.ones(n_classes)
    claimed = mistakes(high, slice(None))
    least = min(claimed.sum() / n_classes, n_rows / (n_held_out + 1))
    rows = np.flatnonzero(claimed[best] < least)
    for _ in range(STEPS):
        middle = (low + high) / 2
        enough = mistakes(middle, rows) > least
        low, high = np.where(enough, middle, low), np.where(enough, high, middle)
    return np.where((claimed > 0) & (claimed < least), high, 1).astype(np.float32)
