"""``Partitions``: a sample's clusters for any number k, and the number that it supports best."""

import math
from typing import NamedTuple

import numpy as np

from ..features.run import Run
from ..linalg.kmeans import (
    GROUPS,
    GROUPS_PER_CLUSTER,
    ROUGH_STEPS,
    STEPS,
    lloyd,
    margins,
    means,
    merge_groups,
    nearest_centre,
    small_groups,
    ward,
)
from ..linalg.rows import unit_rows
from .space import Space

AXES_PER_CLUSTER, MIN_AXES = 2, 16
# A number that is only being tried starts from fewer small groups.
TRIAL_GROUPS = 400
# With this share of the documents on islands smaller than a cluster, it starts from those.
ON_ISLANDS = 0.8
# The numbers that are tried first grow by this factor.
STRIDE = math.sqrt(2)
# Twice as many clusters must be supported 2 ** this times as well.
PARSIMONY = 0.035
# Clusters stand out if they keep this share of the neighbours together.
CLEAR = 0.96
# If not, their number grows by quarters, up to double, while it keeps this share of the support.
NEARLY = 0.93


class Trial(NamedTuple):
    support: float
    together: float
    """The share of the documents' neighbours that are in their own cluster."""


def n_axes(k: int, width: int) -> int:
    """How many of the leading axes tell ``k`` clusters apart."""
    return min(width, max(MIN_AXES, AXES_PER_CLUSTER * k))


def leading(points: np.ndarray, k: int) -> np.ndarray:
    """The points' directions along those axes."""
    return unit_rows(points[:, : n_axes(k, points.shape[1])])


class Partitions:
    """k-means for many values of k, which share their small groups."""

    def __init__(self, space: Space, run: Run) -> None:
        self.space, self.run = space, run
        self._groups: dict[int, np.ndarray] = {}
        self._trials = {1: Trial(0.0, 1.0)}

    def points(self, k: int) -> np.ndarray:
        return leading(self.space.points, k) if self.space.angular else self.space.points

    def labels(self, k: int, *, trial: bool = False) -> np.ndarray:
        """There are fewer than ``k`` clusters if the points have no more distinct values."""
        points = self.points(k)
        subtopics = [size for size in map(len, self.space.islands) if size * k < len(points)]
        if not trial and len(subtopics) > k and sum(subtopics) >= ON_ISLANDS * len(points):
            return self._merged_islands(k)
        groups = self._small_groups(k, TRIAL_GROUPS if trial else GROUPS)
        return lloyd(points, merge_groups(points, groups, k), ROUGH_STEPS if trial else STEPS)

    def _merged_islands(self, k: int) -> np.ndarray:
        """No neighbour tells which islands are related, so their own means do."""
        points, islands = self.points(k), self.space.islands
        merged = ward(self.space.island_points, np.ones(len(islands), np.intp)).cut(k)
        topics = np.repeat(merged, list(map(len, islands)))
        centres = means(points[np.concatenate(islands)], topics)
        return lloyd(points, nearest_centre(points, centres), STEPS)

    def best_number(self, most: int) -> tuple[int, str]:
        """The k, up to ``most``, that the sample supports best, and a clause on how clearly.

        Of numbers that do about as well, it is the larger: a topic in two parts is easier to mend
        than two topics in one.
        """
        n = len(self.space.points)
        best = self._peak(most := min(most, max(2, n // 3), max(n, 1)))
        if self._trials[best].together >= CLEAR:
            return best, ", a number that stands out"
        enough, most = NEARLY * self.support(best), min(most, 2 * best)
        while (more := best + max(1, round(best / 4))) <= most and self.support(more) > enough:
            best = more
        return best, "; the topics shade into each other, so more or fewer would also do"

    def _peak(self, most: int) -> int:
        n, tried = len(self.space.points), [1, 2]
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
            # Unless the clusters stand out, a step of a twentieth changes less than a seed does.
            step = 1 if self._trials[best].together >= CLEAR else max(1, best / 20)
            between = {(best + k) // 2 for k in around if abs(k - best) > step}
            if not between:
                return best
            tried = sorted({*tried, *between})

    def support(self, k: int) -> float:
        """The mean margin (a simplified silhouette) times the share of neighbours kept together.

        From that share goes the cube of what chance would keep, which matters only for a split that
        cuts off a few documents, or has very few parts.
        """
        if k not in self._trials:
            points, labels = self.points(k), self.labels(k, trial=True)
            together = float(np.mean(labels[self.space.nearest] == labels[:, None]))
            chance = np.square(np.bincount(labels) / len(labels)).sum()
            margin = margins(points, means(points, labels)).mean()
            self._trials[k] = Trial(margin * (together - chance**3) / k**PARSIMONY, together)
        return self._trials[k].support

    def _small_groups(self, k: int, least: int) -> np.ndarray:
        count = max(least, GROUPS_PER_CLUSTER * k)
        if count not in self._groups:
            self._groups[count] = small_groups(self.points(count), count, self.run.rng)
        return self._groups[count]
