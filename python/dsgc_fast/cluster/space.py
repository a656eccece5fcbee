"""The space in which clusters are found: the axes along which neighbouring documents agree.

These are locality preserving projections (He and Niyogi, 2003). With P the documents' unit vectors
and T a step of the random walk on their nearest-neighbour graph, the axes v solve

    (TˢP)ᵀ(TˢP) v = λ (PᵀP + ρ I) v

and each is scaled by a power of its λ. Wording varies between neighbours and topics do not, so
the topics come first, whatever their share of the variance.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from ..devices import fetch_rows, to_numpy
from ..features.basis import MAX_DOCUMENTS, centred_directions, leading_directions
from ..features.collection import FEW_COLUMNS, Collection, Kind
from ..features.links import LinkEvidence
from ..features.neighbours import ROUGH_RECALL, find_nearest, neighbour_graph
from ..features.projection import Axes, Joined, smooth_columns
from ..features.run import Run
from ..filters import Filter
from ..linalg.rows import sample_rows, unit_rows
from ..sparse import inverse_power, row_sums, scale
from .apart import find_islands, island_points
from .sources import GUIDED_RANK, RANK, guided_vectors, word_vectors

WIDTH = 128
NEIGHBOURS = 15
# s above, and the power of λ.
STEPS, POWER = 3, 0.75
# The least λ, as a share of the largest. At 0, documents with the same neighbours would coincide.
LEAST_VALUE = 1e-3
# ρ is a share of the mean variance along the leading principal axes, plus a few documents' worth.
RIDGE, LEADING, RIDGE_DOCUMENTS = 0.25, 20, 3


@dataclass(frozen=True)
class Space:
    joined: Joined | None
    axes: Axes
    angular: bool
    """Whether only a point's direction matters."""
    rows: np.ndarray
    """A sample of the documents that have something to go by."""
    points: np.ndarray
    """The points of that sample."""
    nearest: np.ndarray
    """For each of them, the places in ``rows`` of its nearest neighbours."""
    islands: list[np.ndarray]
    """The places of each group whose neighbours are nearly all its own, if ``angular``."""
    island_points: np.ndarray
    """A point for each, from before the axes, on which all islands are about equally far apart."""


def fit_space(
    collection: Collection,
    words: Sequence[str] | None,
    G: Filter | None,
    rows: np.ndarray,
    k: int,
    evidence: LinkEvidence | None,
    run: Run,
    *,
    encoder_alone: bool = False,
) -> Space:
    """From the documents at ``rows``, for about ``k`` clusters."""
    # If the words of a document say nothing reliable, the topics stand out only after G.
    guide = G if evidence is not None and not evidence.reliability else None
    rows, joined = sample_rows(rows, MAX_DOCUMENTS, run.rng), None
    if collection.kind is Kind.COUNTS:
        if encoder_alone:
            joined = Joined((), ())
        elif guide is not None:
            joined = guided_vectors(collection, guide, k, run)
        else:
            joined = word_vectors(collection, words, G, run)
        vectors = _joined_rows(joined, collection, G, rows, run)
        known = vectors.any(axis=1)
        rows, vectors = rows[known], vectors[known]
        directions = np.eye(vectors.shape[1], dtype=np.float32)
        centre = np.zeros(vectors.shape[1], np.float32)
    else:
        X, F = collection.X, collection.F
        if guide is not None:
            directions = leading_directions(X, guide, F, GUIDED_RANK, run, passes=2)
        else:
            directions = centred_directions(X, F, RANK, run)
        vectors = fetch_rows(smooth_columns(G, run.convolve(X) @ run.put(directions), run), rows)
        centre = vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
        vectors -= centre
    if angular := joined is not None or collection.X.shape[1] >= FEW_COLUMNS:
        unit_rows(vectors, out=vectors)
    nearest = _nearest(vectors, run)
    axes = _local_axes(vectors, nearest, run) if angular else np.eye(len(centre), dtype=np.float32)
    whole = Axes(directions @ axes, centre @ axes, unit=False)
    islands = find_islands(nearest) if angular else []
    # The vectors play down the words that many documents have, which are what islands share.
    sources = [vectors] if joined is None or not islands else [vectors, collection.X[rows]]
    of_islands = island_points(islands, sources)
    return Space(joined, whole, angular, rows, vectors @ axes, nearest, islands, of_islands)


def _joined_rows(
    joined: Joined, collection: Collection, G: Filter | None, rows: np.ndarray, run: Run
) -> np.ndarray:
    if G is None:
        return to_numpy(joined.rows(collection, rows, run))
    # G needs every row, so a large collection goes through it a part of the columns at a time.
    identity = np.eye(joined.rows(collection, rows[:1], run).shape[1], dtype=np.float32)
    parts = np.array_split(identity, 1 + 2 * (len(collection) > 4 * MAX_DOCUMENTS), axis=1)
    return np.hstack(
        [fetch_rows(smooth_columns(G, joined.times(collection, p, run), run), rows) for p in parts]
    )


def _nearest(vectors: np.ndarray, run: Run) -> np.ndarray:
    if len(vectors) < 2:
        return np.zeros((len(vectors), 0), np.int32)
    run.progress("Finding similar documents", 0, 0)
    # In a small collection, so many neighbours would reach across whole topics.
    count = min(NEIGHBOURS, max(1, math.isqrt(len(vectors)) // 2))
    return find_nearest(vectors, None, count, run, recall=ROUGH_RECALL)


def _local_axes(vectors: np.ndarray, nearest: np.ndarray, run: Run) -> np.ndarray:
    total = (vectors.T @ vectors).astype(np.float64)
    if not (nearest.size and total.any()):
        return np.eye(len(total), min(len(total), WIDTH), dtype=np.float32)
    graph = neighbour_graph(nearest, len(nearest))
    graph = sparse.csr_array(graph + graph.T)
    walk, smoothed = scale(graph, inverse_power(row_sums(graph), 1), None), vectors
    for _ in range(STEPS):
        smoothed = run.multiply(walk, smoothed)
    ridge = RIDGE * linalg.eigvalsh(total)[-LEADING:].mean() + RIDGE_DOCUMENTS
    shared = (smoothed.T @ smoothed).astype(np.float64)
    values, axes = linalg.eigh(shared, total + ridge * np.eye(len(total)))
    values, axes = (
        values[::-1][:WIDTH].clip(LEAST_VALUE * abs(values[-1])),
        axes[:, ::-1][:, :WIDTH],
    )
    return (axes * values**POWER * math.sqrt(len(vectors))).astype(np.float32)
