"""Measures of what G and F do to a collection. None of them forms Z."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from .convolution import convolve
from .errors import InputError, InputTypeError
from .filters import random_walk
from .filters.operator import BLOCK_ENTRIES, Operator
from .progress import Progress
from .sparse import row_sums, spmm
from .tables.graph import node_graph
from .validation.label_sets import read_labels
from .validation.options import check_int

__all__ = [
    "ClassVariance",
    "EdgeShare",
    "SmoothingCurve",
    "class_variance",
    "connected_components",
    "oversmoothing_curve",
    "same_class_edges",
]

ORDERS = (0, 1, 2, 4, 8, 16, 32)


class ClassVariance(NamedTuple):
    """The two parts of the variance of Z's rows (Eq. 6)."""

    intra: float
    inter: float

    @property
    def ratio(self) -> float:
        """``intra / inter``: the lower, the further the classes stand apart."""
        return self.intra / self.inter if self.inter > 0 else np.inf


class EdgeShare(NamedTuple):
    """How often an edge joins two nodes of one class. Both shares are ``None`` with no edges."""

    share: float | None
    chance: float | None
    """The share if the same edge ends were paired at random."""
    n_edges: int
    """The number of edges with a label at both ends."""


class SmoothingCurve(NamedTuple):
    """What is left of X after each depth of G."""

    orders: np.ndarray
    remaining: np.ndarray
    """The variance within connected components, as a share of X's: 1 at depth 0, and 0 at last."""
    ratios: np.ndarray | None
    """``class_variance(...).ratio``, where labels were given."""


def class_variance(
    Z: Any,
    y: Any,
    *,
    unbiased: bool = False,
    n_probes: int | None = None,
    unlabelled: Any = -1,
    random_state: int | None = 0,
    n_threads: int | None = None,
) -> ClassVariance:
    """``E[Var(Z | Y)]`` and ``Var(E[Z | Y])`` over the labelled rows, summed over the columns.

    Parameters
    ----------
    Z : matrix, or the result of ``convolve``
    y : sequence
        A label for each row; ``None``, NaN, ``""`` and ``unlabelled`` mark the rows to skip.
    unbiased : bool
        Estimate the whole collection's values from the labelled sample, as an analysis of variance
        does. The means of a few rows differ by chance, which otherwise counts as ``inter``.
    n_probes : int
        Measure this many random mixtures of the columns, in one product. By default the result is
        exact, which with many labels takes the time of ``Z.toarray()`` and one block's memory.
    """
    Z = convolve(Z, n_threads=n_threads)
    rows, codes = _labelled(y, Z.shape[0], unlabelled)
    return _variance(_blocks(Z, rows, n_probes, random_state), codes, unbiased, n_threads)


def _variance(
    blocks: Iterable[np.ndarray], codes: np.ndarray, unbiased: bool, n_threads: int | None
) -> ClassVariance:
    """The variance of rows of the classes ``codes``, whose columns come in ``blocks``."""
    sizes = np.bincount(codes)
    n, k = len(codes), len(sizes)
    if unbiased and n == k:
        raise InputError("unbiased=True needs a class with two labels; y has one of each")
    average = sparse.csr_array((1 / sizes[codes], (codes, np.arange(n))))
    within = between = 0.0
    for block in blocks:
        block = block.astype(np.float64, order="C")
        means = spmm(average, block, n_threads=n_threads)
        between += float(sizes @ np.square(means - sizes @ means / n).sum(1))
        block -= means[codes]
        within += float(np.einsum("ij,ij->", block, block))
    if not unbiased:
        return ClassVariance(within / n, between / n)
    intra = within / (n - k)
    return ClassVariance(intra, max(0.0, (between - (k - 1) * intra) / n))


def same_class_edges(adjacency: Any, y: Any, *, unlabelled: Any = -1) -> EdgeShare:
    """The share of edges inside a class, among those with both ends labelled (Table 5).

    ``adjacency`` is read as the estimators read it, and an edge counts once whatever its weight.
    G helps when the share is far above ``chance``.
    """
    codes = read_labels(y, multilabel=False, unlabelled=unlabelled, min_classes=0).codes
    ends = codes[np.array(node_graph(adjacency, len(codes)).nonzero())]
    first, second = ends[:, (ends >= 0).all(0)]
    if not len(first):
        return EdgeShare(None, None, 0)
    chance = np.square(np.bincount(first) / len(first)).sum()
    return EdgeShare(float(np.mean(first == second)), float(chance), len(first) // 2)


def connected_components(adjacency: Any, *, n_nodes: int | None = None) -> np.ndarray:
    """Each node's component, numbered from the largest. No depth of G reaches across two.

    ``n_nodes`` is needed unless ``adjacency`` is a sparse matrix.
    """
    if n_nodes is None and not sparse.issparse(adjacency):
        raise InputTypeError("a list of edges does not show the isolated nodes; pass n_nodes")
    n_nodes = adjacency.shape[0] if n_nodes is None else check_int("n_nodes", n_nodes, minimum=0)
    components = csgraph.connected_components(node_graph(adjacency, n_nodes), directed=False)[1]
    return np.argsort(np.argsort(-np.bincount(components), kind="stable"))[components]


def oversmoothing_curve(
    X: Any,
    adjacency: Any,
    y: Any = None,
    *,
    orders: Iterable[int] = ORDERS,
    unbiased: bool = False,
    n_probes: int | None = 256,
    unlabelled: Any = -1,
    random_state: int | None = 0,
    n_threads: int | None = None,
    progress: bool | None = None,
) -> SmoothingCurve:
    """Follow ``(D̃⁻¹Ã)^k X`` as it tends to one row for each connected component.

    ``remaining`` is the squared distance to that limit, with each node weighted by its degree; it
    never rises. With labels ``y``, ``ratios`` tells at which depth the classes start to merge.

    Parameters
    ----------
    X : matrix, or the result of ``convolve``, such as XF
    adjacency
        In any form that the estimators take.
    orders : iterable of int
        The depths k.
    n_probes : int or None
        The number of random mixtures of X's columns to follow, or ``None`` for every column.
        ``ratios`` is exact when at most twice as many rows have a label.
    unbiased, unlabelled
        As in :func:`class_variance`.
    """
    X = convolve(X, n_threads=n_threads)
    depths = sorted({check_int("orders", order, minimum=0) for order in orders})
    graph = node_graph(adjacency, X.shape[0]).astype(X.dtype, copy=False)
    step = random_walk(graph, order=1)
    components, weights = connected_components(graph), row_sums(graph) + 1
    shares = weights / np.bincount(components, weights)[components]
    average = sparse.csr_array((shares, (components, np.arange(len(shares)))))
    # The first entry is depth 0, which the others are shares of.
    distances = np.zeros(1 + len(depths))
    with Progress(progress) as bar:
        for block in _blocks(X, None, n_probes, random_state):
            block = block - spmm(average, block).astype(block.dtype)[components]
            for at, steps in enumerate(np.diff([0, 0, *depths])):
                bar("Smoothing", at, len(distances))
                block = (step**steps).apply(block, n_threads=n_threads)
                distances[at] += weights @ np.einsum("ij,ij->i", block, block, dtype=np.float64)
        remaining = distances[1:] / (distances[0] or 1)
        if y is None:
            return SmoothingCurve(np.array(depths), remaining, None)
        rows, codes = _labelled(y, X.shape[0], unlabelled)
        probes = n_probes if n_probes and len(rows) > 2 * n_probes else None
        ratios = np.empty(len(depths))
        for at, depth in enumerate(depths):
            bar("Measuring classes", at, len(depths))
            Z = convolve(X, node_filter=step**depth, n_threads=n_threads)
            blocks = _blocks(Z, rows, probes, random_state)
            ratios[at] = _variance(blocks, codes, unbiased, n_threads).ratio
    return SmoothingCurve(np.array(depths), remaining, ratios)


def _labelled(y: Any, n_rows: int, unlabelled: Any) -> tuple[np.ndarray, np.ndarray]:
    """The labelled rows, and the number of each one's class."""
    codes = read_labels(y, multilabel=False, unlabelled=unlabelled).codes
    if len(codes) != n_rows:
        raise InputError(f"y has {len(codes)} labels for {n_rows} rows; mark the others with None")
    rows = np.flatnonzero(codes >= 0)
    return rows, codes[rows]


def _blocks(
    Z: Operator, rows: np.ndarray | None, n_probes: int | None, random_state: int | None
) -> Iterator[np.ndarray]:
    """Blocks of columns of ``Z[rows]``, or of a sketch with the same expected sums of squares."""
    chosen = slice(None) if rows is None else rows
    width = Z._block_width()
    if n_probes is not None and check_int("n_probes", n_probes) < Z.shape[1]:
        rng = np.random.default_rng(random_state)
        signs = np.array([-1, 1], Z.dtype) / n_probes**0.5
        for start in range(0, n_probes, width):
            yield (Z @ rng.choice(signs, (Z.shape[1], min(width, n_probes - start))))[chosen]
    # A row costs a product with Z, as a column does.
    elif rows is not None and len(rows) <= min(Z.shape[1], BLOCK_ENTRIES // Z.shape[1]):
        yield Z[rows]
    else:
        for _, block in Z._column_blocks():
            yield block[chosen]
