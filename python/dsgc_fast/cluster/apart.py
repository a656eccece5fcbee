"""The documents that are set apart from the topics around them: stock answers and tight groups."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..features.collection import Collection
from ..features.neighbours import neighbour_graph
from ..linalg.kmeans import members
from ..linalg.rows import unit_rows
from ..text.repeats import MIN_DOCUMENTS, MIN_SHARE
from ..validation.matrices import Matrix

# A stock answer is as common as a repeated passage, and has this many times the usual copies.
MIN_EXCESS = 5
# Two documents are bound if each is the other's neighbour, and they share this part of the rest.
SHARED = 1 / 3
# An island has this many documents, and holds this share of their neighbours.
MIN_ISLAND, INSIDE = 15, 0.7
# The F1 score with which a limit on the cosine with its centre must pick out a tight group.
MIN_FIT = 0.8
# The fingerprint that stands for every text without a word, such as "" and "-".
NO_WORDS = np.uint64(1)


def copy_keys(collection: Collection, by_links: np.ndarray, *, texts: bool) -> np.ndarray:
    """The fingerprints that stock answers are known by; 0 for a row that goes ``by_links``."""
    keys = collection.fingerprints
    if texts:
        blank = (keys == 0) & (np.diff(sparse.csr_array(collection.X).indptr) == 0)
        keys = np.where(blank, NO_WORDS, keys)
    return keys * ~by_links


def with_copied_words(collection: Collection) -> tuple[Collection, int]:
    """``collection``, where the words of a text with many copies are no longer rare.

    It also counts such texts that share no word with another: each is a topic by itself.
    """
    rows = np.flatnonzero(np.bincount(collection.first) >= MIN_DOCUMENTS)
    copied = sparse.csr_array(collection.X[rows])
    shared = copied @ np.isin(np.arange(copied.shape[1]), collection.rare, invert=True)
    rare = np.setdiff1d(collection.rare, copied.indices)
    return replace(collection, rare=rare), int(np.count_nonzero(shared == 0))


def stock_answers(fingerprints: np.ndarray, least: int) -> np.ndarray:
    """The sorted fingerprints of the texts that a collection repeats far more than its others."""
    keys, counts = np.unique(fingerprints[fingerprints != 0], return_counts=True)
    if not len(keys):
        return keys
    many = max(least, MIN_DOCUMENTS, MIN_SHARE * len(fingerprints), MIN_EXCESS * np.median(counts))
    stock = keys[counts >= many]
    # Where there is little else, the repeated texts are what the collection is about.
    return stock if len(keys) > MIN_EXCESS * len(stock) else keys[:0]


def find_islands(nearest: np.ndarray) -> list[np.ndarray]:
    """The groups that keep to themselves, by shared neighbours (Jarvis and Patrick, 1973)."""
    if not nearest.size:
        return []
    graph, count = neighbour_graph(nearest, len(nearest)), nearest.shape[1]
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
    chosen = np.flatnonzero((sizes >= MIN_ISLAND) & (inside >= INSIDE * sizes))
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


@dataclass(frozen=True)
class TightGroups:
    """A document is in a group if its cosine with the centre reaches the group's limit."""

    centres: np.ndarray
    limits: np.ndarray

    @classmethod
    def none(cls, width: int) -> Self:
        return cls(np.zeros((0, width), np.float32), np.zeros(0, np.float32))

    @classmethod
    def find(cls, points: np.ndarray, islands: list[np.ndarray], topics: np.ndarray) -> Self:
        """The ``islands`` that are the lesser part of their ``topics``.

        k-means gains too little from so few documents to give them a centre. Islands that together
        make up most of a topic are its subtopics, and stay in it.
        """
        points, found = unit_rows(points), []
        sizes, taken = np.bincount(topics), np.zeros(topics.max() + 1, np.intp)
        for rows in islands:
            if 2 * len(rows) < np.median(sizes[topics[rows]]):
                centre = unit_rows(points[rows].mean(axis=0, keepdims=True))[0]
                if (limit := _limit(points @ centre, rows)) is not None:
                    in_topics = np.bincount(topics[rows], minlength=len(sizes))
                    found.append((in_topics.argmax(), centre, limit))
                    taken += in_topics
        lesser = [group for topic, *group in found if 2 * taken[topic] < sizes[topic]]
        if not lesser:
            return cls.none(points.shape[1])
        return cls(*(np.array(column, np.float32) for column in zip(*lesser, strict=True)))

    def take(self, groups: np.ndarray) -> "TightGroups":
        return TightGroups(self.centres[groups], self.limits[groups])

    def assign(self, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows that are in a group, and their groups."""
        if not len(self.limits):
            return np.zeros(0, np.intp), np.zeros(0, np.intp)
        excess = directions @ self.centres.T - self.limits
        rows = np.flatnonzero(excess.max(axis=1) >= 0)
        return rows, excess[rows].argmax(axis=1)


def _limit(cosines: np.ndarray, rows: np.ndarray) -> float | None:
    """The cosine that best parts ``rows`` from the rest, if any does it well."""
    order = np.argsort(-cosines)[: 2 * len(rows) + 1]
    hits = np.cumsum(np.isin(order[:-1], rows))
    scores = 2 * hits / (len(rows) + np.arange(1, len(order)))
    last = int(scores.argmax())
    return float(cosines[order[last : last + 2]].mean()) if scores[last] >= MIN_FIT else None
