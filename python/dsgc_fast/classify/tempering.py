"""Temperature scaling (Guo et al., 2017) for each predicted class. It changes no prediction.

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


def fit_factors(logits: np.ndarray, n_held_out: int) -> np.ndarray:
    """For each class, the factor on the logits of its rows, from a sample of unlabelled ones."""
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


def temper(logits: np.ndarray, factors: np.ndarray) -> None:
    """Multiply each row, in place, by the factor of its best class."""
    logits *= factors[logits.argmax(axis=1), None]
