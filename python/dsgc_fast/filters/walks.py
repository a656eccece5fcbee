"""Filters that average each row with its neighbours a fixed number of times."""

from typing import Any

import numpy as np
from scipy import sparse

from ..sparse import Prepared, inverse_power, row_sums
from ..validation.options import check_float
from .adjacency import laplacian_of, normalize, read_adjacency, shifted
from .operator import Filter
from .steps import Product, Scaled, Series


def random_walk(adjacency: Any, *, order: int = 2, self_loops: bool = True) -> Filter:
    """``(D⁻¹A)^order``: the mean over walks of ``order`` steps. This is the paper's G (Eq. 13).

    A is ``adjacency`` as given, with its diagonal set to 1 unless ``self_loops=False``, and D holds
    its row sums. A row with no weight passes its signal through unchanged.
    """
    matrix = read_adjacency(adjacency, self_loops=self_loops)
    return Filter(Product(Prepared(normalize(matrix, symmetric=False)))) ** order


def symmetric(adjacency: Any, *, order: int = 1, self_loops: bool = True) -> Filter:
    """``(D^-½ A D^-½)^order``: GCN's filter, and with ``self_loops=False`` the paper's Eq. 15.

    A and D are those of :func:`random_walk`.
    """
    matrix = read_adjacency(adjacency, self_loops=self_loops)
    return Filter(normalize(matrix, symmetric=True)) ** order


def lazy_walk(adjacency: Any, *, order: int = 1, self_loops: bool = True) -> Filter:
    """``((I + D^-½ A D^-½) / 2)^order``: with ``self_loops=False``, the paper's Eq. 16.

    Half of each row stays in place, so no frequency changes sign. A and D are those of
    :func:`random_walk`.
    """
    return laplacian_smoothing(
        adjacency, gamma=0.5, order=order, laplacian="symmetric", self_loops=self_loops
    )


def laplacian_smoothing(
    adjacency: Any,
    *,
    gamma: float = 0.5,
    order: int = 1,
    laplacian: str = "random_walk",
    self_loops: bool = True,
) -> Filter:
    """``(I − γL)^order``: each step moves a row the share γ of the way to its neighbours' mean.

    Parameters
    ----------
    gamma : float
        From 0 to 1. At 1 this is :func:`random_walk`, or :func:`symmetric` for that Laplacian.
    order : int
        The number of steps.
    adjacency, laplacian, self_loops
        The graph and its L, as in :func:`laplacian`.
    """
    gamma = check_float("gamma", gamma, minimum=0, maximum=1)
    L = laplacian_of(read_adjacency(adjacency, self_loops=self_loops), laplacian)
    return Filter(shifted(L, -gamma, 1.0)) ** order


def word_filter(adjacency: sparse.csr_array, *, lazy: bool) -> Filter:
    """``S = D^-½ A D^-½`` (Eq. 15), or ``(I + S) / 2`` if ``lazy`` (Eq. 16).

    ``adjacency`` is trusted to be symmetric with finite, non-negative weights, and is not copied.
    A word with no edge keeps its own column.
    """
    product = Product(Prepared(adjacency, symmetric=True))
    step = Scaled(product, inverse_power(row_sums(product.matrix), 0.5).astype(product.dtype))
    return Filter(Series(step, np.array([0.5, 0.5])) if lazy else step)
