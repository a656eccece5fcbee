"""Filters that are polynomials of a Laplacian, or of another filter."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy

from ..errors import InputError, InputTypeError
from ..validation.matrices import as_dense, check_finite
from ..validation.options import check_float, check_int
from .adjacency import laplacian_of, read_adjacency, require_undirected, shifted
from .operator import Filter, as_step
from .steps import MAX_ORDER, Series


def polynomial(
    adjacency: Any, coefficients: Any, *, laplacian: str = "combinatorial", self_loops: bool = True
) -> Filter:
    """``Σ c[k] L^k`` (Eq. 5), which reaches ``len(c) − 1`` hops.

    Parameters
    ----------
    adjacency : square matrix, or Filter
        The graph. A filter stands for L itself, so ``polynomial(G, [0.5, 0.5])`` is (I + G) / 2.
    coefficients : sequence of float
        c, from the constant up.
    laplacian, self_loops
        A graph's L, as in :func:`laplacian`.
    """
    coefficients = read_coefficients(coefficients, "coefficients")
    if not isinstance(adjacency, Filter):
        matrix = read_adjacency(adjacency, self_loops=self_loops)
        adjacency = Filter(laplacian_of(matrix, laplacian))
    return adjacency._with_step(Series(adjacency._step, coefficients))


def chebyshev(
    adjacency: Any,
    coefficients: Any = None,
    *,
    response: Callable[[np.ndarray], Any] | None = None,
    order: int = 30,
    lambda_max: float | None = None,
    laplacian: str = "symmetric",
    self_loops: bool = True,
) -> Filter:
    """``Σ c[k] T_k(2L / λ_max − I)``, from coefficients as in ChebNet or from a frequency response.

    Parameters
    ----------
    coefficients : sequence of float
        c, from T₀ up. The first is not halved.
    response : function
        In place of coefficients: from an array of L's eigenvalues to their gains, such as the heat
        kernel's ``lambda x: np.exp(-5 * x)``. The graph must be undirected.
    order : int
        The degree of the polynomial that interpolates ``response``.
    lambda_max : float
        No less than L's largest eigenvalue. By default 2, or for ``D − A`` twice the top degree.
    adjacency, laplacian, self_loops
        The graph and its L, as in :func:`laplacian`.
    """
    if (coefficients is None) == (response is None):
        raise InputTypeError("chebyshev takes coefficients or response=; pass exactly one of them")
    matrix = read_adjacency(adjacency, self_loops=self_loops)
    L = laplacian_of(matrix, laplacian)
    # A diagonal entry is a Rayleigh quotient, and twice the largest bounds every eigenvalue.
    top = float(L.diagonal().max(initial=0))
    if lambda_max is None:
        lambda_max = 2 * top if laplacian == "combinatorial" and top > 0 else 2.0
    lambda_max = check_float("lambda_max", lambda_max, minimum=max(top, 1e-30))
    if response is not None:
        require_undirected(matrix, "adjacency", "a frequency response")
        points = check_int("order", order, minimum=0, maximum=MAX_ORDER) + 1
        frequencies = (np.cos(np.pi * (np.arange(points) + 0.5) / points) + 1) * (lambda_max / 2)
        coefficients = scipy.fft.dct(gains(response, frequencies)) / points
        coefficients[0] /= 2
    operand = as_step(shifted(L, 2 / lambda_max, -1.0), "adjacency")
    return Filter(Series(operand, read_coefficients(coefficients, "coefficients"), chebyshev=True))


def read_coefficients(values: Any, name: str, *, ndim: int = 1) -> np.ndarray:
    """A float64 copy of one or more finite coefficients."""
    if callable(values):
        raise InputTypeError(f"{name} must be numbers; a function goes in chebyshev's response=")
    array = as_dense(values, name, np.float64).copy()
    if array.ndim != ndim or not 0 < array.size <= MAX_ORDER + 1:
        raise InputError(
            f"{name} must be a {('list', 'matrix')[ndim - 1]} of 1 to {MAX_ORDER + 1:,} numbers; "
            f"got shape {array.shape}"
        )
    check_finite(array, name)
    return array


def gains(response: Callable[..., Any], *frequencies: np.ndarray) -> np.ndarray:
    """``response`` at every combination of ``frequencies`` that broadcasting makes, checked."""
    if not callable(response):
        raise InputTypeError(f"response must be a function of frequencies; got {response!r}")
    grids = np.broadcast_arrays(*frequencies)
    values = np.asarray(response(*frequencies))
    if values.dtype.kind not in "biuf":
        raise InputTypeError(f"response must return real numbers; got dtype {values.dtype}")
    try:
        values = np.broadcast_to(values.astype(np.float64, copy=False), grids[0].shape)
    except ValueError:
        raise InputError(
            f"response must return a gain for each frequency, in shape {grids[0].shape}; "
            f"got {values.shape}"
        ) from None
    if not np.isfinite(values).all():
        at = np.argmin(np.isfinite(values))
        where = ", ".join(f"{grid.flat[at]:g}" for grid in grids)
        raise InputError(f"response({where}) is {values.flat[at]}; every gain must be finite")
    return values
