"""Ward's agglomeration of groups that already have several rows (Ward, 1963)."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components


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
    """By the nearest-neighbour chain. SciPy's ``ward`` cannot weigh its rows."""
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
