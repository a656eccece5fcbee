"""``Partitions``: a sample's clusters for any number k, and the number that it supports best."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from ..linalg.rows import unit_rows
from ..model.run import Run
from .centres import lloyd, margins, means, nearest_centre
from .space import Space
from .ward import ward

AXES_PER_CLUSTER, MIN_AXES = 2, 16
# Ward's tree starts from this many small groups, and at least so many for each cluster.
GROUPS, GROUPS_PER_CLUSTER = 400, 2
TRIAL_STEPS, STEPS = 3, 15
# The numbers that are tried first grow by this factor.
STRIDE = math.sqrt(2)
# Twice as many clusters must be supported 2 ** this times as well.
PARSIMONY = 0.05


def n_axes(k: int, width: int) -> int:
    """How many of the leading axes tell ``k`` clusters apart."""
    return min(width, max(MIN_AXES, AXES_PER_CLUSTER * k))


def leading(points: np.ndarray, k: int) -> np.ndarray:
    """The points' directions along those axes."""
    return unit_rows(points[:, : n_axes(k, points.shape[1])])


class Partitions:
    """k-means from the cut of Ward's tree, which is steadier than restarts, and as good."""

    def __init__(self, space: Space, run: Run) -> None:
        self.space, self.run = space, run
        self._groups: dict[int, np.ndarray] = {}
        self.support: Callable[[int], float] = cache(self._support)

    def points(self, k: int) -> np.ndarray:
        return leading(self.space.points, k) if self.space.angular else self.space.points

    def labels(self, k: int, steps: int = STEPS) -> np.ndarray:
        """There are fewer than ``k`` clusters if the points have no more distinct values."""
        points, groups = self.points(k), self._small_groups(k)
        merged = ward(means(points, groups), np.bincount(groups)).cut(k)
        return lloyd(points, merged[groups], steps)

    def best_number(self, most: int) -> int:
        """The k, up to ``most``, with the greatest support."""
        n, tried = len(self.space.points), [1, 2]
        most = min(most, max(2, n // 3), n)
        while tried[-1] < most:
            best = max(tried, key=self.support)
            # Past √n, the search goes on only while it gains.
            if tried[-1] > math.sqrt(n) and best not in tried[-2:]:
                break
            self.run.progress("Counting topics", len(tried), 0)
            tried.append(min(most, round(tried[-1] * STRIDE)))
        tried = [k for k in tried if k <= most]
        while True:
            at = tried.index(best := max(tried, key=self.support))
            around = tried[max(at - 1, 0) : at + 2]
            # A step of under a twentieth would change less than a seed does.
            between = {(best + k) // 2 for k in around if abs(k - best) > max(1, best / 20)}
            if not between:
                return best
            tried = sorted({*tried, *between})

    def _support(self, k: int) -> float:
        """The mean margin (a simplified silhouette) times the modularity in the neighbour graph.

        The first favours clusters that are compact, and the second those that part few neighbours.
        """
        if k == 1 or not self.space.nearest.size:
            return 0.0
        points, labels = self.points(k), self.labels(k, TRIAL_STEPS)
        together = np.mean(labels[self.space.nearest] == labels[:, None])
        modularity = together - np.square(np.bincount(labels) / len(labels)).sum()
        return float(margins(points, means(points, labels)).mean() * modularity / k**PARSIMONY)

    def _small_groups(self, k: int) -> np.ndarray:
        count = max(GROUPS, GROUPS_PER_CLUSTER * k)
        if count not in self._groups:
            self._groups[count] = small_groups(self.points(count), count, self.run.rng)
        return self._groups[count]


def small_groups(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Up to ``count`` groups, from a few steps of k-means that start at distinct points."""
    order = rng.permutation(len(points))
    keys = points[order] @ rng.normal(size=points.shape[1])
    first = np.sort(np.unique(keys, return_index=True)[1])
    return lloyd(points, nearest_centre(points, points[order[first[:count]]]), TRIAL_STEPS)
