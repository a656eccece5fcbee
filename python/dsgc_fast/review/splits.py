"""Ways of hiding labels, for whole fits that are then tested on them."""

from collections.abc import Iterator

import numpy as np

from ..classify.supervision import strata


def protocol_splits(
    codes: np.ndarray, labels_per_class: int, n_splits: int
) -> Iterator[np.ndarray]:
    """For each seed from 0, ``codes`` with -1 in all but ``labels_per_class`` rows of a class."""
    for seed in range(n_splits):
        rng = np.random.default_rng(seed)
        shown = np.full_like(codes, -1)
        for code in range(codes.max() + 1):
            shown[rng.permutation(np.flatnonzero(codes == code))[:labels_per_class]] = code
        yield shown


def random_splits(codes: np.ndarray, n_labels: int, n_splits: int) -> Iterator[np.ndarray]:
    """For each seed from 0, ``codes`` with -1 in all but ``n_labels`` rows."""
    for seed in range(n_splits):
        shown = codes.copy()
        shown[np.random.default_rng(seed).permutation(len(codes))[n_labels:]] = -1
        yield shown


def fold_splits(codes: np.ndarray, n_folds: int) -> Iterator[np.ndarray]:
    """``codes`` with -1 in one stratified fold after another. A class's only label stays."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(codes >= 0))
    rows = rows[np.bincount(codes[rows])[codes[rows]] > 1]
    rows = rows[np.argsort(codes[rows], kind="stable")]
    for fold in range(min(n_folds, len(rows))):
        shown = codes.copy()
        shown[rows[fold::n_folds]] = -1
        yield shown


def text_folds(
    codes: np.ndarray, sets: np.ndarray | None, first: np.ndarray, n_folds: int
) -> Iterator[np.ndarray]:
    """As ``fold_splits``, but all the copies of a text are hidden together."""
    rows, classes = np.flatnonzero(codes >= 0), strata(codes, sets)
    _, places, texts = np.unique(first[rows], return_index=True, return_inverse=True)
    for kept in fold_splits(classes[rows[places]], n_folds):
        shown = classes.copy()
        shown[rows[kept[texts] < 0]] = -1
        # A class that only copies of another class's texts have would be left with no label.
        yield np.where((shown >= 0) | ~np.isin(classes, shown), codes, -1)
