"""k-means: Lloyd's iteration, started from a cut of Ward's tree of many small groups.

That start is steadier than the best of several random ones, and about as good.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .rows import squared_lengths, unit_rows

# The small groups that Ward's tree starts from: in all, and at least for each cluster.
GROUPS, GROUPS_PER_CLUSTER = 1_000, 2
# Steps of Lloyd's iteration: for a result, and for groups that need only be compact.
STEPS, ROUGH_STEPS = 15, 3
# How many distances are held at once.
_CELLS = 2**21


def k_means(points: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    """Each row's cluster. There are fewer than ``k`` if the rows have no more distinct values."""
    groups = small_groups(points, max(GROUPS, GROUPS_PER_CLUSTER * k), rng)
    return lloyd(points, merge_groups(points, groups, k), STEPS)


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


def lloyd(
    points: np.ndarray, labels: np.ndarray, steps: int, *, spherical: bool = False
) -> np.ndarray:
    """``labels`` after up to ``steps`` steps of k-means; with unit centres if ``spherical``.

    A cluster that loses every row starts again from the row that is furthest from its centre.
    """
    for _ in range(steps):
        centres = unit_rows(means(points, labels)) if spherical else means(points, labels)
        before, labels = labels, nearest_centre(points, centres)
        if len(lost := np.flatnonzero(np.bincount(labels, minlength=len(centres)) == 0)):
            gaps = squared_lengths(points - centres[labels])
            far = np.argsort(-gaps, kind="stable")[: len(lost)]
            labels[far] = np.where(gaps[far] > 0, lost, labels[far])
        elif np.mean(before != labels) < 1e-3:
            break
    return np.unique(labels, return_inverse=True)[1]


def small_groups(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Labels for up to ``count`` groups, from a few steps that start at distinct random points."""
    order = rng.permutation(len(points))
    keys = points[order] @ rng.normal(size=points.shape[1])
    first = np.sort(np.unique(keys, return_index=True)[1])
    return lloyd(points, nearest_centre(points, points[order[first[:count]]]), ROUGH_STEPS)


def merge_groups(points: np.ndarray, groups: np.ndarray, k: int) -> np.ndarray:
    """Each row's cluster, once Ward's rule has merged its ``groups`` into ``k``."""
    return ward(means(points, groups), np.bincount(groups)).cut(k)[groups]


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


class Merges(NamedTuple):
    n_groups: int
    pairs: np.ndarray
    """Merges × 2: a group from each side."""
    costs: np.ndarray
    """What each adds to the sum of squared distances from the clusters' means."""

    def cut(self, k: int) -> np.ndarray:
        """Each group's cluster, after the cheapest merges that leave ``k``."""
        made = self.pairs[np.argsort(self.costs, kind="stable")[: max(self.n_groups - k, 0)]]
        graph = sparse.csr_array((np.ones(len(made)), made.T), (self.n_groups,) * 2)
        return connected_components(graph, directed=False)[1]


def ward(centres: np.ndarray, sizes: np.ndarray) -> Merges:
    """Ward's (1963) merges of groups of these ``sizes``, by the nearest-neighbour chain.

    SciPy's ``ward`` cannot weigh its rows.
    """
    centres, sizes = centres.astype(np.float64), sizes.astype(np.float64)
    lengths = np.einsum("ij,ij->i", centres, centres)
    costs = (lengths[:, None] + lengths - 2 * centres @ centres.T).clip(0)
    costs *= np.outer(sizes, sizes) / (sizes[:, None] + sizes)
    costs = np.minimum(costs, costs.T)
    np.fill_diagonal(costs, np.inf)
    pairs: list[tuple[int, int]] = []
    paid, chain = [], [0]
    while len(pairs) < len(sizes) - 1:
        last = chain[-1]
        nearest = int(costs[last].argmin())
        if len(chain) == 1 or costs[last, nearest] < costs[last, chain[-2]]:
            chain.append(nearest)
            continue
        gone, kept = chain.pop(), chain.pop()
        pairs.append((kept, gone))
        paid.append(cost := costs[kept, gone])
        # The update of Lance and Williams.
        row = (sizes[kept] + sizes) * costs[kept] + (sizes[gone] + sizes) * costs[gone]
        sizes[kept] += sizes[gone]
        costs[kept] = costs[:, kept] = (row - sizes * cost) / (sizes[kept] + sizes)
        costs[:, gone] = np.inf
        chain = chain or [kept]
    return Merges(len(sizes), np.array(pairs, np.int32).reshape(-1, 2), np.array(paid))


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
