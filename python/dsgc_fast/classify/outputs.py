"""From logits to probabilities and decisions: for one class a document, or for several.

A label's code is its class's number. With several, it is a row of ``sets``.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, softmax

from .._native import logistic
from ..tables.predictions import likeliest

# The weight of the model's opinion of a labelled text, against 1 for each labelled copy.
DOUBT = 0.15
# A class that the scores cannot find is not given to every row on the off chance.
LEAST_THRESHOLD = 0.05


@dataclass(frozen=True)
class OneClass:
    tempering: np.ndarray | None = None
    """For each class, the factor on the logits of the rows that it is predicted for. Only in
    a file of format 2 do the classes' factors differ."""
    offsets: np.ndarray | None = None
    """What the confidence adds to those logits, since a class may be rarer than they assume."""
    least_doubt: float = 0.0
    """The chance of a mistake that the labels are too few to rule out."""
    sets = None

    def probabilities(self, logits: np.ndarray, tempered: np.ndarray | bool = True) -> np.ndarray:
        """The softmax, with the rows in the mask ``tempered`` tempered."""
        factors, probabilities = np.ones(len(logits), np.float32), np.empty(logits.shape)
        if (tempering := self.tempering) is not None:
            differ = tempering.min() < tempering.max()
            np.copyto(factors, tempering[logits.argmax(axis=1) if differ else 0], where=tempered)
        logistic.softmax(np.ascontiguousarray(logits, np.float32), factors, probabilities)
        return probabilities

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """Documents × classes: whether each is given each."""
        return likeliest(probabilities)

    def confidence(
        self, probabilities: np.ndarray, tempered: np.ndarray | bool = True
    ) -> np.ndarray:
        """The probability that each decision is right. For a rare class it can be under chance."""
        best = probabilities.argmax(axis=1)
        highest = probabilities[np.arange(len(best)), best]
        if self.offsets is None:
            return highest
        odds, chance = np.exp(self.offsets - self.offsets.max(), dtype=float), 1 / len(self.offsets)
        # BLAS would round a row's sum by its place in the batch.
        total = np.einsum("ij,j->i", probabilities, odds)
        right = highest * odds[best] / total
        right -= self.least_doubt * (right - chance).clip(0) / (1 - chance)
        return np.where(tempered, right, highest)

    def contrast(self, label: int, n_classes: int) -> np.ndarray:
        """The weights on the logits that give the log-odds of ``label`` against the others."""
        factor = 1.0 if self.tempering is None else self.tempering[label]
        return factor * ((np.arange(n_classes) == label) * n_classes - 1) / (n_classes - 1)

    def copy_logits(self, counts: np.ndarray, logits: np.ndarray) -> np.ndarray:
        """The logits of a text from its labels' ``counts``. The model's settle a close vote.

        Each further class among the labels adds 1 to its weight, as in Witten and Bell (1991).
        """
        opinion = (softmax(logits, axis=1) + 1 / counts.shape[1]) / 2
        doubt = DOUBT + np.count_nonzero(counts, axis=1, keepdims=True) - 1
        return np.log(counts + doubt * opinion)


@dataclass(frozen=True)
class SeveralClasses:
    """The same methods, with a sigmoid for each class."""

    sets: np.ndarray
    """Codes × classes. The first rows are the classes alone."""
    thresholds: np.ndarray
    power: float = 1.0
    """On the product of the classes' probabilities, which would take them to be independent."""

    def probabilities(self, logits: np.ndarray, tempered: np.ndarray | bool = True) -> np.ndarray:
        return expit(logits, dtype=np.float64)

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """If every labelled document has a class, each other one gets its likeliest too."""
        passed = probabilities > self.thresholds
        return passed | likeliest(probabilities) if self.sets.any(axis=1).all() else passed

    def confidence(
        self, probabilities: np.ndarray, tempered: np.ndarray | bool = True
    ) -> np.ndarray:
        each = np.where(self.decide(probabilities), probabilities, 1 - probabilities)
        return each.prod(axis=1) ** self.power

    def contrast(self, label: int, n_classes: int) -> np.ndarray:
        return (np.arange(n_classes) == label).astype(np.float64)

    def copy_logits(self, counts: np.ndarray, logits: np.ndarray) -> np.ndarray:
        votes = counts @ self.sets.astype(np.float32) + DOUBT * expit(logits)
        return logit(votes.clip(1e-9) / (counts.sum(axis=1, keepdims=True) + DOUBT + 1e-3))


def indicators(codes: np.ndarray, sets: np.ndarray | None, n_classes: int) -> np.ndarray:
    """Rows × classes: whether each of ``codes`` has each class. The code -1 has none."""
    if sets is None:
        return codes[:, None] == np.arange(n_classes)
    return sets[codes] & (codes >= 0)[:, None]


def best_thresholds(probabilities: np.ndarray) -> np.ndarray:
    """For each class, half of its highest expected F1, which attains it (Lipton et al., 2014)."""
    found = np.cumsum(-np.sort(-probabilities, axis=0), axis=0, dtype=np.float64)
    halves = found / (np.arange(1, len(found) + 1)[:, None] + found[-1])
    return np.maximum(halves.max(axis=0), LEAST_THRESHOLD).astype(np.float32)
