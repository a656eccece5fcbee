"""Filters made of ``(I + αL)⁻¹``, which reach a whole connected component."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from ..errors import InputError
from ..sparse import Prepared, scale, without_diagonal
from ..validation.options import check_float
from .adjacency import (
    is_undirected,
    laplacian_of,
    read_adjacency,
    require_undirected,
    shifted,
    weighted_degrees,
)
from .operator import Filter
from .polynomials import polynomial, read_coefficients
from .steps import MAX_ORDER, TOLERANCES, Inverse, Product


def autoregressive(
    adjacency: Any, *, alpha: float = 10.0, laplacian: str = "symmetric", self_loops: bool = True
) -> Filter:
    """``(I + αL)⁻¹``: label propagation's filter, and GLP's. Its response is ``1 / (1 + αλ)``.

    Each product is an iterative solve, to a residual of 10⁻⁶ in float32 and 10⁻¹² in float64.

    Parameters
    ----------
    alpha : float
        How far a signal spreads; 0 leaves it in place.
    adjacency, laplacian, self_loops
        The graph and its L, as in :func:`laplacian`. With ``"random_walk"`` this is personalised
        PageRank with the damping ``α / (1 + α)``.
    """
    alpha = check_float("alpha", alpha, minimum=0)
    matrix = read_adjacency(adjacency, self_loops=self_loops)
    if not is_undirected(matrix):
        return _jacobi(_system(matrix, laplacian, alpha), alpha, laplacian)
    if laplacian != "random_walk":
        return _conjugate_gradients(_system(matrix, laplacian, alpha))
    # The two normalised Laplacians are similar: L_rw = D^-½ L_sym D^½.
    degrees = weighted_degrees(matrix)
    roots = np.sqrt(np.where(degrees > 0, degrees, 1)).astype(matrix.dtype)
    inverse = _conjugate_gradients(_system(matrix, "symmetric", alpha))
    return _diagonal(1 / roots) @ inverse @ _diagonal(roots)


def doubly_stochastic(
    adjacency: Any, coefficients: Any = (0.0, 1.0), *, self_loops: bool = True
) -> Filter:
    """``p((I + L)⁻¹)`` for ``L = D − A`` (Appendix C): its rows and columns are distributions.

    As F, it never raises the variance within a class (Theorem 2).

    Parameters
    ----------
    adjacency : symmetric matrix
    coefficients : sequence of float
        Those of p, from the constant up. They sum to 1, and none is negative.
    self_loops : bool
        Makes no difference, since a loop cancels in ``D − A``.
    """
    coefficients = read_coefficients(coefficients, "coefficients")
    if coefficients.min() < 0 or not math.isclose(coefficients.sum(), 1, rel_tol=1e-6):
        raise InputError(
            "coefficients must sum to 1 with none negative, or the filter is not doubly "
            f"stochastic; got {coefficients.tolist()}"
        )
    matrix = read_adjacency(adjacency, self_loops=self_loops)
    require_undirected(matrix, "adjacency", "a doubly stochastic filter")
    return polynomial(_conjugate_gradients(_system(matrix, "combinatorial", 1.0)), coefficients)


def _system(matrix: sparse.csr_array, kind: str, alpha: float) -> sparse.csr_array:
    """``I + αL``, in float64 where float32 would round away too much of the I."""
    L = laplacian_of(matrix, kind)
    largest = alpha * float(L.diagonal().max(initial=0))
    if largest > 1e12:
        raise InputError(
            f"alpha times the Laplacian reaches {largest:g}, beside which the I of I + αL is lost; "
            "lower alpha, or scale the graph's weights down"
        )
    if largest > 1e4:
        L = laplacian_of(matrix.astype(np.float64), kind)
    return shifted(L, alpha, 1.0)


def _conjugate_gradients(system: sparse.csr_array) -> Filter:
    return Filter(Inverse.from_product(Product(Prepared(system, symmetric=True))))


def _jacobi(system: sparse.csr_array, alpha: float, kind: str) -> Filter:
    """``(Δ − N)⁻¹ = Σ (Δ⁻¹N)^k Δ⁻¹``, for the diagonal Δ of a system that is not symmetric."""
    diagonal = system.diagonal()
    largest = float(diagonal.max())
    # The terms shrink by at least the share 1 / largest at each step.
    terms = math.ceil(largest * -math.log(TOLERANCES[system.dtype.itemsize]))
    if terms > MAX_ORDER:
        raise InputError(
            f"on this directed graph, alpha={alpha:g} and laplacian={kind!r} need {terms:,} steps; "
            "lower alpha, or pass the undirected A.maximum(A.T)"
        )
    step = Filter(scale(without_diagonal(system), -1 / diagonal, None))
    return polynomial(step, np.ones(terms)) @ _diagonal(1 / diagonal)


def _diagonal(values: np.ndarray) -> Filter:
    return Filter(sparse.diags_array(values, format="csr"))
