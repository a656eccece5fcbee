"""Folds of the labels, for the stack's cross-fitting, ``evaluate`` and ``suspect_labels``.

Every fold is stratified, keeps copies and near copies together, and leaves each class a label.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..features.collection import Collection, Kind
from ..linalg.rows import sample_rows, squared_lengths
from .supervision import Supervision, strata

N_FOLDS = 5
# Folds are run until this many labels have been held out, and no more are scored.
MAX_HELD_OUT = 3_000
# Unlabelled documents that show where each scorer's scores lie, and how widely.
MAX_REFERENCE = 1_000
# Fewer scored rows may be all alike, and show no spread, so the labelled ones join them.
MIN_SCORED = 10
# The cosine from which two rows of X are near copies, as a mail and its forward are.
NEAR = 0.7
# Near copies are held out together if MIN_SHARE of the labels have one among the labels, and that
# is MIN_EXCESS times the share of the unlabelled documents that do.
MIN_SHARE, MIN_EXCESS = 0.3, 3
# The texts on which each of those shares is measured, and the most labels that are compared.
PROBES, MAX_COMPARED = 100, 2_000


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
    def from_labels(
        cls,
        collection: Collection,
        labels: Supervision,
        rng: np.random.Generator,
        *,
        every: bool = False,
    ) -> Self:
        """A seed is never held out. ``every`` fold is run if asked for, or else just enough."""
        groups = fold_groups(collection, labels.codes, labels.first)[labels.rows]
        folds = _assign(labels.ranks % N_FOLDS, labels.targets, groups, labels.given)
        numbers, sizes = np.unique(folds[folds >= 0], return_counts=True)
        numbers = numbers[every | (np.cumsum(sizes) - sizes < MAX_HELD_OUT)]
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
        return self.labels.draws(self.masks[-1])

    @property
    def held_weights(self) -> np.ndarray:
        """Weights under which ``held`` has the classes in the shares that all the labels have."""
        labels = self.labels
        targets, weights = labels.targets[self.held], labels.weights[self.held]
        totals = np.bincount(labels.targets, labels.weights * labels.given)[targets]
        weights = weights * totals / np.bincount(targets, weights)[targets]
        return weights * labels.weights[self.held].sum() / (weights.sum() or 1)

    def only_fit(self, fold: int) -> Self:
        """Only the fit without ``fold``."""
        return replace(self, masks=self.masks[fold, None])

    @property
    def scored(self) -> np.ndarray:
        """The rows that every fit scores: the reference, and then the held-out labels."""
        return np.r_[self.reference, self.labels.rows[self.held]]

    def training(self, n_entries: int) -> tuple[np.ndarray, np.ndarray]:
        """About ``n_entries`` of the labels at most, and their costs in each fit."""
        kept = self.labels.at_most(n_entries, N_FOLDS)
        costs = [self.labels.costs(mask & kept)[kept] for mask in self.masks]
        return np.flatnonzero(kept), np.array(costs)


def fold_splits(
    codes: np.ndarray, sets: np.ndarray | None, groups: np.ndarray, n_folds: int
) -> Iterator[np.ndarray]:
    """``codes`` with -1 in one fold after another, for whole fits that are tested on that fold.

    Rows with the same value in ``groups`` share a fold. An empty fold is skipped.
    """
    rows = np.flatnonzero(codes >= 0)
    targets = strata(codes, sets)[rows]
    # Deal the groups out in turn, class by class. A class's only group takes no turn.
    dealt = np.random.default_rng(0).permutation(np.unique(groups[rows], return_index=True)[1])
    dealt = dealt[np.bincount(targets[dealt])[targets[dealt]] > 1]
    dealt = dealt[np.argsort(targets[dealt], kind="stable")]
    wanted = np.full(len(rows), -1)
    wanted[dealt] = np.arange(len(dealt)) % n_folds
    folds = _assign(wanted, targets, groups[rows], np.ones(len(rows), bool))
    for fold in np.unique(folds[folds >= 0]):
        shown = codes.copy()
        shown[rows[folds == fold]] = -1
        yield shown


def fold_groups(collection: Collection, codes: np.ndarray, first: np.ndarray) -> np.ndarray:
    """``first``, each document's first copy, with one value for labels that are near copies too.

    A held-out label stands for an unlabelled document. So its near copies stay among the training
    labels, unless the unlabelled documents have far fewer such.
    """
    texts, rng = np.unique(first[codes >= 0]), np.random.default_rng(0)
    if collection.kind is not Kind.COUNTS or not 1 < len(texts) <= MAX_COMPARED:
        return first

    def unit_length(rows: np.ndarray) -> sparse.csr_array:
        X = sparse.csr_array(collection.X[rows])
        return sparse.diags_array(1 / np.sqrt(squared_lengths(X)).clip(1e-30)) @ X

    labelled = unit_length(texts).T.tocsr()

    def near(rows: np.ndarray) -> sparse.csr_array:
        return unit_length(rows) @ labelled >= NEAR

    share = np.mean(near(sample_rows(texts, PROBES, rng)).sum(axis=1) > 1)
    if share < MIN_SHARE or not len(others := sample_rows(np.setdiff1d(first, texts), PROBES, rng)):
        return first
    if share < MIN_EXCESS * np.mean(near(others).sum(axis=1) > 0):
        return first
    merged = np.arange(len(first))
    merged[texts] = texts[connected_components(near(texts), directed=False)[1]]
    return merged[first]


def _assign(
    wanted: np.ndarray, targets: np.ndarray, groups: np.ndarray, may_hide: np.ndarray
) -> np.ndarray:
    """Each label's fold, which is that ``wanted`` for the first of its group.

    It is -1, for never held out, where the fold would take all that a class has.
    """
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    folds = np.where(may_hide, wanted[first][group], -1)
    for fold in range(folds.max(initial=-1) + 1):
        left = np.bincount(targets, folds != fold)[targets]
        folds[np.isin(group, group[(folds == fold) & (left == 0)])] = -1
    return folds
