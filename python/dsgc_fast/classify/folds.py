"""``Folds``: the fits of cross-fitting, and the documents that each of them scores."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..linalg.rows import sample_rows
from .supervision import Supervision

N_FOLDS = 5
# Folds are run until this many labels have been held out, and no more are scored.
MAX_HELD_OUT = 3_000
# Unlabelled documents that show where each scorer's scores lie, and how widely.
MAX_REFERENCE = 1_000
# Fewer scored rows may be all alike, and show no spread, so the labelled ones join them.
MIN_SCORED = 10


@dataclass(frozen=True)
class Folds:
    """A fit without each fold of the labels, and last the fit to all of them."""

    labels: Supervision
    masks: np.ndarray
    """Fits × entries: the labels that each fit sees."""
    held: np.ndarray
    """The entries that are scored by a fit that did not see them."""
    fit_of: np.ndarray
    """That fit, for each of ``held``."""
    unlabelled: np.ndarray
    """One row of each text that has no label."""
    reference: np.ndarray
    """A sample of those, and in a tiny collection the labelled rows too."""

    @classmethod
    def of(cls, labels: Supervision, groups: np.ndarray, rng: np.random.Generator) -> Self:
        """Stratified folds that keep each of the entries' ``groups`` whole.

        A seed is never held out, nor is all that a class has.
        """
        _, first, group = np.unique(groups, return_index=True, return_inverse=True)
        folds = (labels.ranks % N_FOLDS)[first][group]
        folds[~labels.given] = -1
        for fold in range(N_FOLDS):
            left = np.bincount(labels.targets, folds != fold)[labels.targets]
            folds[np.isin(group, group[(folds == fold) & (left == 0)])] = -1
        numbers, sizes = np.unique(folds[folds >= 0], return_counts=True)
        numbers = numbers[np.cumsum(sizes) - sizes < MAX_HELD_OUT]
        held = np.flatnonzero(np.isin(folds, numbers))
        # The lowest ranks, so that a small class keeps its place.
        held = np.sort(held[np.argsort(labels.ranks[held], kind="stable")[:MAX_HELD_OUT]])
        masks = folds != np.append(numbers, N_FOLDS)[:, None]
        unlabelled = labels.unlabelled
        reference = sample_rows(unlabelled, MAX_REFERENCE, rng)
        if len(reference) + len(held) < MIN_SCORED:
            reference = np.r_[reference, labels.rows]
        return cls(
            labels, masks, held, np.searchsorted(numbers, folds[held]), unlabelled, reference
        )

    @property
    def n_folds(self) -> int:
        return len(self.masks) - 1

    @property
    def counts(self) -> np.ndarray:
        """How many labels of each class the last fit sees."""
        return self.labels.counts(self.masks[-1])

    @property
    def held_weights(self) -> np.ndarray:
        """Weights under which ``held`` has the classes in the shares that all the labels have."""
        labels = self.labels
        targets, weights = labels.targets[self.held], labels.weights[self.held]
        totals = np.bincount(labels.targets, labels.weights * labels.given)[targets]
        weights = weights * totals / np.bincount(targets, weights)[targets]
        return weights * labels.weights[self.held].sum() / (weights.sum() or 1)

    def alone(self, fold: int) -> Self:
        """Only the fit without ``fold``."""
        return replace(self, masks=self.masks[fold, None])

    def without(self, fold: int) -> Self:
        """These fits, but the last too is without ``fold``."""
        return replace(self, masks=self.masks[[*range(self.n_folds), fold]])

    @property
    def scored(self) -> np.ndarray:
        """The rows that every fit scores: the reference, and then the held-out labels."""
        return np.r_[self.reference, self.labels.rows[self.held]]

    def training(self, n_entries: int) -> tuple[np.ndarray, np.ndarray]:
        """About ``n_entries`` of the labels at most, and their costs in each fit."""
        kept = self.labels.at_most(n_entries, N_FOLDS)
        costs = [self.labels.costs(mask & kept)[kept] for mask in self.masks]
        return np.flatnonzero(kept), np.array(costs)

    def by_fit(self, scores: np.ndarray) -> np.ndarray:
        """Rows × (fits · classes) as fits × rows × classes."""
        return scores.reshape(len(scores), len(self.masks), -1).transpose(1, 0, 2)
