"""The accuracy that held-out labels let one expect."""

from typing import NamedTuple

import numpy as np

# For an interval that holds the truth 9 times in 10.
Z = 1.645


class Estimate(NamedTuple):
    accuracy: float
    interval: tuple[float, float] | None
    """``None`` in a file of the first format."""


def estimate_accuracy(right: np.ndarray, targets: np.ndarray, shares: np.ndarray) -> Estimate:
    """Each class's recall, weighted by its share of the collection.

    The interval is Agresti and Coull's (1998), which stays wide when a few labels are all right,
    at Kish's effective number of labels.
    """
    weights = (shares / np.bincount(targets, minlength=len(shares)).clip(1))[targets]
    accuracy = float(np.average(right, weights=weights))
    effective = weights.sum() ** 2 / (weights @ weights)
    middle = (accuracy * effective + Z**2 / 2) / (effective + Z**2)
    margin = Z * np.sqrt(middle * (1 - middle) / (effective + Z**2))
    return Estimate(accuracy, (max(0.0, float(middle - margin)), min(1.0, float(middle + margin))))
