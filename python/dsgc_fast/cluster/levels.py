"""Growing a ``Tree`` around one level: finer levels split its topics, and coarser ones merge."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from ..features.basis import MAX_DOCUMENTS
from ..features.run import Run
from ..linalg.kmeans import Merges, groups_of, large_enough, lloyd, means, small_groups, ward
from ..linalg.rows import sample_rows, unit_rows
from .partition import leading
from .refinement import Head
from .tree import Placed, Tree

# Each level has about twice the clusters of the one before. The most levels below the main one:
FINER = 3
# The fewest documents that a cluster of the finest level has: on average, and at all.
MEAN_LEAF, MIN_LEAF = 25, 5
LEAF_STEPS = 5
# A document is an outlier if its distance from its leaf's centre is FAR robust standard deviations
# above the median, and FAR_RATIO times the median.
FAR, FAR_RATIO = 3.5, 2
# A text is also an outlier if its point's length is WEAK such deviations below the median, and
# under WEAK_SHARE of it.
WEAK, WEAK_SHARE = 1.75, 2 / 3
# Under "auto", a tight group becomes a topic if its cosine with every topic is below UNRELATED.
# Many such groups are just the grain of the collection, so they add at most MOST_UNRELATED × k.
UNRELATED, MOST_UNRELATED = 0.35, 0.25


@dataclass(frozen=True)
class Growth:
    """The fitted documents, and what was asked of their clusters."""

    points: np.ndarray
    fingerprints: np.ndarray
    counted: np.ndarray
    """Whether each document shapes the clusters, as a copy of another does not."""
    min_size: int
    """The fewest rows that a cluster may have."""
    open_number: bool
    """Whether the number of clusters is open, so that the groups set apart may add to it."""
    run: Run
    stock_apart: bool = True
    """Whether the stock answers stand apart in the main level."""
    has_strengths: bool = False
    """Whether the points come from unit vectors, so that their lengths tell of their topics."""

    def grow(self, flat: Tree) -> tuple[Tree, Placed]:
        """The whole tree from a ``flat`` one, and the documents' places in it."""
        self.run.progress("Finding levels", 0, 0)
        tree, topics = self._pruned(flat)
        tree, n_finer = self._with_leaves(tree, topics)
        placed = tree.place(self.points, self.fingerprints)
        known = self.counted & np.isfinite(placed.distances)
        rows = sample_rows(np.flatnonzero(known), MAX_DOCUMENTS, self.run.rng)
        levels, main = self._levels(tree, placed.leaves, rows, n_finer)
        sizes = np.bincount(placed.leaves, minlength=levels.shape[1])
        paths = np.array([_by_size(level, sizes) for level in levels])
        tree = replace(tree, paths=paths, main=main)
        if len(plain := rows[placed.leaves[rows] < len(tree.hosts)]):
            middle, spread = _middle_and_spread(placed.distances[plain])
            tree = replace(tree, fence=max(middle + FAR * spread, FAR_RATIO * middle) or None)
            if self.has_strengths:
                middle, spread = _middle_and_spread(placed.strengths[plain])
                tree = replace(tree, floor=min(middle - WEAK * spread, WEAK_SHARE * middle))
        if len(tree.hosts) < paths.shape[1]:  # The margins of those apart depend on the levels.
            placed = tree.place(self.points, self.fingerprints)
        return tree, placed

    def _pruned(self, flat: Tree) -> tuple[Tree, np.ndarray]:
        """Without the clusters that are too small, and each row's topic; -1 if it is set apart."""
        k, leaves = len(flat.hosts), flat.place(self.points, self.fingerprints).leaves
        sizes = np.bincount(leaves, minlength=flat.paths.shape[1])
        # Under a given number, a tight group must not cost its topic the size that it needs.
        starves = not self.open_number and sizes[:k].min() < self.min_size
        if (small := (sizes[k : flat.first_stock] < self.min_size) | starves).any():
            tight = flat.tight.take(np.flatnonzero(~small))
            return self._pruned(Tree.flat(flat.head, tight, flat.stock))
        centres, kept = flat.head.centres, np.arange(k)
        if k > 1 and sizes[:k].min() < self.min_size:
            kept = large_enough(flat.head.view(self.points[leaves < k]), centres, self.min_size)
            # An empty document is in the first cluster, and not the one that it is nearest to.
            kept = kept if len(kept) < k else np.delete(kept, sizes[:k].argmin())
        if len(kept) < k or sizes[0] < sizes[:k].max():
            head = Head(flat.head.axes, centres[kept[np.argsort(-sizes[kept], kind="stable")]])
            return self._pruned(Tree.flat(head, flat.tight, flat.stock))
        return flat, np.where(leaves < k, leaves, -1)

    def _with_leaves(self, tree: Tree, topics: np.ndarray) -> tuple[Tree, int]:
        """Each topic split in proportion to its size, and how many levels that is worth."""
        k, least = len(tree.hosts), max(self.min_size, MIN_LEAF)
        known = self.counted & (topics >= 0) & (self.points.any(axis=1) | (tree.head.axes is None))
        n, mean = int(known.sum()), max(MEAN_LEAF, 2 * least)
        n_finer = int(np.clip(np.log2(max(n / mean / k, 1)), 0, FINER))
        centres = [centre[None] for centre in tree.centres]
        for topic, rows in groups_of(topics):
            if topic >= 0 and len(kept := rows[known[rows]]):
                count = max(1, round(len(kept) / n * k * 2**n_finer)) if n_finer else 1
                sample = tree.wide(self.points[sample_rows(kept, 200 * count, self.run.rng)])
                found = means(
                    sample, lloyd(sample, small_groups(sample, count, self.run.rng), LEAF_STEPS)
                )
                centres[topic] = found[large_enough(tree.wide(self.points[rows]), found, least)]
        hosts = np.repeat(np.arange(k), list(map(len, centres)))
        n_leaves = len(hosts) + tree.paths.shape[1] - k
        grown = replace(tree, centres=np.vstack(centres), hosts=hosts)
        return replace(grown, paths=np.arange(n_leaves)[None]), n_finer

    def _levels(
        self, tree: Tree, leaves: np.ndarray, rows: np.ndarray, n_finer: int
    ) -> tuple[np.ndarray, int]:
        """Each leaf's cluster at each level, in any numbering, and which is the main level."""
        n_plain, n_leaves = len(tree.hosts), tree.paths.shape[1]
        k, sizes = len(tree.head.centres), np.bincount(leaves, minlength=n_leaves)
        apart, n_tight = np.arange(n_plain, n_leaves), len(tree.tight.limits)
        beside = np.array([self._nearest_leaf(tree, leaves == leaf) for leaf in apart], np.int64)
        main, stock = np.r_[tree.hosts, tree.hosts[beside]], apart[n_tight:]
        topics = unit_rows(means(tree.centres * sizes[:n_plain, None], tree.hosts))
        cosines = (tree.tight.centres @ topics.T).max(axis=1)
        furthest = np.argsort(cosines)[: 1 + int(MOST_UNRELATED * k)]
        unrelated = apart[furthest[cosines[furthest] < UNRELATED]]
        if self.open_number:
            main[unrelated] = unrelated
        if self.stock_apart:
            main[stock] = stock if self.open_number else n_leaves

        coarser = self._coarser(tree, main, leaves, rows[leaves[rows] < tree.first_stock])
        for level in coarser if self.stock_apart else ():
            level[stock] = -1
        merges, finer = _merges_within(tree, sizes), []
        for step in range(1, n_finer):
            # Until the finest level, any other tight group stays with the leaf that is nearest.
            level = merges.cut(k * 2**step)
            level = np.r_[level, level[beside]]
            level[np.r_[unrelated, stock]] = np.r_[unrelated, stock]
            finer.append(level)
        finer.append(np.arange(n_leaves))
        levels = [*coarser, main]
        for level in finer:
            if len(np.unique(level)) > len(np.unique(levels[-1])):
                levels.append(level)
        return np.array(levels), len(coarser)

    def _nearest_leaf(self, tree: Tree, group: np.ndarray) -> int:
        """Where the mean of a group that is set apart would go otherwise."""
        points = self.points[np.flatnonzero(group)[:1_000]]
        mean = points.sum(axis=0, keepdims=True) / max(len(points), 1)
        return int(tree.among_topics(mean).leaves[0])

    def _coarser(
        self, tree: Tree, main: np.ndarray, leaves: np.ndarray, rows: np.ndarray
    ) -> list[np.ndarray]:
        """Coarsest first. Each merges the one after it, on the axes that suit its own number."""
        levels, points, axes = [main], self.points[rows], tree.head.axes
        while (count := (len(np.unique(levels[0][leaves[rows]])) + 1) // 2) > 2:
            found, labels = np.unique(levels[0][leaves[rows]], return_inverse=True)
            view = points if axes is None else leading(points[:, : len(axes)], count)
            merged = np.zeros(levels[0].max() + 1, np.int64)
            merged[found] = ward(means(view, labels), np.bincount(labels)).cut(count)
            levels.insert(0, merged[levels[0]])
        return levels[:-1]


def _merges_within(tree: Tree, sizes: np.ndarray) -> Merges:
    """Ward's merges of the leaves, with none across topics."""
    pairs, costs = [], []
    for _, leaves in groups_of(tree.hosts):
        merges = ward(tree.centres[leaves], sizes[leaves].clip(1))
        pairs.append(leaves[merges.pairs])
        costs.append(merges.costs)
    return Merges(len(tree.hosts), np.vstack(pairs), np.concatenate(costs))


def _by_size(level: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The same clusters, numbered from the largest."""
    level = np.unique(level, return_inverse=True)[1]
    return np.argsort(np.argsort(-np.bincount(level, sizes), kind="stable"))[level]


def _middle_and_spread(values: np.ndarray) -> tuple[float, float]:
    """The median, and what the standard deviation would be for a normal distribution."""
    median = np.median(values)
    return float(median), float(np.median(np.abs(values - median)) / ndtri(0.75))
