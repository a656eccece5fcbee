"""Points and the centres of their clusters: distances, means and Lloyd's iteration."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from ..linalg.rows import squared_lengths

# The distances that are held at once.
_CELLS = 2**21


def members(labels: np.ndarray, k: int) -> sparse.csr_array:
    """The indicator matrix, clusters × rows."""
    ones, rows = np.ones(len(labels), np.float32), np.arange(len(labels) + 1, dtype=np.int32)
    return sparse.csc_array((ones, labels.astype(np.int32), rows), (k, len(labels))).tocsr()


def groups_of(labels: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each label that occurs, with its rows in order."""
    order = np.argsort(labels, kind="stable")
    found, starts = np.unique(labels[order], return_index=True)
    return zip(found.tolist(), np.split(order, starts[1:]), strict=False)


def means(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The mean of each cluster that has a row, in the order of their numbers."""
    sizes = np.bincount(labels)
    sums = members(labels, len(sizes)) @ points
    return sums[sizes > 0] / sizes[sizes > 0, None].astype(np.float32)


def nearest_centre(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """For each row, the number of the closest centre."""
    found = (squares.argmin(axis=1) for _, squares in _squares(points, centres))
    return np.concatenate([np.zeros(0, np.int64), *found])


def margins(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """For each row, 1 less the ratio of its distances to the nearest centre and to the next."""
    if len(centres) == 1 or not len(points):
        return np.ones(len(points), np.float32)
    closest = [
        np.partition(squares, 1, axis=1)[:, :2] + np.einsum("ij,ij->i", rows, rows)[:, None]
        for rows, squares in _squares(points, centres)
    ]
    first, second = np.concatenate(closest).clip(0).T
    return 1 - np.sqrt(np.divide(first, second, out=np.ones_like(first), where=second > 0))


def lloyd(points: np.ndarray, labels: np.ndarray, steps: int) -> np.ndarray:
    """``labels`` after up to ``steps`` steps of k-means.

    A cluster that loses every row starts again from the row that is furthest from its centre.
    """
    for _ in range(steps):
        centres = means(points, labels)
        before, labels = labels, nearest_centre(points, centres)
        if len(lost := np.flatnonzero(np.bincount(labels, minlength=len(centres)) == 0)):
            gaps = squared_lengths(points - centres[labels])
            far = np.argsort(-gaps, kind="stable")[: len(lost)]
            labels[far] = np.where(gaps[far] > 0, lost, labels[far])
        elif np.mean(before != labels) < 1e-3:
            break
    return np.unique(labels, return_inverse=True)[1]


def large_enough(points: np.ndarray, centres: np.ndarray, least: int) -> np.ndarray:
    """The centres that stay when, smallest first, each with under ``least`` rows gives them up."""
    labels, kept = nearest_centre(points, centres), np.arange(len(centres))
    while len(kept) > 1:
        sizes = np.bincount(labels, minlength=len(centres))[kept]
        if sizes.min() >= least:
            break
        orphans = labels == kept[sizes.argmin()]
        kept = np.delete(kept, sizes.argmin())
        labels[orphans] = kept[nearest_centre(points[orphans], centres[kept])]
    return kept


def _squares(points: np.ndarray, centres: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Batches of rows, and their squared distances to the centres less their squared lengths."""
    origin = centres.mean(axis=0)
    centres = centres - origin
    doubled, lengths = -2 * centres.T, np.einsum("ij,ij->i", centres, centres)
    step = max(1, _CELLS // max(centres.shape))
    for start in range(0, len(points), step):
        rows = points[start : start + step] - origin
        squares = rows @ doubled
        squares += lengths
        yield rows, squares
