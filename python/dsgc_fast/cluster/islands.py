"""The graph of nearest neighbours, and its islands: the groups that keep to themselves."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..linalg.kmeans import members
from ..validation.matrices import Matrix

# Two documents are bound if each is the other's neighbour, and they share this part of the rest.
SHARED = 1 / 3
# An island has this many documents, and holds this share of their neighbours.
MIN_SIZE, INSIDE = 15, 0.7


def neighbour_graph(nearest: np.ndarray) -> sparse.csr_array:
    """Row i has a 1 for each of the neighbours of i."""
    starts = np.arange(len(nearest) + 1, dtype=nearest.dtype) * nearest.shape[1]
    ones = np.ones(nearest.size, np.float32)
    return sparse.csr_array((ones, nearest.flatten(), starts), (len(nearest),) * 2)


def find_islands(nearest: np.ndarray) -> list[np.ndarray]:
    """Groups by shared nearest neighbours (Jarvis and Patrick, 1973)."""
    if not nearest.size:
        return []
    graph, count = neighbour_graph(nearest), nearest.shape[1]
    ends = np.array(graph.multiply(graph.T).nonzero())
    shared = graph[ends[0]].multiply(graph[ends[1]]).sum(axis=1)
    bound = sparse.csr_array((shared >= SHARED * count, ends), graph.shape)
    bound.eliminate_zeros()
    n_groups, groups = connected_components(bound, directed=False)
    # A document at the rim is nobody's neighbour, but most of its own are in the group.
    votes = np.sort(groups[nearest], axis=1)
    middle = votes[:, count // 2]
    groups = np.where((votes == middle[:, None]).mean(axis=1) > 0.5, middle, groups)
    sizes = np.bincount(groups, minlength=n_groups)
    inside = members(groups, n_groups) @ (groups[nearest] == groups[:, None]).mean(axis=1)
    chosen = np.flatnonzero((sizes >= MIN_SIZE) & (inside >= INSIDE * sizes))
    return [np.flatnonzero(groups == group) for group in chosen]


def island_points(islands: list[np.ndarray], sources: Sequence[Matrix]) -> np.ndarray:
    """Points whose dot products are the cosines of the islands' means, summed over ``sources``."""
    cosines = np.zeros((len(islands),) * 2)
    for source in sources if islands else ():
        numbers = np.repeat(np.arange(len(islands)), list(map(len, islands)))
        sums = members(numbers, len(islands)) @ source[np.concatenate(islands)]
        sums = sums.astype(np.float64)
        products = sparse.csr_array(sums @ sums.T).toarray()
        lengths = np.sqrt(products.diagonal()).clip(1e-30)
        cosines += products / np.outer(lengths, lengths)
    return np.linalg.cholesky(cosines + 1e-6 * np.eye(len(islands))).astype(np.float32)
